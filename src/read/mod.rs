//! Reads a run's files, in any format, into the one event model.
//!
//! No later stage knows a format, and this one knows no behaviour.

mod atif;
mod builder;
mod claude;
mod codex;
mod command;
mod cursor;
pub(crate) mod diff;
mod error;
mod format;
mod gemini;
mod join;
mod load;
mod mini_swe_agent;
mod opencode;
mod patch;
mod sniff;
mod tools;
mod usage;

use builder::{Builder, Family};
pub(crate) use error::ReadError;
use format::Format;
pub(crate) use load::{decode, load};
pub(crate) use sniff::{Sniff, sniff};

use crate::event::Transcript;
use crate::json::{Records, Value};
use crate::location::{Location, Source};
use crate::report::Status;

/// Reads one run from the text that [`load`] or [`decode`] gave.
///
/// `joined` are its subagents' logs and its continuations, in any order. One that cannot be read leaves a gap.
pub(crate) fn parse<'a>(text: &'a str, joined: &'a [String]) -> Result<Transcript<'a>, ReadError> {
    let mut run = read_file(text, Source::Transcript, &Family::default())?;
    let mut parts = Vec::new();
    run.transcript.gaps.subagent_steps |= joined.len() > usize::from(u16::MAX);
    for (index, text) in (0..u16::MAX).zip(joined) {
        let source = Source::Joined(index);
        match read_file(text, source, &run.family) {
            Ok(part) => parts.push(part),
            Err(_) => {
                run.transcript.gaps.subagent_steps = true;
                run.transcript.bad_lines.push(Location { source, line: 1 });
            }
        }
    }
    join::join(&mut run, parts);
    Ok(run.finish())
}

fn read_file<'a>(text: &'a str, source: Source, parent: &Family<'a>) -> Result<Builder<'a>, ReadError> {
    if u32::try_from(text.len()).is_err() {
        return Err(ReadError::TooLarge);
    }
    let mut records = Records::new(text);
    let format = Format::of(&mut records);
    let mut run = Builder::new(source);
    if let Some(format) = format {
        let (name, client) = format.names();
        (run.transcript.format, run.transcript.client) = (name, client.map(str::to_owned));
        match format {
            Format::ClaudeStream => claude::read_stream(&mut records, &mut run),
            Format::ClaudeSession => claude::read_session(&mut records, &mut run, parent),
            Format::CodexExec => codex::exec::read(&mut records, &mut run),
            Format::CodexRollout => codex::rollout::read(&mut records, &mut run),
            Format::GeminiStream => gemini::stream::read(&mut records, &mut run),
            Format::GeminiChat => gemini::chat::read(&mut records, &mut run),
            Format::CursorStream => cursor::read(&mut records, &mut run),
            Format::OpenCodeRun => opencode::read_run(&mut records, &mut run),
            Format::OpenCodeExport => opencode::read_export(document(&mut records), &mut run),
            Format::Atif => atif::read(document(&mut records), &mut run),
            Format::MiniSweAgent => mini_swe_agent::read(document(&mut records), &mut run),
        }
    }
    match (records.past, format) {
        (Some((limit, line)), _) => return Err(ReadError::Past { limit, line }),
        (_, None) if text.trim().is_empty() => return Err(ReadError::Empty),
        (_, None) => return Err(ReadError::NotATranscript),
        _ if run.overflowed => return Err(ReadError::TooManyEvents),
        _ => {}
    }
    run.family.is_cut = records.unfinished.is_some_and(may_be_a_step);
    if run.family.is_cut && run.transcript.status == Status::Complete {
        run.transcript.status = Status::Truncated;
    }
    run.transcript.gaps.broken_events |= records.lost_one;
    run.transcript.bad_lines = records.bad_lines.iter().map(|&line| Location { source, line }).collect();
    Ok(run)
}

/// The record of a format that is one JSON document, whole or not.
fn document<'a, 't>(records: &'t mut Records<'a>) -> Value<'a, 't> {
    records.skip_to(|record| matches!(format::sign(record), Some(format::Sign::Sure(_))))
}

/// Whether a record that broke off could have gone on with the run, unlike the notes that follow its end.
fn may_be_a_step(record: &str) -> bool {
    let mut records = Records::new(record);
    let record = records.next_any().unwrap_or_default();
    match record.get("type").tag() {
        "system" => matches!(record.get("subtype").tag(), "" | "init"),
        "rate_limit_event"
        | "summary"
        | "file-history-snapshot"
        | "last-prompt"
        | "ai-title"
        | "cost-state" => false,
        _ => true,
    }
}
