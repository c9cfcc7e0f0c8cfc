//! The time of the patterns of messages that algorithms are made of.

use super::links::{Network, NodeLink};
use crate::{
    blocks::{MAX_SEGMENTS, MAX_SLICE_STEPS},
    peers::Fold,
    topology::{Packing, widest_team},
    transport::Transport,
};
use colltune_tunefmt::Kind;
use std::cell::Cell;

/// For collectives whose ranks share no size, until a typical block is known. It is long enough to tell chunk sizes and single copies apart.
const ASSUMED_BLOCK_BYTES: f64 = 32.0 * 1024.0;
const LOCAL_STEP_NS: f64 = 8.0;
const CHUNK_NS: f64 = 40.0;
const COPY_NS_PER_BYTE: f64 = 0.04;
const REDUCE_NS_PER_BYTE: f64 = 0.05;
/// Working sets up to this size stay in a core's own cache between two passes.
const CACHED_BYTES: f64 = 512.0 * 1024.0;
/// A host sends a message of this size only once its receive is open.
const RENDEZVOUS_BYTES: f64 = 16.0 * 1024.0;
/// Traffic to nodes this far apart meets the network's full congestion.
const DISTANT_NODES: f64 = 8.0;

/// What all parts of one estimate have in common, and what they note on the way.
pub struct Assumptions {
    packing: Packing,
    network: Network,
    on_node: NodeLink,
    publishes: bool,
    pub longest_message: Cell<f64>,
    /// The most messages within its node that a rank handles in one phase, or the most readers of one message.
    pub widest_fan: Cell<f64>,
}

impl Assumptions {
    pub fn new(transport: Transport, packing: Packing, network: Network) -> Self {
        Self {
            packing,
            network: network.carrying(transport),
            on_node: NodeLink::of(transport),
            publishes: matches!(transport, Transport::Shared { .. }),
            longest_message: Cell::new(0.0),
            widest_fan: Cell::new(0.0),
        }
    }
}

/// A set of ranks and the vector that they work on. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub ranks: f64,
    /// All blocks together.
    pub bytes: f64,
    pub nodes: f64,
    pub ranks_per_node: f64,
    /// How many consecutive ranks share a node.
    pub run: f64,
    /// In a neighbourhood, the most that a rank has.
    pub neighbors: f64,
    /// How many such sets use the same adapters at once.
    sets: f64,
    /// Whether all ranks send at once.
    is_contended: bool,
    /// Whether a butterfly's teams start where nodes do.
    is_aligned: bool,
    /// A factor on the time of a short message within a node.
    remoteness: f64,
    assumptions: &'a Assumptions,
}

impl<'a> Model<'a> {
    /// `size` is the cell's, as [`Kind`] defines it.
    pub fn new(kind: Kind, size: u64, assumptions: &'a Assumptions) -> Self {
        use Kind::*;
        let Packing { shape, run, .. } = assumptions.packing;
        let [ranks, nodes, ranks_per_node, run] =
            [shape.ranks, shape.nodes, shape.ranks_per_node, run].map(|count| f64::from(count.max(1)));
        let bytes = match kind {
            Barrier => 0.0,
            Alltoallv | Alltoallw | Gatherv | Scatterv if size > 1 => size as f64 * ranks,
            _ if !kind.has_size() => ASSUMED_BLOCK_BYTES * ranks,
            Allgather | Alltoall | Gather | ReduceScatterBlock | Scatter => size as f64 * ranks,
            _ => size as f64,
        };
        let (neighbors, sets, remoteness) = (size.max(1) as f64, 1.0, 1.0);
        let (is_contended, is_aligned) = (true, true);
        Self {
            ranks,
            bytes,
            nodes,
            ranks_per_node,
            run,
            neighbors,
            sets,
            is_contended,
            is_aligned,
            remoteness,
            assumptions,
        }
    }

    /// The ranks of the fullest node.
    pub fn inside(&self) -> Self {
        self.on_a_node(self.ranks_per_node)
    }

    pub fn on_a_node(&self, ranks: f64) -> Self {
        Self { ranks, nodes: 1.0, ranks_per_node: ranks, run: ranks, ..*self }
    }

    /// How many teams the fullest node has.
    pub fn teams_per_node(&self) -> f64 {
        (self.ranks_per_node / f64::from(widest_team(self.assumptions.packing.shape))).ceil()
    }

    /// The most ranks in a node, a socket, a NUMA domain and a cache.
    pub fn domain_widths(&self) -> [f64; 4] {
        self.assumptions.packing.widths.map(|ranks| ranks.max(1).into())
    }

