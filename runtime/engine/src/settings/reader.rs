//! Reads the settings from the variables.

use super::adjustments::Adjustments;
use super::chosen::{Settings, Steering};
use super::values::{self, Parsed, number, switch};
use super::variables::{
    ASYNC_PROGRESS, ASYNC_PROGRESS_PIN, BIN, CBWR, DISABLE, DUMP, JOB_LOG, PROFILE, SKIP_PROGRAMS, START_SECONDS,
    STORE, SUMMARY, Variables,
};
use colltune_planner::{PlanningMode, Policy, RaceOptions, Reproducibility};
use colltune_tunefmt::{Platform, adjust};
use std::{path::PathBuf, time::Duration};

/// A value of `I_MPI_CBWR`, as a variable or as an info key.
pub fn reproducibility(text: &str) -> Parsed<Reproducibility> {
    match (text, switch(text)) {
        ("2", _) => Ok(Reproducibility::Strict),
        (_, Ok(true)) => Ok(Reproducibility::SameSettings),
        (_, Ok(false)) => Ok(Reproducibility::Off),
        _ => Err("it is none of 0, 1 and 2".into()),
    }
}

struct VariableReader<'a> {
    variables: &'a Variables,
    served: Vec<String>,
    notices: Vec<String>,
}

impl VariableReader<'_> {
    fn path(&mut self, name: &str) -> Option<PathBuf> {
        self.served.push(name.into());
        self.variables.get(name).map(PathBuf::from)
    }

    fn value<T>(&mut self, name: &str, instead: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        self.served.push(name.into());
        let complain = |cause| self.notices.push(format!("{}: {cause}; {instead}", self.variables.assignment(name)));
        parse(&self.variables.get(name)?.to_string_lossy()).map_err(complain).ok()
    }

    fn is_on(&mut self, name: &str) -> bool {
        self.value(name, "it stays off", switch).unwrap_or(false)
    }

    fn steering(&mut self) -> Steering {
        let mode = |text: &str| match text.to_ascii_lowercase().as_str() {
            "none" => Ok(false),
            "auto" | "auto:application" | "auto:cluster" => Ok(true),
            _ => Err("it is not none, auto, auto:application or auto:cluster".into()),
        };
        let tunes = self.value("I_MPI_TUNING_MODE", "nothing is tuned", mode).unwrap_or(false);
        let seed = self.value("COLLTUNE_SHUFFLE", "nothing is shuffled", |text| number(text, 0..=u64::MAX));
        match (self.is_on("COLLTUNE_VERIFY"), seed) {
            (true, _) => Steering::Verify,
            (_, Some(seed)) => Steering::Shuffle(seed),
            _ if tunes => Steering::Tuning,
            _ => Steering::Stored,
        }
    }

    fn race(&mut self) -> RaceOptions {
        const MOST_CALLS: u32 = 1_000_000;
        let default = RaceOptions::default();
        let iterations = self.value("I_MPI_TUNING_AUTO_ITER_NUM", "1 is used", |text| number(text, 1..=MOST_CALLS));
        let warm_up = self.value("I_MPI_TUNING_AUTO_WARMUP_ITER_NUM", "1 is used", |text| number(text, 0..=MOST_CALLS));
        let policy = self.value("I_MPI_TUNING_AUTO_POLICY", "max is used", str::parse);
        let halves = self.value("I_MPI_TUNING_AUTO_ITER_POLICY", "it stays on", switch).unwrap_or(true);
        let threshold = self.value("I_MPI_TUNING_AUTO_ITER_POLICY_THRESHOLD", "64K is used", values::size);
        RaceOptions {
            iterations: iterations.unwrap_or(default.iterations),
            warm_up,
            policy: policy.unwrap_or(default.policy),
            halve_above: threshold.or(default.halve_above).filter(|_| halves),
        }
    }

    /// Intel MPI acts on these two as well, for what stays its own.
    fn shared_levels(&mut self) -> (Reproducibility, u32) {
        let served = self.served.len();
        let level = |text: &str| number(text.split(',').next().unwrap_or(text), 0..=u32::MAX);
        let reproducibility = self.value(CBWR, "0 is used", reproducibility).unwrap_or(Reproducibility::Off);
        let debug = self.value("I_MPI_DEBUG", "0 is used", level).unwrap_or(0);
        self.served.truncate(served);
        (reproducibility, debug)
    }

    fn policy(&mut self, steering: Steering, reproducibility: Reproducibility, adjustments: Adjustments) -> Policy {
        let share = self.value("COLLTUNE_TRIAL_SHARE", "the default is used", |text| {
            number(text.trim_end_matches('%'), 0..=100u32)
        });
        let default = Policy::default();
        Policy {
            mode: match steering {
                Steering::Tuning => PlanningMode::Tuning,
                Steering::Verify => PlanningMode::Verify,
                Steering::Stored | Steering::Shuffle(_) => PlanningMode::Stored,
            },
            race: self.race(),
            guards: self.value("COLLTUNE_GUARD", "it stays on", switch).unwrap_or(true),
            borrows: self.value("COLLTUNE_BORROW", "it stays on", switch).unwrap_or(true),
            writes_evidence: [DUMP, STORE].iter().any(|name| self.variables.get(name).is_some()),
            forced: adjustments.forced,
            listed: adjustments.listed,
            pinned: adjustments.pinned,
            reproducibility,
            scratch_bytes: self
                .value("COLLTUNE_SCRATCH_SIZE", "256M is used", values::size)
                .unwrap_or(default.scratch_bytes),
            trial_share: share.map(|percent| f64::from(percent) / 100.0),
            ..default
        }
    }

    /// Sites and packages set variables such as `COLLTUNE_ROOT` for themselves, so only one that is near ours is named.
    fn name_the_misspelt(&mut self) {
        const MOST_SLIPS: usize = 2;
        let read_elsewhere = [SKIP_PROGRAMS, Platform::LABEL_VARIABLE, "COLLTUNE_LIBRARY"];
        let known = Vec::from_iter(self.served.iter().map(String::as_str).chain(read_elsewhere));
        fn last_part(name: &str) -> &str {
            ["COLLTUNE_", "I_MPI_TUNING_", "I_MPI_"].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name)
        }
        for name in self.variables.names().filter(|name| name.starts_with("COLLTUNE_") && !known.contains(name)) {
            let typed = last_part(name).to_ascii_uppercase();
            let slips = |ours: &str| match strsim::osa_distance(&typed, last_part(ours)) {
                // A part of the name is left out, or something is added.
                far if far > MOST_SLIPS
                    && (ours.split('_').any(|word| word == typed)
                        || typed.starts_with(&format!("{}_", last_part(ours)))) =>
                {
                    MOST_SLIPS
                }
                slips => slips,
            };
            let nearest = known.iter().map(|ours| (slips(ours), ours)).min_by_key(|(slips, _)| *slips);
            if let Some((_, meant)) = nearest.filter(|(slips, _)| *slips <= MOST_SLIPS) {
                self.notices.push(format!("{name} is set, but colltune has no such variable; {meant} may be meant"));
            }
        }
    }

    fn name_the_unserved(&mut self, policy: &Policy) {
        let families = ["I_MPI_TUNING", adjust::PREFIX, ASYNC_PROGRESS];
        for name in self.variables.names().filter(|name| families.iter().any(|family| name.starts_with(family))) {
            match adjust::parse_variable_name(name) {
                Some((collective, false)) if policy.pinned.contains_key(&collective) => {}
                Some(_) => self.served.push(name.into()),
                None if self.served.iter().any(|served| served == name) => {}
                None => self
                    .notices
                    .push(format!("{name} is set, but colltune does not serve it; it is left to the host MPI")),
            }
        }
    }
}

