//! Turns a folder of coding-agent runs into a table per condition, with the evidence behind each count.
//!
//! ```
//! let mut options = runtally::Options::default();
//! options.by = vec!["condition".into(), "task".into()];
//! let report = runtally::score(&["samples/instruction-lines"], &options)?;
//!
//! for cell in report.cells.iter().filter(|cell| cell.behaviour == "tests_ran") {
//!     println!("{:?}: {} of {}, {} unknown", cell.group, cell.yes, cell.n, cell.unknown);
//! }
//! assert_eq!(report.runs.len(), 90);
//! # Ok::<(), runtally::Error>(())
//! ```
//!
//! [`facts()`] gives what each run did, [`tally()`] groups scored runs anew, and [`render()`] and
//! [`write_report`] give the command's outputs.
//!
//! ```
//! # let options = runtally::Options::default();
//! let mut runs = runtally::facts(&["samples/instruction-lines/base/cache"], &options)?;
//! let (run, facts) = runs.next().expect("the folder holds runs");
//! assert!(facts.iter().any(|fact| fact.kind == runtally::FactKind::Test));
//! assert_eq!(run.counted("tests_ran"), Some(true));
//!
//! let (runs, mut settings) = runtally::read_runs(&["reports/instruction-lines"])?;
//! settings.by = vec!["model".into()];
//! settings.baseline = None;
//! let mut text = Vec::new();
//! runtally::render(&runtally::tally(runs, settings)?, runtally::Format::Markdown, &mut text)?;
//! assert!(String::from_utf8_lossy(&text).contains("claude-opus"));
//! # Ok::<(), runtally::Error>(())
//! ```
//!
//! The library neither prints nor exits. A [`Report`] serialises to the JSON of `runtally score`.

// `run` is for Unix alone, and so is what only it uses.
#![cfg_attr(not(unix), allow(dead_code))]
#![warn(missing_docs)]
#![deny(unsafe_code)]

mod audit;
mod change;
mod period;
// The binary's own entry point, and no part of the API.
#[doc(hidden)]
pub mod cli;
mod config;
mod detect;
mod discover;
mod error;
mod event;
mod facts;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod json;
mod judge;
mod location;
mod mask;
mod measure;
mod numbers;
mod outcome;
mod prices;
mod read;
mod record;
mod render;
pub mod report;
#[cfg(unix)]
mod run;
mod score;
mod sheet;
mod startup;
mod store;
mod stored;
mod table;
mod tally;
mod text;
mod timeline;

pub use error::Error;
pub use facts::FactKind;
pub use render::{Format, render};
pub use report::Report;
pub use score::{Fact, Options, facts, score};
pub use stored::{read_runs, write_report};
pub use tally::tally;
