//! Finds messages about bad input or a failure.
//!
//! A text is one by where it goes (an exception, an error field), by where it stands (a `catch`, the
//! bad path of a check) or by what it says.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Topic;
use super::language::Language;
use super::net::Signal;
use super::pattern::Patterns;
use super::scan::{Element, Kind, Scan};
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
    constraints: Words,
    about_input: Phrases,
    about_failure: Phrases,
    requests: Phrases,
    harmless: Phrases,
    not_for_people: Phrases,
    handlers: Patterns,
    passes_on: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../detectors/error_message_added.toml")));

/// `bad_paths` are the tokens that run when a check finds bad input.
pub(super) fn find(scan: &Scan<'_>, bad_paths: &[Range<usize>], found: &mut Vec<Signal>) {
    let handlers = DATA.handlers.matches(scan).filter_map(|header| handler_body(scan, header));
    let bad_paths = merged(handlers.chain(bad_paths.iter().cloned()).collect());
    for (index, token) in scan.tokens.iter().enumerate() {
        if token.kind == Kind::String && is_message(scan, index, covers(&bad_paths, index)) {
            found.push(signal(token.at, token.text));
        }
    }
    for tokens in DATA.passes_on.matches(scan) {
        let line = scan.line(tokens.start);
        if !scan.slice(line.clone()).iter().any(|token| token.kind == Kind::String && is_prose(token.text)) {
            found.push(
                Signal::new(Topic::Message, scan.token(tokens.start).at, scan.texts(line.clone()))
                    .shape(scan.shape(line)),
            );
        }
    }
    let mut last = None;
    for element in scan.elements.iter().filter(|element| shows_message(element)) {
        // An element has the content of those inside it too.
        if let Some(content) =
            element.text.or(element.expression).filter(|content| last.replace(content.at) != Some(content.at))
        {
            found.push(signal(content.at, content.text));
        }
    }
    for attribute in scan.elements.iter().flat_map(|element| &element.attributes) {
        let text = attribute.value.filter(|text| {
            attribute.code.is_none() && DATA.errors.has_part_of(attribute.name) && is_prose(text)
        });
        found.extend(
            text.filter(|_| !DATA.silent.has_end_of(attribute.name)).map(|text| signal(attribute.at, text)),
        );
    }
}

fn signal(at: usize, text: &str) -> Signal {
    let words: Vec<&str> = text.split_whitespace().take(40).collect();
    Signal::new(Topic::Message, at, words)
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
            .take(8)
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
        Wording::Neutral
    } else if DATA.about_input.occur_in(text) {
        Wording::BadInput
    } else if DATA.requests.open(text) && !text.trim_end().ends_with(':') {
        // With a colon it asks for the first time.
        Wording::BadInput
    } else if DATA.about_failure.occur_in(text) {
        Wording::Failure
    } else {
        Wording::Neutral
    }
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

