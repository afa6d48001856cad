//! Compares one metric between an arm and its baseline.

use super::{ByTask, by_task, confirms, contrast, tidy};
use crate::report::{Contrast, Metric, Settings};
use crate::tally::layout::Pair;
use crate::tally::row::Row;
use crate::tally::stats::{self, Effort, Samples};

pub(in crate::tally) struct MeanComparison<'a> {
    pub(in crate::tally) pair: &'a Pair<'a>,
    pub(in crate::tally) metric: &'a Metric,
    /// The arm's mean and the baseline's as the table shows them, with all tasks pooled.
    pub(in crate::tally) pooled: [f64; 2],
    /// How many runs of the two sides are left out, because they broke off or lack the metric.
    pub(in crate::tally) unknown: usize,
    /// How many runs of the arm and of the baseline are counted at their timeout.
    pub(in crate::tally) timed_out: [usize; 2],
    /// How many runs of each have missing steps, and so a value that may be too low.
    pub(in crate::tally) undercounted: [usize; 2],
    pub(in crate::tally) by_task: ByTask<'a>,
    pub(in crate::tally) contrast: Contrast,
}

impl<'a> MeanComparison<'a> {
    /// `None` where the runs are too few to show their spread.
    pub(super) fn new(
        pair: &'a Pair,
        metric: &'a Metric,
        effort: Effort,
        settings: &Settings,
    ) -> Option<Self> {
        let values =
            |rows: &[&Row]| rows.iter().filter_map(|row| row.value(metric)).collect::<Vec<f64>>();
        let (tasks, strata): (Vec<&str>, Vec<Samples>) = (pair.strata.shared.iter())
            .map(|[arm, base]| {
                (pair.strata.task_of(arm), Samples { arm: values(arm), baseline: values(base) })
            })
            .filter(|(_, it)| !it.arm.is_empty() && !it.baseline.is_empty())
            .unzip();
        let found = stats::compare_means(&strata, effort)?;
        let tasks = by_task(&tasks, &strata);
        let strata: Vec<&[Samples]> = tasks.iter().map(|task| task.1).collect();
        let by_task = ByTask {
            values: tasks.iter().map(|&(task, it)| (task, stats::weighted_means(it))).collect(),
            p_alike: found.estimate.varies.then(|| stats::means_vary(&strata)).flatten(),
        };
        let baseline = found.means[1];
        let relative = (baseline > 0.0).then(|| tidy(found.estimate.difference / baseline));
        let contrast = Contrast {
            tested: found.means.map(tidy),
            relative: relative.filter(|it| it.is_finite()),
            ci_tasks: by_task.interval(found.estimate.ci),
            detectable: found.detectable.map(tidy),
            ..contrast(pair, &metric.name, found.estimate, settings)
        };
        let rows = |side: usize| pair.strata.shared.iter().flat_map(move |it| &it[side]);
        Some(Self {
            pair,
            metric,
            pooled: [pair.arm, pair.baseline].map(|arm| stats::mean(&values(&arm.rows))),
            unknown: rows(0).chain(rows(1)).filter(|row| row.value(metric).is_none()).count(),
            timed_out: [0, 1].map(|side| rows(side).filter(|it| it.is_at_timeout(metric)).count()),
            undercounted: [0, 1].map(|side| rows(side).filter(|it| it.undercounts(metric)).count()),
            by_task,
            contrast,
        })
    }

    /// The side whose values are the lower ones: 0 for the arm, and 1 for the baseline.
    pub(in crate::tally) fn lower_side(&self) -> usize {
        usize::from(self.contrast.difference > 0.0)
    }

    pub(super) fn holds_whatever_is_unknown(&self, effort: Effort) -> bool {
        // A run that timed out might have gone on for any length of time.
        if self.timed_out[self.lower_side()] > 0 {
            return false;
        }
        self.unknown + self.undercounted[self.lower_side()] == 0
            || stats::compare_means(&self.worst_case(), Effort { most: 0, ..effort })
                .is_some_and(|found| confirms(&found.estimate, &self.contrast))
    }

    /// The strata with every unknown run counted against the difference.
    ///
    /// A metric has no natural limits. So an unknown run on the lower side gets the highest value
    /// that any run of its stratum reached, and one on the higher side gets the lowest whole value.
    /// On the lower side, a value that may be too low counts as unknown.
    fn worst_case(&self) -> Vec<Samples> {
        let metric = self.metric;
        let range = |rows: &mut dyn Iterator<Item = &&Row>| {
            let values = rows.map(|row| (row.value(metric), row.metric(&metric.name)));
            let (low, high) = values.fold((f64::NAN, f64::NAN), |(low, high), (whole, so_far)| {
                (low.min(whole.unwrap_or(low)), high.max(so_far.unwrap_or(high)))
            });
            (!low.is_nan()).then_some([low, high])
        };
        let shared = &self.pair.strata.shared;
        let overall = range(&mut shared.iter().flatten().flatten());
        let filled = shared.iter().filter_map(|sides| {
            let [low, high] = range(&mut sides.iter().flatten()).or(overall)?;
            let [arm, baseline] = [0, 1].map(|side| {
                let is_lower = side == self.lower_side();
                let guess = if is_lower { high } else { low };
                let known = |row: &Row| {
                    row.value(metric).filter(|_| !(is_lower && row.undercounts(metric)))
                };
                sides[side].iter().map(|row| known(row).unwrap_or(guess)).collect()
            });
            Some(Samples { arm, baseline })
        });
        filled.collect()
    }
}
