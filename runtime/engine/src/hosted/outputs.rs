//! What rank 0 writes: the dump and the store's entries now and then, and at the end the summary and the job's record too.

use crate::notice::{self, warn};
use crate::results::CallCounts;
use crate::settings::{DUMP, JOB_LOG, PROFILE, STORE, SUMMARY, Settings, Steering, program_name};
use colltune_algorithms::PresetId;
use colltune_host::Host;
use colltune_planner::Findings;
use colltune_tunefmt::summary::{Mode, RunSummary, Source, Usage};
use colltune_tunefmt::{
    Cells, Cores, Date, Envelope, Loaded, RunId, RunOrigin, TuningFile, backup, check_writable, coverage::Coverage,
    dump::Dump, job_log::JobRecord, profile::Profile, store, unserved,
};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf, absolute};

/// Where Slurm, PBS, LSF, Flux and Grid Engine give a job's id.
const JOB_IDS: [&str; 5] = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"];

#[derive(Default)]
pub struct Outputs {
    pub profile_path: Option<PathBuf>,
    /// What steers the job: the user's files, and below them the store.
    pub loaded: TuningFile,
    /// With what is known at the start.
    pub summary: RunSummary,
    /// What the dump goes on from.
    named: TuningFile,
    has_named_files: bool,
    dump: Option<Dump>,
    store: Option<store::Writer>,
    /// Takes the evidence if the store cannot, and there is no dump.
    rescue_folder: Option<PathBuf>,
    summary_path: Option<PathBuf>,
    job_log: Option<PathBuf>,
    run: RunId,
    origin: RunOrigin,
    tunes: bool,
}

/// The path as it is now, since the program may change its directory. None, with a notice, if it cannot be written.
fn writable(variable: &str, path: &Path, kind: Envelope) -> Option<PathBuf> {
    // A dump keeps its copy when it is written.
    let keep = || if variable == DUMP { Ok(None) } else { backup::keep_other_kind(path, Some(kind)) };
    match check_writable(path).and_then(|()| Ok((keep()?, absolute(path)?))) {
        Ok((kept, path)) => {
            kept.into_iter().for_each(|kept| warn(kept.to_string()));
            Some(path)
        }
        Err(error) => {
            warn(format!("{variable}: {} cannot be written: {error}; the job runs without it", path.display()));
            None
        }
    }
}

fn origin_of_this_job(settings: &Settings) -> RunOrigin {
    const MOST_CHARACTERS: usize = 64;
    let first_of = |names: &[&str]| {
        let value = names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        value.unwrap_or_default().chars().take(MOST_CHARACTERS).collect()
    };
    RunOrigin {
        date: Some(Date::now()),
        program: program_name(&std::env::current_exe().unwrap_or_default()),
        job: first_of(&JOB_IDS),
        user: first_of(if settings.records_user { &["USER", "LOGNAME", "USERNAME"] } else { &[] }),
        ..RunOrigin::default()
    }
}

