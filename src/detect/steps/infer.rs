//! Builds a `Line`: says what each command is, and infers which of them started and succeeded.

use std::cell::OnceCell;

use super::hints::StatusHints;
use super::line::{Candidate, CommandInfo, Line};
use super::site::CallSite;
use super::workspace::Workspace;
use super::{backing, summaries, tasks};
use crate::detect::runners::{self, RunnerOutcome, Start, StartKind};
use crate::detect::shell::{Command, CommandStatus, ProgramKind, Script, is_rooted};

pub(super) fn line<'l, 't>(
    site: CallSite<'t>,
    text: &'l str,
    script: Script,
    folder: String,
    workspace: &Workspace,
) -> Line<'l, 't> {
    let (mut info, mut candidates) = (Vec::with_capacity(script.commands.len()), Vec::new());
    for (index, command) in script.commands.iter().enumerate() {
        let (mut kind, effects) = command.effects();
        if let Some(start) = start_of(command, kind, text) {
            if start.kind() != StartKind::Maybe {
                kind = ProgramKind::Tool;
            }
            candidates
                .extend((start.kind() != StartKind::NoTests).then(|| Candidate::new(index, start)));
        }
        let status = CommandStatus { started: Some(false), succeeded: None };
        let task =
            if kind == ProgramKind::Simple { None } else { command.task().map(str::to_owned) };
        info.push(CommandInfo { kind, effects, task, status, blocked: false, exit_code: None });
    }
    let mut line =
        Line { site, text, script, folder, info, candidates, decoded_output: OnceCell::new() };
    // A hook that runs tests prints the runner's summary in the output of git.
    let hooked = line.commands().rfind(|(_, command, info)| backing::runs_hooks(command, info));
    if let Some(index) = hooked.map(|(index, ..)| index).filter(|_| line.candidates.is_empty()) {
        let start = tasks::announced_tests(line.output()).unwrap_or(Start::ANY_SCRIPT);
        line.candidates.push(Candidate::new(index, start));
    }
    if !site.call.was_refused() {
        tasks::correct(&mut line);
        infer_statuses(&mut line, workspace);
    }
    line
}

/// Finds each command's status. The output is read only when the exit status is not enough.
fn infer_statuses(line: &mut Line, workspace: &Workspace) {
    let line_succeeded = line.exit_code().map(|code| code == 0);
    let none = vec![CommandStatus::default(); line.info.len()];
    let plain = line
        .script
        .follow(&none, line_succeeded)
        .or_else(|| line.script.follow(&none, None))
        .unwrap_or(none);
    if line.is_done() && line.candidates.is_empty() && !needs_output(line, &plain) {
        return line.info.iter_mut().zip(plain).for_each(|(info, status)| info.status = status);
    }
    let mut hints = StatusHints::gather(line);
    let first = hints.without_echoes().strongest(&line.script, line_succeeded).unwrap_or(plain);
    let summaries = summaries::assign(line, &first, &hints.blocked, workspace);
    for (candidate, seen) in line.candidates.iter_mut().zip(summaries) {
        // Tests that pass in a hook do not show that the commit was made.
        let is_hook = backing::runs_hooks(
            &line.script.commands[candidate.index],
            &line.info[candidate.index],
        );
        if let Some((summary, _)) = seen.as_ref().filter(|_| !is_hook) {
            hints.add_summary(candidate.index, summary);
            // A script that prints a runner's summary is treated as that runner.
            if summary.outcome != RunnerOutcome::NotStarted {
                line.info[candidate.index].kind = ProgramKind::Tool;
            }
        }
        candidate.seen = seen;
    }
    let statuses = hints.strongest(&line.script, line_succeeded).unwrap_or(first);
    record(line, &statuses, &hints);
}

/// True when any command may not have started, or one with effects may not have worked.
fn needs_output(line: &Line, statuses: &[CommandStatus]) -> bool {
    let lacks_program =
        || line.result().is_some_and(|it| it.output.head(200).contains("not found"));
    if statuses.iter().any(|status| status.started.is_none()) || lacks_program() {
        return true;
    }
    line.commands().zip(statuses).any(|((_, command, info), status)| {
        let matters = !matches!(info.kind, ProgramKind::Simple | ProgramKind::Tool)
            || !info.effects.is_empty()
            || command.job.is_some()
            || command.program == "cd";
        matters && status.worked() != Some(true)
    })
}

fn record(line: &mut Line, statuses: &[CommandStatus], hints: &StatusHints) {
    let (is_done, exit_code) = (line.is_done(), line.exit_code());
    // A line that did not end reached its first slow command, or the last one whose output is
    // seen.
    let is_slow = |(_, command, info): (_, &Command, &CommandInfo)| {
        info.kind != ProgramKind::Simple && command.job.is_none()
    };
    let slow = line.commands().position(is_slow).unwrap_or(usize::MAX);
    let reached = line.result().map(|_| slow.max(hints.last_started()));
    for (index, (info, status)) in line.info.iter_mut().zip(statuses).enumerate() {
        info.status = *status;
        info.blocked = hints.blocked[index];
        if !is_done && Some(index) > reached && status.started == Some(true) {
            info.status.started = None;
        }
        if !is_done && Some(index) >= reached {
            info.status.succeeded = hints.stated[index].succeeded;
        }
        let owns = status.worked() == Some(false) && line.script.ends_on_failure_of(index);
        info.exit_code = hints.exit_codes[index].or(exit_code.filter(|_| owns));
    }
}

/// The test runner that a command starts or may start. `text` is the whole line.
fn start_of(command: &Command, kind: ProgramKind, text: &str) -> Option<Start> {
    if kind == ProgramKind::Simple {
        return None;
    }
    let args: Vec<&str> = command.args.iter().map(String::as_str).collect();
    let path = command.launchers.last().map_or("", String::as_str);
    if command.is_own_test_script() {
        let is_just_compiled = text.contains("-o test") || text.contains("-o ./test");
        return if is_just_compiled {
            Some(Start::ANY_SCRIPT)
        } else {
            runners::recognise(path, &args)
        };
    }
    let is_unknown = kind == ProgramKind::Unknown;
    let named = runners::recognise(&command.program, &args);
    named.or_else(|| is_unknown.then(|| wrapped_start(&args))?).or_else(|| {
        let is_own_program =
            is_unknown && (path.starts_with('.') || (path.contains('/') && !is_rooted(path)));
        let calls_runner = command.args.iter().chain(&command.input).any(|code| {
            code.contains("test.main(")
                || code.contains("TestRunner(")
                || (code.contains("subprocess") && code.contains("test"))
        });
        (is_own_program || (calls_runner && command.program.starts_with("python")))
            .then_some(Start::ANY_SCRIPT)
    })
}

/// An unknown program that is given a test command may run it, as in `with-secrets npm test`.
fn wrapped_start(args: &[&str]) -> Option<Start> {
    let short = args.iter().filter(|arg| arg.len() < 500 && !arg.contains('\n'));
    let words: Vec<&str> = short.flat_map(|arg| arg.split(' ')).take(32).collect();
    let holds_tests = (0..words.len()).any(|at| {
        let program = words[at].rsplit('/').next().unwrap_or_default();
        runners::recognise(program, &words[at + 1..])
            .is_some_and(|it| it.kind() == StartKind::Tests)
    });
    // `ng test` and the like are runners that no file describes.
    (holds_tests || words.first() == Some(&"test")).then_some(Start::ANY_SCRIPT)
}
