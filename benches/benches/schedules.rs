//! The time and memory that one rank spends on its schedule, for each of its steps, at 1,000 and 100,000 ranks.
//!
//!     cargo bench -p colltune-benches --bench schedules [-- COLLECTIVE...]
//!
//! It builds every preset for several ranks and node layouts, and reports the worst. Work that grew with the number of
//! ranks, and not with the rank's own steps, would make the second figure of each pair a hundred times the first.

use colltune_algorithms::{Call, Capabilities, Neighbors, Place, Preset, Schedule, Topology, candidates, presets_for};
use colltune_tunefmt::{Collective, Kind};
use std::{
    hint::black_box,
    process::ExitCode,
    time::{Duration, Instant},
};

const RANK_COUNTS: [u32; 2] = [1000, 100_000];
/// An empty schedule has a price too, which this many steps stand for.
const STEPS_OF_OVERHEAD: usize = 8;
/// One pass over all ranks, or one list of all nodes, takes a short schedule past these.
const LIMIT_PER_STEP: Price = Price { ns: 1000.0, bytes: 1000.0 };

#[derive(Clone, Copy)]
struct Price {
    ns: f64,
    bytes: f64,
}

/// Nodes filled in turn with the last one short; ranks dealt out to the nodes in turn; and one node.
fn layouts(ranks: u32) -> [Vec<Place>; 3] {
    const PER_NODE: u32 = 12;
    let place = |node, core: u32| Place { node, socket: core / 6, numa: core / 6, cache: core / 3 };
    let nodes = ranks.div_ceil(PER_NODE);
    [
        (0..ranks).map(|rank| place(rank / PER_NODE, rank % PER_NODE)).collect(),
        (0..ranks).map(|rank| place(rank % nodes, rank / nodes)).collect(),
        (0..ranks).map(|rank| place(0, rank)).collect(),
    ]
}

/// The rank's steps, with one for each reader of a publish and for each count that the call gave it to read.
fn own_steps(call: &Call, schedule: &Schedule) -> usize {
    let steps: usize = schedule.steps.iter().map(|step| step.readers().len().max(1)).sum();
    STEPS_OF_OVERHEAD + steps + call.receive_blocks.len()
}

/// Short schedules are built several times, and the fastest counts.
fn price_per_step(preset: &Preset, call: &Call) -> Price {
    let (mut steps, mut fastest, mut peak) = (0, Duration::MAX, 0);
    for _ in 0..5 {
        let allocations = allocation_counter::measure(|| {
            let start = Instant::now();
            let schedule = black_box(preset.schedule(black_box(call)));
            fastest = fastest.min(start.elapsed());
            steps = own_steps(call, &schedule);
        });
        peak = allocations.bytes_max;
        if steps > 50_000 {
            break;
        }
    }
    Price { ns: fastest.as_nanos() as f64 / steps as f64, bytes: peak as f64 / steps as f64 }
}

/// The price of each of a kind's presets for the root, a leader and an ordinary rank, with a short and a long message.
fn prices(kind: Kind, topology: &Topology) -> Vec<(&'static str, Price)> {
    use Kind::*;
    let (ranks, mut prices) = (topology.ranks(), Vec::new());
    let is_vector = matches!(kind, Allreduce | Bcast | Exscan | Reduce | Scan);
    let counts = vec![8; ranks as usize];
    for (rank, in_place) in [(0, false), (48, true), (ranks - 2, false)] {
        let knows_counts =
            matches!(kind, Allgatherv | Alltoallv | Alltoallw | ReduceScatter) || !kind.has_size() && rank == 0;
        let ring = Neighbors::cartesian(vec![Some((rank + ranks - 1) % ranks), Some(rank + 1)]);
        let blocks = match kind {
            _ if kind.is_neighborhood() => &counts[..2],
            _ if knows_counts && kind != Barrier => &counts[..],
            _ => &[],
        };
        let sizes: &[u64] = match kind {
            Allgatherv | ReduceScatter => &[8 * u64::from(ranks)],
            _ if is_vector => &[8, 16 << 20],
            _ => &[8],
        };
        for &bytes in sizes {
            let (unit, send_blocks, receive_blocks) = (if kind.reduces() { 8 } else { 1 }, blocks, blocks);
            let call = Call {
                kind,
                rank,
                topology,
                root: 0,
                bytes,
                unit,
                in_place,
                send_blocks,
                receive_blocks,
                neighbors: Some(&ring),
            };
            let presets =
                presets_for(kind).iter().filter(|preset| preset.one_node_only == (topology.shape().nodes == 1));
            prices.extend(presets.map(|preset| (preset.name, price_per_step(preset, &call))));
        }
    }
    prices
}

