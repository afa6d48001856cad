//! Text that stays in its JSON form until someone asks for it.

use std::borrow::Cow;

use memchr::memmem;
use wide::u8x32;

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
            Self::Lines(pieces) => {
                Cow::Owned(pieces.iter().map(Self::get).collect::<Vec<_>>().join("\n"))
            }
        }
    }

    /// Whether the phrase occurs. The text is decoded only where an escape could hide or fake a
    /// match.
    pub(crate) fn contains(&self, phrase: &str) -> bool {
        let find = |text: &str, phrase: &str| memmem::find(text.as_bytes(), phrase.as_bytes());
        let is_literal = || {
            !phrase
                .contains(|c| matches!(c, ..' ' | '"' | '\\' | '/' | char::REPLACEMENT_CHARACTER))
        };
        match self {
            Self::Lines(pieces) if !phrase.is_empty() && !phrase.contains('\n') => {
                return pieces.iter().any(|piece| piece.contains(phrase));
            }
            Self::Escaped(raw) if is_literal() => match find(raw, phrase) {
                // No escape is longer than six bytes.
                Some(at) if !raw.as_bytes()[at.saturating_sub(5)..at].contains(&b'\\') => {
                    return true;
                }
                None if find(raw, if phrase.is_ascii() { "\\u00" } else { "\\u" }).is_none() => {
                    return false;
                }
                _ => {}
            },
            _ => {}
        }
        find(&self.get(), phrase).is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Plain(text) => text.is_empty(),
            Self::Escaped(raw) => raw.is_empty(),
            Self::Lines(pieces) => pieces.iter().all(Self::is_empty),
        }
    }

    /// The beginning, from about `max` bytes of the first piece. Its last character may be damaged.
    pub(crate) fn head(&self, max: usize) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => Cow::Borrowed(&text[..text.floor_char_boundary(max)]),
            Self::Escaped(raw) => unescape(&raw[..raw.floor_char_boundary(max)]),
            Self::Lines(pieces) => {
                pieces.first().map_or(Cow::Borrowed(""), |piece| piece.head(max))
            }
        }
    }

    /// The end, from about `max` bytes of the last piece. Its first characters may be damaged.
    pub(crate) fn tail(&self, max: usize) -> Cow<'_, str> {
        let start = |text: &str| text.floor_char_boundary(text.len().saturating_sub(max));
        match self {
            Self::Plain(text) => Cow::Borrowed(&text[start(text)..]),
            Self::Escaped(raw) => unescape(&raw[start(raw)..]),
            Self::Lines(pieces) => pieces.last().map_or(Cow::Borrowed(""), |piece| piece.tail(max)),
        }
    }

    /// Drops the first `len` bytes of what [`Self::head`] gives.
    pub(crate) fn skip(self, mut len: usize) -> Self {
        match self {
            Self::Plain(Cow::Borrowed(text)) => text.get(len..).unwrap_or("").into(),
            Self::Plain(Cow::Owned(text)) => text.get(len..).unwrap_or("").to_owned().into(),
            Self::Escaped(mut raw) => {
                while let Some(first) = raw.chars().next().filter(|_| len > 0) {
                    let (decoded, rest) = if first == '\\' {
                        escape(&raw[1..])
                    } else {
                        (first, &raw[first.len_utf8()..])
                    };
                    (len, raw) = (len.saturating_sub(decoded.len_utf8()), rest);
                }
                Self::Escaped(raw)
            }
            Self::Lines(mut pieces) => {
                if let Some(first) = pieces.first_mut() {
                    *first = std::mem::take(first).skip(len);
                }
                Self::Lines(pieces)
            }
        }
    }

    /// Adds a piece on a new line. An empty piece adds nothing.
    pub(crate) fn push(&mut self, piece: Self) {
        match self {
            _ if piece.is_empty() => {}
            _ if self.is_empty() => *self = piece,
            Self::Lines(pieces) => pieces.push(piece),
            _ => *self = Self::Lines(vec![std::mem::take(self), piece]),
        }
    }

    /// The same text, without a copy of what this one owns.
    pub(crate) fn borrowed(&self) -> Text<'_> {
        match self {
            Self::Plain(text) => Text::Plain(Cow::Borrowed(text)),
            Self::Escaped(raw) => Text::Escaped(raw),
            Self::Lines(pieces) => Text::Lines(pieces.iter().map(Self::borrowed).collect()),
        }
    }

    pub(crate) fn into_owned(self) -> Text<'static> {
        match self {
            Self::Plain(text) => text.into_owned().into(),
            _ => self.get().into_owned().into(),
        }
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::Plain(Cow::Borrowed(text))
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self::Plain(Cow::Owned(text))
    }
}

impl<'a> FromIterator<Text<'a>> for Text<'a> {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        let mut text = Self::default();
        pieces.into_iter().for_each(|piece| text.push(piece));
        text
    }
}

/// Decodes JSON's escapes. Half a surrogate pair or a broken escape becomes U+FFFD.
pub(crate) fn unescape(raw: &str) -> Cow<'_, str> {
    let Some(first) = memchr::memchr(b'\\', raw.as_bytes()) else {
        return Cow::Borrowed(raw);
    };
    let bytes = raw.as_bytes();
    let (mut text, mut at) = (Vec::with_capacity(raw.len()), first);
    text.extend_from_slice(&bytes[..first]);
    while at < bytes.len() {
        if bytes[at] == b'\\' {
            let (decoded, rest) = escape(&raw[at + 1..]);
            match u8::try_from(decoded) {
                Ok(byte @ ..0x80) => text.push(byte),
                _ => text.extend_from_slice(decoded.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            at = raw.len() - rest.len();
        } else if let Some(block) = bytes[at..].first_chunk::<32>() {
            // Escapes are close together, so a whole block is copied and then cut at the next one.
            let backslashes = u8x32::from(*block).simd_eq(u8x32::splat(b'\\')).to_bitmask();
            let (len, plain) = (text.len(), backslashes.trailing_zeros() as usize);
            text.extend_from_slice(block);
            text.truncate(len + plain);
            at += plain;
        } else {
            text.push(bytes[at]);
            at += 1;
        }
    }
    Cow::Owned(
        crate::text::from_utf8(text).expect("only ASCII escapes were replaced, by characters"),
    )
}

/// The character that the escape after a backslash stands for, and the text after it.
#[inline(always)]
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
