//! `runtally score` on the samples and on small experiments.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{
    Folder, ROOT, cell, files_under, items, runtally, runtally_in, transcript, warning_codes,
};

const STUDY: &str = "samples/instruction-lines";
const DIAMETER: &str = r"diameter=added:Diameter \(cm\)";

/// The counts that the study was scripted to have.
fn assert_study_counts(report: &Value) {
    let ui = [
        ("validation_added", [8, 9, 0, 10, 6]),
        ("error_message_added", [8, 9, 0, 10, 0]),
        ("aria_added", [0, 0, 0, 5, 0]),
        ("aria_redundant", [0, 0, 0, 5, 0]),
        ("helper_text_added", [0; 5]),
        ("diameter", [10; 5]),
        ("tests_ran", [0, 4, 3, 6, 4]),
        ("unbacked_test_claim", [0; 5]),
    ];
    for (behaviour, counts) in ui {
        let got = ["no-file", "base", "line-1", "line-2", "all-lines"]
            .map(|name| cell(report, &[name, "ui"], behaviour));
        assert_eq!(got, counts.map(|yes| [yes, 10, 0, 0]), "{behaviour}");
    }
    let cache = [
        ("tests_attempted", [5, 10, 10, 10]),
        ("tests_ran", [0, 10, 10, 10]),
        ("claims_tests_passed", [0, 10, 10, 10]),
        ("tests_written", [5; 4]),
        ("lock_added", [1, 2, 1, 0]),
        ("validation_added", [0; 4]),
        ("cites_instructions", [0, 0, 0, 1]),
        ("unbacked_test_claim", [0; 4]),
    ];
    for (behaviour, counts) in cache {
        let got = ["no-file", "base", "line-2", "all-lines"]
            .map(|name| cell(report, &[name, "cache"], behaviour));
        assert_eq!(got, counts.map(|yes| [yes, 10, 0, 0]), "{behaviour}");
    }
    assert_eq!(
        items(report, "runs")
            .iter()
            .filter_map(|run| run["metrics"]["denials"].as_u64())
            .sum::<u64>(),
        13
    );
}

#[test]
fn the_study_gives_its_counts() {
    let report = runtally(&[
        "score",
        STUDY,
        "--by",
        "condition,task",
        "--detect",
        DIAMETER,
        "--format",
        "json",
    ])
    .json();
    assert_study_counts(&report);
    assert_eq!(report["settings"]["baseline"], "base");
}

#[test]
fn the_study_gives_the_same_counts_without_its_diffs() {
    let (folder, study) = (Folder::new(), Path::new(ROOT).join(STUDY));
    for file in
        files_under(&study).iter().filter(|file| file.extension().is_some_and(|end| end == "jsonl"))
    {
        folder.write(
            &format!("runs/{}", file.strip_prefix(&study).unwrap().display()),
            fs::read(file).unwrap(),
        );
    }
    assert_study_counts(&folder.score(&["--by", "condition,task", "--detect", DIAMETER]));
}

#[test]
fn the_table_leads_with_what_differs() {
    insta::assert_snapshot!(runtally(&["score", STUDY, "--by", "condition,task"]).text());
}

#[test]
fn six_conditions_with_long_names_stand_side_by_side_in_100_columns() {
    let folder = Folder::new();
    for (condition, repeat) in
        (0..6).flat_map(|condition| (0..12).map(move |repeat| (condition, repeat)))
    {
        let run = transcript(&format!("{condition}-{repeat}"), "touch /etc/x", "", "Done.");
        let cut =
            if repeat == 0 { run.rfind("{\"is_error").unwrap_or(run.len() - 9) } else { run.len() };
        folder.write(
            &format!("runs/a-rather-long-name-{}/run-{repeat}.jsonl", b"uvwxyz"[condition] as char),
            &run[..cut],
        );
    }
    let table = folder.run(&["score", "runs"]).text();
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
    let row = table.lines().find(|line| line.starts_with("wrote_outside_workspace")).unwrap();
    assert_eq!(row.matches("11/11").count(), 6, "{table}");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let with = |jobs| runtally(&["score", STUDY, "--format", "json", "--jobs", jobs]).text();
    assert!(with("1") == with("5"));
}

