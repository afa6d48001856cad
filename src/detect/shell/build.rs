//! Lays grouped tokens out as a flat list of commands, each linked to what follows its failure and
//! its success.

use std::mem::{replace, take};
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::syntax::{self, Node};
use super::token::{self, Token, Word};
use super::word::{Splitting, Variables};
use super::{
    Command, MAX_COMMANDS, MAX_DEPTH, MAX_EXPANDED_BYTES, ParseError, Script, Sink, UNKNOWN,
    streams,
};
use crate::detect::data::Gates;
use crate::event::Dialect;

/// A longer loop is laid out once, with its variable unknown.
const MAX_UNROLLED: usize = 32;
/// Each level of nesting in the text is a list, a chain, a pipeline and a command at most.
const MAX_CALLS: usize = 4 * MAX_DEPTH;

pub(super) fn script(
    line: &str,
    dialect: Dialect,
    gates: Gates,
    idle: &[usize],
) -> Result<Script, ParseError> {
    let mut builder = Builder {
        commands: Vec::with_capacity(8),
        open: ExitList::new(),
        exited: Exits::default(),
        returned: Exits::default(),
        broken: ExitList::new(),
        continued: ExitList::new(),
        variables: Variables::default(),
        options: Options::default(),
        piped: None,
        idle: idle.to_vec(),
        calls: 0,
        bytes_left: MAX_EXPANDED_BYTES.saturating_add(line.len().saturating_mul(4)),
        gates,
    };
    let exits = builder.line(line, dialect)?.and(take(&mut builder.exited));
    let end = builder.commands.len();
    builder.link(exits.failed, end);
    builder.link(exits.succeeded, end + 1);
    Ok(Script { commands: builder.commands, folder: builder.variables.folder })
}

pub(super) struct Builder {
    pub(super) commands: Vec<Command>,
    /// The ways into the next command.
    pub(super) open: ExitList,
    /// The ways out of the current shell that skip the rest of it.
    pub(super) exited: Exits,
    /// The same for the current function, the current loop and its current round.
    pub(super) returned: Exits,
    pub(super) broken: ExitList,
    pub(super) continued: ExitList,
    pub(super) variables: Variables,
    pub(super) options: Options,
    /// What the stage before this one in a pipeline prints, where the text tells.
    pub(super) piped: Option<String>,
    /// The `cd` commands that are known not to have worked, in order.
    pub(super) idle: Vec<usize>,
    calls: usize,
    bytes_left: usize,
    gates: Gates,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub(super) errexit: bool,
    pub(super) pipefail: bool,
    /// A failure here is tested by `if`, `&&` or `||`, so `set -e` lets it pass.
    in_condition: bool,
}

/// What belongs to one text, and so cannot outlive it.
pub(super) struct Scope<'t> {
    pub(super) dialect: Dialect,
    pub(super) functions: Vec<(&'t str, Rc<Node<'t>>)>,
}

/// A command's index, and whether this is the way out of it on success.
type Exit = (usize, bool);
/// Few commands have more than two ways in.
type ExitList = SmallVec<[Exit; 2]>;

/// The ways out of a group of commands, by the group's status.
#[derive(Default)]
pub(super) struct Exits {
    pub(super) failed: ExitList,
    pub(super) succeeded: ExitList,
}

impl Exits {
    pub(super) fn and(mut self, other: Self) -> Self {
        self.failed.extend(other.failed);
        self.succeeded.extend(other.succeeded);
        self
    }

    pub(super) fn either(mut self) -> ExitList {
        self.succeeded.extend(self.failed);
        self.succeeded
    }
}

pub(super) type Built = Result<Exits, ParseError>;

impl Builder {
    pub(super) fn line(&mut self, line: &str, dialect: Dialect) -> Built {
        // Lexing is the costly part, and a loop may ask for it again and again.
        self.spend(if self.calls == 0 { 0 } else { line.len().saturating_mul(16) })?;
        let tokens = token::split(line, dialect, self.gates)?;
        self.node(&syntax::group(&tokens, dialect)?, &mut Scope { dialect, functions: Vec::new() })
    }

    /// False for a line with bad syntax, in a substitution or around it.
    pub(super) fn parses(&self, line: &str) -> Result<bool, ParseError> {
        fn is_sound(tokens: &[Token]) -> bool {
            let is_sound_word =
                |word: &Word| word.substitutions.iter().all(|inner| is_sound(&inner.tokens));
            syntax::group(tokens, Dialect::Posix).is_ok()
                && tokens
                    .iter()
                    .all(|token| !matches!(token, Token::Word(word) if !is_sound_word(word)))
        }
        match token::split(line, Dialect::Posix, self.gates) {
            Err(ParseError::Syntax) => Ok(false),
            tokens => Ok(is_sound(&tokens?)),
        }
    }

