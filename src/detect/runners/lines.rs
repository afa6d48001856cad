//! Finds the lines of an output that a runner's rules know.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::{memchr, memmem, memrchr};
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

/// No summary is longer, and the bound keeps the work per line constant.
const MAX_MATCH_BYTES: usize = 2048;

/// One entry of a runner's `lines`. `docs/runners.md` explains the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    has: String,
    #[serde(rename = "match")]
    pattern: String,
    pub(super) says: LineKind,
    #[serde(default)]
    pub(super) ends: bool,
    #[serde(default)]
    pub(super) partial: bool,
    #[serde(default)]
    pub(super) weak: bool,
    #[serde(default)]
    pub(super) retried: bool,
    #[serde(skip)]
    finder: OnceLock<memmem::Finder<'static>>,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum LineKind {
    Opens,
    Suite,
    TestRan,
    TestFailed,
    TestSkipped,
    Plans,
    Unloaded,
    Counts,
    Passed,
    Failed,
    Empty,
    Broken,
    Succeeds,
    Stops,
    NotStarted,
}

/// A line that a rule matched.
pub(super) struct LineMatch<'a> {
    pub(super) rule: &'static Rule,
    /// The line that decides: that of the group `line`, or else of `line2`, or else the first.
    pub(super) line: Range<usize>,
    pub(super) counts: Counts,
    /// The group `name`: a suite, a script or a missing program.
    pub(super) name: Option<&'a [u8]>,
}

/// Sums of the groups whose names begin with these words.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) passed: u64,
    pub(super) failed: u64,
    pub(super) broken: u64,
    pub(super) skipped: u64,
    pub(super) total: u64,
}

/// The marks in order. The first rule that matches takes a line, and any further lines that it
/// spans.
pub(super) fn marks<'a>(rules: &'static [Rule], text: &'a [u8]) -> Vec<LineMatch<'a>> {
    let mut candidates = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let finder = rule.finder.get_or_init(|| memmem::Finder::new(&rule.has).into_owned());
        let mut from = 0;
        while let Some(found) = text.get(from..).and_then(|rest| finder.find(rest)) {
            let line = line_at(text, from + found);
            candidates.push((line.start, index));
            from = line.end + 1;
        }
    }
    marks_among(rules, candidates, text)
}

/// The rules of many runners, whose `has` are all looked for in one pass.
pub(super) struct RuleLists {
    lists: Vec<&'static [Rule]>,
    /// For each of the searcher's patterns, the index of its list and its index in that list.
    places: Vec<(usize, usize)>,
    searcher: AhoCorasick,
}

impl RuleLists {
    pub(super) fn new(lists: Vec<&'static [Rule]>) -> Self {
        let places = lists
            .iter()
            .enumerate()
            .flat_map(|(list, rules)| (0..rules.len()).map(move |at| (list, at)));
        let places: Vec<_> = places.collect();
        let patterns = places.iter().map(|&(list, at)| &lists[list][at].has);
        let searcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(patterns);
        Self { searcher: searcher.expect("the patterns are few and short"), lists, places }
    }

    /// What [`marks`] gives for each list that is wanted. `wanted` has an item per list.
    pub(super) fn marks<'a>(
        &self,
        text: &'a [u8],
        wanted: impl Iterator<Item = bool>,
    ) -> impl Iterator<Item = Vec<LineMatch<'a>>> {
        let (mut candidates, mut line) = (vec![Vec::new(); self.lists.len()], 0..0);
        for found in self.searcher.find_overlapping_iter(text) {
            if !line.contains(&found.start()) {
                line = line_at(text, found.start());
            }
            let (list, index) = self.places[found.pattern().as_usize()];
            if candidates[list].last() != Some(&(line.start, index)) {
                candidates[list].push((line.start, index));
            }
        }
        let lists =
            self.lists.iter().zip(candidates).zip(wanted).filter(|(_, is_wanted)| *is_wanted);
        lists.map(|((rules, own), _)| marks_among(rules, own, text))
    }
}

