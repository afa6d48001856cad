//! Paths in, runs out: each with its transcript, the files that belong to it, and its factors.
//!
//! This stage knows no transcript format. The caller's sniffer says what a file holds.

pub(crate) mod control;
mod file;
mod guess;
mod jobs;
mod join;
pub(crate) mod labels;
mod lookalike;
mod lookup;
mod manifest;
mod pair;
mod pattern;
mod reports;
#[cfg(test)]
mod tests;
mod trials;
mod walk;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::file::{File, Origin};
use self::jobs::Parts;
use self::join::Role;
use self::manifest::Manifest;
use self::pattern::Pattern;
use self::trials::Trials;
#[cfg(unix)]
pub(crate) use self::walk::is_passed_over;
use crate::error::Error;
use crate::outcome::{Outcome, Trial};
use crate::read::Part;
use crate::text;

/// A folder of this name holds the work in progress and the logs of `runtally run`, and is never
/// entered.
pub(crate) const PRIVATE_FOLDER: &str = ".runtally";
const CONDITION: &str = "condition";
const STANDARD_INPUT: &str = "-";

/// Where the runs' factors come from.
#[derive(Debug, Clone)]
pub(crate) enum FactorSource {
    Guess,
    Pattern(String),
    Manifest(PathBuf),
}

/// What a file holds, as far as finding runs needs to know.
#[derive(Debug, Clone)]
pub(crate) enum Content {
    Transcript {
        session: Option<String>,
        /// Continuations and subagents' files, relative to this file.
        refers_to: Vec<String>,
    },
    Subagent {
        parent_session: Option<String>,
        session: Option<String>,
    },
    /// Runs that are each a part of this file.
    Several(Vec<Part>),
    /// A known format that is not read, as in "an Amp thread".
    Unsupported(&'static str),
    Other,
    /// It cannot be opened or unpacked.
    Unreadable,
}

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    /// Sorted by id, and never empty.
    pub(crate) runs: Vec<Found>,
    /// The pattern that gave the factors, guessed or not. A manifest has none.
    pub(crate) pattern: Option<String>,
    pub(crate) guessed: bool,
    /// Files that are part of no run, `unlisted_runs` among them.
    pub(crate) skipped_files: usize,
    /// A few of those files by name, with the likeliest to be transcripts first.
    pub(crate) skipped_examples: Vec<String>,
    /// Transcripts that the pattern does not match or the manifest does not list.
    pub(crate) unlisted_runs: Vec<Found>,
    pub(crate) unpaired_diffs: Vec<String>,
    /// Folders that cannot be listed, and broken files that are not named like a run.
    pub(crate) unreadable_paths: Vec<String>,
}

/// One run. Its paths have the form in which the user gave them.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Found {
    /// The path below the scored folder, without its extension unless two runs differ only in that.
    pub(crate) id: String,
    pub(crate) transcript: PathBuf,
    pub(crate) diff: Option<PathBuf>,
    /// Continuations, in their order, and subagents' logs.
    pub(crate) joined: Vec<PathBuf>,
    pub(crate) record: Option<PathBuf>,
    pub(crate) factors: BTreeMap<String, String>,
    pub(crate) prompt: Option<String>,
    pub(crate) instruction_bytes: Option<u64>,
    pub(crate) session: Option<String>,
    /// Which of the runs in `transcript` this is, if that file holds several.
    pub(crate) part: Option<Part>,
    /// The trial of a benchmark job that this run is.
    pub(crate) trial: Option<Arc<Trial>>,
    /// All the copies of a trial's session, if it has several.
    pub(crate) copies: Vec<Found>,
    /// What the reports of a SWE-bench job say of this run.
    pub(crate) outcome: Option<Box<Outcome>>,
}

impl Found {
    /// True for a trial that has no transcript. `transcript` is then the file that describes it.
    pub(crate) fn lacks_transcript(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.file == self.transcript)
    }

    /// The path that evidence cites. A member of an archive is written as if that were a folder.
    pub(crate) fn source(&self) -> PathBuf {
        let member = self.part.as_ref().and_then(Part::member);
        member.map_or_else(|| self.transcript.clone(), |member| self.transcript.join(member))
    }

    /// The same run, read from the files of `copy`.
    pub(crate) fn reading(self, copy: &Self) -> Self {
        let (transcript, joined) = (copy.transcript.clone(), copy.joined.clone());
        Self { transcript, joined, part: copy.part.clone(), ..self }
    }
}

