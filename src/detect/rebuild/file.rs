//! One file as the edits leave it. It is whole where a call shows all of it, and otherwise only the
//! edited stretches are known.

use std::borrow::Cow;

use memchr::memmem;

use super::hunks::{self, Authors};
use crate::change::{ChangeKind, FileChange, Hunk, Sign};
use crate::detect::shell::UNKNOWN;
use crate::detect::steps::{Change, Operation};
use crate::event::{EditKind, Text};
use crate::location::Location;

/// An edit is looked for in this many of the latest stretches, which keeps a very long run linear.
const MAX_SEARCHED: usize = 200;
/// A replacement of every occurrence is not followed if it could grow a file past this.
const MAX_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone)]
pub(super) struct File {
    pub(super) is_new: bool,
    is_removed: bool,
    /// The first stretch is all of the file.
    is_whole: bool,
    stretches: Vec<Stretch>,
    authors: Authors,
    /// The last call that changed it.
    at: Location,
}

/// A part of a file, before the run and now.
#[derive(Clone, Default)]
struct Stretch {
    before: String,
    now: String,
    heading: String,
}

impl File {
    pub(super) fn new(first: &Change) -> Self {
        let is_new = first.creates();
        let stretches = if is_new { vec![Stretch::default()] } else { Vec::new() };
        Self {
            is_new,
            is_removed: false,
            is_whole: is_new,
            stretches,
            authors: Authors::default(),
            at: first.at,
        }
    }

    pub(super) fn apply(&mut self, change: &Change) {
        (self.at, self.is_removed) = (change.at, false);
        match &change.operation {
            Operation::Edit(EditKind::Write { content, before, .. }) => {
                self.learn(before.as_ref());
                self.overwrite(&plain(content));
            }
            Operation::Edit(EditKind::Replace { old, new, all, before }) => {
                let (old, new) = (plain(old), plain(new));
                if !self.is_whole || find(&self.stretches[0].now, &old).is_none() {
                    self.learn(before.as_ref());
                }
                self.replace(&old, &new, *all, "");
            }
            Operation::Edit(EditKind::Patch(patch)) => {
                patch.hunks.iter().for_each(|hunk| self.patch(hunk))
            }
            Operation::Write { appends, text: Some(text) } => {
                let text = text.replace(UNKNOWN, "$").replace("\r\n", "\n");
                if *appends { self.replace("", &text, false, "") } else { self.overwrite(&text) }
            }
            // Whatever the run wrote before is gone, and what took its place is not shown.
            Operation::Write { appends: false, text: None } => {
                (self.stretches, self.is_whole) = (Vec::new(), false)
            }
            _ => {}
        }
    }

    pub(super) fn remove(&mut self, at: Location) {
        (self.at, self.is_removed) = (at, true);
        self.stretches.iter_mut().for_each(|stretch| stretch.now.clear());
    }

    /// Takes the whole text of the file ahead of an edit.
    fn learn(&mut self, text: Option<&Text>) {
        let Some(now) = text.map(|text| plain(text).into_owned()) else { return };
        let before = match self.stretches.as_mut_slice() {
            [first, ..] if self.is_whole => std::mem::take(&mut first.before),
            _ if self.is_new => String::new(),
            stretches => {
                let edited = stretches.iter().rev().filter(|stretch| !stretch.now.is_empty());
                edited.fold(now.clone(), |text, stretch| {
                    text.replacen(&stretch.now, &stretch.before, 1)
                })
            }
        };
        (self.stretches, self.is_whole) =
            (vec![Stretch { before, now, heading: String::new() }], true);
    }

    fn overwrite(&mut self, text: &str) {
        let stretches = self.stretches.iter().take(if self.is_whole { 1 } else { usize::MAX });
        let before =
            stretches.map(|stretch| stretch.before.as_str()).collect::<Vec<_>>().join("\n");
        self.authors.add(self.at, text);
        (self.stretches, self.is_whole) =
            (vec![Stretch { before, now: text.to_owned(), heading: String::new() }], true);
    }

    fn patch(&mut self, hunk: &Hunk) {
        let without = |sign: Sign| -> String {
            hunk.lines
                .iter()
                .filter(|line| line.sign != sign)
                .flat_map(|line| [&line.text, "\n"])
                .collect()
        };
        self.replace(&without(Sign::Added), &without(Sign::Removed), false, &hunk.heading);
    }

