//! Chooses the presets worth racing in a cell, so that a longer table does not make tuning dearer.
//!
//! The answer depends on the arguments alone, to the last bit, so ranks on different processors get the same list. No
//! schedule is built: the work grows only with the logarithm of the ranks.

use crate::{
    cost::Network,
    estimate::Prediction,
    peers::{Follow, Pattern},
    preset::Preset,
    table::presets_for,
    topology::Topology,
    transport::{Capabilities, Transport},
};
use colltune_tunefmt::{Kind, Shape};
use std::mem::discriminant;

pub const MAX_CANDIDATES: usize = 8;
/// Below these sizes, setting up the transfer costs more than the whole call does otherwise.
const SINGLE_COPY_FROM_BYTES: f64 = 32.0 * 1024.0;
const ONE_SIDED_FROM_BYTES: u64 = 64 << 10;
/// Shorter chunks cannot use non-temporal stores. A message cut into them gains little between near cores, and takes
/// up to twice as long between distant ones.
const SHORT_CHUNK_BYTES: u32 = 4 << 10;
/// From this many ranks on a node, no candidate for a short message has a rank deal with over a third of them.
const LARGE_NODE_RANKS: u32 = 64;
/// A message is short below these sizes of a whole vector and of one rank's block.
const SHORT_VECTOR_BYTES: u64 = 1 << 10;
const SHORT_BLOCK_BYTES: u64 = 64;
/// Up to this many ranks, different algorithms often come to the same schedule.
const FEW_RANKS: u32 = 8;
/// The model may be wrong by this factor about a transport, whose speed it has to guess.
const TRANSPORT_DOUBT: f64 = 8.0;
/// Counts against a preset once for each variant of it that is already chosen, which keeps the candidates varied.
const VARIANT_HANDICAP: f64 = 1.2;
/// The same for a preset that differs from a chosen one only in its transport.
const REPEAT_HANDICAP: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub preset: &'static Preset,
    pub estimate_ns: f64,
}

/// What a race should try besides `native`, best estimate first. Of presets that the model finds alike, one is kept.
pub fn candidates(kind: Kind, topology: &Topology, bytes: u64, capabilities: &Capabilities) -> Vec<Candidate> {
    candidates_among(kind, topology, bytes, capabilities, &|_| true)
}

/// As [`candidates`], but a preset that is not `allowed` takes no place from another.
pub fn candidates_among(
    kind: Kind,
    topology: &Topology,
    bytes: u64,
    capabilities: &Capabilities,
    allowed: &dyn Fn(&Preset) -> bool,
) -> Vec<Candidate> {
    let mut ranked = Vec::with_capacity(presets_for(kind).len());
    ranked.extend(eligible(kind, topology, bytes, capabilities, allowed));
    ranked.sort_unstable_by(by_estimate);
    let mut chosen = choose(&distinct(&ranked, topology.shape()), topology.shape());
    chosen.sort_unstable_by(by_estimate);
    chosen
}

/// The first of [`candidates_among`], found without allocating.
pub fn favourite(
    kind: Kind,
    topology: &Topology,
    bytes: u64,
    capabilities: &Capabilities,
    allowed: &dyn Fn(&Preset) -> bool,
) -> Option<Candidate> {
    eligible(kind, topology, bytes, capabilities, allowed).min_by(by_estimate)
}

/// Of equals, the one that serves more calls comes first, or else the simpler one, which the table lists first.
fn by_estimate(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    let plainness = |candidate: &Candidate| (candidate.preset.commutative_only, candidate.preset.id);
    a.estimate_ns.total_cmp(&b.estimate_ns).then(plainness(a).cmp(&plainness(b)))
}

fn eligible(
    kind: Kind,
    topology: &Topology,
    bytes: u64,
    capabilities: &Capabilities,
    allowed: &dyn Fn(&Preset) -> bool,
) -> impl Iterator<Item = Candidate> {
    // With nothing to move, all presets would look alike.
    let (shape, bytes) = (topology.shape(), bytes.max(1));
    let widest_fan = widest_fan(kind, shape, bytes);
    presets_for(kind).iter().filter_map(move |preset| {
        let is_usable = preset.is_raced && preset.is_available(capabilities) && preset.fits(topology);
        if !(is_usable && suits(preset, shape, bytes, capabilities) && allowed(preset)) {
            return None;
        }
        let estimate = Prediction::of(preset, topology.packing, bytes, Network::FITTED);
        if estimate.widest_fan > widest_fan || !carries_well(kind, preset.transport, estimate.longest_message) {
            return None;
        }
        if cuts_an_element(kind, shape, bytes, estimate.longest_message) {
            return None;
        }
        // Two formulas for one schedule may differ in their last bits.
        Some(Candidate { preset, estimate_ns: f64::from(estimate.ns as f32) })
    })
}

/// Where all ranks of many nodes exchange blocks, short blocks add up to long messages, and bundling them is worth a
/// wide fan.
fn widest_fan(kind: Kind, shape: Shape, bytes: u64) -> f64 {
    use Kind::*;
    let is_short = match kind {
        Barrier => true,
        Allreduce | Bcast | Exscan | Reduce | Scan => bytes < SHORT_VECTOR_BYTES,
        Gather | Scatter => bytes < SHORT_BLOCK_BYTES,
        _ if shape.nodes > 1 || !kind.has_size() => false,
        Allgatherv | ReduceScatter => bytes < SHORT_BLOCK_BYTES * u64::from(shape.ranks),
        _ => bytes < SHORT_BLOCK_BYTES,
    };
    if is_short && shape.ranks_per_node >= LARGE_NODE_RANKS { (shape.ranks_per_node / 3).into() } else { f64::INFINITY }
}

