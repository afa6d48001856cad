use rayon::prelude::*;

use super::fixture::{Experiment, break_off, strings};
use crate::report::{CanaryState, Direction, Features, Problem, Report, Run, TestOutcome};

fn rows(report: &Report) -> Vec<String> {
    let row = |group: &crate::report::Group| {
        report.settings.by.iter().map(|by| &*group[by]).collect::<Vec<_>>().join("/")
    };
    report.groups.iter().map(|size| format!("{} {}", row(&size.group), size.runs)).collect()
}

fn study() -> Experiment {
    Experiment::new(&[
        ("line-10/ui/opus", 1, 2),
        ("line-2/ui/sonnet", 3, 3),
        ("no-file/ui/opus", 0, 4),
        ("no-file/cache/sonnet", 1, 5),
    ])
}

fn filtered(filters: &[&str]) -> Experiment {
    study().set(|settings| settings.filters = strings(filters))
}

fn with_cost(experiment: Experiment, prefix: &str, from: f64) -> Experiment {
    experiment.edit(prefix, |run, at| run.metrics.cost_usd = Some(from + at as f64 / 100.0))
}

#[test]
fn the_baseline_leads_and_the_rest_follow_in_natural_order() {
    let report = study().report();
    assert_eq!(rows(&report), ["no-file 9", "line-2 3", "line-10 2"]);
    assert_eq!(
        (report.settings.by, report.settings.baseline),
        (strings(&["condition"]), Some("no-file".into()))
    );
    let report = Experiment::new(&[("v10", 0, 1), ("v9", 0, 1)]).report();
    assert_eq!(rows(&report), ["v9 1", "v10 1"]);
}

#[test]
fn without_condition_the_first_factor_is_compared() {
    let by_model = study()
        .set(|it| (it.by, it.baseline) = (strings(&["model", "model"]), Some("no-file".into())));
    let report = by_model.report();
    assert_eq!(rows(&report), ["opus 6", "sonnet 8"]);
    assert_eq!(report.comparisons[0].contrast.baseline["model"], "opus");
    assert!(!report.comparisons[0].contrast.sentence.contains("also differ"));
}

#[test]
fn a_row_is_compared_with_the_baseline_that_shares_its_other_factors() {
    let cells =
        [("base/a", 0, 4), ("base/b", 4, 4), ("new/a", 1, 4), ("new/b", 1, 4), ("new/c", 1, 4)];
    let report = Experiment::new(&cells).set(|it| it.by = strings(&["task", "condition"])).report();
    let found = report
        .comparisons
        .iter()
        .map(|it| (&*it.contrast.baseline["task"], it.contrast.difference));
    assert_eq!(found.collect::<Vec<_>>(), [("a", 0.25), ("b", -0.75)]);
}

#[test]
fn filters_on_one_name_are_alternatives_and_on_two_are_both_required() {
    let check = |filters: &[&str], expected: &[&str]| {
        assert_eq!(rows(&filtered(filters).report()), expected)
    };
    check(&["condition=line-2", "condition=line-10"], &["line-2 3", "line-10 2"]);
    check(&["task=ui", "x=false"], &["no-file 4", "line-10 1"]);
    check(
        &["status=complete", "status=limit", "format=claude-stream", "task = cache"],
        &["no-file 5"],
    );
}

#[test]
fn a_guessed_condition_may_be_named_without_its_role() {
    let asking = |conditions: [&str; 3], guessed: bool| {
        Experiment::new(&conditions.map(|name| (name, 1, 2))).set(|it| {
            (it.guessed, it.baseline) = (guessed, Some("nano".into()));
            it.filters = strings(&["condition=nano", "condition=gpt5-output"]);
        })
    };
    let job = ["gpt5-output", "nano-output", "nano-cam-output"];
    assert_eq!(rows(&asking(job, true).report()), ["nano-output 2", "gpt5-output 2"]);
    let exact = asking(["gpt5-output", "nano-output", "nano"], true).report();
    assert_eq!(rows(&exact), ["nano 2", "gpt5-output 2"]);
    for unclear in [asking(job, false), asking(["gpt5-output", "nano-output", "nano-raw"], true)] {
        assert!(unclear.error().contains("baseline `nano`"));
    }
}

