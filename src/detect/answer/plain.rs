//! Reduces a sentence to the plain form that the patterns are written for.
//!
//! The plain form is in lower case, with no accents, emphasis or link targets, and with ASCII
//! punctuation. Some things become a word of their own:
//!
//! | Word | Stands for |
//! |---|---|
//! | `_tests_` | code that names a test or a test command |
//! | `_tool_` | code that names a linter, a type checker or a build |
//! | `_code_` | other code |
//! | `_quote_` | quoted words, which are not the writer's own |
//! | `_ok_`, `_bad_`, `_todo_` | a tick, a cross, an empty box |

use wide::u8x16;

use super::language::vocabulary;
use crate::text;

pub(super) fn plain(sentence: &str) -> String {
    let mut plain = String::with_capacity(sentence.len());
    let mut rest = sentence;
    while let Some(c) = rest.chars().next() {
        if c.is_ascii_alphanumeric() {
            let (words, after) = rest.split_at(words_len(rest.as_bytes()));
            let start = plain.len();
            plain.push_str(words);
            plain[start..].make_ascii_lowercase();
            rest = after;
            continue;
        }
        let before = &sentence[..sentence.len() - rest.len()];
        rest = &rest[c.len_utf8()..];
        if let Some((inside, after)) = enclosed(c, before, rest) {
            push_enclosed(&mut plain, c, inside);
            rest = after;
        } else if c == '['
            && let Some(after) = rest.strip_prefix(" ]")
        {
            push_word(&mut plain, "_todo_");
            rest = after;
        } else if c == '['
            && let Some(after) = rest.strip_prefix("x]")
        {
            rest = after;
        } else if c == ']'
            && let Some((_, after)) = rest.strip_prefix('(').and_then(|link| link.split_once(')'))
        {
            rest = after;
        } else if c != '_'
            || (before.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric))
        {
            match c.is_ascii() {
                true => push_char(&mut plain, c),
                false => c.to_lowercase().for_each(|c| push_char(&mut plain, c)),
            }
        }
    }
    plain.truncate(plain.trim_end().len());
    if plain.ends_with(" .") {
        plain.remove(plain.len() - 2);
    }
    plain
}

/// How far ASCII words reach that have one space, `-`, `.` or `/` between them. They are most of any
/// answer. `text` begins with such a word.
fn words_len(text: &[u8]) -> usize {
    let (mut len, mut follows_mark) = (0, 0);
    // Word ends cannot be predicted, so 16 bytes are looked at with no branch between them.
    for block in text.chunks(16) {
        let mut padded = [0; 16];
        padded[..block.len()].copy_from_slice(block);
        let bytes = u8x16::from(padded);
        let within = |bytes: u8x16, first: u8, last: u8| {
            let offset = bytes - u8x16::splat(first);
            offset.min(u8x16::splat(last - first)).simd_eq(offset)
        };
        let letters = within(bytes | u8x16::splat(0x20), b'a', b'z') | within(bytes, b'0', b'9');
        let marks = (within(bytes, b'-', b'/') | bytes.simd_eq(u8x16::splat(b' '))).to_bitmask();
        let others = !letters.to_bitmask();
        let ends = others & (!marks | marks << 1 | follows_mark);
        len += ends.trailing_zeros() as usize;
        if ends & 0xffff != 0 {
            break;
        }
        follows_mark = marks >> 15;
    }
    len - usize::from(!text[len - 1].is_ascii_alphanumeric())
}

/// If `opener` begins code or a quotation that also ends: what is inside, and the text after it.
pub(super) fn enclosed<'a>(
    opener: char,
    before: &str,
    rest: &'a str,
) -> Option<(&'a str, &'a str)> {
    let closers: &[char] = match opener {
        '`' => &['`'],
        '"' if !before.ends_with(|c: char| c.is_ascii_digit()) => &['"'],
        '“' => &['”'],
        '„' => &['“', '”', '"'],
        '«' => &['»'],
        '»' => &['«'],
        '「' => &['」'],
        '『' => &['』'],
        // An apostrophe opens a quotation only after a space, and closes one only at the end of a
        // word.
        '\'' | '‘' if before.is_empty() || before.ends_with([' ', '(']) => {
            return rest
                .split_once(['\'', '’'])
                .filter(|(_, after)| !after.starts_with(char::is_alphanumeric));
        }
        _ => return None,
    };
    rest.split_once(closers)
}

