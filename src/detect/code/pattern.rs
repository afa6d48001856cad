//! Patterns over tokens, as the detectors' TOML files write them.
//!
//! A table maps languages (`any`, or names with spaces between them) to patterns. A pattern is a
//! row of steps with spaces between them, and a step is one of these, or several joined by `|`:
//!
//! | Step | Matches |
//! |---|---|
//! | `lock`, `(` | that word or symbol |
//! | `test*`, `*Lock` | a word that starts or ends so |
//! | `~lock` | a name whose last part is that, in any letter case |
//! | `'role'`, `'aria-*` | a string with that content, or that start |
//! | `<word>`, `<number>`, `<string>`, `<prose>` | any such token; a string must not be empty |
//!
//! Three more match no token of their own: `^` is the start of a line, `..` is a few tokens on the
//! same line, and `!step` holds where the step would not match.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::value::Error;
use serde::de::{Error as _, IntoDeserializer};

use super::language::Language;
use super::scan::{Kind, Scan, Token};
use super::words::{is_prose, last_part};

/// The most tokens that `..` passes over.
const MAX_WILDCARD_TOKENS: usize = 16;

#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Vec<String>>")]
pub(super) struct Patterns {
    patterns: Vec<Vec<Step>>,
    /// No match has more tokens.
    longest: usize,
    /// This table and the next ones index the patterns, so that few are tried at each token.
    by_language: [Set; 32],
    by_key: Box<[Set; KEYS]>,
    /// The patterns whose first step is not an exact word or symbol. The next three tables index
    /// them.
    inexact: Set,
    by_first_byte: Box<[Set; 256]>,
    by_last_byte: Box<[Set; 256]>,
    by_length: [Set; LONG + 1],
    in_mid_line: Set,
}

/// A set of patterns, with one bit for each.
type Set = u64;

/// The size of the table that `Token::key` indexes, modulo this number.
const KEYS: usize = 512;

/// Tokens of this length or more share one entry in `by_length`.
const LONG: usize = 31;

enum Step {
    OneOf(Choices),
    NoneOf(Choices),
    LineStart,
    Wildcard,
}

struct Choices {
    /// The plain words and symbols, each with its `Token::key`.
    plain: Vec<(u16, Box<str>)>,
    others: Vec<Choice>,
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
    pub(super) fn matches<'s>(
        &'s self,
        scan: &'s Scan<'_>,
    ) -> impl Iterator<Item = Range<usize>> + 's {
        self.matches_in(scan, 0..scan.tokens.len())
    }

    /// Every match that holds a changed token, and a few that come just before one.
    pub(super) fn matches_at_changes<'s>(
        &'s self,
        scan: &'s Scan<'_>,
    ) -> impl Iterator<Item = Range<usize>> + 's {
        let mut done = 0;
        scan.changes.iter().flat_map(move |change| {
            let start = change.start.saturating_sub(self.longest).max(done);
            done = change.end;
            self.matches_in(scan, start..change.end)
        })
    }

    /// The matches that start among these tokens.
    pub(super) fn matches_in<'s>(
        &'s self,
        scan: &'s Scan<'_>,
        tokens: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> + 's {
        let in_language = self.by_language[scan.language as usize];
        let mut tokens =
            tokens.start..if in_language == 0 { 0 } else { tokens.end.min(scan.tokens.len()) };
        let has_inexact = in_language & self.inexact != 0;
        std::iter::from_fn(move || {
            tokens.find_map(|start| {
                let token = &scan.tokens[start];
                let inexact = if has_inexact { self.inexactly_at(token) } else { 0 };
                let candidates =
                    in_language & (self.by_key[usize::from(token.key) % KEYS] | inexact);
                if candidates == 0 {
                    None
                } else {
                    Some(start..self.first_match(candidates, &scan.tokens, start)?)
                }
            })
        })
    }

    fn inexactly_at(&self, token: &Token<'_>) -> Set {
        let bytes = token.text.as_bytes();
        let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return 0 };
        (self.by_first_byte[usize::from(first)] | self.by_last_byte[usize::from(last)])
            & self.by_length[bytes.len().min(LONG)]
            & if token.starts_line { Set::MAX } else { self.in_mid_line }
    }

    #[inline(never)]
    fn first_match(&self, candidates: Set, tokens: &[Token<'_>], start: usize) -> Option<usize> {
        let mut sets = std::iter::successors(Some(candidates), |set| {
            Some(set & (set - 1)).filter(|rest| *rest != 0)
        });
        sets.find_map(|set| follow(&self.patterns[set.trailing_zeros() as usize], tokens, start))
    }

    pub(super) fn occur_in(&self, scan: &Scan<'_>, tokens: Range<usize>) -> bool {
        self.matches_in(scan, tokens).next().is_some()
    }
}

