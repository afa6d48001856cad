//! Scored runs in, one `Report` out: counts, comparisons and warnings.
//!
//! The tally is a pure function of the runs and the settings. It opens no file, and neither the
//! order of the runs nor the number of threads changes a byte, so that stored shards tally to the
//! same report as one score.

mod agreement;
mod compare;
mod corrected;
mod counts;
pub(crate) mod explore;
mod filter;
#[cfg(test)]
mod fixture;
mod layout;
mod offered;
mod order;
mod outcomes;
mod period;
pub(crate) mod power;
mod row;
pub(crate) mod search;
mod sentence;
mod short_names;
mod stats;
mod strata;
#[cfg(test)]
mod tests;
mod warnings;

use rayon::prelude::*;

pub(crate) use filter::Filter;

use crate::error::{Error, suggest};
use crate::report::{Report, Run, SCHEMA, Settings};
use layout::Layout;
use row::Row;

/// Makes a report of runs that were scored before, grouped and filtered as `settings` says.
///
/// # Errors
///
/// When a filter, `by`, `baseline` or `primary` names something that the runs lack, or no run is
/// left. A shard holds only some of the runs, so it may lack any of these but a measure.
pub fn tally(mut runs: Vec<Run>, mut settings: Settings) -> Result<Report, Error> {
    if runs.is_empty() && settings.shard.is_none() {
        return Err(Error::NoRuns(
            "there are no runs to tally; name a folder or a table that holds some".into(),
        ));
    }
    runs.par_sort_unstable_by(|a, b| (&a.id, &a.transcript).cmp(&(&b.id, &b.transcript)));
    check_primary(&settings)?;
    period::apply(&mut runs, &mut settings)?;
    short_names::expand(&runs, &mut settings);
    layout::check(&runs, &mut settings)?;
    filter::apply(&mut runs, &settings)?;
    outcomes::settle(&mut runs, &mut settings);

    let rows: Vec<Row> = runs.par_iter().map(|run| Row::new(run, &settings.behaviours)).collect();
    let layout = Layout::new(&rows, &settings);
    let pairs = layout.pairs();
    let count = || counts::count(&layout.arms, &settings);
    let ((mut report, found), compared) = rayon::join(
        || rayon::join(count, || search::in_records(&pairs, &rows)),
        || compare::compare(&pairs, &settings),
    );
    outcomes::add(&mut report, &layout.arms, &pairs, &settings);
    (report.differences, report.search) = found;
    report.agreements = agreement::agreements(&rows, &settings.behaviours);
    report.warnings =
        warnings::warnings(&rows, &layout, &pairs, &report.cells, &compared, &settings);
    (report.comparisons, report.metric_comparisons) = compared.into_comparisons();
    corrected::add(&mut report, &layout.arms, &pairs);

    // A default chosen from one shard's runs may not be the whole experiment's, so it must not be
    // stored.
    if settings.shard.is_none() {
        let is_chosen =
            settings.baseline.is_some() && settings.baseline.as_deref() == layout.baseline;
        if !is_chosen {
            settings.baseline_is_arbitrary = layout.lacks_a_control();
        }
        settings.baseline = layout.baseline.map(str::to_owned);
    }
    Ok(Report { schema: SCHEMA, settings, runs, ..report })
}

fn check_primary(settings: &Settings) -> Result<(), Error> {
    unknown_primaries(&settings.primary, settings).next().map_or(Ok(()), |(name, hint)| {
        Err(Error::new(format!(
            "`primary` names `{name}`, which is neither a behaviour nor a metric; {hint}"
        )))
    })
}

/// The names in `primary` that are no behaviour and no metric, each with what it may have meant.
pub(crate) fn unknown_primaries<'a>(
    primary: &'a [String],
    measures: &Settings,
) -> impl Iterator<Item = (&'a String, String)> {
    let known = || measures.measure_names();
    primary
        .iter()
        .filter(move |name| !known().any(|known| known == *name))
        .map(move |name| (name, suggest(name, known())))
}