    /// For ranks that share one of a node's several caches.
    pub fn sharing_a_cache(&self) -> Self {
        Self { remoteness: 0.5, ..*self }
    }

    /// One rank of each node.
    pub fn between(&self) -> Self {
        self.side_by_side(1.0)
    }

    /// One rank of each node, while `sets` such sets work at once.
    pub fn side_by_side(&self, sets: f64) -> Self {
        Self { ranks: self.nodes, ranks_per_node: 1.0, run: 1.0, sets, ..*self }
    }

    /// The first rank of each run.
    pub fn between_runs(&self) -> Self {
        let ranks = if self.nodes > 1.0 { (self.ranks / self.run).ceil() } else { 1.0 };
        Self { ranks, ..self.between() }
    }

    /// For patterns in which one rank of a node talks to other nodes at a time, as in a tree.
    pub fn uncontended(&self) -> Self {
        Self { is_contended: false, ..*self }
    }

    pub fn with_bytes(&self, bytes: f64) -> Self {
        Self { bytes, ..*self }
    }

    pub fn peers(&self) -> f64 {
        self.ranks - 1.0
    }

    pub fn block(&self) -> f64 {
        self.bytes / self.ranks
    }

    /// The bytes of all blocks but one.
    pub fn others(&self) -> f64 {
        self.bytes - self.block()
    }

    /// The rounds that reach all ranks if each multiplies those reached by `radix`: for each, the distance to the
    /// nearest peer and the number of peers.
    pub fn strides(&self, radix: u32) -> impl Iterator<Item = (f64, f64)> + use<> {
        let (ranks, radix) = (self.ranks as u32, radix.max(2));
        let distances = std::iter::successors(Some(1u32), move |distance| distance.checked_mul(radix));
        let stride = move |distance: u32| (distance.into(), (ranks.div_ceil(distance).min(radix) - 1).into());
        distances.take_while(move |&distance| distance < ranks).map(stride)
    }

    pub fn levels(&self, radix: u32) -> f64 {
        self.strides(radix).count() as f64
    }

    /// The core of a butterfly of this radix, and whether any rank is folded.
    pub fn folded(&self, radix: u32) -> (Self, bool) {
        let core = f64::from(Fold::new(self.ranks as u32, radix).core);
        (Self { ranks: core, is_aligned: core == self.ranks, ..*self }, core < self.ranks)
    }

    /// The segments of `segment` bytes (0: the whole) that the vector makes.
    pub fn segments(&self, segment: f64) -> f64 {
        if segment == 0.0 { 1.0 } else { (self.bytes / segment).ceil().clamp(1.0, MAX_SEGMENTS as f64) }
    }

    /// `rounds` dependent rounds in which the busiest rank swaps `messages`, of `bytes` in all, with any other ranks.
    pub fn talk(&self, rounds: f64, messages: f64, bytes: f64) -> f64 {
        let far = if self.nodes > 1.0 { (self.ranks - self.ranks_per_node).max(1.0) / self.peers() } else { 0.0 };
        self.time(rounds, messages, bytes, 1.0 - far, self.adapter_load(far, self.nodes / 2.0))
    }

    /// A round in which each rank sends `bytes_each` to `peers` ranks, at multiples of `distance` round the circle.
    pub fn shift(&self, distance: f64, peers: f64, bytes_each: f64) -> f64 {
        let nodes_apart = if self.nodes > 1.0 { distance * (peers + 1.0) / 2.0 / self.run } else { 0.0 };
        let far = nodes_apart.min(1.0);
        self.time(1.0, peers, peers * bytes_each, 1.0 - far, self.adapter_load(far, nodes_apart))
    }

    /// The same within teams, which may fit into a node.
    pub fn butterfly(&self, distance: f64, peers: f64, bytes_each: f64) -> f64 {
        let stays = self.is_aligned && (self.run as u32).is_multiple_of((distance * (peers + 1.0)) as u32);
        if stays { self.inside() } else { *self }.shift(distance, peers, bytes_each)
    }

    /// A message between a folded rank and its mate.
    pub fn fold(&self, bytes: f64) -> f64 {
        self.uncontended().butterfly(1.0, 1.0, bytes)
    }

    /// `rounds` in each of which all ranks send one message to a rank next to them, of `bytes` in all.
    pub fn ring(&self, rounds: f64, bytes: f64) -> f64 {
        let senders = if self.nodes > 1.0 { self.sets * self.ranks_per_node / self.run } else { 0.0 };
        self.time(rounds, rounds, bytes, if self.run > 1.0 { 1.0 } else { 0.0 }, senders)
    }