fn push_enclosed(plain: &mut String, opener: char, inside: &str) {
    let vocabulary = vocabulary();
    let lower = text::ascii_lower(inside);
    let is_file = !lower.contains(' ') && (lower.contains(".md") || lower.contains("rules"));
    let is_count = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'/');
    let is_result = match lower.split_once(' ') {
        Some((count, words)) => is_count(count) && vocabulary.results.are_in(words.as_bytes()),
        None => is_count(&lower) && lower.trim_matches('/').contains('/'),
    };
    if is_file || (opener == '`' && is_result) {
        plain.push_str(&lower);
    } else if opener != '`' {
        plain.push_str("_quote_");
    } else if vocabulary.tools.are_in(lower.as_bytes()) {
        plain.push_str("_tool_");
    } else if names_tests(inside, &lower) {
        plain.push_str("_tests_");
    } else {
        plain.push_str("_code_");
    }
}

/// `npm test`, `test_cache.py`, `TestCache` and `CacheTest` do. `latest` and `All tests passed` do
/// not.
fn names_tests(code: &str, lower: &str) -> bool {
    let vocabulary = vocabulary();
    let has_word = lower
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| word.starts_with("test") || word == "spec");
    (has_word || code.contains("Test") || vocabulary.runners.are_in(lower.as_bytes()))
        && !(lower.contains(' ') && vocabulary.results.are_in(lower.as_bytes()))
}

fn push_word(plain: &mut String, word: &str) {
    push_char(plain, ' ');
    plain.push_str(word);
    plain.push(' ');
}

fn push_char(plain: &mut String, c: char) {
    let folded = match c {
        '✅' | '✓' | '✔' | '☑' | '🟢' => return push_word(plain, "_ok_"),
        '❌' | '✗' | '✘' | '✖' | '🔴' => return push_word(plain, "_bad_"),
        '☐' | '⬜' | '⏳' => return push_word(plain, "_todo_"),
        '—' | '–' | '→' | '⇒' => return push_word(plain, "-"),
        'ß' => return plain.push_str("ss"),
        // Emphasis, link brackets, combining accents, and pictures that say nothing.
        '*'
        | '['
        | ']'
        | '\u{300}'..='\u{36f}'
        | '\u{fe0f}'
        | '\u{2600}'..='\u{27bf}'
        | '\u{1f300}'.. => {
            return;
        }
        'á' | 'à' | 'â' | 'ã' | 'ä' => 'a',
        'é' | 'ê' => 'e',
        'í' => 'i',
        'ó' | 'ô' | 'õ' | 'ö' => 'o',
        'ú' | 'ü' => 'u',
        'ç' => 'c',
        '’' => '\'',
        '、' => ',',
        '。' => '.',
        // Full-width forms lie at a fixed distance from ASCII.
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        c if c.is_whitespace() => ' ',
        c => c,
    };
    if plain.ends_with(' ') && matches!(folded, ' ' | ',' | ':' | ')') {
        plain.pop();
    }
    if folded != ' ' || !plain.is_empty() {
        plain.push(folded);
    }
}

#[test]
fn words_end_at_the_first_mark_that_no_word_follows() {
    let ends = ["", " ", ".", ". b", "- b", "  b", ",b", "_b", "é", " é", "@", "[", "`", "{", ":"];
    for length in 0..40 {
        for (mark, end) in [" ", "-", ".", "/"].iter().flat_map(|mark| ends.map(|end| (mark, end)))
        {
            let words = format!("A{}{mark}Z{mark}09az", "x".repeat(length));
            assert_eq!(words_len(format!("{words}{end}").as_bytes()), words.len(), "{words}{end}");
        }
    }
}