impl Outputs {
    pub fn prepare(host: &Host, settings: &Settings, inputs: Loaded, run: RunId) -> Self {
        let tunes = settings.steering == Steering::Tuning;
        let store = settings.store.as_ref().filter(|_| tunes).and_then(|path| absolute(path).ok());
        let (platform, abi) = (inputs.file.platform.clone(), host.abi.name().into());
        let mut outputs = Self {
            rescue_folder: store.as_ref().and_then(|_| std::env::current_dir().ok()),
            store: store.map(|directory| store::Writer::new(directory, run)),
            job_log: settings.job_log.as_ref().and_then(|path| absolute(path).ok()),
            has_named_files: inputs.paths.len() > usize::from(settings.store.is_some()),
            summary: RunSummary { platform, abi, loaded: inputs.paths, ..RunSummary::default() },
            loaded: inputs.file,
            named: inputs.named,
            run,
            origin: origin_of_this_job(settings),
            tunes,
            ..Self::default()
        };
        // A spawned job inherits its parent's paths.
        if host.was_spawned() {
            return outputs;
        }
        outputs.summary_path =
            settings.summary.as_deref().and_then(|path| writable(SUMMARY, path, RunSummary::ENVELOPE));
        outputs.profile_path = settings.profile.as_deref().and_then(|path| writable(PROFILE, path, Profile::ENVELOPE));
        let Some(dump) = &settings.dump else { return outputs };
        if tunes || settings.steering == Steering::Stored && outputs.has_named_files {
            outputs.dump = writable(DUMP, dump, TuningFile::ENVELOPE).map(|path| {
                // Another job may have written it since it was read.
                let is_it = |loaded: &String| absolute(loaded).is_ok_and(|loaded| loaded == path);
                if outputs.summary.loaded.iter().any(is_it) { Dump::adding_to(path) } else { Dump::replacing(path) }
            });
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
        let mut file = self.named.clone();
        if self.tunes && !findings.measured.is_empty() {
            let mut own =
                TuningFile::measured(file.platform.clone(), self.run, self.cores(), findings.measured.clone());
            own.origins.insert(self.run, self.origin.clone());
            if own.cells.values().any(|cell| cell.calls() > 0) {
                self.save_in_store(&own);
            }
            if file.cells.is_empty() {
                file = TuningFile { rules: file.rules, ..own };
            } else {
                file.absorb(&own);
            }
        }
        if let Some(dump) = &self.dump {
            let outcome = dump.write(&file);
            self.summary.dumped = outcome.is_ok().then(|| dump.path().display().to_string());
            match outcome {
                Ok(kept) => kept.into_iter().for_each(|kept| warn(kept.to_string())),
                Err(error) => warn(format!("{DUMP}: {error}; any old file is left whole")),
            }
        }
        file
    }

    fn save_in_store(&mut self, own: &TuningFile) {
        let Some(Err(error)) = self.store.as_mut().map(|store| store.save(own)) else { return };
        if let (None, Some(folder)) = (&self.dump, &self.rescue_folder) {
            // Nobody named this file, so it is only ever added to.
            let usual = folder.join("tuning-results.dat");
            let is_free = !usual.exists() || TuningFile::read(&usual).is_ok_and(|old| old.platform == own.platform);
            let path = if is_free { usual } else { folder.join(format!("tuning-results.{}.dat", self.run)) };
            self.dump = Some(Dump::adding_to(path));
        }
        let fate = self.dump.as_ref().map_or("is not stored".into(), |dump| {
            format!("goes to {} instead, which `colltune store add` takes", dump.path().display())
        });
        warn(format!("{STORE}: {error}; this run's evidence {fate}"));
    }

    /// In `MPI_Finalize`, with what all ranks have found.
    pub fn finish(&mut self, mut findings: Findings, calls: &CallCounts, coverage: Vec<Coverage>, wall_ns: u64) {
        let (cores, shapes) = (self.cores(), BTreeSet::from_iter(calls.keys().map(|(cell, ..)| cell.shape)));
        self.summary.shapes = shapes.into_iter().collect();
        // A variable that forces presets comes before the file by design.
        let is_unserved = !calls.is_empty() && calls.keys().all(|(_, _, source)| *source == Source::None);
        if self.summary.mode == Mode::File && self.has_named_files && is_unserved {
            warn(unserved::notice(&self.summary.loaded, &self.loaded, cores, &self.summary.shapes));
        }
        let file = (self.has_files() || self.summary_path.is_some()).then(|| self.save(&findings));
        self.store.take().into_iter().for_each(|store| store.finish_job(wall_ns));
        self.leave_files_alone();
        if self.summary_path.is_none() && self.job_log.is_none() {
            return;
        }

        let usage = calls.iter().filter_map(|(&(cell, preset, source), &calls)| {
            Some(Usage { cell, preset: PresetId(preset).preset()?.name.into(), calls, source })
        });
        findings.decide();
        findings.measured.values_mut().for_each(|cell| cell.cores = cores);
        let summary = &mut self.summary;
        (summary.usage, summary.measured) = (usage.collect(), findings.measured);
        (summary.wall_ns, summary.coverage) = (wall_ns, coverage);
        let given = |usage: &Usage| Some((usage.cell, self.loaded.cell_serving(&usage.cell, cores)?.clone()));
        let given = Cells::from_iter(summary.usage.iter().filter_map(given));
        if let Some(folder) = self.job_log.take()
            && let Err(error) = JobRecord::new(self.run, self.origin.clone(), summary, &given).write_into(&folder)
        {
            warn(format!("{JOB_LOG}: {error}; this job leaves no record"));
        }
        if let Some((path, file)) = self.summary_path.take().zip(file) {
            summary.result = file.digest().serving(cores).cells;
            for (key, cell) in given {
                if summary.result.get(&key).is_none_or(|own| own.winner.is_none()) {
                    summary.result.insert(key, cell);
                }
            }
            summary.notices = notice::all();
            if let Err(error) = summary.write(path) {
                warn(format!("{SUMMARY}: {error}"));
            }
        }
    }
}
