//! A call that has started finishes, whatever its rank does next.

use colltune_simulation::{CallSpec, JobFailure, JobRecord, JobSpec, SimulatedRank, for_seeds, run};
use colltune_tunefmt::Kind;

const LAYOUTS: [&[u32]; 4] = [&[2], &[7], &[3, 2], &[1, 4, 2]];

/// Without a hook, the non-blocking calls of a job on several nodes stay with the host.
fn shuffling(seed: u64) -> JobSpec {
    let layout = LAYOUTS[seed as usize % LAYOUTS.len()];
    let job = JobSpec { has_progress_hook: layout.len() > 1, ..JobSpec::new(layout, seed) };
    job.with("COLLTUNE_SHUFFLE", &seed.to_string())
}

#[track_caller]
fn assert_none_was_native(record: JobRecord) {
    assert_eq!(record.calls.iter().find(|call| call.preset.is_native()), None);
}

#[test]
fn a_rank_may_block_in_a_receive_from_a_peer_that_waits_for_its_calls() {
    let program = |rank: &mut SimulatedRank| {
        let world = rank.world();
        for (round, kind) in (0..).zip(Kind::ALL) {
            let (waiter, bytes) = (round % world.ranks(), [24, 3000, 70_000][round as usize % 3]);
            let specs =
                [CallSpec { root: waiter, ..CallSpec::new(kind, bytes) }, CallSpec::new(Kind::Allreduce, bytes)];
            let requests = specs.map(|spec| rank.start(&world, spec));
            if world.rank != waiter {
                rank.receive(waiter);
            }
            for request in requests.into_iter().rev() {
                rank.wait(request);
            }
            for peer in (0..world.ranks()).filter(|&peer| world.rank == waiter && peer != waiter) {
                rank.send(peer);
            }
        }
    };
    for_seeds(8, |seed| assert_none_was_native(run(shuffling(seed), program).unwrap()));
}

/// Neighbourhood collectives run beside a communicator's other calls, and neither kind may hold the other up.
#[test]
fn a_blocking_call_advances_the_calls_that_run_beside_it() {
    let program = |rank: &mut SimulatedRank| {
        let world = rank.world();
        for kinds in [[Kind::NeighborAlltoall, Kind::Allreduce], [Kind::Allreduce, Kind::NeighborAlltoall]] {
            let [pending, blocking] = kinds.map(|kind| CallSpec::new(kind, 200_000));
            let request = rank.start(&world, pending);
            if world.rank.is_multiple_of(2) {
                rank.wait(request);
                rank.call(&world, blocking);
            } else {
                rank.call(&world, blocking);
                rank.wait(request);
            }
        }
    };
    for_seeds(4, |seed| assert_none_was_native(run(shuffling(seed), program).unwrap()));
}

#[test]
fn starting_calls_never_waits_for_another_rank() {
    let program = |rank: &mut SimulatedRank| {
        let world = rank.world();
        if world.rank > 0 {
            rank.receive(world.rank - 1);
        }
        let requests: Vec<_> = (0..300).map(|_| rank.start(&world, CallSpec::new(Kind::Allreduce, 64))).collect();
        if world.rank + 1 < world.ranks() {
            rank.send(world.rank + 1);
        }
        for request in requests {
            rank.wait(request);
        }
    };
    for_seeds(4, |seed| {
        assert_none_was_native(run(shuffling(seed), program).unwrap());
        run(JobSpec { variables: Vec::new(), ..shuffling(seed) }.tuning(), program).unwrap();
    });
}

/// There are more communicators than a pair of ranks has mailboxes, or a rank has rings.
#[test]
fn ranks_may_start_calls_on_many_communicators_in_orders_of_their_own() {
    for_seeds(4, |seed| {
        let program = move |rank: &mut SimulatedRank| {
            let world = rank.world();
            let mut comms: Vec<_> = (0..48).map(|nth| (rank.duplicate(&world), 8 << (nth % 12))).collect();
            let mut rng = fastrand::Rng::with_seed(seed << 8 | u64::from(world.rank));
            for kind in [Kind::Allreduce, Kind::Bcast, Kind::Alltoall] {
                rng.shuffle(&mut comms);
                let mut requests: Vec<_> =
                    comms.iter().map(|(comm, bytes)| rank.start(comm, CallSpec::new(kind, *bytes))).collect();
                rng.shuffle(&mut requests);
                for request in requests {
                    rank.wait(request);
                }
            }
        };
        assert_none_was_native(run(shuffling(seed), program).unwrap());
    });
}

#[test]
fn a_peer_that_computes_for_longer_than_any_time_limit_is_no_fault() {
    let program = |rank: &mut SimulatedRank| {
        let world = rank.world();
        rank.compute(if world.rank == 1 { 7_000_000_000 } else { 0 });
        rank.call(&world, CallSpec::new(Kind::Allreduce, 64));
    };
    for_seeds(1, |seed| assert_none_was_native(run(shuffling(seed), program).unwrap()));
}

#[test]
fn a_real_deadlock_is_reported_with_what_each_rank_is_in() {
    let program = |rank: &mut SimulatedRank| {
        let world = rank.world();
        if world.rank == 0 {
            rank.receive(1);
        }
        rank.call(&world, CallSpec::new(Kind::Barrier, 0));
        if world.rank == 1 {
            rank.send(0);
        }
    };
    let Err(JobFailure::Deadlock(stuck)) = run(shuffling(0), program) else { panic!("it is a deadlock") };
    assert_eq!(stuck[0], "rank 0: a receive from rank 1");
    assert!(stuck[1].starts_with("rank 1: barrier number 2 on 2 ranks"), "{stuck:?}");
}

/// Each message needs its receive and then about a microsecond, so in turn they would take over 30.
#[test]
fn the_messages_that_a_rank_reduces_travel_side_by_side() {
    for (kind, preset) in [(Kind::Reduce, "linear"), (Kind::Allreduce, "direct")] {
        let variable = format!("I_MPI_ADJUST_{}", kind.name().to_uppercase());
        let job = JobSpec { eager_limit: 0, ..JobSpec::new(&[1; 33], 1) }.with(&variable, preset);
        let record = run(job, move |rank: &mut SimulatedRank| {
            for _ in 0..21 {
                rank.call(&rank.world(), CallSpec::new(kind, 64));
            }
        });
        let starts =
            Vec::from_iter(record.unwrap().calls.iter().filter(|call| call.world_rank == 0).map(|call| call.at_ns));
        let least_ns = starts.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap();
        assert!(least_ns < 15_000, "{preset} took {least_ns} simulated ns");
    }
}
