//! What the variables ask for. Parsing is a pure function, so ranks that share rank 0's variables share its settings.

mod adjustments;
#[cfg(test)]
mod tests;
mod values;
mod variables;

pub use adjustments::Adjustments;
pub use variables::Variables;

use colltune_tunefmt::{Collective, adjust};
use colltune_tuner::Options;
use std::{path::PathBuf, time::Duration};
use values::{Parsed, number, switch};

pub const BIN: &str = "I_MPI_TUNING_BIN";
pub const DUMP: &str = "I_MPI_TUNING_BIN_DUMP";
pub const STORE: &str = "COLLTUNE_STORE";
pub const SUMMARY: &str = "COLLTUNE_SUMMARY";
pub const PROFILE: &str = "COLLTUNE_PROFILE";
pub const ASYNC_PROGRESS: &str = "I_MPI_ASYNC_PROGRESS";
pub const ASYNC_PROGRESS_PIN: &str = "I_MPI_ASYNC_PROGRESS_PIN";
pub const STORAGE_SIZE: &str = "I_MPI_TUNING_AUTO_STORAGE_SIZE";

/// How cells that no variable forces get their presets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steering {
    /// From the file, if there is one.
    Stored,
    Tuning,
    /// The file's choice and `native` in turn, both timed.
    Verify,
    /// Every preset in turn, from a seeded start.
    Shuffle(u64),
}

/// `I_MPI_CBWR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reproducibility {
    Off,
    /// Reductions are not raced and ignore the store.
    SameSettings,
    /// Reductions are the host's own, whatever else is set.
    Strict,
}

#[derive(Debug)]
pub struct Settings {
    pub steering: Steering,
    /// One path, or several between commas.
    pub files: Option<PathBuf>,
    pub dump: Option<PathBuf>,
    pub store: Option<PathBuf>,
    pub summary: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    pub save_every: Duration,
    pub race: Options,
    pub lines_up: bool,
    pub guards: bool,
    pub storage_bytes: u64,
    /// Ids and names of the communicators to tune; empty for all.
    pub communicators: Vec<String>,
    pub adjustments: Adjustments,
    pub reproducibility: Reproducibility,
    pub debug: u32,
    pub async_progress: bool,
    pub async_threads: usize,
    pub async_cpus: Vec<usize>,
    pub has_only_host_buffers: bool,
    pub domains: Vec<[u32; 3]>,
    /// The variables that colltune acts on, and that the host must not act on too.
    pub served: Vec<String>,
    /// One for each variable that cannot be honoured.
    pub notices: Vec<String>,
}

struct Reader<'a> {
    variables: &'a Variables,
    served: Vec<String>,
    notices: Vec<String>,
}

impl Reader<'_> {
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

    fn race(&mut self) -> Options {
        const MOST_CALLS: u32 = 1_000_000;
        let default = Options::default();
        let iterations = self.value("I_MPI_TUNING_AUTO_ITER_NUM", "1 is used", |text| number(text, 1..=MOST_CALLS));
        let warm_up = self.value("I_MPI_TUNING_AUTO_WARMUP_ITER_NUM", "1 is used", |text| number(text, 0..=MOST_CALLS));
        let policy = self.value("I_MPI_TUNING_AUTO_POLICY", "max is used", str::parse);
        let halves = self.value("I_MPI_TUNING_AUTO_ITER_POLICY", "it stays on", switch).unwrap_or(true);
        let threshold = self.value("I_MPI_TUNING_AUTO_ITER_POLICY_THRESHOLD", "64K is used", values::size);
        Options {
            iterations: iterations.unwrap_or(default.iterations),
            warm_up,
            policy: policy.unwrap_or(default.policy),
            halve_above: threshold.or(default.halve_above).filter(|_| halves),
        }
    }

    /// Intel MPI acts on these two as well, for what stays its own.
    fn shared_levels(&mut self) -> (Reproducibility, u32) {
        let served = self.served.len();
        let reproducibility = |text: &str| match (text, switch(text)) {
            ("2", _) => Ok(Reproducibility::Strict),
            (_, Ok(true)) => Ok(Reproducibility::SameSettings),
            (_, Ok(false)) => Ok(Reproducibility::Off),
            _ => Err("it is none of 0, 1 and 2".into()),
        };
        let level = |text: &str| number(text.split(',').next().unwrap_or(text), 0..=u32::MAX);
        let reproducibility = self.value("I_MPI_CBWR", "0 is used", reproducibility).unwrap_or(Reproducibility::Off);
        let debug = self.value("I_MPI_DEBUG", "0 is used", level).unwrap_or(0);
        self.served.truncate(served);
        (reproducibility, debug)
    }

    fn name_the_unserved(&mut self) {
        let families = ["I_MPI_TUNING", adjust::PREFIX, ASYNC_PROGRESS];
        for name in self.variables.names().filter(|name| families.iter().any(|family| name.starts_with(family))) {
            if adjustments::served_variable(name).is_some() {
                self.served.push(name.into());
            } else if !self.served.iter().any(|served| served == name) {
                self.notices.push(format!("{name} is set, but colltune does not serve it; it is left to the host MPI"));
            }
        }
    }
}

impl Settings {
    pub fn parse(variables: &Variables) -> Self {
        let mut reader = Reader { variables, served: Vec::new(), notices: Vec::new() };
        let (reproducibility, debug) = reader.shared_levels();
        let seconds = reader.value("COLLTUNE_SAVE_SECONDS", "60 is used", |text| number(text, 1..=u32::MAX));
        let threads = reader.value("I_MPI_ASYNC_PROGRESS_THREADS", "1 is used", |text| number(text, 1..=64));
        let names = |text: &str| Ok(values::items(text).map(str::to_owned).collect());
        let settings = Self {
            steering: reader.steering(),
            files: reader.path(BIN),
            dump: reader.path(DUMP),
            store: reader.path(STORE),
            summary: reader.path(SUMMARY),
            profile: reader.path(PROFILE),
            save_every: Duration::from_secs(seconds.unwrap_or(60).into()),
            race: reader.race(),
            lines_up: reader.is_on("I_MPI_TUNING_AUTO_SYNC"),
            guards: reader.value("COLLTUNE_GUARD", "it stays on", switch).unwrap_or(true),
            storage_bytes: reader.value(STORAGE_SIZE, "there is no limit", values::size).unwrap_or(u64::MAX),
            communicators: reader.value("I_MPI_TUNING_AUTO_COMM_LIST", "", names).unwrap_or_default(),
            adjustments: Adjustments::read(variables, &mut reader.notices),
            reproducibility,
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
        reader.name_the_unserved();
        Self { served: reader.served, notices: reader.notices, ..settings }
    }

    /// How a collective is steered, given that reproducible reductions cannot change from call to call or run to run.
    pub fn steering_of(&self, collective: Collective) -> Steering {
        let is_pinned = collective.kind.reduces() && self.reproducibility != Reproducibility::Off;
        if is_pinned { Steering::Stored } else { self.steering }
    }
}
