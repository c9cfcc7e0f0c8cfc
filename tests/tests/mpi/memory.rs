//! What the library adds to a rank's memory; `programs/memory.c` has the scenarios.

use crate::{each, workload};
use colltune_algorithms::presets_for;
use colltune_tests::{Host, Launch};
use colltune_tunefmt::{Kind, Shape};

fn scenario(host: Host, name: &str) -> Launch {
    Launch::new(host, 2, "memory.c").args([name])
}

#[test]
fn a_long_strided_message_is_never_staged_whole() {
    let cases = [(Host::OpenMpi, "shm-direct-8k"), (Host::OpenMpi, "cma-direct"), (Host::Mpich, "shm-direct-32k")];
    each(cases, |(host, preset)| {
        let mut job = scenario(host, "strided_bcast").args(["strided_alltoallw"]);
        for name in ["BCAST", "IBCAST", "ALLTOALLW"] {
            job = job.env(&format!("I_MPI_ADJUST_{name}"), preset);
        }
        let outcome = job.run().passed_silently();
        for name in ["bcast", "ibcast", "alltoallw"] {
            assert!(outcome.presets(name).iter().eq([preset]), "{name}\n{outcome}");
        }
    });
}

#[test]
fn the_scratch_of_one_long_call_is_given_back() {
    let job = scenario(Host::OpenMpi, "scratch_is_given_back").env("I_MPI_ADJUST_ALLREDUCE", "recursive-doubling");
    job.run().passed_silently().ran_only("allreduce", 32 << 20, "recursive-doubling");
}

#[test]
fn no_preset_runs_whose_scratch_exceeds_the_budget() {
    const BYTES: u64 = 300_000;
    let presets = presets_for(Kind::Allreduce);
    let job = workload(Host::OpenMpi, 3, &format!("allreduce:{BYTES}:{}", presets.len())).shuffled(1);
    let most_scratch = |job: Launch| {
        let ran = job.run().passed_silently().left_the_host().presets("allreduce");
        let used = presets.iter().filter(|preset| ran.contains(preset.name));
        used.map(|preset| preset.scratch_bytes(Shape::one_node(3), BYTES)).max().unwrap()
    };
    assert!(most_scratch(job.clone()) > 256 << 10);
    assert!(most_scratch(job.env("COLLTUNE_SCRATCH_SIZE", "256K")) <= 256 << 10);
}
