//! The report as JSON, with each run, cell and comparison on a line of its own, for `grep` and for diffs.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use crate::report::Report;

/// Items that are serialised side by side before they are written. So few fit in the processor's
/// cache, and each batch reuses the memory of the last.
const BATCH: usize = 512;

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // Named one by one, so that a new field cannot be forgotten here.
    let Report {
        schema,
        settings,
        runs,
        groups,
        cells,
        summaries,
        outcomes,
        flips,
        canaries,
        comparisons,
        metric_comparisons,
        differences,
        search,
        agreements,
        warnings,
    } = report;
    write!(out, "{{\n\"schema\": {schema},\n\"settings\": {}", serde_json::to_string(settings)?)?;
    list("runs", runs, out)?;
    list("groups", groups, out)?;
    list("cells", cells, out)?;
    list("summaries", summaries, out)?;
    list("outcomes", outcomes, out)?;
    list("flips", flips, out)?;
    list("canaries", canaries, out)?;
    list("comparisons", comparisons, out)?;
    list("metric_comparisons", metric_comparisons, out)?;
    list("differences", differences, out)?;
    write!(out, ",\n\"search\": {}", serde_json::to_string(search)?)?;
    list("agreements", agreements, out)?;
    list("warnings", warnings, out)?;
    out.write_all(b"\n}\n")
}

fn list<T: Serialize + Sync>(name: &str, items: &[T], out: &mut dyn Write) -> io::Result<()> {
    write!(out, ",\n\"{name}\": [")?;
    let mut is_first = true;
    for batch in items.chunks(BATCH) {
        let pieces: Vec<_> = batch.par_chunks(BATCH / 32).map(lines).collect();
        for piece in pieces {
            // Each line brings its own comma, which the first must not have.
            out.write_all(&piece?[usize::from(std::mem::take(&mut is_first))..])?;
        }
    }
    out.write_all(if items.is_empty() { b"]" } else { b"\n]" })
}

fn lines<T: Serialize>(items: &[T]) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        bytes.extend_from_slice(b",\n  ");
        serde_json::to_writer(&mut bytes, item)?;
    }
    Ok(bytes)
}
