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
//! The library neither prints nor exits. A [`Report`] serialises to the JSON of `runtally score`.

#![warn(missing_docs)]
#![deny(unsafe_code)]

mod audit;
mod change;
// The binary's own entry point, and no part of the API.
#[doc(hidden)]
pub mod cli;
mod config;
mod detect;
mod discover;
mod error;
mod event;
mod json;
mod location;
mod mask;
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
mod table;
mod tally;
mod text;

pub use error::Error;
pub use report::Report;
pub use score::{Options, score};