type Sniff<'a> = &'a (dyn Fn(&Path) -> Content + Sync);

/// Finds the runs in `paths`, passing over the files and folders in `exclude`.
///
/// Fails if a path is missing, the pattern or manifest is wrong, or there is no run.
pub(crate) fn discover(
    paths: &[PathBuf],
    factors: &FactorSource,
    exclude: &[PathBuf],
    sniff: Sniff,
) -> Result<Discovery, Error> {
    let (mut paths, mut exclude) = (paths.to_vec(), exclude.to_vec());
    let (mut pattern, mut manifest) = (None, None);
    match factors {
        FactorSource::Guess => {}
        FactorSource::Pattern(text) => pattern = Some(Pattern::parse(text)?),
        FactorSource::Manifest(path) => {
            let table = Manifest::read(path, &paths)?;
            paths.extend(table.files_outside(&paths));
            exclude.push(path.clone());
            manifest = Some(table);
        }
    }
    let mut listing = walk::list(&paths, &exclude)?;
    let listed = manifest.as_ref().map(Manifest::transcripts).unwrap_or_default();
    let trials = Trials::find(&listing.files);
    let Gathered { mut files, others, mut parts, unsupported, mut discovery } =
        gather(&listing.files, &trials, &listed, sniff);
    let summaries =
        if files.is_empty() { Trials::of_summaries(&listing.files) } else { Trials::default() };
    files.extend(summaries.add_runs(&[], &mut discovery));
    discovery.unreadable_paths.append(&mut listing.unreadable);
    discovery.unreadable_paths.sort();
    discovery.skipped_files += listing.special_files;
    discovery.skipped_examples = examples(&others);

    name_runs(&mut discovery.runs, &files, listing.root_len);
    match (manifest, pattern) {
        (Some(manifest), _) => manifest.apply(&mut discovery)?,
        _ if files.is_empty() => return Err(no_runs(&paths, &discovery, &unsupported)),
        (_, Some(pattern)) => apply_pattern(pattern, &files, listing.root_len, &mut discovery)?,
        (None, None) => apply_guess(&files, &parts, listing.root_len, &mut discovery)?,
    }
    jobs::split(&mut discovery.runs, &mut parts);
    trials::merge(&mut discovery);
    jobs::add_factors(&mut discovery.runs, discovery.guessed);
    reports::attach(&mut discovery.runs, &others, discovery.guessed);
    discovery.skipped_files += discovery.unlisted_runs.len();
    finish(&mut discovery.runs);
    Ok(discovery)
}

/// Files grouped into runs, which have neither ids nor factors yet.
struct Gathered<'a> {
    discovery: Discovery,
    /// For each run, its transcript or its trial's folder.
    files: Vec<&'a File>,
    /// The files that are part of no run and of no trial.
    others: Vec<&'a File>,
    parts: Parts,
    /// The known formats that are not read, each with the first file that has it.
    unsupported: BTreeMap<&'static str, &'a File>,
}

