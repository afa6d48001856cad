//! Text that stays in its JSON form until someone asks for it.

use std::borrow::Cow;

/// A piece of a transcript. Most tool output is never looked at, so it is decoded only on demand.
#[derive(Clone, Debug)]
pub(crate) enum Text<'a> {
    Plain(Cow<'a, str>),
    /// The inside of a JSON string, or a whole JSON value, with its escapes.
    Escaped(&'a str),
    /// Pieces that read as one text, with a line break between them.
    Lines(Vec<Text<'a>>),
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::Plain(Cow::Borrowed(""))
    }
}

impl<'a> Text<'a> {
    pub(crate) fn get(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => Cow::Borrowed(text),
            Self::Escaped(raw) => unescape(raw),
            Self::Lines(pieces) => Cow::Owned(pieces.iter().map(Self::get).collect::<Vec<_>>().join("\n")),
        }
    }
}

/// Decodes JSON's escapes. Half a surrogate pair or a broken escape becomes U+FFFD.
pub(crate) fn unescape(raw: &str) -> Cow<'_, str> {
    let Some(first) = memchr::memchr(b'\\', raw.as_bytes()) else {
        return Cow::Borrowed(raw);
    };
    let mut text = String::with_capacity(raw.len());
    let (mut rest, mut next) = (raw, Some(first));
    while let Some(at) = next {
        text.push_str(&rest[..at]);
        let (decoded, after) = escape(&rest[at + 1..]);
        text.push(decoded);
        rest = after;
        next = memchr::memchr(b'\\', rest.as_bytes());
    }
    text.push_str(rest);
    Cow::Owned(text)
}

/// The character that the escape after a backslash stands for, and the text after it.
fn escape(text: &str) -> (char, &str) {
    let decoded = match text.as_bytes().first() {
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        Some(b'u') => return unicode(&text[1..]),
        _ => return (char::REPLACEMENT_CHARACTER, text),
    };
    (decoded, &text[1..])
}

fn unicode(text: &str) -> (char, &str) {
    let unit = |text: &str| u16::from_str_radix(text.get(..4)?, 16).ok();
    let Some(first) = unit(text) else {
        return (char::REPLACEMENT_CHARACTER, text);
    };
    let second = text[4..].strip_prefix("\\u").and_then(unit);
    match char::decode_utf16([first].into_iter().chain(second)).next() {
        Some(Ok(c)) if c.len_utf16() == 2 => (c, &text[10..]),
        Some(Ok(c)) => (c, &text[4..]),
        _ => (char::REPLACEMENT_CHARACTER, &text[4..]),
    }
}
