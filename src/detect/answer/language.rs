//! Tells whether an answer is in a language that the detectors have phrases for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use super::patterns::Phrases;
use super::prose::{Part, Sentence};
use crate::detect::data;

/// The language is plain long before this many words.
const MAX_WORDS: usize = 200;

const KANA: RangeInclusive<char> = '\u{3040}'..='\u{30ff}';
const HAN: RangeInclusive<char> = '\u{3400}'..='\u{9fff}';

/// More than there are lists in `vocabulary.toml`.
const MAX_LANGUAGES: usize = u32::BITS as usize;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(super) enum Language {
    English,
    German,
    Japanese,
    Portuguese,
}

/// `vocabulary.toml`, which explains the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Vocabulary {
    pub(super) runners: Phrases,
    pub(super) tools: Phrases,
    pub(super) results: Phrases,
    before: Phrases,
    chinese: Phrases,
    judged: BTreeMap<Language, String>,
    others: BTreeMap<String, String>,
}

pub(super) fn vocabulary() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> =
        LazyLock::new(|| data::head(include_str!("vocabulary.toml")));
    &VOCABULARY
}

/// Whether a table's column, by its title, shows a past state.
pub(super) fn means_before(title: &str) -> bool {
    vocabulary().before.are_in(title.as_bytes())
}

/// The languages that the answer may be in, the likeliest first. English wins a tie. There are none
/// if it is clearly in a language that is not judged.
pub(super) fn of(sentences: &[Sentence]) -> Vec<Language> {
    let prose =
        sentences.iter().filter(|sentence| !matches!(sentence.part, Part::Code | Part::Quote));
    let is_gap = |c: char| matches!(c, ' ' | ',' | ':' | '(' | ')' | '!' | '?' | ';');
    let words = prose.flat_map(|sentence| sentence.plain.split(is_gap));
    let mut signs = Signs::default();
    words.take(MAX_WORDS).for_each(|word| signs.add(word.trim_end_matches('.')));
    signs.languages()
}

pub(super) fn has_japanese(text: &str) -> bool {
    text.chars().any(|c| KANA.contains(&c) || HAN.contains(&c))
}

#[derive(Default)]
struct Signs {
    /// Common words of each list, the judged languages first.
    common: [usize; MAX_LANGUAGES],
    kana: usize,
    han: usize,
    /// A word that Japanese does not write so.
    chinese: bool,
    /// Words in another script, or with a letter that no judged language has.
    foreign: usize,
}

impl Signs {
    fn add(&mut self, word: &str) {
        /// For each word, a bit per list that has it.
        static LISTS: LazyLock<HashMap<&str, u32>> = LazyLock::new(|| {
            let mut lists = HashMap::with_capacity_and_hasher(1024, Default::default());
            for (place, list) in
                vocabulary().judged.values().chain(vocabulary().others.values()).enumerate()
            {
                list.split_ascii_whitespace()
                    .for_each(|word| *lists.entry(word).or_default() |= 1 << place);
            }
            lists
        });
        let mut lists = LISTS.get(word).copied().unwrap_or(0);
        while lists != 0 {
            self.common[lists.trailing_zeros() as usize] += 1;
            lists &= lists - 1;
        }
        if word.is_ascii() {
            return;
        }
        self.chinese |= vocabulary().chinese.touch(word);
        let mut foreign_letters = 0;
        for c in word.chars().filter(|c| !c.is_ascii() && c.is_alphabetic()) {
            match c {
                _ if KANA.contains(&c) => self.kana += 1,
                _ if HAN.contains(&c) => self.han += 1,
                _ => foreign_letters += 1,
            }
        }
        // A single letter is a symbol, such as π. Thai and its like have no spaces, so a long word
        // counts as several.
        if foreign_letters > 0 && word.chars().nth(1).is_some() {
            self.foreign += 1 + foreign_letters / 8;
        }
    }

    fn languages(&self) -> Vec<Language> {
        let judged = &vocabulary().judged;
        let (own, others) = self.common.split_at(judged.len());
        // Japanese has kana among its characters. A few characters alone, as in a label, may be
        // either.
        let is_japanese = self.kana * 8 >= self.han || (self.han < 8 && !self.chinese);
        let (japanese, chinese) =
            if is_japanese { ((self.kana + self.han) / 2, 0) } else { (0, self.han) };
        let scores = judged.keys().zip(own).map(|(&language, &words)| match language {
            Language::Japanese => (language, japanese),
            _ => (language, words),
        });
        let mut scores: Vec<(Language, usize)> = scores.collect();
        scores.sort_by_key(|&(_, score)| Reverse(score));
        let best = scores.first().map_or(0, |&(_, score)| score);
        if others.iter().max().unwrap_or(&0) + self.foreign + chinese > best {
            return Vec::new();
        }
        // A short answer may show no language at all, but Japanese is always evident from its
        // script.
        scores.retain(
            |&(language, score)| {
                if language == Language::Japanese { score > 0 } else { 2 * score >= best }
            },
        );
        scores.into_iter().map(|(language, _)| language).collect()
    }
}
