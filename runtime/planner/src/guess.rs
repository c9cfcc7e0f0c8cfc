//! What a cell starts on where nothing has been measured.

use crate::situation::Situation;
use colltune_algorithms::{Network, Preset, Transport, candidates_among, favourite, find};
use colltune_tunefmt::Collective;
use colltune_tuner::constants::{CONTENTION, FEW_RANKS, LEAST_CHUNK_BYTES, LONG_BYTES, SHORT_BYTES};

pub(crate) fn likeliest(situation: &Situation<'_>) -> Option<&'static Preset> {
    let (kind, topology, bytes) = (situation.kind(), situation.topology, situation.bytes());
    obvious_choice(situation).or_else(|| match situation.key.shape.nodes {
        ..=1 => {
            Some(favourite(kind, topology, bytes, &situation.capabilities(), &|it| may_guess(situation, it))?.preset)
        }
        _ => likeliest_across_nodes(situation),
    })
}

/// Single copies are left to the race. They are the hosts' own way with long messages, so they promise less.
fn may_guess(situation: &Situation<'_>, preset: &Preset) -> bool {
    let suits = match preset.transport {
        Transport::Shared { chunk } => chunk >= LEAST_CHUNK_BYTES,
        Transport::PointToPoint => situation.key.shape.nodes > 1,
        _ => false,
    };
    suits && preset.is_safe_unmeasured() && situation.admits(preset)
}

fn likeliest_across_nodes(situation: &Situation<'_>) -> Option<&'static Preset> {
    let (kind, topology, bytes) = (situation.kind(), situation.topology, situation.bytes());
    let (mut busy, meets_all) = (Network::FITTED, Collective::blocking(kind).synchronises());
    *if meets_all { &mut busy.message_ns } else { &mut busy.byte_ns } *= CONTENTION;
    // A guess that may never be checked takes no chances with an adapter that several ranks share.
    let may_be_flat = meets_all || situation.key.shape.ranks_per_node == 1;
    let is_allowed = |preset: &Preset| may_guess(situation, preset) && (may_be_flat || preset.is_hierarchical());
    let presets = candidates_among(kind, topology, bytes, &situation.capabilities(), &is_allowed).into_iter();
    let estimates = presets.map(|it| (it.preset, it.preset.estimate_ns_on(topology, bytes, busy)));
    estimates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
}

/// Where each rank may as well deal with every other, no estimate is needed, and a cell's first call is spared its time.
fn obvious_choice(situation: &Situation<'_>) -> Option<&'static Preset> {
    let (shape, bytes) = (situation.key.shape, situation.bytes());
    let names: &[&str] = match shape.ranks {
        1 => &["direct"],
        // These send short blocks through the rings too, so they suit any mix of sizes.
        _ if situation.has_mixed_sizes() && shape.ranks_per_node > 1 => &["cma-direct", "shm-direct-32k"],
        _ if situation.has_mixed_sizes() => &["direct"],
        _ if shape.nodes > 1 => &[],
        ..=2 if bytes > LONG_BYTES => &["shm-direct-32k"],
        ..=2 => &["shm-direct-8k"],
        ..=FEW_RANKS if bytes <= SHORT_BYTES => &["shm-direct-8k"],
        _ => &[],
    };
    let mut presets = names.iter().filter_map(|name| find(situation.kind(), name));
    presets.find(|preset| preset.is_available(&situation.capabilities()) && situation.admits(preset))
}
