//! What every format's reader writes to: it pairs calls with results and derives the counts that
//! all share.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::usage::{ByModel, Clock, Usage, Written};
use super::{cause, tools};
use crate::event::{Action, Call, CallResult, EditKind, Event, EventKind, State, Text, Transcript};
use crate::json::{Value, unescape};
use crate::location::{Location, Source};
use crate::report::Status;

pub(super) const MAX_EVENTS: usize = 4_000_000;
const MAX_FOLDERS: usize = 64;

/// One file's run while it is read.
#[derive(Debug, Default)]
pub(super) struct Builder<'a> {
    pub(super) transcript: Transcript<'a>,
    /// The location of the next event.
    pub(super) at: Location,
    /// The next event is a subagent's.
    pub(super) by_subagent: bool,
    /// The index of the call that started that subagent, if the format tells.
    pub(super) started_by: Option<usize>,
    pub(super) usage: Usage,
    /// As much of `usage` as the format tells the model of.
    pub(super) by_model: ByModel,
    pub(super) clock: Clock<'a>,
    pub(super) family: Family<'a>,
    /// The format has no way to show a refusal, so finding none does not mean that there were none.
    pub(super) hides_denials: bool,
    /// Calls that the file records only inside a message, which the count of tool calls leaves out.
    pub(super) informal_calls: u64,
    /// How much the model wrote, and for how much of that the count of tokens is a placeholder.
    pub(super) written: Written,
    pub(super) overflowed: bool,
    /// The last working folder, as it is written.
    folder: &'a str,
    /// Each call's place among the events, by the client's id.
    calls: HashMap<&'a str, usize>,
    /// The calls that went on in the background, by the client's id for the process.
    background: HashMap<String, usize>,
}

/// How a file relates to the other files of its run.
#[derive(Debug, Default)]
pub(super) struct Family<'a> {
    /// What a parent calls this file's agent.
    pub(super) id: Option<String>,
    /// The ids of the subagents that it started, each with the place of the event that did.
    pub(super) children: Vec<(String, usize)>,
    /// The places of the calls whose subagent's steps are known.
    pub(super) shown: HashSet<usize>,
    /// The usage includes the subagents' already.
    pub(super) usage_is_whole: bool,
    /// The model's replies, which a subagent's log may repeat.
    pub(super) replies: HashMap<&'a str, Usage>,
    /// The joined files each hold one event of this run, and are no subagents' logs.
    pub(super) has_event_files: bool,
    /// The subagents whose own logs are among the joined files.
    pub(super) logged: HashSet<&'a str>,
    /// The file ends in the middle of a step.
    pub(super) is_cut: bool,
    /// The run goes on in another file.
    pub(super) is_continued: bool,
    /// Which continuation of a run this file is.
    pub(super) continuation: Option<u64>,
}

/// A call's result, before it is given a location.
#[derive(Clone, Debug)]
pub(super) struct Reply<'a> {
    pub(super) state: State,
    pub(super) exit_code: Option<i32>,
    pub(super) output: Text<'a>,
    pub(super) cut: bool,
    /// The client's id for a process that is still running.
    pub(super) process: Option<String>,
}

impl<'a> Reply<'a> {
    pub(super) fn new(state: State, output: Text<'a>) -> Self {
        Self { state, exit_code: None, output, cut: false, process: None }
    }

    pub(super) fn exited(exit_code: Option<i32>, output: Text<'a>) -> Self {
        Self { exit_code, ..Self::new(State::Done, output) }
    }
}

impl<'a> Builder<'a> {
    pub(super) fn new(source: Source) -> Self {
        Self { at: Location { source, line: 1 }, ..Self::default() }
    }

    /// Places the next events on the line where `value` begins.
    pub(super) fn go_to(&mut self, value: Value<'_, '_>) {
        if value.exists() {
            self.at.line = value.line();
        }
    }