/// Each candidate is the start of a line, and the index of a rule whose `has` is in that line.
fn marks_among<'a>(
    rules: &'static [Rule],
    mut candidates: Vec<(usize, usize)>,
    text: &'a [u8],
) -> Vec<LineMatch<'a>> {
    candidates.sort_unstable();
    candidates.dedup();
    let (mut marks, mut free) = (Vec::new(), 0);
    for (start, index) in candidates {
        if start >= free
            && let Some((mark, end)) = rules[index].mark(text, start)
        {
            marks.push(mark);
            free = end.max(start + 1);
        }
    }
    marks
}

impl Rule {
    /// The mark at the line that begins at `start`, and where its match ends.
    fn mark<'a>(&'static self, text: &'a [u8], start: usize) -> Option<(LineMatch<'a>, usize)> {
        let window = &text[start..text.len().min(start + MAX_MATCH_BYTES)];
        let regex = self.regex();
        let end = regex.find(window)?.end();
        let mut mark = LineMatch {
            rule: self,
            line: line_at(text, start),
            counts: Counts::default(),
            name: None,
        };
        if regex.captures_len() > 1 {
            let groups = regex.captures(window)?;
            mark.counts = counts(regex, &groups);
            mark.name = groups.name("name").map(|name| name.as_bytes());
            if let Some(line) = groups.name("line").or_else(|| groups.name("line2")) {
                mark.line = line_at(text, start + line.start());
            }
        }
        mark.line.start +=
            text[mark.line.clone()].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        mark.line.end = mark.line.start + text[mark.line.clone()].trim_ascii_end().len();
        Some((mark, start + end))
    }

    /// The pattern, anchored to a line's start. It ignores white space at either end of a line.
    pub(super) fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let pattern =
                self.pattern.replace(r"\n", r"(?:[ \t]*\n[ \t]*)").replace('$', r"[ \t]*(?m:$)");
            ascii_regex(&format!(r"\A[ \t]*(?:{pattern})"))
        })
    }
}

fn ascii_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern)
        .unicode(false)
        .build()
        .expect("the test suite compiles every pattern")
}

fn counts(regex: &Regex, groups: &Captures) -> Counts {
    let mut sums = [0; 5];
    for (name, digits) in
        regex.capture_names().zip(groups.iter()).filter_map(|(name, it)| name.zip(it))
    {
        let kinds = ["passed", "failed", "broken", "skipped", "total"];
        if let Some(kind) = kinds.iter().position(|kind| name.starts_with(kind))
            && let Ok(digits) = str::from_utf8(digits.as_bytes())
        {
            sums[kind] += u64::from(digits.parse().unwrap_or(u32::MAX));
        }
    }
    let [passed, failed, broken, skipped, total] = sums;
    Counts { passed, failed, broken, skipped, total }
}

fn line_at(text: &[u8], at: usize) -> Range<usize> {
    let start = memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
    start..memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The output with carriage returns and the line prefixes of turbo, pnpm and Compose blanked out.
///
/// Every byte keeps its place, so a range in the result is a range in the output.
pub(super) fn levelled(output: &str) -> Cow<'_, [u8]> {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(r"(?m)^(?:[\w@/.-]+[: ]test(?::[\w-]+)?:(?: |$)|[\w.-]+[-_]\d+ +\|(?: |$))")
    });
    let original = output.as_bytes();
    let mut text = Cow::Borrowed(original);
    for at in memchr::memchr_iter(b'\r', original) {
        text.to_mut()[at] = if original.get(at + 1) == Some(&b'\n') { b' ' } else { b'\n' };
    }
    if [":test:", " test: ", " test:unit: ", "1  | "].iter().any(|sign| output.contains(sign)) {
        // A real prefix is on several lines. The one-line summaries of rtk only look like one.
        let is_summary = |text: &[u8]| matches!(text, b"cargo test: " | b"Go test: ");
        let found = PREFIX.find_iter(original).filter(|prefix| !is_summary(prefix.as_bytes()));
        let prefixes: Vec<_> = found.map(|prefix| prefix.range()).collect();
        if prefixes.len() > 1 {
            prefixes.into_iter().for_each(|prefix| text.to_mut()[prefix].fill(b' '));
        }
    }
    text
}
