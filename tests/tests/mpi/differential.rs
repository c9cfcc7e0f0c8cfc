//! Programs that bend the standard, with the host as the oracle; `programs/differential/` draws them.
//!
//! `RANDOM_SEED` picks other episodes, and `RANKS`, `BENDS` and `EPISODES` narrow or widen a run.

use crate::{BIN, chosen, each, seed, seed_for};
use colltune_algorithms::presets_for;
use colltune_tests::{Host, Launch, Outcome};
use colltune_tunefmt::Kind;
use std::{collections::BTreeMap, fmt, fs, ops::Range, path::PathBuf};

/// Intel MPI aborts at about 500 communicators, and some episodes never free theirs.
const EPISODES_IN_A_JOB: u32 = 400;
/// The host may have passed an episode by luck. It must pass this many times the rounds before the library is blamed.
const SECOND_LOOK: usize = 10;

/// A shuffle also runs the presets that bundle, in which a rank that stays away has others' blocks to pass on.
const ABSENT_RANKS: [&str; 3] = ["-idle_ranks_come_last", "-idle_ranks_skip_the_call", "-workers_take_turns"];
/// Across nodes, ranks that disagree about a call may wait for each other for ever.
const DISAGREEMENTS: &str = "-idle_ranks_skip_the_call -some_skip_an_empty_call -kinds_cross -own_sum_meets_built_in \
    -room_in_every_block";

#[derive(Default)]
struct Episode {
    description: String,
    has_ended_well: bool,
    complaints: Vec<String>,
}

impl Episode {
    /// The library need not run a call about which the ranks disagree, if it says so.
    fn was_rightly_refused(&self) -> bool {
        self.description.ends_with("in disagreement")
            && self.complaints.iter().any(|line| line.contains("ranks disagree"))
    }
}

impl fmt::Display for Episode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n    {}", self.description, self.complaints.join("\n    "))
    }
}

fn read_log(outcome: &Outcome) -> BTreeMap<u32, Episode> {
    let mut episodes = BTreeMap::<u32, Episode>::new();
    let log = fs::read_to_string(outcome.path("log")).unwrap_or_else(|_| panic!("{outcome}"));
    for line in log.lines() {
        let [number, verb, words] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let episode = episodes.entry(number.parse().expect("an episode's number")).or_default();
        match verb {
            "begins" => episode.description = words.into(),
            "ends" => episode.has_ended_well = true,
            _ => episode.complaints.push(words.into()),
        }
    }
    episodes
}

struct Trial {
    host: Host,
    ranks: u32,
    nodes: u32,
    record: PathBuf,
    /// Enough for a shuffle to reach every preset.
    rounds: usize,
}

impl Trial {
    fn job(&self, verb: &str, rounds: usize, numbers: Range<u32>) -> Launch {
        let numbers = [seed_for(self.host, self.ranks), rounds as u64, numbers.start.into(), numbers.end.into()];
        let job = Launch::new(self.host, self.ranks, "differential").args([verb]).args([&self.record]);
        let job = job.args(numbers.map(|number| number.to_string()));
        let job = match chosen::<String>("BENDS") {
            Some(bends) => job.args(bends),
            None if self.nodes > 1 => job.args(DISAGREEMENTS.split_whitespace()),
            None => job,
        };
        let job = if self.nodes > 1 { job.on_cluster(self.nodes) } else { job.yielding() };
        // Open MPI would wait a second between the signals that end a failed job.
        job.env("OMPI_MCA_odls_base_sigkill_timeout", "0")
    }

    /// Goes on after each episode that ends its job. `finished` gets the jobs that reach their end.
    fn run(
        mut numbers: Range<u32>,
        job: impl Fn(Range<u32>) -> Launch,
        mut finished: impl FnMut(Outcome),
    ) -> BTreeMap<u32, Episode> {
        let mut all = BTreeMap::new();
        while !numbers.is_empty() {
            let end = numbers.end.min(numbers.start + EPISODES_IN_A_JOB);
            let outcome = job(numbers.start..end).run();
            let mut episodes = read_log(&outcome);
            if outcome.status.success() {
                numbers.start = end;
                finished(outcome);
            } else {
                let Some(mut last) = episodes.last_entry() else { panic!("{outcome}") };
                numbers.start = last.key() + 1;
                let last = last.get_mut();
                last.has_ended_well = false;
                last.complaints.extend(outcome.notices().into_iter().map(String::from));
                last.complaints.push(format!("the job ended with {}", outcome.status));
            }
            all.append(&mut episodes);
        }
        all
    }

