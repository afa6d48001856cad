//! Splits a condition at its `and` and `or`, and says what each part tests.

use std::ops::Range;

use super::{DATA, origin};
use crate::detect::code::language::Language;
use crate::detect::code::scan::{Kind, Scan, Token};
use crate::detect::code::words::{Words, parts};

/// How deep brackets, negations and named conditions are followed.
const MAX_DEPTH: usize = 6;

pub(super) struct Clause {
    pub(super) tokens: Range<usize>,
    pub(super) test: Test,
    /// The value of the whole condition that a bad input leads to, where the test's form tells.
    pub(super) bad_if: Option<bool>,
}

impl Clause {
    /// The token of the variable or field that is tested: `name` in `!form.name.trim()`.
    pub(super) fn subject(&self, scan: &Scan<'_>) -> Option<usize> {
        let is_value = |&index: &usize| {
            let (token, next) = (scan.token(index), scan.token(index + 1));
            let is_holder = next.is(".") && !is_property(scan, index + 2);
            let is_set = matches!(scan.token(index + 2).code(), "includes" | "has")
                && scan.token(index + 4).kind == Kind::Word;
            token.kind == Kind::Word
                && !(next.is("(")
                    || is_holder
                    || is_set
                    || token.text.starts_with(char::is_uppercase))
                && !matches!(token.text, "typeof" | "not" | "re" | "strings" | "math")
        };
        scan.bounded(self.tokens.clone()).find(is_value)
    }

    /// True for `mode == "fast"`, which picks one of several good values.
    pub(super) fn selects_case(&self, scan: &Scan<'_>) -> bool {
        let last = scan.before(self.tokens.end);
        self.test == Test::Other
            && last.kind == Kind::String
            && matches!(scan.before(self.tokens.end - 1).code(), "==" | "===")
    }
}

/// True for a method, a size or `.value`, which tell something about the name before them.
fn is_property(scan: &Scan<'_>, index: usize) -> bool {
    let name = scan.token(index).text;
    scan.token(index + 1).is("(") || DATA.sizes.has(name) || name == "value"
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// Asks outright whether the value is good: `isNaN(x)`, `form.is_valid()`.
    Validity,
    /// A text that has only white space: `!name.trim()`, `name.isBlank()`.
    Blank,
    /// A type, a regular expression, a fixed set, or a sign.
    Form,
    /// Any other limit on a number or a length.
    Limit,
    /// Null, false, zero or empty.
    Absent,
    /// A yes-or-no variable: `isOpen`, `verbose`.
    Flag,
    /// An error value: `err != nil`, `let Err(e) = ...`.
    Failed,
    Other,
}

pub(super) fn split(scan: &Scan<'_>, condition: Range<usize>) -> Vec<Clause> {
    // A shell test is one clause, whose meaning is left to the path that it guards.
    if scan.language == Language::Shell {
        let is_test = scan
            .slice(condition.clone())
            .iter()
            .take(2)
            .any(|token| matches!(token.code(), "[" | "test"));
        let clause = Clause { tokens: scan.bounded(condition), test: Test::Other, bad_if: None };
        return is_test.then_some(clause).into_iter().collect();
    }
    let mut clauses = Vec::new();
    collect(scan, scan.bounded(condition), false, 0, &mut clauses);
    clauses
}

fn collect(
    scan: &Scan<'_>,
    tokens: Range<usize>,
    is_negated: bool,
    depth: usize,
    clauses: &mut Vec<Clause>,
) {
    if tokens.is_empty() || depth > MAX_DEPTH || clauses.len() > 32 {
        return;
    }
    let is_joint = |&index: &usize| {
        let code = scan.token(index).code();
        matches!(code, "&&" | "||" | "and" | "or")
            || (code == "," && scan.language == Language::Swift)
    };
    let joints: Vec<usize> =
        scan.level(tokens.start).take_while(|&index| index < tokens.end).filter(is_joint).collect();
    let first = scan.token(tokens.start);
    if !joints.is_empty() {
        let starts = std::iter::once(tokens.start).chain(joints.iter().map(|joint| joint + 1));
        for (start, end) in starts.zip(joints.iter().copied().chain([tokens.end])) {
            collect(scan, start..end, is_negated, depth + 1, clauses);
        }
    } else if first.is("!") || first.is("not") {
        collect(scan, tokens.start + 1..tokens.end, !is_negated, depth + 1, clauses);
    } else if first.is("(") && scan.partner(tokens.start) == Some(tokens.end - 1) {
        collect(scan, tokens.start + 1..tokens.end - 1, is_negated, depth + 1, clauses);
    } else if let Some(definition) = named_condition(scan, &tokens) {
        collect(scan, definition, is_negated, depth + 1, clauses);
    } else {
        let (test, bad_if) = classify(scan, tokens.clone());
        let trims = |value| scan.slice(value).iter().any(|token| DATA.trims.has(token.code()));
        let is_blank =
            test == Test::Absent && origin::assigned_value(scan, tokens.start).is_some_and(trims);
        let test = if is_blank { Test::Blank } else { test };
        clauses.push(Clause { tokens, test, bad_if: bad_if.map(|bad_if| bad_if != is_negated) });
    }
}

