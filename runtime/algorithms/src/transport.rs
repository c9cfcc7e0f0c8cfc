//! The ways in which a preset moves data.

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
