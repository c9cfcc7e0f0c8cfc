//! Chooses the presets worth racing in a cell, so that a longer table does not make tuning dearer.
//!
//! The answer depends on the arguments alone, to the last bit, so ranks on different processors get the same list.

use crate::{
    Capabilities, Preset, Topology, Transport,
    behaviour::{Behaviour, Sample},
    peers::Follow,
    presets_for,
};
use colltune_tunefmt::{Kind, Shape};
use std::mem::discriminant;

pub const MAX_CANDIDATES: usize = 8;
/// Below these sizes, setting up the transfer costs more than the whole call does otherwise.
const SINGLE_COPY_FROM_BYTES: u64 = 32 << 10;
const ONE_SIDED_FROM_BYTES: u64 = 64 << 10;
/// Shorter chunks cannot use non-temporal stores. A message cut into them gains little between near cores, and takes
/// up to twice as long between distant ones.
const SHORT_CHUNK_BYTES: u32 = 4 << 10;
/// The model may be wrong by this factor about a transport, whose speed it has to guess.
const TRANSPORT_DOUBT: f64 = 8.0;
/// Counts against a preset once for each variant of it that is already in the race, which keeps the field varied.
const VARIANT_HANDICAP: f64 = 1.4;

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub preset: &'static Preset,
    pub estimate_ns: f64,
}

/// What a race should try besides `native`, best estimate first. No two behave alike for this shape and size.
pub fn candidates(kind: Kind, topology: &Topology, bytes: u64, capabilities: &Capabilities) -> Vec<Candidate> {
    let shape = topology.shape();
    let is_eligible = |preset: &&Preset| {
        preset.is_available(capabilities) && preset.fits(topology) && suits(preset, shape, bytes, capabilities)
    };
    let estimate = |preset: &'static Preset| Candidate { preset, estimate_ns: preset.estimate_ns(shape, bytes) };
    let mut ranked: Vec<Candidate> = presets_for(kind).iter().filter(is_eligible).map(estimate).collect();
    ranked.sort_by(by_estimate);
    let mut field = distinct(&ranked, &Sample::new(kind, topology, bytes), shape);
    field.sort_by(by_estimate);
    let mut chosen = choose(field, shape);
    chosen.sort_by(by_estimate);
    chosen
}

fn by_estimate(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    a.estimate_ns.total_cmp(&b.estimate_ns)
}

/// The model is surer about algorithms, whose rounds and bytes it counts, but less so the more ranks contend.
fn algorithm_doubt(shape: Shape) -> f64 {
    TRANSPORT_DOUBT.min(2.0 + 0.5 * f64::from(shape.ranks.max(1).ilog2()))
}

/// Whether the preset's reason to exist applies to this cell.
fn suits(preset: &Preset, shape: Shape, bytes: u64, capabilities: &Capabilities) -> bool {
    let (has_network, has_neighbours) = (shape.nodes > 1, shape.ranks_per_node > 1);
    let transport_suits = match preset.transport {
        Transport::Native => false,
        Transport::PointToPoint => true,
        // These two are for networks that offload collectives, or that move data with no help from the target.
        Transport::Composition(_) => has_network,
        Transport::OneSided => has_network && bytes >= ONE_SIDED_FROM_BYTES,
        Transport::Shared { .. } | Transport::SharedOrHost { .. } | Transport::SingleCopy { .. } => {
            !has_network || has_neighbours && capabilities.point_to_point
        }
    };
    transport_suits && (has_network || !preset.is_hierarchical())
}

/// The presets that have a chance, with one kept of those that behave alike.
fn distinct(ranked: &[Candidate], sample: &Sample, shape: Shape) -> Vec<Candidate> {
    let mut kept: Vec<(Candidate, Behaviour)> = Vec::new();
    for &candidate in ranked {
        let outclasses = |(other, _): &(Candidate, Behaviour)| {
            let is_alike = same_transport(other.preset, candidate.preset);
            candidate.estimate_ns > other.estimate_ns * if is_alike { algorithm_doubt(shape) } else { TRANSPORT_DOUBT }
        };
        if kept.iter().any(outclasses) {
            continue;
        }
        let behaviour = sample.behaviour(candidate.preset);
        if !carries_well(candidate.preset.transport, behaviour.longest_message) {
            continue;
        }
        // Of twins, the one that serves more calls stays, or else the simpler one, which the table lists first.
        let plainness = |candidate: &Candidate| (candidate.preset.commutative_only, candidate.preset.id);
        match kept.iter_mut().find(|(_, other)| *other == behaviour) {
            Some((twin, _)) => *twin = std::cmp::min_by_key(*twin, candidate, plainness),
            None => kept.push((candidate, behaviour)),
        }
    }
    kept.into_iter().map(|(candidate, _)| candidate).collect()
}

fn carries_well(transport: Transport, longest_message: u64) -> bool {
    match transport {
        Transport::SingleCopy { .. } => longest_message >= SINGLE_COPY_FROM_BYTES,
        Transport::Shared { chunk } if chunk < SHORT_CHUNK_BYTES => longest_message <= chunk.into(),
        _ => true,
    }
}

/// The best of each transport, then the best of the rest. `field` is sorted by estimate.
fn choose(field: Vec<Candidate>, shape: Shape) -> Vec<Candidate> {
    let (mut chosen, mut rest): (Vec<Candidate>, Vec<Candidate>) = (Vec::new(), Vec::new());
    for candidate in field {
        let is_first = !chosen.iter().any(|first| same_transport(first.preset, candidate.preset));
        if is_first { &mut chosen } else { &mut rest }.push(candidate);
    }
    rest.retain(|candidate| candidate.estimate_ns <= algorithm_doubt(shape) * chosen[0].estimate_ns);
    // On one node, one preset is enough to find out whether the host's messages can match shared memory.
    if shape.nodes <= 1 && chosen.iter().any(|first| matches!(first.preset.transport, Transport::Shared { .. })) {
        rest.retain(|candidate| candidate.preset.transport != Transport::PointToPoint);
    }
    while chosen.len() < MAX_CANDIDATES {
        let handicapped = |candidate: &Candidate| {
            let variants = chosen.iter().filter(|other| are_variants(other.preset, candidate.preset));
            variants.fold(candidate.estimate_ns, |estimate, _| estimate * VARIANT_HANDICAP)
        };
        let Some(best) = (0..rest.len()).min_by(|&a, &b| handicapped(&rest[a]).total_cmp(&handicapped(&rest[b])))
        else {
            break;
        };
        chosen.push(rest.remove(best));
    }
    chosen
}

fn same_transport(a: &Preset, b: &Preset) -> bool {
    discriminant(&a.transport) == discriminant(&b.transport)
}

/// Whether two presets differ only in their numbers or the pattern of their tree.
fn are_variants(a: &Preset, b: &Preset) -> bool {
    let family = |preset: &Preset| {
        let parameters = preset.parameters;
        (preset.algorithm.summary, parameters.segment > 0, parameters.tree.follows == Follow::Nothing)
    };
    same_transport(a, b) && family(a) == family(b)
}
