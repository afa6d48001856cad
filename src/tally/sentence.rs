//! Words each comparison twice: as a full sentence, and as a brief one for the top of a report.
//!
//! The words "more" and "less" appear only where the direction allows them, and "no effect" never
//! does.

use super::compare::{MeanComparison, RateComparison};
use super::layout::Pair;
use super::strata::Role;
use crate::numbers::{amount, hundredths, p_relation, points, signed_amount, signed_percent};
use crate::report::{Contrast, Direction, Metric};
use crate::text::count;

/// The full sentence and the brief one.
pub(super) fn for_rates(rate: &RateComparison) -> [String; 2] {
    let (arm, baseline, contrast) = (rate.totals.arm, rate.totals.baseline, &rate.contrast);
    let pooled = arm.yes as f64 * baseline.n as f64 - baseline.yes as f64 * arm.n as f64;
    let range = |ends: [f64; 2]| ends.map(points).join(" to ");
    let allowed = contrast.bounds.map(|it| format!(", which allows {} points", range(it)));
    let parts = Parts {
        name: &rate.behaviour.name,
        verbs: ["occurs more often", "occurs less often"],
        values: format!("{}/{} against {}/{}", arm.yes, arm.n, baseline.yes, baseline.n),
        pooling: (pooled * contrast.difference < 0.0).then_some("a pooled count that misleads"),
        is_subset: rate.leaves_out_known,
        weighted: None,
        difference: format!("{} points", points(contrast.difference)),
        range: &range,
        unknown: rate.unknown,
        allowed: allowed.unwrap_or_default(),
        timeouts: None,
        undercounted: 0,
        varies_by_task: rate.by_task.varies(),
        detectable: rate.detectable.map(|change| {
            let way = if change > 0.0 { "rise" } else { "fall" };
            format!("a {way} of {} points", hundredths(change))
        }),
        post_hoc: rate.behaviour.post_hoc,
    };
    parts.sentences(rate.pair, contrast)
}

/// The full sentence and the brief one.
pub(super) fn for_means(mean: &MeanComparison) -> [String; 2] {
    let (Metric { name, title, unit, post_hoc, .. }, contrast) = (mean.metric, &mean.contrast);
    let signed = |value: f64| signed_amount(*unit, value);
    let both = |means: [f64; 2]| means.map(|value| amount(*unit, value)).join(" against ");
    let relative = contrast.relative.map(|it| format!(" or {}", signed_percent(it)));
    let is_reversed = (mean.pooled[0] - mean.pooled[1]) * contrast.difference < 0.0
        && amount(*unit, mean.pooled[0]) != amount(*unit, mean.pooled[1]);
    let timeouts = mean.timed_out[0] + mean.timed_out[1];
    let parts = Parts {
        name: &if title == name { title.clone() } else { format!("{title} ({name})") },
        verbs: if title.ends_with('s') { ["are more", "are less"] } else { ["is more", "is less"] },
        values: format!("a mean of {}", both(mean.pooled)),
        pooling: is_reversed.then_some("a pooled mean that misleads"),
        is_subset: false,
        weighted: Some(both(contrast.tested)).filter(|it| *it != both(mean.pooled)),
        difference: signed(contrast.difference) + &relative.unwrap_or_default(),
        range: &|ends| ends.map(signed).join(" to "),
        unknown: mean.unknown,
        allowed: String::new(),
        timeouts: (timeouts > 0).then_some((timeouts, mean.timed_out[mean.lower_side()] > 0)),
        undercounted: mean.undercounted[0] + mean.undercounted[1],
        varies_by_task: mean.by_task.varies(),
        detectable: contrast.detectable.map(|it| format!("a difference of {}", amount(*unit, it))),
        post_hoc: *post_hoc,
    };
    parts.sentences(mean.pair, contrast)
}

struct Parts<'a> {
    name: &'a str,
    /// For more and for less.
    verbs: [&'a str; 2],
    /// The two sides' counts or means, with all tasks pooled.
    values: String,
    /// True when `values` cover fewer known runs than the table does.
    is_subset: bool,
    /// A caution, if `values` point against the difference.
    pooling: Option<&'a str>,
    /// The two means as they were tested, if they read differently from `values`.
    weighted: Option<String>,
    difference: String,
    /// Words an interval of the difference.
    range: &'a dyn Fn([f64; 2]) -> String,
    /// How many runs are unknown, and a clause on the differences that they allow.
    unknown: usize,
    allowed: String,
    /// How many runs timed out, and whether any of them is on the side that looks faster.
    timeouts: Option<(usize, bool)>,
    /// How many runs have missing steps, and so a value that may be too low.
    undercounted: usize,
    varies_by_task: bool,
    detectable: Option<String>,
    post_hoc: bool,
}

