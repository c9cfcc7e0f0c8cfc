//! Proof that a thread is inside one of the application's MPI calls.

use std::marker::PhantomData;

/// Below `MPI_THREAD_MULTIPLE` the application makes one call at a time (MPI-4.1, 11.2.1), so only one thread at a time can
/// have this. It can neither go to another thread nor outlive its call.
#[derive(Clone, Copy)]
pub struct InCall<'call>(PhantomData<*const &'call ()>);

impl InCall<'_> {
    /// # Safety
    /// This thread is in an MPI call of the application's, and passes the proof only to functions that return within it.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(PhantomData)
    }
}
