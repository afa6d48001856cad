//! Corrects what a task's or a formatter's name suggests with what its output shows.
//!
//! npm, Yarn, Bun, mise and Task print a script before they run it, and some formatters say that
//! they changed nothing.

use super::line::Line;
use crate::detect::data::Gates;
use crate::detect::runners::{self, Start, StartKind};
use crate::detect::shell::{self, Effect, ProgramKind};
use crate::event::Dialect;
use crate::text;

/// In a line with more tasks than this, the later ones are judged by their names alone.
const MAX_TASKS: usize = 16;
/// How formatters and fixers report that they changed no file, and that they changed one.
const UNCHANGED: &[&str] =
    &["left unchanged", "No fixes applied", "ms (unchanged)", "no offenses detected"];
const CHANGED: &[&str] = &["reformatted", "Fixed ", " fixed", "corrected"];

/// Each command that runs a task, with the command lines that the output shows for that task.
pub(super) fn shown<'l>(line: &'l Line) -> Vec<(usize, Vec<&'l str>)> {
    let named = line.commands().filter_map(|(index, _, info)| Some((index, info.task.as_ref()?)));
    let tasks: Vec<_> = named.take(MAX_TASKS).collect();
    let scripts = |name: &str| scripts_of(name, line.output(), tasks.len() == 1);
    tasks.iter().map(|(index, name)| (*index, scripts(name))).collect()
}

/// Yarn and Bun print `$ SCRIPT` with no name, which tells something only if one task ran.
fn scripts_of<'o>(name: &str, output: &'o str, is_only_task: bool) -> Vec<&'o str> {
    let is_banner = |text: &str| {
        let mut words = text.strip_prefix("> ").unwrap_or_default().split(' ');
        let script = words.find(|word| !word.contains('@')).unwrap_or_default();
        script.strip_suffix(name).is_some_and(|before| matches!(before, "" | "pre" | "post"))
    };
    let (mise, task) = (format!("[{name}] $ "), format!("task: [{name}] "));
    let mut last = "";
    let scripts = text::lines(output).filter_map(|text| {
        let previous = std::mem::replace(&mut last, text);
        (text.strip_prefix("> ").filter(|_| is_banner(previous)))
            .or_else(|| text.strip_prefix(&mise))
            .or_else(|| text.strip_prefix(&task))
            .or_else(|| text.strip_prefix("$ ").filter(|_| is_only_task))
    });
    scripts.take(MAX_TASKS).collect()
}

/// The package script of tests that npm or pnpm announces in an output, as `> app@1.0.0 test`.
pub(super) fn announced_tests(output: &str) -> Option<Start> {
    let banners = text::lines(output).filter_map(|text| text.strip_prefix("> ")?.split_once(' '));
    let mut scripts = banners.filter(|(package, _)| package.contains('@')).take(MAX_TASKS);
    scripts.find_map(|(_, rest)| {
        runners::recognise("npm", &["run", rest.split(' ').next()?])
            .filter(|start| start.kind() == StartKind::Tests)
    })
}

/// Sets the kind and the effects of each task and formatter by what the output shows of it.
pub(super) fn correct(line: &mut Line) {
    let runs_tests = |index: usize| {
        line.candidates.iter().any(|it| it.index == index && it.start.kind() == StartKind::Tests)
    };
    let judged: Vec<(usize, bool)> = shown(line)
        .into_iter()
        .filter(|(index, _)| !runs_tests(*index))
        .filter_map(|(index, scripts)| Some((index, writes(&scripts)?)))
        .collect();
    for (index, writes) in judged {
        let info = &mut line.info[index];
        info.kind = ProgramKind::Tool;
        info.effects.retain(|effect| !is_rewrite(effect));
        info.effects
            .extend(writes.then(|| Effect::Rewrite(line.script.commands[index].resolve("."))));
    }
    let mut rewriters =
        line.commands().filter(|(_, _, info)| info.effects.iter().any(is_rewrite)).map(|it| it.0);
    let (first, second) = (rewriters.next(), rewriters.next());
    drop(rewriters);
    if let (Some(only), None) = (first, second)
        && reports_no_change(line, only)
    {
        line.info[only].effects.retain(|effect| !is_rewrite(effect));
    }
}

/// True when a command that may rewrite files is a formatter whose output says that it did.
pub(super) fn reports_change(line: &Line, index: usize) -> bool {
    let counts_files = |text: &str| {
        let words: Vec<&str> = text.split([' ', '.', ',']).collect();
        words.windows(3).any(|words| match words {
            ["Fixed", count, "file" | "files"] | [count, "file" | "files", "reformatted"] => {
                count.parse::<u32>().is_ok_and(|count| count > 0)
            }
            _ => false,
        })
    };
    line.info[index].effects.iter().any(is_rewrite)
        && line.script.commands[index].program != "git"
        && line.info[index].launched() == Some(true)
        && line.output().lines().any(counts_files)
}

fn is_rewrite(effect: &Effect) -> bool {
    matches!(effect, Effect::Rewrite(_))
}

/// Whether the scripts may change source files. It is `None` if they do not tell.
fn writes(scripts: &[&str]) -> Option<bool> {
    let mut commands = Vec::new();
    for script in scripts {
        commands.extend(shell::parse(script, Dialect::Posix, Gates::On).ok()?.commands);
    }
    commands.retain(|command| !command.program.is_empty());
    let judged: Vec<_> = commands.iter().map(|command| command.effects()).collect();
    let effects = || judged.iter().flat_map(|(_, effects)| effects);
    if effects().any(|effect| matches!(effect, Effect::Rewrite(_) | Effect::Edit(_))) {
        return Some(true);
    }
    let only_reads = effects().all(|effect| matches!(effect, Effect::Read(_) | Effect::Produce(_)))
        && judged.iter().all(|(kind, _)| matches!(kind, ProgramKind::Simple | ProgramKind::Tool));
    (only_reads && !judged.is_empty()).then_some(false)
}

fn reports_no_change(line: &Line, index: usize) -> bool {
    let command = &line.script.commands[index];
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.output().contains(phrase));
    // Prettier lists each file with its time, and marks those that it left alone.
    let lists_a_change = || line.output().lines().any(|text| text.trim_end().ends_with("ms"));
    let has_arg = |word: &str| command.args.iter().any(|arg| arg == word);
    // These print the name of each file that they change, and nothing else.
    let lists_go_files = match command.program.as_str() {
        "go" => has_arg("fmt"),
        "gofmt" | "gofumpt" | "goimports" => has_arg("-l"),
        _ => false,
    };
    let is_shown = command.stdout.is_shown() && command.piped_to.is_none() && line.is_whole();
    if lists_go_files {
        return is_shown && !has(&[".go"]);
    }
    command.program != "git" && is_shown && has(UNCHANGED) && !has(CHANGED) && !lists_a_change()
}