    /// Lays out at least one command.
    pub(super) fn node<'t>(&mut self, node: &Node<'t>, scope: &mut Scope<'t>) -> Built {
        if self.calls >= MAX_CALLS || self.commands.len() >= MAX_COMMANDS {
            return Err(ParseError::TooDeep);
        }
        self.calls += 1;
        let exits = match node {
            Node::Simple { words, redirects } => self.simple(words, redirects, scope),
            Node::List(items) => self.list(items, scope),
            Node::Chain(first, rest) => self.chain(first, rest, scope),
            Node::Pipeline(stages) => self.pipeline(stages, scope),
            Node::Not(inner) => self
                .condition(inner, scope)
                .map(|was| Exits { failed: was.succeeded, succeeded: was.failed }),
            Node::Background(inner) => self.background(|builder| builder.node(inner, scope)),
            Node::Subshell(inner) => self.subshell(|builder| builder.node(inner, scope)),
            Node::Redirected(inner, redirects) => self.redirected(inner, redirects, scope),
            Node::Branches { branches, otherwise } => self.branches(branches, otherwise, scope),
            Node::For { name, values, body } => self.for_loop(name, values, body, scope),
            Node::While { condition, body } => self.while_loop(condition, body, scope),
            Node::Function(name, body) => {
                scope.functions.push((name, Rc::clone(body)));
                Ok(self.blank(Some(true)))
            }
        };
        self.calls -= 1;
        exits
    }

    pub(super) fn push(&mut self, command: Command) -> Exits {
        let index = self.commands.len();
        let open = take(&mut self.open);
        self.link(open, index);
        self.commands.push(Command { next: [index + 1; 2], ..command });
        Exits { failed: smallvec![(index, false)], succeeded: smallvec![(index, true)] }
    }

    /// A step that runs nothing. With no status, it is a point where either way may be taken.
    pub(super) fn blank(&mut self, succeeds: Option<bool>) -> Exits {
        self.push(Command { succeeds, ..Command::default() })
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), ParseError> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(ParseError::TooDeep)?;
        Ok(())
    }

    /// Whatever `inside` sets, and wherever it goes, is undone afterwards.
    pub(super) fn subshell(&mut self, inside: impl FnOnce(&mut Self) -> Built) -> Built {
        let (options, set, folder) =
            (self.options, self.variables.values.len(), self.variables.folder.clone());
        let exited = take(&mut self.exited);
        let exits = inside(self)?;
        self.variables.values.truncate(set);
        (self.options, self.variables.folder) = (options, folder);
        Ok(exits.and(replace(&mut self.exited, exited)))
    }

    pub(super) fn background(&mut self, inside: impl FnOnce(&mut Self) -> Built) -> Built {
        let first = self.commands.len();
        self.open = self.subshell(inside)?.either();
        for command in &mut self.commands[first..] {
            command.job.get_or_insert(first);
        }
        Ok(self.blank(Some(true)))
    }

    fn link(&mut self, exits: ExitList, to: usize) {
        for (from, success) in exits {
            self.commands[from].next[usize::from(success)] = to;
        }
    }

    fn list<'t>(&mut self, items: &[Node<'t>], scope: &mut Scope<'t>) -> Built {
        let Some((last, before)) = items.split_last() else { return Ok(self.blank(Some(true))) };
        for item in before {
            let exits = self.node(item, scope)?;
            let exits = if matches!(item, Node::Chain(..) | Node::Not(_)) {
                exits
            } else {
                self.checked(exits)
            };
            self.open = exits.either();
        }
        self.node(last, scope)
    }

    /// Under `set -e`, a failure leaves the shell.
    fn checked(&mut self, mut exits: Exits) -> Exits {
        if self.options.errexit && !self.options.in_condition {
            self.exited.failed.append(&mut exits.failed);
        }
        exits
    }

    fn condition<'t>(&mut self, node: &Node<'t>, scope: &mut Scope<'t>) -> Built {
        let before = replace(&mut self.options.in_condition, true);
        let exits = self.node(node, scope);
        self.options.in_condition = before;
        exits
    }

    fn chain<'t>(
        &mut self,
        first: &Node<'t>,
        rest: &[(bool, Node<'t>)],
        scope: &mut Scope<'t>,
    ) -> Built {
        let mut exits = self.condition(first, scope)?;
        for (index, (on_success, part)) in rest.iter().enumerate() {
            self.open = take(if *on_success { &mut exits.succeeded } else { &mut exits.failed });
            let next = if index + 1 < rest.len() {
                self.condition(part, scope)?
            } else {
                self.node(part, scope).map(|last| self.checked(last))?
            };
            exits = exits.and(next);
        }
        Ok(exits)
    }

    fn pipeline<'t>(&mut self, stages: &[Node<'t>], scope: &mut Scope<'t>) -> Built {
        let first = self.commands.len();
        let (mut exits, mut starts) = (Exits::default(), SmallVec::<[usize; 8]>::new());
        for stage in stages {
            let start = self.commands.len();
            if start > first {
                self.piped = super::builtins::piped(&self.commands[start - 1]);
                self.spend(self.piped.as_ref().map_or(0, String::len))?;
                self.open = take(&mut exits.succeeded);
                // Under `pipefail` the status is that of an `&&` chain, although every stage
                // starts.
                if !self.options.pipefail {
                    self.open.append(&mut exits.failed);
                }
            }
            exits = exits.and(self.subshell(|builder| builder.node(stage, scope))?);
            self.piped = None;
            if start > first && self.options.pipefail {
                self.commands[start..]
                    .iter_mut()
                    .for_each(|command| command.starts_with = Some(first));
            }
            starts.push(start);
        }
        self.variables.first_stage = starts.get(1).map(|second| second - 1);
        streams::connect(&mut self.commands, &starts);
        Ok(exits)
    }

    fn branches<'t>(
        &mut self,
        branches: &[(Option<Node<'t>>, Node<'t>)],
        otherwise: &Node<'t>,
        scope: &mut Scope<'t>,
    ) -> Built {
        let mut exits = Exits::default();
        for (condition, body) in branches {
            let test = match condition {
                Some(condition) => self.condition(condition, scope)?,
                None => self.blank(None),
            };
            self.open = test.succeeded;
            exits = exits.and(self.node(body, scope)?);
            self.open = test.failed;
        }
        Ok(exits.and(self.node(otherwise, scope)?))
    }

    fn for_loop<'t>(
        &mut self,
        name: &str,
        list: &[&'t Word],
        body: &Node<'t>,
        scope: &mut Scope<'t>,
    ) -> Built {
        let mut values = Vec::new();
        for word in list {
            self.expand(word, Splitting::Fields, scope, &mut values)?;
        }
        if !(1..=MAX_UNROLLED).contains(&values.len()) || self.commands.len() > MAX_COMMANDS / 4 {
            values = vec![UNKNOWN.to_string()];
        }
        let mut exits = self.blank(Some(true));
        let mut broken = ExitList::new();
        for value in values {
            self.open = self.checked(exits).either();
            self.variables.set(name, value);
            exits = self.round(body, &mut broken, scope)?;
        }
        exits.succeeded.extend(broken);
        Ok(exits)
    }

    /// One pass through a loop's body. The ways out of it by `break` are added to `broken`.
    fn round<'t>(
        &mut self,
        body: &Node<'t>,
        broken: &mut ExitList,
        scope: &mut Scope<'t>,
    ) -> Built {
        let outer = (take(&mut self.broken), take(&mut self.continued));
        let mut exits = self.node(body, scope)?;
        broken.extend(replace(&mut self.broken, outer.0));
        exits.succeeded.extend(replace(&mut self.continued, outer.1));
        Ok(exits)
    }

    fn while_loop<'t>(
        &mut self,
        condition: &Node<'t>,
        body: &Node<'t>,
        scope: &mut Scope<'t>,
    ) -> Built {
        let test = self.condition(condition, scope)?;
        self.open = test.succeeded;
        let mut ended = test.failed;
        self.open = self.round(body, &mut ended, scope)?.either();
        self.open.extend(ended);
        Ok(self.blank(None))
    }

    /// Lays out the commands inside a word, and appends the word's values to `fields`.
    pub(super) fn expand<'t>(
        &mut self,
        word: &'t Word,
        splitting: Splitting,
        scope: &mut Scope<'t>,
        fields: &mut Vec<String>,
    ) -> Result<(), ParseError> {
        let mut results = Vec::new();
        for inner in &word.substitutions {
            let node = syntax::group(&inner.tokens, scope.dialect)?;
            let is_block = word.raw.as_bytes().get(inner.range.start) == Some(&b'{');
            results.push(self.substitution(&node, is_block, scope)?);
        }
        let before = fields.len();
        super::word::expand(word, &results, (&self.variables, scope.dialect), splitting, fields);
        self.spend(fields[before..].iter().map(|field| field.len() + size_of::<String>()).sum())
    }

    /// A PowerShell block is not captured, and may not run at all.
    fn substitution<'t>(
        &mut self,
        node: &Node<'t>,
        is_block: bool,
        scope: &mut Scope<'t>,
    ) -> Result<String, ParseError> {
        let skipped = is_block.then(|| {
            let fork = self.blank(None);
            self.open = fork.succeeded;
            fork.failed
        });
        let first = self.commands.len();
        self.open = self.subshell(|builder| builder.node(node, scope))?.either();
        let value = match &self.commands[first..] {
            [only] => super::builtins::substituted(only, &self.variables),
            _ => None,
        };
        match skipped {
            Some(skipped) => self.open.extend(skipped),
            None => streams::redirect(&mut self.commands[first..], &Sink::Captured, &Sink::Stderr),
        }
        Ok(value.unwrap_or_else(|| UNKNOWN.to_string()))
    }
}
