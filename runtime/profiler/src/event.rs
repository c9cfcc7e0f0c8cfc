//! What an exported function tells the profiler about itself and its call.

use colltune_host::{Comm, Request, profiling::Volume};
use colltune_tunefmt::profile::Family;
use std::sync::atomic::AtomicU16;

/// An MPI function that is recorded.
pub struct Function {
    /// Without the `MPI_`.
    pub(crate) name: &'static str,
    pub(crate) family: Family,
    /// One more than its place in the recorder, or 0 before its first call.
    pub(crate) place: AtomicU16,
}

impl Function {
    pub const fn new(name: &'static str, family: Family) -> Self {
        Self { name, family, place: AtomicU16::new(0) }
    }
}

/// What a successful call did.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub comm: Option<Comm>,
    pub volume: Volume,
    pub sent_to: Option<u32>,
    pub posts_receive: bool,
    /// The request that it made.
    pub request: Option<Request>,
    /// Whether it is a collective that colltune tunes.
    pub is_tunable: bool,
}
