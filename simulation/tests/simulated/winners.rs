//! A preset that is planted as the fastest wins, though late ranks make most of each call's time.

use colltune_algorithms::Preset;
use colltune_simulation::{CallSpec, JobRecord, JobSpec, SimulatedRank, for_seeds, mix, run};
use colltune_tunefmt::{Collective, Kind};
use std::rc::Rc;

const CALLS: u64 = 1200;
/// What every preset but the best costs on top of its messages.
const HANDICAP_NS: u64 = 60_000;
const MOST_LATENESS_NS: u64 = 10 * HANDICAP_NS;

#[derive(Clone, Copy, Debug)]
enum Skew {
    /// Another rank is late in each call, by another time.
    Random,
    /// The last rank is late in every third call, so that trials in a fixed order would fall into step with it.
    Periodic,
}

impl Skew {
    fn apply(self, rank: &SimulatedRank, seed: u64, call: u64) {
        let (world, draw) = (rank.world(), mix(&[seed, call]));
        match self {
            Self::Random if draw as u32 % world.ranks() == world.rank => rank.compute((draw >> 32) % MOST_LATENESS_NS),
            Self::Periodic if call.is_multiple_of(3) && world.rank + 1 == world.ranks() => {
                rank.compute(MOST_LATENESS_NS)
            }
            _ => {}
        }
    }
}

fn tune(job: &JobSpec, collective: Collective, skew: Skew, calls: u64) -> JobRecord {
    let (seed, spec) = (job.seed, CallSpec::new(collective.kind, 256));
    let program = move |rank: &mut SimulatedRank| {
        let world = rank.world();
        for call in 0..calls {
            skew.apply(rank, seed, call);
            if collective.nonblocking {
                let request = rank.start(&world, spec);
                rank.wait(request);
            } else {
                rank.call(&world, spec);
            }
            // Across nodes, plans ride on calls that synchronise.
            if !collective.synchronises() && call.is_multiple_of(4) {
                rank.call(&world, CallSpec::new(Kind::Barrier, 0));
            }
        }
    };
    let mut record = run(job.clone().tuning(), program).unwrap();
    record.calls.retain(|call| call.collective == collective);
    record.findings.measured.retain(|key, _| key.collective == collective);
    record
}

fn check(ranks_on_nodes: &[u32], collective: &str, skew: Skew, seed: u64) {
    let (mut job, collective) = (JobSpec::new(ranks_on_nodes, seed), collective.parse().unwrap());
    // The best is planted among the candidates that the planner tries, whichever those are.
    let rehearsal = tune(&job, collective, skew, CALLS / 8);
    let mut candidates: Vec<_> = rehearsal.calls.iter().map(|call| call.preset).collect();
    candidates.sort_by_key(|preset| preset.id.0);
    candidates.dedup();
    assert!(candidates.len() >= 3, "{collective} had only {} candidates", candidates.len());
    let best = candidates[seed as usize % candidates.len()];
    job.planted_cost = Rc::new(move |preset| if preset == best { 0 } else { HANDICAP_NS });

    let record = tune(&job, collective, skew, CALLS);
    let written: Vec<_> = record.findings.measured.values().map(|cell| cell.preset()).collect();
    assert_eq!(written, [best.name], "the winner of {collective} on {ranks_on_nodes:?} under {skew:?} skew");
    let last_calls = &record.calls[record.calls.len() * 3 / 4..];
    let with_best = last_calls.iter().filter(|call| call.preset == best).count();
    assert!(with_best * 10 >= last_calls.len() * 8, "{} is best, but these ran: {}", best.name, history(&record));
}

fn history(record: &JobRecord) -> String {
    let names: Vec<_> = record.calls.iter().filter(|call| call.world_rank == 0).map(|call| call.preset.name).collect();
    names.chunk_by(|a, b| a == b).map(|run| format!("{} x{}", run[0], run.len())).collect::<Vec<_>>().join(", ")
}

fn skew_of(seed: u64) -> Skew {
    if seed.is_multiple_of(2) { Skew::Random } else { Skew::Periodic }
}