fn gather<'a>(
    files: &'a [File],
    trials: &'a Trials,
    listed: &HashSet<&str>,
    sniff: Sniff,
) -> Gathered<'a> {
    let is_listed = |file: &File| listed.contains(file.full.as_str());
    let (diffs, rest): (Vec<&File>, Vec<&File>) = files.iter().partition(|file| file.is_diff());
    let (trial_diffs, diffs): (Vec<&File>, _) = diffs.into_iter().partition(|it| trials.holds(it));
    let (records, mut rest) = take_records(rest);
    rest.retain(|file| !trials.is_no_log(file) || is_listed(file));
    let contents: Vec<Content> = rest.par_iter().map(|file| content_of(file, sniff)).collect();
    let mut roles = join::assign(&rest, &contents);
    for (file, role) in rest.iter().zip(&mut roles) {
        // Whatever it holds, a file is a run if a manifest, a record or a harness says so.
        let has_record = || file.extension() == "jsonl" && records.contains_key(file.bare());
        let is_expected = || trials.holds(file) && trials::is_expected_transcript(file);
        if *role == Role::None && (is_listed(file) || has_record() || is_expected()) {
            *role = Role::Run;
        }
    }
    jobs::drop_repeats(&rest, &contents, &mut roles);
    let is_free = |file: &File| !trials.holds(file) && !is_listed(file);
    let broken = lookalike::settle(&rest, &contents, &mut roles, &is_free);
    let mut joined = join::members(&rest, &roles);

    let at: Vec<usize> = (0..rest.len()).filter(|&index| roles[index] == Role::Run).collect();
    let transcripts: Vec<&File> = at.iter().map(|&index| rest[index]).collect();
    let pairs = pair::pair(&transcripts, &diffs);
    let mut diffs = pairs.diffs.into_iter();
    let mut gathered = Gathered {
        discovery: Discovery {
            skipped_files: pairs.references,
            unpaired_diffs: pairs.unpaired.iter().map(|diff| diff.shown()).collect(),
            unreadable_paths: broken,
            runs: Vec::with_capacity(at.len()),
            ..Discovery::default()
        },
        files: Vec::with_capacity(at.len()),
        others: Vec::new(),
        parts: Parts::new(),
        unsupported: BTreeMap::new(),
    };
    for (index, (&file, content)) in rest.iter().zip(contents).enumerate() {
        if roles[index] == Role::None && !trials.holds(file) {
            gathered.discovery.skipped_files += usize::from(counts_as_skipped(file));
            gathered.others.push(file);
            if let Content::Unsupported(format) = content {
                gathered.unsupported.entry(format).or_insert(file);
            }
        }
        let diff = (roles[index] == Role::Run).then(|| diffs.next().flatten());
        let Some(diff) = diff.filter(|_| file.is_asked_for()) else { continue };
        let mut run = Found {
            transcript: file.path.clone(),
            diff: diff.map(|diff| diff.path.clone()),
            joined: joined.remove(&index).unwrap_or_default(),
            record: records.get(file.bare()).map(|record| record.path.clone()),
            trial: trials.of(file),
            ..Found::default()
        };
        match content {
            Content::Transcript { session, .. } => run.session = session,
            Content::Several(parts) => _ = gathered.parts.insert(file.path.clone(), parts),
            _ => {}
        }
        gathered.files.push(file);
        gathered.discovery.runs.push(run);
    }
    gathered.files.extend(trials.add_runs(&trial_diffs, &mut gathered.discovery));
    gathered
}

/// Whether a file that is part of no run is reported as skipped.
fn counts_as_skipped(file: &File) -> bool {
    file.is_asked_for() && file.record_of().is_none()
}

/// A few of the files that are part of no run, with those named like transcripts first.
fn examples(others: &[&File]) -> Vec<String> {
    const MOST: usize = 20;
    let mut skipped: Vec<_> = others.iter().filter(|file| counts_as_skipped(file)).collect();
    skipped.sort_by_key(|file| (file.extension() != "jsonl", file.extension() != "json"));
    skipped.iter().take(MOST).map(|file| file.shown()).collect()
}

/// Splits off the run records, keyed by their runs' paths. `X.run.json` with no `X` may be a
/// transcript.
fn take_records(mut files: Vec<&File>) -> (HashMap<&str, &File>, Vec<&File>) {
    let mut records: HashMap<&str, &File> =
        files.iter().filter_map(|&file| Some((file.record_of()?, file))).collect();
    if !records.is_empty() {
        let stems: HashSet<&str> = files.iter().map(|file| file.bare()).collect();
        records.retain(|stem, _| stems.contains(stem));
        files.retain(|file| !file.record_of().is_some_and(|stem| records.contains_key(stem)));
    }
    (records, files)
}

fn content_of(file: &File, sniff: Sniff) -> Content {
    match file.origin {
        // A stream can be read only once.
        Origin::Stream => Content::Transcript { session: None, refers_to: Vec::new() },
        _ => sniff(&file.path),
    }
}

fn name_runs(runs: &mut [Found], files: &[&File], root_len: usize) {
    let mut uses: HashMap<&str, usize> = HashMap::with_capacity(files.len());
    for file in files {
        *uses.entry(file.bare()).or_default() += 1;
    }
    for (run, file) in runs.iter_mut().zip(files) {
        let name = if uses[file.bare()] > 1 { &file.full } else { file.bare() };
        run.id = file.below(name, root_len).to_owned();
    }
}

