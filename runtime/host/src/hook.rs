//! Gets a function called from inside the host's progress engine, whichever MPI call the rank is in.

use crate::abi::Abi;
use crate::functions::call;
use crate::{Host, self_attributes};
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

/// Advances what is unfinished. It says whether it achieved anything, or gives None if nothing is unfinished.
type Advance = fn() -> Option<bool>;

static ADVANCE: OnceLock<Advance> = OnceLock::new();
static IS_ARMED: AtomicBool = AtomicBool::new(false);
/// Whether MPICH has begun to finalise, after which it takes no task.
static IS_ENDED: AtomicBool = AtomicBool::new(false);
static REQUEST_IS_COMPLETE: OnceLock<usize> = OnceLock::new();

thread_local! {
    static IS_INSIDE_MPICH: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub enum Hook {
    OpenMpi { register: usize, unregister: usize },
    Mpich { start: usize, is_complete: usize },
}

fn advance() -> Option<bool> {
    ADVANCE.get()?()
}

extern "C" fn from_open_mpi() -> i32 {
    (advance() == Some(true)).into()
}

extern "C" fn from_mpich(_task: usize) -> i32 {
    const NO_PROGRESS: i32 = 0;
    const DONE: i32 = 1;
    if IS_ENDED.load(Relaxed) {
        return DONE;
    }
    let was_inside = IS_INSIDE_MPICH.replace(true);
    let is_done = advance().is_none() && disarm();
    IS_INSIDE_MPICH.set(was_inside);
    if is_done { DONE } else { NO_PROGRESS }
}

/// Says whether the present task may end. Either this sees work that came meanwhile, or that work's `arm` sees the
/// flag cleared and starts a new task: each side has a fence between its write and its read.
fn disarm() -> bool {
    IS_ARMED.store(false, Relaxed);
    fence(SeqCst);
    advance().is_none() || IS_ARMED.swap(true, Relaxed)
}

/// Whether this thread is inside MPICH's progress engine, where `MPI_Test` is not allowed.
#[inline]
pub(crate) fn is_inside_mpich() -> bool {
    REQUEST_IS_COMPLETE.get().is_some() && IS_INSIDE_MPICH.get()
}

/// Asks about one of colltune's requests without driving the host. Only MPICH can, once its hook has been armed.
#[inline]
pub(crate) fn is_complete(request: usize) -> Option<bool> {
    // SAFETY: it takes a request, and only ours are passed.
    REQUEST_IS_COMPLETE.get().map(|&function| unsafe { call!(function, request) } != 0)
}

impl Hook {
    pub fn find(host: &Host) -> Option<Self> {
        let function = |name| host.library.function(name);
        match host.abi {
            Abi::OpenMpi => Some(Self::OpenMpi {
                register: function("opal_progress_register")?,
                unregister: function("opal_progress_unregister")?,
            }),
            // ParaStation MPI has MPICH's functions, but its own progress engine, built on pscom, runs no tasks.
            Abi::Mpich if host.library.data("pscom_init").is_none() => {
                // A task's return codes changed while the extension was new. MPICH 5 brought this function of MPI 5.
                function("PMPI_Abi_get_fortran_booleans")?;
                Some(Self::Mpich {
                    start: function("PMPIX_Async_start")?,
                    is_complete: function("PMPIX_Request_is_complete")?,
                })
            }
            _ => None,
        }
    }

    /// Has the host call `advance` at least until that gives None. Says whether the host agreed.
    ///
    /// Call it after the work has become visible to `advance`, and with no lock held that `advance` waits for. It is
    /// cheap when the hook is armed already. Every call must give the same function.
    #[inline]
    pub fn arm(self, advance: Advance) -> bool {
        if let Self::Mpich { .. } = self {
            fence(SeqCst);
        }
        IS_ARMED.load(Relaxed) || self.start(advance)
    }

    fn start(self, advance: Advance) -> bool {
        const MPIX_STREAM_NULL: usize = 0x3c00_0000;
        ADVANCE.get_or_init(|| advance);
        if IS_ENDED.load(Relaxed) || IS_ARMED.swap(true, Relaxed) {
            return true;
        }
        // SAFETY: each callback has the signature that its host documents.
        unsafe {
            match self {
                Self::OpenMpi { register, .. } => call!(register, from_open_mpi as *const ()) == 0,
                Self::Mpich { start, is_complete } => {
                    REQUEST_IS_COMPLETE.get_or_init(|| is_complete);
                    call!(start, from_mpich as *const (), 0, MPIX_STREAM_NULL) == 0
                }
            }
        }
    }

    /// Call this before the host's `MPI_Finalize`, with no lock held: it may run the application's callbacks.
    ///
    /// MPICH begins by waiting for its tasks to end, and runs none later, so those callbacks are run ahead of it.
    pub fn before_finalize(self) {
        if let Self::Mpich { .. } = self
            && !IS_ENDED.load(Relaxed)
        {
            self_attributes::delete_all(Host::found());
            IS_ENDED.store(true, Relaxed);
        }
    }

    pub fn remove(self) {
        if let Self::OpenMpi { unregister, .. } = self
            && IS_ARMED.swap(false, Relaxed)
        {
            // SAFETY: it takes the function that was registered.
            unsafe { call!(unregister, from_open_mpi as *const ()) };
        }
    }
}
