//! The library under the real launchers of real hosts.

mod abi;
mod adjust;
mod bad_input;
mod callers;
mod cluster;
mod control_flow;
mod coverage;
mod data;
mod differential;
mod disagreement;
mod evidence;
mod faults;
mod foreign_requests;
mod guard;
mod hosts;
mod lenient;
mod libraries;
mod lifetimes;
mod memory;
mod neighbours;
mod nonblocking;
mod oracle;
mod presets;
mod process_state;
mod progress;
mod random;
mod tuning;
mod variables;
mod waiting;

use colltune_tests::{Host, Launch};
use colltune_tunefmt::{CellKey, Collective, Rule, Shape, SizeClass, TuningFile};
use std::{
    env,
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    str::FromStr,
};

const BIN: &str = "I_MPI_TUNING_BIN";
const DUMP: &str = "I_MPI_TUNING_BIN_DUMP";
const FILE: &str = "tuned.dat";

/// Checks every case, also after one has failed.
#[track_caller]
fn each<T: Debug>(cases: impl IntoIterator<Item = T>, check: impl Fn(T)) {
    let failed = cases.into_iter().filter_map(|case| {
        let name = format!("{case:?}");
        catch_unwind(AssertUnwindSafe(|| check(case))).is_err().then_some(name)
    });
    let failed: Vec<_> = failed.collect();
    assert!(failed.is_empty(), "these cases failed: {}", failed.join(", "));
}

/// The words of a variable by which a developer varies a test.
fn chosen<T: FromStr>(variable: &str) -> Option<Vec<T>> {
    let parse = |word: &str| word.parse().unwrap_or_else(|_| panic!("{variable} cannot hold {word}"));
    Some(env::var(variable).ok()?.split_whitespace().map(parse).collect()).filter(|words: &Vec<T>| !words.is_empty())
}

/// The seed of the programs that draw their calls. No two hosts or rank counts repeat each other's.
fn seed_for(host: Host, ranks: u32) -> u64 {
    seed().wrapping_mul(1000).wrapping_add(10 * u64::from(ranks) + host as u64)
}

fn seed() -> u64 {
    chosen("RANDOM_SEED").map_or(1, |seeds| seeds[0])
}

/// A job of the random test.
fn random(host: Host, ranks: u32, calls: u32) -> Launch {
    let seed = seed_for(host, ranks);
    // The program gives up by itself when it stalls.
    Launch::new(host, ranks, "random").args([seed, calls.into()].map(|n| n.to_string())).time_limit(300 + calls / 100)
}

/// A job of `workload.c`, which explains the words of `calls`.
fn workload(host: Host, ranks: u32, calls: &str) -> Launch {
    Launch::new(host, ranks, "workload.c").args(calls.split_whitespace())
}

/// Two ranks of the host that starts fastest, for what does not depend on the host.
fn pair(calls: &str) -> Launch {
    workload(Host::Mpich, 2, calls)
}

/// Two ranks of each host, and three of the one that stays fast with more ranks than cores.
fn jobs_on(hosts: impl IntoIterator<Item = Host>) -> impl Iterator<Item = (Host, u32)> {
    hosts.into_iter().map(|host| (host, 2)).chain([(Host::OpenMpi, 3)])
}

/// Runs a job once through all presets and once while tuning. Both must pass in silence, and not on the host alone.
#[track_caller]
fn passes_shuffled_and_tuning(job: Launch) {
    job.clone().shuffled(1).run().passed_silently().left_the_host();
    job.racing().run().passed_silently().left_the_host();
}

fn collective(name: &str) -> Collective {
    name.parse().expect("a collective's name")
}

fn cell_of_a_pair(name: &str, bytes: u64) -> CellKey {
    CellKey::new(collective(name), Shape::one_node(2), SizeClass::of(bytes))
}

/// Writes a tuning file that gives all calls of a collective to one preset.
fn file_that_picks(directory: &Path, name: &str, preset: &str) -> PathBuf {
    let path = directory.join(format!("{name}-{preset}.dat"));
    TuningFile { rules: vec![Rule::new(collective(name), preset)], ..TuningFile::default() }.write(&path).unwrap();
    path
}
