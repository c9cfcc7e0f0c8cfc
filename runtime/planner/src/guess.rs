//! What a cell starts on where nothing has been measured.

use crate::situation::Situation;
use colltune_algorithms::{Preset, Transport, favourite, find};
use colltune_tuner::constants::{FEW_RANKS, LEAST_CHUNK_BYTES, LONG_BYTES, SHORT_BYTES};

pub(crate) fn likeliest(situation: &Situation<'_>) -> Option<&'static Preset> {
    let spans_nodes = situation.key.shape.nodes > 1;
    // Single copies are left to the race. They are the hosts' own way with long messages, so they promise less.
    let is_allowed = |preset: &Preset| match preset.transport {
        Transport::Shared { chunk } => chunk >= LEAST_CHUNK_BYTES && situation.admits(preset),
        Transport::PointToPoint => spans_nodes && situation.admits(preset),
        _ => false,
    };
    let is_allowed = |preset: &Preset| preset.is_safe_unmeasured() && is_allowed(preset);
    let by_model =
        || favourite(situation.kind(), situation.topology, situation.bytes(), &situation.capabilities(), &is_allowed);
    obvious_choice(situation).or_else(|| Some(by_model()?.preset))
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
