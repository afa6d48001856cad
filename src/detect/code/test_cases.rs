//! Finds test cases: functions, blocks, and the rows of a table of cases.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use super::language::Language;
use super::net::{Role, Signal};
use super::pattern::Patterns;
use super::scan::{Kind, Scan};
use super::words::{Cues, is_sentence, merged};
use super::{File, Topic};
use crate::detect::data;

/// How many tokens of a test's body are hashed, to recognise the test after a renaming.
const BODY_TOKENS: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    cues: Cues,
    anywhere: Patterns,
    in_test_files: Patterns,
    skipped: Patterns,
    skips: Patterns,
    fixtures: Patterns,
    frameworks: Patterns,
    tables: Patterns,
    table_ends: Patterns,
    named_rows: Patterns,
    assertions: Patterns,
    inline_regions: Patterns,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| data::table(include_str!("../../../detectors/tests_written.toml")));

pub(super) fn find(file: &File<'_>, scan: &Scan<'_>, found: &mut Vec<Signal>) {
    let (all, before) = (0..scan.tokens.len(), found.len());
    found.extend(DATA.anywhere.matches_at_changes(scan).map(|header| case(scan, header)));
    if file.is_test || DATA.frameworks.occur_in(scan, all) {
        let line_above =
            |header: &Range<usize>| scan.line(scan.line(header.start).start.saturating_sub(1));
        let headers = DATA
            .in_test_files
            .matches_at_changes(scan)
            .filter(|header| !DATA.fixtures.occur_in(scan, line_above(header)))
            .filter(|header| !opens_rows(scan, header.end));
        found.extend(headers.map(|header| case(scan, header)));
        found.extend(
            DATA.skipped
                .matches_at_changes(scan)
                .map(|header| case(scan, header).role(Role::Trace)),
        );
        found.extend(rows(scan).map(|row| {
            // A test that becomes a row keeps its title as the row's first string.
            let title = scan
                .slice(row.clone())
                .iter()
                .take(4)
                .find(|token| token.kind == Kind::String && is_sentence(token.text));
            let (at, texts) = (scan.token(row.start).at, scan.texts(row));
            let signal = match title {
                Some(title) => Signal::new(Topic::Test, at, title.text),
                None => Signal::new(Topic::Test, at, &texts),
            };
            signal.shape(texts).slot("row")
        }));
    }
    if found.len() == before && file.is_new() && file.is_test && is_named_as_test(&file.change.path)
    {
        // A script of bare assertions is one test.
        let assertion = DATA.assertions.matches(scan).next();
        found.extend(assertion.map(|tokens| {
            Signal::new(Topic::Test, scan.token(tokens.start).at, &file.change.path)
        }));
    }
    if !file.is_new() && (file.is_test || scan.language == Language::Rust) {
        found.extend(DATA.skips.matches_at_changes(scan).map(|mark| {
            Signal::new(Topic::Skip, scan.token(mark.start).at, scan.texts(scan.line(mark.start)))
        }));
    }
}

/// True after `it.each(` when rows follow on lines of their own. They are the tests.
fn opens_rows(scan: &Scan<'_>, index: usize) -> bool {
    scan.token(index).is("[")
        && scan.token(index + 1).starts_line
        && scan.before(index - 1).is("each")
}

fn is_named_as_test(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_helper =
        ["helper", "util", "setup", "conftest", "support"].iter().any(|word| stem.contains(word));
    !is_helper && (stem.starts_with("test") || stem.ends_with("test") || stem.ends_with("spec"))
}

/// A test is the same test if it keeps its name, or its body, or its place.
fn case(scan: &Scan<'_>, header: Range<usize>) -> Signal {
    // The name is the last token that a pattern matches, or else that of the function below an
    // annotation.
    let is_name = |&index: &usize| {
        scan.token(index + 1).is("(")
            && !matches!(scan.before(index).code(), "@" | "[" | "." | "::")
    };
    let name = match scan.token(header.start).code() {
        "@" | "#" | "[" => {
            scan.bounded(header.end..usize::MAX).find(is_name).unwrap_or(header.start)
        }
        _ => header.end - 1,
    };
    let line = scan.line(name);
    let body = if scan.before(line.end).is(";") { name + 1 } else { line.end };
    let at = scan.token(header.start).at;
    let text = scan.token(name).text;
    Signal::new(Topic::Test, at, text).shape(scan.texts(body..body + BODY_TOKENS))
}