/// The fastest of five runs, and the most memory in use.
fn price_of<T>(mut work: impl FnMut() -> T) -> Price {
    let mut fastest = Duration::MAX;
    let allocations = allocation_counter::measure(|| {
        for _ in 0..5 {
            let start = Instant::now();
            let _result = black_box(work());
            fastest = fastest.min(start.elapsed());
        }
    });
    Price { ns: fastest.as_nanos() as f64, bytes: allocations.bytes_max as f64 }
}

/// What comes before a schedule: a communicator's topology, for each of its ranks, and a cell's candidates.
fn print_set_up(topologies: &[[Topology; 3]; 2]) {
    let worst = |a: Price, b: Price| Price { ns: a.ns.max(b.ns), bytes: a.bytes.max(b.bytes) };
    let print = |what: &str, Price { ns, bytes }| println!("{what:46} {ns:9.0} ns {bytes:7.0} bytes");
    // The table is built once in a process, and is no part of a cell's price.
    black_box(presets_for(Kind::Barrier));
    for ranks in RANK_COUNTS {
        let prices = layouts(ranks).map(|places| price_of(|| Topology::new(places.clone())));
        let Price { ns, bytes } = prices.into_iter().reduce(worst).expect("there are layouts");
        let for_each = Price { ns: ns / f64::from(ranks), bytes: bytes / f64::from(ranks) };
        print(&format!("topology of {ranks} ranks, for each rank"), for_each);
    }
    for layouts in [&[Topology::one_node(2)][..], &topologies[0], &topologies[1]] {
        let mut most = Price { ns: 0.0, bytes: 0.0 };
        for (topology, kind) in layouts.iter().flat_map(|topology| Kind::ALL.map(|kind| (topology, kind))) {
            for bytes in [8, 16 << 20] {
                most = worst(most, price_of(|| candidates(kind, topology, black_box(bytes), &Capabilities::ALL)));
            }
        }
        print(&format!("candidates at {} ranks, for the dearest cell", layouts[0].ranks()), most);
    }
    println!();
}

fn main() -> ExitCode {
    let names = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let kinds: Vec<Kind> = match names.map(|name| name.parse().map(|named: Collective| named.kind)).collect() {
        Ok(kinds) => kinds,
        Err(message) => {
            eprintln!("{message}");
            return ExitCode::FAILURE;
        }
    };
    let topologies = RANK_COUNTS.map(|ranks| layouts(ranks).map(Topology::new));
    print_set_up(&topologies);
    println!("{:20} {:>19} {:>19}", "worst for each step", "ns", "bytes");
    println!("{0:20} {1:>9} {2:>9} {1:>9} {2:>9}", "at ranks", RANK_COUNTS[0], RANK_COUNTS[1]);
    let mut outcome = ExitCode::SUCCESS;
    for kind in Kind::ALL.into_iter().filter(|kind| kinds.is_empty() || kinds.contains(kind)) {
        let [few, many] = topologies.each_ref().map(|layouts| layouts.each_ref().map(|at| prices(kind, at)).concat());
        let worst = |prices: &[(&str, Price)], of: fn(&Price) -> f64| {
            prices.iter().map(|(_, price)| of(price)).fold(0.0, f64::max)
        };
        let [ns, bytes] = [|price: &Price| price.ns, |price: &Price| price.bytes]
            .map(|of| format!("{:9.0} {:9.0}", worst(&few, of), worst(&many, of)));
        println!("{:20} {ns} {bytes}", kind.name());
        let is_over = |(_, price): &&(&str, Price)| price.ns > LIMIT_PER_STEP.ns || price.bytes > LIMIT_PER_STEP.bytes;
        for (name, Price { ns, bytes }) in many.iter().filter(is_over) {
            println!("  over the limit: {name}, {ns:.0} ns and {bytes:.0} bytes");
            outcome = ExitCode::FAILURE;
        }
    }
    outcome
}
