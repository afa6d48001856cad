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
        Subject::Report => include_str!("../../schemas/report.schema.json"),
        Subject::Config => include_str!("../../schemas/config.schema.json"),
        Subject::Audit => include_str!("../../schemas/audit.schema.json"),
    };
    out.write_all(schema.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

// The types describe themselves only under test, which keeps schemars out of the build and out of the API.
#[cfg(test)]
mod tests {
    use schemars::schema_for;

    #[test]
    fn the_generated_schemas_are_fresh() {
        for (name, schema) in [
            ("report", schema_for!(crate::Report)),
            ("config", schema_for!(crate::config::Config)),
            ("audit", schema_for!(crate::audit::Report)),
        ] {
            let path = format!("{}/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
            let fresh = format!("{:#}\n", schema.as_value());
            if std::env::var_os("UPDATE").is_some() {
                std::fs::write(&path, &fresh).unwrap();
            }
            let stored = std::fs::read_to_string(&path).unwrap();
            assert!(stored == fresh, "{path} is stale; run `UPDATE=1 cargo test generated`");
        }
    }
}
