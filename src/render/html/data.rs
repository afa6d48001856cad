//! The runs and their evidence as JSON for the page's script, cut to the room that is left.
//!
//! Text that repeats is stored once and named by its place in `strings` or `excerpts`. The types
//! in `script/data.js` describe the same JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::json;

use super::view::MAX_WARNINGS;
use crate::render::words::layout::Layout;
use crate::render::words::{compared, outcome_title};
use crate::report::{CanaryState, Metric, Report, Run, TestOutcome};
use crate::text::{count, printable, shorten};

/// A factor with more values than this gets no filter.
const MAX_FILTER_VALUES: usize = 300;
const MAX_EXCERPT_CHARS: usize = 4000;
/// The runs may take this share of the room, so that some is left for their excerpts.
const RUNS_PERCENT: usize = 75;
/// For the markup around the filters and the notes on what was left out.
const SLACK_BYTES: usize = 2000;

#[derive(Default)]
pub(super) struct Data {
    /// Safe inside a `script` element.
    pub(super) json: String,
    pub(super) filters: Vec<Filter>,
    pub(super) left_out: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Filter {
    factor: String,
    /// Each value as JSON, which survives an attribute whatever it holds, and as it is shown.
    values: Vec<(String, String)>,
}

impl Data {
    /// `groups` are the places in `Report::groups` of the columns on the page, and each run gets a
    /// count for each of `features`. Runs are taken in `order` until `room` is used up.
    pub(super) fn new(
        layout: &Layout,
        groups: &[usize],
        features: Vec<&str>,
        order: &[usize],
        room: usize,
    ) -> Self {
        let report = layout.report;
        let factors = factor_values(report);
        let filters = filters(&factors);
        let mut encoder = Encoder::new(report, factors.into_keys().collect(), features);
        let head = embed(&head(layout, &encoder, groups));
        // Escaping for HTML can make a filter's text six times as long.
        let room = room.saturating_sub(head.len() + 6 * embed(&filters).len() + SLACK_BYTES);

        let (runs, runs_bytes) = encoder.runs(order, room / 100 * RUNS_PERCENT);
        let excerpts = encoder.excerpts.first_within(room.saturating_sub(runs_bytes));
        let mut left_out = Vec::new();
        if runs.len() < report.runs.len() {
            let (missing, all) = (report.runs.len() - runs.len(), count(report.runs.len(), "run"));
            left_out.push(format!("{missing} of {all} are counted but not listed: see runs.csv."));
        }
        if excerpts.len() < encoder.excerpts.json.len() {
            let missing = count(encoder.excerpts.json.len() - excerpts.len(), "excerpt");
            left_out.push(format!(
                "{missing}, whose files and lines are still given: see report.json."
            ));
        }
        let [runs, strings, excerpts] =
            [&runs, &encoder.strings.json, excerpts].map(|items| items.join(","));
        let json = format!(
            r#"{{"head":{head},"runs":[{runs}],"strings":[{strings}],"excerpts":[{excerpts}]}}"#
        );
        Self { json, filters, left_out }
    }
}

/// JSON with no `<`, so that nothing in it can end the element that holds it.
pub(super) fn embed(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .expect("plain data with string keys is valid JSON")
        .replace('<', "\\u003c")
}

fn head(layout: &Layout, encoder: &Encoder, groups: &[usize]) -> serde_json::Value {
    let report = layout.report;
    let compared = compared(&report.settings.by);
    let baseline = layout.arms().find(|arm| arm.is_baseline);
    let baseline = baseline.and_then(|arm| report.groups[arm.index].group.get(compared?));
    let settings = &report.settings;
    let behaviours = settings
        .behaviours
        .iter()
        .map(|one| json!({"name": one.name, "description": one.description, "judge": one.judge}));
    let metrics = settings
        .metrics
        .iter()
        .map(|Metric { name, title, unit, headline, .. }| {
            json!({"name": name, "title": title, "unit": unit, "headline": headline})
        });
    let outcomes = TestOutcome::ALL
        .iter()
        .map(|&one| json!({"name": one.name(), "title": outcome_title(one)}));
    let warnings = report.warnings.iter().take(MAX_WARNINGS).map(|one| &one.code);
    json!({
        "total": report.runs.len(),
        "hasExcerpts": !settings.no_excerpts,
        "by": settings.by,
        "compared": compared,
        "baseline": baseline,
        "factors": encoder.factors,
        "groups": groups.iter().map(|&place| &report.groups[place]).collect::<Vec<_>>(),
        "behaviours": behaviours.collect::<Vec<_>>(),
        "metrics": metrics.collect::<Vec<_>>(),
        "outcomes": outcomes.collect::<Vec<_>>(),
        "features": encoder.features,
        "canaries": settings.canaries,
        "states": CanaryState::ALL,
        "warnings": warnings.collect::<Vec<_>>(),
    })
}

fn factor_values(report: &Report) -> BTreeMap<&str, BTreeSet<&str>> {
    let names = report.runs.iter().flat_map(|run| run.factors.keys()).chain(&report.settings.by);
    let mut factors: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for name in names {
        factors.entry(name).or_default();
    }
    for (name, values) in &mut factors {
        values.extend(report.runs.iter().map(|run| run.factor(name)));
    }
    factors
}

fn filters(factors: &BTreeMap<&str, BTreeSet<&str>>) -> Vec<Filter> {
    let varying =
        factors.iter().filter(|(_, values)| (2..=MAX_FILTER_VALUES).contains(&values.len()));
    let option = |value: &&str| (embed(value), printable(&shorten(value, 80)).into_owned());
    varying
        .map(|(&factor, values)| Filter {
            factor: factor.to_owned(),
            values: values.iter().map(option).collect(),
        })
        .collect()
}

/// Orders the runs with each group's first, then each group's second, and so on. Any cut of this
/// order takes equally from every group.
pub(super) fn in_turn(layout: &Layout) -> Vec<usize> {
    let mut turns: Vec<(usize, usize)> =
        layout.arms().flat_map(|arm| arm.runs.iter().copied().enumerate()).collect();
    turns.sort_unstable();
    turns.into_iter().map(|(_, run)| run).collect()
}

#[derive(Serialize)]
struct Record<'a> {
    id: &'a str,
    /// The run's index in the order of the timelines.
    turn: usize,
    status: &'static str,
    /// Steps are missing, so its count of tool calls may be too low.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    undercounted: bool,
    outcome: TestOutcome,
    files: Vec<usize>,
    factors: Vec<usize>,
    /// A letter per behaviour: yes, no, unknown, unknown with a yes, or not applicable.
    verdicts: String,
    /// Pairs of a behaviour and why it is unknown.
    reasons: Vec<[usize; 2]>,
    canaries: Vec<Option<CanaryState>>,
    metrics: Vec<Option<f64>>,
    features: Vec<Option<u32>>,
    /// What it is evidence of, the file, the line and the excerpt.
    evidence: Vec<[usize; 4]>,
    notes: Vec<usize>,
    denied: Vec<usize>,
    warnings: &'a [usize],
}

