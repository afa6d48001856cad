//! The table of counts, cut to the lines that the rest of the report leaves for it.
//!
//! A few conditions get a column each. Many conditions or panels get a row each, under the measures
//! that matter most. What differs from the baseline is the last to be left out.

use super::grid::{self, Grid};
use super::{height, wrapped};
use crate::numbers::interval;
use crate::render::words::layout::{Arm, Layout, leading_arms};
use crate::render::words::tables::{Entry, Kind, POOLING_NOTE, Row, Table, alike_sentence};
use crate::render::words::{BOUNDS_NOTE, label};
use crate::report::TestOutcome;
use crate::text::{count, list, printable, shorten};

/// With more panels than this, each group gets a row.
const MAX_PANELS: usize = 3;
/// The lines that the notes under the table usually take.
const NOTE_LINES: usize = 5;
/// The table may take this many lines, however long the rest of the report is.
const LEAST_LINES: usize = 12;
/// Nor is a panel cut to fewer rows than this.
const LEAST_ROWS: usize = 4;

/// How much of an entry is printed, from most to least.
#[derive(Clone, Copy, PartialEq)]
enum Density {
    Wide,
    Compact,
    /// As `Compact`, but on two lines.
    Stacked,
    /// With no interval.
    Bare,
}

/// Every row of every panel.
pub(super) fn full(layout: &Layout) -> String {
    let mut text = String::new();
    for panel in &layout.panels {
        let table = Table::new(layout, panel, usize::MAX);
        let rows: Vec<&Row> = rows_of(&table).chain(&table.never_seen).collect();
        text += &by_column(&table, &rows, Density::Stacked).0;
    }
    let legend = legend(layout, &text);
    format!("{text}\n{}", wrapped("", &legend))
}

/// About `lines` lines: the table, then what it leaves out and how to read it.
pub(super) fn brief(layout: &Layout, lines: usize) -> String {
    let room = lines.saturating_sub(NOTE_LINES).max(LEAST_LINES);
    let mut shown = in_columns(layout, room).unwrap_or_else(|| in_rows(layout, room));
    let everything = Table::of(layout, &layout.panels, Vec::new());
    let mut notes: Vec<String> = everything.never_seen_sentence(3).into_iter().collect();
    // The most important rows come first, and one that several panels hide is named once.
    let mut named = std::collections::HashSet::new();
    shown.hidden.retain(|title| named.insert(title.clone()));
    let hidden_groups = layout.report.groups.len() - shown.groups;
    let hidden = [
        (!shown.hidden.is_empty()).then(|| list(&shown.hidden, 3)),
        (hidden_groups > 0).then(|| match shown.hidden_differing {
            0 => count(hidden_groups, "more group"),
            differing => {
                format!("{} ({differing} with a difference)", count(hidden_groups, "more group"))
            }
        }),
    ];
    let hidden: Vec<String> = hidden.into_iter().flatten().collect();
    notes.extend(
        (!hidden.is_empty()).then(|| format!("Use --all to see {}.", hidden.join(", and "))),
    );
    notes.push(legend(layout, &shown.text));
    format!("{}\n{}", shown.text, wrapped("", &notes.join(" ")))
}

/// A table as printed, and what it leaves out.
#[derive(Default)]
struct Shown {
    text: String,
    groups: usize,
    /// The titles of the rows that there was no room for.
    hidden: Vec<String>,
    /// How many of the groups that are left out differ from their baseline.
    hidden_differing: usize,
}

/// A table for each panel. `None` if they are too many or too wide, or would hide a difference.
fn in_columns(layout: &Layout, room: usize) -> Option<Shown> {
    if layout.panels.len() > MAX_PANELS {
        return None;
    }
    let mut shown = Shown { groups: layout.report.groups.len(), ..Shown::default() };
    for (place, panel) in layout.panels.iter().enumerate() {
        let mut table = Table::new(layout, panel, usize::MAX);
        table.fold_alike(layout);
        let own_room = room.saturating_sub(height(&shown.text)) / (layout.panels.len() - place);
        let ranked = ranked(layout, &table);
        let needed =
            ranked.iter().filter(|(_, row)| row.has_arrow() || layout.is_central(&row.name));
        let needed = needed.count();
        let mut kept = ranked.len().min(own_room.max(LEAST_ROWS));
        let text = loop {
            let rows = in_order(&ranked[..kept]);
            let (text, fits) = by_column(&table, &rows, Density::Bare);
            if !fits {
                return None;
            }
            let text = text + &alike_note(&rows);
            if kept <= LEAST_ROWS || height(&text) <= own_room {
                break text;
            }
            kept -= 1;
        };
        if layout.panels.len() > 2 && (needed > kept || height(&text) > own_room) {
            return None;
        }
        shown.text += &text;
        shown.hidden.extend(ranked[kept..].iter().map(|(_, row)| title(row)));
    }
    Some(shown)
}

