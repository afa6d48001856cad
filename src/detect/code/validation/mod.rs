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
    consents: Words,
    faults: Words,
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
    unknown: Phrases,
    attributes: Words,
    fields: Words,
    sources: Patterns,
    parsers: Patterns,
    parse_failures: Patterns,
    last_resorts: Patterns,
    fatal: Patterns,
    regex_matches: Patterns,
    switches: Patterns,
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
            let is_then_bad = is_then_bad(scan, &branch, &clause, outcomes);
            let (bad_path, outcome) =
                if is_then_bad { (&branch.then, outcomes[0]) } else { (&branch.otherwise, outcomes[1]) };
            if is_check(scan, &branch, &clause, bad_path, outcome) {
                bad_paths.push(bad_path.clone());
                found.push(signal(scan, clause.tokens));
            } else if outcome >= Outcome::Leaves {
                if outcome >= Outcome::Fails && clause.test != Test::Flag && outcome::is_fatal(scan, bad_path)
                {
                    bad_paths.push(bad_path.clone());
                }
                found.push(signal(scan, clause.tokens).role(Role::Trace));
            }
        }
    }
    in_markup(scan, found);
    in_switches(scan, found);
    constraint::find(scan, found);
    bad_paths
}

fn is_then_bad(scan: &Scan<'_>, branch: &Branch, clause: &Clause, [then, otherwise]: [Outcome; 2]) -> bool {
    // A match or a membership may be what is wrong, as in `if name in RESERVED`.
    let is_forbidden = clause.test == Test::Form && then >= Outcome::Refuses && otherwise < Outcome::Objects;
    is_forbidden
        || clause.lists_faults(scan)
        || clause.bad_if.map_or(then >= otherwise, |bad_if| bad_if != branch.is_inverted)
}

fn signal(scan: &Scan<'_>, tokens: Range<usize>) -> Signal {
    Signal::new(Topic::Validation, scan.token(tokens.start).at, scan.texts(tokens.clone()))
        .shape(scan.shape(tokens))
}

fn is_check(
    scan: &Scan<'_>,
    branch: &Branch,
    clause: &Clause,
    bad_path: &Range<usize>,
    outcome: Outcome,
) -> bool {
    use Test::{Blank, Bound, Falsy, Flag, Form, Other, Sign, Validity};
    let test = clause.test;
    if test == Test::Failed {
        // `let Some(path) = args.get(1) else`
        let lacks_input = || {
            scan.token(clause.tokens.start + 1).is("Some")
                && origin::of(scan, clause.tokens.clone()) == Origin::Input
        };
        return outcome >= Outcome::Leaves
            && (constraint::follows_parse(scan, branch.start, clause.tokens.end, outcome) || lacks_input());
    }
    if test == Flag {
        // A box that must be ticked is the one flag that can be bad.
        return DATA.consents.has_end_of(scan.before(clause.tokens.end).text) && outcome >= Outcome::Fails;
    }
    // Asking a value whether it is valid, as Go's reflection does, says less than handing it to a validator.
    let is_asked = || scan.before(clause.tokens.end - 1).is("(");
    match (origin::of(scan, clause.tokens.clone()), outcome) {
        // A date that must lie in the future is compared with the clock, as a cache's age is.
        (Origin::Internal, Outcome::Rejects) if test == Bound => {
            scan.slice(clause.tokens.clone()).iter().any(|token| token.is("now"))
        }
        // `ttl must be positive` is about a setting, however much its name suggests a counter.
        (Origin::Internal, Outcome::Rejects | Outcome::Refuses) => {
            test == Sign && outcome::names_subject(scan, bad_path, clause)
        }
        (Origin::Internal, _) => false,
        (Origin::Input, _) if test == Validity => true,
        (_, Outcome::Rejects)
        | (Origin::Input, Outcome::Fails | Outcome::Misses | Outcome::Refuses)
        | (Origin::Parameter, Outcome::Refuses) => true,
        (Origin::Input, Outcome::Objects) => test != Other || clause.compares_values(scan),
        (_, Outcome::Misses) => false,
        (_, Outcome::Refuses) => {
            matches!(test, Validity | Blank | Sign | Bound | Form)
                || outcome::names_subject(scan, bad_path, clause)
        }
        (_, Outcome::Fails) if clause.lists_faults(scan) => true,
        (Origin::Computed, Outcome::Fails) => test == Validity,
        (Origin::Computed, _) => false,
        (Origin::Parameter, Outcome::Fails) => test != Other || clause.compares_values(scan),
        (Origin::Unseen, Outcome::Fails) => matches!(test, Validity | Blank | Sign | Bound | Form),
        (origin, Outcome::Leaves) => is_quiet_check(scan, branch, clause, origin),
        (Origin::Input, Outcome::Says) => {
            matches!(test, Blank | Falsy | Sign) || (test == Bound && branch.is_range_check(scan))
        }
        (Origin::Input, Outcome::Continues) => {
            is_skipped_if_bad(scan, branch, clause)
                || (matches!(test, Sign | Bound) && outcome::corrects(scan, branch, clause))
        }
        (Origin::Parameter, Outcome::Continues) if test == Sign || branch.is_range_check(scan) => {
            outcome::corrects(scan, branch, clause)
        }
        (_, Outcome::Says | Outcome::Objects | Outcome::Continues) => {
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
        (Test::Falsy | Test::Empty, Origin::Parameter) => is_statement,
        (Test::Form, Origin::Parameter) => is_statement && branch.otherwise.is_empty() && !tests_own_state(),
        (Test::Blank | Test::Sign, _) => is_statement && (!tests_own_state() || clause.is_trimmed(scan)),
        _ => false,
    };
    fits && (origin == Origin::Input || !outcome::is_ordinary_exit(scan, branch))
}

/// `if (name.trim()) add(name)`. Without the trim, it is how an optional parameter is read.
fn is_skipped_if_bad(scan: &Scan<'_>, branch: &Branch, clause: &Clause) -> bool {
    let is_for_good_value = branch.otherwise.is_empty() && clause.bad_if == Some(false);
    is_for_good_value
        && (clause.test == Test::Sign || (clause.test == Test::Blank && clause.is_trimmed(scan)))
}

/// `submit.disabled = name.value === ""`, where a check sets a state and needs no branch.
fn in_switches(scan: &Scan<'_>, found: &mut Vec<Signal>) {
    for switch in DATA.switches.matches(scan) {
        for clause in clause::split(scan, switch.end..scan.statement_end(switch.end)) {
            let is_check = match origin::of(scan, clause.tokens.clone()) {
                Origin::Input => !matches!(clause.test, Test::Flag | Test::Failed | Test::Other),
                Origin::Internal => false,
                _ => matches!(clause.test, Test::Validity | Test::Blank),
            };
            if is_check {
                found.push(signal(scan, clause.tokens));
            }
        }
    }
}

/// A message that is shown, or a button that is disabled, for as long as a value is bad.
fn in_markup(scan: &Scan<'_>, found: &mut Vec<Signal>) {
    for element in &scan.elements {
        let shown_if = element.condition.clone().filter(|_| message::shows_message(element));
        let disabled_if = element.attribute("disabled").and_then(|attribute| attribute.code.clone());
        let says_bad_input = element.text.is_some_and(|text| {
            message::wording(text.text) == message::Wording::BadInput || message::objects(text.text)
        });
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