#[test]
fn tool_calls_of_a_run_with_missing_steps_are_a_lower_bound() {
    // The runs of `new` show far fewer calls, and those of one condition have missing steps.
    let lacking_in = |condition: &'static str| {
        let experiment = Experiment::new(&[("base", 0, 8), ("new", 0, 8)]).edit("", |run, at| {
            run.metrics.tool_calls = Some(if at < 8 { 20 } else { 2 } + at as u64 % 2);
            run.metrics.cost_usd = Some(1.0);
            let is_whole = !run.id.starts_with(condition);
            run.features = Some(Features::new(is_whole, [("tool:Bash", 1)]));
        });
        let report = experiment.report();
        let bounds = report.summaries.iter().filter(|it| it.is_lower_bound());
        let bounds: Vec<_> = bounds.map(|it| (&*it.group["condition"], &*it.metric)).collect();
        assert_eq!(bounds, [(condition, "tool_calls")]);
        report.metric_comparisons.into_iter().find(|it| it.metric == "tool_calls").unwrap().contrast
    };
    assert_eq!(lacking_in("base").direction, Direction::Less);
    let unsettled = lacking_in("new");
    assert_eq!((unsettled.direction, unsettled.difference), (Direction::CannotTell, -18.0));
    assert!(unsettled.brief.contains("the missing steps could account"), "{}", unsettled.brief);
}

#[test]
fn a_baseline_that_a_filter_leaves_out_gives_way() {
    let experiment = filtered(&["condition=line-2"]).set(|it| it.baseline = Some("no-file".into()));
    assert_eq!(experiment.report().settings.baseline.unwrap(), "line-2");
}

#[test]
fn filtered_runs_tally_again_to_the_same_report() {
    let report = filtered(&["condition=no-file", "condition=line-2", "task=cache"]).report();
    assert_eq!(
        Experiment { runs: report.runs.clone(), settings: report.settings.clone() }.report(),
        report
    );
}