/// One table with a row for each group, and as many measures as fit beside each other.
fn in_rows(layout: &Layout, room: usize) -> Shown {
    let mut max_groups = room - 2;
    loop {
        let groups = leading_arms(&layout.panels, max_groups);
        let mut table = Table::of(layout, &layout.panels, groups.clone());
        table.fold_alike(layout);
        let ranked = ranked(layout, &table);
        let grid = |kept: usize| by_row(layout, &groups, &in_order(&ranked[..kept]));
        let fitting = (1..=ranked.len()).take_while(|&kept| kept == 1 || grid(kept).fits_whole());
        let kept = fitting.last().unwrap_or(0);
        let text = format!("\n{}{}", grid(kept).render(), alike_note(&in_order(&ranked[..kept])));
        if max_groups > 2 && height(&text) > room {
            max_groups -= 1;
            continue;
        }
        let differing = layout.arms().filter(|arm| arm.differs()).count();
        return Shown {
            text,
            groups: groups.len(),
            hidden: ranked[kept..].iter().map(|(_, row)| title(row)).collect(),
            hidden_differing: differing - table.arms.iter().filter(|arm| arm.differs()).count(),
        };
    }
}

fn alike_note(rows: &[&Row]) -> String {
    let sentence = alike_sentence(rows.iter().copied());
    sentence.map(|sentence| wrapped("", &shorten(&sentence, 190))).unwrap_or_default()
}

fn rows_of<'t>(table: &'t Table) -> impl Iterator<Item = &'t Row> {
    table.parts.iter().flat_map(|part| &part.rows)
}

/// The rows worth a line, the most important first. Each comes with its place in the table.
fn ranked<'t>(layout: &Layout, table: &'t Table) -> Vec<(usize, &'t Row)> {
    // The behaviours on tests already say how often tests passed or were not attempted.
    let repeats_a_behaviour = |row: &Row| {
        let repeated = [TestOutcome::Passed, TestOutcome::None, TestOutcome::Unknown];
        row.kind == Kind::Outcome && repeated.iter().any(|outcome| outcome.name() == row.name)
    };
    let mut rows: Vec<&Row> =
        rows_of(table).filter(|row| row.is_notable(layout) && !repeats_a_behaviour(row)).collect();
    let behaviours = rows.iter().take_while(|row| row.kind == Kind::Behaviour).count();
    rows[..behaviours].sort_by_cached_key(|row| {
        let spread = std::cmp::Reverse(spread(row, &table.arms));
        (!layout.is_central(&row.name), !row.has_arrow(), spread)
    });
    let first_metric = rows.iter().position(|row| row.kind == Kind::Metric);
    let mut rows: Vec<(usize, &Row)> = rows.into_iter().enumerate().collect();
    rows.sort_by_cached_key(|&(place, row)| match row.kind {
        _ if layout.is_central(&row.name) => 0,
        _ if row.has_arrow() => 1,
        _ if Some(place) == first_metric => 2,
        Kind::Canary => 2,
        Kind::Behaviour if spread(row, &table.arms) >= 20 => 3,
        Kind::Metric => 4,
        Kind::Behaviour => 5,
        Kind::Outcome => 6,
    });
    rows
}

fn in_order<'t>(rows: &[(usize, &'t Row)]) -> Vec<&'t Row> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|&(place, _)| place);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// How many points apart a behaviour's rates lie. Of bounds, only what they leave certain counts.
fn spread(row: &Row, arms: &[&Arm]) -> usize {
    let cells = || arms.iter().filter_map(|arm| arm.cells.get(row.name.as_str()));
    let highest = cells().map(|cell| cell.possible_rates()[0]).fold(0.0, f64::max);
    let lowest = cells().map(|cell| cell.possible_rates()[1]).fold(1.0, f64::min);
    (100.0 * (highest - lowest)).round() as usize
}

