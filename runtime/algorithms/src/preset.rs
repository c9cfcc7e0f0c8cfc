//! An algorithm with its parameters and a transport.

use crate::{
    Call, Schedule, Topology,
    algorithm::{Algorithm, Parameters},
    builder::{Builder, SCRATCH_ALIGNMENT},
    cost::Model,
    in_place,
    scratch::Extent,
    table::{presets, presets_for},
    vendor::Alias,
};
use colltune_tunefmt::{Kind, Shape};

/// An index into [`presets`]. It may change between releases, so only names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PresetId(pub u16);

impl PresetId {
    pub fn preset(self) -> Option<&'static Preset> {
        presets().get(usize::from(self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    /// The host's own collective. No schedule.
    Native,
    /// Two of the host's collectives in turn. No schedule.
    Composition(Composition),
    PointToPoint,
    /// Through the writer's ring in shared memory, `chunk` bytes at a time; point-to-point between nodes.
    Shared {
        chunk: u32,
    },
    /// Straight between address spaces, `chunk` bytes at a time; point-to-point between nodes.
    SingleCopy {
        chunk: u32,
    },
    OneSided,
    /// As [`Transport::Shared`], but a message of `host_from` bytes or more goes by the host's point-to-point. Both
    /// ends of a message know its length, so they choose alike. Such a schedule never publishes.
    SharedOrHost {
        chunk: u32,
        host_from: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Composition {
    ReduceScatterAllgather,
    ScatterAllgather,
}

impl Transport {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Composition(_) => "host collectives",
            Self::PointToPoint => "point-to-point",
            Self::Shared { .. } | Self::SharedOrHost { .. } => "shared memory",
            Self::SingleCopy { .. } => "single copy",
            Self::OneSided => "one-sided",
        }
    }

    pub const fn has_schedule(self) -> bool {
        !matches!(self, Self::Native | Self::Composition(_))
    }
}

/// The transports that a call may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities {
    pub shared_memory: bool,
    pub single_copy: bool,
    pub point_to_point: bool,
    pub one_sided: bool,
    pub compositions: bool,
}

impl Capabilities {
    pub const ALL: Self =
        Self { shared_memory: true, single_copy: true, point_to_point: true, one_sided: true, compositions: true };
}

#[derive(Clone, Debug)]
pub struct Preset {
    pub id: PresetId,
    pub kind: Kind,
    /// Unique within the kind, and permanent: tuning files hold it.
    pub name: &'static str,
    pub transport: Transport,
    /// Whether it combines operands out of rank order.
    pub commutative_only: bool,
    pub one_node_only: bool,
    pub(crate) algorithm: &'static Algorithm,
    pub(crate) parameters: Parameters,
    /// The vendors' names for this algorithm.
    pub(crate) same_as: &'static [Alias],
    /// The vendors' algorithms that colltune lacks and that this preset comes nearest to.
    pub(crate) stands_for: &'static [Alias],
}

impl PartialEq for Preset {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Preset {}

impl Preset {
    pub fn is_native(&self) -> bool {
        self.transport == Transport::Native
    }

    /// Whether it treats the ranks of a node differently from the nodes themselves.
    pub(crate) fn is_hierarchical(&self) -> bool {
        self.name.starts_with("hier")
    }

    /// A sentence on how it works.
    pub fn description(&self) -> String {
        let Parameters { radix, segment, tree } = self.parameters;
        let mut text =
            self.algorithm.summary.replace("{radix}", &radix.to_string()).replace("{tree}", &tree.to_string());
        if segment > 0 {
            text += &format!(", {} KiB at a time", segment / 1024);
        }
        if let Transport::Shared { chunk } | Transport::SingleCopy { chunk } = self.transport {
            text += &format!(" (chunks of {} KiB)", chunk / 1024);
        }
        if let Transport::SharedOrHost { host_from, .. } = self.transport {
            text += &format!(" (blocks of {} KiB or more through the host)", host_from / 1024);
        }
        text + "."
    }

    /// Whether it can serve a communicator, at any size.
    pub fn fits(&self, topology: &Topology) -> bool {
        !self.one_node_only || topology.shape().nodes <= 1
    }

    pub fn is_available(&self, capabilities: &Capabilities) -> bool {
        match self.transport {
            Transport::Native => true,
            Transport::Composition(_) => capabilities.compositions,
            Transport::PointToPoint => capabilities.point_to_point,
            Transport::Shared { .. } => capabilities.shared_memory,
            Transport::SingleCopy { .. } => capabilities.shared_memory && capabilities.single_copy,
            Transport::SharedOrHost { .. } => capabilities.shared_memory && capabilities.point_to_point,
            Transport::OneSided => capabilities.one_sided,
        }
    }

    /// This rank's steps in a call of the preset's kind. Empty if the transport has no schedule.
    pub fn schedule(&self, call: &Call) -> Schedule {
        debug_assert_eq!(call.kind, self.kind);
        // With no counts to read, an empty call need not walk past every rank to find that out.
        if call.bytes == 0 && call.kind.has_size() && call.receive_blocks.is_empty() {
            return Schedule::default();
        }
        let shares = matches!(self.transport, Transport::Shared { .. } | Transport::SingleCopy { .. });
        let mut builder = Builder::new(call.rank, shares.then_some(call.topology));
        (self.algorithm.build)(&mut builder, call, &self.parameters);
        let schedule = builder.finish();
        if call.in_place { in_place::rewrite(schedule, call) } else { schedule }
    }

    /// At least the scratch bytes of any rank in a call of `bytes`, whatever the root and the placement, and in place
    /// or not. For the kinds that have no size, `bytes` is the longest block. It never falls as `bytes` grows.
    ///
    /// A vector is cut only between elements, so a reduction's bound assumes elements of at most 1 KiB.
    pub fn scratch_bytes(&self, shape: Shape, bytes: u64) -> u64 {
        let unaligned = (self.algorithm.scratch)(&Extent::new(self.kind, shape, bytes), &self.parameters);
        let most_regions = 8 + 2 * u64::from(self.parameters.radix);
        if unaligned == 0 { 0 } else { unaligned.saturating_add(most_regions * SCRATCH_ALIGNMENT) }
    }

    /// The cost model's guess at the time of a call of `bytes`, as [`Kind`] defines the size. The host is taken to
    /// choose the best point-to-point algorithm.
    pub fn estimate_ns(&self, shape: Shape, bytes: u64) -> f64 {
        if self.is_native() {
            let flat = presets_for(self.kind).iter().filter(|preset| preset.transport == Transport::PointToPoint);
            return flat.map(|preset| preset.estimate_ns(shape, bytes)).fold(f64::INFINITY, f64::min);
        }
        const CALL_NS: f64 = 20.0;
        CALL_NS + (self.algorithm.cost)(&Model::new(self.kind, self.transport, shape, bytes), &self.parameters)
    }
}
