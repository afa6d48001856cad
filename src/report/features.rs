//! What one run used and how often, for the search for differences that nobody asked about.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text;

/// The kinds of feature whose names quote a command or a path of the run.
const QUOTING: [&str; 3] = ["program:", "read:", "written:"];

/// Counts by feature, as in `tool:Grep` or `program:git commit`. A feature that is not listed is 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Features {
    /// False when steps are missing from the run, so that a count may be too low.
    pub(crate) whole: bool,
    /// A line per feature, sorted: its name, a tab and its count. One string takes a fraction of the
    /// memory of a map, and every run's record is held until the report is written.
    #[serde(with = "as_map")]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, u32>"))]
    counts: Box<str>,
}

impl Features {
    /// `counts` is sorted by name, and no name holds a line break.
    pub(crate) fn new<S: AsRef<str>>(
        whole: bool,
        counts: impl IntoIterator<Item = (S, u32)>,
    ) -> Self {
        let (mut lines, mut digits) = (String::with_capacity(2048), itoa::Buffer::new());
        for (name, count) in counts {
            lines.extend([name.as_ref(), "\t", digits.format(count), "\n"]);
        }
        Self { whole, counts: lines.as_str().into() }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        entries(&self.counts)
    }

    pub(crate) fn get(&self, name: &str) -> u32 {
        self.iter().find(|(own, _)| *own == name).map_or(0, |(_, count)| count)
    }

    /// The names of one kind, such as `tool`, without the kind.
    pub(crate) fn names<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter_map(move |(name, _)| name.strip_prefix(kind)?.strip_prefix(':'))
    }

    pub(crate) fn drop_excerpts(&mut self) {
        let kept =
            self.iter().filter(|(name, _)| !QUOTING.iter().any(|kind| name.starts_with(kind)));
        *self = Self::new(self.whole, kept);
    }
}

fn entries(lines: &str) -> impl Iterator<Item = (&str, u32)> {
    text::lines(lines).filter_map(|line| {
        let tab = line.bytes().rposition(|byte| byte == b'\t')?;
        Some((&line[..tab], line[tab + 1..].parse().ok()?))
    })
}

mod as_map {
    use super::{BTreeMap, Deserialize, Features, entries};

    pub(super) fn serialize<S: serde::Serializer>(lines: &str, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(entries(lines))
    }

    pub(super) fn deserialize<'de, D: serde::Deserializer<'de>>(
        from: D,
    ) -> Result<Box<str>, D::Error> {
        let counts = BTreeMap::<String, u32>::deserialize(from)?;
        Ok(Features::new(true, counts.into_iter().filter(|(name, _)| !name.contains('\n'))).counts)
    }
}

/// What only `runtally explore` keeps of a run. It is never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    /// The words of the answer, masked and in lower case. Each has a space on both sides.
    pub(crate) said: Option<String>,
    /// The words of the added lines, likewise. `None` when the change is not known in full.
    pub(crate) added: Option<String>,
    /// What each tool printed in all.
    pub(crate) output_bytes: BTreeMap<String, u64>,
}