#[test]
fn the_planted_best_wins_on_one_node() {
    for_seeds(4, |seed| {
        check(&[6], "allreduce", skew_of(seed), seed);
        check(&[5], "bcast", skew_of(seed), seed);
    });
}

#[test]
fn the_planted_best_wins_across_nodes_whose_clocks_differ_and_drift() {
    for_seeds(4, |seed| check(&[3, 2, 1], ["allreduce", "reduce"][seed as usize / 2 % 2], skew_of(seed), seed));
}

#[test]
fn the_planted_best_wins_among_non_blocking_calls() {
    for_seeds(4, |seed| check(&[4], "iallreduce", skew_of(seed), seed));
}

/// The ranks compute for a second between bursts, in which their clocks part by many times a call's length.
#[test]
fn calls_are_timed_truly_across_nodes_with_late_ranks_and_no_barrier() {
    for_seeds(4, |seed| {
        let program = move |rank: &mut SimulatedRank| {
            for call in 0..400u64 {
                rank.compute(if call.is_multiple_of(100) { 1_000_000_000 } else { 0 });
                skew_of(0).apply(rank, seed, call);
                rank.call(&rank.world(), CallSpec::new([Kind::Allreduce, Kind::Bcast][seed as usize % 2], 8));
            }
        };
        let job = JobSpec { planted_cost: Rc::new(|_| HANDICAP_NS), ..JobSpec::new(&[2, 1, 2], seed) };
        let measured = run(job.tuning(), program).unwrap().findings.measured;
        // The simulated host's own collective takes 7.5 us from the last entry.
        let native_ns = measured.values().next().unwrap().median_ns("native").unwrap() - HANDICAP_NS as f64;
        assert!((4000.0..14_000.0).contains(&native_ns), "{native_ns}");
    });
}

#[test]
fn non_blocking_calls_across_nodes_get_their_plans_wherever_the_ranks_start_them() {
    for_seeds(3, |seed| {
        let program = move |rank: &mut SimulatedRank| {
            let world = rank.world();
            for step in 0..300 {
                let starts_first = mix(&[seed, step, world.rank.into()]).is_multiple_of(2);
                let early = starts_first.then(|| rank.start(&world, CallSpec::new(Kind::Allreduce, 64)));
                rank.call(&world, CallSpec::new(Kind::Barrier, 0));
                let request = early.unwrap_or_else(|| rank.start(&world, CallSpec::new(Kind::Allreduce, 64)));
                rank.wait(request);
            }
        };
        let planted_cost = Rc::new(|preset: &Preset| if preset.is_native() { 0 } else { HANDICAP_NS });
        let job = JobSpec { has_progress_hook: true, planted_cost, ..JobSpec::new(&[2, 2, 1], seed) };
        let mut record = run(job.with("I_MPI_TUNING_MODE", "auto"), program).unwrap();
        record.calls.retain(|call| call.collective.nonblocking);
        let natives = record.calls.iter().filter(|call| call.preset.is_native()).count();
        assert!(natives * 10 > record.calls.len() * 7 && natives < record.calls.len(), "{}", history(&record));
    });
}

#[test]
fn a_preset_that_is_quick_in_itself_and_slows_the_program_is_dropped() {
    for_seeds(4, |seed| {
        let (layout, aftermath_ns): (&[u32], _) =
            [(&[4][..], 50_000), (&[2, 2], 50_000), (&[4], 0), (&[2, 2], 0)][seed as usize % 4];
        let program = move |rank: &mut SimulatedRank| {
            for _ in 0..1000 {
                let preset = rank.call(&rank.world(), CallSpec::new(Kind::Allreduce, 64));
                rank.compute(if preset.is_native() { 10_000 } else { 10_000 + aftermath_ns });
            }
        };
        let planted_cost = Rc::new(|preset: &Preset| if preset.is_native() { 15_000 } else { 0 });
        let record =
            run(JobSpec { planted_cost, ..JobSpec::new(layout, seed) }.with("I_MPI_TUNING_MODE", "auto"), program)
                .unwrap();
        let natives = record.calls.iter().filter(|call| call.preset.is_native()).count() * 100 / record.calls.len();
        assert!(if aftermath_ns > 0 { natives > 70 } else { natives < 15 }, "{}", history(&record));
    });
}
