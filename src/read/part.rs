//! Splits a file that holds several runs, so that each can be loaded and read alone.

use std::io::{Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

use super::format::{self, Format};
use super::{ReadError, copilot, inspect, load, pi, zip};
use crate::json::{Records, Value};

/// One of the runs in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    /// Tells it from the file's other runs, as in `12_epoch_1`.
    pub(crate) name: String,
    /// What the file says of it: `task`, `epoch`, `model`, and `eval` for the name of Inspect's
    /// task.
    pub(crate) factors: Vec<(&'static str, String)>,
    pub(super) format: Format,
    /// The line on which it begins, in the file or in the archive's member.
    pub(super) line: u32,
    /// The version of the client, where only the file's header gives it.
    pub(super) client_version: Option<Arc<str>>,
    locator: Locator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Locator {
    Member(zip::Member),
    /// Bytes of a file in plain UTF-8.
    Bytes(Range<usize>),
    /// Bytes of the text of a file that is compressed or in another encoding.
    Decoded(Range<usize>, SharedText),
}

impl Part {
    /// The name of the file that holds this run inside an archive.
    pub(crate) fn member(&self) -> Option<&str> {
        match &self.locator {
            Locator::Member(member) => Some(&member.name),
            _ => None,
        }
    }

    fn new(name: String, format: Format, line: u32, locator: Locator) -> Self {
        Self { name, factors: Vec::new(), format, line, client_version: None, locator }
    }

    /// A part that begins with `record`. [`split`] sets where it ends.
    fn starting_at(record: Value<'_, '_>, name: Option<String>, format: Format) -> Self {
        let name = name.unwrap_or_else(|| format!("line-{}", record.line()));
        let bytes = record.offset()..record.offset() + record.raw().len();
        Self::new(name, format, record.line(), Locator::Bytes(bytes))
    }

    fn with_factor(mut self, name: &'static str, value: Option<String>) -> Self {
        self.factors.extend(value.map(|value| (name, value)));
        self
    }

    fn in_log(self, header: &inspect::Header, task: Option<String>, epoch: Option<String>) -> Self {
        Self { client_version: header.version.clone(), ..self }
            .with_factor("task", task)
            .with_factor("epoch", epoch)
            .with_factor("model", header.model.clone())
            .with_factor("eval", header.task.clone())
    }
}

/// The text of one run of the file at `path`.
pub(crate) fn load_part(path: &Path, part: &Part) -> Result<String, ReadError> {
    match &part.locator {
        Locator::Member(member) => load::decode(member.unpack(&load::open(path)?.0)?),
        Locator::Bytes(bytes) => {
            let mut file = load::open(path)?.0;
            file.seek(SeekFrom::Start(bytes.start as u64))?;
            load::decode(load::read_up_to(&file, bytes.len(), bytes.len())?)
        }
        Locator::Decoded(bytes, text) => text.copy(path, bytes.clone()),
    }
}

/// A file's decoded text, which is kept from the first load of one of its parts to the last.
/// Unpacking the file again for each part would take quadratic time.
#[derive(Clone, Debug)]
struct SharedText {
    parts: usize,
    /// The text, and how many parts have been copied from it.
    kept: Arc<Mutex<Option<(String, usize)>>>,
}

impl SharedText {
    fn copy(&self, path: &Path, bytes: Range<usize>) -> Result<String, ReadError> {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let (text, copied) = match kept.take() {
            Some(kept) => kept,
            None => (load::load(path)?, 0),
        };
        let part = text.get(bytes).unwrap_or_default().to_owned();
        *kept = (copied + 1 < self.parts).then_some((text, copied + 1));
        Ok(part)
    }
}

impl PartialEq for SharedText {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.kept, &other.kept)
    }
}

impl Eq for SharedText {}

/// The samples of an Inspect `.eval` archive. Only its directory and its header are read.
pub(super) fn split_archive(path: &Path) -> Result<Vec<Part>, ReadError> {
    let file = load::open(path)?.0;
    let members = zip::list(&file)?;
    // Only a log that was finished has `header.json`.
    let header = ["header.json", "_journal/start.json"].iter().find_map(|name| {
        let member = members.iter().rfind(|member| member.name == *name)?;
        let text = load::decode(member.unpack(&file).ok()?).ok()?;
        Records::new(&text).next_any().map(inspect::Header::of)
    });
    let header = header.unwrap_or_default();
    let mut names = HashSet::default();
    // A sample that was written again has two members, of which the later counts.
    let samples = members.into_iter().rev().filter_map(|member| {
        let name = member.name.strip_prefix("samples/")?;
        let name = name.strip_suffix("/sample.json").or(name.strip_suffix(".json"))?.to_owned();
        let (task, epoch) = name.rsplit_once("_epoch_")?;
        let (task, epoch) = (task.to_owned(), epoch.parse::<u64>().ok()?.to_string());
        names.insert(name.clone()).then(|| {
            let part = Part::new(name, Format::InspectSample, 1, Locator::Member(member));
            part.in_log(&header, Some(task), Some(epoch))
        })
    });
    Ok(samples.collect())
}

/// The runs in a file of a format that can hold several.
pub(super) fn split(path: &Path, format: Format) -> Result<Vec<Part>, ReadError> {
    let text = load::load(path)?;
    let mut parts = find_parts(&text, format)?;
    let (file, len) = load::open(path)?;
    let is_plain =
        len == text.len() && text.as_bytes().starts_with(&load::read_up_to(&file, 4, 4)?);
    let shared = SharedText { parts: parts.len(), kept: Arc::default() };
    let mut next_start = text.len();
    for part in parts.iter_mut().rev() {
        let Locator::Bytes(record) = &part.locator else { continue };
        // A sample is one value inside its log. Other parts go on until the next begins.
        let is_value = part.format == Format::InspectSample && !record.is_empty();
        let bytes = record.start..if is_value { record.end } else { next_start };
        next_start = bytes.start;
        part.locator =
            if is_plain { Locator::Bytes(bytes) } else { Locator::Decoded(bytes, shared.clone()) };
    }
    Ok(parts)
}

pub(super) fn find_parts(text: &str, format: Format) -> Result<Vec<Part>, ReadError> {
    let mut parts: Vec<Part> = Vec::new();
    let mut records = format::records(text, 1);
    while let Some(record) = records.next_any() {
        match format {
            Format::InspectLog => {
                let header = inspect::Header::of(record);
                parts.extend(record.get("samples").items_whole_or_cut().map(|sample| {
                    let (task, epoch) = (sample.get("id").string(), sample.get("epoch").string());
                    let name = task.as_ref().zip(epoch.as_ref());
                    let name = name.map(|(task, epoch)| format!("{task}_epoch_{epoch}"));
                    Part::starting_at(sample, name, Format::InspectSample)
                        .in_log(&header, task, epoch)
                }));
            }
            Format::OpenHandsOutput if record.has("instance_id") || !record.is_whole() => {
                let task = record.get("instance_id").string();
                let part = Part::starting_at(record, task.clone(), format);
                parts.push(part.with_factor("task", task));
            }
            Format::Copilot | Format::Pi => {
                let session = match format {
                    Format::Copilot => copilot::opened_session(record),
                    _ => pi::opened_session(record),
                };
                // A stream that is resumed opens the same session again.
                if session.is_some() && parts.last().map(|last| &last.name) != session.as_ref() {
                    parts.push(Part::starting_at(record, session, format));
                }
            }
            _ => {}
        }
    }
    match records.past {
        Some((limit, line)) => Err(ReadError::Past { limit, line }),
        None => Ok(parts),
    }
}
