//! A run, with the values that the tally reads most often looked up in advance.

use std::collections::BTreeMap;

use crate::report::{Behaviour, Metric, Run, Status, Unit};

/// What `Run::factor` gives for a factor that the run lacks.
pub(super) const UNKNOWN: &str = "unknown";

pub(super) struct Row<'a> {
    pub(super) run: &'a Run,
    pub(super) condition: &'a str,
    pub(super) task: &'a str,
    pub(super) model: &'a str,
    pub(super) client: &'a str,
    pub(super) client_version: &'a str,
    /// False for a run that broke off, whose totals cover only part of the work.
    pub(super) finished: bool,
    /// `Run::counted`, in the order of the settings' behaviours.
    pub(super) counted: Box<[Option<bool>]>,
}

impl<'a> Row<'a> {
    pub(super) fn new(run: &'a Run, behaviours: &[Behaviour]) -> Self {
        Self {
            run,
            condition: run.factor("condition"),
            task: run.factor("task"),
            model: run.factor("model"),
            client: run.factor("client"),
            client_version: run.factor("client_version"),
            finished: matches!(run.status, Status::Complete | Status::Limit),
            counted: behaviours.iter().map(|behaviour| run.counted(&behaviour.name)).collect(),
        }
    }

    pub(super) fn factor(&self, name: &str) -> &'a str {
        match name {
            "condition" => self.condition,
            "task" => self.task,
            "model" => self.model,
            "client" => self.client,
            "client_version" => self.client_version,
            _ => self.run.factor(name),
        }
    }

    /// True when the behaviour at this place stays out of the rate, though the run had an occasion
    /// to show it.
    pub(super) fn is_unknown(&self, at: usize, behaviour: &str) -> bool {
        self.counted[at].is_none() && !self.run.not_applicable.contains(behaviour)
    }

    /// True when the run showed the behaviour, whether or not it counts in the rate.
    pub(super) fn showed(&self, behaviour: &str) -> bool {
        self.run.behaviours.get(behaviour) == Some(&Some(true))
    }

    /// The value that a mean may count. A run that broke off has none, since it would look cheap.
    /// But its grade is final, and the time at which it timed out is a true lower bound.
    pub(super) fn value(&self, metric: &Metric) -> Option<f64> {
        let counts = self.finished || metric.outcome || self.is_at_timeout(metric);
        self.metric(&metric.name).filter(|_| counts)
    }

    /// True when the metric is a time, and the run was stopped at its timeout.
    pub(super) fn is_at_timeout(&self, metric: &Metric) -> bool {
        metric.unit == Unit::Seconds && self.timed_out()
    }

    /// True when a mean counts the run's value, although that may be too low.
    pub(super) fn undercounts(&self, metric: &Metric) -> bool {
        self.run.undercounts(&metric.name) && self.value(metric).is_some()
    }

    pub(super) fn timed_out(&self) -> bool {
        !self.finished && self.run.problems.iter().any(|problem| problem.code == "timed_out")
    }

    /// The value as the run records it, even if it broke off.
    pub(super) fn metric(&self, name: &str) -> Option<f64> {
        self.run.metrics.get(name).filter(|value| value.is_finite())
    }
}

/// Groups the items by key. Each group keeps the order of its items.
pub(super) fn split<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut shares: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        shares.entry(key(&item)).or_default().push(item);
    }
    shares
}

/// How often each value occurs.
pub(super) fn frequencies<K: Ord>(values: impl IntoIterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts
}