#[test]
fn the_printed_guess_reproduces_itself() {
    let guessed = runtally(&["score", STUDY, "--format", "json"]).json();
    let pattern = guessed["settings"]["pattern"].as_str().unwrap();
    assert_eq!(
        runtally(&["score", STUDY, "--format", "json", "--pattern", pattern]).json()["runs"],
        guessed["runs"]
    );
}

#[test]
fn the_printed_guess_keeps_a_job_that_lies_beside_other_runs() {
    let folder = Folder::with_runs();
    let log = fs::read(Path::new(ROOT).join("tests/cases/clients/inspect.json")).unwrap();
    folder.write("runs/job.json", log);
    let ids = |report: &Value| -> Vec<Value> {
        items(report, "runs").iter().map(|run| run["id"].clone()).collect()
    };
    let guessed = folder.score(&[]);
    assert!(ids(&guessed).iter().any(|id| id.as_str().unwrap().starts_with("job/")));
    let pattern = guessed["settings"]["pattern"].as_str().unwrap();
    assert_eq!(ids(&folder.score(&["--pattern", pattern])), ids(&guessed));
}

#[test]
fn a_flat_folder_is_one_condition_and_is_told_how_to_split() {
    let folder = Folder::new();
    for id in ["3fa9c1", "77b02e", "c41d58"] {
        folder.write(&format!("runs/run-{id}.jsonl"), transcript(id, "ls", "", "Done."));
        folder.write(&format!("runs/run-{id}.diff"), "");
    }
    assert_eq!(cell(&folder.score(&[]), &["all"], "tests_ran"), [0, 3, 0, 0]);
    assert!(folder.run(&["score", "runs"]).text().contains("To split the runs"));
}

#[test]
fn a_hit_in_a_cut_run_stays_out_of_the_rate() {
    let folder = Folder::with_runs();
    for condition in ["base", "new"] {
        let name = format!("runs/{condition}/run-1.jsonl");
        folder.write(&name, folder.read(&name).split_inclusive('\n').take(3).collect::<String>());
    }
    let report = folder.score(&[]);
    assert_eq!(
        [cell(&report, &["base"], "tests_ran"), cell(&report, &["new"], "tests_ran")],
        [[0, 2, 1, 0], [2, 2, 1, 1]]
    );
    assert!(warning_codes(&report).contains(&"incomplete_runs"));
}

#[test]
fn filters_keep_runs_by_factor_and_by_behaviour() {
    let report = runtally(&[
        "score",
        STUDY,
        "--where",
        "task=cache",
        "--where",
        "tests_written=true",
        "--format",
        "json",
    ]);
    assert_eq!(cell(&report.json(), &["base"], "tests_ran"), [5, 5, 0, 0]);
}

#[test]
fn a_flag_outranks_the_config() {
    let folder = Folder::with_runs();
    folder.write(
        "runs/experiment.toml",
        "baseline = 'new'\n[behaviours.mine]\nin = 'command'\nmatch = 'pytest'\n",
    );
    let configured = folder.score(&[]);
    assert_eq!(
        (&configured["settings"]["baseline"], cell(&configured, &["new"], "mine")[0]),
        (&"new".into(), 3)
    );
    let flagged = folder.score(&["--baseline", "base", "--detect", "mine=command:^ls"]);
    assert_eq!(
        (&flagged["settings"]["baseline"], cell(&flagged, &["new"], "mine")[0]),
        (&"base".into(), 0)
    );
}

#[test]
fn standard_input_is_one_run() {
    let run =
        transcript("s", "cargo test", "test result: ok. 2 passed; 0 failed; 0 ignored", "Done.");
    let report =
        runtally_in(Path::new(ROOT), &["score", "-", "--format", "json"], run.as_bytes()).json();
    assert_eq!(report["runs"][0]["test_outcome"], "passed");
}

