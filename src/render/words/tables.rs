//! A panel as a table of worded counts, with a column per condition. The terminal, the page and the
//! Markdown print it.

use serde::Serialize;

use super::layout::{Arm, Layout, Panel, leading_arms};
use super::{arrow, counts, outcome_title, rate};
use crate::measure::builtin::BUILT_IN;
use crate::numbers::{amount, percent};
use crate::report::{Behaviour, CanaryState, Direction, Metric, TestOutcome, Unit, built_in_hash};
use crate::text::{list, printable};

/// One panel's counts.
pub(crate) struct Table<'a> {
    pub(crate) heading: &'a str,
    pub(crate) arms: Vec<&'a Arm<'a>>,
    /// The rows worth reading, part by part.
    pub(crate) parts: Vec<Part>,
    /// The behaviours that no run of the panel showed.
    pub(crate) never_seen: Vec<Row>,
    /// The panels that `arms` were chosen from.
    panels: &'a [Panel<'a>],
}

/// Rows of one kind.
#[derive(Serialize)]
pub(crate) struct Part {
    pub(crate) title: String,
    pub(crate) rows: Vec<Row>,
}

/// What a row counts.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Behaviour,
    Metric,
    Outcome,
    Canary,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub(crate) kind: Kind,
    /// The behaviour, metric, outcome or canary phrase, as the report names it.
    pub(crate) name: String,
    /// The canary's state, and empty in other rows.
    pub(crate) state: &'static str,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) unit: Unit,
    /// One for each arm.
    pub(crate) entries: Vec<Entry>,
    /// The titles of the behaviours with the same counts that were folded into this row.
    alike: Vec<String>,
}

#[derive(Default, PartialEq, Serialize)]
pub(crate) struct Entry {
    /// "7/10", or a mean.
    pub(crate) value: String,
    /// "70%, 40–89%", or the median.
    pub(crate) detail: String,
    pub(crate) arrow: &'static str,
    /// For a metric with an arrow, the change that was tested, as "▼21%".
    pub(crate) change: String,
    /// True when the arrow, which compares within tasks, points against the pooled values.
    pub(crate) misleads: bool,
    /// True when `value` and `detail` are bounds over all the runs, the unknown ones included.
    pub(crate) is_bounds: bool,
    /// The runs that had no occasion to show the behaviour.
    pub(crate) not_applicable: usize,
    /// The runs behind `value`, and those that it leaves out.
    pub(crate) known: usize,
    pub(crate) unknown: usize,
    pub(crate) unknown_yes: usize,
}

/// Explains the mark on an entry that `misleads`.
pub(crate) const POOLING_NOTE: &str = "* The pooled value misleads: within each task and model, \
                                       the difference goes the way of the arrow.";

impl<'a> Table<'a> {
    /// The table of at most `max_arms` of a panel's arms. Those that differ are kept.
    pub(crate) fn new(layout: &Layout, panel: &'a Panel, max_arms: usize) -> Self {
        let panels = std::slice::from_ref(panel);
        let arms = leading_arms(panels, max_arms);
        Self { heading: &panel.heading, ..Self::of(layout, panels, arms) }
    }

