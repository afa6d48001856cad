//! Finds messages about bad input or a failure.
//!
//! A string counts as such a message because of where it goes (an exception, an error field), where
//! it stands (a `catch`, the bad path of a check) or what it says.

mod destination;
mod held;
mod markup;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use self::destination::{Destination, destination};
pub(super) use self::markup::{is_error_display, shows_message};
use super::Topic;
use super::language::Language;
use super::net::{Role, Signal};
use super::pattern::Patterns;
use super::scan::{Kind, Scan, Token};
use super::words::{Phrases, Words, covers, is_prose, is_sentence, merged};
use crate::detect::data;

/// A longer text is a page, a prompt or a query, in which any word may occur.
const MAX_MESSAGE_BYTES: usize = 300;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    errors: Words,
    raisers: Words,
    error_displays: Words,
    carriers: Words,
    streams: Words,
    silent: Words,
    asides: Words,
    outputs: Words,
    message_names: Words,
    plain_errors: Words,
    constraints: Words,
    about_input: Phrases,
    about_failure: Phrases,
    requests: Phrases,
    harmless: Phrases,
    progress: Phrases,
    objections: Phrases,
    not_for_people: Phrases,
    handlers: Patterns,
    alerts: Patterns,
    passes_on: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../../detectors/error_message_added.toml")));

/// A bad path is the tokens that run when a check finds bad input. `changed_paths` are those that
/// hold a changed token, which is enough unless a message goes on from a line of context.
pub(super) fn find(
    scan: &Scan<'_>,
    changed_paths: Vec<Range<usize>>,
    all_paths: impl FnOnce() -> Vec<Range<usize>>,
    found: &mut Vec<Signal>,
) {
    let changed_paths = LazyCell::new(|| with_handlers(scan, changed_paths));
    let all_paths = LazyCell::new(|| with_handlers(scan, all_paths()));
    let is_on_bad_path = |index: usize| {
        covers(if scan.is_changed(index) { &changed_paths } else { &all_paths }, index)
    };
    let is_text = |index: usize| {
        scan.token(index).kind == Kind::String && is_message(scan, index, is_on_bad_path(index))
    };
    for index in scan.changed_tokens() {
        let token = scan.token(index);
        if is_text(index) {
            // The pieces of a text that is joined with `+` are one message.
            let goes_on = scan.before(index).is("+")
                && (scan.statement_start(index)..index).rev().any(is_text);
            found.push(signal(token.at, token.text).role(if goes_on {
                Role::Trace
            } else {
                Role::Hit
            }));
            // Moving a message into a constant adds no message.
            found.push(held_signal(scan, index).role(Role::Trace));
        } else if token.kind == Kind::Word
            && held::is_message(scan, index, || is_on_bad_path(index))
            && !(scan.line(index).start..index).any(is_text)
        {
            found.push(held_signal(scan, index));
        }
    }
    for tokens in DATA.passes_on.matches_at_changes(scan).filter(|it| scan.is_changed(it.start)) {
        let line = scan.line(tokens.start);
        if !line.clone().any(is_text) {
            found.push(
                Signal::new(Topic::Message, scan.token(tokens.start).at, scan.texts(line.clone()))
                    .shape(scan.shape(line)),
            );
        }
    }
    let mut last = None;
    for element in scan.elements.iter().filter(|element| shows_message(scan, element)) {
        // An element has the content of those inside it too.
        if let Some(content) = element
            .text
            .or(element.expression)
            .filter(|content| last.replace(content.at) != Some(content.at))
        {
            found.push(signal(content.at, content.text));
        }
    }
    for attribute in scan.elements.iter().flat_map(|element| &element.attributes) {
        let text = attribute.value.filter(|text| {
            attribute.code.is_none() && DATA.errors.has_part_of(attribute.name) && is_prose(text)
        });
        found.extend(
            text.filter(|_| !DATA.silent.has_end_of(attribute.name))
                .map(|text| signal(attribute.at, text)),
        );
    }
}