/// Where the steps end, if they match from this token on.
fn follow(steps: &[Step], tokens: &[Token<'_>], mut at: usize) -> Option<usize> {
    for (index, step) in steps.iter().enumerate() {
        let token = tokens.get(at);
        let is_among = |choices: &Choices| token.is_some_and(|token| choices.fit(token));
        match step {
            Step::OneOf(choices) if is_among(choices) => at += 1,
            Step::NoneOf(choices) if !is_among(choices) => {}
            Step::LineStart if token?.starts_line => {}
            Step::Wildcard => {
                let on_line = tokens
                    .get(at..)?
                    .iter()
                    .take(MAX_WILDCARD_TOKENS)
                    .take_while(|token| !token.starts_line)
                    .count();
                return (at..at + on_line)
                    .find_map(|next| follow(&steps[index + 1..], tokens, next));
            }
            _ => return None,
        }
    }
    Some(at)
}

impl Choices {
    fn parse(text: &str) -> Self {
        let mut choices = Self { plain: Vec::new(), others: Vec::new() };
        for choice in text.split('|').map(Choice::parse) {
            match choice {
                Choice::Exactly(text) => choices.plain.push((Token::key_of(&text), text.into())),
                other => choices.others.push(other),
            }
        }
        choices
    }

    fn fit(&self, token: &Token<'_>) -> bool {
        self.plain.iter().any(|(key, text)| *key == token.key && token.is(text))
            || self.others.iter().any(|choice| choice.fits(token))
    }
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
            (Self::LastPart(part), Kind::Word) => {
                let mut pairs = token.text.bytes().rev().zip(part.bytes().rev());
                token.text.len() >= part.len()
                    && pairs.all(|(one, other)| one.eq_ignore_ascii_case(&other))
                    && last_part(token.text).len() == part.len()
            }
            _ => false,
        }
    }
}

impl Step {
    fn parse(text: &str) -> Self {
        match (text, text.strip_prefix('!')) {
            ("^", _) => Self::LineStart,
            ("..", _) => Self::Wildcard,
            (_, Some(negated)) if !matches!(negated, "" | "=" | "==") => {
                Self::NoneOf(Choices::parse(negated))
            }
            _ => Self::OneOf(Choices::parse(text)),
        }
    }
}

impl TryFrom<BTreeMap<String, Vec<String>>> for Patterns {
    type Error = Error;

    fn try_from(table: BTreeMap<String, Vec<String>>) -> Result<Self, Error> {
        let mut all = Self {
            patterns: Vec::new(),
            longest: 0,
            by_language: [0; _],
            by_key: Box::new([0; _]),
            inexact: 0,
            by_first_byte: Box::new([0; _]),
            by_last_byte: Box::new([0; _]),
            by_length: [0; _],
            in_mid_line: 0,
        };
        for (names, patterns) in table {
            let mut added = 0;
            for text in patterns {
                added |= all
                    .add(&text)
                    .ok_or_else(|| Error::custom("a table holds 64 patterns at most"))?;
            }
            for name in names.split(' ') {
                if name == "any" {
                    all.by_language.iter_mut().for_each(|set| *set |= added);
                } else {
                    all.by_language[Language::deserialize(name.into_deserializer())? as usize] |=
                        added;
                }
            }
        }
        Ok(all)
    }
}

impl Patterns {
    /// Returns the new pattern's bit, or `None` if the table is full.
    fn add(&mut self, text: &str) -> Option<Set> {
        let bit = Set::checked_shl(1, self.patterns.len() as u32)?;
        let steps: Vec<Step> = text.split_whitespace().map(Step::parse).collect();
        if let Some(Step::OneOf(choices)) = steps.iter().find(|step| matches!(step, Step::OneOf(_)))
        {
            for (key, _) in &choices.plain {
                self.by_key[usize::from(*key) % KEYS] |= bit;
            }
            choices.others.iter().for_each(|choice| self.index(choice, bit));
            if !choices.others.is_empty() {
                self.inexact |= bit;
            }
        }
        if !matches!(steps.first(), Some(Step::LineStart)) {
            self.in_mid_line |= bit;
        }
        let wildcards = steps.iter().filter(|step| matches!(step, Step::Wildcard)).count();
        self.longest = self.longest.max(steps.len() + wildcards * MAX_WILDCARD_TOKENS);
        self.patterns.push(steps);
        Some(bit)
    }

    /// Notes the tokens that could fit a choice in a pattern's first step.
    fn index(&mut self, choice: &Choice, bit: Set) {
        let mark = |sets: &mut [Set]| sets.iter_mut().for_each(|set| *set |= bit);
        let lengths = match choice {
            Choice::Exactly(text)
            | Choice::Text(text)
            | Choice::Starts(text)
            | Choice::TextStarts(text) => {
                text.bytes()
                    .take(1)
                    .for_each(|first| self.by_first_byte[usize::from(first)] |= bit);
                let is_whole = matches!(choice, Choice::Exactly(_) | Choice::Text(_));
                text.len().min(LONG)..=if is_whole { text.len().min(LONG) } else { LONG }
            }
            Choice::Ends(text) | Choice::LastPart(text) => {
                let cases =
                    text.bytes().rev().take(1).flat_map(|last| [last, last.to_ascii_uppercase()]);
                cases.for_each(|last| self.by_last_byte[usize::from(last)] |= bit);
                text.len().min(LONG)..=LONG
            }
            Choice::Any(_) | Choice::Prose => {
                mark(&mut *self.by_first_byte);
                0..=LONG
            }
        };
        mark(&mut self.by_length[lengths]);
    }
}
