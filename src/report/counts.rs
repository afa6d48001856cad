//! What each row of the table holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CanaryState, Group};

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
    /// Runs that could not have shown both answers.
    pub unknown: usize,
    /// Of the unknown runs, those that showed it all the same.
    pub unknown_yes: usize,
    /// Runs that had no occasion to show it. They are in neither `n` nor `unknown`.
    #[serde(default)]
    pub not_applicable: usize,
    /// Wilson's 95% interval, which is `[0, 1]` when `n` is 0.
    pub ci: [f64; 2],
    /// The rate corrected with labels, where a label column has the behaviour's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corrected: Option<super::CorrectedRate>,
    /// The lowest and the highest rate over `n + unknown` runs that the unknown ones allow.
    #[serde(default = "any_rate")]
    pub bounds: [f64; 2],
}

fn any_rate() -> [f64; 2] {
    [0.0, 1.0]
}

impl Cell {
    /// True when `yes / n` would mislead, so that `bounds` must be shown in its place.
    ///
    /// That is so when the bounds are over 10 points apart, the rate lies outside them, or
    /// every run is unknown.
    pub fn needs_bounds(&self) -> bool {
        let (all, [least, most]) = (self.n + self.unknown, self.possible_yeses());
        let is_outside = self.yes * all < least * self.n;
        10 * (most - least) > all || is_outside || (self.n == 0 && all > 0)
    }

    /// The rate over the known runs, unless there are none or it would mislead.
    pub fn rate(&self) -> Option<f64> {
        (self.n > 0 && !self.needs_bounds()).then(|| self.yes as f64 / self.n as f64)
    }

    /// True when no run gave a verdict, not even a yes that stays out of the rate.
    pub(crate) fn is_blank(&self) -> bool {
        self.n + self.unknown_yes == 0
    }

    /// The fewest and the most yeses among `n + unknown` runs.
    pub(crate) fn possible_yeses(&self) -> [usize; 2] {
        [self.yes + self.unknown_yes.min(self.unknown), self.yes + self.unknown]
    }

    /// Works out `bounds` from the counts. Reports of the first release do not store them.
    pub(crate) fn possible_rates(&self) -> [f64; 2] {
        match self.n + self.unknown {
            0 => any_rate(),
            all => self.possible_yeses().map(|yeses| yeses as f64 / all as f64),
        }
    }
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
    /// The same without the runs that broke off, if any of those records the metric. Their values
    /// cover only part of the work, so tables, figures and comparisons leave them out.
    #[serde(default)]
    pub finished: Option<Average>,
    /// True when the mean that is shown holds a count of tool calls from a run with missing steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) undercounted: bool,
}

/// A metric's mean and median over some of a group's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Average {
    /// How many runs it covers. With none, the mean and the median are 0.
    pub n: usize,
    /// The arithmetic mean.
    pub mean: f64,
    /// The middle value, or the mean of the middle two.
    pub median: f64,
}

impl Summary {
    /// The mean that outputs show. It covers the finished runs, or every run if none finished.
    pub fn shown(&self) -> Average {
        let all = Average { n: self.n, mean: self.mean, median: self.median };
        self.finished.filter(|finished| finished.n > 0).unwrap_or(all)
    }

    /// True when the true mean may be higher than the one that is shown, and cannot be lower.
    pub(crate) fn is_lower_bound(&self) -> bool {
        self.undercounted || self.finished.is_some_and(|finished| finished.n == 0)
    }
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