/// The bad paths together with the code that handles an error, in order and apart.
fn with_handlers(scan: &Scan<'_>, mut paths: Vec<Range<usize>>) -> Vec<Range<usize>> {
    paths.extend(DATA.handlers.matches(scan).filter_map(|header| handler_body(scan, header)));
    let alerts = DATA.alerts.matches(scan).filter_map(|mark| scan.parent(mark.start));
    paths.extend(alerts.map(|opener| scan.inside(opener)));
    let describes_error = scan.heading.contains("Display for") && scan.heading.contains("Error");
    paths.extend(describes_error.then_some(0..scan.tokens.len()));
    merged(paths)
}

fn signal(at: usize, text: &str) -> Signal {
    let words: Vec<&str> = text.split_whitespace().take(40).collect();
    Signal::new(Topic::Message, at, words)
}

/// A message that is held in a name is fingerprinted by the call or variable that receives it.
fn held_signal(scan: &Scan<'_>, value: usize) -> Signal {
    let start = scan.name_before(value + 1).start.min(value);
    Signal::new(
        Topic::Message,
        scan.token(value).at,
        ("held", scan.before(start.saturating_sub(1)).text),
    )
}

/// The body of a `catch`, an `except` or their like.
pub(super) fn handler_body(scan: &Scan<'_>, header: Range<usize>) -> Option<Range<usize>> {
    let last = header.end - 1;
    if matches!(scan.language, Language::Python | Language::Ruby) {
        Some(scan.indented_after(header.start, header.end))
    } else if matches!(scan.token(last).code(), "(" | "{") {
        Some(scan.inside(last))
    } else if scan.token(last).is("=>") && !scan.token(header.end).is("{") {
        Some(header.end..scan.line(last).end)
    } else {
        scan.level(header.end)
            .take(16)
            .find(|&index| scan.token(index).is("{"))
            .map(|opener| scan.inside(opener))
    }
}

/// What a text is about, by its words alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wording {
    BadInput,
    Failure,
    Neutral,
}

pub(super) fn wording(text: &str) -> Wording {
    if text.len() > MAX_MESSAGE_BYTES
        || !(is_prose(text) || is_capitalised_word(text))
        || DATA.harmless.occur_in(text)
    {
        return Wording::Neutral;
    }
    let text = &*without_placeholders(text);
    let is_progress = DATA.progress.open(text) && !text.contains(':') && !text.ends_with("failed");
    let is_question = text.ends_with('?') && !text.contains(['.', ',', '!', ':', ';']);
    let is_empty_state = text.starts_with("Your ") && text.contains(" is empty");
    let is_omission = text.starts_with("No ")
        && ["provided", "given", "specified"]
            .iter()
            .any(|end| text.trim_end_matches('.').ends_with(end));
    if is_progress || is_question || is_empty_state {
        Wording::Neutral
    } else if is_omission || DATA.about_input.occur_in(text) {
        Wording::BadInput
    } else if DATA.requests.open(text) && !text.trim_end().ends_with(':') {
        // With a colon it is a prompt, as in "Enter your age:".
        Wording::BadInput
    } else if DATA.about_failure.occur_in(text) {
        Wording::Failure
    } else {
        Wording::Neutral
    }
}

/// The code in `{row.error}` is not what a person reads.
fn without_placeholders(text: &str) -> Cow<'_, str> {
    if !text.contains('{') {
        return text.into();
    }
    let pieces =
        text.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, after)| after));
    pieces.collect::<Vec<_>>().join("_").into()
}

/// True for words that are a complaint where a value has just been tested, and not otherwise.
pub(super) fn objects(text: &str) -> bool {
    text.len() <= MAX_MESSAGE_BYTES
        && is_sentence(text)
        && DATA.objections.occur_in(text)
        && !DATA.harmless.occur_in(text)
}

fn is_capitalised_word(text: &str) -> bool {
    let mut letters = text.trim_end_matches(['.', '!', ':', ' ']).chars();
    letters.next().is_some_and(char::is_uppercase)
        && letters.as_str().len() > 2
        && letters.all(char::is_lowercase)
}