    /// The table of `arms`, with a row for each behaviour that some run of `panels` showed.
    pub(crate) fn of(layout: &Layout, panels: &'a [Panel<'a>], arms: Vec<&'a Arm<'a>>) -> Self {
        let by = &layout.report.settings.by;
        let (seen, never_seen): (Vec<_>, Vec<_>) = (layout.behaviours().into_iter())
            .filter(|behaviour| !by.contains(&behaviour.name))
            .partition(|it| panels.iter().any(|panel| layout.earns_a_place(&it.name, &panel.arms)));
        let rows = |behaviours: Vec<&Behaviour>| -> Vec<Row> {
            behaviours
                .into_iter()
                .map(|behaviour| behaviour_row(layout, behaviour, &arms))
                .collect()
        };
        let mut parts = vec![Part { title: "Behaviours".to_owned(), rows: rows(seen) }];
        let canaries = &layout.report.settings.canaries;
        parts.extend(canaries.iter().map(|phrase| canary_part(phrase, &arms)));
        parts.extend([outcome_part(&arms), metric_part(layout, &arms)]);
        parts.retain(|part| !part.rows.is_empty());
        let never_seen = rows(never_seen);
        Self { heading: "", arms, parts, never_seen, panels }
    }

    /// Keeps one row for the behaviours that have the same counts in every column. A central
    /// behaviour always keeps its own.
    pub(crate) fn fold_alike(&mut self, layout: &Layout) {
        let part = self.parts.iter_mut().find(|part| part.rows[0].kind == Kind::Behaviour);
        // In one column, equal counts are too often a coincidence.
        let Some(Part { rows, .. }) = part.filter(|_| self.arms.len() > 1) else { return };
        for row in std::mem::take(rows) {
            let can_fold = |row: &Row| !layout.is_central(&row.name);
            let is_alike = |first: &Row| can_fold(first) && first.entries == row.entries;
            match rows.iter().position(is_alike).filter(|_| can_fold(&row)) {
                Some(first) => rows[first].alike.push(row.title),
                None => rows.push(row),
            }
        }
        for row in rows.iter_mut().filter(|row| !row.alike.is_empty()) {
            row.title += &format!(" +{} alike", row.alike.len());
        }
    }

    /// Names the behaviours that no run showed, and keeps "no" apart from "unknown".
    pub(crate) fn never_seen_sentence(&self, max_names: usize) -> Option<String> {
        let mut kinds: [(&str, Vec<&str>); 4] = [
            "Never seen",
            "Never seen, but unknown in some runs",
            "Unknown in every run",
            "No run had an occasion for",
        ]
        .map(|lead| (lead, Vec::new()));
        // A user's own rule that never matched is the one most worth naming.
        let is_built_in = |row: &&Row| BUILT_IN.iter().any(|built_in| built_in.name == row.name);
        let (built_in, own): (Vec<&Row>, Vec<&Row>) = self.never_seen.iter().partition(is_built_in);
        for Row { name, title, .. } in own.into_iter().chain(built_in) {
            let arms = || self.panels.iter().flat_map(|panel| &panel.arms);
            let cells = || arms().filter_map(|arm| arm.cells.get(name.as_str()));
            let kind = match (cells().any(|it| it.n > 0), cells().any(|it| it.unknown > 0)) {
                (true, false) => 0,
                (true, true) => 1,
                (false, true) => 2,
                (false, false) => 3,
            };
            kinds[kind].1.push(title);
        }
        let sentences: Vec<String> = (kinds.iter().filter(|(_, names)| !names.is_empty()))
            .map(|(lead, names)| format!("{lead}: {}.", list(names, max_names)))
            .collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// Names the behaviours that were folded into these rows.
pub(crate) fn alike_sentence<'r>(rows: impl IntoIterator<Item = &'r Row>) -> Option<String> {
    let folded = rows.into_iter().filter(|row| !row.alike.is_empty());
    let folds: Vec<String> =
        folded.map(|row| format!("{} = {}", printable(&row.name), row.alike.join(" = "))).collect();
    (!folds.is_empty()).then(|| format!("Same counts: {}.", folds.join("; ")))
}

/// True when an arm has an arrow, and its pooled `value` lies on the other side of its baseline's.
fn misleads(arm: &Arm, name: &str, arms: &[&Arm], value: impl Fn(&Arm) -> Option<f64>) -> bool {
    let Some(contrast) = arm.contrasts.get(name).filter(|it| it.direction != Direction::CannotTell)
    else {
        return false;
    };
    // A panel's baseline comes before its other arms.
    let before = arms.iter().take_while(|other| other.index != arm.index);
    let baseline = before.filter(|other| other.is_baseline).last().and_then(|it| value(it));
    value(arm).zip(baseline).is_some_and(|(own, other)| (own - other) * contrast.difference <= 0.0)
}

impl Row {
    pub(crate) fn has_arrow(&self) -> bool {
        self.entries.iter().any(|entry| !entry.arrow.is_empty())
    }

    /// False for a minor metric that does not differ, which only a full table shows.
    pub(crate) fn is_notable(&self, layout: &Layout) -> bool {
        self.kind != Kind::Metric || layout.always_shows(&self.name) || self.has_arrow()
    }

    fn new(kind: Kind, name: &str, title: String, entries: impl Iterator<Item = Entry>) -> Self {
        let (name, description) = (name.to_owned(), String::new());
        Self {
            kind,
            name,
            state: "",
            title,
            description,
            unit: Unit::Count,
            entries: entries.collect(),
            alike: Vec::new(),
        }
    }
}

impl Entry {
    fn fraction(part: usize, known: usize, unknown: usize) -> Self {
        let value = if known == 0 { "?".to_owned() } else { format!("{part}/{known}") };
        Self { value, known, unknown, ..Self::default() }
    }
}