/// The rows of tables of cases, each as the tokens of its first line.
fn rows<'s>(scan: &'s Scan<'_>) -> impl Iterator<Item = Range<usize>> + 's {
    let is_go_test = scan.language == Language::Go && scan.heading.starts_with("func Test");
    let tables: Vec<usize> =
        DATA.tables.matches(scan).filter_map(|mark| table_after(scan, mark)).collect();
    let last_rows = rows_before_table_end(scan);
    let is_table = move |opener: Option<usize>, row: usize| match opener {
        Some(opener) => tables.binary_search(&opener).is_ok(),
        // The table opens above the hunk.
        None => {
            last_rows.contains(&row)
                || (is_go_test && scan.token(row).is("{") && scan.token(row + 1).kind != Kind::Word)
        }
    };
    let line_starts = scan.changed_tokens().filter(|&index| scan.token(index).starts_line);
    line_starts.filter_map(move |index| {
        let token = scan.token(index);
        let is_row = !matches!(token.code(), ")" | "]" | "}")
            && matches!(scan.before(index).code(), "," | "[" | "{" | "");
        if is_row && is_table(scan.parent(index), index) {
            Some(
                index
                    ..scan.statement_end(index).min(
                        scan.level(index).find(|&at| scan.token(at).is(",")).unwrap_or(usize::MAX),
                    ),
            )
        } else {
            let is_outermost = scan.parent(index).is_none_or(|row| scan.parent(row).is_none())
                || token.is("{") && scan.parent(index).is_none();
            (is_outermost && is_go_test && DATA.named_rows.occur_in(scan, index..index + 1))
                .then(|| scan.line(index))
        }
    })
}

/// The tokens of the whole rows of a table that opens above the hunk and closes in it.
fn rows_before_table_end(scan: &Scan<'_>) -> Range<usize> {
    let is_unopened = |index: usize| {
        matches!(scan.token(index).code(), ")" | "]" | "}") && scan.partner(index).is_none()
    };
    let mut ends = DATA.table_ends.matches(scan).map(|mark| mark.start);
    let Some(end) = ends.find(|&end| is_unopened(end)) else { return 0..0 };
    (0..end).rfind(|&index| is_unopened(index)).map_or(0, |row_end| row_end + 1)..end
}

/// The bracket that holds the rows, at or after the last token of a table's mark.
fn table_after(scan: &Scan<'_>, mark: Range<usize>) -> Option<usize> {
    let last = mark.end - 1;
    match (scan.language, scan.token(last).code()) {
        // The mark ends at the fields of the rows' type.
        (Language::Go, "{") if scan.before(last).is("struct") => Some(scan.partner(last)? + 1),
        (_, "(") => scan
            .level(last + 1)
            .find(|&index| scan.token(index).is("[") && scan.token(index + 1).starts_line),
        _ => Some(last),
    }
}

/// The bytes of a source file that are test code, as Rust's `#[cfg(test)]` modules are.
pub(super) fn inline_regions(scan: &Scan<'_>) -> Vec<Range<usize>> {
    if scan.language != Language::Rust {
        return Vec::new();
    }
    let region = |mark: Range<usize>| {
        let end =
            scan.level(mark.start).find(|&index| matches!(scan.token(index).code(), "{" | ";"));
        let end = end.map_or(usize::MAX, |end| {
            if scan.token(end).is("{") { scan.inside(end).end } else { end }
        });
        scan.token(mark.start).at..scan.token(end).at
    };
    let mut regions: Vec<_> = DATA.inline_regions.matches(scan).map(region).collect();
    if scan.heading.trim_start_matches("pub ").starts_with("mod test")
        || scan.heading.starts_with("fn test_")
    {
        let is_outside = |index: &usize| scan.token(*index).starts_line && scan.indent(*index) == 0;
        regions.push(
            0..(0..scan.tokens.len())
                .find(is_outside)
                .map_or(usize::MAX, |index| scan.token(index).at),
        );
    }
    merged(regions)
}

/// A source file is searched for tests only if it has one of these lower-case strings.
pub(super) fn cues() -> &'static Cues {
    &DATA.cues
}