    /// With no `old` text, `new` is added at the end.
    fn replace(&mut self, old: &str, new: &str, all: bool, heading: &str) {
        if old.is_empty() && self.is_whole {
            self.authors.add(self.at, new);
            return self.stretches[0].now.push_str(new);
        }
        let mut found = false;
        for stretch in
            self.stretches.iter_mut().rev().take(MAX_SEARCHED).filter(|_| !old.is_empty())
        {
            let Some(at) = find(&stretch.now, old) else {
                continue;
            };
            if all
                && (stretch.now.len() / old.len()).saturating_mul(new.len())
                    <= MAX_BYTES.max(new.len())
            {
                stretch.now = stretch.now.replace(old, new);
            } else {
                // `replace_range` would copy the new text a byte at a time.
                stretch.now.drain(at..at + old.len());
                stretch.now.insert_str(at, new);
            }
            self.authors.add(self.at, whole_lines(&stretch.now, at, at + new.len()));
            found = true;
            if !all {
                break;
            }
        }
        if !found {
            self.add_stretch(old, new, heading);
        }
    }

    /// Earlier stretches that lie within the new one become part of it.
    fn add_stretch(&mut self, old: &str, new: &str, heading: &str) {
        let mut before = old.to_owned();
        let first =
            self.stretches.len().saturating_sub(MAX_SEARCHED).max(usize::from(self.is_whole));
        let is_within = |stretch: &mut Stretch| {
            !stretch.now.trim().is_empty() && find(old, &stretch.now).is_some()
        };
        for inner in self.stretches.extract_if(first.., is_within) {
            before = before.replacen(&inner.now, &inner.before, 1);
        }
        self.authors.add(self.at, new);
        self.stretches.push(Stretch { before, now: new.to_owned(), heading: heading.to_owned() });
    }

    /// `None` if the edits come to nothing.
    pub(super) fn into_change<'t>(self, path: String) -> Option<FileChange<'t>> {
        let kind = match (self.is_new, self.is_removed) {
            (true, true) => return None,
            (true, false) => ChangeKind::Created,
            (false, true) => ChangeKind::Deleted,
            (false, false) => ChangeKind::Modified,
        };
        let locate = self.authors.locator(self.at);
        let stretches = self.stretches.iter().enumerate().map(|(index, stretch)| {
            let mut hunks = hunks::between(&stretch.before, &stretch.now, &locate);
            for hunk in &mut hunks {
                hunk.from_top &= self.is_whole && index == 0;
                hunk.heading = stretch.heading.clone().into();
            }
            hunks
        });
        let hunks = hunks::net(stretches.collect());
        let is_undone =
            kind == ChangeKind::Modified && hunks.is_empty() && !self.stretches.is_empty();
        (!is_undone).then(|| FileChange { path: path.into(), kind, at: self.at, hunks })
    }
}

/// Edit tools take either line ending for the other.
fn plain<'t>(text: &'t Text) -> Cow<'t, str> {
    let text = text.get();
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text
    }
}

/// Where `part` first stands. Preparing a search for a long text costs more than the search, so the
/// first few places with the same beginning are compared before that.
fn find(text: &str, part: &str) -> Option<usize> {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    let mut from = 0;
    for _ in 0..8 {
        from += memmem::find(&text[from..], &part[..part.len().min(32)])?;
        if text[from..].starts_with(part) {
            return Some(from);
        }
        from += 1;
    }
    memmem::find(&text[from..], part).map(|at| from + at)
}

/// The lines that a range of `text` touches.
fn whole_lines(text: &str, start: usize, end: usize) -> &str {
    let (start, end) = (text.floor_char_boundary(start), text.floor_char_boundary(end));
    let end = if text[..end].ends_with('\n') {
        end
    } else {
        text[end..].find('\n').map_or(text.len(), |at| end + at)
    };
    &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..end]
}

#[test]
fn part_is_found_after_any_number_of_places_that_begin_alike() {
    let start = "a".repeat(32);
    let part = format!("{start}!");
    for others in 0..12 {
        let text = format!("{start} ").repeat(others);
        assert_eq!(find(&text, &part), None);
        assert_eq!(find(&format!("{text}{part}"), &part), Some(text.len()));
    }
}
