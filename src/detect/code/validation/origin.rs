//! Says where the values in a condition came from, as far as the hunk shows.

use std::ops::Range;

use super::DATA;
use crate::detect::code::scan::{Kind, Scan};
use crate::detect::code::words::parts;

/// How many tokens back a name's definition is looked for.
const REACH: usize = 400;

/// In rising order of precedence, where a condition has several values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// The result of some call or sum.
    Computed,
    /// Defined out of sight.
    Unseen,
    Parameter,
    /// The program's own state, or what it looked up: a cache entry, a response, the time.
    Internal,
    /// A form field, a request, an argument of the program, or a number parsed from text.
    Input,
}

pub(super) fn of(scan: &Scan<'_>, tokens: Range<usize>) -> Origin {
    of_expression(scan, scan.bounded(tokens), 0).unwrap_or(Origin::Unseen)
}

fn of_expression(scan: &Scan<'_>, tokens: Range<usize>, depth: usize) -> Option<Origin> {
    if DATA.sources.occur_in(scan, tokens.clone()) {
        return Some(Origin::Input);
    }
    let words = tokens.filter(|&index| scan.token(index).kind == Kind::Word).take(8);
    words.filter_map(|index| of_name(scan, index, depth)).max()
}

/// `None` for a word that is no value, or a constant.
fn of_name(scan: &Scan<'_>, index: usize, depth: usize) -> Option<Origin> {
    let name = scan.token(index).text;
    let is_variable = !matches!(scan.before(index).code(), "." | "::")
        && !scan.token(index + 1).is("(")
        && !name.starts_with(char::is_uppercase)
        && !matches!(
            name,
            "is" | "in"
                | "not"
                | "typeof"
                | "instanceof"
                | "new"
                | "await"
                | "as"
                | "strings"
                | "math"
                | "re"
        )
        && !DATA.nothing.has(name);
    let defined = is_variable.then(|| of_variable(scan, index, depth));
    if defined != Some(Origin::Input)
        && DATA.internal.has_part_of(name)
        && !(defined == Some(Origin::Parameter) && DATA.flags.has(name))
    {
        // A time-out or an index that a caller passes in is an input like any other.
        let is_bare_parameter = defined == Some(Origin::Parameter) && !DATA.internal.has(name);
        return Some(if is_bare_parameter { Origin::Parameter } else { Origin::Internal });
    }
    defined
}

fn of_variable(scan: &Scan<'_>, index: usize, depth: usize) -> Origin {
    let name = scan.token(index).text;
    if matches!(name, "self" | "this") {
        return Origin::Unseen;
    }
    for earlier in (index.saturating_sub(REACH)..index)
        .rev()
        .filter(|&earlier| scan.token(earlier).is(name) && !scan.before(earlier).is("."))
    {
        if let Some(origin) = as_parameter(scan, earlier) {
            return origin;
        } else if let Some(value) = value_given(scan, earlier).filter(|value| value.end <= index) {
            return of_value(scan, value, depth);
        } else if matches!(scan.token(earlier + 1).code(), "in" | "of")
            && scan.slice(scan.line(earlier)).iter().any(|token| token.is("for"))
        {
            return Origin::Computed;
        }
    }
    let parameters = scan.heading.split_once('(').map_or("", |(_, parameters)| parameters);
    let is_parameter = !parameters.starts_with('{')
        && parameters.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    if is_parameter { Origin::Parameter } else { Origin::Unseen }
}