/// Whether the preset's reason to exist applies to this cell.
fn suits(preset: &Preset, shape: Shape, bytes: u64, capabilities: &Capabilities) -> bool {
    let (has_network, shares_nodes) = (shape.nodes > 1, shape.ranks_per_node > 1);
    let transport_suits = match preset.transport {
        Transport::Native => false,
        Transport::PointToPoint => true,
        // These two are for networks that offload collectives, or that move data with no help from the target.
        Transport::Composition(_) => has_network,
        Transport::OneSided => has_network && bytes >= ONE_SIDED_FROM_BYTES,
        Transport::Shared { .. } | Transport::SharedOrHost { .. } | Transport::SingleCopy { .. } => {
            shares_nodes && (!has_network || capabilities.point_to_point)
        }
    };
    transport_suits && (has_network || !preset.is_hierarchical())
}

/// A preset that shares out a vector does nothing of the kind with one or two numbers.
fn cuts_an_element(kind: Kind, shape: Shape, bytes: u64, longest_message: f64) -> bool {
    let reduces_a_vector = matches!(kind, Kind::Allreduce | Kind::Exscan | Kind::Reduce | Kind::Scan);
    reduces_a_vector && shape.ranks > 1 && longest_message < bytes.min(8) as f64
}

fn carries_well(kind: Kind, transport: Transport, longest_message: f64) -> bool {
    match transport {
        Transport::SingleCopy { .. } => longest_message >= SINGLE_COPY_FROM_BYTES,
        // A winner among short calls also gets its cell's long ones, at least until the race starts again.
        Transport::Shared { chunk } if chunk < SHORT_CHUNK_BYTES => {
            longest_message <= chunk.into() && !kind.has_mixed_sizes()
        }
        _ => true,
    }
}

/// The model is surer about algorithms, whose rounds and bytes it counts, but less so the more ranks contend.
fn algorithm_doubt(shape: Shape) -> f64 {
    TRANSPORT_DOUBT.min(2.0 + 0.5 * f64::from(shape.ranks.max(1).ilog2()))
}

/// The presets that have a chance, with the first kept of those that behave alike.
fn distinct(ranked: &[Candidate], shape: Shape) -> Vec<Candidate> {
    let mut kept: Vec<Candidate> = Vec::with_capacity(ranked.len());
    for &candidate in ranked {
        if candidate.estimate_ns > ranked[0].estimate_ns * TRANSPORT_DOUBT {
            break;
        }
        let mut equals = kept.iter().rev().take_while(|other| other.estimate_ns == candidate.estimate_ns);
        if !equals.any(|other| are_twins(other.preset, candidate.preset, shape)) {
            kept.push(candidate);
        }
    }
    kept
}

/// Given equal estimates. A radix, segment, chunk or level that makes no difference to the estimate is too large for
/// the cell, and makes none to the schedule either; but the model cannot see the distances that a Bine tree saves.
fn are_twins(a: &Preset, b: &Preset, shape: Shape) -> bool {
    let family = |preset: &Preset| (preset.algorithm.summary, preset.parameters.tree.top == Pattern::Bine);
    same_transport(a, b) && (shape.ranks <= FEW_RANKS || family(a) == family(b))
}

/// The best of each transport, then the best of the rest. `ranked` is sorted by estimate.
fn choose(ranked: &[Candidate], shape: Shape) -> Vec<Candidate> {
    let mut chosen: Vec<Candidate> = Vec::with_capacity(MAX_CANDIDATES);
    // Each with its estimate as the handicaps have raised it.
    let mut rest: Vec<(Candidate, f64)> = Vec::with_capacity(ranked.len());
    for &candidate in ranked {
        if !chosen.iter().any(|first| same_transport(first.preset, candidate.preset)) {
            chosen.push(candidate);
        } else if candidate.estimate_ns <= algorithm_doubt(shape) * ranked[0].estimate_ns {
            rest.push((candidate, candidate.estimate_ns));
        }
    }
    // On one node, one preset is enough to find out whether the host's messages can match shared memory.
    if shape.nodes <= 1 && chosen.iter().any(|first| matches!(first.preset.transport, Transport::Shared { .. })) {
        rest.retain(|(candidate, _)| candidate.preset.transport != Transport::PointToPoint);
    }
    let mut counted = 0;
    while chosen.len() < MAX_CANDIDATES {
        for (candidate, handicapped) in &mut rest {
            for other in &chosen[counted..] {
                *handicapped *= handicap(candidate.preset, other.preset, shape);
            }
        }
        counted = chosen.len();
        let Some(best) = (0..rest.len()).min_by(|&a, &b| rest[a].1.total_cmp(&rest[b].1)) else { break };
        chosen.push(rest.remove(best).0);
    }
    chosen
}

fn same_transport(a: &Preset, b: &Preset) -> bool {
    discriminant(&a.transport) == discriminant(&b.transport)
}

fn handicap(preset: &Preset, chosen: &Preset, shape: Shape) -> f64 {
    let family = |preset: &Preset| {
        let parameters = preset.parameters;
        (parameters.segment > 0, parameters.tree.follows == Follow::Nothing, preset.algorithm.summary)
    };
    if family(preset) != family(chosen) {
        1.0
    } else if shape.nodes > 1 && preset.parameters == chosen.parameters {
        REPEAT_HANDICAP
    } else if same_transport(preset, chosen) {
        VARIANT_HANDICAP
    } else {
        1.0
    }
}
