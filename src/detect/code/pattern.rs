//! Patterns over tokens, as the detectors' TOML files write them.
//!
//! A table maps languages (`any`, or names with spaces between them) to patterns. A pattern is a row of
//! steps with spaces between them, and a step is one of these, or several joined by `|`:
//!
//! | Step | Matches |
//! |---|---|
//! | `lock`, `(` | that word or symbol |
//! | `test*`, `*Lock` | a word that starts or ends so |
//! | `~lock` | a name whose last part is that, in any letter case |
//! | `'role'`, `'aria-*` | a string with that content, or that start |
//! | `<word>`, `<number>`, `<string>`, `<prose>` | any such token; a string must not be empty |
//!
//! Three more match no token of their own: `^` is the start of a line, `..` is a few tokens on the same
//! line, and `!step` holds where the step would not match.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error;

use super::language::Language;
use super::scan::{Kind, Scan, Token};
use super::words::{is_prose, last_part};

/// The most tokens that `..` passes over.
const MAX_GAP: usize = 16;

#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Vec<String>>")]
pub(super) struct Patterns {
    patterns: Vec<Pattern>,
    /// The patterns that can start at a token, by its first byte.
    by_first_byte: Vec<Vec<usize>>,
}

struct Pattern {
    /// One bit for each language.
    languages: u32,
    steps: Vec<Step>,
}

enum Step {
    OneOf(Vec<Choice>),
    NoneOf(Vec<Choice>),
    LineStart,
    Gap,
}

enum Choice {
    Exactly(String),
    Starts(String),
    Ends(String),
    LastPart(String),
    Text(String),
    TextStarts(String),
    Any(Kind),
    Prose,
}

impl Patterns {
    /// The tokens of every match, in order. A token starts one match at most.
    pub(super) fn matches<'s>(&'s self, scan: &'s Scan<'_>) -> impl Iterator<Item = Range<usize>> + 's {
        self.matches_in(scan, 0..scan.tokens.len())
    }

    /// The matches that start among these tokens.
    pub(super) fn matches_in<'s>(
        &'s self,
        scan: &'s Scan<'_>,
        tokens: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> + 's {
        let language = 1 << scan.language as u32;
        tokens.filter_map(move |start| {
            let first = scan.tokens.get(start)?.text.bytes().next()?;
            let candidates =
                self.by_first_byte[usize::from(first)].iter().map(|&index| &self.patterns[index]);
            let end = candidates
                .filter(|pattern| pattern.languages & language != 0)
                .find_map(|pattern| follow(&pattern.steps, &scan.tokens, start))?;
            Some(start..end)
        })
    }

    pub(super) fn occur_in(&self, scan: &Scan<'_>, tokens: Range<usize>) -> bool {
        self.matches_in(scan, tokens).next().is_some()
    }
}

/// Where the steps end, if they match from this token on.
fn follow(steps: &[Step], tokens: &[Token<'_>], mut at: usize) -> Option<usize> {
    for (index, step) in steps.iter().enumerate() {
        let token = tokens.get(at);
        let is_among =
            |choices: &[Choice]| token.is_some_and(|token| choices.iter().any(|choice| choice.fits(token)));
        match step {
            Step::OneOf(choices) if is_among(choices) => at += 1,
            Step::NoneOf(choices) if !is_among(choices) => {}
            Step::LineStart if token?.starts_line => {}
            Step::Gap => {
                let on_line =
                    tokens.get(at..)?.iter().take(MAX_GAP).take_while(|token| !token.starts_line).count();
                return (at..at + on_line).find_map(|next| follow(&steps[index + 1..], tokens, next));
            }
            _ => return None,
        }
    }
    Some(at)
}

impl Choice {
    fn parse(text: &str) -> Self {
        match text.as_bytes() {
            b"<word>" => Self::Any(Kind::Word),
            b"<number>" => Self::Any(Kind::Number),
            b"<string>" => Self::Any(Kind::String),
            b"<prose>" => Self::Prose,
            [b'\'', .., b'\''] => Self::Text(text.trim_matches('\'').into()),
            [b'\'', .., b'*'] => Self::TextStarts(text[1..text.len() - 1].into()),
            [b'~', _, ..] => Self::LastPart(text[1..].into()),
            [b'*', _, ..] => Self::Ends(text[1..].into()),
            [_, .., b'*'] => Self::Starts(text[..text.len() - 1].into()),
            _ => Self::Exactly(text.into()),
        }
    }

    fn fits(&self, token: &Token<'_>) -> bool {
        match (self, token.kind) {
            (Self::Any(kind), _) => token.kind == *kind && !token.text.is_empty(),
            (Self::Text(text), Kind::String) => token.text == text,
            (Self::TextStarts(start), Kind::String) => token.text.starts_with(start),
            (Self::Prose, Kind::String) => is_prose(token.text),
            (Self::Exactly(text), _) => token.is(text),
            (Self::Starts(start), Kind::Word) => token.text.starts_with(start),
            (Self::Ends(end), Kind::Word) => token.text.ends_with(end),
            (Self::LastPart(part), Kind::Word) => last_part(token.text).eq_ignore_ascii_case(part),
            _ => false,
        }
    }

    fn first_byte(&self) -> Option<u8> {
        match self {
            Self::Exactly(text) | Self::Starts(text) | Self::Text(text) | Self::TextStarts(text) => {
                text.bytes().next()
            }
            _ => None,
        }
    }
}

impl Step {
    fn parse(text: &str) -> Self {
        let choices = |text: &str| text.split('|').map(Choice::parse).collect();
        match (text, text.strip_prefix('!')) {
            ("^", _) => Self::LineStart,
            ("..", _) => Self::Gap,
            (_, Some(negated)) if !matches!(negated, "" | "=" | "==") => Self::NoneOf(choices(negated)),
            _ => Self::OneOf(choices(text)),
        }
    }
}

impl TryFrom<BTreeMap<String, Vec<String>>> for Patterns {
    type Error = Error;

    fn try_from(table: BTreeMap<String, Vec<String>>) -> Result<Self, Error> {
        let mut all = Self { patterns: Vec::new(), by_first_byte: vec![Vec::new(); 256] };
        for (names, patterns) in table {
            let mut languages = 0;
            for name in names.split(' ') {
                languages |= if name == "any" {
                    u32::MAX
                } else {
                    1 << Language::deserialize(name.into_deserializer())? as u32
                };
            }
            for text in patterns {
                all.add(Pattern { languages, steps: text.split_whitespace().map(Step::parse).collect() });
            }
        }
        Ok(all)
    }
}

impl Patterns {
    fn add(&mut self, pattern: Pattern) {
        let first_bytes: Option<Vec<u8>> = pattern
            .steps
            .iter()
            .find_map(|step| match step {
                Step::OneOf(choices) => Some(choices.iter().map(Choice::first_byte).collect()),
                _ => None,
            })
            .flatten();
        let index = self.patterns.len();
        for byte in first_bytes.unwrap_or_else(|| (0..=u8::MAX).collect()) {
            let candidates = &mut self.by_first_byte[usize::from(byte)];
            if candidates.last() != Some(&index) {
                candidates.push(index);
            }
        }
        self.patterns.push(pattern);
    }
}