    /// A rank gives the whole vector to `readers` in all, over `rounds`. The readers of a published message all copy at
    /// once, but the writer hears from each.
    pub fn fan_out(&self, rounds: f64, readers: f64) -> f64 {
        if !self.assumptions.publishes || self.nodes > 1.0 {
            return self.talk(rounds, readers, readers * self.bytes);
        }
        raise(&self.assumptions.widest_fan, readers);
        let [messages, copies] = [8.0, 32.0].map(|per_send| readers.min(1.0 + readers / per_send).max(rounds.floor()));
        self.talk(rounds, copies, copies * self.bytes) + (messages - copies) * self.assumptions.on_node.message_ns
    }

    /// A rank takes in and reduces `sources` whole vectors, in chains, over `rounds`.
    pub fn fan_in(&self, rounds: f64, sources: f64) -> f64 {
        self.talk(rounds, sources, sources * self.bytes) + self.chain(rounds, sources, self.bytes)
    }

    /// What it adds to `rounds` to reduce `sources` messages in chains, where a long one cannot start before its turn.
    pub fn chain(&self, rounds: f64, sources: f64, bytes_each: f64) -> f64 {
        let waits = if self.nodes > 1.0 && bytes_each >= RENDEZVOUS_BYTES { (sources - rounds).max(0.0) } else { 0.0 };
        waits * self.assumptions.network.latency_ns + self.reduce(sources * bytes_each)
    }

    /// The share of a segment's latency that the segment before does not hide. An eager one is sent without waiting.
    pub fn exposed_latency(&self) -> f64 {
        if self.nodes == 1.0 { 0.5 } else { f64::from(self.bytes >= RENDEZVOUS_BYTES) }
    }

    /// The bytes through an adapter for each byte of one rank's, if a share `far` of them leave the node.
    fn adapter_load(&self, far: f64, nodes_apart: f64) -> f64 {
        if !self.is_contended || far == 0.0 {
            return self.sets * far;
        }
        let congestion =
            1.0 + (self.assumptions.network.congestion - 1.0) * ((nodes_apart - 1.0) / DISTANT_NODES).clamp(0.0, 1.0);
        self.sets * (self.ranks_per_node * far).max(1.0) * congestion
    }

    /// A share `near` of the messages stay on the node, and are copied while the adapter moves the rest.
    fn time(&self, rounds: f64, messages: f64, bytes: f64, near: f64, adapter_load: f64) -> f64 {
        if self.ranks <= 1.0 || messages <= 0.0 {
            return 0.0;
        }
        let (Assumptions { network, on_node, .. }, bytes_each) = (self.assumptions, bytes / messages);
        raise(&self.assumptions.longest_message, bytes_each);
        raise(&self.assumptions.widest_fan, near * messages);
        let staged = on_node.chunk.min(bytes_each);
        let more_chunks = if staged > 0.0 { bytes_each / staged - 1.0 } else { 0.0 };
        let latency = match adapter_load > 0.0 {
            true => network.latency_ns,
            false => self.remoteness * on_node.latency_ns + self.copy(staged),
        };
        let overhead = near * self.remoteness * on_node.message_ns + (1.0 - near) * network.message_ns;
        let copying = near * (bytes * on_node.byte_ns + messages * more_chunks * CHUNK_NS);
        rounds * latency + messages * overhead + copying.max(bytes * adapter_load * network.byte_ns)
    }

    pub fn copy(&self, bytes: f64) -> f64 {
        bytes * COPY_NS_PER_BYTE
    }

    /// The time to copy `bytes` in `count` steps.
    pub fn copy_blocks(&self, count: f64, bytes: f64) -> f64 {
        count * LOCAL_STEP_NS + self.copy(bytes)
    }

    pub fn reduce(&self, bytes: f64) -> f64 {
        bytes * REDUCE_NS_PER_BYTE
    }

    /// What it costs to read `bytes` again after working through the whole vector.
    pub fn reread(&self, bytes: f64) -> f64 {
        if self.bytes > CACHED_BYTES { self.copy(bytes) } else { 0.0 }
    }

    /// The time of `each` on one slice after another.
    pub fn sliced(&self, slice: f64, each: impl Fn(&Self) -> f64) -> f64 {
        let slices = self.segments(slice).min((MAX_SLICE_STEPS as f64 / self.ranks).floor().max(1.0));
        slices * each(&self.with_bytes(self.bytes / slices))
    }
}

fn raise(most: &Cell<f64>, value: f64) {
    most.set(most.get().max(value));
}
