//! Lets `gpt5` stand for the guessed condition `gpt5-output` in a baseline or a filter.
//!
//! A guess drops such an ending from most names, and keeps it on the folders of a SWE-bench job.
//! Version 0.1 dropped it there too, and commands that were written for it must keep working.

use std::collections::BTreeSet;

use super::filter::Filter;
use super::layout::CONDITION;
use crate::discover::without_role;
use crate::report::{Run, Settings};

pub(super) fn expand(runs: &[Run], settings: &mut Settings) {
    if !settings.guessed || settings.baseline.is_none() && settings.filters.is_empty() {
        return;
    }
    let conditions: BTreeSet<&str> = runs.iter().map(|run| run.factor(CONDITION)).collect();
    let whole = |name: &str| {
        let mut alike = conditions.iter().filter(|it| without_role(it) == name);
        alike.next().filter(|_| alike.next().is_none() && !conditions.contains(name)).copied()
    };
    if let Some(name) = settings.baseline.as_deref().and_then(whole) {
        settings.baseline = Some(name.to_owned());
    }
    for text in &mut settings.filters {
        let filter = text.parse().ok().filter(|it: &Filter| it.name == CONDITION);
        if let Some(name) = filter.and_then(|it| whole(it.value.trim())) {
            *text = format!("{CONDITION}={name}");
        }
    }
}