fn apply_pattern(
    pattern: Pattern,
    files: &[&File],
    root_len: usize,
    discovery: &mut Discovery,
) -> Result<(), Error> {
    let mut matches = pattern.apply(files, root_len)?.into_iter();
    let unmatched = discovery.runs.extract_if(.., |run| {
        matches.next().flatten().map(|factors| run.factors = factors).is_none()
    });
    discovery.unlisted_runs = unmatched.collect();
    discovery.pattern = Some(pattern.into_text());
    Ok(())
}

/// Guesses the factors of the runs that are part of no job.
fn apply_guess(
    files: &[&File],
    parts: &Parts,
    root_len: usize,
    discovery: &mut Discovery,
) -> Result<(), Error> {
    discovery.guessed = true;
    let is_job = |run: &Found| {
        run.trial.is_some() || parts.get(&run.transcript).is_some_and(|parts| jobs::is_log(parts))
    };
    let has_jobs = discovery.runs.iter().any(is_job);
    let (runs, files): (Vec<&mut Found>, Vec<&File>) = discovery
        .runs
        .iter_mut()
        .zip(files.iter().copied())
        .filter(|(run, _)| !is_job(run))
        .unzip();
    if files.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = files.iter().map(|file| file.below(file.bare(), root_len)).collect();
    let mut guessed = guess::guess(&names);
    // A pattern also selects runs, so a copy of this one must not leave the jobs out.
    if has_jobs && !guessed.ends_with("|**") {
        guessed += "|**";
    }
    let pattern = Pattern::parse(&guessed)?;
    for (run, factors) in runs.into_iter().zip(pattern.apply(&files, root_len)?) {
        run.factors = factors.unwrap_or_default();
    }
    discovery.pattern = Some(pattern.into_text());
    Ok(())
}

/// The run's own name without the words for its file's role: `X` for `X-raw.jsonl`.
pub(crate) fn stem(run: &Found) -> String {
    let name = match (&run.trial, &run.part) {
        (Some(trial), _) => return trial.name.clone(),
        (_, Some(part)) => return part.name.clone(),
        _ => run.transcript.file_name().unwrap_or_default().to_string_lossy(),
    };
    let stem = file::without_extension(&name);
    without_role(stem).to_owned()
}

/// The name without the words at its end for a file's role, unless it has no others.
pub(crate) fn without_role(name: &str) -> &str {
    Some(file::trim_words_end(name, file::is_role_word)).filter(|it| !it.is_empty()).unwrap_or(name)
}

/// Gives every run a condition and an id of its own, and sorts by that.
fn finish(runs: &mut [Found]) {
    let fallback =
        if runs.iter().any(|run| run.factors.contains_key(CONDITION)) { "other" } else { "all" };
    for run in runs.iter_mut().filter(|run| !run.factors.contains_key(CONDITION)) {
        run.factors.insert(CONDITION.to_owned(), fallback.to_owned());
    }
    runs.sort_by(|a, b| a.id.cmp(&b.id).then_with(|| a.transcript.cmp(&b.transcript)));
    // Two names that differ only in invalid UTF-8 give the same id, so the later gets a number.
    while runs.windows(2).any(|pair| pair[0].id == pair[1].id) {
        for same in runs.chunk_by_mut(|a, b| a.id == b.id) {
            for (index, run) in same.iter_mut().enumerate().skip(1) {
                run.id = format!("{}~{}", run.id, index + 1);
            }
        }
        runs.sort_by(|a, b| a.id.cmp(&b.id));
    }
}

fn no_runs(paths: &[PathBuf], discovery: &Discovery, unsupported: &BTreeMap<&str, &File>) -> Error {
    let places: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    let mut seen = match discovery.skipped_files + discovery.unpaired_diffs.len() {
        0 => "it holds no file to read".to_owned(),
        files => format!("{} looked at, and no transcript among them", text::count(files, "file")),
    };
    for (format, file) in unsupported {
        seen += &format!("; {} is {format}, which runtally does not read", file.shown());
    }
    if !discovery.unreadable_paths.is_empty() {
        seen += &format!(" (cannot read {})", text::list(&discovery.unreadable_paths, 3));
    }
    Error::NoRuns(format!(
        "no runs in {}: {seen}; save each run's output to a file, as with `claude -p PROMPT \
         --output-format stream-json --verbose` or `codex exec --json PROMPT`",
        text::list(&places, 3)
    ))
}
