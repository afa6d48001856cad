//! Lists of regular expressions from a detector's file, each compiled when it is first needed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// A sentence says a thing a few times at most. The bound keeps a list of numbers from taking long.
const MAX_PLACES: usize = 8;

/// Named pieces that a language's patterns use as `{name}`.
pub(super) type Terms = BTreeMap<String, String>;

/// Alternatives, matched against plain text. Classes and `\b` are ASCII, which compiles far sooner.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub(super) struct Patterns {
    alternatives: Vec<String>,
    first: OnceLock<Regex>,
    all: OnceLock<Regex>,
}

impl From<Vec<String>> for Patterns {
    fn from(alternatives: Vec<String>) -> Self {
        Self { alternatives, ..Self::default() }
    }
}

impl Patterns {
    /// `None` for an empty list. A list is always used with the same terms.
    pub(super) fn regex(&self, terms: &Terms) -> Option<&Regex> {
        (!self.alternatives.is_empty())
            .then(|| self.all.get_or_init(|| compile(&self.alternatives.join("|"), terms)))
    }

    /// Whether `accept` takes one of the places that match. Places may overlap, since the first may
    /// be hedged.
    ///
    /// The first pattern is the commonest wording. It is tried alone, which often spares compiling
    /// the others.
    pub(super) fn any_place(
        &self,
        text: &[u8],
        terms: &Terms,
        accept: impl Fn(&Range<usize>) -> bool,
    ) -> bool {
        let accepts = |regex: &Regex| {
            let find =
                |from: usize| (from < text.len()).then(|| regex.find_at(text, from)).flatten();
            let places = std::iter::successors(find(0), |last| find(last.start() + 1));
            places.take(MAX_PLACES).any(|found| accept(&found.range()))
        };
        self.alternatives
            .first()
            .is_some_and(|first| accepts(self.first.get_or_init(|| compile(first, terms))))
            || self.regex(terms).is_some_and(accepts)
    }

    pub(super) fn are_in(&self, text: &[u8], terms: &Terms) -> bool {
        !text.is_empty() && self.regex(terms).is_some_and(|regex| regex.is_match(text))
    }
}

fn compile(pattern: &str, terms: &Terms) -> Regex {
    let pattern = terms.iter().fold(pattern.to_owned(), |pattern, (name, term)| {
        pattern.replace(&format!("{{{name}}}"), &format!("(?:{term})"))
    });
    RegexBuilder::new(&pattern)
        .unicode(false)
        .build()
        .expect("the test suite compiles every pattern")
}

/// Words and phrases that are looked for as they stand, with nothing to compile.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Phrases {
    sorted: Vec<String>,
    /// For each of a phrase's first bytes and each value, a bit per group of phrases that allows that
    /// value there. This rules out nearly all positions.
    openings: Vec<[u32; 256]>,
}

/// How many bytes `openings` covers.
const OPENING_BYTES: usize = 4;

/// The phrases are separated by commas.
impl From<String> for Phrases {
    fn from(list: String) -> Self {
        let phrases = list.split(',').map(str::trim).filter(|phrase| !phrase.is_empty());
        let mut phrases: Vec<String> = phrases.map(str::to_owned).collect();
        phrases.sort_unstable();
        let mut openings = vec![[0; 256]; OPENING_BYTES];
        for (index, phrase) in phrases.iter().enumerate() {
            let group = 1 << (index * 32 / phrases.len());
            for (place, allowed) in openings.iter_mut().enumerate() {
                match phrase.as_bytes().get(place) {
                    Some(&byte) => allowed[usize::from(byte)] |= group,
                    None => allowed.iter_mut().for_each(|groups| *groups |= group),
                }
            }
        }
        Self { sorted: phrases, openings }
    }
}

impl Phrases {
    /// Whether one of them is in the text, even as part of a word.
    pub(super) fn touch(&self, text: &str) -> bool {
        self.starts_in(text.as_bytes()).next().is_some()
    }

    /// Whether a word begins with one of them.
    pub(super) fn start_a_word(&self, text: &str) -> bool {
        self.starts_in(text.as_bytes()).any(|at| !splits_word(text.as_bytes(), at))
    }

    pub(super) fn are_in(&self, text: &[u8]) -> bool {
        self.end_of_last(text).is_some()
    }

    pub(super) fn begin(&self, text: &[u8]) -> bool {
        !text.is_empty() && self.end_from(text, 0).is_some()
    }

    /// Where the last of them ends.
    pub(super) fn end_of_last(&self, text: &[u8]) -> Option<usize> {
        let mut starts = (0..text.len())
            .rev()
            .filter(|&start| self.may_open(text, start) && !splits_word(text, start));
        starts.find_map(|start| self.end_from(text, start))
    }

    fn end_from(&self, text: &[u8], start: usize) -> Option<usize> {
        self.ends(text, start).find(|&end| !splits_word(text, end))
    }

    /// Each place at which one of them stands.
    fn starts_in(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        (0..text.len()).filter(move |&start| {
            self.may_open(text, start) && self.ends(text, start).next().is_some()
        })
    }

    #[inline]
    fn may_open(&self, text: &[u8], start: usize) -> bool {
        let Some(openings) = self.openings.first_chunk::<OPENING_BYTES>() else { return false };
        let allowed =
            |groups: u32, (&byte, allowed): (&u8, &[u32; 256])| groups & allowed[usize::from(byte)];
        match text[start..].first_chunk::<OPENING_BYTES>() {
            Some(opening) => opening.iter().zip(openings).fold(u32::MAX, allowed) != 0,
            None => text[start..].iter().zip(openings).fold(u32::MAX, allowed) != 0,
        }
    }

    /// The ends of those that stand at `start`.
    fn ends(&self, text: &[u8], start: usize) -> impl Iterator<Item = usize> {
        let first = self.sorted.partition_point(|phrase| phrase.as_bytes()[0] < text[start]);
        let alike = self.sorted[first..]
            .iter()
            .map(String::as_bytes)
            .take_while(move |phrase| phrase[0] == text[start]);
        alike
            .filter(move |phrase| text[start..].starts_with(phrase))
            .map(move |phrase| start + phrase.len())
    }
}

/// In a script that has spaces, only whole words count.
fn splits_word(text: &[u8], at: usize) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(is_word))
}
