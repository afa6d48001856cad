//! One simple command: assignments, functions, wrappers, and the built-ins that steer the rest of
//! the line.

use std::mem::take;
use std::rc::Rc;

use super::build::{Builder, Built, Exits, Scope};
use super::syntax::{Node, Redirect};
use super::token::Word;
use super::word::{self, Splitting, Variables};
use super::wrappers::{self, Line};
use super::{Command, ParseError, START, UNKNOWN, args};
use crate::event::Dialect;
use crate::text;

impl Builder {
    pub(super) fn simple<'t>(
        &mut self,
        words: &[&'t Word],
        redirects: &[Redirect<'t>],
        scope: &mut Scope<'t>,
    ) -> Built {
        let (piped, first) = (self.piped.take(), self.commands.len());
        let last = self.open.first().map(|(index, _)| *index);
        self.variables.last = last.filter(|last| self.open.iter().all(|(index, _)| index == last));
        let mut fields = self.fields(words, scope)?;
        self.piped = piped;
        let command = self.with_streams(redirects, scope)?;
        if fields.is_empty() {
            // An assignment has the status of its substitution, which is the last thing laid out.
            if self.commands.len() > first
                && redirects.is_empty()
                && scope.dialect == Dialect::Posix
            {
                let (succeeded, failed) =
                    take(&mut self.open).into_iter().partition(|(_, success)| *success);
                return Ok(Exits { failed, succeeded });
            }
            return Ok(self.push(Command { succeeds: Some(true), ..command }));
        }
        if let Some((_, body)) = scope.functions.iter().rfind(|(name, _)| *name == fields[0]) {
            return self.call(&Rc::clone(body), &fields, command, scope);
        }
        if let [variable, equals, _, ..] = words
            && scope.dialect == Dialect::PowerShell
            && equals.raw == "="
            && fields.len() > 2
        {
            return self.assign_in_powershell(
                variable.raw,
                words[2].raw,
                fields.split_off(2),
                command,
            );
        }
        self.launch(fields, command, scope.dialect)
    }

    /// The program and its arguments. Assignments that stand alone are made, and those in front are
    /// dropped.
    fn fields<'t>(
        &mut self,
        words: &[&'t Word],
        scope: &mut Scope<'t>,
    ) -> Result<Vec<String>, ParseError> {
        let name = words.first().map_or("", |word| word.raw);
        let declares = matches!(name, "export" | "local" | "declare" | "readonly" | "typeset");
        let leading =
            words.iter().take_while(|word| word::assigned_name(word.raw).is_some()).count();
        let (assignments, rest) = words.split_at(if declares { words.len() } else { leading });
        let mut fields = Vec::with_capacity(rest.len());
        for word in assignments {
            self.expand(word, Splitting::None, scope, &mut fields)?;
            let assignment = fields.pop().filter(|_| rest.is_empty()).unwrap_or_default();
            if let (Some(name), Some((_, value))) =
                (word::assigned_name(word.raw), assignment.split_once('='))
            {
                let is_array = word.raw[name.len()..].starts_with("=(");
                let value = if is_array { value.trim_matches(['(', ')']) } else { value };
                let appends = word.raw[name.len()..].starts_with('+');
                self.variables
                    .set(name, if appends { UNKNOWN.to_string() } else { value.to_owned() });
            }
        }
        for word in rest {
            self.expand(word, Splitting::Fields, scope, &mut fields)?;
        }
        if name.starts_with("[[") || name.starts_with("((") {
            fields = vec!["test".to_owned()];
        }
        Ok(fields)
    }

    fn call<'t>(
        &mut self,
        body: &Node<'t>,
        fields: &[String],
        outer: Command,
        scope: &mut Scope<'t>,
    ) -> Built {
        self.variables.set_arguments(fields);
        // While it runs the function is hidden, so that one that calls itself is laid out once.
        let (hidden, visible) =
            take(&mut scope.functions).into_iter().partition(|(name, _)| *name == fields[0]);
        scope.functions = visible;
        let returned = take(&mut self.returned);
        let exits = self.inside(outer, |builder| builder.node(body, scope))?;
        scope.functions.extend::<Vec<_>>(hidden);
        Ok(exits.and(std::mem::replace(&mut self.returned, returned)))
    }

