//! The wording that several figures share.

use super::typeset::{self, BODY, SMALL, STRONG, Style};
use crate::render::words::layout::Layout;
use crate::render::words::{arrow, tables};
use crate::report::Direction;
use crate::text::{count, list};

/// "by condition and task (90 agent runs)", to end a title.
pub(super) fn scope(layout: &Layout) -> String {
    let runs = count(layout.report.runs.len(), "agent run");
    match layout.report.settings.by.as_slice() {
        [] => format!("({runs})"),
        by => format!("by {} ({runs})", typeset::name(&list(by, 4))),
    }
}

/// A value, in bold and behind an arrow where it differs from the baseline's.
pub(super) fn value(text: String, direction: Direction) -> (String, Style) {
    match arrow(direction) {
        "" => (text, BODY),
        arrow => (format!("{arrow} {text}"), STRONG),
    }
}

/// The runs that a value leaves out.
pub(super) fn unknown(runs: usize) -> (String, Style) {
    (if runs == 0 { String::new() } else { format!("+{runs}?") }, SMALL)
}

pub(super) fn unknown_note(has_unknown: bool) -> Option<String> {
    has_unknown
        .then(|| "“+n?” counts the unknown runs, which are left out and not taken as no or zero.".to_owned())
}

pub(super) fn arrow_note(layout: &Layout) -> Option<String> {
    let baseline = typeset::name(layout.baseline()?);
    let exploratory =
        if layout.report.settings.primary.is_empty() { "" } else { "; exploratory unless marked primary" };
    Some(format!(
        "▲ more, ▼ less than the baseline, {baseline} (Holm-adjusted p < 0.05{exploratory}). No arrow does not mean no difference."
    ))
}

/// Names the behaviours that no run showed, keeping "no" apart from "unknown".
pub(super) fn unseen_note(layout: &Layout) -> Option<String> {
    let names = layout.behaviours().into_iter().map(|behaviour| behaviour.name.as_str());
    let unseen =
        names.filter(|name| !layout.panels.iter().any(|panel| layout.earns_a_place(name, &panel.arms)));
    tables::unseen(unseen.map(|name| {
        let cells = || layout.arms().filter_map(|arm| arm.cells.get(name));
        (typeset::name(name), cells().map(|cell| cell.n).sum(), cells().map(|cell| cell.unknown).sum())
    }))
}

pub(super) fn post_hoc_note(layout: &Layout) -> Option<String> {
    let any = layout.report.settings.behaviours.iter().any(|behaviour| behaviour.post_hoc);
    any.then(|| "Post hoc: added or changed after registration.".to_owned())
}

/// Names the filters, and says so when a row mixes tasks.
pub(super) fn selection_note(layout: &Layout) -> Option<String> {
    let report = layout.report;
    let first_task = report.runs.first().map(|run| run.factor("task"));
    let pools_tasks = !report.settings.by.iter().any(|factor| factor == "task")
        && report.runs.iter().any(|run| Some(run.factor("task")) != first_task);
    let filters = &report.settings.filters;
    let only = (!filters.is_empty()).then(|| format!("Only runs with {}.", typeset::name(&list(filters, 6))));
    let notes: Vec<String> =
        only.into_iter().chain(pools_tasks.then(|| "Tasks are pooled.".to_owned())).collect();
    (!notes.is_empty()).then(|| notes.join(" "))
}