#[test]
fn a_typo_is_refused_with_the_way_out() {
    for (experiment, expected) in [
        (filtered(&["tsak=ui"]), "did you mean `task`?"),
        (filtered(&["task=cahce"]), "did you mean `cache`?"),
        (filtered(&["x=ture"]), "did you mean `true`?"),
        (filtered(&["status=completed"]), "did you mean `complete`?"),
        (filtered(&["task"]), "is not NAME=VALUE"),
        (
            filtered(&["task=cache", "model=opus"]),
            "no run passes --where task=cache --where model=opus",
        ),
        (study().set(|it| it.by = strings(&["modle"])), "did you mean `model`?"),
        (study().set(|it| it.baseline = Some("nofile".into())), "did you mean `no-file`?"),
        (study().set(|it| it.primary = strings(&["cost"])), "did you mean `cost_usd`?"),
        (Experiment::default(), "no runs"),
    ] {
        let message = experiment.error();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_shard_may_lack_anything_and_stores_no_default_baseline() {
    let shard = || study().set(|it| it.shard = Some([1, 9]));
    assert_eq!(shard().report().settings.baseline, None);
    let lacking = shard().set(|it| {
        (it.by, it.filters, it.baseline) =
            (strings(&["size"]), strings(&["task=docs"]), Some("base".into()));
    });
    let report = lacking.report();
    assert_eq!((report.runs.len(), report.settings.baseline), (0, Some("base".into())));
}

#[test]
fn a_hit_in_a_run_that_broke_off_stays_out_of_the_rate() {
    let mut experiment = Experiment::new(&[("a", 3, 10)]);
    experiment.runs[2..].iter_mut().for_each(break_off);
    let cell = experiment.report().cells.remove(0);
    assert_eq!((cell.yes, cell.n, cell.unknown, cell.unknown_yes), (2, 2, 8, 1));
}

#[test]
fn a_side_with_no_known_verdict_is_not_compared() {
    let report = Experiment::sound().edit("new", |run, _| break_off(run)).report();
    assert_eq!((report.cells[1].ci, report.comparisons), ([0.0, 1.0], vec![]));
}

#[test]
fn summaries_outcomes_and_canaries_cover_the_runs_that_record_them() {
    let experiment = Experiment::new(&[("a", 0, 5)]).set(|it| it.canaries = strings(&["K"])).edit(
        "a",
        |run, at| {
            run.metrics.turns = [Some(9), Some(1), None, Some(2), Some(4)][at];
            run.test_outcome = if at < 2 { TestOutcome::Passed } else { TestOutcome::None };
            run.canaries.insert("K".into(), (at > 0).then_some(CanaryState::Loaded));
        },
    );
    let report = experiment.report();
    let found: Vec<_> = report
        .summaries
        .iter()
        .map(|it| (it.n, [it.mean, it.median, it.min, it.max, it.sum]))
        .collect();
    assert_eq!(found, [(4, [4.0, 3.0, 1.0, 9.0, 16.0])]);
    assert_eq!(
        report.outcomes[0].counts,
        [(TestOutcome::Passed, 2), (TestOutcome::None, 3)].into()
    );
    assert_eq!(
        (report.canaries[0].counts[&CanaryState::Loaded], report.canaries[0].unknown),
        (4, 1)
    );
}

#[test]
fn only_shared_tasks_and_models_are_strata() {
    let check = |cells: &[(&str, usize, usize)], test: &str, difference: f64, words: &str| {
        let found = Experiment::new(cells).report().comparisons.remove(0).contrast;
        assert_eq!((&*found.test, found.difference), (test, difference));
        assert!(found.sentence.contains(words), "{}", found.sentence);
    };
    let reversed_if_pooled = [("base/a", 0, 2), ("base/b", 4, 8), ("new/a", 2, 8), ("new/b", 2, 2)];
    check(&reversed_if_pooled, "stratified_exact", 0.375, "within tasks;");
    let models = [("base/t/a", 0, 4), ("base/t/b", 1, 4), ("new/t/a", 2, 4), ("new/t/b", 3, 4)];
    check(&models, "stratified_exact", 0.5, "within models;");
    check(
        &[("base/a", 1, 4), ("base/b", 4, 4), ("new/a", 2, 4)],
        "fisher",
        0.25,
        "2/4 against 1/4 on the tasks where both have known runs",
    );
    check(&[("base/t/a", 1, 4), ("new/t/b", 2, 4)], "fisher", 0.25, "also differ in their models");
    assert!(Experiment::new(&[("base/a", 0, 9), ("new/b", 9, 9)]).report().comparisons.is_empty());
}

#[test]
fn runs_that_broke_off_make_no_stratum() {
    let cells = [("base/t/a", 1, 4), ("new/t/b", 2, 4), ("base/t", 0, 1), ("new/t", 0, 1)];
    let cut = |run: &mut Run, _| break_off(run);
    let report = Experiment::new(&cells).edit("base/t/0", cut).edit("new/t/0", cut).report();
    assert_eq!(report.comparisons[0].contrast.difference, 0.25);
}

#[test]
fn a_run_that_broke_off_does_not_make_its_arm_look_cheap() {
    let experiment = with_cost(with_cost(Experiment::sound(), "base", 1.0), "new", 1.0).edit(
        "new/ui/opus/0",
        |run, _| {
            break_off(run);
            run.metrics.cost_usd = Some(0.0);
        },
    );
    assert!((experiment.report().metric_comparisons[0].contrast.difference - 0.005).abs() < 1e-9);
}

#[test]
fn holm_spans_what_varies_or_else_the_primary_and_the_rest_apart() {
    let factors = |primary: &[&str]| {
        let experiment = with_cost(with_cost(Experiment::sound(), "base", 1.0), "new", 2.0);
        let experiment =
            experiment.with_behaviour("y").with_behaviour("never").edit("", |run, _| {
                run.behaviours
                    .extend([("y".into(), run.behaviours["x"]), ("never".into(), Some(false))]);
            });
        let report = experiment.set(|it| it.primary = strings(primary)).report();
        [&report.comparisons[0].contrast, &report.metric_comparisons[0].contrast]
            .map(|it| ((it.p_adjusted / it.p).round(), it.exploratory))
    };
    assert_eq!(factors(&[]), [(2.0, false), (3.0, false)]);
    assert_eq!(factors(&["x"]), [(1.0, false), (2.0, true)]);
}

#[test]
fn a_p_of_exactly_the_level_settles_nothing() {
    let found =
        Experiment::new(&[("base", 0, 19), ("new", 1, 1)]).report().comparisons.remove(0).contrast;
    assert_eq!((found.p_adjusted, found.direction), (0.05, Direction::CannotTell));
}

#[test]
fn sentences_say_more_less_or_cannot_tell() {
    let check = |cells: &[(&str, usize, usize)], expected: &str| {
        assert_eq!(Experiment::new(cells).report().comparisons[0].contrast.sentence, expected);
    };
    check(
        &[("base", 10, 10), ("new", 0, 10)],
        "x occurs less often in new than in base, at 0/10 against 10/10 \
         (−100 points, 95% CI −100 to −61; adjusted p < 0.001).",
    );
    check(
        &[("base", 2, 10), ("new", 0, 10)],
        "x: cannot tell new from base, at 0/10 against 2/10 (−20 points, 95% CI −51 to +11; \
         adjusted p = 0.47); tested alone, these runs would find a rise of 68 points at 80% \
         power.",
    );
    check(
        &[("base", 0, 3), ("new", 3, 3)],
        "x: cannot tell new from base, at 3/3 against 0/3 (+100 points, 95% CI +21 to +100; \
         adjusted p = 0.10); these runs are too few to find any change from this baseline at 80% \
         power.",
    );
}

#[test]
fn a_sentence_says_when_pooled_counts_have_the_wrong_sign() {
    let cells =
        [("base/easy", 16, 20), ("base/hard", 0, 4), ("new/easy", 4, 4), ("new/hard", 6, 20)];
    let sentence = Experiment::new(&cells).report().comparisons.remove(0).contrast.sentence;
    assert!(
        sentence.contains("10/24 against 16/24, a pooled count that misleads (+25 points"),
        "{sentence}"
    );
}

#[test]
fn a_metric_is_named_in_words_and_its_numbers_read_as_in_a_table() {
    let with = |tokens: u64| {
        move |run: &mut crate::report::Run, _| run.metrics.input_tokens = Some(tokens)
    };
    let report =
        Experiment::sound().edit("base", with(1_056_340)).edit("new", with(48_548)).report();
    let found = report.metric_comparisons.iter().find(|it| it.metric == "input_tokens").unwrap();
    let start = "input tokens (input_tokens) are less in new than in base, at a mean of \
                 48,548 against 1,056,340 (−1,007,792 or −95%, 95% CI";
    assert!(found.contrast.sentence.starts_with(start), "{}", found.contrast.sentence);
}

#[test]
fn sentences_mark_what_is_post_hoc_or_exploratory() {
    let experiment = with_cost(with_cost(Experiment::sound(), "base", 1.0), "new", 2.0);
    let report = experiment
        .set(|it| (it.primary, it.behaviours[0].post_hoc) = (strings(&["cost_usd"]), true))
        .report();
    assert!(report.comparisons[0].contrast.sentence.ends_with("(post hoc, exploratory)."));
    let cost = &report.metric_comparisons[0].contrast.sentence;
    assert!(
        cost.starts_with("cost (cost_usd) is more in new than in base")
            && cost.ends_with("0.001)."),
        "{cost}"
    );
}

#[test]
fn labels_are_set_against_the_detector_of_their_name() {
    let labels = [Some(true), Some(true), Some(false), Some(false), Some(false), None];
    let experiment =
        Experiment::new(&[("a", 3, 6)]).with_behaviour("x_label").with_behaviour("other_label");
    let report = experiment
        .edit("a", |run, at| run.behaviours.extend([("x_label".into(), labels[at])]))
        .report();
    let [found] = &report.agreements[..] else { panic!("{:?}", report.agreements) };
    assert_eq!(
        (&*found.behaviour, found.n, found.agree, &found.differing),
        ("x", 5, 4, &strings(&["a/2"]))
    );
    assert!((found.kappa.unwrap() - 8.0 / 13.0).abs() < 1e-12);
}

/// Three conditions on two tasks. Only the task moves the rates and the skewed cost.
fn with_no_true_difference(seed: u64, repeats: usize) -> Experiment {
    let paths = ["base/a", "base/b", "one/a", "one/b", "two/a", "two/b"];
    let mut random = fastrand::Rng::with_seed(seed);
    Experiment::new(&paths.map(|path| (path, 0, repeats))).with_behaviour("y").edit("", |run, _| {
        let level = if run.factor("task") == "a" { 0.3 } else { 0.7 };
        run.behaviours = ["x", "y"].map(|name| (name.into(), Some(random.f64() < level))).into();
        run.metrics.cost_usd = Some(level * (3.0 * random.f64()).exp());
    })
}

#[test]
fn neither_the_order_of_the_runs_nor_the_threads_change_the_report() {
    let experiment = with_no_true_difference(7, 30);
    let mut shuffled = experiment.clone();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled.runs);
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert_eq!(pool(1).install(|| experiment.report()), pool(3).install(|| shuffled.report()));
}

#[test]
fn experiments_with_no_true_difference_report_one_no_more_than_chance_allows() {
    let finds_one = |&seed: &u64| {
        let report = with_no_true_difference(seed, 4).report();
        let rates = report.comparisons.iter().map(|it| &it.contrast);
        let mut all = rates.chain(report.metric_comparisons.iter().map(|it| &it.contrast));
        all.any(|contrast| contrast.direction != Direction::CannotTell)
    };
    let false_alarms = (0..300).into_par_iter().filter(finds_one).count();
    assert!((1..=15).contains(&false_alarms), "{false_alarms} of 300");
}

/// Breaks off the runs under `prefix` that do not show `x`, as a command that hangs would.
fn with_hangs(experiment: Experiment, prefix: &str) -> Experiment {
    experiment.edit(prefix, |run, _| {
        if run.counted("x") == Some(false) {
            break_off(run);
        }
    })
}

#[test]
fn bounds_replace_a_rate_that_the_unknown_runs_put_in_question() {
    let cell = |yes, n, unknown, unknown_yes| {
        let experiment = Experiment::new(&[("a/known", yes, n), ("a/cut", unknown_yes, unknown)]);
        experiment.edit("a/cut", |run, _| break_off(run)).report().cells.remove(0)
    };
    let seen = cell(42, 78, 474, 432);
    assert_eq!((seen.bounds, seen.rate()), ([474.0 / 552.0, 516.0 / 552.0], None));
    let rates = [cell(3, 9, 1, 0), cell(4, 8, 1, 0), cell(9, 9, 3, 3)].map(|cell| cell.rate());
    assert_eq!(rates, [Some(3.0 / 9.0), None, Some(1.0)]);
    assert_eq!(crate::render::words::counts(&cell(0, 0, 5, 5)), "5/5");
}

#[test]
fn a_difference_that_unknown_runs_could_account_for_has_no_direction() {
    let report = with_hangs(Experiment::new(&[("base", 12, 24), ("new", 12, 24)]), "new").report();
    let found = &report.comparisons[0].contrast;
    assert!(found.p_adjusted < 0.05 && found.rests_on_unknown);
    assert_eq!((found.direction, found.bounds), (Direction::CannotTell, Some([0.0, 0.5])));
    assert_eq!(
        found.brief,
        "x: cannot tell new from base, at 12/12 against 12/24 in the known runs; 12 unknown runs \
         could account for that."
    );
    let clear = with_hangs(Experiment::new(&[("base", 2, 24), ("new", 20, 24)]), "new").report();
    assert_eq!(clear.comparisons[0].contrast.direction, Direction::More);
}

#[test]
fn runs_with_no_occasion_are_neither_counted_nor_unknown() {
    let experiment = Experiment::new(&[("base", 0, 10), ("new", 8, 30)]).edit("new", |run, at| {
        if at >= 8 {
            run.behaviours.insert("x".into(), None);
            run.not_applicable.insert("x".into());
        }
    });
    let report = experiment.report();
    assert_eq!((report.cells[1].not_applicable, report.cells[1].bounds), (22, [1.0, 1.0]));
    assert_eq!(report.comparisons[0].contrast.direction, Direction::More);
}

#[test]
fn unknowns_that_depend_on_the_outcome_raise_no_more_alarms_than_the_level_allows() {
    let alarms = |&seed: &u64| {
        let mut random = fastrand::Rng::with_seed(seed).fork();
        let experiment = Experiment::new(&[("base", 0, 20), ("new", 0, 20)]).edit("", |run, _| {
            // The dear runs are those that fail, and under the new condition they hang.
            let cost = random.f64();
            run.behaviours.insert("x".into(), Some(cost < 0.6));
            run.metrics.cost_usd = Some(cost).filter(|_| cost < 0.6 || run.id.starts_with("base"));
        });
        let report = with_hangs(experiment, "new").report();
        let both = [&report.comparisons[0].contrast, &report.metric_comparisons[0].contrast];
        both.iter().any(|contrast| contrast.direction != Direction::CannotTell)
    };
    let false_alarms = (0..200).into_par_iter().filter(alarms).count();
    println!("unknowns that depend on the outcome: {false_alarms} of 200");
    assert!(false_alarms <= 10, "{false_alarms} of 200");
}

#[test]
fn a_run_that_timed_out_took_at_least_that_long() {
    let direction = |timeouts: usize| {
        let experiment = Experiment::sound()
            .edit("base", |run, at| run.metrics.duration_s = Some(200.0 + at as f64))
            .edit("new", |run, at| {
                run.metrics.duration_s = Some(if at < timeouts { 500.0 } else { 10.0 + at as f64 });
                if at < timeouts {
                    break_off(run);
                    run.problems.push(Problem { code: "timed_out".into(), message: String::new() });
                }
            });
        experiment.report().metric_comparisons[0].contrast.direction
    };
    let open = Direction::CannotTell;
    assert_eq!([0, 1, 5, 10].map(direction), [Direction::Less, open, open, Direction::More]);
}

#[test]
fn a_sentence_says_when_an_effect_may_not_carry_to_other_tasks() {
    let contrast = |yeses: [usize; 5]| {
        let paths = ["base", "new"].map(|arm| [0, 1, 2, 3, 4].map(|task| format!("{arm}/{task}")));
        let cells = paths.iter().flatten().zip([[0; 5], yeses].concat());
        let cells: Vec<_> = cells.map(|(path, yes)| (path.as_str(), yes, 10)).collect();
        Experiment::new(&cells).report().comparisons.remove(0).contrast
    };
    let (one_task, every_task) = (contrast([10, 0, 0, 0, 0]), contrast([7, 8, 9, 8, 7]));
    assert!(one_task.direction == Direction::More && one_task.ci_tasks.unwrap()[0] < 0.0);
    assert!(one_task.brief.ends_with("it holds on these tasks and may not on others."));
    assert!(every_task.sentence.contains("with the tasks as a sample, +"));
}

#[test]
fn a_behaviour_makes_groups_and_is_not_compared_between_them() {
    let report = study().set(|it| it.by = strings(&["x"])).report();
    assert_eq!((rows(&report), report.comparisons), (strings(&["false 9", "true 5"]), vec![]));
    assert!(report.warnings[0].message.starts_with("Grouping by x shows no cause"));
}