struct Encoder<'a> {
    report: &'a Report,
    factors: Vec<&'a str>,
    features: Vec<&'a str>,
    /// The warnings that name each run.
    warnings: HashMap<&'a str, Vec<usize>>,
    strings: Pool<'a>,
    excerpts: Pool<'a>,
}

impl<'a> Encoder<'a> {
    fn new(report: &'a Report, factors: Vec<&'a str>, features: Vec<&'a str>) -> Self {
        let mut warnings: HashMap<&str, Vec<usize>> = HashMap::new();
        for (place, warning) in report.warnings.iter().take(MAX_WARNINGS).enumerate() {
            warning.runs.iter().for_each(|id| warnings.entry(id).or_default().push(place));
        }
        let (strings, excerpts) = Default::default();
        Self { report, factors, features, warnings, strings, excerpts }
    }

    /// Encodes runs until `room` is used up. Returns them in the report's order, with their size.
    fn runs(&mut self, order: &[usize], room: usize) -> (Vec<String>, usize) {
        let mut records = BTreeMap::new();
        let mut bytes = 0;
        for (turn, &place) in order.iter().enumerate() {
            if bytes + self.strings.bytes >= room {
                break;
            }
            let record = self.record(&self.report.runs[place], turn);
            bytes += record.len() + 1;
            records.insert(place, record);
        }
        (records.into_values().collect(), bytes + self.strings.bytes)
    }

    fn record(&mut self, run: &'a Run, turn: usize) -> String {
        let Self { report, factors, features, warnings, strings, excerpts } = self;
        let settings = &report.settings;
        let evidence =
            run.evidence.iter().flat_map(|(key, all)| all.iter().map(move |one| (key, one)));
        embed(&Record {
            id: &run.id,
            turn,
            status: run.status.name(),
            undercounted: run.undercounts("tool_calls"),
            outcome: run.test_outcome,
            files: [&run.transcript]
                .into_iter()
                .chain(&run.diff)
                .map(|file| strings.place(file))
                .collect(),
            factors: factors.iter().map(|factor| strings.place(run.factor(factor))).collect(),
            verdicts: settings
                .behaviours
                .iter()
                .map(|behaviour| letter(run, &behaviour.name))
                .collect(),
            reasons: run
                .unknown
                .iter()
                .map(|(name, reason)| [strings.place(name), strings.place(reason)])
                .collect(),
            canaries: settings
                .canaries
                .iter()
                .map(|phrase| run.canaries.get(phrase).copied().flatten())
                .collect(),
            metrics: settings.metrics.iter().map(|metric| run.metrics.get(&metric.name)).collect(),
            features: features.iter().map(|feature| run.feature(feature)).collect(),
            evidence: evidence
                .map(|(key, one)| {
                    [
                        strings.place(key),
                        strings.place(&one.file),
                        one.line as usize,
                        excerpts.place(&one.excerpt),
                    ]
                })
                .collect(),
            notes: run.problems.iter().map(|problem| strings.place(&problem.message)).collect(),
            denied: run.denied.iter().map(|call| strings.place(call)).collect(),
            warnings: warnings.get(run.id.as_str()).map_or(&[], Vec::as_slice),
        })
    }
}

fn letter(run: &Run, behaviour: &str) -> char {
    match (run.counted(behaviour), run.behaviours.get(behaviour)) {
        (Some(true), _) => 'y',
        (Some(false), _) => 'n',
        (None, Some(Some(true))) => 's',
        (None, _) if run.not_applicable.contains(behaviour) => 'a',
        (None, _) => 'u',
    }
}

/// Distinct texts as JSON, in the order of their first use.
#[derive(Default)]
struct Pool<'a> {
    places: HashMap<&'a str, usize>,
    json: Vec<String>,
    bytes: usize,
}

impl<'a> Pool<'a> {
    fn place(&mut self, text: &'a str) -> usize {
        *self.places.entry(text).or_insert_with(|| {
            let json = embed(&shorten(text, MAX_EXCERPT_CHARS));
            self.bytes += json.len() + 1;
            self.json.push(json);
            self.json.len() - 1
        })
    }

    fn first_within(&self, room: usize) -> &[String] {
        let mut bytes = 0;
        let fitting = self.json.iter().take_while(|json| {
            bytes += json.len() + 1;
            bytes <= room
        });
        &self.json[..fitting.count()]
    }
}
