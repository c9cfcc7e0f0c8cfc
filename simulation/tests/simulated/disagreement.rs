//! A program whose ranks on one node disagree about a call ends with a line that says so.

use colltune_simulation::{CallSpec, JobFailure, JobSpec, SimulatedRank, for_seeds, run};
use colltune_tunefmt::Kind;

const RANKS: u32 = 4;
const ODD_RANK: u32 = 2;

/// After some right calls, one rank makes the call `odd`, or none, where the others add 64 bytes.
fn last_line(job: JobSpec, odd: Option<CallSpec>, is_nonblocking: bool) -> String {
    let program = move |rank: &mut SimulatedRank| {
        let (world, usual) = (rank.world(), CallSpec::new(Kind::Allreduce, 64));
        let last = if world.rank == ODD_RANK { odd } else { Some(usual) };
        for spec in [usual; 3].into_iter().chain(last) {
            if is_nonblocking {
                let request = rank.start(&world, spec);
                rank.wait(request);
            } else {
                rank.call(&world, spec);
            }
        }
    };
    match run(job, program) {
        Err(JobFailure::Ended(line)) => line,
        other => panic!("the job was not told: {:?}", other.err()),
    }
}

#[track_caller]
fn assert_tells(line: &str, calls: [&str; 2]) {
    assert!(line.starts_with("ranks disagree about a call on a communicator of 4 ranks"), "{line}");
    assert!(calls.iter().all(|call| line.contains(call)), "{line}");
}

fn shuffling(seed: u64) -> JobSpec {
    JobSpec::new(&[RANKS], seed).with("COLLTUNE_SHUFFLE", &seed.to_string())
}

#[test]
fn ranks_that_pass_different_sizes_are_told_so() {
    for_seeds(12, |seed| {
        let bytes = [8, 72, 40_000][seed as usize % 3];
        let line = last_line(shuffling(seed), Some(CallSpec::new(Kind::Allreduce, bytes)), seed % 2 == 1);
        assert_tells(&line, ["allreduce with 64 bytes", &format!("allreduce with {bytes} bytes")]);
    });
}

#[test]
fn ranks_that_call_different_collectives_are_told_so() {
    for_seeds(4, |seed| {
        let line = last_line(shuffling(seed), Some(CallSpec::new(Kind::Barrier, 0)), seed % 2 == 1);
        assert_tells(&line, ["allreduce with 64 bytes", "barrier"]);
    });
}

#[test]
fn a_rank_that_leaves_a_call_out_is_told_so() {
    for_seeds(2, |seed| {
        assert_tells(&last_line(shuffling(seed), None, seed % 2 == 1), ["allreduce with 64 bytes", "MPI_Finalize"]);
    });
}

/// No message goes astray here: the odd rank waits in the host, and the others in a preset.
#[test]
fn a_size_that_sends_one_rank_to_the_host_is_told_too() {
    for_seeds(2, |seed| {
        let job =
            JobSpec::new(&[RANKS], seed).with("I_MPI_ADJUST_ALLREDUCE", "recursive-doubling:0-100;native:101-9999");
        let line = last_line(job, Some(CallSpec::new(Kind::Allreduce, 4000)), false);
        assert_tells(&line, ["allreduce with 64 bytes", "rank 2 called allreduce with 4000 bytes"]);
    });
}