    /// Adds an event of the kind that `make` gives, unless the text is empty.
    pub(super) fn add(&mut self, make: fn(Text<'a>) -> EventKind<'a>, text: Text<'a>) {
        if !text.is_empty() {
            self.push(make(text));
        }
    }

    fn push(&mut self, kind: EventKind<'a>) -> usize {
        let index = self.transcript.events.len();
        self.overflowed |= index == MAX_EVENTS;
        if !self.overflowed {
            self.transcript.events.push(Event {
                time: self.clock.now(),
                by_subagent: self.by_subagent,
                started_by: self.started_by.filter(|_| self.by_subagent),
                ..Event::new(self.at, kind)
            });
        }
        index
    }

    /// Adds a message, which is the answer until another follows.
    pub(super) fn say(&mut self, text: Text<'a>) {
        if !self.by_subagent && !is_blank(&text) {
            self.transcript.answer = None;
        }
        self.say_more(text);
    }

    /// Lets `add` add events at the location and the time of an earlier record.
    pub(super) fn earlier<T>(
        &mut self,
        at: Location,
        time: &'a str,
        add: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let current = (std::mem::replace(&mut self.at, at), self.clock.now());
        self.clock.set_now(time);
        let added = add(self);
        self.at = current.0;
        self.clock.set_now(current.1);
        added
    }

    /// Adds a further part of the last message.
    pub(super) fn say_more(&mut self, text: Text<'a>) {
        if is_blank(&text) {
            return;
        }
        if !self.by_subagent {
            self.transcript.answer.get_or_insert((self.at, Text::default())).1.push(text.clone());
        }
        self.push(EventKind::Message(text));
    }

    /// Adds a call to a tool of the shared table, unless it repeats the last one with this id.
    pub(super) fn call(&mut self, id: &'a str, tool: &'a str, input: Value<'a, '_>) -> usize {
        // Some providers number their calls from zero in each reply, so the id alone proves
        // nothing.
        let is_same =
            |call: &Call<'_>| call.tool == unescape(tool) && call.input.get() == input.text().get();
        if let Some(index) =
            self.find(id).filter(|&index| self.call_at(index).is_some_and(|call| is_same(call)))
        {
            return index;
        }
        self.new_call(id, tool, input)
    }

    /// Adds a call to a tool of the shared table.
    pub(super) fn new_call(&mut self, id: &'a str, tool: &'a str, input: Value<'a, '_>) -> usize {
        self.go_to(input.get("command").or(input));
        let action = tools::action(tool, input, self.at, self.transcript.cwd.as_deref());
        self.act(id, unescape(tool), input.text(), action)
    }

    /// Adds a call to an MCP server's tool, under the name that Claude Code would give it.
    pub(super) fn mcp_call(
        &mut self,
        id: &'a str,
        server: &str,
        tool: &str,
        input: Value<'a, '_>,
    ) -> usize {
        let name = format!("mcp__{server}__{tool}");
        let action = tools::action(&name, input, self.at, self.transcript.cwd.as_deref());
        self.act(id, name, input.text(), action)
    }

    /// Adds a call whose action is known.
    pub(super) fn act(
        &mut self,
        id: &'a str,
        tool: impl Into<Cow<'a, str>>,
        input: Text<'a>,
        action: Action<'a>,
    ) -> usize {
        let index = self.push(EventKind::Call(Box::new(Call {
            tool: tool.into(),
            input,
            action,
            result: None,
        })));
        if !id.is_empty() && !self.overflowed {
            self.calls.insert(id, index);
        }
        index
    }

    pub(super) fn find(&self, id: &str) -> Option<usize> {
        self.calls.get(id).copied()
    }

    /// Forgets the ids of calls and processes, for a client that numbers them from zero again.
    pub(super) fn forget_ids(&mut self) {
        self.calls.clear();
        self.background.clear();
    }

    pub(super) fn call_at(&mut self, index: usize) -> Option<&mut Call<'a>> {
        match &mut self.transcript.events.get_mut(index)?.kind {
            EventKind::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(super) fn is_shell(&mut self, index: usize) -> bool {
        self.call_at(index).is_some_and(|call| matches!(call.action, Action::Shell { .. }))
    }

    pub(super) fn state(&mut self, index: usize) -> Option<State> {
        self.call_at(index)?.state()
    }

    /// Records the result of the call at `index`.
    pub(super) fn reply(&mut self, index: usize, reply: Reply<'a>) {
        let Reply { mut state, mut exit_code, output, cut, process } = reply;
        let (at, after) = (self.at, self.transcript.events.len());
        let Some(call) = self.call_at(index) else { return };
        if !matches!(call.action, Action::Shell { .. }) {
            let failed = exit_code.take().is_some_and(|code| code != 0);
            state = match state {
                State::Done if failed && matches!(call.action, Action::Edit(_)) => State::Error,
                State::Running => State::Done,
                state => state,
            };
        }
        call.result = Some(CallResult { at, after, state, exit_code, output, cut });
        if let Some(process) = process.filter(|_| state == State::Running) {
            self.background.insert(process, index);
        }
    }

    pub(super) fn has_background(&self) -> bool {
        !self.background.is_empty()
    }

    /// The call that started a background process.
    pub(super) fn starter(&self, process: &str) -> Option<usize> {
        self.background.get(process).copied()
    }

    /// Adds a later report on a background command, such as more output or its exit code, to the
    /// command's result.
    pub(super) fn follow_up(&mut self, index: usize, news: Reply<'a>) {
        let (at, after) = (self.at, self.transcript.events.len());
        let Some(outcome) = self.call_at(index).and_then(|call| call.result.as_mut()) else {
            return;
        };
        if outcome.output.is_empty() {
            outcome.after = after;
        }
        if !news.output.is_empty() {
            (outcome.at, outcome.cut) = (at, news.cut);
            outcome.output.push(news.output);
        }
        if outcome.state == State::Running && matches!(news.state, State::Done | State::Interrupted)
        {
            outcome.state = news.state;
        }
        outcome.exit_code = outcome.exit_code.or(news.exit_code);
    }

    /// Adds what a result tells about the file that the call at `index` wrote.
    pub(super) fn describe_file(
        &mut self,
        index: usize,
        is_new: Option<bool>,
        original: Value<'a, '_>,
    ) {
        let Some(Call { action: Action::Edit(edits), .. }) = self.call_at(index) else { return };
        let original = original.is_string().then(|| original.text());
        match edits.first_mut().map(|edit| &mut edit.kind) {
            Some(EditKind::Write { created, before, .. }) => {
                *created = is_new.or(*created);
                *before = original.filter(|_| *created != Some(true));
            }
            Some(EditKind::Replace { before, .. }) => *before = original,
            _ => {}
        }
    }

    /// Notes the size of one of the main agent's requests.
    pub(super) fn request(&mut self, input_tokens: Option<u64>) {
        // Some gateways report zero where they do not know.
        let Some(tokens) = input_tokens.filter(|&tokens| tokens > 0 && !self.by_subagent) else {
            return;
        };
        let metrics = &mut self.transcript.metrics;
        metrics.startup_tokens.get_or_insert(tokens);
        metrics.peak_context_tokens = metrics.peak_context_tokens.max(Some(tokens));
    }

    /// Adds what one request to `model` took.
    pub(super) fn spend(&mut self, model: &str, usage: Usage) {
        self.request(usage.input);
        self.usage += usage;
        self.by_model.add(model, usage);
    }

    /// Ends the run with an error in the client's words.
    pub(super) fn fail(&mut self, error: Option<String>) {
        (self.transcript.status, self.transcript.error) = (Status::Failed, error);
    }

    /// Notes the working folder that a record gives.
    pub(super) fn see_folder(&mut self, folder: Value<'a, '_>) {
        if folder.tag() == self.folder || self.by_subagent {
            return;
        }
        self.folder = folder.tag();
        let (Some(folder), transcript) = (folder.string(), &mut self.transcript) else { return };
        let is_new = *transcript.cwd.get_or_insert_with(|| folder.clone()) != folder
            && !transcript.later_cwds.contains(&folder);
        if is_new && transcript.later_cwds.len() < MAX_FOLDERS {
            transcript.later_cwds.push(folder);
        }
    }

    pub(super) fn count_turn(&mut self) {
        *self.transcript.metrics.turns.get_or_insert(0) += 1;
    }

    /// Counts the calls, denials and prompts, and returns the finished transcript.
    pub(super) fn finish(mut self) -> Transcript<'a> {
        let mut transcript = self.transcript;
        let has_reply =
            |event: &Event<'_>| matches!(event.kind, EventKind::Message(_) | EventKind::Call(_));
        // No request has no input, so a zero beside a reply is a placeholder.
        let is_summed = !self.family.usage_is_whole;
        if is_summed && self.usage.input == Some(0) && transcript.events.iter().any(has_reply) {
            self.usage = self.usage.without_zeros();
        }
        if is_summed && self.written.is_miscounted() {
            self.usage.output = None;
        }
        transcript.models = self.by_model.into_tokens(self.usage, transcript.model.as_deref());
        transcript.cause = cause::of(&transcript);
        let (mut calls, mut denials, mut prompts) = (0_u64, 0, 0_u64);
        for (index, event) in transcript.events.iter().enumerate() {
            match &event.kind {
                EventKind::Prompt(_) if !event.by_subagent => prompts += 1,
                EventKind::Call(call) => {
                    calls += 1;
                    denials += u64::from(call.state() == Some(State::Denied));
                    transcript.missing.subagent_steps |= matches!(call.action, Action::Subagent(_))
                        && !matches!(call.state(), Some(State::Denied | State::Error))
                        && !self.family.shown.contains(&index);
                }
                _ => {}
            }
        }
        let metrics = &mut transcript.metrics;
        self.usage.write_to(metrics);
        if !transcript.missing.steps && !transcript.missing.unparsed_calls {
            metrics.tool_calls = Some(calls.saturating_sub(self.informal_calls));
            metrics.denials = metrics
                .denials
                .max(Some(denials).filter(|&count| count > 0 || !self.hides_denials));
        }
        metrics.interventions = prompts.checked_sub(1).or(metrics.interventions);
        transcript.setup.prompt_known = prompts > 0;
        transcript.setup.started_at = self.clock.started_at();
        transcript
    }
}

fn is_blank(text: &Text<'_>) -> bool {
    let starts_visibly =
        matches!(text, Text::Escaped(raw) if raw.starts_with(char::is_alphanumeric));
    !starts_visibly && text.head(16).trim().is_empty() && text.get().trim().is_empty()
}

/// The text of a string, or of a list of parts such as `{"type": "text", "text": "..."}`.
pub(super) fn content<'a>(value: Value<'a, '_>) -> Text<'a> {
    let part = |part: Value<'a, '_>| match part.is_string() {
        true => part.text(),
        false => part.get("text").or(part.at(&["resource", "text"])).text(),
    };
    match value.is_array() {
        true => value.items().map(part).collect(),
        false => value.get("text").or(value).text(),
    }
}

/// Sorted, without repeats, and joined with commas, as the lists of a set-up are.
pub(super) fn sorted_list<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    // Most names differ in their first bytes, which are quicker to compare as one number.
    let start = |name: &str| match name.as_bytes().first_chunk() {
        Some(start) => u64::from_be_bytes(*start),
        None => name.bytes().rfold(0, |start, byte| start >> 8 | u64::from(byte) << 56),
    };
    let mut sorted = Vec::with_capacity(64);
    sorted.extend(names.into_iter().filter(|name| !name.is_empty()).map(|it| (start(it), it)));
    sorted.sort_unstable();
    sorted.dedup();
    let mut list = String::with_capacity(sorted.iter().map(|(_, name)| name.len() + 1).sum());
    list.extend(sorted.iter().flat_map(|&(_, name)| [name, ","]));
    list.pop();
    list
}