/// What `ok` stands for after `const ok = width > 0 && height > 0`.
fn named_condition(scan: &Scan<'_>, tokens: &Range<usize>) -> Option<Range<usize>> {
    let value = (tokens.len() == 1).then(|| origin::assigned_value(scan, tokens.start))??;
    let at_top = || {
        scan.level(value.start)
            .take_while(|&index| index < value.end)
            .map(|index| scan.token(index).code())
    };
    let compares = at_top().any(|code| {
        matches!(code, "<=" | ">=" | "<" | ">" | "&&" | "and" | "===" | "!==" | "test")
    });
    let is_value = at_top().any(|code| matches!(code, "?" | "=>" | "if" | "new"))
        || scan.slice(value.clone()).windows(2).any(|pair| pair[0].is(">") && pair[1].is("("));
    (compares && !is_value).then_some(value)
}

/// The test, and whether it is true or false of a bad value.
fn classify(scan: &Scan<'_>, range: Range<usize>) -> (Test, Option<bool>) {
    let tokens = scan.slice(range.clone());
    let words = || tokens.iter().filter(|token| token.kind == Kind::Word).map(|token| token.text);
    let is_comparison = |&index: &usize| {
        matches!(
            scan.token(index).code(),
            "<" | "<=" | ">" | ">=" | "==" | "===" | "!=" | "!==" | "is" | "in" | "instanceof"
        ) && !scan.token(index + 1).is(".")
    };
    let mut top = scan.level(range.start).take_while(|&index| index < range.end);
    let operator = top.find(is_comparison);
    let is_denied = operator.is_some_and(|at| {
        matches!(scan.token(at).code(), "!=" | "!==")
            || scan.token(at + 1).is("not")
            || scan.before(at).is("not")
    });
    if matches!(scan.token(range.start).code(), "err" | "let") {
        let is_success = words().any(|word| matches!(word, "Ok" | "Some"));
        let is_binding = scan.token(range.start).is("let");
        // Swift's `if let` binds a value that is there.
        let is_failure = if is_binding { words().any(|word| word == "Err") } else { is_denied };
        return (Test::Failed, Some(!is_success && (is_failure || tokens.len() == 1)));
    }
    if let Some(bad_if) = range.clone().find_map(|index| validity(scan, index)) {
        let is_reversed = operator.is_some()
            && words().any(|word| word.eq_ignore_ascii_case("false")) != is_denied;
        return (Test::Validity, Some(bad_if != is_reversed));
    }
    let has_call = |names: &Words| tokens.len() > 1 && words().any(|word| names.has(word));
    let is_typeof = matches!(scan.token(range.start).code(), "typeof" | "type") && tokens.len() > 3;
    let membership = || if has_fixed_set(tokens) { Test::Form } else { Test::Other };
    match operator.map(|at| (at, scan.token(at).code())) {
        // Whether there is a value, or a callback, is no matter of its form.
        Some(_) if is_typeof && matches!(scan.before(range.end).text, "undefined" | "function") => {
            (Test::Other, None)
        }
        Some((_, code)) if is_typeof || code == "instanceof" => (Test::Form, Some(is_denied)),
        Some((_, "in")) => (membership(), Some(is_denied)),
        Some((at, _)) => {
            let right = at + 1 + usize::from(scan.token(at + 1).is("not"))..range.end;
            comparison(scan, range.start..at, at, right, is_denied)
        }
        None if has_call(&DATA.blank) => {
            let is_about_space =
                words().any(|word| word.ends_with("lank") || word.ends_with("Space"));
            (
                if is_about_space || has_call(&DATA.trims) { Test::Blank } else { Test::Absent },
                Some(true),
            )
        }
        None if has_call(&DATA.forms) => (Test::Form, Some(false)),
        None if has_call(&DATA.memberships) => (membership(), Some(false)),
        None if has_call(&DATA.trims) => (Test::Blank, Some(false)),
        None => truth(tokens),
    }
}

