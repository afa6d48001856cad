//! Finds placeholders, hints, subtitles and tooltips.

use std::sync::LazyLock;

use serde::Deserialize;

use super::net::Signal;
use super::pattern::Patterns;
use super::scan::{Attribute, Element, Scan};
use super::words::{Phrases, Words, is_prose};
use super::{Topic, message};
use crate::detect::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    attributes: Words,
    attribute_parts: Words,
    title_is_no_tooltip: Words,
    controls: Words,
    fields: Words,
    hints: Words,
    hint_keys: Words,
    wrappers: Words,
    muted: Words,
    guidance: Phrases,
    empty_states: Phrases,
    element_names: Words,
    in_code: Patterns,
    titles: Patterns,
    element_uses: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../detectors/helper_text_added.toml")));

pub(super) fn find(scan: &Scan<'_>, found: &mut Vec<Signal>) {
    let descriptions = scan.elements.iter().filter_map(|element| element.value("aria-describedby"));
    let descriptions: Vec<&str> = descriptions.flat_map(str::split_whitespace).take(256).collect();
    let is_part = |name: &str| name.starts_with("Tooltip") && name != "Tooltip";
    let has_tooltip_parts = scan.elements.iter().any(|element| is_part(element.name));
    let mut last_content = None;
    for element in &scan.elements {
        for attribute in
            element.attributes.iter().filter(|attribute| is_helping(element, attribute))
        {
            found.push(signal(attribute.at, attribute.value.unwrap_or_default(), attribute.name));
        }
        if let Some(content) = element.text.or(element.expression)
            && (is_hint(scan, element)
                || (!has_tooltip_parts && is_bare_tooltip(element))
                || element.value("id").is_some_and(|id| descriptions.contains(&id)))
            && !message::is_error_display(element)
            // An element has the content of those inside it too.
            && last_content.replace(content.at) != Some(content.at)
        {
            found.push(signal(content.at, content.text, ""));
        }
    }
    for tokens in DATA.in_code.matches_at_changes(scan) {
        let text = scan.token(tokens.end - 1);
        let is_placeholder = scan.texts(tokens).iter().any(|text| text.ends_with("laceholder"));
        found.push(signal(text.at, text.text, if is_placeholder { "placeholder" } else { "" }));
    }
    let titles =
        DATA.titles.matches_at_changes(scan).filter(|tokens| is_element(scan, tokens.start));
    for value in titles.map(|tokens| scan.token(tokens.end - 1)) {
        found.push(signal(value.at, value.text, "title"));
    }
}

/// A hint may turn from an attribute into an element. Only a placeholder is a kind of its own.
fn signal(at: usize, text: &str, attribute: &str) -> Signal {
    let words: Vec<&str> = text.split_whitespace().take(40).collect();
    Signal::new(Topic::HelperText, at, words).slot(attribute == "placeholder")
}

/// True when the lines nearby treat the name at this token as an element of a page.
fn is_element(scan: &Scan<'_>, name: usize) -> bool {
    const REACH: usize = 120;
    let mut uses = DATA.element_uses.matches_in(scan, name.saturating_sub(REACH)..name + REACH);
    let name = scan.token(name).text;
    name != "document"
        && (DATA.element_names.has_end_of(name) || uses.any(|it| scan.token(it.start).is(name)))
}

fn is_helping(element: &Element<'_>, attribute: &Attribute<'_>) -> bool {
    let name = attribute.name;

    let helps = match name {
        "title" | "data-bs-title" if element.is_component() => {
            DATA.controls.has_end_of(element.name)
        }
        "title" | "data-bs-title" => !DATA.title_is_no_tooltip.has(element.name),
        "description" | "help" | "caption" => is_field(element) || element.name.ends_with("Header"),
        // A chart's tooltip shows data.
        "content" | "label" | "text" => {
            element.name.ends_with("ooltip") && !element.name.contains("Chart")
        }
        // In Next.js, an image's `placeholder` is the picture shown while it loads.
        "placeholder" => !element.name.ends_with("Image"),
        _ => {
            DATA.attributes.has(name)
                || DATA.attribute_parts.has_end_of(name.trim_end_matches("Text"))
        }
    };

    helps
        && attribute.value.is_some_and(|value| {
            value.contains(|c: char| !c.is_whitespace()) && !matches!(value, "true" | "false")
        })
}

