//! Computes the hunks between two texts, with each line located at the call that wrote it.

use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffOp, DiffTag};

use crate::change::{Hunk, Line, Sign};
use crate::location::Location;
use crate::text;

/// A file of up to this many lines is shown whole, so that a detector knows what each line is
/// inside of.
const WHOLE_LINES: usize = 300;
/// Lines of context in a longer file.
const CONTEXT: usize = 20;
/// Comparing takes time in proportion to the lines times their differences. Past this, all lines
/// differ.
const MAX_WORK: usize = 100_000_000;

/// The text that each call wrote.
#[derive(Clone, Default)]
pub(super) struct Authors(Vec<(Location, String)>);

impl Authors {
    pub(super) fn add(&mut self, at: Location, lines: &str) {
        self.0.push((at, lines.to_owned()));
    }

    /// Finds the first call that wrote a line. Any other line is put at `last`.
    pub(super) fn locator(&self, last: Location) -> impl Fn(&str) -> Location {
        let mut first = HashMap::default();
        for (at, written) in self.0.iter().filter(|(at, _)| *at != last).rev() {
            first.extend(text::lines(written).map(|line| (line, *at)));
        }
        move |line| first.get(line).copied().unwrap_or(last)
    }
}

pub(super) fn between<'t>(
    before: &str,
    now: &str,
    locate: &impl Fn(&str) -> Location,
) -> Vec<Hunk<'t>> {
    let [old, new] = [before, now].map(|whole| {
        let mut lines = Vec::with_capacity(whole.len() / 16);
        text::lines(whole).for_each(|line| lines.push(line));
        lines
    });
    let context = if new.len() <= WHOLE_LINES { WHOLE_LINES } else { CONTEXT };
    let hunk = |ops: Vec<DiffOp>| {
        let from_top =
            ops.first().is_some_and(|op| op.old_range().start == 0 && op.new_range().start == 0);
        let mut lines = Vec::with_capacity(ops.iter().map(|op| op.new_range().len()).sum());
        let mut add = |sign: Sign, texts: &[&str]| {
            lines.extend(texts.iter().map(|&text| Line {
                sign,
                text: text.to_owned().into(),
                at: locate(text),
            }));
        };
        for (tag, removed, added) in ops.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                add(Sign::Context, &old[removed]);
            } else {
                add(Sign::Removed, &old[removed]);
                add(Sign::Added, &new[added]);
            }
        }
        Hunk { from_top, lines, ..Hunk::default() }
    };
    similar::group_diff_ops(compare(&old, &new), context).into_iter().map(hunk).collect()
}

fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let lines = old.len() + new.len();
    if lines.saturating_mul(lines) <= MAX_WORK
        || lines.saturating_mul(differences(old, new)) <= MAX_WORK
    {
        return similar::capture_diff_slices(Algorithm::Myers, old, new);
    }
    vec![DiffOp::Replace { old_index: 0, old_len: old.len(), new_index: 0, new_len: new.len() }]
}

/// About how many lines differ: the pairs of neighbours that one text has and the other lacks.
fn differences(old: &[&str], new: &[&str]) -> usize {
    let mut balance: HashMap<&[&str], isize> = HashMap::default();
    for (lines, weight) in [(old, 1), (new, -1)] {
        lines.windows(2).for_each(|pair| *balance.entry(pair).or_default() += weight);
    }
    balance.values().map(|count| count.unsigned_abs()).sum()
}

/// Joins the hunks of a file's stretches. Where those overlap, a later one may remove what an
/// earlier added.
pub(super) fn net(stretches: Vec<Vec<Hunk>>) -> Vec<Hunk> {
    if stretches.len() == 1 {
        return stretches.into_iter().flatten().collect();
    }
    let mut hunks: Vec<Hunk> = Vec::new();
    // Where each added line stands, and the lines that cancel out.
    let mut added: HashMap<String, Vec<(usize, usize)>> = HashMap::default();
    let mut cancelled = HashSet::default();
    for stretch in stretches {
        let first = hunks.len();
        hunks.extend(stretch);
        for sign in [Sign::Removed, Sign::Added] {
            let lines = (first..hunks.len()).flat_map(|hunk| {
                hunks[hunk].lines.iter().enumerate().map(move |(at, line)| ((hunk, at), line))
            });
            for (position, line) in lines
                .filter(|(_, line)| line.sign == sign && line.text.contains(char::is_alphanumeric))
            {
                if sign == Sign::Added {
                    added.entry(line.text.trim().to_owned()).or_default().push(position);
                } else if let Some(earlier) = added.get_mut(line.text.trim()).and_then(Vec::pop) {
                    cancelled.extend([earlier, position]);
                }
            }
        }
    }
    for (index, hunk) in hunks.iter_mut().enumerate() {
        let mut at = 0..;
        hunk.lines.retain(|_| at.next().is_some_and(|at| !cancelled.contains(&(index, at))));
    }
    hunks.retain(|hunk| hunk.lines.iter().any(|line| line.sign != Sign::Context));
    hunks
}