/// True for a name that holds errors, or for the call of something that raises one.
pub(super) fn names_error(scan: &Scan<'_>, index: usize) -> bool {
    let name = scan.token(index).text;
    DATA.errors.has_part_of(name)
        || (matches!(scan.token(index + 1).code(), "(" | "!") && DATA.raisers.has(name))
}

/// True for a string that no person is shown as a complaint: a class, a key, a line of a debug log.
pub(super) fn is_silent(scan: &Scan<'_>, string: usize) -> bool {
    scan.token(string).text.contains(' ')
        && matches!(destination(scan, string), Destination::Silent)
}

fn is_message(scan: &Scan<'_>, index: usize, is_on_bad_path: bool) -> bool {
    let text = scan.token(index).text;
    let is_readable = is_prose(text) || is_capitalised_word(text);
    let could_be_thrown = (scan.before(index).is("(") || is_on_bad_path && text.contains(' '))
        && text.contains(char::is_alphabetic);
    let is_compared = [scan.before(index), scan.token(index + 1)]
        .iter()
        .any(|token| matches!(token.code(), "==" | "===" | "!=" | "!==" | "in" | "case"));
    let is_key = scan.token(index + 1).is(":") && matches!(scan.before(index).code(), "{" | ",");
    if !(is_readable || could_be_thrown)
        || is_compared
        || is_key
        || (!is_on_bad_path && is_in_list_of_phrases(scan, index))
        || is_program_text(text)
        || DATA.not_for_people.open(text)
    {
        return false;
    }
    // `Enter a radius` is a complaint only as the other side of a choice.
    let is_instruction = text.starts_with("Enter")
        && !DATA.about_input.occur_in(text)
        && !is_alternative_to_value(scan, index);
    match destination(scan, index) {
        Destination::Thrown => true,
        Destination::Error => is_readable,
        Destination::Silent => false,
        Destination::Aside => is_on_bad_path && is_sentence(text),
        Destination::Unclear if is_on_bad_path && text.contains(' ') && is_printed(scan, index) => {
            true
        }
        Destination::Unclear if is_instruction => is_on_bad_path,
        Destination::Unclear if is_prose(text) => {
            (is_on_bad_path && is_sentence(text)) || wording(text) != Wording::Neutral
        }
        Destination::Unclear => {
            (is_on_bad_path && wording(text) != Wording::Neutral)
                || wording(text) == Wording::BadInput && scan.before(index).is(":")
        }
    }
}

/// True for either text of `ok ? result : "text"`, and false for a choice between two labels.
fn is_alternative_to_value(scan: &Scan<'_>, string: usize) -> bool {
    let other = match scan.before(string).code() {
        "?" => scan.token(string + 2),
        ":" => scan.before(string - 1),
        _ => return false,
    };
    other.kind != Kind::String || other.text.is_empty()
}

/// True for an element of a named list of plain strings. Such phrases are searched for, not shown.
fn is_in_list_of_phrases(scan: &Scan<'_>, string: usize) -> bool {
    let Some(opener) = scan.parent(string) else { return false };
    let is_list =
        matches!(scan.before(opener).code(), "=" | "&" | "string" | "of" | "listOf" | "in")
            || (scan.token(opener).is("[")
                && scan.before(opener).is("(")
                && scan.before(opener - 1).is("Set"));
    let elements = scan.slice(scan.inside(opener));
    let is_plain = |token: &Token<'_>| {
        token.is(",") || (token.kind == Kind::String && !token.text.contains('{'))
    };
    is_list
        && elements.iter().any(|token| token.is(","))
        && elements.iter().all(is_plain)
        && !scan.token(scan.inside(opener).end + 2).is("join")
}

fn is_printed(scan: &Scan<'_>, string: usize) -> bool {
    scan.parent(string).is_some_and(|opener| {
        scan.token(opener).is("(")
            && DATA.outputs.has(scan.before(scan.name_before(opener).end).text)
    })
}

/// Markup, a Go struct tag or a style sheet.
fn is_program_text(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, b"</" | b":\"" | b";\n"))
        || (text.contains(';') && text.contains("; }"))
}