    /// `$name = value`, where the value is a string or a command whose output is kept.
    fn assign_in_powershell(
        &mut self,
        name: &str,
        raw: &str,
        mut value: Vec<String>,
        mut command: Command,
    ) -> Built {
        let name = name.trim_start_matches('$');
        if raw.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.') {
            self.variables.set(name, UNKNOWN.to_string());
            super::streams::redirect(
                std::slice::from_mut(&mut command),
                &super::Sink::Captured,
                &super::Sink::Stderr,
            );
            return self.launch(value, command, Dialect::PowerShell);
        }
        self.variables.set(name, value.pop().unwrap_or_default());
        Ok(self.blank(Some(true)))
    }

    fn launch(&mut self, fields: Vec<String>, mut command: Command, dialect: Dialect) -> Built {
        let launch = wrappers::peel(fields, &mut command, dialect);
        let run = |builder: &mut Self| match launch.line {
            Some(line) => builder.shell(&line, command),
            None => Ok(builder.program(command)),
        };
        let exits = if launch.detached { self.background(run) } else { run(self) }?;
        if !launch.hides_status {
            return Ok(exits);
        }
        self.open = exits.either();
        Ok(self.blank(None))
    }

    fn shell(&mut self, line: &Line, outer: Command) -> Built {
        let folder = outer.folder.clone();
        self.inside(outer, |builder| {
            let Some(settings) = &line.settings else {
                return builder.line(&line.text, line.dialect);
            };
            builder.subshell(|builder| {
                builder.variables.folder = folder;
                builder.variables.set_arguments(&line.arguments);
                builder.options = super::build::Options::default();
                builder.set(settings);
                // A new shell's `$?` is 0.
                builder.open = builder.blank(Some(true)).either();
                builder.line(&line.text, line.dialect)
            })
        })
    }

    fn program(&mut self, mut command: Command) -> Exits {
        match &*text::ascii_lower(&command.program) {
            _ if self.idle.binary_search(&self.commands.len()).is_ok() => {}
            "cd" | "pushd" | "chdir" | "set-location" | "push-location" | "sl" => {
                self.change_folder(&command)
            }
            "popd" | "pop-location" => self.go_back(),
            "set" => self.set(&command.args),
            "read" => {
                // In `find . | while read f`, the variable holds one of the files that were found.
                let files = command.input.clone().filter(|input| input.contains("**/"));
                let value = files.unwrap_or_else(|| UNKNOWN.to_string());
                command.args.iter().for_each(|name| self.variables.set(name, value.clone()))
            }
            "exit" | "return" | "break" | "continue" => return self.jump(command),
            "true" | ":" | "echo" | "printf" if command.opens.is_empty() => {
                command.succeeds = Some(true)
            }
            "false" => command.succeeds = Some(false),
            _ => {}
        }
        self.push(command)
    }

    /// Nothing follows such a command directly.
    fn jump(&mut self, mut command: Command) -> Exits {
        let (name, code) = (command.program.clone(), command.args.first());
        command.repeats = code
            .map_or(self.variables.last, |code| super::status_in(code).map(|(_, index, _)| index));
        command.succeeds = match name.as_str() {
            "break" | "continue" => Some(true),
            _ => code.and_then(|code| code.parse::<i32>().ok()).map(|code| code == 0),
        };
        let exits = self.push(command);
        match name.as_str() {
            "break" => self.broken.extend(exits.either()),
            "continue" => self.continued.extend(exits.either()),
            "return" => self.returned = take(&mut self.returned).and(exits),
            _ => self.exited = take(&mut self.exited).and(exits),
        }
        Exits::default()
    }

    fn change_folder(&mut self, command: &Command) {
        let target =
            command.args.iter().find(|arg| *arg == "-" || !(arg.starts_with('-') || *arg == "/d"));
        let folder = match target.map_or("~", String::as_str) {
            "-" => return self.go_back(),
            target => command.resolve(target),
        };

        let before = std::mem::replace(&mut self.variables.folder, folder);
        self.variables.set("OLDPWD", super::join(&START.to_string(), &before));
    }

    fn go_back(&mut self) {
        self.variables.folder = self.variables.get("OLDPWD").unwrap_or_else(|| UNKNOWN.to_string());
    }

    fn set(&mut self, args: &[String]) {
        let mut on = true;
        for arg in args {
            if arg.starts_with(['-', '+']) {
                on = arg.starts_with('-');
            }
            if arg == "errexit"
                || (arg.starts_with(['-', '+']) && !arg.starts_with("--") && arg.contains('e'))
            {
                self.options.errexit = on;
            } else if arg == "pipefail" {
                self.options.pipefail = on;
            }
        }
    }
}

