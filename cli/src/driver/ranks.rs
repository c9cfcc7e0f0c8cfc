//! What runs in each rank.

use super::{
    messages::{CellWork, LinkTimes, MARK, PassiveTimes, RankEvent, RankProcess, Workload},
    nodes::NodeSizes,
};
use crate::output;
use anyhow::Context;
use colltune_host::driver::{Access, Exercise, Image, Mpi, Team};
use colltune_platform::{CpuSet, node_name};
use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

pub const IMAGE_BYTES: u32 = 4_000_000;
pub const COMPUTING: Duration = Duration::from_millis(50);

/// Passed to [`Team::line_up`] in place of a time, it stops all ranks.
const TIME_IS_UP: u64 = u64::MAX;

pub fn tell(event: &RankEvent) {
    // With nobody reading, the launcher is about to end this process.
    let _ = serde_json::to_string(event).map(|json| output::print(format!("{MARK}{json}\n")));
}

pub fn identify(is_preloaded: bool, libmpi: Option<&Path>) {
    let halves = CpuSet::of_this_thread().0.into_iter().flat_map(|word| [word as u32, (word >> 32) as u32]);
    tell(&RankEvent::Process(RankProcess {
        node: node_name(),
        is_preloaded,
        cpus: halves.collect(),
        libmpi: libmpi.map(|path| path.to_string_lossy().into()),
    }));
}

pub fn probe(mpi: &Mpi) {
    let world = mpi.world();
    let nodes = counts(&world.nodes());
    if world.rank == 0 {
        tell(&RankEvent::World(nodes));
    }
}

fn counts(nodes: &[Vec<u32>]) -> NodeSizes {
    NodeSizes(nodes.iter().map(|ranks| ranks.len() as u32).collect())
}

/// Only rank 0 reads the file, and only its clock counts.
pub fn cells(mpi: &Mpi, file: &Path) -> anyhow::Result<()> {
    let world = mpi.world();
    let mut json = if world.rank == 0 { fs::read(file).unwrap_or_default() } else { Vec::new() };
    mpi.host.broadcast_bytes(world.comm, &mut json);
    let batch: Workload = serde_json::from_slice(&json)
        .with_context(|| format!("rank 0 cannot read {}; work in a directory that all nodes see", file.display()))?;

    let (nodes, deadline, mut left) = (world.nodes(), Instant::now() + batch.budget, batch.work.len() as u32);
    for group in batch.work.chunk_by(|a, b| a.cell.shape == b.cell.shape) {
        if world.line_up((world.rank == 0 && Instant::now() >= deadline).into()) == 1 {
            break;
        }
        let taken = counts(&nodes).carve(group[0].cell.shape).context("the job's layout changed between launches")?;
        let members = nodes.iter().zip(taken.0).flat_map(|(ranks, count)| &ranks[..count as usize]);
        world.among(&members.copied().collect::<Vec<_>>(), |team| {
            for (done, work) in (0..).zip(group) {
                let time = deadline.saturating_duration_since(Instant::now());
                if team.line_up((team.rank == 0 && time.is_zero()).into()) == 1 {
                    break;
                }
                let share = (time / (left - done)).max(batch.least_share).min(time);
                let (median_ns, was_cut_short) = exercise(team, work, batch.calls, share);
                if team.rank == 0 {
                    tell(&RankEvent::Cell { cell: work.cell, median_ns, was_cut_short });
                }
            }
        });
        left -= group.len() as u32;
    }
    Ok(())
}

/// Returns the median time, and whether `share` ended before the calls did.
fn exercise(team: &Team, work: &CellWork, calls: u32, share: Duration) -> (Option<u64>, bool) {
    let mut exercise = Exercise::new(team, work.cell, work.bytes);
    let (begun, mut times, mut own_ns) = (Instant::now(), Vec::new(), 0);
    for _ in 0..calls {
        exercise.renew();
        match team.line_up(if team.rank == 0 && begun.elapsed() > share { TIME_IS_UP } else { own_ns }) {
            TIME_IS_UP => break,
            slowest_ns => times.push(slowest_ns),
        }
        own_ns = timed(|| exercise.run());
    }
    let was_cut_short = times.len() < calls as usize;
    // The first entry precedes any call, and the next is a cold one.
    let warm = (2 + times.len() / 5).min(times.len());
    (median(times.split_off(warm)), was_cut_short)
}

fn timed(work: impl FnOnce()) -> u64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as u64
}

fn median(mut times: Vec<u64>) -> Option<u64> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// Measures from rank 0 to a rank of its own node, and to one of another.
pub fn transfers(mpi: &Mpi) {
    let world = mpi.world();
    let nodes = world.nodes();
    for (between_nodes, peer) in [(false, nodes[0].get(1)), (true, nodes.get(1).map(|ranks| &ranks[0]))] {
        let Some(&peer) = peer else { continue };
        world.among(&[0, peer], |pair| {
            let mut link = LinkTimes { between_nodes, latency_ns: latency_ns(pair), passive: Vec::new() };
            let report = |link: LinkTimes| {
                if pair.rank == 0 {
                    tell(&RankEvent::Link(link));
                }
            };
            // Some hosts cannot create a window on some networks, and then end the job.
            report(LinkTimes { passive: Vec::new(), ..link });
            let mut image = Image::new(pair, IMAGE_BYTES);
            link.passive = [Access::Put, Access::Get, Access::Accumulate].map(|a| passive(pair, &mut image, a)).into();
            report(link);
        });
    }
}

fn latency_ns(pair: &Team) -> f64 {
    const ROUND_TRIPS: u32 = 20;
    const LONG_ENOUGH: Duration = Duration::from_millis(100);
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || pair.line_up((begun.elapsed() > LONG_ENOUGH).into()) == 0 {
        times.push(timed(|| pair.ping_pong(ROUND_TRIPS)));
    }
    median(times).unwrap_or(0) as f64 / f64::from(2 * ROUND_TRIPS)
}

fn passive(pair: &Team, image: &mut Image, access: Access) -> PassiveTimes {
    // The origin starts a little late, so that the target has surely left MPI.
    const HEAD_START: Duration = Duration::from_millis(1);
    let compute = |time: Duration| {
        let begun = Instant::now();
        while begun.elapsed() < time {
            std::hint::spin_loop();
        }
    };
    let mut measure = |rounds: u32, target_computes: Duration| {
        let round = |_| {
            pair.line_up(0);
            compute(if pair.rank == 0 { HEAD_START } else { target_computes });
            pair.line_up(if pair.rank == 0 { timed(|| image.transfer(access, 1)) } else { 0 })
        };
        median((0..rounds).map(round).collect()).unwrap_or(0)
    };
    PassiveTimes {
        operation: format!("{access:?}").to_lowercase(),
        target_in_mpi_ns: measure(7, Duration::ZERO),
        target_computing_ns: measure(3, HEAD_START + COMPUTING),
    }
}
