//! What a job starts from: the files that its user names, and below them the site's store.

use crate::{Cause, Cell, Evidence, FileError, Platform, TuningFile, store, verdict::MIN_CALLS};
use std::path::Path;

#[derive(Debug, Default)]
pub struct Loaded {
    /// All of it, without the runs. Where several sources have a winner for a cell, it is the first one's.
    pub file: TuningFile,
    /// The named files of this platform, pooled. A dump goes on from these alone, so it never holds the store's runs.
    pub named: TuningFile,
    /// The paths that were read.
    pub paths: Vec<String>,
    /// Named files that could not be read.
    pub unread: Vec<FileError>,
    /// What else to tell the user about the named files, and about the store.
    pub file_notices: Vec<String>,
    pub store_notices: Vec<String>,
    /// The platform whose winners serve where the store has none for this one.
    pub predecessor: Option<Platform>,
}

impl Loaded {
    /// A job that tunes ignores named files of other platforms.
    pub fn read(files: &[&Path], store: Option<&Path>, platform: &Platform, is_tuning: bool) -> Self {
        let mut loaded = Self { named: TuningFile::new(platform.clone()), ..Self::default() };
        let elsewhere = Vec::from_iter(files.iter().filter_map(|path| Some((path, loaded.read_file(path)?))));
        loaded.file = loaded.named.digest();
        for (path, mut file) in elsewhere {
            let fate = if is_tuning { "its times are not used" } else { "its winners are used, but may not win here" };
            let (name, theirs) = (path.display(), &file.platform);
            loaded.file_notices.push(format!("{name} was tuned for {theirs}, and this is {platform}; {fate}"));
            loaded.named.rules.extend_from_slice(&file.rules);
            loaded.file.rules.append(&mut file.rules);
            if !is_tuning {
                loaded.put_below(as_hints(file), false);
            }
        }
        if let Some(dir) = store {
            loaded.read_store(dir, platform);
        }
        loaded
    }

    /// Pools a file of this platform, and gives back one of another.
    fn read_file(&mut self, path: &Path) -> Option<TuningFile> {
        let platform = &self.named.platform;
        let chosen = store::open_all(path).and_then(|(mut files, skipped)| {
            let platforms = || files.iter().map(|file| &file.platform);
            let at = |wanted: &Platform| platforms().position(|found| found == wanted);
            let best = at(platform).or_else(|| at(platform.predecessor(platforms())?));
            let none = || Cause::Store(format!("the store has several platforms, but no evidence for {platform}"));
            let best = best.or((files.len() == 1).then_some(0)).ok_or_else(|| none().at(path))?;
            Ok((files.swap_remove(best), skipped))
        });
        let (file, skipped) = chosen.map_err(|error| self.unread.push(error)).ok()?;
        self.file_notices.extend(skipped_notice(&skipped));
        self.paths.push(path.display().to_string());
        if !file.platform.goes_with(&self.named.platform) {
            return Some(file);
        }
        if self.named.cells.is_empty() && self.named.rules.is_empty() {
            self.named = TuningFile { platform: std::mem::take(&mut self.named.platform), ..file };
        } else {
            self.named.absorb(&file);
        }
        None
    }

    fn read_store(&mut self, dir: &Path, platform: &Platform) {
        let (own, mut skipped) = store::digest(dir, platform);
        let has_own = !own.cells.is_empty();
        self.put_below(own, true);
        self.predecessor = platform.predecessor(&store::other_platforms(dir, platform)).cloned();
        if let Some(earlier) = self.predecessor.clone() {
            let (theirs, unread) = store::digest(dir, &earlier);
            skipped.extend(unread);
            if !has_own && !theirs.cells.is_empty() {
                self.store_notices.push(format!(
                    "the store has no evidence yet for {platform}, so this job starts from the winners for {earlier}, \
                     under the guard"
                ));
            }
            self.put_below(as_hints(theirs), true);
        }
        self.store_notices.extend(skipped_notice(&skipped));
        self.paths.push(dir.display().to_string());
    }

    /// Adds the cells for which there is no winner yet.
    fn put_below(&mut self, lower: TuningFile, from_store: bool) {
        for (key, cell) in lower.cells.into_iter().chain(lower.oversubscribed_twins) {
            let above = self.file.cell(&key, cell.cores);
            // A cell of no recorded kind serves both, so the lower one's twin must not take its place.
            let serves_both =
                self.file.cells.get(&key).filter(|above| above.cores.is_unrecorded() && !above.from_store);
            if above.or(serves_both).is_none_or(|above| above.winner.is_none() && cell.winner.is_some()) {
                let place = self.file.cell_mut(key, cell.cores);
                *place = Cell { from_store, ..cell };
            }
        }
    }
}

/// Another platform's winners are worth a first try, so each preset keeps its median, with too few calls to settle a race.
fn as_hints(mut file: TuningFile) -> TuningFile {
    file.retain(|_, cell| cell.winner.is_some());
    for (_, cell) in file.all_cells_mut() {
        cell.runs.clear();
        for times in cell.evidence.values_mut() {
            let calls = times.calls().min(MIN_CALLS) as usize;
            *times = Evidence::from_iter(std::iter::repeat_n(times.median_ns().unwrap_or(0.0) as u64, calls));
        }
    }
    file
}

fn skipped_notice(skipped: &[FileError]) -> Option<String> {
    let (first, others) = skipped.split_first()?;
    let more = if others.is_empty() { String::new() } else { format!(", as are {} more", others.len()) };
    Some(format!("{first}; it is skipped{more}"))
}
