//! The lines of a diff, numbered, and without their line endings and colour.

use std::borrow::Cow;

use crate::location::{Location, Source};
use crate::text::without_colour;

pub(super) struct Lines<'a> {
    rest: &'a str,
    coloured: bool,
    ahead: Option<Cow<'a, str>>,
    taken: u32,
}

pub(super) struct Numbered<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) at: Location,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        // In a diff with no colour, an escape code is a part of some file, and never begins a line.
        let bytes = text.as_bytes();
        let coloured = memchr::memchr_iter(0x1b, bytes).any(|at| at == 0 || bytes[at - 1] == b'\n');
        let mut lines = Self { rest: text, coloured, ahead: None, taken: 0 };
        lines.ahead = lines.split_off();
        lines
    }

    pub(super) fn peek(&self) -> Option<&str> {
        self.ahead.as_deref()
    }

    pub(super) fn next_if(&mut self, wanted: impl FnOnce(&str) -> bool) -> Option<Numbered<'a>> {
        if wanted(self.peek()?) { self.next() } else { None }
    }

    fn split_off(&mut self) -> Option<Cow<'a, str>> {
        if self.rest.is_empty() {
            return None;
        }
        let end = memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len());
        let line = self.rest[..end].trim_end_matches('\r');
        self.rest = self.rest.get(end + 1..).unwrap_or_default();
        // Git puts a colour code between a carriage return and its line feed.
        Some(if self.coloured {
            without_colour(line).trim_end_matches('\r').to_owned().into()
        } else {
            line.into()
        })
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Numbered<'a>;

    fn next(&mut self) -> Option<Numbered<'a>> {
        let text = self.ahead.take()?;
        self.ahead = self.split_off();
        self.taken = self.taken.saturating_add(1);
        Some(Numbered { text, at: Location { source: Source::Diff, line: self.taken } })
    }
}

impl<'a> Numbered<'a> {
    /// The text from a byte on, still borrowed where the line is.
    pub(super) fn tail(&self, start: usize) -> Cow<'a, str> {
        match &self.text {
            Cow::Borrowed(text) => text.get(start..).unwrap_or_default().into(),
            Cow::Owned(text) => text.get(start..).unwrap_or_default().to_owned().into(),
        }
    }
}
