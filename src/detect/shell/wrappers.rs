//! Removes the programs that only start another, until a program or a line for another shell is
//! left.

use std::sync::LazyLock;

use serde::Deserialize;

use super::args::{self, Index};
use super::{Command, MAX_DEPTH, UNKNOWN, word};
use crate::detect::data;
use crate::event::Dialect;

pub(super) const FILE: &str = include_str!("wrappers.toml");

static WRAPPERS: LazyLock<(File, Index)> = LazyLock::new(|| {
    let file: File = data::head(FILE);
    let index = Index::new(file.wrappers.iter().map(|wrapper| wrapper.names.as_slice()));
    (file, index)
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    shells: Vec<String>,
    wrappers: Vec<Wrapper>,
}

/// The head of `wrappers.toml` explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wrapper {
    names: Vec<String>,
    values: Vec<String>,
    operands: usize,
    folder: Vec<String>,
    line: Vec<String>,
    rest: Rest,
    detach: Vec<String>,
    detached: bool,
    attach: Vec<String>,
    unless: Vec<String>,
    elsewhere: bool,
    powershell: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rest {
    #[default]
    Command,
    CommandAndInput,
    Line,
    Python,
    Nothing,
}

#[derive(Default)]
pub(super) struct Launch {
    /// What is run in place of a program.
    pub(super) line: Option<Line>,
    pub(super) detached: bool,
    /// The wrapper's exit status is not that of what it runs.
    pub(super) hides_status: bool,
}

pub(super) struct Line {
    pub(super) text: String,
    pub(super) dialect: Dialect,
    /// The options of the new shell, as `set` takes them. `eval` starts none.
    pub(super) settings: Option<Vec<String>>,
    /// From `$0` on.
    pub(super) arguments: Vec<String>,
}

enum Peeled {
    Words(Vec<String>),
    Line(Line),
}

/// Gives `command` its program and arguments, unless it comes down to a line. `words` is not empty.
pub(super) fn peel(mut words: Vec<String>, command: &mut Command, dialect: Dialect) -> Launch {
    let mut launch = Launch::default();
    loop {
        let written = words.remove(0);
        let mut program = args::base_name(&written).to_owned();
        // In `$PYTHON -m pytest`, the option tells what the variable holds.
        if program.contains(UNKNOWN) && words.first().is_some_and(|first| first == "-m") {
            program = "python".to_owned();
        }
        command.launchers.push(written);
        let peeled = match program.as_str() {
            _ if command.launchers.len() > MAX_DEPTH => None,
            "eval" => Some(Peeled::Line(Line { settings: None, ..line(words.join(" "), dialect) })),
            "find" => found_command(&words).inspect(|_| launch.hides_status = true),
            name if WRAPPERS.0.shells.iter().any(|shell| shell == name) => {
                shell_line(&words, command)
            }
            name => match args::python_module(name, &words) {
                Some(module) => unwrap(&module[0], &module[1..], command, &mut launch),
                None => unwrap(name, &words, command, &mut launch),
            },
        };
        match peeled {
            Some(Peeled::Words(inner)) if !inner.is_empty() => words = inner,
            Some(Peeled::Line(line)) => return Launch { line: Some(line), ..launch },
            _ => {
                (command.program, command.args) = (program, words);
                return launch;
            }
        }
    }
}

fn line(text: String, dialect: Dialect) -> Line {
    Line { text, dialect, settings: Some(Vec::new()), arguments: Vec::new() }
}

fn unwrap(
    program: &str,
    words: &[String],
    command: &mut Command,
    launch: &mut Launch,
) -> Option<Peeled> {
    let (wrapper, start) = WRAPPERS.1.get(program).iter().find_map(|(subcommand, entry)| {
        let wrapper = &WRAPPERS.0.wrappers[*entry];
        Some((wrapper, args::after(subcommand, words, &|arg| wrapper.takes_value(arg))?))
    })?;
    let dialect = if wrapper.powershell { Dialect::PowerShell } else { Dialect::Posix };
    let (own, rest) = words.split_at(wrapper.end_of_own(words, start));
    if own
        .iter()
        .any(|arg| args::is_one_of(arg, &wrapper.unless) || arg == "--help" || arg == "--version")
    {
        return None;
    }
    let gives_line = own.last().is_some_and(|last| args::is_one_of(last, &wrapper.line));
    let peeled = match wrapper.rest {
        _ if rest.is_empty() => return None,
        Rest::Nothing if !gives_line => return None,
        Rest::Nothing | Rest::Line => Peeled::Line(line(rest.join(" "), dialect)),
        _ if gives_line => Peeled::Line(line(rest[0].clone(), dialect)),
        Rest::Command => Peeled::Words(rest.to_vec()),
        Rest::CommandAndInput => Peeled::Words(with_input(own, rest, command.input.take())),
        Rest::Python => {
            Peeled::Words(["python".to_owned()].into_iter().chain(rest.iter().cloned()).collect())
        }
    };
    if let Some(folder) = args::value_of(own, &wrapper.folder) {
        command.folder = command.resolve(folder);
    }
    command.elsewhere |= wrapper.elsewhere;
    launch.detached |=
        (wrapper.detached && !args::has(words, &wrapper.attach)) || args::has(own, &wrapper.detach);
    Some(peeled)
}

impl Wrapper {
    fn takes_value(&self, arg: &str) -> bool {
        args::is_one_of(arg, &self.values) || args::is_one_of(arg, &self.folder)
    }

    /// Where the wrapper's own options, operands and `NAME=value` settings end.
    fn end_of_own(&self, words: &[String], mut at: usize) -> usize {
        let mut operands = self.operands;
        while let Some(word) = words.get(at) {
            if args::is_one_of(word, &self.line) || (word == "--" && operands == 0) {
                return at + 1;
            } else if word == "-m" && !self.takes_value(word) && self.rest == Rest::Python {
                break;
            } else if self.takes_value(word) {
                at += 1;
            } else if !(args::is_option(word)
                || word::assigned_name(word).is_some()
                || self.rest == Rest::Nothing)
            {
                let Some(fewer) = operands.checked_sub(1) else { break };
                operands = fewer;
            }
            at += 1;
        }
        at.min(words.len())
    }
}

/// `bash -c LINE`, or a shell that is fed its line. A shell with a script file stays a program.
fn shell_line(words: &[String], command: &mut Command) -> Option<Peeled> {
    let takes_value = |arg: &str| !arg.starts_with("--") && arg.ends_with(['o', 'O']);
    let (options, rest) = words.split_at(args::next_operand(words, 0, &takes_value));
    let has = |flag: &str| args::has(options, &[flag]);
    let (text, arguments) = match rest {
        _ if has("-n") => return None,
        [text, arguments @ ..] if has("-c") => (text.clone(), arguments),
        _ if rest.is_empty() || has("-s") => (command.input.take()?, &[][..]),
        _ => return None,
    };
    let settings = Some(options.to_vec());
    Some(Peeled::Line(Line {
        text,
        dialect: Dialect::Posix,
        settings,
        arguments: arguments.to_vec(),
    }))
}

/// What `find` does to its files, if it does more than name them.
fn found_command(words: &[String]) -> Option<Peeled> {
    let at = words
        .iter()
        .position(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-delete"))?;
    let files = args::found(&words[..at]);
    if words[at] == "-delete" {
        return Some(Peeled::Words(vec!["rm".to_owned(), files]));
    }
    let inner = words[at + 1..].iter().take_while(|word| !matches!(word.as_str(), ";" | "+"));
    Some(Peeled::Words(inner.map(|word| substitute(word, "{}", &files)).collect()))
}

/// The command that `xargs` builds.
fn with_input(own: &[String], rest: &[String], input: Option<String>) -> Vec<String> {
    let input = input.unwrap_or_else(|| UNKNOWN.to_string());
    let mark =
        args::value_of(own, &["-I".to_owned()]).filter(|mark| !mark.is_empty()).unwrap_or("{}");
    if rest.iter().any(|word| word.contains(mark)) {
        return rest.iter().map(|word| substitute(word, mark, input.trim())).collect();
    }
    rest.iter().cloned().chain(input.split_whitespace().map(str::to_owned)).collect()
}

/// Puts `value` in for `mark`, unless it could change how a line around it is read.
fn substitute(word: &str, mark: &str, value: &str) -> String {
    let is_plain =
        value.len() < 256 && !value.contains([' ', '\n', '\'', '"', '(', ')', ';', '&', '|']);
    if is_plain { word.replace(mark, value) } else { word.replace(mark, &UNKNOWN.to_string()) }
}