/// The names in a list of skills that has a line `- NAME: DESCRIPTION` for each.
pub(super) fn listed_skills(listing: &str) -> String {
    let entries = listing.lines().filter_map(|line| line.strip_prefix("- "));
    let names = entries.map(|entry| entry.split_once(": ").map_or(entry, |(name, _)| name));
    sorted_list(names.map(|name| name.trim_end_matches(':')).filter(|name| !name.contains(' ')))
}

/// The list for a set-up from an array of names, or of objects that each have a name.
pub(super) fn names(list: Value<'_, '_>) -> String {
    let name = |item| Value::any(item, &["name", "title"]).or(item.at(&["function", "name"]));
    sorted_list(list.items().map(|item| if item.is_object() { name(item) } else { item }.tag()))
}

/// Keeps the first value that a transcript gives for a fact.
pub(super) fn keep_first(fact: &mut Option<String>, value: Value<'_, '_>) {
    if fact.is_none() {
        *fact = value.string();
    }
}

/// The text between `<name>` and `</name>`.
pub(super) fn tagged<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(
        rest.rsplit_once(&format!("</{name}>"))
            .map_or(rest, |(inside, _)| inside)
            .trim_matches('\n'),
    )
}

/// The number with which `text` begins.
pub(super) fn leading_code(text: &str) -> Option<i32> {
    let text = text.trim_start();
    let len = text.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(text.len());
    text[..len].parse::<i64>().ok().map(|code| code as i32)
}
