//! Lists a run's facts of one kind as rows, in the order in which they happened.

use std::borrow::Cow;

use foldhash::{HashSet, HashSetExt};

use super::{Certainty, FactKind, Facts, Order, Row};
use crate::change::ChangeKind;
use crate::detect::code::Signals;
use crate::detect::shell::readable;
use crate::detect::steps::{Operation, Program, Time, Touch};
use crate::event::{Action, Call, EventKind, State, Text};
use crate::location::Location;
use crate::read::Mcp;

impl Facts<'_> {
    pub(crate) fn rows(&self, kind: FactKind) -> Vec<Row<'_>> {
        let steps = &self.steps;
        match kind {
            FactKind::Prompt => self.prompts(),
            FactKind::Message => self.messages(),
            FactKind::Answer => self.answer_row().into_iter().collect(),
            FactKind::Tool => self.calls(|_, row| Some(row)),
            FactKind::Failed => self.calls(|call, row| {
                let failed =
                    call.state() == Some(State::Error) || row.exit_code.is_some_and(|it| it != 0);
                failed.then_some(row)
            }),
            FactKind::Repeated => {
                let mut seen = HashSet::with_capacity(self.transcript.events.len());
                self.calls(|call, row| {
                    (!seen.insert((&call.tool, as_written(&call.input)))).then_some(row)
                })
            }
            FactKind::First => self.call_rows().take(1).map(|(_, row)| row).collect(),
            FactKind::Output => self.calls(output),
            FactKind::Command => self.calls(|call, row| match &call.action {
                Action::Shell { command, .. } => Some(Row { text: command.borrowed(), ..row }),
                _ => None,
            }),
            FactKind::Program => {
                steps.programs.iter().map(|program| self.program(program)).collect()
            }
            FactKind::Skill => self.skills(),
            FactKind::Mcp => self.calls(|call, row| self.mcp(call, row)),
            FactKind::Subagent => self.calls(|call, row| match &call.action {
                Action::Subagent(kind) if !call.was_refused() => {
                    Some(Row { name: kind.as_deref().unwrap_or("subagent").into(), ..row })
                }
                _ => None,
            }),
            FactKind::Read => steps.reads.iter().map(|touch| self.touch(touch)).collect(),
            FactKind::Written => self.writes(),
            FactKind::Test => self.test_attempts(),
            FactKind::Commit => self.commits(),
            FactKind::Changed => self.changed_files(),
            FactKind::SignalAdded => signals(self.added_signals()),
            FactKind::SignalRemoved => signals(self.removed_signals()),
        }
    }

    fn at_event<'f>(&self, index: usize, text: Text<'f>) -> Row<'f> {
        let (at, order) = (self.transcript.events[index].at, Some(Order::of_event(index)));
        Row { text, at, event: Some(index), order, ..Row::default() }
    }

    fn at_command<'f>(&self, time: Time, text: Text<'f>) -> Row<'f> {
        Row { order: Some(Order::of_command(time)), ..self.at_event(time.0, text) }
    }

    /// The transcript's prompts, after the one from outside unless the transcript holds that too.
    fn prompts(&self) -> Vec<Row<'_>> {
        let events = self.transcript.events.iter().enumerate();
        let prompts = events.filter_map(|(index, event)| match &event.kind {
            EventKind::Prompt(text) if !event.by_subagent => {
                Some(self.at_event(index, text.borrowed()))
            }
            _ => None,
        });
        let mut rows: Vec<Row> = prompts.collect();
        let is_recorded = |given: &str| rows.iter().any(|row| row.text.contains(given.trim()));
        if let Some(given) = self.prompt.filter(|given| !is_recorded(given)) {
            let order = Some(Order::of_event(0));
            rows.insert(
                0,
                Row { text: given.into(), at: Location::START, order, ..Row::default() },
            );
        }
        rows
    }

    fn messages(&self) -> Vec<Row<'_>> {
        let events = self.transcript.events.iter().enumerate();
        let messages = events.filter_map(|(index, event)| match &event.kind {
            EventKind::Message(text) => Some(self.at_event(index, text.borrowed())),
            _ => None,
        });
        let mut rows: Vec<Row> = messages.collect();
        // The answer is a message too, and some transcripts hold it nowhere else.
        let answer = self.answer_row().filter(|answer| {
            let is_main =
                |row: &&Row| row.event.is_some_and(|at| !self.transcript.events[at].by_subagent);
            !rows
                .iter()
                .rfind(is_main)
                .is_some_and(|last| answer.text.contains(last.text.get().trim()))
        });
        rows.extend(answer);
        rows
    }

    fn answer_row(&self) -> Option<Row<'_>> {
        let (at, text) = self.transcript.answer.as_ref()?;
        let events = &self.transcript.events;
        let (event, order) =
            (events.iter().rposition(|it| it.at == *at), Some(Order::of_event(events.len())));
        Some(Row { text: text.borrowed(), at: *at, event, order, ..Row::default() })
    }

    /// Gives `make` each call with its row as a tool call, and keeps the rows that it returns.
    fn calls<'f>(
        &'f self,
        mut make: impl FnMut(&'f Call, Row<'f>) -> Option<Row<'f>>,
    ) -> Vec<Row<'f>> {
        self.call_rows().filter_map(|(call, row)| make(call, row)).collect()
    }

    fn call_rows(&self) -> impl Iterator<Item = (&Call<'_>, Row<'_>)> {
        self.transcript.calls().map(|(index, _, call)| {
            let row = Row {
                name: Cow::Borrowed(&call.tool),
                state: call.state().map(State::name),
                exit_code: call.result.as_ref().and_then(|result| result.exit_code),
                ..self.at_event(index, call.input.borrowed())
            };
            (call, row)
        })
    }

    fn program<'f>(&self, program: &'f Program) -> Row<'f> {
        let certainty = match program.name.as_str() {
            "" => Certainty::Unreadable("a command could not be read"),
            _ => Certainty::new(program.surely_started, "a command may or may not have started"),
        };
        Row {
            name: program.name.as_str().into(),
            state: program
                .succeeded
                .map(|succeeded| if succeeded { "succeeded" } else { "failed" }),
            exit_code: program.exit_code,
            certainty,
            ..self.at_command(program.time, program.text().into())
        }
    }

    fn mcp<'f>(&self, call: &'f Call, row: Row<'f>) -> Option<Row<'f>> {
        let row = Row { text: (&*call.tool).into(), ..row };
        match self.transcript.mcp(call) {
            Mcp::No => None,
            _ if call.state() == Some(State::Denied) || call.names_missing_tool() => None,
            Mcp::Server(name) => Some(Row { name, ..row }),
            Mcp::Perhaps => {
                let reason = "the format does not say which tools are an MCP server's";
                Some(Row { certainty: Certainty::Unreadable(reason), ..row })
            }
        }
    }

    fn skills(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        // A client may send a skill's text after the call that loaded it, which is no second load.
        let mut awaited = 0_usize;
        for (index, event) in self.transcript.events.iter().enumerate() {
            match &event.kind {
                EventKind::Call(call)
                    if let Action::Skill(name) = &call.action
                        && !call.was_refused() =>
                {
                    awaited += 1;
                    let certainty =
                        Certainty::new(call.result.is_some(), "a skill's call has no result");
                    let name = name.trim_start_matches('/').into();
                    rows.push(Row {
                        name,
                        certainty,
                        ..self.at_event(index, call.input.borrowed())
                    });
                }
                EventKind::Skill(_) if awaited > 0 => awaited -= 1,
                EventKind::Skill(name) => {
                    rows.push(Row { name: name.get(), ..self.at_event(index, name.borrowed()) })
                }
                EventKind::Prompt(_) => awaited = 0,
                _ => {}
            }
        }
        for prompt in self.prompts() {
            let name = self.transcript.skill_called_by(&prompt.text);
            if let Some(name) = name.filter(|name| rows.iter().all(|row| row.name != *name)) {
                rows.push(Row { name: name.into(), ..prompt });
            }
        }
        for read in &self.steps.reads {
            let mut parts = read.path.rsplit('/');
            if parts.next() == Some("SKILL.md") {
                rows.push(Row {
                    name: parts.next().unwrap_or("SKILL.md").into(),
                    ..self.touch(read)
                });
            }
        }
        rows.sort_by_key(|row| row.event);
        rows
    }

    fn touch<'f>(&self, touch: &'f Touch) -> Row<'f> {
        self.at_command(touch.time, touch.path.as_str().into())
    }

    /// The writes that the steps show, and then the files that only the diff shows.
    fn writes(&self) -> Vec<Row<'_>> {
        let writes = &self.steps.writes;
        let files = self.changes.files.iter();
        let in_diff = files
            .filter(|file| !writes.iter().any(|touch| file.is_at(&touch.path)))
            .map(|file| Row { text: (&*file.path).into(), at: file.at, ..Row::default() });
        // Where the change is not known in full, a step with unknown effects may have written any file.
        let changes = self.steps.changes.iter().filter(|_| self.changes.unknown.is_some());
        let possible = changes.filter_map(|change| {
            const REASON: &str = "a step may have written a file";
            let certainty = match change.operation {
                Operation::Unknown(reason) => Certainty::Unreadable(reason),
                Operation::Edit(_) | Operation::Write { .. } if !change.has_plain_path() => {
                    Certainty::Unreadable(REASON)
                }
                Operation::Edit(_) | Operation::Write { .. } if !change.is_certain => {
                    Certainty::Possible(REASON)
                }
                _ => return None,
            };
            Some(Row {
                certainty,
                ..self.at_command(change.time, readable(&change.path).into_owned().into())
            })
        });
        writes.iter().map(|touch| self.touch(touch)).chain(possible).chain(in_diff).collect()
    }

    fn test_attempts(&self) -> Vec<Row<'_>> {
        const REASON: &str = "a step that could not be read may have been a test command";
        let rows = self.steps.test_attempts.iter().map(|attempt| Row {
            name: self.program_at(attempt.time).into(),
            state: Some(attempt.outcome.name()),
            certainty: Certainty::new(attempt.is_certain, REASON),
            ..self.at_command(attempt.time, attempt.command.as_str().into())
        });
        rows.collect()
    }

    fn commits(&self) -> Vec<Row<'_>> {
        const REASON: &str = "the transcript does not show whether a commit was made";
        let rows = self.steps.commits.iter().map(|commit| Row {
            name: self.program_at(commit.time).into(),
            certainty: Certainty::new(commit.is_certain, REASON),
            ..self.at_command(commit.time, commit.command.as_str().into())
        });
        rows.collect()
    }

    /// The name of the program that started at this time, or nothing.
    fn program_at(&self, time: Time) -> &str {
        let programs = &self.steps.programs;
        programs
            .binary_search_by_key(&time, |program| program.time)
            .map_or("", |at| &programs[at].name)
    }

    fn changed_files(&self) -> Vec<Row<'_>> {
        let files = &self.changes.files;
        let known = files.iter().map(|file| {
            let state = match file.kind {
                ChangeKind::Created => "created",
                ChangeKind::Modified => "modified",
                ChangeKind::Deleted => "deleted",
            };
            Row { text: (&*file.path).into(), state: Some(state), at: file.at, ..Row::default() }
        });
        // Without a diff, a file that a command touched may have changed in a way that no call shows.
        let touched = self.steps.changes.iter().filter(|change| {
            !self.changes.has_diff
                && !matches!(
                    change.operation,
                    Operation::Commit | Operation::Restore | Operation::Clean
                )
                && !files.iter().any(|file| file.is_at(&change.path))
        });
        let certainty = Certainty::Possible("there is no diff, and a step may have changed a file");
        let possible = touched.map(|change| Row {
            text: change.path.as_str().into(),
            at: change.at,
            certainty,
            ..Row::default()
        });
        known.chain(possible).collect()
    }
}

fn output<'f>(call: &'f Call, row: Row<'f>) -> Option<Row<'f>> {
    let result = call.result.as_ref()?;
    let order = Some(Order::of_result(result.after.max(row.event? + 1)));
    Some(Row { text: result.output.borrowed(), at: result.at, order, ..row })
}

/// The text with its escapes, which is enough to compare two inputs and needs no decoding.
fn as_written<'f>(text: &'f Text) -> Cow<'f, str> {
    if let Text::Escaped(raw) = text { Cow::Borrowed(raw) } else { text.get() }
}

fn signals(signals: &Signals) -> Vec<Row<'_>> {
    let rows = signals.found.iter().map(|signal| Row {
        name: signal.name.into(),
        text: signal.text.as_str().into(),
        at: signal.at,
        ..Row::default()
    });
    rows.collect()
}