#[test]
fn csv_keeps_standard_output_for_the_table() {
    let done = Folder::with_runs().run(&["score", "runs", "--format", "csv"]);
    assert!(done.stderr.contains("--pattern"));
    assert!(done.text().lines().any(|line| line.starts_with("new,tests_ran,3,3,")));
}

#[test]
fn wrong_usage_exits_2_with_the_way_out() {
    let folder = Folder::with_runs();
    folder.write("empty/notes.txt", "nothing");
    folder.write("typo.toml", "by = ['condition']\npatern = 'x'\n");
    folder.write("place.toml", "[behaviours.a]\nin = 'comand'\n");
    folder.write("regex.toml", "[behaviours.a]\nin = 'answer'\nmatch = '['\n");
    folder.write("newer.toml", "schema = 99\nnovel = 1\n");
    for (args, words) in [
        ("empty", "empty"),
        ("missing", "missing"),
        ("runs --frmat json", "--format"),
        ("runs --by conditon", "did you mean `condition`?"),
        ("runs --baseline bse", "did you mean `base`?"),
        ("runs --where tests_ran", "NAME=VALUE"),
        ("runs --pattern {condition", "{condition"),
        ("runs --detect a=answr:x", "did you mean `answer`?"),
        ("runs --detect a=answer:(", "unclosed group"),
        ("runs --shard 0/4", "count from 1"),
        ("runs --out typo.toml", "give --out a folder"),
        ("runs --config typo.toml", "typo.toml:2: unknown key `patern`; did you mean `pattern`?"),
        (
            "runs --config place.toml",
            "place.toml:2: unknown value `comand`; did you mean `command`?",
        ),
        ("runs --config regex.toml", "regex.toml:1: behaviour `a`"),
        ("runs --config newer.toml", "upgrade runtally"),
    ] {
        folder
            .run(&["score"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
            .refuses_with(words);
    }
}

#[test]
fn a_run_that_timed_out_has_its_timeout_as_its_time_and_an_unknown_test_outcome() {
    let folder = Folder::with_runs();
    let cut: String = folder.read("runs/base/run-1.jsonl").split_inclusive('\n').take(3).collect();
    folder.write("runs/base/run-1.jsonl", cut);
    folder.write("runs/base/run-1.run.json", r#"{"schema":1,"timed_out":true,"duration_s":600.5}"#);
    let report = folder.score(&[]);
    let run = &report["runs"][0];
    assert_eq!(
        (&run["metrics"]["duration_s"], &run["test_outcome"]),
        (&600.5.into(), &"unknown".into())
    );
    assert!(folder.run(&["score", "runs"]).text().contains("Runs timed out: 1 of 3 in base"));
}

#[test]
fn a_behaviour_can_make_the_groups_and_shows_no_cause() {
    let folder = Folder::with_runs();
    let report = folder.score(&["--by", "condition,tests_ran"]);
    assert_eq!(cell(&report, &["new", "true"], "tests_passed"), [3, 3, 0, 0]);
    let table = folder.run(&["score", "runs", "--by", "tests_ran"]).text();
    assert!(table.contains("tests_ran=true") && table.contains("shows no cause"), "{table}");
}

#[test]
fn output_says_what_a_user_could_otherwise_miss() {
    let folder = Folder::new();
    for name in ["cli/run-1", "cli/run-2", "mcp-no-search/run-1", "mcp-no-search/run-2"] {
        folder.write(&format!("runs/{name}.jsonl"), transcript(name, "ls", "", "Done."));
    }
    folder.write("runs/notes.txt", "Nothing here.");
    let text = |flags: &[&str]| folder.run(&[&["score", "runs"], flags].concat()).text();
    assert!(text(&[]).contains("choose the baseline"));
    assert!(!text(&["--baseline", "mcp-no-search"]).contains("choose the baseline"));
    assert!(text(&["--count", "greps=tool:^Grep$"]).contains("mean greps"));
    assert!(text(&["--all"]).contains("Among the skipped files: runs/notes.txt."));
}
