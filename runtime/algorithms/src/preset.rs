//! An algorithm with its parameters and a transport.

use crate::{
    algorithm::{Algorithm, Parameters},
    alias::Alias,
    builder::{Builder, SCRATCH_ALIGNMENT},
    bundler::{self, Bundler},
    call::Call,
    in_place,
    schedule::Schedule,
    scratch::CallSize,
    topology::Topology,
    transport::{Capabilities, Transport},
};
use colltune_tunefmt::{Kind, Shape};

/// An index into [`crate::presets`]. It may change between releases, so only names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PresetId(pub u16);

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
    /// False if it has won nowhere. It still runs when a file or a variable names it.
    pub is_raced: bool,
    /// Whether its messages also flow against the collective's own direction.
    pub(crate) flows_both_ways: bool,
    pub(crate) algorithm: &'static Algorithm,
    pub(crate) parameters: Parameters,
    /// Present if the algorithm is one for equal blocks, in a collective whose blocks differ.
    pub(crate) bundler: Option<Bundler>,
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

    /// Whether a rank that only has to send may wait for its receiver, even in a short call. Hosts let such a rank leave
    /// at once, and programs rely on that. The senders are the root of a broadcast or a scatter, the other ranks of a
    /// gather or a reduction, and the lower ranks of a scan.
    pub fn holds_up_senders(&self) -> bool {
        self.flows_both_ways || self.kind.has_root() && matches!(self.transport, Transport::Composition(_))
    }

    /// Whether it treats the ranks of a node differently from the nodes themselves.
    pub fn is_hierarchical(&self) -> bool {
        self.name.starts_with("hier")
    }

    /// Whether ranks pass on other ranks' short blocks, in a collective whose blocks differ.
    pub fn bundles(&self) -> bool {
        self.bundler.is_some()
    }

    /// Whether it may run before it has been timed on the application's own calls. It may not if it makes a rank wait
    /// for others that have nothing for it, which can cost a sparse exchange far more than any model shows.
    pub fn is_safe_unmeasured(&self) -> bool {
        !self.bundles()
    }

    /// A sentence on how it works.
    pub fn description(&self) -> String {
        let Parameters { radix, segment, tree } = self.parameters;
        let mut text =
            self.algorithm.summary.replace("{radix}", &radix.to_string()).replace("{tree}", &tree.to_string());
        text = text.replace("{inner}", &tree.inner.to_string());
        if segment > 0 {
            text += &format!(", {} KiB at a time", segment / 1024);
        }
        if let Transport::Shared { chunk } | Transport::SingleCopy { chunk } = self.transport {
            text += &format!(" (chunks of {} KiB)", chunk / 1024);
        }
        if let Transport::SharedOrHost { host_from, .. } = self.transport {
            text += &format!(" (blocks of {} KiB or more through the host)", host_from / 1024);
        }
        text + if self.bundles() { ". Long blocks go straight to their ranks." } else { "." }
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
        let Some(bundler) = &self.bundler else { return self.build(self.algorithm, call) };
        let limit = bundler.limit(self.kind, call.topology.shape(), &self.parameters);
        let of_slots = self.build(self.algorithm, &Bundler::call_of_slots(call));
        bundler::wrap(call, limit, &of_slots, self.build(bundler.straight, call))
    }

    fn build(&self, algorithm: &Algorithm, call: &Call) -> Schedule {
        let shares = matches!(self.transport, Transport::Shared { .. } | Transport::SingleCopy { .. });
        let mut builder = Builder::new(call.rank, shares.then_some(call.topology));
        (algorithm.build)(&mut builder, call, &self.parameters);
        let schedule = builder.finish();
        if call.in_place { in_place::rewrite(schedule, call) } else { schedule }
    }

    /// At least the scratch bytes of any rank in a call of `bytes`, whatever the root and the placement, and in place
    /// or not. For the kinds that have no size, `bytes` is the longest block. It never falls as `bytes` grows.
    ///
    /// A vector is cut only between elements, so a reduction's bound assumes elements of at most 1 KiB.
    pub fn scratch_bytes(&self, shape: Shape, bytes: u64) -> u64 {
        let size = CallSize::new(self.kind, shape, bytes);
        let unaligned = match &self.bundler {
            Some(bundler) => bundler.scratch(self.algorithm, &size, shape, &self.parameters),
            None => (self.algorithm.scratch)(&size, &self.parameters),
        };
        let most_regions = 8 + 2 * u64::from(self.parameters.radix);
        if unaligned == 0 { 0 } else { unaligned.saturating_add(most_regions * SCRATCH_ALIGNMENT) }
    }
}
