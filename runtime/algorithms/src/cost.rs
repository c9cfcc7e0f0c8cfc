//! A coarse model of time, in the manner of LogGP. It only has to put likely winners among the first few presets that
//! are raced: the race decides. The constants are round figures for a recent server and a 100 Gbit/s network.
//!
//! Ranks must agree on the order of estimates, so the model uses only arithmetic that IEEE 754 defines to the last bit.
//! The C library's `log` and `pow` vary with the processor.

use crate::{
    Transport,
    blocks::{MAX_SEGMENTS, MAX_SLICE_STEPS},
    peers::Fold,
};
use colltune_tunefmt::{Kind, Shape};

/// The block size assumed for collectives whose ranks share no size.
const ASSUMED_BLOCK_BYTES: u64 = 4096;
const LOCAL_STEP_NS: f64 = 8.0;
const COPY_NS_PER_BYTE: f64 = 0.04;
const REDUCE_NS_PER_BYTE: f64 = 0.05;
/// Working sets up to this size stay in a core's own cache between two passes.
const CACHED_BYTES: f64 = 512.0 * 1024.0;

/// Nanoseconds.
#[derive(Clone, Copy)]
struct Link {
    latency: f64,
    per_message: f64,
    per_byte: f64,
    /// The bytes that the sender stages before the receiver can begin.
    chunk: f64,
}

const NETWORK: Link = Link { latency: 1500.0, per_message: 250.0, per_byte: 0.15, chunk: 0.0 };
const HOST_ON_NODE: Link = Link { latency: 400.0, per_message: 120.0, per_byte: 0.14, chunk: 0.0 };
const SINGLE_COPY: Link = Link { latency: 900.0, per_message: 700.0, per_byte: 0.065, chunk: 0.0 };

impl Link {
    fn shared(chunk: u32) -> Self {
        let chunk = f64::from(chunk);
        Self { latency: 120.0, per_message: 30.0, per_byte: 0.07 + 40.0 / chunk, chunk }
    }

    /// Attaching, exposing and flushing a window costs several round trips.
    fn one_sided(self) -> Self {
        Self { latency: 4.0 * self.latency, per_message: 4.0 * self.per_message, ..self }
    }
}

/// A set of ranks, the links between them and the vector that they work on.
#[derive(Clone, Copy)]
pub struct Model {
    pub ranks: f64,
    /// All blocks together.
    pub bytes: f64,
    pub nodes: f64,
    pub ranks_per_node: f64,
    /// The ranks of a node that use its network adapter at once.
    senders: f64,
    on_node: Link,
    network: Link,
    publishes: bool,
}

impl Model {
    pub fn new(kind: Kind, transport: Transport, shape: Shape, bytes: u64) -> Self {
        use Kind::*;
        let ranks = f64::from(shape.ranks.max(1));
        let bytes = match kind {
            Barrier => 0.0,
            Alltoallv | Gatherv | Scatterv | Alltoallw | NeighborAllgather | NeighborAllgatherv | NeighborAlltoall
            | NeighborAlltoallv | NeighborAlltoallw => ASSUMED_BLOCK_BYTES as f64 * ranks,
            Allgather | Alltoall | Gather | ReduceScatterBlock | Scatter => bytes as f64 * ranks,
            Allgatherv | Allreduce | Bcast | Exscan | Reduce | ReduceScatter | Scan => bytes as f64,
        };
        let (on_node, network) = match transport {
            Transport::Shared { chunk } => (Link::shared(chunk), NETWORK),
            Transport::SharedOrHost { chunk, .. } => (Link::shared(chunk), NETWORK),
            Transport::SingleCopy { .. } => (SINGLE_COPY, NETWORK),
            Transport::OneSided => (HOST_ON_NODE.one_sided(), NETWORK.one_sided()),
            _ => (HOST_ON_NODE, NETWORK),
        };
        let (nodes, ranks_per_node) = (f64::from(shape.nodes.max(1)), f64::from(shape.ranks_per_node.max(1)));
        let publishes = matches!(transport, Transport::Shared { .. });
        Self { ranks, bytes, nodes, ranks_per_node, senders: ranks_per_node, on_node, network, publishes }
    }