/// True when the tokens name a constant collection or spell one out.
fn has_fixed_set(tokens: &[Token<'_>]) -> bool {
    let is_constant = |token: &Token<'_>| {
        let is_allowed = |part: &str| matches!(part, "allowed" | "supported" | "known");
        token.kind == Kind::Word
            && token.text.len() > 2
            && (!token.text.contains(char::is_lowercase) || parts(token.text).any(is_allowed))
    };
    let is_list = |pair: &[Token<'_>]| pair[0].kind == Kind::String && pair[1].is(",");
    let is_range = |token: &Token<'_>| token.text.contains("..");
    tokens.iter().any(|token| is_constant(token) || (token.kind != Kind::String && is_range(token)))
        || tokens.windows(2).any(is_list)
}

/// Whether a word asks if a value is bad (`true`) or good (`false`).
fn validity(scan: &Scan<'_>, index: usize) -> Option<bool> {
    let token = Some(scan.token(index)).filter(|token| token.kind == Kind::Word)?;
    // Go's nullable columns and reflected values have these members.
    if scan.language == Language::Go && matches!(token.text, "Valid" | "IsValid") {
        return None;
    }
    // `validModes` is a value until it is searched, and `validating` is a state.
    let is_question = scan.token(index + 1).is("(")
        || DATA.memberships.has(scan.token(index + 2).code())
        || token.text.to_lowercase().ends_with("valid");
    let is_invalid = DATA.invalid.has_part_of(token.text);
    (is_question && (is_invalid || DATA.valid.has_part_of(token.text))).then_some(is_invalid)
}

fn comparison(
    scan: &Scan<'_>,
    left: Range<usize>,
    operator: usize,
    right: Range<usize>,
    is_denied: bool,
) -> (Test, Option<bool>) {
    let is_mirrored = left.len() == 1 && scan.token(left.start).kind != Kind::Word;
    let (subject, other) = if is_mirrored { (right, left.start) } else { (left, right.start) };
    let has = |is_wanted: &dyn Fn(&str) -> bool| {
        scan.slice(subject.clone()).iter().any(|token| is_wanted(token.code()))
    };
    let (is_size, is_trimmed) =
        (has(&|word| DATA.sizes.has(word)), has(&|word| DATA.trims.has(word)));
    let emptiness = if is_trimmed { Test::Blank } else { Test::Absent };
    let other = scan.token(other);
    let is_zero = other.kind == Kind::Number
        && other
            .text
            .trim_end_matches(['f', 'L', 'n', 'm'])
            .parse::<f64>()
            .is_ok_and(|number| number == 0.0);
    match scan.token(operator).code() {
        code @ ("<" | "<=" | ">" | ">=") => {
            let is_below = code.starts_with('<') != is_mirrored;
            if is_zero || (other.is("1") && (code.len() == 1) == is_below) {
                (if is_size { emptiness } else { Test::Form }, Some(is_below))
            } else {
                (Test::Limit, None)
            }
        }
        _ if is_size && !is_zero => (Test::Limit, Some(is_denied)),
        _ if other.text.is_empty() || (is_zero && !has(&|code| code == "%")) => {
            (emptiness, Some(!is_denied))
        }
        _ if matches!(other.code(), "null" | "undefined" | "None" | "nil" | "nullptr" | "NULL") => {
            (Test::Absent, Some(!is_denied))
        }
        _ => (Test::Other, None),
    }
}

/// A value that is a condition by itself.
fn truth(tokens: &[Token<'_>]) -> (Test, Option<bool>) {
    // `isOpen.value` is the flag `isOpen`.
    let is_name = |token: &&Token<'_>| token.kind == Kind::Word && !token.is("value");
    let name = tokens.iter().rfind(is_name).map_or("", |token| token.text);
    let is_question = parts(name).next().is_some_and(|first| {
        matches!(first, "is" | "has" | "should" | "can" | "show" | "use" | "needs") && first != name
    });
    if tokens.last().is_some_and(|last| last.is(")"))
        && !tokens.iter().any(|token| matches!(token.code(), "get" | "len" | "isset"))
    {
        (Test::Other, None)
    } else if is_question || DATA.flags.has_end_of(name) {
        (Test::Flag, None)
    } else {
        (Test::Absent, Some(false))
    }
}
