//! Finds validation that is no `if`: declared constraints, calls of a validator, and a parse that
//! may fail.

use std::ops::Range;

use super::clause::Test;
use super::outcome::{self, Outcome};
use super::{DATA, check, origin, signal};
use crate::detect::code::Topic;
use crate::detect::code::language::Language;
use crate::detect::code::message::handler_body;
use crate::detect::code::net::{Role, Signal};
use crate::detect::code::scan::{Attribute, Element, Kind, Scan, Token};
use crate::detect::code::words::{Words, last_part};

/// How many tokens before its handler a parse may stand.
const PARSE_REACH: usize = 40;

pub(super) fn find(scan: &Scan<'_>, found: &mut Vec<Signal>) {
    for element in &scan.elements {
        for attribute in
            element.attributes.iter().filter(|attribute| constrains(element, attribute))
        {
            let (name, field) = (
                attribute.name.to_ascii_lowercase(),
                element.value("name").or(element.value("id")),
            );
            let signal =
                Signal::new(Topic::Validation, attribute.at, (&name, attribute.value, field));
            found.push(signal.shape((&name, attribute.value)).slot(&name));
        }
    }
    let in_schema = |tokens: &Range<usize>| {
        DATA.schemas.occur_in(scan, tokens.start.saturating_sub(PARSE_REACH)..tokens.start)
    };
    for tokens in DATA
        .constraints
        .matches_at_changes(scan)
        .chain(DATA.schema_constraints.matches_at_changes(scan).filter(in_schema))
    {
        // `refine` and `superRefine` are one constraint.
        let name = scan.slice(tokens.clone()).iter().rfind(|token| token.kind == Kind::Word);
        let name = name.map(|name| last_part(name.text).to_ascii_lowercase());
        let last = tokens.end - 1;
        let signal =
            Signal::new(Topic::Validation, scan.token(last).at, scan.texts(scan.line(last)));
        found.push(signal.shape(scan.texts(tokens)).slot(name));
    }
    let in_go = scan.changed_tokens().take_while(|_| scan.language == Language::Go);
    for token in in_go.map(|index| scan.token(index)) {
        if token.kind == Kind::String
            && token.text.contains('"')
            && token.text.split(' ').any(is_validating_tag)
        {
            found.push(Signal::new(Topic::Validation, token.at, token.text).slot("tag"));
        }
    }
    // Moving checks into a function of their own adds a call and no validation.
    for (patterns, role) in
        [(&DATA.validator_calls, Role::Hit), (&DATA.validator_definitions, Role::Excuse)]
    {
        for tokens in patterns.matches_at_changes(scan) {
            let name = scan
                .slice(tokens.clone())
                .iter()
                .rfind(|token| token.kind == Kind::Word)
                .unwrap_or(scan.token(tokens.start));
            let is_definition = role == Role::Hit
                && matches!(scan.token(scan.inside(tokens.end - 1).end + 1).code(), "{" | ":");
            found.push(Signal::new(Topic::Validation, name.at, name.text).role(if is_definition {
                Role::Excuse
            } else {
                role
            }));
        }
    }
    found.extend(guard_calls(scan).map(|call| signal(scan, call)));
    for header in DATA.last_resorts.matches_at_changes(scan) {
        let arm = header.end..scan.statement_end(header.end).max(scan.line(header.end).end);
        let outcome = outcome::of_tokens(scan, arm.clone());
        let says_unknown = |token: &Token<'_>| token.text.to_lowercase().contains("unknown");
        if outcome == Outcome::BlamesInput
            || (outcome.is_report() && scan.slice(arm).iter().any(says_unknown))
        {
            found.push(signal(scan, header));
        }
    }
    for header in DATA.parse_failures.matches_at_changes(scan) {
        let outcome = handler_body(scan, header.clone())
            .map_or(Outcome::Fails, |body| outcome::of_tokens(scan, body));
        let is_check = follows_parse(scan, header.start..header.start, outcome);
        found.push(signal(scan, header).role(if is_check { Role::Hit } else { Role::Trace }));
    }
}

/// Statements such as `Throw.IfNull(name)` and `require_positive(size)`, whose name has a verb that
/// guards and a property of a value.
fn guard_calls<'s>(scan: &'s Scan<'_>) -> impl Iterator<Item = Range<usize>> + 's {
    let openers = (0..scan.tokens.len()).filter(|&index| scan.token(index).is("("));
    openers.filter_map(|opener| {
        let name = scan.name_before(opener);
        let has = |words: &Words| {
            scan.slice(name.clone()).iter().any(|token| words.has_part_of(token.code()))
        };
        let is_statement = scan.token(name.start).starts_line
            && scan.is_changed(name.start)
            && !matches!(scan.token(scan.inside(opener).end + 1).code(), "{" | ":");
        (is_statement && has(&DATA.guard_verbs) && has(&DATA.guarded_properties))
            .then(|| name.start..scan.inside(opener).end)
    })
}

fn is_validating_tag(tag: &str) -> bool {
    (tag.starts_with("binding:\"") || tag.starts_with("validate:\"")) && !tag.ends_with("\"-\"")
}

fn constrains(element: &Element<'_>, attribute: &Attribute<'_>) -> bool {
    let is_field = element.name.is_empty() || DATA.fields.has_end_of(element.name);
    DATA.attributes.has(attribute.name)
        // A slider's limits are its scale, and no value can lie outside them.
        && element.value("type") != Some("range")
        && attribute.value != Some("false")
        && (is_field || (attribute.name == "required" && element.is_component()))
}

/// True when the error that is caught or tested at these tokens is that of parsing an input.
pub(super) fn follows_parse(scan: &Scan<'_>, tokens: Range<usize>, outcome: Outcome) -> bool {
    let Range { start, end } = tokens;
    let handles_block = matches!(scan.token(start).code(), "catch" | "except" | "rescue" | "Err");
    let reach = start.saturating_sub(PARSE_REACH);
    let from = if handles_block {
        (reach..start)
            .rfind(|&index| matches!(scan.token(index).code(), "try" | "match" | "begin"))
            .unwrap_or(start)
    } else if end - start > 3 || scan.before(start).is(";") {
        scan.line(start).start
    } else {
        let line = scan.line(start).start.saturating_sub(1);
        scan.statement_start(line).min(scan.line(line).start)
    };
    let Some(parse) = DATA.parsers.matches_in(scan, from..end).next() else {
        // With no known parser, the handler must blame the input, and its kind must agree.
        let is_about_value = |token: &Token<'_>| {
            matches!(token.code(), "400" | "StatusBadRequest" | "ValueError" | "Some")
        };
        return outcome == Outcome::BlamesInput
            && scan.slice(start..end + PARSE_REACH).iter().any(is_about_value);
    };
    let line_end = scan.line(parse.start).end;
    let parse_end = if parse.start < start { line_end.min(start) } else { line_end };
    let origin = origin::of(scan, scan.name_before(parse.start).start..parse_end);
    check::adds_up(Test::Form, origin, outcome.max(Outcome::Stops))
}
