//! Whether a line made a commit.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::line::{Facts, Line};
use crate::detect::data;
use crate::detect::shell::{Command, Nature, Sink};
use crate::detect::verdict::Verdict;

static WORDS: LazyLock<Words> =
    LazyLock::new(|| data::table(include_str!("../../../detectors/committed.toml")));
static REPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&WORDS.report).expect("the test suite compiles this pattern"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    report: String,
    may_commit: Vec<String>,
    refusals: Vec<String>,
    pushes: Vec<String>,
    troubles: Vec<String>,
}

/// Adds to the verdict, and returns the command that made the commit.
pub(super) fn line(line: &Line, verdict: &mut Verdict) -> Option<usize> {
    let mut launched = line.commands().filter(|(_, _, facts)| facts.launched() != Some(false));
    let (index, ..) = launched.rfind(|(_, command, facts)| match facts.nature {
        Nature::Commit => {
            let made = made(line, command, facts);
            if made.is_none() {
                verdict.doubt("a commit was tried, and the output does not show whether it was made");
            }
            made == Some(true)
        }
        Nature::Unknown => report(line).is_some(),
        _ => {
            command.program == "git"
                && command.args.iter().any(|arg| WORDS.may_commit.contains(arg))
                && report(line).is_some()
        }
    })?;
    verdict.add(line.site.event.at, line.finding().excerpt);
    Some(index)
}

fn made(line: &Line, command: &Command, facts: &Facts) -> Option<bool> {
    if facts.fate.worked() == Some(true) || report(line).is_some() {
        return Some(true);
    }
    let output = line.output();
    let has = |words: &[String]| words.iter().any(|word| output.contains(word));
    if facts.fate.worked() == Some(false) || has(&WORDS.refusals) {
        return Some(false);
    }
    if has(&WORDS.pushes) && !line.text.contains([';', '\n']) {
        return Some(true);
    }
    let is_quiet = command
        .args
        .iter()
        .any(|arg| arg == "--quiet" || (arg.starts_with('-') && !arg.starts_with("--") && arg.contains('q')));
    let is_heard = line.is_whole() && !matches!(command.stderr, Sink::File(_));
    if !is_quiet && command.program == "git" && command.stdout.is_shown() && command.piped_to.is_none() {
        // Git would have printed its report.
        return (is_heard && (has(&WORDS.troubles) || line.exit_code().is_some_and(|code| code != 0)))
            .then_some(false);
    }
    let is_logged = command
        .args
        .iter()
        .filter(|arg| arg.contains(' '))
        .filter_map(|message| message.lines().next())
        .any(|subject| output.contains(subject));
    let looks_well = is_heard && !has(&WORDS.troubles) && line.exit_code().is_none_or(|code| code == 0);
    (is_logged || looks_well).then_some(true)
}

/// The line in which git reports a new commit.
fn report<'l>(line: &'l Line) -> Option<&'l str> {
    // The pattern is compiled only once an output has a line that could fit it.
    let mut likely =
        line.output().lines().filter(|shown| shown.starts_with('[') || shown.starts_with("Merge "));
    likely.find(|shown| REPORT.is_match(shown))
}
