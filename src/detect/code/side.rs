//! A hunk's text as it was, or as it became.

use std::ops::Range;

use crate::change::{Hunk, Line, Sign};

pub(super) struct Side<'a> {
    pub(super) text: String,
    pub(super) rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub(super) line: &'a Line<'a>,
    /// Lines that replace each other, with no context between them, share this number.
    pub(super) block: usize,
    /// Where the line begins in the side's text.
    pub(super) start: usize,
}

impl<'a> Side<'a> {
    /// The context, and the lines with this sign.
    pub(super) fn new(hunk: &'a Hunk<'a>, sign: Sign) -> Self {
        let mut text =
            String::with_capacity(hunk.lines.iter().map(|line| line.text.len() + 1).sum());
        let mut rows = Vec::with_capacity(hunk.lines.len());
        let mut block = 0;
        for line in hunk.lines.iter().filter(|line| line.sign == sign || line.sign == Sign::Context)
        {
            // A diff lines up blank lines and lone brackets by chance, even in code that was
            // rewritten.
            let has_word = || line.text.trim_ascii_start().contains(char::is_alphanumeric);
            block += usize::from(line.sign == Sign::Context && has_word());
            rows.push(Row { line, block, start: text.len() });
            text.push_str(&line.text);
            text.push('\n');
        }
        Self { text, rows }
    }

    /// The bytes from this one on whose lines have the same sign, and whether they are changed.
    pub(super) fn stretch_from(&self, at: usize) -> (Range<usize>, bool) {
        let sign = self.changed_row(at).map_or(Sign::Context, |row| row.line.sign);
        let below = &self.rows[self.rows.partition_point(|row| row.start <= at)..];
        let end =
            below.iter().find(|row| row.line.sign != sign).map_or(usize::MAX, |row| row.start);
        (at..end, sign != Sign::Context)
    }

    /// The line that holds this byte, unless it is context.
    pub(super) fn changed_row(&self, at: usize) -> Option<&Row<'a>> {
        let index = self.rows.partition_point(|row| row.start <= at).checked_sub(1)?;
        self.rows.get(index).filter(|row| row.line.sign != Sign::Context)
    }
}
