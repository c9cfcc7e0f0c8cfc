//! `colltune explain` names the preset that the library runs, whatever the file and the variables say.

use colltune_algorithms::presets_for;
use colltune_tests::{Host, Launch, paths};
use colltune_tunefmt::{Cell, Collective, Evidence, NATIVE, Query, Rule, Shape, TuningFile};
use fastrand::Rng;
use std::process::Command;

const RANKS: u32 = 3;
const COLLECTIVES: [&str; 6] = ["allreduce", "iallreduce", "bcast", "allgather", "ialltoall", "alltoallv"];
const SIZES: [u64; 4] = [8, 200, 3000, 40_000];
const VARIABLES: [(&str, &[&str]); 9] = [
    ("I_MPI_TUNING_MODE", &["auto"]),
    ("I_MPI_CBWR", &["1", "2"]),
    ("COLLTUNE_BORROW", &["off"]),
    ("COLLTUNE_GUARD", &["off"]),
    ("COLLTUNE_SCRATCH_SIZE", &["1K", "64K"]),
    ("I_MPI_ADJUST_ALLREDUCE", &["2:0-255", "ring:3001-50000;0:0-8", "swing@4-9"]),
    ("I_MPI_ADJUST_BCAST", &["1:100-4000", "shm-direct-2k"]),
    ("I_MPI_ADJUST_ALLGATHER_LIST", &["ring", "shm-direct-8k,bruck"]),
    ("OMPI_MCA_coll_libnbc_iallreduce_algorithm", &["1"]),
];

fn preset(collective: Collective, rng: &mut Rng) -> &'static str {
    let presets = presets_for(collective.kind);
    if rng.u32(..10) == 0 { "from-a-later-release" } else { presets[rng.usize(..presets.len())].name }
}

/// It has winners, undecided cells and rules, for the job's shape and for others.
fn draw_file(mut file: TuningFile, rng: &mut Rng) -> TuningFile {
    for _ in 0..rng.u32(5..40) {
        let collective: Collective = rng.choice(COLLECTIVES).unwrap().parse().unwrap();
        let (shape, bytes) = (Shape::one_node(rng.choice([2, RANKS, RANKS, 4]).unwrap()), 1 << rng.u32(2..17));
        let calls = rng.choice([1, 20, 20]).unwrap();
        let names = [NATIVE, preset(collective, rng), preset(collective, rng)];
        let times = names.map(|name| (name.to_owned(), Evidence::from_iter(vec![rng.u64(500..5000); calls])));
        file.cells.insert(Query::new(collective, shape, bytes).cell(), Cell::from_evidence(times));
        if rng.u32(..8) == 0 {
            file.rules.push(Rule {
                min_bytes: bytes / 9,
                max_bytes: 3 * bytes,
                ..Rule::new(collective, preset(collective, rng))
            });
        }
    }
    file
}

#[test]
fn explain_and_the_library_choose_alike() {
    let calls = COLLECTIVES.iter().flat_map(|&name| SIZES.map(|bytes| (name, bytes)));
    let calls = Vec::from_iter(calls.filter(|&(name, bytes)| name != "alltoallv" || bytes == SIZES[0]));
    let job = Launch::new(Host::OpenMpi, RANKS, "workload.c");
    let platform = job.clone().args(["barrier:0:1"]).tuning().run().passed().summary().platform;
    let job = job.args(calls.iter().map(|(name, bytes)| format!("{name}:{bytes}:1")));
    let (directory, mut sources) = (tempfile::tempdir().unwrap(), std::collections::BTreeSet::new());
    for seed in 0..16 {
        let (mut rng, path) = (Rng::with_seed(seed), directory.path().join(format!("{seed}.dat")));
        draw_file(TuningFile::new(platform.clone()), &mut rng).write(&path).unwrap();
        let mut variables = VARIABLES.map(|(name, values)| (name, *rng.choice(values).unwrap())).to_vec();
        variables.retain(|_| rng.u32(..4) == 0);
        let job = variables
            .iter()
            .fold(job.clone().env("I_MPI_TUNING_BIN", &path), |job, (name, value)| job.env(name, value));
        let outcome = job.run().passed();
        for &(name, bytes) in &calls {
            let mut explain = Command::new(paths::colltune());
            explain.arg("explain").arg(&path).args(["-c", name, "--format", "json"]).envs(variables.clone());
            let said = explain.args([format!("--ranks={RANKS}"), format!("--size={bytes}")]).output().unwrap();
            let said: serde_json::Value = serde_json::from_slice(&said.stdout).unwrap();
            let ran = Vec::from_iter(outcome.presets_at(name, if name == "alltoallv" { 0 } else { bytes }));
            assert_eq!(ran, [said["preset"].as_str().unwrap()], "seed {seed}, {variables:?}: {said}");
            sources.insert(said["source"].to_string());
        }
    }
    assert_eq!(sources.len(), 8, "some step of precedence never decided: {sources:?}");
}