/// True for a `Tooltip` that has its text in no attribute, and so holds it, as a map marker's does.
fn is_bare_tooltip(element: &Element<'_>) -> bool {
    let has_text = |name: &&str| element.attribute(name).is_some();
    element.name == "Tooltip"
        && element.text.is_some()
        && !["title", "content", "label", "text", "overlay", "tip"].iter().any(has_text)
}

fn is_field(element: &Element<'_>) -> bool {
    DATA.fields.has_end_of(element.name)
}

fn is_hint(scan: &Scan<'_>, element: &Element<'_>) -> bool {
    let is_labelled = |words: &Words| {
        element.labels().flat_map(|label| label.split(' ')).any(|label| words.has_part_of(label))
    };
    if matches!(element.name, "button" | "a" | "label" | "option" | "title" | "h1" | "h2")
        || is_field(element)
    {
        return false;
    }
    if (element.is_component() && DATA.hints.has_part_of(element.name))
        || is_labelled(&DATA.hints)
        || element.value("role") == Some("tooltip")
    {
        // A `Tooltip` component holds its trigger, and has its text in an attribute or a part.
        return element.name != "Tooltip"
            && !DATA.wrappers.has_end_of(element.name)
            && !element.labels().any(|label| DATA.wrappers.has_end_of(label));
    }
    let translated = element.expression.filter(|code| {
        let code = code.text.trim_start_matches(['{', ' ', '$']);
        code.starts_with("t(") || code.starts_with("_(")
    });
    let key = translated.and_then(|code| code.text.split(['"', '\'']).nth(1));
    if key.is_some_and(|key| DATA.hint_keys.has_end_of(key)) {
        return true;
    }
    let Some(text) = element.text.filter(|text| is_prose(text.text)).or(translated) else {
        return false;
    };
    let is_fixed = element.expression.is_none() || translated.is_some();
    if !matches!(element.name, "p" | "small" | "span" | "div" | "em" | "Text" | "Typography")
        || element.attribute("hidden").is_some()
        || element.condition.as_ref().is_some_and(|tokens| !tokens.is_empty())
    {
        return false;
    }
    // An element that is not named as a hint needs a hint's position, and also its style or its
    // wording.
    let looks_like_hint = element.name == "small" || is_labelled(&DATA.muted);
    let reads_as_hint = looks_like_hint || DATA.guidance.occur_in(text.text);
    let is_in_label = element.parent.is_some_and(|parent| scan.elements[parent].name == "label");
    let has_class = |names: &[&str]| {
        element.labels().any(|label| names.iter().any(|name| label.contains(name)))
    };
    // Small print in a label is as often the label's own text.
    let is_aside = has_class(&["desc", "muted", "note", "caption"]);
    let is_fine_print = element.name == "p"
        && has_class(&["text-xs", "text-sm"])
        && has_class(&["muted", "-gray-", "-slate-", "-neutral-"])
        && element.expression.is_none()
        && text.text.split_whitespace().count() > 3;
    if is_fine_print && !DATA.empty_states.open(text.text) {
        return true;
    }
    match element.follows.map(|index| &scan.elements[index]) {
        Some(previous)
            if is_field(previous)
                || previous.name.to_ascii_lowercase().ends_with("label")
                || previous.name.is_empty() =>
        {
            let is_paragraph =
                element.name == "p" && element.expression.is_none() && is_field(previous);
            (reads_as_hint && (!is_in_label || element.name != "span" || is_aside))
                || (is_paragraph && text.text.ends_with('.'))
        }
        Some(previous)
            if matches!(previous.name, "h1" | "h2" | "h3" | "h4" | "legend")
                || previous.name.ends_with("Title") =>
        {
            (looks_like_hint || DATA.guidance.open(text.text)) && element.name != "div" && is_fixed
        }
        _ if is_in_label => element.name == "small" || (is_aside && text.text.contains(['.', ':'])),
        _ => element.name == "small" && DATA.guidance.occur_in(text.text),
    }
}
