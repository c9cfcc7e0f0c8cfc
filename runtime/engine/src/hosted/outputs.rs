//! What rank 0 writes: the dump and the store's entries, now and then and at the end.

use super::inputs::Inputs;
use crate::notice::warn;
use crate::settings::{DUMP, PROFILE, STORE, SUMMARY, Settings, Steering};
use colltune_host::Host;
use colltune_planner::Findings;
use colltune_tunefmt::{Cores, RunId, TuningFile, backup, check_writable, store, summary::RunSummary};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Outputs {
    pub dump: Option<PathBuf>,
    pub store: Option<store::Writer>,
    pub summary_path: Option<PathBuf>,
    pub profile_path: Option<PathBuf>,
    /// The files and the store, pooled.
    pub loaded: TuningFile,
    /// With what is known at the start.
    pub summary: RunSummary,
    /// Present if the run adds evidence.
    run: Option<RunId>,
}

/// The path as it is now, since the program may change its directory. None, with a notice, if it cannot be written.
fn writable(variable: &str, path: &Path) -> Option<PathBuf> {
    match check_writable(path).and_then(|()| std::path::absolute(path)) {
        Ok(path) => Some(path),
        Err(error) => {
            warn(format!("{variable}: {} cannot be written: {error}; the job runs without it", path.display()));
            None
        }
    }
}

impl Outputs {
    pub fn prepare(host: &Host, settings: &Settings, inputs: Inputs, run: RunId) -> Self {
        let tunes = settings.steering == Steering::Tuning;
        let store = match &settings.store {
            Some(path) if tunes => std::path::absolute(path).ok(),
            _ => None,
        };
        let (platform, abi) = (inputs.file.platform.clone(), host.abi.name().into());
        let mut outputs = Self {
            store: store.map(|directory| store::Writer::new(directory, run)),
            summary: RunSummary { platform, abi, loaded: inputs.loaded, ..RunSummary::default() },
            loaded: inputs.file,
            run: if tunes { Some(run) } else { None },
            ..Self::default()
        };
        // A spawned job inherits its parent's paths.
        if host.was_spawned() {
            return outputs;
        }
        outputs.summary_path = settings.summary.as_deref().and_then(|path| writable(SUMMARY, path));
        outputs.profile_path = settings.profile.as_deref().and_then(|path| writable(PROFILE, path));
        let Some(dump) = &settings.dump else { return outputs };
        if tunes || settings.steering == Steering::Stored && !outputs.summary.loaded.is_empty() {
            outputs.dump = writable(DUMP, dump);
        } else if settings.steering == Steering::Stored && settings.notices.is_empty() && settings.files.is_none() {
            warn(format!("{DUMP}: nothing is tuned without I_MPI_TUNING_MODE=auto, so nothing is written"));
        }
        outputs
    }

    pub fn cores(&self) -> Cores {
        Cores::of_job(self.summary.oversubscribed)
    }

    pub fn has_files(&self) -> bool {
        self.dump.is_some() || self.store.is_some()
    }

    pub fn leave_files_alone(&mut self) {
        (self.dump, self.store) = (None, None);
    }

    /// Gives the file as it would be dumped, and notes in the summary whether it was.
    pub fn save(&mut self, findings: &Findings) -> TuningFile {
        let (mut file, cores) = (self.loaded.clone(), self.cores());
        if let Some(run) = self.run {
            let own = TuningFile::measured(file.platform.clone(), run, cores, findings.measured.clone());
            if !own.cells.is_empty()
                && let Some(store) = self.store.as_mut()
                && let Err(error) = store.save(&own)
            {
                warn(format!("{STORE}: {}; this run's evidence is not stored", error.cause));
            }
            file.retain(|key, cell| !(findings.outdated.contains(key) && cell.cores.serves(cores)));
            file.absorb(&own);
        }
        if let Some(path) = &self.dump {
            let outcome = dump(&file, path);
            self.summary.dumped = outcome.as_ref().ok().map(|()| path.display().to_string());
            if let Err(error) = outcome {
                warn(format!("{DUMP}: {error}; any old file is left whole"));
            }
        }
        file
    }
}

fn dump(file: &TuningFile, path: &Path) -> Result<(), String> {
    if backup::would_lose(path, file) {
        let copy = backup::keep(path).map_err(|error| format!("{} cannot be copied first: {error}", path.display()))?;
        warn(copy.to_string());
    }
    file.write(path).map_err(|error| error.to_string())
}
