//! Counts and summarises the runs of each group. No group is compared with another here.

use rayon::prelude::*;

use super::layout::Arm;
use super::row::frequencies;
use super::stats::{Rate, median};
use crate::report::{
    Average, CanaryCounts, Cell, GroupSize, Metric, OutcomeCounts, Report, Settings, Summary,
};

/// A report with only its groups, cells, summaries, outcomes and canaries filled.
pub(super) fn count(arms: &[Arm], settings: &Settings) -> Report {
    let behaviours = || settings.behaviours.par_iter().enumerate();
    let cells = arms
        .par_iter()
        .flat_map(|arm| behaviours().map(|(at, behaviour)| cell(arm, at, &behaviour.name)));
    let summaries = arms
        .par_iter()
        .flat_map(|arm| settings.metrics.par_iter().filter_map(|metric| summary(arm, metric)));
    let outcomes = arms.iter().map(|arm| OutcomeCounts {
        group: arm.group.clone(),
        counts: frequencies(arm.rows.iter().map(|row| row.run.test_outcome)),
        solving: None,
    });
    let canaries =
        arms.iter().flat_map(|arm| settings.canaries.iter().map(|phrase| canary(arm, phrase)));
    Report {
        groups: arms
            .iter()
            .map(|arm| GroupSize { group: arm.group.clone(), runs: arm.rows.len() })
            .collect(),
        cells: cells.collect(),
        summaries: summaries.collect(),
        outcomes: outcomes.collect(),
        canaries: canaries.collect(),
        ..Report::default()
    }
}

fn cell(arm: &Arm, at: usize, name: &str) -> Cell {
    let rate: Rate = arm.rows.iter().filter_map(|row| row.counted[at]).collect();
    let unknown = arm.rows.iter().filter(|row| row.counted[at].is_none());
    let not_applicable =
        arm.rows.iter().filter(|row| row.run.not_applicable.contains(name)).count();
    let cell = Cell {
        group: arm.group.clone(),
        behaviour: name.to_owned(),
        yes: rate.yes,
        n: rate.n,
        unknown: arm.rows.len() - rate.n - not_applicable,
        not_applicable,
        unknown_yes: unknown.filter(|row| row.showed(name)).count(),
        ci: rate.wilson(),
        corrected: None,
        ..Cell::default()
    };
    Cell { bounds: cell.possible_rates(), ..cell }
}

fn summary(arm: &Arm, metric: &Metric) -> Option<Summary> {
    let mut values: Vec<f64> = arm.rows.iter().filter_map(|row| row.metric(&metric.name)).collect();
    let min = values.iter().copied().reduce(f64::min)?;
    let max = values.iter().copied().reduce(f64::max)?;
    let sum: f64 = values.iter().sum();
    let mut finished: Vec<f64> = arm.rows.iter().filter_map(|row| row.value(metric)).collect();
    Some(Summary {
        group: arm.group.clone(),
        metric: metric.name.clone(),
        n: values.len(),
        // Rounding in the sum can put the mean of equal values just beside them.
        mean: (sum / values.len() as f64).clamp(min, max),
        median: median(&mut values),
        min,
        max,
        sum,
        finished: (finished.len() < values.len()).then(|| average(&mut finished)),
        undercounted: arm.rows.iter().any(|row| row.undercounts(metric)),
    })
}

fn average(values: &mut [f64]) -> Average {
    match values.len() {
        0 => Average::default(),
        n => Average { n, mean: values.iter().sum::<f64>() / n as f64, median: median(values) },
    }
}

fn canary(arm: &Arm, phrase: &str) -> CanaryCounts {
    let counts = frequencies(arm.rows.iter().filter_map(|row| *row.run.canaries.get(phrase)?));
    let unknown = arm.rows.len() - counts.values().sum::<usize>();
    CanaryCounts { group: arm.group.clone(), phrase: phrase.to_owned(), counts, unknown }
}