    fn on_the_host(&self, rounds: usize, numbers: Range<u32>) -> BTreeMap<u32, Episode> {
        Self::run(numbers, |numbers| self.job("record", rounds, numbers).host_alone(), drop)
    }

    /// Returns how the library differs from the host.
    fn compare(
        &self,
        mode: &str,
        end: u32,
        set: impl Fn(Launch) -> Launch,
        finished: impl FnMut(Outcome),
    ) -> Vec<String> {
        let mut episodes = Self::run(0..end, |numbers| set(self.job("compare", self.rounds, numbers)), finished);
        episodes.retain(|_, episode| !episode.has_ended_well && !episode.was_rightly_refused());
        episodes.retain(|&number, _| {
            self.on_the_host(SECOND_LOOK * self.rounds, number..number + 1)[&number].has_ended_well
        });
        let differences = episodes.iter().map(|(number, episode)| format!("{mode}, episode {number}: {episode}"));
        differences.inspect(|difference| eprintln!("{} at {} ranks, {difference}", self.host, self.ranks)).collect()
    }
}

fn gives_the_hosts_results(host: Host, ranks: u32, nodes: u32, episodes: u32) {
    let end = chosen("EPISODES").map_or(episodes, |episodes| episodes[0]);
    let directory = tempfile::tempdir().unwrap();
    let rounds = Kind::ALL.iter().map(|&kind| presets_for(kind).len()).max().unwrap();
    let trial = Trial { host, ranks, nodes, record: directory.path().join("record"), rounds };
    let episodes = trial.on_the_host(rounds, 0..end);
    let refused: Vec<_> = episodes.values().filter(|episode| !episode.has_ended_well).collect();
    println!("{host} at {ranks} ranks refuses {} of {} episodes", refused.len(), episodes.len());
    refused.iter().for_each(|episode| println!("  {episode}"));
    let is_narrowed = chosen::<String>("BENDS").is_some();
    assert!(is_narrowed || refused.len() < episodes.len() / 2, "too little is left to compare");

    let file = directory.path().join("tuned.dat");
    let mut differences = trial.compare("shuffled", end, |job| job.shuffled(seed()).args(ABSENT_RANKS), drop);
    let keep = |outcome: Outcome| _ = fs::copy(outcome.path("raced.dat"), &file).expect("a dump");
    differences.extend(trial.compare("tuning", end, Launch::racing, keep));
    if file.exists() {
        let mut served = 0;
        let count = |outcome: Outcome| served += outcome.calls_off_the_host();
        differences.extend(trial.compare("loaded", end, |job| job.env(BIN, &file), count));
        assert!(is_narrowed || served > 0, "the file left every call to the host");
    }
    assert!(differences.is_empty(), "{} episodes differ from the host", differences.len());
    assert!(is_narrowed || file.exists(), "no job that tuned reached its end");
}

fn on(host: Host, episodes: u32) {
    each(chosen("RANKS").unwrap_or(vec![2, 3, 4, 5]), |ranks| gives_the_hosts_results(host, ranks, 1, episodes));
}

/// Each bend comes once.
const QUICK: u32 = 60;
const THOROUGH: u32 = 1000;

#[test]
fn bent_programs_run_as_on_mpich() {
    on(Host::Mpich, QUICK);
}

#[test]
fn bent_programs_run_as_on_open_mpi() {
    on(Host::OpenMpi, QUICK);
}

#[test]
fn bent_programs_run_as_on_intel_mpi() {
    on(Host::Intel, QUICK);
}

#[test]
fn bent_programs_run_as_on_the_host_across_nodes() {
    gives_the_hosts_results(Host::OpenMpi, 4, 2, QUICK);
}

#[test]
#[ignore = "takes half an hour"]
fn many_more_run_as_on_each_host() {
    each(Host::MAIN, |host| on(host, THOROUGH));
}
