//! A collective call as the engine sees it. The exported functions implement it, and so does the simulated job.

use crate::buffers::Buffers;
use crate::dense::DenseCall;
use crate::membership::MembershipCache;
use crate::outside::Size;
use crate::recent::RecentCalls;
use crate::reduction::Reduction;
use colltune_tunefmt::Kind;

/// One call of a collective by the application.
///
/// Arguments that MPI ignores are never read. An invalid one gives `None` or `false`, so that the host can report it.
pub trait Invocation {
    fn kind(&self) -> Kind;

    /// For the kinds that have one.
    fn root(&self) -> u32;

    /// What decides the call's cell. It takes no more than the sizes of the datatypes.
    fn size(&self, membership: &MembershipCache) -> Option<Size>;

    /// The bytes that this rank moves, for the kinds that have no size.
    fn volume(&self, membership: &MembershipCache) -> u64;

    /// The operation, if the call has one that colltune can apply.
    fn reduction(&self) -> Option<Reduction>;

    /// For a reduction. `None` as for [`Invocation::reduction`], but it asks the host less.
    fn has_user_operation(&self) -> Option<bool> {
        self.reduction().map(|reduction| !reduction.is_builtin())
    }

    /// Describes the call's memory, for a cell of `size` bytes. The engine unloads `buffers` before a blocking call
    /// returns, and before a request is reported as complete or freed.
    fn load(&self, membership: &MembershipCache, size: u64, buffers: &mut Buffers) -> bool;

    /// A quicker view of what [`Invocation::size`] and [`Invocation::load`] would say, for a call that allows one.
    fn dense<'a>(&'a self, membership: &MembershipCache, recent: &'a mut RecentCalls) -> Option<&'a DenseCall<'a>>;

    /// Whether this rank passes a GPU's memory, which [`Invocation::load`] gives a copy. A dense call never does.
    #[inline(always)]
    fn has_gpu_memory(&self, _membership: &MembershipCache) -> bool {
        false
    }

    /// For a non-blocking call that has ended at once: gives the application a request that is already complete, of which
    /// the engine need know nothing. Says whether it could.
    fn give_complete_request(&self) -> bool {
        false
    }

    /// Tells the call which preset is about to serve it, once or more. The simulated job checks by this that all ranks agree.
    #[inline(always)]
    fn note_preset(&self, _id: u16) {}

    /// Runs or starts the host's own collective, and gives its return code.
    fn native(&self) -> i32;

    /// Tells the application that the block that it sent to itself did not fit, and gives the return code.
    fn report_truncation(&self) -> i32;
}