fn is_message(scan: &Scan<'_>, index: usize, is_on_bad_path: bool) -> bool {
    let text = scan.token(index).text;
    let is_readable = is_prose(text) || is_capitalised_word(text);
    let could_be_thrown = scan.before(index).is("(") && text.contains(char::is_alphabetic);
    let is_compared = [scan.before(index), scan.token(index + 1)]
        .iter()
        .any(|token| matches!(token.code(), "==" | "===" | "!=" | "!==" | "in" | "case"));
    let is_key = scan.token(index + 1).is(":") && matches!(scan.before(index).code(), "{" | ",");
    if !(is_readable || could_be_thrown)
        || is_compared
        || is_key
        || is_program_text(text)
        || DATA.not_for_people.open(text)
    {
        return false;
    }
    // `Enter a radius` is a complaint only as the other side of a choice.
    let is_instruction = text.starts_with("Enter")
        && !DATA.about_input.occur_in(text)
        && !matches!(scan.before(index).code(), "?" | ":");
    match destination(scan, index) {
        Destination::Thrown => true,
        Destination::Error => is_readable,
        Destination::Silent => false,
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

/// Markup, a Go struct tag or a style sheet.
fn is_program_text(text: &str) -> bool {
    ["</", ":\"", ";\n", "; }"].iter().any(|mark| text.contains(mark))
}

enum Destination {
    /// Straight into an exception or an error value.
    Thrown,
    Error,
    /// Somewhere that no person reads as an error, such as a class name or a prompt.
    Silent,
    Unclear,
}

/// Goes outward from a string through the keys, calls and assignment that receive it.
fn destination(scan: &Scan<'_>, string: usize) -> Destination {
    if is_rule_message(scan, string) {
        return Destination::Error;
    }
    let mut at = string;
    for depth in 0..4 {
        let start = scan.statement_start(at);
        if let Some(receiver) = receiver(scan, start, at)
            .map(|name| destination_of(scan, name))
            .filter(|to| !matches!(to, Destination::Unclear))
        {
            return receiver;
        }
        if matches!(scan.token(start).code(), "throw" | "raise" | "assert") {
            return if depth > 0 || is_prose(scan.token(string).text) {
                Destination::Error
            } else {
                Destination::Silent
            };
        }
        let Some(opener) = scan.parent(at) else { break };
        if scan.token(opener).is("(") {
            let callee = scan.name_before(opener);
            let is_thrown = matches!(scan.before(callee.start).code(), "new" | "raise")
                || matches!(scan.before(opener).code(), "New" | "Err" | "Errorf");
            match destination_of(scan, callee) {
                Destination::Error if is_thrown && opener + 1 == string => return Destination::Thrown,
                Destination::Unclear if is_constraint_message(scan, opener, string) => {
                    return Destination::Error;
                }
                Destination::Unclear => {}
                destination => return destination,
            }
        } else if scan.token(opener).is("{")
            && !matches!(scan.before(opener).code(), "(" | "," | "=" | ":" | "[")
        {
            break;
        }
        at = opener;
    }
    Destination::Unclear
}

/// The key or the variable that is given the value in which this token stands.
fn receiver(scan: &Scan<'_>, start: usize, at: usize) -> Option<Range<usize>> {
    let mut name = None;
    let mut is_conditional = false;
    for index in scan.level(start).take_while(|&index| index < at) {
        match scan.token(index).code() {
            "," => (name, is_conditional) = (None, false),
            "?" => is_conditional = true,
            ":" if is_conditional => {}
            ":" | "=>" if scan.before(index).kind == Kind::String => name = Some(index - 1..index),
            "=" if name.is_some() && scan.before(scan.name_before(index).start).is(":") => {}
            "=" | ":=" | "+=" | ":" => name = Some(scan.name_before(index)),
            _ => {}
        }
    }
    name
}

fn destination_of(scan: &Scan<'_>, name: Range<usize>) -> Destination {
    let is_outer = |&index: &usize| scan.parent(index) == scan.parent(name.start);
    let is_name = |&index: &usize| matches!(scan.token(index).kind, Kind::Word | Kind::String);
    let Some(last_index) = scan.bounded(name.clone()).filter(is_outer).rfind(is_name) else {
        return Destination::Unclear;
    };
    let (first, last) = (scan.token(name.start).text, scan.token(last_index).text);
    let has_error = || scan.bounded(name.clone()).any(|index| names_error(scan, index));
    if DATA.silent.has_end_of(last) && first != "errors" || DATA.silent.has(first) && name.len() == 1 {
        Destination::Silent
    } else if DATA.streams.has(first) {
        Destination::Unclear
    } else if names_error(scan, last_index)
        || (has_error() && (DATA.carriers.has(last) || first.ends_with("rrors")))
    {
        Destination::Error
    } else {
        Destination::Unclear
    }
}

/// As in `.min(12, "Use at least 12 characters")` and `@NotBlank(message = "Name the event")`.
fn is_constraint_message(scan: &Scan<'_>, opener: usize, string: usize) -> bool {
    let is_member = matches!(scan.before(opener - usize::from(opener > 0)).code(), "." | "@");
    let is_argument = scan.parent(string) == Some(opener) && !matches!(scan.before(string).code(), "=" | ":");
    let is_keyed = scan.before(string.saturating_sub(1)).is("message");
    is_prose(scan.token(string).text)
        && ((is_member && is_argument) || is_keyed)
        && DATA.constraints.has(scan.before(opener).text)
}

/// As in `required: "Tell us your age"` and `min: { value: 18, message: "Adults only" }`.
fn is_rule_message(scan: &Scan<'_>, string: usize) -> bool {
    let key_of = |value: usize| if scan.before(value).is(":") { scan.before(value - 1).text } else { "" };
    let rule = scan.parent(string).map_or("", key_of);
    key_of(string) == "required" || (key_of(string) == "message" && DATA.constraints.has(rule))
}

/// True for an element whose name, class or role says that it shows errors.
pub(super) fn is_error_display(element: &Element<'_>) -> bool {
    let is_error = |label: &str| DATA.error_displays.has_part_of(label) && !label.contains(':');
    let variant =
        ["variant", "severity", "type", "status", "color"].iter().find_map(|name| element.value(name));
    (element.is_component()
        && DATA.error_displays.has_part_of(element.name)
        && !element.name.ends_with("Boundary"))
        || (element.is_component()
            && element.name.contains("lert")
            && matches!(variant, Some("error" | "danger" | "destructive")))
        || element.labels().flat_map(|label| label.split(' ')).any(is_error)
}

pub(super) fn shows_message(element: &Element<'_>) -> bool {
    if matches!(
        element.name,
        "button" | "a" | "label" | "option" | "th" | "title" | "Button" | "form" | "section"
    ) {
        return false;
    }
    let shows_error_value = element
        .expression
        .is_some_and(|value| value.text.len() < 80 && DATA.error_displays.has_part_of(value.text));
    let is_alert = element.value("role") == Some("alert");
    match element.text.map(|text| (text.text, wording(text.text))) {
        None => {
            (shows_error_value && (is_alert || element.condition.is_some()))
                || (element.expression.is_some() && is_error_display(element) && element.condition.is_some())
                || (shows_error_value && is_error_display(element))
        }
        Some((text, Wording::Neutral)) => (is_prose(text) || shows_error_value) && is_error_display(element),
        Some(_) => {
            is_alert
                || element.condition.is_some()
                || element.attribute("hidden").is_some()
                || is_error_display(element)
        }
    }
}
