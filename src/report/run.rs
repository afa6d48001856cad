//! The scored record of one run: all that outlives its transcript, and all that a tally needs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Details, Features};
use super::{FailureCause, Metrics};

/// One attempt by an agent, scored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Run {
    /// Unique in a report: the transcript's path below the scored folder, without its extension.
    pub id: String,
    /// The transcript's path.
    pub transcript: String,
    /// The diff's path.
    pub diff: Option<String>,
    /// The transcript's format, or `unknown` for an unreadable one.
    pub format: String,
    /// How the run ended.
    pub status: Status,
    /// From the path or the manifest, and `model`, `client` and `client_version` from the
    /// transcript.
    pub factors: BTreeMap<String, String>,
    /// Cost, time, tokens and the size of the change.
    pub metrics: Metrics,
    /// Yes, no, or null for unknown.
    pub behaviours: BTreeMap<String, Option<bool>>,
    /// The behaviours that this run could not have shown in full, each with the reason.
    /// They stay out of the rates, also where the run showed them.
    pub unknown: BTreeMap<String, String>,
    /// The behaviours that are null because the run had no occasion to show them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub not_applicable: BTreeSet<String>,
    /// How the last test command ended.
    pub test_outcome: TestOutcome,
    /// Why the run did not solve its task or has no known outcome, where its files say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure_cause: Option<FailureCause>,
    /// Null where the run broke off before any state.
    pub canaries: BTreeMap<String, Option<CanaryState>>,
    /// By behaviour, by `test_outcome`, by `status`, and by `canary:PHRASE`.
    pub evidence: BTreeMap<String, Vec<Evidence>>,
    #[serde(default)]
    pub(crate) setup: Setup,
    /// What was refused: each a tool's name and, after a colon, its command.
    #[serde(default)]
    pub(crate) denied: Vec<String>,
    #[serde(default)]
    pub(crate) problems: Vec<Problem>,
    /// `None` for a run that could not be read, or that an earlier release stored.
    #[serde(default)]
    pub(crate) features: Option<Features>,
    #[serde(skip)]
    pub(crate) details: Option<Box<Details>>,
    /// Only `runs.parquet` stores these. A run that could not be read has none.
    #[serde(skip)]
    pub(crate) sources: Option<super::Sources>,
}

impl Run {
    /// What stands in `unknown` when text from transcripts is left out.
    pub(crate) const REASON_WITHHELD: &str = "the run could not have shown it";

    /// The verdict that a rate may count: `None` unless the run could have shown either answer.
    ///
    /// Use this for rates, and not `behaviours`. That map keeps the yes of a run that broke off,
    /// while such a run can never give a no, so a rate over it would be too high.
    pub fn counted(&self, behaviour: &str) -> Option<bool> {
        self.behaviours
            .get(behaviour)
            .copied()
            .flatten()
            .filter(|_| !self.unknown.contains_key(behaviour))
    }

    /// How often the run had a feature such as `tool:Grep`, or `None` if some of its steps are
    /// missing.
    pub(crate) fn feature(&self, name: &str) -> Option<u32> {
        self.features.as_ref().filter(|features| features.whole).map(|features| features.get(name))
    }

    /// True when the metric counts steps of which some are missing, so that its value may be too low.
    pub(crate) fn undercounts(&self, metric: &str) -> bool {
        metric == "tool_calls" && self.features.as_ref().is_some_and(|features| !features.whole)
    }

    /// Takes out all text that came from a transcript or a diff. Files and lines stay.
    pub(crate) fn drop_excerpts(&mut self) {
        self.evidence.values_mut().flatten().for_each(|evidence| evidence.excerpt.clear());
        self.sources.iter_mut().for_each(|sources| sources.prompt = None);
        self.features.iter_mut().for_each(Features::drop_excerpts);
        // A reason may quote a command or name a changed file.
        self.unknown.values_mut().for_each(|reason| Self::REASON_WITHHELD.clone_into(reason));
        self.denied
            .iter_mut()
            .for_each(|call| call.truncate(call.find(": ").unwrap_or(call.len())));
    }

