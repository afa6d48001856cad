//! `runtally schema`

use std::io::Write;
use std::process::ExitCode;

use crate::error::Error;

#[derive(clap::Args)]
pub(super) struct Args {
    /// What to describe
    #[arg(value_enum)]
    of: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// The JSON of `score` and `report`
    Report,
    /// experiment.toml
    Config,
    /// The JSON of `audit`
    Audit,
}

pub(super) fn run(args: Args, out: &mut dyn Write) -> Result<ExitCode, Error> {
    let schema = match args.of {
        Subject::Report => schemars::schema_for!(crate::Report),
        Subject::Config => schemars::schema_for!(crate::config::Config),
        Subject::Audit => schemars::schema_for!(crate::audit::Report),
    };
    writeln!(out, "{:#}", schema.as_value())?;
    Ok(ExitCode::SUCCESS)
}
