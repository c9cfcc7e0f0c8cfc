//! Tells presets apart by what they would do in a typical call of a cell.

use crate::{Call, Neighbors, Order, Preset, Step, Topology, Transport, blocks::Blocks};
use colltune_tunefmt::Kind;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// How many ranks' schedules are compared.
const SAMPLED_RANKS: u32 = 4;
/// Where ranks share no size, any block may be long enough for chunk sizes to matter.
const UNKNOWN_BLOCK_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub struct Behaviour {
    transport: Transport,
    /// A hash, since the schedules of many ranks are too long to keep. A collision only costs a candidate.
    schedules: u64,
    pub longest_message: u64,
}

/// A typical call of a cell.
pub struct Sample<'a> {
    kind: Kind,
    topology: &'a Topology,
    bytes: u64,
    unit: u64,
    blocks: Vec<u64>,
}

impl<'a> Sample<'a> {
    pub fn new(kind: Kind, topology: &'a Topology, bytes: u64) -> Self {
        use Kind::*;
        let unit = if kind.reduces() { 1 << bytes.trailing_zeros().min(3) } else { 1 };
        let ranks = topology.ranks();
        // With nothing to move, all schedules would be empty and alike; and no real call's offsets pass 64 bits.
        let most = (1 << 48) / u64::from(ranks).next_power_of_two();
        let bytes = if kind.has_size() { bytes.min(most).max(unit) } else { UNKNOWN_BLOCK_BYTES };
        let blocks = match kind {
            Allgatherv | ReduceScatter => {
                let shares = Blocks::split(bytes, unit, ranks);
                (0..ranks).map(|rank| shares.len_of(rank)).collect()
            }
            Alltoallv | Alltoallw | Gatherv | Scatterv => vec![bytes; ranks as usize],
            _ if kind.is_neighborhood() => vec![bytes; 2],
            _ => Vec::new(),
        };
        Self { kind, topology, bytes, unit, blocks }
    }

    pub fn behaviour(&self, preset: &Preset) -> Behaviour {
        let Self { kind, topology, bytes, unit, .. } = *self;
        let (send_blocks, receive_blocks) = (&self.blocks[..], &self.blocks[..]);
        let (mut hasher, mut longest_message) = (FxHasher::default(), 0);
        let (ranks, sampled) = (topology.ranks(), SAMPLED_RANKS.min(topology.ranks()));
        for nth in 0..sampled {
            let rank = (u64::from(nth) * u64::from(ranks - 1) / u64::from(sampled - 1).max(1)) as u32;
            let ring = Neighbors::cartesian(vec![Some((rank + ranks - 1) % ranks), Some((rank + 1) % ranks)]);
            let (in_place, neighbors) = (false, Some(&ring));
            let call =
                Call { kind, rank, topology, root: 0, bytes, unit, in_place, send_blocks, receive_blocks, neighbors };
            let mut schedule = preset.schedule(&call);
            for step in &mut schedule.steps {
                match step {
                    // Which side an operand is on makes no difference to the time.
                    Step::ReceiveReduce { order, .. } => *order = Order::IncomingLeft,
                    Step::Send { data, .. } | Step::Publish { data, .. } => {
                        longest_message = data.len.max(longest_message);
                    }
                    _ => {}
                }
            }
            (schedule.steps, schedule.round_ends).hash(&mut hasher);
        }
        let transport = match preset.transport {
            Transport::Shared { chunk } if u64::from(chunk) >= longest_message => Transport::Shared { chunk: u32::MAX },
            transport => transport,
        };
        Behaviour { transport, schedules: hasher.finish(), longest_message }
    }
}
