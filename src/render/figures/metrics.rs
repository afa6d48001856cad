//! Cost, time and tokens per condition, with every run as a point.

use super::axis::Axis;
use super::canvas::Canvas;
use super::caption;
use super::scene::Scene;
use super::trellis::{self, Glyph, Mark, Plot, Section};
use crate::numbers::amount;
use crate::render::words::layout::{Arm, CANARY_METRIC};
use crate::report::{Status, Summary};

/// The points that the plots of one metric may hold between them.
const MAX_POINTS: usize = 2500;

pub(super) fn compose(scene: &Scene) -> Option<Canvas> {
    let headline = scene.report.settings.metrics.iter().filter(|metric| metric.headline);
    let names: Vec<&str> = headline.map(|metric| metric.name.as_str()).collect();
    let sections = Section::per_panel(scene, |arms| {
        names.iter().filter_map(|name| plot(scene, arms, name)).collect()
    });
    if sections.is_empty() {
        return None;
    }
    let title = format!("Metrics per run, {}", caption::scope(scene));
    let explanation = "Each point is a run. The bar and the number give the mean. Input tokens \
                       include cached ones.";
    let mut canvas = scene.canvas(scene.width, &title, explanation);
    let plots_left_out =
        trellis::draw(&mut canvas, &sections, if sections.len() > 2 { 4 } else { 2 });
    Some(canvas.with_notes([
        caption::arrow_note(scene, &names),
        caption::unknown_note(sections.iter().any(Section::has_aside)),
        (sections.len() > 1).then(|| "Each plot has its own scale.".to_owned()),
        points_note(scene, &names),
        caption::selection_note(scene),
        plots_left_out,
    ]))
}

/// One metric's runs, or `None` when none of them records it.
pub(super) fn plot(scene: &Scene, arms: &[Arm], metric: &str) -> Option<Plot> {
    Some(Plot {
        title: scene.title(metric),
        axis: axis(scene, arms.iter(), metric)?,
        captions: Vec::new(),
        marks: arms.iter().map(|arm| mark(scene, arm, metric)).collect(),
    })
}

/// A scale that holds every point of the arms, or `None` when they have none.
pub(super) fn axis<'a>(
    scene: &Scene,
    arms: impl Iterator<Item = &'a Arm<'a>>,
    metric: &str,
) -> Option<Axis> {
    let values: Vec<f64> = arms.flat_map(|arm| values(scene, arm, metric)).collect();
    let high = values.iter().copied().reduce(f64::max)?;
    let least = values.iter().copied().fold(high, f64::min);
    // An instruction file is small beside the rest of the first request, and would not show on a
    // scale from zero.
    let low = least.min(if metric == CANARY_METRIC { 0.9 * high } else { 0.0 });
    Some(Axis::metric(scene.layout.metric(metric).unit, low, high))
}

/// Says which runs have no point.
pub(super) fn points_note(scene: &Scene, metrics: &[&str]) -> Option<String> {
    let most = points_per_row(scene);
    let thinned = scene.layout.arms().any(|arm| arm.runs.len() > most).then(|| {
        format!(
            "A row of more than {most} runs shows {most}, evenly spaced by rank from least \
             to greatest; its mean is of all."
        )
    });
    let summaries = || {
        scene
            .layout
            .arms()
            .flat_map(|arm| metrics.iter().filter_map(|name| arm.summaries.get(name)))
    };
    let broken = summaries().any(|summary| leaves_runs_out(summary)).then(|| {
        "A run that broke off counts as unknown, since its total covers only part of the work."
            .to_owned()
    });
    let bounded = summaries().any(|summary| summary.is_lower_bound()).then(|| {
        "≥ marks a mean that may be too low, since some of the work is not shown.".to_owned()
    });
    caption::sentences([broken, bounded, thinned])
}

fn leaves_runs_out(summary: &Summary) -> bool {
    summary.shown().n < summary.n
}

/// The values of the runs that the shown mean covers.
fn values(scene: &Scene, arm: &Arm, metric: &str) -> Vec<f64> {
    let only_finished = arm.summaries.get(metric).is_some_and(|summary| leaves_runs_out(summary));
    let runs = arm.runs.iter().map(|&run| &scene.report.runs[run]);
    runs.filter(|run| !only_finished || matches!(run.status, Status::Complete | Status::Limit))
        .filter_map(|run| run.metrics.get(metric))
        .collect()
}

pub(super) fn mark(scene: &Scene, arm: &Arm, metric: &str) -> Mark {
    let Some(summary) = arm.summaries.get(metric) else { return Mark::unknown(arm.runs.len()) };
    let (shown, at_least) = (summary.shown(), if summary.is_lower_bound() { "≥" } else { "" });
    let values = thinned(values(scene, arm, metric), points_per_row(scene));
    let mean = at_least.to_owned() + &amount(scene.layout.metric(metric).unit, shown.mean);
    Mark {
        glyph: Glyph::Points { values, mean: shown.mean },
        texts: vec![
            caption::value(scene, arm, metric, mean),
            caption::unknown(arm.runs.len().saturating_sub(shown.n)),
        ],
    }
}

fn points_per_row(scene: &Scene) -> usize {
    let rows: usize = scene.layout.panels.iter().map(|panel| panel.arms.len()).sum();
    (MAX_POINTS / rows.max(1)).clamp(20, 500)
}

/// At most `most` values in order, which keep the extremes and the shape of the whole.
fn thinned(mut values: Vec<f64>, most: usize) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    if values.len() <= most {
        return values;
    }
    (0..most).map(|rank| values[rank * (values.len() - 1) / (most - 1)]).collect()
}
