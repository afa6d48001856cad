//! Finds checks of input, and constraints on it.
//!
//! A check tests a value from outside the program, and refuses, reports or replaces a bad one.
//! `check` decides that from what is tested (`clause`), where the value came from (`origin`) and
//! what happens to a bad value (`outcome`). `branch` gives each way to write a condition one form.

mod branch;
mod check;
mod clause;
mod constraint;
mod origin;
mod outcome;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use self::outcome::Outcome;
use super::net::{Role, Signal};
use super::pattern::Patterns;
use super::scan::Scan;
use super::words::{Phrases, Words};
use super::{Topic, message};
use crate::detect::data;

/// The table in `detectors/validation_added.toml`, which explains the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    valid: Words,
    invalid: Words,
    forms: Words,
    memberships: Words,
    blank: Words,
    trims: Words,
    sizes: Words,
    flags: Words,
    internal: Words,
    holders: Words,
    lookups: Words,
    readers: Words,
    predicates: Words,
    submits: Words,
    rejections: Words,
    exits: Words,
    unavailable: Phrases,
    guard_verbs: Words,
    guarded_properties: Words,
    attributes: Words,
    fields: Words,
    sources: Patterns,
    parsers: Patterns,
    parse_failures: Patterns,
    last_resorts: Patterns,
    fatal: Patterns,
    switches: Patterns,
    constraints: Patterns,
    schemas: Patterns,
    schema_constraints: Patterns,
    validator_calls: Patterns,
    validator_definitions: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../../detectors/validation_added.toml")));

/// Adds the signals to `found`, and returns the bad paths that hold a changed token.
pub(super) fn find(scan: &Scan<'_>, found: &mut Vec<Signal>) -> Vec<Range<usize>> {
    let bad_paths = in_branches(scan, |tokens| scan.has_change(tokens), found);
    for (condition, outcome) in conditions_of_controls(scan) {
        let clauses = clause::split(scan, condition).into_iter();
        let checks = clauses.filter(|clause| check::is_of_input(scan, clause, outcome));
        found.extend(checks.map(|clause| signal(scan, clause.tokens)));
    }
    constraint::find(scan, found);
    bad_paths
}

/// The ranges of tokens that run when input is bad or something has failed.
pub(super) fn all_bad_paths(scan: &Scan<'_>) -> Vec<Range<usize>> {
    in_branches(scan, |_| true, &mut Vec::new())
}

/// Judges each clause that is wanted itself or leads to a wanted path, and returns the bad paths.
fn in_branches(
    scan: &Scan<'_>,
    is_wanted: impl Fn(Range<usize>) -> bool,
    found: &mut Vec<Signal>,
) -> Vec<Range<usize>> {
    let mut bad_paths = Vec::new();
    for branch in branch::all(scan) {
        let has_wanted_path = is_wanted(branch.then.clone()) || is_wanted(branch.otherwise.clone());
        let clauses = clause::split(scan, branch.condition.clone()).into_iter();
        for clause in clauses.filter(|it| has_wanted_path || is_wanted(it.tokens.clone())) {
            let (path, outcome) = outcome::of_bad_value(scan, &branch, &clause);
            if outcome == Outcome::Continues {
                continue;
            }
            let is_check = check::is_of_input(scan, &clause, outcome);
            if is_check || outcome::is_failure(scan, &clause, path.clone()) {
                bad_paths.push(path);
            }
            let role = if is_check { Role::Hit } else { Role::Trace };
            found.push(signal(scan, clause.tokens).role(role));
        }
    }
    bad_paths
}

fn signal(scan: &Scan<'_>, tokens: Range<usize>) -> Signal {
    Signal::new(Topic::Validation, scan.token(tokens.start).at, scan.texts(tokens.clone()))
        .shape(scan.shape(tokens))
}

/// The conditions that disable a control or show a message, and so need no branch.
fn conditions_of_controls(scan: &Scan<'_>) -> Vec<(Range<usize>, Outcome)> {
    let switches = DATA.switches.matches(scan).map(|mark| mark.end..scan.statement_end(mark.end));
    let disabled =
        scan.elements.iter().filter_map(|element| element.attribute("disabled")?.code.clone());
    let messages = scan.elements.iter().filter_map(|element| {
        let condition = element.condition.clone()?;
        let text = element.text.filter(|_| message::shows_message(scan, element))?.text;
        let is_about_input =
            message::wording(text) == message::Wording::BadInput || message::objects(text);
        Some((condition, if is_about_input { Outcome::BlamesInput } else { Outcome::Stops }))
    });
    switches.chain(disabled).map(|condition| (condition, Outcome::Stops)).chain(messages).collect()
}