    /// The ranks of the fullest node.
    pub fn inside(&self) -> Self {
        Self { ranks: self.ranks_per_node, nodes: 1.0, ..*self }
    }

    /// One rank of each node.
    pub fn between(&self) -> Self {
        Self { ranks: self.nodes, ranks_per_node: 1.0, senders: 1.0, ..*self }
    }

    /// One rank of each node, while `count` such sets work side by side.
    pub fn lanes(&self, count: f64) -> Self {
        Self { senders: count, ..self.between() }
    }

    /// For patterns in which about one rank of a node talks to other nodes at a time, such as rings.
    pub fn uncontended(&self) -> Self {
        Self { senders: 1.0, ..*self }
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

    /// The rounds that reach all ranks if each multiplies those reached by `radix`.
    pub fn levels(&self, radix: u32) -> f64 {
        powers_below(self.ranks, radix).count() as f64
    }

    /// The messages that a rank sends in all those rounds.
    pub fn messages_at_radix(&self, radix: u32) -> f64 {
        powers_below(self.ranks, radix).map(|reached| (self.ranks / reached).ceil().min(radix.into()) - 1.0).sum()
    }

    /// The core of a butterfly of this radix, and 1 if any rank is folded, else 0.
    pub fn folded(&self, radix: u32) -> (Self, f64) {
        let core = f64::from(Fold::new(self.ranks as u32, radix).core);
        (Self { ranks: core, ..*self }, if core < self.ranks { 1.0 } else { 0.0 })
    }

    /// The segments of `segment` bytes (0: the whole) that the vector makes.
    pub fn segments(&self, segment: f64) -> f64 {
        if segment == 0.0 { 1.0 } else { (self.bytes / segment).ceil().clamp(1.0, MAX_SEGMENTS as f64) }
    }

    /// What it takes to give `readers` ranks the same data, in messages and in copies of the data. The readers of a
    /// published message all copy at once, but the writer hears from each.
    pub fn sends_to_reach(&self, readers: f64) -> [f64; 2] {
        let is_published = self.publishes && self.nodes == 1.0;
        [8.0, 32.0].map(|per_send| if is_published { readers.min(1.0 + readers / per_send) } else { readers })
    }

    /// The time of `rounds` dependent rounds in which the busiest rank handles `messages` with `bytes` in all.
    pub fn talk(&self, rounds: f64, messages: f64, bytes: f64) -> f64 {
        if self.ranks <= 1.0 || messages <= 0.0 {
            return 0.0;
        }
        let on = |link: Link, crowding: f64| {
            let start_up = link.latency + link.chunk.min(bytes / messages) * COPY_NS_PER_BYTE;
            rounds * start_up + (messages * link.per_message + bytes * link.per_byte) * crowding
        };
        // One rank cannot fill an adapter, so several slow each other less than in proportion.
        let remote = if self.nodes > 1.0 { on(self.network, self.senders.sqrt()) } else { 0.0 };
        // Rounds that stay on the node still count, which tells transports apart.
        let local_share = rough_log2(self.ranks_per_node) / rough_log2(self.ranks);
        let local = on(self.on_node, 1.0);
        if self.nodes > 1.0 { remote * (1.0 - local_share / 2.0) + local * local_share / 2.0 } else { local }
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

/// 1, `radix`, `radix`², ..., as long as they are less than `limit`.
pub fn powers_below(limit: f64, radix: u32) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(1.0), move |power| Some(power * f64::from(radix)))
        .take_while(move |&power| power < limit)
}

/// Exact at powers of two and linear between them.
pub fn rough_log2(count: f64) -> f64 {
    let whole = (count as u64).max(1).ilog2();
    f64::from(whole) + count.max(1.0) / (1u64 << whole) as f64 - 1.0
}
