//! The one `Report` that every output reads. Its JSON form is a stored format: add fields, never change them.

mod run;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use run::{CanaryState, Evidence, Metrics, Run, Status, TestOutcome};
pub(crate) use run::{Problem, Setup};

/// The format version of `report.json`.
pub(crate) const SCHEMA: u32 = 1;

/// Factor names with their values, which together name a row of the table.
pub type Group = BTreeMap<String, String>;

/// An experiment's runs, counts, comparisons and warnings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Report {
    /// The format version.
    pub schema: u32,
    /// What the runs were scored and tallied with.
    pub settings: Settings,
    /// Sorted by id.
    pub runs: Vec<Run>,
    /// The rows of the table in the order to show them: the baseline condition first.
    pub groups: Vec<GroupSize>,
    /// By group, then by behaviour in the order of `settings.behaviours`.
    pub cells: Vec<Cell>,
    /// One for each group and each metric that some run of the group records.
    pub summaries: Vec<Summary>,
    /// Test outcomes per group.
    pub outcomes: Vec<OutcomeCounts>,
    /// Canary states per group and phrase.
    pub canaries: Vec<CanaryCounts>,
    /// Each group against its baseline, per behaviour.
    pub comparisons: Vec<Comparison>,
    /// Each group against its baseline, per metric.
    pub metric_comparisons: Vec<MetricComparison>,
    /// Labels set against the detectors of the same name.
    pub agreements: Vec<Agreement>,
    /// Doubts about the input and about the experiment, the gravest first.
    pub warnings: Vec<Warning>,
}

/// What the runs were scored and tallied with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The version of runtally that scored the runs.
    pub runtally: String,
    /// The pattern that gave the factors, or that reproduces the guess.
    pub pattern: Option<String>,
    /// True when the factors were guessed from the paths.
    pub guessed: bool,
    /// The factors that make a row.
    pub by: Vec<String>,
    /// The condition that the others are compared with. Before the tally, `None` asks for the default.
    pub baseline: Option<String>,
    /// The `NAME=VALUE` filters that the runs passed.
    pub filters: Vec<String>,
    /// The canary phrases.
    pub canaries: Vec<String>,
    /// The behaviours and metrics that the experiment is about. The rest are exploratory.
    pub primary: Vec<String>,
    /// Every behaviour that was scored, in the order to show them.
    pub behaviours: Vec<Behaviour>,
    /// How the config compares with its lock, if it has one.
    pub registration: Option<Registration>,
    /// Files beside the runs that are not transcripts, or are subagents' logs with no parent.
    pub skipped_files: usize,
    /// Of the skipped files, the transcripts that the pattern does not match or the manifest does not list.
    pub unlisted_runs: usize,
    /// Diffs that pair with no transcript.
    pub unpaired_diffs: Vec<String>,
    /// Files and folders that could not be opened and are not counted as runs, each with the cause.
    pub unreadable_paths: Vec<String>,
    /// `[3, 16]` for the third of sixteen shards.
    pub shard: Option<[u32; 2]>,
    /// True when all text from transcripts was left out.
    pub no_excerpts: bool,
}

/// A behaviour that was scored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Behaviour {
    /// Its name in runs and cells.
    pub name: String,
    /// When it is true, in one line.
    pub description: String,
    /// A hash of its definition.
    pub hash: String,
    /// True when it was added or changed after the config was registered.
    pub post_hoc: bool,
}

/// How the config compares with its lock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Registration {
    /// When the lock was written, in RFC 3339.
    pub registered_at: String,
    /// What differs from the lock, each as a phrase such as "behaviour `x` was added".
    pub changes: Vec<String>,
}

/// A row of the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GroupSize {
    /// The row's factor values.
    pub group: Group,
    /// How many runs it holds, whatever their status.
    pub runs: usize,
}

/// How often one behaviour occurred in one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cell {
    /// The row.
    pub group: Group,
    /// The behaviour's name.
    pub behaviour: String,
    /// Of the `n` runs, those that showed it.
    pub yes: usize,
    /// Runs that could have shown either answer.
    pub n: usize,
    /// The other runs.
    pub unknown: usize,
    /// Of the unknown runs, those that showed it all the same.
    pub unknown_yes: usize,
    /// Wilson's 95% interval, which is `[0, 1]` when `n` is 0.
    pub ci: [f64; 2],
}

/// One metric in one group, over the runs that record it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Summary {
    /// The row.
    pub group: Group,
    /// The metric's name.
    pub metric: String,
    /// Runs that record it.
    pub n: usize,
    /// The arithmetic mean.
    pub mean: f64,
    /// The middle value, or the mean of the middle two.
    pub median: f64,
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The total.
    pub sum: f64,
}

/// How the tests ended in one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OutcomeCounts {
    /// The row.
    pub group: Group,
    /// Runs per outcome that occurred.
    pub counts: BTreeMap<TestOutcome, usize>,
}

/// What became of one canary in one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CanaryCounts {
    /// The row.
    pub group: Group,
    /// The canary.
    pub phrase: String,
    /// Runs per state that occurred.
    pub counts: BTreeMap<CanaryState, usize>,
    /// Runs that broke off before any state.
    pub unknown: usize,
}

/// One behaviour's rate in a group against its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Comparison {
    /// The behaviour's name.
    pub behaviour: String,
    /// The groups and their difference, as a fraction.
    #[serde(flatten)]
    pub contrast: Contrast,
}

/// One metric's mean in a group against its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MetricComparison {
    /// The metric's name.
    pub metric: String,
    /// The groups and their difference, in the metric's unit.
    #[serde(flatten)]
    pub contrast: Contrast,
}

/// The difference between a group and its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Contrast {
    /// The row.
    pub group: Group,
    /// The row that it is compared with.
    pub baseline: Group,
    /// The group less the baseline.
    pub difference: f64,
    /// The 95% interval of the difference.
    pub ci: [f64; 2],
    /// Two-sided.
    pub p: f64,
    /// Holm's adjustment of `p` within its family.
    pub p_adjusted: f64,
    /// The name of the test that gave `p`.
    pub test: String,
    /// What may be said, by `p_adjusted` alone.
    pub direction: Direction,
    /// False when every run on both sides has the same value.
    pub varies: bool,
    /// True when the config names primary behaviours or metrics, and this is not one.
    pub exploratory: bool,
    /// The smallest difference that this many runs would find at 80% power, if any.
    pub detectable: Option<f64>,
    /// The comparison in plain words.
    pub sentence: String,
}

/// What a comparison lets one say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// More than the baseline, with `p_adjusted` below 0.05.
    More,
    /// Less than the baseline, with `p_adjusted` below 0.05.
    Less,
    /// The runs do not settle it, which is not the same as no effect.
    #[default]
    CannotTell,
}

/// A label column set against the detector of the same name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Agreement {
    /// The name that they share.
    pub behaviour: String,
    /// Runs on which both say yes or no.
    pub n: usize,
    /// Of those, the runs on which they say the same.
    pub agree: usize,
    /// Cohen's kappa, where it is defined.
    pub kappa: Option<f64>,
    /// The ids of the runs on which they differ.
    pub differing: Vec<String>,
}

/// A doubt about the input or the experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Warning {
    /// A stable name, such as `no_treatment_signal`.
    pub code: String,
    /// What was seen, why it matters and what to do.
    pub message: String,
    /// The ids of the runs that it concerns.
    pub runs: Vec<String>,
}
