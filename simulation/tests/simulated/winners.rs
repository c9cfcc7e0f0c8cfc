//! A preset that is planted as the fastest wins, though late ranks make most of each call's time.

use colltune_simulation::{CallSpec, JobRecord, JobSpec, SimulatedRank, for_seeds, mix, run};
use colltune_tunefmt::Collective;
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
        }
    };
    run(job.clone().tuning(), program).unwrap()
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
fn the_planted_best_wins_across_nodes_that_share_no_clock() {
    for_seeds(4, |seed| check(&[3, 2, 1], ["allreduce", "reduce"][seed as usize / 2 % 2], skew_of(seed), seed));
}

#[test]
fn the_planted_best_wins_among_non_blocking_calls() {
    for_seeds(4, |seed| check(&[4], "iallreduce", skew_of(seed), seed));
}