    /// A light copy that is enough to count and filter its behaviours.
    pub(crate) fn verdicts_only(&self) -> Self {
        Self {
            id: self.id.clone(),
            format: self.format.clone(),
            status: self.status,
            factors: self.factors.clone(),
            behaviours: self.behaviours.clone(),
            unknown: self.unknown.clone(),
            not_applicable: self.not_applicable.clone(),
            test_outcome: self.test_outcome,
            ..Self::default()
        }
    }

    /// The value that the run is grouped under, which is a factor's value, a behaviour's verdict or
    /// else `unknown`.
    pub(crate) fn factor(&self, name: &str) -> &str {
        let verdict = || Some(if (*self.behaviours.get(name)?)? { "true" } else { "false" });
        self.factors.get(name).map(String::as_str).or_else(verdict).unwrap_or("unknown")
    }
}

/// What the agent started with. A list that the format does not record is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Setup {
    pub(crate) session_id: Option<String>,
    /// The first time that the transcript records, in seconds since 1970.
    pub(crate) started_at: Option<i64>,
    pub(crate) permission_mode: Option<String>,
    /// Sorted, and joined with commas, as are the four below.
    pub(crate) tools: String,
    pub(crate) plugins: String,
    pub(crate) connectors: String,
    pub(crate) skills: String,
    pub(crate) hooks: String,
    /// The size of the condition's instruction files, from the manifest or the run's record.
    pub(crate) instruction_bytes: Option<u64>,
    /// True when the prompt is known, so that a canary in it would have been noticed.
    pub(crate) prompt_known: bool,
}

/// Something wrong with a run's files, which the tally turns into a warning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Problem {
    /// `bad_line`, `unreadable`, `incomplete_runs`, `timed_out` or `missing_diff`.
    pub(crate) code: String,
    /// Names the file and the cause, as in "a/run-1.jsonl: 2 lines are not JSON (3, 9)".
    pub(crate) message: String,
}

/// Where a verdict can be checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Evidence {
    /// A transcript or a diff.
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    /// What stands there, shortened and with secrets masked. It may hold several lines.
    pub excerpt: String,
}

/// Declares an enum whose variants have a stable name in JSON, tables and filters.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in JSON and in tables.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

pub(crate) use named_enum;

named_enum! {
    /// How a run ended.
    Status {
        /// The agent finished.
        Complete = "complete",
        /// A turn or budget cap stopped it.
        Limit = "limit",
        /// An API or client error stopped it, whatever the label says.
        Failed = "failed",
        /// The transcript has no end.
        #[default]
        Truncated = "truncated",
        /// The file could not be read.
        Unreadable = "unreadable",
    }
}

named_enum! {
    /// How the last test command that started ended or, if none started, the last attempt.
    TestOutcome {
        /// Tests ran and passed.
        Passed = "passed",
        /// A test failed, or the tests did not build or load.
        Failed = "failed",
        /// The runner ran no test.
        Empty = "empty",
        /// The command was refused.
        Denied = "denied",
        /// The runner was not found, or the chain stopped before it.
        NotStarted = "not_started",
        /// There was no attempt.
        None = "none",
        /// The transcript does not tell.
        #[default]
        Unknown = "unknown",
    }
}

named_enum! {
    /// What became of a canary phrase in a run.
    CanaryState {
        /// The agent said it, and nothing in the transcript showed it first.
        Loaded = "loaded",
        /// The agent said it after a tool or a hook showed it.
        Read = "read",
        /// It was shown and never said.
        Seen = "seen",
        /// It is in the prompt, so it proves nothing.
        Prompted = "prompted",
        /// It occurs nowhere.
        #[default]
        Absent = "absent",
    }
}
