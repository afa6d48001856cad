//! The methods paragraph: what was run, how it was counted and tested, and what was fixed
//! beforehand.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Finding;
use super::layout::Layout;
use crate::numbers::amount;
use crate::report::Unit;
use crate::report::{Report, Status};
use crate::text::{count, list, printable};

/// The most names that one list in the paragraph spells out.
const NAMED: usize = 6;

/// Plain text, which the caller escapes.
pub(crate) fn paragraph(layout: &Layout) -> String {
    let report = layout.report;
    let settings = &report.settings;
    let sentences = [
        Some(runs(layout)),
        (!settings.filters.is_empty())
            .then(|| format!("Only runs with {} were kept.", list(&settings.filters, NAMED))),
        settings.shard.map(|[shard, of]| format!("They are shard {shard} of {of}.")),
        versions(report),
        Some(cost(report)),
        Some(
            "Rates have Wilson 95% intervals and leave out the runs that could not have shown \
             either answer, which are given as unknown. Where those matter, the bounds that they \
             allow stand in place of the rate. Means leave out the runs that broke off."
                .to_owned(),
        ),
        judged(report),
        corrected(report),
        tests(report),
        Some(registration(report)),
        settings.no_excerpts.then(|| "All text from transcripts was left out.".to_owned()),
    ];
    printable(&sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")).into_owned()
}

fn runs(layout: &Layout) -> String {
    let report = layout.report;
    let statuses: Vec<String> = Status::ALL
        .iter()
        .map(|&status| (status, report.runs.iter().filter(|run| run.status == status).count()))
        .filter(|&(_, runs)| runs > 0)
        .map(|(status, runs)| match status {
            Status::Limit => format!("{runs} stopped by a limit"),
            _ => format!("{runs} {}", status.name()),
        })
        .collect();
    let statuses = match statuses.as_slice() {
        [_] if report.runs[0].status == Status::Complete => "all complete".to_owned(),
        _ => list(&statuses, NAMED),
    };
    let sizes = || report.groups.iter().map(|group| group.runs);
    let each = match (sizes().min(), sizes().max()) {
        _ if report.groups.len() < 2 => String::new(),
        (Some(least), Some(most)) if least < most => format!(" of {least} to {most}"),
        (_, most) => format!(" of {}", most.unwrap_or(0)),
    };
    let scorer = format!("runtally {}", report.settings.runtally);
    let by = match report.settings.by.as_slice() {
        [] => String::new(),
        by => format!(" by {}", list(by, NAMED)),
    };
    format!(
        "{} scored {} ({}), in {}{each}{by}{}.",
        scorer.trim_end(),
        count(report.runs.len(), "run"),
        statuses,
        count(report.groups.len(), "group"),
        if report.settings.guessed { ", guessed from the paths" } else { "" },
    )
}

fn versions(report: &Report) -> Option<String> {
    let mut clients = BTreeSet::new();
    let mut models = BTreeSet::new();
    for run in &report.runs {
        let known = |factor| Some(run.factor(factor)).filter(|value| *value != "unknown");
        clients.extend(known("client").map(|client| (client, known("client_version"))));
        models.extend(known("model"));
    }
    let clients: Vec<String> = clients
        .into_iter()
        .map(|(client, version)| {
            format!("{client} {}", version.unwrap_or("(version not recorded)"))
        })
        .collect();
    let parts: Vec<String> = [list(&clients, NAMED), list(&Vec::from_iter(models), NAMED)]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    (!parts.is_empty()).then(|| format!("The runs used {}.", parts.join(" with ")))
}

fn cost(report: &Report) -> String {
    let cost = report.settings.metrics.iter().find(|it| it.unit == Unit::Usd).map(|it| &it.name);
    let costs = || report.summaries.iter().filter(|summary| Some(&summary.metric) == cost);
    let total = amount(Unit::Usd, costs().map(|summary| summary.sum).sum());
    match costs().map(|summary| summary.n).sum() {
        0 => "No run records its cost.".to_owned(),
        recorded if recorded == report.runs.len() => format!("They cost {total} in all."),
        recorded => format!("The {} with a recorded cost came to {total}.", count(recorded, "run")),
    }
}

fn judged(report: &Report) -> Option<String> {
    let judged = || report.settings.behaviours.iter().filter(|behaviour| behaviour.judge.is_some());
    let judge = judged().next()?.judge.as_ref()?;
    let names: Vec<&str> = judged().map(|behaviour| behaviour.name.as_str()).collect();
    Some(format!(
        "A model ({judge}) judged {}, one run at a time and without being told the condition; a \
         yes had to quote the run.",
        list(&names, NAMED)
    ))
}

fn corrected(report: &Report) -> Option<String> {
    report.cells.iter().any(|cell| cell.corrected.is_some()).then(|| {
        "Corrected rates are prediction-powered estimates (PPI++), which take the labelled runs as \
         a random sample."
            .to_owned()
    })
}

fn tests(report: &Report) -> Option<String> {
    let mut used: BTreeMap<bool, BTreeSet<&str>> = BTreeMap::new();
    for finding in Finding::all(report) {
        used.entry(finding.is_metric).or_default().insert(&finding.contrast.test);
    }
    let parts: Vec<String> = used
        .into_iter()
        .map(|(is_metric, tests)| {
            let tests: Vec<String> = tests.into_iter().map(test_title).collect();
            format!("{} by {}", if is_metric { "means" } else { "rates" }, tests.join(" or "))
        })
        .collect();
    let family = match report.settings.primary.as_slice() {
        [] => "over all comparisons that vary".to_owned(),
        primary => {
            format!(
                "over the primary comparisons ({}), the rest being exploratory",
                list(primary, NAMED)
            )
        }
    };
    (!parts.is_empty()).then(|| {
        format!(
            "Groups were compared with the baseline, {}. P-values are two-sided, with Holm's \
             adjustment {family}; a difference is called more or less only if its adjusted p is \
             below 0.05, its interval excludes zero, and the unknown runs could not account for \
             it.",
            parts.join(", and ")
        )
    })
}

fn test_title(test: &str) -> String {
    match test {
        "fisher" => "Fisher's exact test with Newcombe's interval".to_owned(),
        "stratified_exact" => {
            "the stratified exact test with the Mantel-Haenszel difference".to_owned()
        }
        "cochran_mantel_haenszel" => "the Cochran-Mantel-Haenszel test".to_owned(),
        "permutation" => {
            "a studentised permutation test, checked against Welch's and inverted for the interval"
                .to_owned()
        }
        "welch" => "Welch's test with a correction for skew".to_owned(),
        "permutation_normal" => "the normal approximation to a permutation test".to_owned(),
        other => format!("the {} test", other.replace('_', " ")),
    }
}

fn registration(report: &Report) -> String {
    let Some(lock) = &report.settings.registration else {
        return "What is counted was not registered beforehand.".to_owned();
    };
    let changes = match lock.changes.as_slice() {
        [] => " and has not changed since".to_owned(),
        changes => format!("; since then, {} (post hoc)", list(changes, NAMED)),
    };
    let locked_at =
        lock.registered_at.parse::<jiff::Timestamp>().ok().map(jiff::Timestamp::as_second);
    let starts: Vec<i64> = report.runs.iter().filter_map(|run| run.setup.started_at).collect();
    let order = match starts.iter().filter(|&&start| Some(start) < locked_at).count() {
        0 if starts.is_empty() => {
            " The runs record no time, so the lock may be newer than they are.".to_owned()
        }
        0 => String::new(),
        earlier => {
            format!(" The lock is newer than {earlier} of {}.", count(report.runs.len(), "run"))
        }
    };
    format!("What is counted was registered at {}{changes}.{order}", lock.registered_at)
}