fn of_value(scan: &Scan<'_>, value: Range<usize>, depth: usize) -> Origin {
    let value = scan.bounded(value);
    if DATA.sources.occur_in(scan, value.clone()) || DATA.parsers.occur_in(scan, value.clone()) {
        return Origin::Input;
    }
    let is_looked_up = |index: usize| {
        let has_variable_key =
            scan.token(index).text.eq_ignore_ascii_case("get") && scan.token(index + 2).kind == Kind::Word;
        let token = scan.token(index);
        token.kind == Kind::Word
            && (has_variable_key
                || parts(token.text).next().is_some_and(|verb| DATA.lookups.has(verb))
                || DATA.lookups.has(token.text))
    };
    if value.clone().any(is_looked_up) {
        return Origin::Internal;
    }
    // Trimming a value, or reading a field of it, leaves it what it was.
    let changes = |index: usize| match scan.token(index).code() {
        "(" => {
            scan.before(index).kind == Kind::Word
                && !DATA.trims.has(scan.before(index).text)
                && !scan.before(index).is("get")
        }
        code => matches!(code, "+" | "-" | "*" | "/" | "%"),
    };
    match of_expression_below(scan, value.clone(), depth) {
        Some(Origin::Internal) => Origin::Internal,
        Some(origin) if !value.clone().any(changes) => origin,
        _ => Origin::Computed,
    }
}

fn of_expression_below(scan: &Scan<'_>, value: Range<usize>, depth: usize) -> Option<Origin> {
    if depth < 2 { of_expression(scan, value, depth + 1) } else { None }
}

/// The value that the variable at this token was last given.
pub(super) fn assigned_value(scan: &Scan<'_>, index: usize) -> Option<Range<usize>> {
    let name = Some(scan.token(index)).filter(|token| token.kind == Kind::Word)?.text;
    let mentions = (index.saturating_sub(REACH)..index).rev().filter(|&earlier| scan.token(earlier).is(name));
    mentions
        .filter(|&earlier| scan.token(earlier + 1).is("=") || scan.token(earlier + 1).is(":="))
        .find_map(|earlier| value_given(scan, earlier))
        .filter(|value| value.end <= index)
}

/// The right side, if this name is on the left of an assignment, alone or in a pattern.
fn value_given(scan: &Scan<'_>, name: usize) -> Option<Range<usize>> {
    let is_in_pattern = |&index: &usize| {
        let token = scan.token(index);
        !token.starts_line
            && (token.kind == Kind::Word
                || matches!(token.code(), "," | "}" | "]" | ")" | ":" | "<" | ">" | "&"))
    };
    let sign = (name + 1..name + 16).find(|index| !is_in_pattern(index))?;
    let is_argument = scan.parent(name).is_some_and(|opener| {
        scan.token(opener).is("(") && !matches!(scan.before(opener).code(), "Ok" | "Some" | "let")
    });
    (matches!(scan.token(sign).code(), "=" | ":=") && !is_argument)
        .then(|| sign + 1..scan.statement_end(sign + 1))
}

/// The origin of a name that stands in the parameters of a function's definition.
fn as_parameter(scan: &Scan<'_>, name: usize) -> Option<Origin> {
    let opener = scan.parent(name)?;
    if scan.token(name + 1).is("=>") {
        return Some(if scan.token(opener).is("(") { Origin::Computed } else { Origin::Parameter });
    }
    if !scan.token(opener).is("(")
        || scan.token(name + 1).is(".")
        || matches!(scan.before(opener).code(), "if" | "elif" | "while" | "for" | "switch" | "catch" | "func")
    {
        return None;
    }
    let is_declared = scan
        .slice(scan.line(opener).start..opener)
        .iter()
        .any(|token| matches!(token.code(), "def" | "fn" | "func" | "fun" | "function"));
    let is_callback = scan
        .parent(opener)
        .is_some_and(|outer| scan.token(outer).is("(") && scan.before(outer.saturating_sub(1)).is("."));
    let is_in_condition = scan
        .slice(scan.line(opener).start..opener)
        .iter()
        .any(|token| matches!(token.code(), "if" | "elif" | "match" | "for" | "while"));
    let has_body = matches!(scan.token(scan.partner(opener)? + 1).code(), "=>" | "{" | "throws" | ":")
        && !is_in_condition;
    (is_declared || has_body).then_some(if is_callback { Origin::Computed } else { Origin::Parameter })
}
