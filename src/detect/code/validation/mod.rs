//! Finds checks of input, and constraints on it.
//!
//! Most conditions check nothing. Three things tell those that do, and the weaker one is the stronger
//! the others must be: what is tested (`clause`), where the value came from (`origin`), and what happens
//! when the test fails (`outcome`).

mod branch;
mod clause;
mod constraint;
mod origin;
mod outcome;

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use self::branch::Branch;
use self::clause::{Clause, Test};
use self::origin::Origin;
use self::outcome::Outcome;
use super::net::{Role, Signal};
use super::pattern::Patterns;
use super::scan::Scan;
use super::words::{Phrases, Words};
use super::{Topic, message};
use crate::detect::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    valid: Words,
    invalid: Words,
    forms: Words,
    blank: Words,
    trims: Words,
    sizes: Words,
    flags: Words,
    internal: Words,
    counters: Words,
    holders: Words,
    inputs: Words,
    lookups: Words,
    rejections: Words,
    exits: Words,
    nothing: Words,
    comparisons: Words,
    missing: Phrases,
    attributes: Words,
    fields: Words,
    sources: Patterns,
    parsers: Patterns,
    parse_failures: Patterns,
    last_resorts: Patterns,
    constraints: Patterns,
    schemas: Patterns,
    schema_constraints: Patterns,
    validator_calls: Patterns,
    validator_definitions: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../../detectors/validation_added.toml")));

/// Marks the signals, and gives the tokens that run when input is bad.
pub(super) fn find(scan: &Scan<'_>, found: &mut Vec<Signal>) -> Vec<Range<usize>> {
    let mut bad_paths = Vec::new();
    for branch in branch::all(scan) {
        let outcomes = [&branch.then, &branch.otherwise].map(|path| outcome::of(scan, &branch, path));
        for clause in clause::split(scan, branch.condition.clone()) {
            let is_then_bad =
                clause.bad_if.map_or(outcomes[0] >= outcomes[1], |bad_if| bad_if != branch.is_inverted);
            let (bad_path, outcome) =
                if is_then_bad { (&branch.then, outcomes[0]) } else { (&branch.otherwise, outcomes[1]) };
            if is_check(scan, &branch, &clause, outcome) {
                bad_paths.push(bad_path.clone());
                found.push(signal(scan, clause.tokens));
            } else if outcome >= Outcome::Leaves {
                found.push(signal(scan, clause.tokens).role(Role::Trace));
            }
        }
    }
    in_markup(scan, found);
    constraint::find(scan, found);
    bad_paths
}

fn signal(scan: &Scan<'_>, tokens: Range<usize>) -> Signal {
    Signal::new(Topic::Validation, scan.token(tokens.start).at, scan.texts(tokens.clone()))
        .shape(scan.shape(tokens))
}

fn is_check(scan: &Scan<'_>, branch: &Branch, clause: &Clause, outcome: Outcome) -> bool {
    use Test::{Blank, Bound, Falsy, Flag, Form, Other, Sign, Validity};
    let test = clause.test;
    if test == Test::Failed {
        return outcome >= Outcome::Leaves
            && constraint::follows_parse(scan, branch.start, clause.tokens.end, outcome);
    }
    // Asking a value whether it is valid, as Go's reflection does, says less than handing it to a validator.
    let is_asked = || scan.before(clause.tokens.end - 1).is("(");
    match (origin::of(scan, clause.tokens.clone()), outcome) {
        // A date that must lie in the future is compared with the clock, as a cache's age is.
        (Origin::Internal, Outcome::Rejects) => {
            test == Bound && scan.slice(clause.tokens.clone()).iter().any(|token| token.is("now"))
        }
        (Origin::Internal, _) => false,
        (Origin::Input, _) if test == Validity => true,
        (_, Outcome::Rejects) | (Origin::Input, Outcome::Fails | Outcome::Misses) => test != Flag,
        (_, Outcome::Misses) => false,
        (Origin::Computed, Outcome::Fails) => test == Validity,
        (Origin::Computed, _) => false,
        (Origin::Parameter, Outcome::Fails) => !matches!(test, Flag | Other),
        (Origin::Unseen, Outcome::Fails) => matches!(test, Validity | Blank | Sign | Bound | Form),
        (origin, Outcome::Leaves) => is_quiet_check(scan, branch, clause, origin),
        (Origin::Input, Outcome::Says) => {
            matches!(test, Blank | Falsy | Sign) || (test == Bound && branch.is_range_check(scan))
        }
        (Origin::Input, Outcome::Continues) => {
            is_skipped_if_bad(scan, branch, clause)
                || (matches!(test, Sign | Bound) && outcome::corrects(scan, branch, clause))
        }
        (_, Outcome::Says | Outcome::Continues) => {
            test == Validity && !is_asked() && !clause.tests_own_state(scan)
        }
    }
}

/// Whether a path that only returns, or blanks the result, refuses a value.
fn is_quiet_check(scan: &Scan<'_>, branch: &Branch, clause: &Clause, origin: Origin) -> bool {
    let is_statement = !branch.is_expression;
    let tests_own_state = || clause.tests_own_state(scan);
    let fits = match (clause.test, origin) {
        (Test::Validity, _) => true,
        (Test::Blank | Test::Falsy | Test::Sign | Test::Form, Origin::Input) => true,
        (Test::Empty, Origin::Input) => is_statement,
        (Test::Bound, Origin::Input) => is_statement || branch.is_range_check(scan),
        (Test::Sign, Origin::Parameter) => true,
        (Test::Bound, Origin::Parameter) => branch.is_range_check(scan),
        (Test::Falsy, Origin::Parameter) => is_statement,
        (Test::Form, Origin::Parameter) => is_statement && branch.otherwise.is_empty() && !tests_own_state(),
        (Test::Blank | Test::Sign, _) => is_statement && !tests_own_state(),
        _ => false,
    };
    fits && (origin == Origin::Input || !outcome::is_ordinary_exit(scan, branch))
}

/// `if (name.trim()) add(name)`. Without the trim, it is how an optional parameter is read.
fn is_skipped_if_bad(scan: &Scan<'_>, branch: &Branch, clause: &Clause) -> bool {
    let is_trimmed = || scan.slice(clause.tokens.clone()).iter().any(|token| DATA.trims.has(token.text));
    let is_for_good_value = branch.otherwise.is_empty() && clause.bad_if == Some(false);
    is_for_good_value && (clause.test == Test::Sign || (clause.test == Test::Blank && is_trimmed()))
}

/// A message that is shown, or a button that is disabled, for as long as a value is bad.
fn in_markup(scan: &Scan<'_>, found: &mut Vec<Signal>) {
    for element in &scan.elements {
        let shown_if = element.condition.clone().filter(|_| message::shows_message(element));
        let disabled_if = element.attribute("disabled").and_then(|attribute| attribute.code.clone());
        let says_bad_input =
            element.text.is_some_and(|text| message::wording(text.text) == message::Wording::BadInput);
        for clause in
            shown_if.into_iter().chain(disabled_if).flat_map(|condition| clause::split(scan, condition))
        {
            let origin = origin::of(scan, clause.tokens.clone());
            let is_check = match clause.test {
                Test::Validity | Test::Blank => origin != Origin::Internal,
                Test::Flag | Test::Failed => false,
                Test::Falsy | Test::Sign => {
                    origin == Origin::Input || (says_bad_input && origin != Origin::Internal)
                }
                _ => says_bad_input && origin != Origin::Internal,
            };
            if is_check {
                found.push(signal(scan, clause.tokens));
            }
        }
    }
}