impl Parts<'_> {
    fn sentences(&self, pair: &Pair, contrast: &Contrast) -> [String; 2] {
        let Self { name, verbs: [more, less], values, difference, .. } = self;
        let (arm, baseline) = (&pair.arm.label, pair.baseline.name());
        let claim = match contrast.direction {
            Direction::More => format!("{name} {more} in {arm} than in {baseline}"),
            Direction::Less => format!("{name} {less} in {arm} than in {baseline}"),
            Direction::CannotTell => format!("{name}: cannot tell {arm} from {baseline}"),
        };
        let strata = pair.strata.names(Role::Stratum).unwrap_or("tasks");
        let known = match self.unknown {
            _ if self.is_subset => &format!(" on the {strata} where both have known runs"),
            0 => "",
            _ => " in the known runs",
        };
        let pooling = self.pooling.map(|it| format!(", {it}")).unwrap_or_default();
        let opening = format!("{claim}, at {values}{known}{pooling}");
        let estimate = format!("{difference}, 95% CI {}", (self.range)(contrast.ci));
        let scope = match pair.strata.names(Role::Stratum) {
            Some(names) if pair.strata.partial => format!(" on the {names} that both ran"),
            Some(names) => format!(" within {names}"),
            None => String::new(),
        };
        let weighted = self.weighted.as_ref().map(|it| format!("weighted alike, {it}: "));
        let (weighted, p) = (weighted.unwrap_or_default(), p_relation(contrast.p_adjusted));
        let mut full = vec![format!("{opening} ({weighted}{estimate}{scope}; adjusted p {p})")];
        let mut brief = vec![match contrast.direction {
            _ if contrast.rests_on_unknown => opening,
            Direction::CannotTell => format!("{opening} ({estimate}; adjusted p {p})"),
            _ if self.weighted.is_some() || self.pooling.is_some() => {
                format!("{opening} ({estimate}{scope})")
            }
            _ => format!("{opening} ({estimate})"),
        }];
        let cautions = self.cautions(pair, contrast);
        brief.extend(cautions.iter().cloned());
        full.extend(cautions);
        full.extend(self.details(contrast));
        let marks = match (self.post_hoc, contrast.exploratory) {
            (true, true) => " (post hoc, exploratory)",
            (true, false) => " (post hoc)",
            (false, true) => " (exploratory)",
            (false, false) => "",
        };
        [full, brief].map(|clauses| format!("{}{marks}.", clauses.join("; ")))
    }

    /// The clauses that change what a reader may conclude, which even the brief sentence has.
    fn cautions(&self, pair: &Pair, contrast: &Contrast) -> Vec<String> {
        let unsettled = contrast.rests_on_unknown.then(|| match self.timeouts {
            Some((runs, true)) => {
                format!("{} timed out and might have taken far longer", count(runs, "run"))
            }
            _ if self.undercounted > 0 => "the missing steps could account for that".to_owned(),
            _ => format!("{} could account for that", count(self.unknown, "unknown run")),
        });
        let by_task = if may_not_carry_over(contrast) {
            Some("it holds on these tasks and may not on others".to_owned())
        } else {
            self.varies_by_task.then(|| "the effect differs between tasks".to_owned())
        };
        let confounded = pair.strata.names(Role::Confounded);
        let confounded = confounded.map(|names| format!("the two also differ in their {names}"));
        [unsettled, by_task, confounded].into_iter().flatten().collect()
    }

    /// The clauses that only the full sentence has.
    fn details(&self, contrast: &Contrast) -> Vec<String> {
        let unknown = (self.unknown > 0).then(|| {
            format!("the test leaves out {}{}", count(self.unknown, "unknown run"), self.allowed)
        });
        let timeouts = self
            .timeouts
            .map(|(runs, _)| format!("the means count {} at the timeout", count(runs, "run")));
        let undercounted = (self.undercounted > 0).then(|| {
            format!("the means hold {} with missing steps", count(self.undercounted, "run"))
        });
        let over_tasks = contrast.ci_tasks.filter(|_| !may_not_carry_over(contrast));
        let over_tasks =
            over_tasks.map(|ci| format!("with the tasks as a sample, {}", (self.range)(ci)));
        let is_open = contrast.direction == Direction::CannotTell && !contrast.rests_on_unknown;
        let power = match &self.detectable {
            _ if !is_open => None,
            Some(change) => {
                Some(format!("tested alone, these runs would find {change} at 80% power"))
            }
            None => (contrast.ci[0] < contrast.ci[1]).then(|| {
                "these runs are too few to find any change from this baseline at 80% power"
                    .to_owned()
            }),
        };
        [unknown, timeouts, undercounted, over_tasks, power].into_iter().flatten().collect()
    }
}

/// True for a settled difference whose interval over tasks includes zero.
fn may_not_carry_over(contrast: &Contrast) -> bool {
    let includes_zero = contrast.ci_tasks.is_some_and(|[low, high]| low <= 0.0 && high >= 0.0);
    includes_zero && contrast.direction != Direction::CannotTell
}
