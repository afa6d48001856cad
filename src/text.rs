//! Keeps text from transcripts, diffs and file names inert, and words small things alike everywhere.

use std::borrow::Cow;

use wide::u8x32;

/// One line that is safe on a terminal: control and direction characters are shown, not obeyed.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    // Looking at every byte with no early exit lets the compiler take many at a time.
    let is_plain_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_plain_ascii || !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let shown = text.chars().map(|c| match c {
        '\t' | '\n' | '\r' => ' ',
        c if is_active(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    Cow::Owned(shown.collect())
}

fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// One line of literal text for Markdown, fit for a table cell.
pub(crate) fn markdown(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::with_capacity(text.len());
    for (index, &c) in chars.iter().enumerate() {
        let in_word = |at: Option<usize>| {
            at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric())
        };
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // An underscore inside a word starts no emphasis.
            '_' if in_word(index.checked_sub(1)) && in_word(Some(index + 1)) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// One word for a shell, so that a command that we print can be pasted whatever a file is called.
pub(crate) fn quoted(word: &str) -> String {
    let word = printable(word);
    if word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        return word.into_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Drops the escape sequences that colour a program's output.
pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = match piece.as_bytes().first() {
            Some(b'[') => {
                piece[1..].split_once(|c| ('@'..='~').contains(&c)).map_or("", |(_, rest)| rest)
            }
            Some(b'(') => piece.get(2..).unwrap_or(""),
            _ => piece,
        };
        plain.push_str(rest);
    }
    Cow::Owned(plain)
}

/// As `String::from_utf8`, whose check would add a twelfth to a whole score.
pub(crate) fn from_utf8(bytes: Vec<u8>) -> Result<String, Vec<u8>> {
    if simdutf8::basic::from_utf8(&bytes).is_err() {
        return Err(bytes);
    }
    // SAFETY: the bytes were just checked.
    #[allow(unsafe_code)]
    Ok(unsafe { String::from_utf8_unchecked(bytes) })
}

/// The same lines as `str::lines` gives, found several times faster.
#[inline]
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    let (mut breaks, mut start) = (line_breaks(text.as_bytes()), 0);
    std::iter::from_fn(move || {
        let Some(end) = breaks.next() else {
            let last = &text[std::mem::replace(&mut start, text.len())..];
            return (!last.is_empty()).then_some(last);
        };
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        Some(line.strip_suffix('\r').unwrap_or(line))
    })
}

/// Lines are short, so one look at a block serves several, where `memchr` would start anew for each.
#[inline]
fn line_breaks(text: &[u8]) -> impl Iterator<Item = usize> {
    let (blocks, rest) = text.as_chunks::<32>();
    let mut last = [0; 32];
    last[..rest.len()].copy_from_slice(rest);
    let (mut seen, mut breaks) = (0, 0_u32);
    std::iter::from_fn(move || {
        while breaks == 0 {
            let block = blocks.get(seen).or((seen == blocks.len()).then_some(&last))?;
            breaks = u8x32::from(*block).simd_eq(u8x32::splat(b'\n')).to_bitmask();
            seen += 1;
        }
        let at = (seen - 1) * 32 + breaks.trailing_zeros() as usize;
        breaks &= breaks - 1;
        Some(at)
    })
}

/// As `to_ascii_lowercase`, with no copy of a text that is in lower case already.
pub(crate) fn ascii_lower(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => text.to_ascii_lowercase().into(),
        false => text.into(),
    }
}

/// At most `max` characters, with an ellipsis where the rest was.
pub(crate) fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return Cow::Borrowed(text);
    }
    let mut starts = text.char_indices().skip(max.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some((cut, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..cut])),
        _ => Cow::Borrowed(text),
    }
}

/// "a, b and 3 more", naming at most `max` items.
pub(crate) fn list<S: AsRef<str>>(items: &[S], max: usize) -> String {
    let named: Vec<&str> = items.iter().take(max).map(AsRef::as_ref).collect();
    match (items.len() - named.len(), named.split_last()) {
        (0, Some((last, rest))) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        (0, _) => named.concat(),
        (more, _) => format!("{} and {more} more", named.join(", ")),
    }
}

/// A number with no sign, given commas between its thousands.
pub(crate) fn with_commas(mut number: String) -> String {
    let digits = number.find('.').unwrap_or(number.len());
    for at in (1..digits).rev().skip(2).step_by(3) {
        number.insert(at, ',');
    }
    number
}

/// "1 run", "2 runs".
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}"), "a\u{fffd}[2J b\u{fffd}");
    }

    #[test]
    fn markup_stays_text_in_markdown() {
        assert_eq!(markdown("<b>a|[x](y) _a_ tests_ran"), r"&lt;b&gt;a\|\[x\](y) \_a\_ tests_ran");
    }

    #[test]
    fn colour_is_dropped() {
        assert_eq!(without_colour("\x1b[1;32m3 passed\x1b(B\x1b[m in\x1b"), "3 passed in");
    }

    #[test]
    fn lines_are_those_of_the_standard_library() {
        for text in ["", "\n", "a", "a\n", "a\r\n\r\nb\r", "é\n\nb\n\n", "\r"] {
            for margin in 0..70 {
                let text = "x".repeat(margin) + text;
                assert!(lines(&text).eq(text.lines()), "{text:?}");
            }
        }
    }

    #[test]
    fn shortening_keeps_whole_characters() {
        assert_eq!([shorten("日本語です", 3), shorten("日本語", 3)], ["日本…", "日本語"]);
    }

    #[test]
    fn long_lists_say_what_they_leave_out() {
        assert_eq!(
            [list(&["a", "b", "c"], 3), list(&["a", "b", "c"], 1)],
            ["a, b and c", "a and 2 more"]
        );
    }
}
