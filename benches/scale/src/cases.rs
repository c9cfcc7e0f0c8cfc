//! What the study covers.

use crate::{counts::Counts, platform::Platform};
use colltune_algorithms::{Call, Capabilities, Place, Preset, Schedule, Topology, candidates_among};
use colltune_tunefmt::{
    Kind::{self, *},
    SizeClass,
};
use colltune_tuner::constants::EAGER_BYTES;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const ELEMENT_BYTES: u64 = 8;
/// The selectors really allocate their vectors, on every rank. These limits are for all ranks together.
const MOST_VECTOR_BYTES: u64 = 1024 * MIB;
const MOST_REDUCE_SCATTER_BYTES: u64 = 512 * MIB;

/// Consecutive ranks fill one node after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    pub nodes: u32,
    pub ranks: u32,
}

/// One call on one machine. `bytes` is the vector of an allreduce, a broadcast or a reduction, and else a typical block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    pub layout: Layout,
    pub platform: Platform,
    pub kind: Kind,
    pub counts: Counts,
    pub bytes: u64,
}

/// Nodes, ranks on each, the longest block, and the longest of an alltoall. Longer ones take a message for each pair
/// of ranks, and SimGrid's time grows with the square of the messages in flight.
type Row = (u32, u32, u64, u64);

/// SimGrid's `impi` selector fails on some calls unless the ranks are a power of two.
const QUICK: [Row; 3] = [(8, 4, MIB, MIB), (64, 1, KIB, KIB), (16, 16, KIB, 8)];
const UNEVEN: [Row; 1] = [(6, 4, MIB, MIB)];
/// The cost model was not fitted to these.
const HELD_OUT: [Row; 5] =
    [(10, 12, 4 * KIB, 64), (100, 1, 4 * KIB, 64), (512, 1, 64, 0), (4, 256, 64, 0), (32, 32, 64, 0)];
/// Only the alltoalls and the irregular collectives run here, so that a node of several teams has them too.
const WIDE: [Row; 1] = [(4, 64, 8, 8)];
/// The irregular collectives leave out longer blocks, which all their presets send straight.
const LONGEST_IRREGULAR_BLOCK: u64 = 4 * KIB;
pub const IRREGULAR: [Kind; 3] = [Alltoallv, Gatherv, Scatterv];
const QUICK_SIZES: [u64; 4] = [8, KIB, 32 * KIB, MIB];
const FULL_SIZES: [u64; 5] = [8, KIB, 32 * KIB, MIB, 16 * MIB];
const HELD_OUT_SIZES: [u64; 3] = [64, 4 * KIB, 256 * KIB];

pub fn quick() -> Vec<Case> {
    cases(&QUICK, &[Allgather, Allreduce, Alltoall, Bcast, ReduceScatter], &QUICK_SIZES)
}

pub fn full() -> Vec<Case> {
    let kinds = [Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, ReduceScatter, Scatter];
    let fitted = [&UNEVEN[..], &QUICK].concat();
    let irregular = [UNEVEN[0], QUICK[0], QUICK[2], WIDE[0]];
    [
        cases(&fitted, &kinds, &FULL_SIZES),
        cases(&HELD_OUT, &kinds, &HELD_OUT_SIZES),
        cases(&WIDE, &[Alltoall], &FULL_SIZES),
        cases(&irregular, &IRREGULAR, &FULL_SIZES),
    ]
    .concat()
}