/// A column for each arm, in the fullest form that fits, or else in the form `tightest`. Also tells
/// whether all columns stand side by side.
fn by_column(table: &Table, rows: &[&Row], tightest: Density) -> (String, bool) {
    let grid = |density: Density| {
        let runs = table.arms.iter().map(|arm| arm.runs.len().to_string());
        let runs = grid::Row { title: "runs".to_owned(), cells: runs.collect() };
        let rows = rows.iter().map(|row| grid::Row {
            title: title(row),
            cells: (0..table.arms.len())
                .map(|at| entry(row, at, table.arms[at], density))
                .collect(),
        });
        Grid {
            corner: table.heading.to_owned(),
            headings: table.arms.iter().map(|arm| arm.name.clone()).collect(),
            rows: [runs].into_iter().chain(rows).collect(),
        }
    };
    let fitting = [Density::Wide, Density::Compact].into_iter().map(grid).find(Grid::fits);
    let grid = fitting.unwrap_or_else(|| grid(tightest));
    (format!("\n{}", grid.render()), grid.fits())
}

fn by_row(layout: &Layout, groups: &[&Arm], measures: &[&Row]) -> Grid {
    let by = &layout.report.settings.by;
    let row = |(at, arm): (usize, &&Arm)| {
        let entries = measures.iter().map(|row| entry(row, at, arm, Density::Bare));
        grid::Row {
            title: label(&layout.report.groups[arm.index].group, by),
            cells: [arm.runs.len().to_string()].into_iter().chain(entries).collect(),
        }
    };
    Grid {
        corner: printable(&by.join(" / ")).into_owned(),
        headings: ["runs".to_owned()]
            .into_iter()
            .chain(measures.iter().map(|it| title(it)))
            .collect(),
        rows: groups.iter().enumerate().map(row).collect(),
    }
}

/// A row's title, which says what kind of row it is.
fn title(row: &Row) -> String {
    match row.kind {
        Kind::Behaviour => row.title.clone(),
        Kind::Metric => format!("mean {}", row.title),
        Kind::Outcome => format!("last test: {}", row.title),
        Kind::Canary => format!("{}: {}", printable(&row.name), row.title),
    }
}

/// The entry of `row` for `arm`, which is at this place among the table's arms.
fn entry(row: &Row, at: usize, arm: &Arm, density: Density) -> String {
    let entry = &row.entries[at];
    let Entry { value, detail, arrow, change, .. } = entry;
    let star = if entry.misleads { "*" } else { "" };
    let (main, aside) = match (row.kind, density) {
        (Kind::Metric, _) => {
            let is_full = matches!(density, Density::Wide | Density::Stacked) && entry.known > 1;
            let main = format!("{value}{star} {change}").trim_end().to_owned();
            (main, if is_full { format!("({detail})") } else { String::new() })
        }
        (_, Density::Bare) if entry.is_bounds => (format!("{detail}{arrow}"), String::new()),
        (_, Density::Bare) => (format!("{value}{star}{arrow}"), String::new()),
        _ => {
            let cell = arm.cells.get(row.name.as_str()).filter(|it| it.rate().is_some());
            let short = cell.filter(|_| row.kind == Kind::Behaviour && density != Density::Wide);
            (format!("{value}{star}{arrow}"), short.map_or(detail.clone(), |it| interval(it.ci)))
        }
    };
    let has_unknown = entry.unknown > 0 && entry.known > 0 && !entry.is_bounds;
    let has_others = entry.known + entry.unknown > 0;
    let pieces = [
        main,
        aside,
        if has_unknown { format!("+{}?", entry.unknown) } else { String::new() },
        match entry.not_applicable {
            runs if runs > 0 && has_others => format!("+{runs} n/a"),
            _ => String::new(),
        },
    ];
    let pieces: Vec<String> = pieces.into_iter().filter(|piece| !piece.is_empty()).collect();
    pieces.join(if density == Density::Stacked { "\n" } else { " " })
}

/// Explains the marks that `table` holds, and no others.
fn legend(layout: &Layout, table: &str) -> String {
    let has_interval =
        table.split_whitespace().any(|word| word.contains('–') && !word.contains(['[', '/']));
    let has_bounds = layout.report.cells.iter().any(|cell| cell.needs_bounds());
    let notes = [
        (has_interval, "Ranges are 95% intervals."),
        (table.contains(['▲', '▼']), "Arrows: more or less than the baseline."),
        (table.contains('?'), "?: unknown runs, which are not counted."),
        (table.contains("n/a"), "n/a: runs with no occasion to show it."),
        (table.contains('≥'), "≥: some of the work is not shown."),
        (has_bounds && table.contains('['), BOUNDS_NOTE),
        (["*▲", "*▼", "* ▲", "* ▼"].iter().any(|it| table.contains(it)), POOLING_NOTE),
    ];
    notes.iter().filter(|note| note.0).map(|note| note.1).collect::<Vec<_>>().join(" ")
}
