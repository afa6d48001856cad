//! Counts what a run used: its tools, servers, skills, subagents, programs and files.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use super::{Certainty, FactKind, Facts};
use crate::detect::steps::Program;
use crate::event::{Action, State};
use crate::report::Features;
use crate::{mask, text};

/// A longer name is no feature that two runs are likely to share.
const MAX_NAME_BYTES: usize = 200;
/// No secret is this short, which spares most names the search for one.
const SHORTEST_SECRET_BYTES: usize = 12;

/// Programs whose first argument is a file, a pattern or some text, and never a subcommand.
#[rustfmt::skip]
const WITHOUT_SUBCOMMANDS: &[&str] = &[
    "ag", "awk", "basename", "cat", "cd", "chmod", "command", "cp", "cut", "diff", "dirname", "du",
    "echo", "egrep", "export", "fd", "file", "find", "grep", "head", "jq", "kill", "less", "ln", "ls",
    "man", "mkdir", "mv", "nl", "pgrep", "pkill", "popd", "printf", "pushd", "pytest", "read", "rg",
    "rm", "rmdir", "sed", "set", "sort", "source", "stat", "tail", "tee", "test", "touch", "tr", "tree",
    "type", "unset", "wc", "which",
];

/// The kinds of fact whose names are features, each with the kind of feature.
const NAMED: [(FactKind, &str); 7] = [
    (FactKind::Tool, "tool"),
    (FactKind::Mcp, "mcp"),
    (FactKind::Skill, "skill"),
    (FactKind::Subagent, "subagent"),
    (FactKind::Failed, "failed"),
    (FactKind::Repeated, "repeated"),
    (FactKind::First, "first"),
];

impl Facts<'_> {
    /// Beside the features that are tested, there are three kinds of note. `via:KIND TOOL` says that the
    /// tool gives features of that kind. `unavailable:TOOL` and `unavailable_skill:NAME` say that the run
    /// asked for something which it did not get.
    pub(crate) fn features(&self) -> Features {
        let mut names: Vec<(&str, Cow<str>)> = Vec::with_capacity(4 * self.transcript.events.len());
        for (fact, kind) in NAMED {
            let certain =
                self.rows(fact).into_iter().filter(|row| row.certainty == Certainty::Certain);
            names.extend(certain.map(|row| (kind, row.name)));
        }
        for program in self.steps.programs.iter().filter(|it| it.surely_started && it.name != "cd")
        {
            names.push(("program", program.name.as_str().into()));
            names.extend(
                subcommand(program)
                    .map(|it| ("program", [&program.name, " ", &it].concat().into())),
            );
        }
        names.extend(self.steps.reads.iter().map(|read| ("read", read.path.as_str().into())));
        let written = self
            .rows(FactKind::Written)
            .into_iter()
            .filter(|it| it.certainty == Certainty::Certain);
        names.extend(written.map(|row| ("written", row.text.get().into_owned().into())));
        self.add_notes(&mut names);

        let mut uses: HashMap<(&str, &str), u32> = HashMap::with_capacity(names.len());
        for (kind, name) in names.iter().filter(|it| (1..=MAX_NAME_BYTES).contains(&it.1.len())) {
            *uses.entry((kind, name)).or_default() += 1;
        }
        let counts = uses.into_iter().map(|((kind, name), count)| {
            let is_short = name.len() < SHORTEST_SECRET_BYTES;
            let name = if is_short { name.into() } else { mask::secrets(name) };
            ([kind, ":", &text::printable(&name)].concat(), count)
        });
        let mut counts: Vec<(String, u32)> = counts.collect();
        counts.sort_unstable();
        // Two names that differ only in a secret or in control characters are one name now.
        counts.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1 += next.1;
            }
            is_same
        });
        Features::new(self.broken_off().is_none() && self.missing_steps().is_none(), counts)
    }

    fn add_notes<'f>(&'f self, names: &mut Vec<(&str, Cow<'f, str>)>) {
        let mut noted = Vec::new();
        for (.., call) in self.transcript.calls() {
            if call.names_missing_tool() {
                names.push(("unavailable", Cow::Borrowed(&call.tool)));
            }
            let kind = match &call.action {
                Action::Skill(name) if call.state() == Some(State::Error) => {
                    names.push(("unavailable_skill", name.trim_start_matches('/').into()));
                    "skill"
                }
                Action::Skill(_) => "skill",
                Action::Shell { .. } => "program",
                Action::Subagent(_) => "subagent",
                Action::Read(_) => "read",
                Action::Edit(_) => "written",
                _ => continue,
            };
            if !noted.contains(&&call.tool) {
                noted.push(&call.tool);
                names.push(("via", [kind, " ", &call.tool].concat().into()));
            }
        }
    }
}

/// The word that says what a program is to do, as in `git commit`, or the module of `python -m pytest`.
fn subcommand(program: &Program) -> Option<Cow<'_, str>> {
    let is_word = |word: &str| {
        word.len() <= 30
            && word.starts_with(|c: char| c.is_ascii_lowercase())
            && word
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || b"-_:0123456789".contains(&byte))
    };
    let mut args = program.args.as_slice();
    // Git takes options of its own before its subcommand.
    loop {
        args = match args {
            _ if program.name != "git" => break,
            [option, _, rest @ ..] if option == "-C" || option == "-c" => rest,
            [option, rest @ ..] if option.starts_with("--") => rest,
            _ => break,
        };
    }
    let named = match args {
        [option, module, ..] if option == "-m" && is_word(module) => format!("-m {module}").into(),
        [word, ..] if is_word(word) => word.as_str().into(),
        _ => return None,
    };
    (!WITHOUT_SUBCOMMANDS.contains(&program.name.as_str())).then_some(named)
}