fn cases(layouts: &[Row], kinds: &[Kind], sizes: &[u64]) -> Vec<Case> {
    let mut cases = Vec::new();
    for &(nodes, ranks_per_node, longest_block, longest_in_alltoall) in layouts {
        let layout = Layout { nodes, ranks: nodes * ranks_per_node };
        for platform in Platform::ALL {
            for &kind in kinds {
                let longest = match kind {
                    // There `split` comes close enough to be run, and its many long messages take minutes to simulate.
                    Allreduce if platform == Platform::Dragonfly && nodes >= 64 => 32 * KIB,
                    Allreduce | Bcast | Reduce => MOST_VECTOR_BYTES / u64::from(layout.ranks),
                    ReduceScatter => longest_block.min(MOST_REDUCE_SCATTER_BYTES / u64::from(layout.ranks).pow(2)),
                    Alltoall => longest_in_alltoall,
                    Alltoallv => longest_in_alltoall.min(LONGEST_IRREGULAR_BLOCK),
                    Gatherv | Scatterv => longest_block.min(LONGEST_IRREGULAR_BLOCK),
                    _ => longest_block,
                };
                let sizes = if kind == Barrier { &[0] } else { sizes };
                for &counts in if IRREGULAR.contains(&kind) { &Counts::ALL[..] } else { &[Counts::Even] } {
                    let fitting = sizes.iter().filter(|&&bytes| bytes <= longest);
                    cases.extend(fitting.map(|&bytes| Case { layout, platform, kind, counts, bytes }));
                }
            }
        }
    }
    cases
}

impl Layout {
    pub fn ranks_per_node(self) -> u32 {
        self.ranks.div_ceil(self.nodes)
    }

    pub fn node_of(self, rank: u32) -> u32 {
        rank / self.ranks_per_node()
    }

    pub fn topology(self) -> Topology {
        Topology::new((0..self.ranks).map(|rank| Place { node: self.node_of(rank), ..Place::default() }).collect())
    }

    pub fn is_held_out(self) -> bool {
        HELD_OUT
            .iter()
            .chain(&WIDE)
            .any(|&(nodes, ranks_per_node, ..)| self == Self { nodes, ranks: nodes * ranks_per_node })
    }
}

impl Case {
    pub fn is_irregular(&self) -> bool {
        IRREGULAR.contains(&self.kind)
    }

    /// Whether SimGrid's time for a selector is of use. In a sparse call its selectors send a message for each empty
    /// block, which real hosts do not. `impi` starts all messages of an alltoallv at once, which takes too long to simulate on many ranks.
    pub fn simulates(&self, selector: &str) -> bool {
        let is_flood = self.kind == Alltoallv && selector == "impi" && self.layout.ranks > 64;
        self.counts != Counts::Sparse && !is_flood
    }

    /// The bytes that one rank has for another in an irregular collective.
    pub fn block(&self, from: u32, to: u32) -> u64 {
        self.counts.block(self.kind, self.layout.ranks, self.bytes, [from, to])
    }

    /// The collective, with its counts unless they are even.
    pub fn name(&self) -> String {
        [self.kind.name(), self.counts.suffix()].concat()
    }

    /// The size that the cost model is asked about.
    pub fn size(&self) -> u64 {
        cell_size(self.kind, self.layout.ranks, self.bytes)
    }

    /// What a race would get if every transport were there.
    pub fn candidates(&self, topology: &Topology) -> Vec<&'static Preset> {
        let may_run =
            |preset: &Preset| !preset.holds_up_senders() || SizeClass::of(self.size()).min_bytes() > EAGER_BYTES;
        let chosen = candidates_among(self.kind, topology, self.size(), &Capabilities::ALL, &may_run);
        chosen.iter().map(|candidate| candidate.preset).collect()
    }
}

pub fn cell_size(kind: Kind, ranks: u32, bytes: u64) -> u64 {
    if matches!(kind, Allgatherv | ReduceScatter) { bytes * u64::from(ranks) } else { bytes }
}

/// Lends out each rank's schedule for a call on doubles, with even blocks and rank 0 as the root.
pub fn scheduler(preset: &Preset, topology: &Topology, bytes: u64) -> impl Fn(u32) -> Schedule {
    let (kind, ranks) = (preset.kind, topology.ranks());
    let blocks = if matches!(kind, Allgatherv | ReduceScatter) { vec![bytes; ranks as usize] } else { Vec::new() };
    move |rank| {
        preset.schedule(&Call {
            kind,
            rank,
            topology,
            root: 0,
            bytes: cell_size(kind, ranks, bytes),
            unit: if kind.reduces() { ELEMENT_BYTES } else { 1 },
            in_place: false,
            send_blocks: &[],
            receive_blocks: &blocks,
            neighbors: None,
        })
    }
}
