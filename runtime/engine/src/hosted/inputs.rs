//! What rank 0 reads in `MPI_Init`: tuning files and the store.

use crate::notice::warn;
use crate::settings::{BIN, Reproducibility, STORE, Settings, Steering};
use colltune_host::Host;
use colltune_platform::{cpu_name, os_text};
use colltune_tunefmt::{Cause, Platform, TuningFile, store};
use std::{fs::File, io::Read, path::Path};

#[derive(Default)]
pub struct Inputs {
    pub file: TuningFile,
    pub loaded: Vec<String>,
}

fn listed(files: &Path) -> Vec<&Path> {
    if files.exists() {
        return vec![files];
    }
    os_text::split(files.as_os_str(), b',').map(os_text::trim).filter(|item| !item.is_empty()).map(Path::new).collect()
}

/// Whether every listed file is there and is someone else's, such as Intel MPI's own.
pub fn are_foreign(files: &Path) -> bool {
    listed(files).into_iter().all(|path| {
        let mut magic = [0; 8];
        let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
        is_read && magic != TuningFile::ENVELOPE.magic
    })
}

pub fn read(host: &Host, settings: &Settings) -> Inputs {
    let platform = Platform { cpu: cpu_name(), host: host.name.clone(), host_version: host.version.clone() };
    let mut inputs = Inputs { file: TuningFile::new(platform.clone()), ..Inputs::default() };
    if let Some(files) = &settings.files {
        let is_intels = host.is_intel() && are_foreign(files);
        inputs.read_files(
            &listed(files),
            settings,
            if is_intels { "it is left to Intel MPI" } else { "it is not used" },
        );
    }
    if let Some(directory) = &settings.store {
        let (mut stored, skipped) = store::load(directory, &platform);
        if let Some(first) = skipped.first() {
            let more = if skipped.len() > 1 { format!(", as are {} more", skipped.len() - 1) } else { "".into() };
            warn(format!("{STORE}: {first}; it is skipped{more}"));
        }
        if settings.reproducibility != Reproducibility::Off {
            stored.retain(|key, _| !key.collective.kind.reduces());
        }
        inputs.pool(directory, stored);
    }
    inputs
}

impl Inputs {
    fn read_files(&mut self, paths: &[&Path], settings: &Settings, fate_of_foreign: &str) {
        let (mut problems, mut from_elsewhere) = (Vec::new(), Vec::new());
        for &path in paths {
            match store::open(path) {
                Ok((file, skipped)) => {
                    problems.extend(skipped.first().map(|error| format!("{error}; it is skipped")));
                    match file.platform.goes_with(&self.file.platform) {
                        true => self.pool(path, file),
                        false => from_elsewhere.push((path, file)),
                    }
                }
                Err(error) => {
                    let is_foreign = matches!(error.cause, Cause::Foreign { .. });
                    problems.push(format!("{error}; {}", if is_foreign { fate_of_foreign } else { "it is not used" }));
                }
            }
        }
        for (path, file) in from_elsewhere {
            let tunes = settings.steering == Steering::Tuning;
            let fate = if tunes { "its times are not used" } else { "its winners are used, but may not win here" };
            let here = &self.file.platform;
            problems.push(format!("{} was tuned for {}, and this is {here}; {fate}", path.display(), file.platform));
            for (key, cell) in file.all_cells().filter(|(_, cell)| !tunes && cell.winner.is_some()) {
                if self.file.cell(key, cell.cores).is_none() {
                    self.file.cell_mut(*key, cell.cores).winner.clone_from(&cell.winner);
                }
            }
            self.file.rules.extend(file.rules);
            self.loaded.push(path.display().to_string());
        }
        if !problems.is_empty() {
            warn(format!("{BIN}: {}", problems.join(". ")));
        }
    }

    /// Adds a file of this platform, unless its runs are all here already.
    fn pool(&mut self, path: &Path, file: TuningFile) {
        if self.file.cells.is_empty() && self.file.rules.is_empty() {
            self.file = TuningFile { platform: std::mem::take(&mut self.file.platform), ..file };
        } else if file.runs.is_empty() || !file.runs.is_subset(&self.file.runs) {
            self.file.absorb(&file);
        }
        self.loaded.push(path.display().to_string());
    }
}
