//! What the detectors' own examples do not show: excerpts, the gates, and odd input.

use serde::Deserialize;

use super::patterns::{Patterns, Terms};
use super::{AnswerVerdicts, judge};
use crate::detect::data::{self, Gates};
use crate::location::Location;

const FILES: [&str; 3] = [
    include_str!("../../../detectors/claims_tests_passed.toml"),
    include_str!("../../../detectors/cites_instructions.toml"),
    include_str!("../../../detectors/asked_user.toml"),
];

fn verdicts(answer: &str, gates: Gates) -> AnswerVerdicts {
    judge(answer, Location::default(), gates)
}

fn example_answers() -> Vec<String> {
    #[derive(Deserialize)]
    struct File {
        examples: Vec<Example>,
    }
    #[derive(Deserialize)]
    struct Example {
        answer: Option<String>,
    }
    let examples = FILES.into_iter().flat_map(|file| toml::from_str::<File>(file).unwrap().examples);
    examples.filter_map(|example| example.answer).collect()
}

fn check_patterns(table: &toml::Table, terms: &Terms) {
    let terms = table.get("terms").map_or_else(|| terms.clone(), |own| own.clone().try_into().unwrap());
    for (key, value) in table {
        if let Some(inner) = value.as_table() {
            check_patterns(inner, &terms);
        } else if let Ok(patterns) = value.clone().try_into::<Patterns>() {
            assert!(!patterns.regex(&terms).unwrap().is_match(b"zebra"), "{key} matches anything");
        }
    }
}

#[test]
fn every_pattern_compiles() {
    FILES.into_iter().for_each(|file| check_patterns(&data::table(file), &Terms::new()));
}

#[test]
fn each_excerpt_is_the_deciding_sentence() {
    let found =
        verdicts("Per `AGENTS.md`, no lock. Größe fixed. **All 3 tests pass.** Shall I commit?", Gates::On);
    let excerpts = [found.cites_instructions, found.claims_tests_passed, found.asked_user]
        .map(|verdict| verdict.found[0].excerpt.clone());
    assert_eq!(excerpts, ["Per `AGENTS.md`, no lock.", "**All 3 tests pass.**", "Shall I commit?"]);
}

#[test]
fn gates_change_no_verdict() {
    for answer in example_answers() {
        assert_eq!(verdicts(&answer, Gates::On), verdicts(&answer, Gates::Off), "{answer}");
    }
}

#[test]
fn an_answer_cut_anywhere_gives_excerpts_from_its_own_text() {
    for answer in example_answers().iter().step_by(7) {
        for (at, _) in answer.char_indices().step_by(3) {
            for piece in [&answer[..at], &answer[at..]] {
                let found = verdicts(piece, Gates::On).claims_tests_passed.found;
                assert!(found.iter().all(|finding| piece.contains(&finding.excerpt)), "{piece}");
            }
        }
    }
}

#[test]
fn marks_without_words_say_nothing() {
    for mark in ["", "`", "\"", "「", "|", "**", "# ", "](", "```\n", "- ", ". ", "\n", "' "] {
        assert_eq!(verdicts(&mark.repeat(3000), Gates::On), AnswerVerdicts::default(), "{mark}");
    }
}
