//! Words the differences that nobody asked about.

use serde::Serialize;

use crate::report::{Difference, Report, Search};
use crate::text::{count, list, printable, quoted};

/// How many are shown unless all are asked for.
const TOP: usize = 5;

#[derive(Serialize)]
pub(crate) struct Section {
    pub(crate) title: &'static str,
    pub(crate) items: Vec<Item>,
    /// What was searched, and what was left out.
    pub(crate) note: String,
}

#[derive(Serialize)]
pub(crate) struct Item {
    /// Its place in the list of differences.
    pub(crate) index: usize,
    pub(crate) sentence: String,
    /// The arguments that make it a measure, quoted for a shell.
    pub(crate) flag: String,
}

/// `None` where there is nothing to compare.
pub(crate) fn section(report: &Report, all: bool) -> Option<Section> {
    let title = "Other differences, found by a search (exploratory)";
    Some(of(title, &report.differences, report.search.as_ref()?, all))
}

pub(crate) fn of(
    title: &'static str,
    differences: &[Difference],
    search: &Search,
    all: bool,
) -> Section {
    // The same feature in a second arm is less news than another feature.
    let is_repeat = |index: usize| {
        differences[..index].iter().any(|it| it.feature == differences[index].feature)
    };
    let mut shown: Vec<usize> = (0..differences.len()).collect();
    if !all {
        shown.truncate(40 * TOP);
        shown.sort_by_cached_key(|&index| is_repeat(index));
        shown.truncate(TOP);
    }
    let item = |&index: &usize| {
        let Difference { sentence, also, flag, .. } = &differences[index];
        let also = if all && !also.is_empty() {
            format!(" With it: {}.", list(also, 4))
        } else {
            String::new()
        };
        let flag = flag.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        Item { index, sentence: printable(&format!("{sentence}{also}")).into_owned(), flag }
    };
    let features = count(search.features, "feature");
    let mut note = match differences.len() - shown.len() {
        _ if differences.is_empty() && search.too_few_runs => {
            "Too few runs share a task and have known steps, so nothing can be found.".to_owned()
        }
        _ if differences.is_empty() => format!("None stands out from chance among {features}."),
        0 => format!(
            "Searched: {features}. To confirm one, make new runs and score them with its flag."
        ),
        more => format!(
            "`runtally explore` shows {more} more. To confirm one, make new runs and score them with its flag."
        ),
    };
    if search.left_out > 0 {
        note += &format!(" Left out: {} with missing steps.", count(search.left_out, "run"));
    }
    Section { title, items: shown.iter().map(item).collect(), note }
}