impl Settings {
    /// Intel MPI reads the same variables, and can serve those that colltune cannot.
    pub fn parse(variables: &Variables, is_host_intel: bool) -> Self {
        let mut reader = VariableReader { variables, served: Vec::new(), notices: Vec::new() };
        let (reproducibility, debug) = reader.shared_levels();
        let seconds = reader.value("COLLTUNE_SAVE_SECONDS", "60 is used", |text| number(text, 1..=u32::MAX));
        let threads = reader.value("I_MPI_ASYNC_PROGRESS_THREADS", "1 is used", |text| number(text, 1..=64));
        let names = |text: &str| Ok(values::items(text).map(str::to_owned).collect());
        let (steering, adjustments) =
            (reader.steering(), Adjustments::read(variables, is_host_intel, &mut reader.notices));
        let settings = Self {
            steering,
            files: reader.path(BIN),
            dump: reader.path(DUMP),
            store: reader.path(STORE),
            summary: reader.path(SUMMARY),
            profile: reader.path(PROFILE),
            job_log: reader.path(JOB_LOG),
            records_user: reader.is_on("COLLTUNE_RECORD_USER"),
            is_disabled: reader.is_on(DISABLE),
            save_every: Duration::from_secs(seconds.unwrap_or(60).into()),
            policy: reader.policy(steering, reproducibility, adjustments),
            lines_up: reader.is_on("I_MPI_TUNING_AUTO_SYNC"),
            start_seconds: reader.value(START_SECONDS, "the default is used", |text| number(text, 1..=u32::MAX)),
            storage_bytes: reader
                .value("I_MPI_TUNING_AUTO_STORAGE_SIZE", "there is no limit", values::size)
                .unwrap_or(u64::MAX),
            communicators: reader.value("I_MPI_TUNING_AUTO_COMM_LIST", "", names).unwrap_or_default(),
            debug,
            async_progress: reader.is_on(ASYNC_PROGRESS),
            async_threads: threads.unwrap_or(1),
            async_cpus: reader
                .value(ASYNC_PROGRESS_PIN, "colltune picks the CPUs", values::cpu_list)
                .unwrap_or_default(),
            has_only_host_buffers: reader.is_on("COLLTUNE_HOST_BUFFERS"),
            domains: reader.value("COLLTUNE_TOPOLOGY", "the topology is detected", values::domains).unwrap_or_default(),
            served: Vec::new(),
            notices: Vec::new(),
        };
        reader.name_the_unserved(&settings.policy);
        reader.name_the_misspelt();
        Self { served: reader.served, notices: reader.notices, ..settings }
    }
}
