//! Writes the whole report into a folder: every file, or none. It replaces and removes only files
//! that an earlier report wrote.

mod earlier;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use flate2::CrcWriter;
use rayon::prelude::*;

use super::{figures, html, json, markdown};
use crate::error::Error;
use crate::report::Report;
use crate::store::{self, Staging};
use crate::table;
use earlier::{Entry, FileList};

const FILES: [&str; 6] =
    ["report.html", "report.md", "report.json", "runs.csv", "runs.parquet", "cells.csv"];
/// The folder of the scripts that the page loads on demand.
pub(crate) const PAGE_FOLDER: &str = "report-files";
/// Each of those scripts starts with this.
pub(crate) const PAGE_FILE_MARK: &str = "/* runtally */";

/// Checks that a report could be written to `dir` with no loss, and changes nothing. `inputs` are
/// the files that the command reads. Returns the paths that the report may write.
pub(crate) fn prepare(dir: &Path, inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    for folder in [dir.join("figures"), dir.join(PAGE_FOLDER)] {
        let existing = folder
            .ancestors()
            .find(|path| path.as_os_str().is_empty() || path.exists())
            .unwrap_or(dir);
        if existing.is_file() {
            let shown = existing.display();
            return Err(Error::File(format!("{shown} is a file; give --out a folder")));
        }
        store::staged(&existing.join(FILES[0]))?;
    }
    let paths: Vec<PathBuf> = possible_names(dir).iter().map(|name| dir.join(name)).collect();
    let inputs: Vec<PathBuf> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_input = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| inputs.contains(&real));
    if let Some(path) = paths.iter().find(is_input) {
        return Err(Error::File(format!(
            "--out would replace {}, which this command reads; give --out another folder",
            path.display()
        )));
    }
    earlier::files(dir, &possible_names(dir))?;
    Ok(paths)
}

/// Every name in `dir` that a report may write or remove.
fn possible_names(dir: &Path) -> Vec<String> {
    let figures = figures::names()
        .flat_map(|name| ["svg", "png"].map(|extension| format!("figures/{name}.{extension}")));
    let scripts = fs::read_dir(dir.join(PAGE_FOLDER)).into_iter().flatten().flatten();
    let scripts = scripts
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".js"))
        .map(|name| format!("{PAGE_FOLDER}/{name}"));
    FILES.map(str::to_owned).into_iter().chain(figures).chain(scripts).collect()
}

pub(crate) fn write(report: &Report, per_task: Option<&Report>, dir: &Path) -> Result<(), Error> {
    let dir = if dir.as_os_str().is_empty() { Path::new(".") } else { dir };
    let earlier = earlier::files(dir, &possible_names(dir))?;
    let figures = figures::draw(report, per_task)?;
    let files = Files::new(dir)?;
    let [page, md, json, runs_csv, parquet, cells_csv] = FILES;
    let add_file = |name: &str, bytes: &[u8]| files.add(name, bytes);
    let add_figure = |figure: &figures::Figure| {
        files.add(&format!("figures/{}.svg", figure.name), figure.svg.as_bytes())?;
        files.add(&format!("figures/{}.png", figure.name), &figure.png()?)
    };
    let (runs, settings) = (&report.runs, &report.settings);
    // Each of these has stretches that use one thread, which the others can fill.
    let writers: [&(dyn Fn() -> Result<(), Error> + Sync); 7] = [
        &|| files.add(page, html::page(report, &figures, &add_file)?.as_bytes()),
        &|| files.add(md, markdown::document(report, &figures).as_bytes()),
        &|| files.fill(cells_csv, |out| table::write_cells_csv(report, out)),
        &|| files.fill(runs_csv, |out| table::write_runs_csv(runs, settings, out)),
        &|| files.fill(parquet, |out| table::write_parquet(runs, settings, out)),
        &|| files.fill(json, |out| Ok(json::write(report, out)?)),
        &|| figures.par_iter().try_for_each(add_figure),
    ];
    writers.par_iter().try_for_each(|write| write())?;
    files.replace(earlier)
}

/// The files of a report. Each is written to a staging folder, and all are renamed at the end.
pub(crate) struct Files<'a> {
    dir: &'a Path,
    staging: Staging,
    /// Each file with its path in the staging folder.
    staged: Mutex<Vec<(Entry, PathBuf)>>,
}

type Writer = BufWriter<CrcWriter<fs::File>>;

impl<'a> Files<'a> {
    fn new(dir: &'a Path) -> Result<Self, Error> {
        fs::create_dir_all(dir).map_err(|error| Error::io(dir, "create", &error))?;
        let staging = Staging::new(dir).map_err(|error| Error::io(dir, "write", &error))?;
        Ok(Self { dir, staging, staged: Mutex::default() })
    }

    /// Adds a file, by its path in the report's folder with `/` between the parts.
    pub(crate) fn add(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.fill(name, |out| Ok(out.write_all(bytes)?))
    }

    fn fill(
        &self,
        name: &str,
        fill: impl FnOnce(&mut Writer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let failed = |error: io::Error| Error::io(&self.dir.join(name), "write", &error);
        let (path, file) = self.staging.create_file().map_err(failed)?;
        let mut out = BufWriter::with_capacity(1 << 16, CrcWriter::new(file));
        match fill(&mut out).and_then(|()| Ok(out.flush()?)) {
            Err(Error::Output(error)) => return Err(failed(error)),
            other => other?,
        }
        let entry = Entry { path: name.to_owned(), crc32: out.get_ref().crc().sum() };
        self.staged.lock().unwrap_or_else(PoisonError::into_inner).push((entry, path));
        Ok(())
    }

    /// Puts the new files in the place of the `earlier` report's.
    fn replace(self, earlier: Vec<Entry>) -> Result<(), Error> {
        let Self { dir, staging, staged } = self;
        let mut staged = staged.into_inner().unwrap_or_else(PoisonError::into_inner);
        staged.sort();
        let new: Vec<Entry> = staged.iter().map(|(entry, _)| entry.clone()).collect();
        let stage_list = |files: Vec<Entry>| {
            let (path, file) = staging.create_file()?;
            FileList::of(files).write(file).map(|()| path)
        };
        let list = dir.join(FileList::NAME);
        let failed = |error: io::Error| Error::io(&list, "write", &error);
        // If the process is killed between two renames, this list accounts for both reports' files.
        let both = stage_list([&earlier[..], &new[..]].concat()).map_err(failed)?;
        let last = stage_list(new.clone()).map_err(failed)?;

        let _held = store::hold_interrupts();
        fs::rename(both, &list).map_err(failed)?;
        for (entry, from) in &staged {
            let path = dir.join(&entry.path);
            move_file(from, &path).map_err(|error| Error::io(&path, "write", &error))?;
        }
        // An earlier report's figure that this one does not draw would be taken for this one's.
        let is_stale = |old: &&Entry| new.binary_search_by(|it| it.path.cmp(&old.path)).is_err();
        for path in earlier.iter().filter(is_stale).map(|old| dir.join(&old.path)) {
            fs::remove_file(&path).map_err(|error| Error::io(&path, "remove", &error))?;
        }
        // This fails, as it should, unless the folder is empty.
        _ = fs::remove_dir(dir.join(PAGE_FOLDER));
        fs::rename(last, &list).map_err(failed)
    }
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::rename(from, to) {
        // The folder of the figures may be a link to another disk.
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => fs::copy(from, to).map(drop),
        other => other,
    }
}