fn behaviour_row(layout: &Layout, behaviour: &Behaviour, arms: &[&Arm]) -> Row {
    let name = behaviour.name.as_str();
    let entries = arms.iter().map(|&arm| match arm.cells.get(name) {
        None => Entry::fraction(0, 0, arm.runs.len()),
        Some(cell) => Entry {
            value: counts(cell),
            detail: rate(cell),
            arrow: arrow(arm.behaviour_direction(name)),
            misleads: misleads(arm, name, arms, |arm| arm.cells.get(name)?.rate()),
            is_bounds: cell.needs_bounds() && !cell.is_blank(),
            not_applicable: cell.not_applicable,
            unknown_yes: cell.unknown_yes,
            ..Entry::fraction(cell.yes, cell.n, cell.unknown)
        },
    });
    let description = printable(&behaviour.description).into_owned();
    Row { description, ..Row::new(Kind::Behaviour, name, layout.tagged(name, name), entries) }
}

fn canary_part(phrase: &str, arms: &[&Arm]) -> Part {
    let runs_in = |arm: &Arm, state| {
        arm.canaries.get(phrase).and_then(|canary| canary.counts.get(state).copied())
    };
    let states = CanaryState::ALL.iter().filter(|&state| {
        *state == CanaryState::Loaded || arms.iter().any(|arm| runs_in(arm, state).is_some())
    });
    let rows = states.map(|state| {
        let entries = arms.iter().map(|arm| {
            let known = CanaryState::ALL.iter().filter_map(|state| runs_in(arm, state)).sum();
            Entry::fraction(
                runs_in(arm, state).unwrap_or(0),
                known,
                arm.runs.len().saturating_sub(known),
            )
        });
        Row {
            state: state.name(),
            ..Row::new(Kind::Canary, phrase, state.name().to_owned(), entries)
        }
    });
    Part { title: format!("Canary {}", printable(phrase)), rows: rows.collect() }
}

fn outcome_part(arms: &[&Arm]) -> Part {
    let occurred = |outcome: &TestOutcome| arms.iter().any(|arm| arm.outcome(*outcome) > 0);
    let mut outcomes: Vec<TestOutcome> =
        TestOutcome::ALL.iter().copied().filter(occurred).collect();
    if outcomes == [TestOutcome::None] {
        outcomes.clear();
    }
    let rows = outcomes.into_iter().map(|outcome| {
        let entries =
            arms.iter().map(|arm| Entry::fraction(arm.outcome(outcome), arm.runs.len(), 0));
        Row::new(Kind::Outcome, outcome.name(), outcome_title(outcome).to_owned(), entries)
    });
    Part { title: "Last test command".to_owned(), rows: rows.collect() }
}

fn metric_part(layout: &Layout, arms: &[&Arm]) -> Part {
    let occurred = |metric: &str| {
        arms.iter().any(|arm| arm.summaries.get(metric).is_some_and(|summary| summary.max != 0.0))
    };
    // A user who asked for a count must see it, even if it is 0 or unknown in every run.
    let is_own = |metric: &Metric| !metric.outcome && metric.hash != built_in_hash(&metric.name);
    let metrics = layout.report.settings.metrics.iter();
    let rows = metrics.filter(|it| is_own(it) || occurred(&it.name)).map(|metric| {
        let entries = arms.iter().map(|arm| metric_entry(metric, arm, arms));
        let title = layout.tagged(&metric.title, &metric.name);
        Row { unit: metric.unit, ..Row::new(Kind::Metric, &metric.name, title, entries) }
    });
    Part { title: "Mean per run".to_owned(), rows: rows.collect() }
}

fn metric_entry(metric: &Metric, arm: &Arm, arms: &[&Arm]) -> Entry {
    let name = metric.name.as_str();
    let Some(summary) = arm.summaries.get(name) else {
        return Entry::fraction(0, 0, arm.runs.len());
    };
    let (shown, arrow) = (summary.shown(), arrow(arm.metric_direction(name)));
    let at_least = if summary.is_lower_bound() { "≥" } else { "" };
    let tested = arm.contrasts.get(name).filter(|_| !arrow.is_empty());
    let change = tested.map(|contrast| match contrast.relative {
        Some(relative) => percent(relative.abs()),
        None => amount(metric.unit, contrast.difference.abs()),
    });
    Entry {
        value: format!("{at_least}{}", amount(metric.unit, shown.mean)),
        detail: format!("median {at_least}{}", amount(metric.unit, shown.median)),
        arrow,
        change: format!("{arrow}{}", change.unwrap_or_default()),
        misleads: misleads(arm, name, arms, |arm| Some(arm.summaries.get(name)?.shown().mean)),
        known: shown.n,
        unknown: arm.runs.len().saturating_sub(shown.n),
        ..Entry::default()
    }
}
