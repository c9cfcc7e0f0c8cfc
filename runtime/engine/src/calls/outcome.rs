//! What became of a call, and the one way out to the host's collectives.

use colltune_algorithms::Composition;
use colltune_host::{Buffers, Comm, Host, Invocation};
use colltune_tunefmt::coverage::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    /// What the application gets back.
    pub code: i32,
    pub reason: Reason,
}

/// What is left to do once the communicator is unlocked. The host may call the application back, so nothing here is done
/// under a lock.
#[derive(Clone, Copy)]
pub(super) enum CallOutcome {
    /// A preset has run or started.
    Taken,
    /// The same, but the block that this rank sends to itself did not fit.
    Truncated,
    LeftToHost(Reason),
}

/// A call for a preset that is made of the host's other collectives.
pub(super) struct ComposedCall {
    pub host: &'static Host,
    pub comm: Comm,
    pub composition: Composition,
    pub buffers: Box<Buffers>,
}

impl CallOutcome {
    pub fn of_loaded(buffers: &Buffers) -> Self {
        if buffers.operands().is_truncated { Self::Truncated } else { Self::Taken }
    }

    #[inline(always)]
    pub fn conclude(self, call: &(impl Invocation + ?Sized)) -> Served {
        match self {
            Self::Taken => Served { code: 0, reason: Reason::Tuned },
            Self::Truncated => Served { code: call.report_truncation(), reason: Reason::Tuned },
            Self::LeftToHost(reason) => Served { code: call.native(), reason },
        }
    }
}

impl Served {
    #[inline(always)]
    pub fn by_host(call: &(impl Invocation + ?Sized), reason: Reason) -> Self {
        CallOutcome::LeftToHost(reason).conclude(call)
    }
}

impl ComposedCall {
    #[inline(never)]
    pub fn run(mut self) {
        match self.composition {
            Composition::ReduceScatterAllgather => self.host.allreduce_by_reduce_scatter(self.comm, &self.buffers),
            _ => self.host.broadcast_by_scatter(self.comm, &self.buffers),
        }
        self.buffers.deliver();
        self.buffers.unload();
    }
}
