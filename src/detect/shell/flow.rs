//! Works out which commands of a line ran, and how they ended, from its exit status and from hints.
//!
//! Each command leads forward to one command if it fails and to one if it succeeds. A run of the
//! line is a path through them, and a fact is known when it holds on every path that fits what was
//! seen.

use smallvec::{SmallVec, smallvec};

use super::Script;

/// A list that needs no allocation for a line of ordinary length.
type PerCommand<T> = SmallVec<[T; 16]>;

/// What is known of one command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CommandStatus {
    pub(crate) started: Option<bool>,
    /// How it ended, if it started.
    pub(crate) succeeded: Option<bool>,
}

impl CommandStatus {
    /// Whether it both started and succeeded.
    pub(crate) fn worked(self) -> Option<bool> {
        match (self.started, self.succeeded) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (started, succeeded) => started.and(succeeded),
        }
    }
}

impl Script {
    /// `hints` has an entry for each command. `None` if they contradict each other or the line's
    /// status.
    pub(crate) fn follow(
        &self,
        hints: &[CommandStatus],
        line_succeeded: Option<bool>,
    ) -> Option<Vec<CommandStatus>> {
        let count = self.commands.len();
        let open = self.open_exits(hints, line_succeeded);
        if open.first()? == &[false; 2] {
            return None;
        }
        let mut reached: PerCommand<bool> = smallvec![false; count + 2];
        reached[0] = true;
        let mut statuses: Vec<CommandStatus> = Vec::with_capacity(count);
        // The furthest that a path has jumped from an earlier command. What it jumps over may not
        // have run.
        let mut furthest = 0;
        for (index, command) in self.commands.iter().enumerate() {
            let mut status = CommandStatus { started: Some(false), succeeded: None };
            if reached[index] {
                status.started = (furthest <= index).then_some(true);
                status.succeeded = (open[index] != [true; 2]).then_some(open[index][1]);
                for (next, _) in command.next.into_iter().zip(open[index]).filter(|(_, open)| *open)
                {
                    reached[next] = true;
                    furthest = furthest.max(next);
                }
            }
            if let Some(first) = command.starts_with.filter(|_| status.started != Some(true)) {
                status = CommandStatus { started: statuses[first].started, succeeded: None };
            }
            statuses.push(status);
        }
        Some(statuses)
    }

    /// The command whose exit status the line hands on with a closing `exit $status`.
    pub(crate) fn exits_with_status_of(&self) -> Option<usize> {
        let (last, before) = self.commands.split_last()?;
        let is_only_end =
            before.iter().all(|command| command.next.iter().all(|&next| next <= before.len()));
        last.repeats.filter(|&index| is_only_end && index < before.len())
    }

    /// True when a failure of this command ends the line, which then has the command's exit status.
    pub(crate) fn ends_on_failure_of(&self, index: usize) -> bool {
        self.commands[index].next[0] == self.commands.len()
    }

    /// For each command, whether its failure and its success can lead to the end that was seen.
    fn open_exits(
        &self,
        hints: &[CommandStatus],
        line_succeeded: Option<bool>,
    ) -> PerCommand<[bool; 2]> {
        let count = self.commands.len();
        let mut open: PerCommand<_> = smallvec![[false; 2]; count];
        open.extend([[line_succeeded != Some(true); 2], [line_succeeded != Some(false); 2]]);
        let mut next_required = usize::MAX;
        for (index, (command, hint)) in self.commands.iter().zip(hints).enumerate().rev() {
            open[index] = [false, true].map(|success| {
                let next = command.next[usize::from(success)];
                hint.started != Some(false)
                    && command.succeeds.or(hint.succeeded) != Some(!success)
                    && next <= next_required
                    && open[next] != [false; 2]
            });
            if hint.started == Some(true) && command.starts_with.is_none() {
                next_required = index;
            }
        }
        open
    }
}