pub(super) fn printed(command: &Command) -> Option<String> {
    let args = command.args.as_slice();
    let unescape = |text: &str| text.replace("\\n", "\n").replace("\\t", "\t");
    match (&*text::ascii_lower(&command.program), args) {
        ("echo", [flag, rest @ ..]) if flag == "-e" => Some(unescape(&rest.join(" ")) + "\n"),
        ("echo", [flag, rest @ ..]) if flag == "-n" => Some(rest.join(" ")),
        ("echo" | "write-output" | "write-host", _) => Some(args.join(" ") + "\n"),
        ("printf", [format]) if !format.contains('%') => Some(unescape(format)),
        ("printf", [format, values @ ..])
            if format.matches('%').count() == 1 && format.len() < 256 && values.len() < 100 =>
        {
            let format = unescape(format);
            let (before, after) = format.split_once("%s").or(format.split_once("%d"))?;
            Some(values.iter().flat_map(|value| [before, value, after]).collect())
        }
        ("cat", []) | ("tee", _) => command.input.clone(),
        _ => None,
    }
}

/// What the next stage of a pipeline gets from `command`.
pub(super) fn piped(command: &Command) -> Option<String> {
    let has = |flags: &[&str]| args::has(&command.args, flags);
    let lists_files = match command.program.as_str() {
        "find" => return Some(args::found(&command.args)),
        "grep" | "egrep" | "rg" | "ag" if has(&["-l", "--files-with-matches", "--files"]) => true,
        "git" => match command.args.first().map_or("", String::as_str) {
            "grep" => has(&["-l"]),
            subcommand => subcommand == "ls-files" || has(&["--name-only"]),
        },
        "fd" => true,
        // A filter passes on some of the files that it is given.
        "grep" | "egrep" | "sort" | "uniq" | "head" | "tail" => {
            let root = command.input.as_ref()?.split_once("**/")?.0;
            return Some(format!("{root}**/{UNKNOWN}"));
        }
        _ => return printed(command),
    };
    let may_leave_folder = |arg: &String| super::is_rooted(arg) || arg.starts_with("..");
    let stays = !command.args.iter().chain(&command.input).any(may_leave_folder);
    (lists_files && stays).then(|| format!("**/{UNKNOWN}"))
}

/// The value of `$(command)`.
pub(super) fn substituted(command: &Command, variables: &Variables) -> Option<String> {
    let args: Vec<&str> = command.args.iter().map(String::as_str).collect();
    match (command.program.as_str(), args.as_slice()) {
        ("which" | "realpath", [name]) | ("command", ["-v", name]) => Some((*name).to_owned()),
        ("pwd" | "Get-Location", _) => variables.get("PWD"),
        ("git", ["rev-parse", "--show-toplevel"]) => Some(START.to_string()),
        ("mktemp", _) => Some("/tmp/tmp.XXXXXX".to_owned()),
        _ => piped(command).map(|text| text.trim_end_matches('\n').to_owned()),
    }
}
