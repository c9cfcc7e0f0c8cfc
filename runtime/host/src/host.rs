//! The MPI library that the process has loaded. The other modules add what they do with it.

use crate::abi::{self, Abi, Constants};
use crate::functions::{Functions, call, must};
use crate::library::Library;
use crate::predefined::{Predefined, PredefinedTypes};
use colltune_platform::{exit_at_once, spawn_without_signals};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// An MPI library whose ABI is known.
pub struct Host {
    pub abi: Abi,
    /// Such as `Open MPI` and `4.1.4`.
    pub name: String,
    pub version: String,
    pub constants: Constants,
    pub(crate) library: Library,
    pub(crate) functions: Functions,
    pub(crate) operators: [usize; abi::OPERATORS.len()],
    pub(crate) predefined_types: OnceLock<PredefinedTypes>,
}

static HOST: OnceLock<Option<Host>> = OnceLock::new();
static IS_MISTAKEN: AtomicBool = AtomicBool::new(false);

impl Host {
    /// Identifies the MPI that the process has loaded. This works before `MPI_Init`.
    pub fn find() -> Option<&'static Self> {
        HOST.get_or_init(|| {
            let library = Library::find()?;
            let functions = Functions::load(library)?;
            let (abi, name, version) = abi::identify(library)?;
            let constants = Constants::of(abi, library)?;
            let operators = abi::OPERATORS.map(|(_, handle)| handle.resolve(abi, library).unwrap_or(0));
            Some(Self {
                abi,
                name,
                version,
                constants,
                library,
                functions,
                operators,
                predefined_types: OnceLock::new(),
            })
        })
        .as_ref()
        .filter(|_| !IS_MISTAKEN.load(Relaxed))
    }

    /// False after an `MPI_Init` that has gone to another library, such as a serial stand-in.
    pub fn is_initialised(&self) -> bool {
        let mut flag = 0i32;
        // SAFETY: it takes a place for a flag.
        unsafe { call!(self.functions.Initialized, &raw mut flag) };
        flag != 0
    }

    /// Says whether the host's handles are those of its ABI, and otherwise takes it for an unknown one from now on. A
    /// layer over an MPI may quote that one's version text and have handles of its own. It follows `MPI_Init`.
    pub fn confirm_abi(&self) -> bool {
        let is_right = self.gives_expected_handles();
        IS_MISTAKEN.store(!is_right, Relaxed);
        is_right
    }

    fn gives_expected_handles(&self) -> bool {
        let (constants, [mut parent, mut request], mut term) = (&self.constants, [usize::MAX; 2], 0i64);
        let has_width = |word: usize| (word >> 32 == u32::MAX as usize) == (constants.handle_bytes == 4);
        // SAFETY: a word has room for any handle. None is passed in before one that came out has looked right.
        unsafe {
            must!(self, Comm_get_parent, &raw mut parent);
            if !has_width(parent) {
                return false;
            }
            let Constants { in_place, int64_t, sum, comm_self, .. } = *constants;
            must!(self, Iallreduce, in_place, &raw mut term, 1, int64_t, sum, comm_self, &raw mut request);
            let is_right = has_width(request);
            must!(self, Wait, &raw mut request, constants.status_ignore);
            is_right && self.handle(request) == constants.request_null
        }
    }

    /// Ends every rank, from any thread. Slurm lets the others wait for ever after one has merely exited.
    pub fn end_job(&self) -> ! {
        // This thread may not be allowed to call MPI, so the host gets only a short while.
        let give_up = || {
            std::thread::sleep(Duration::from_secs(3));
            exit_at_once(1)
        };
        if spawn_without_signals("colltune-end", give_up).is_ok()
            && let Some(abort) = self.library.function("PMPI_Abort")
        {
            // SAFETY: it takes a communicator and a status.
            unsafe { call!(abort, self.constants.comm_world, 1) };
        }
        exit_at_once(1)
    }

    /// The host, where only a known one leads.
    #[inline]
    pub fn found() -> &'static Self {
        HOST.get().and_then(Option::as_ref).expect("the host is known by now")
    }

    /// MPICH's handles are `int`s, so the upper half of their word is arbitrary.
    #[inline]
    pub fn handle(&self, word: usize) -> usize {
        if self.abi == Abi::Mpich { word as u32 as usize } else { word }
    }

    /// # Safety
    /// `address` holds a handle.
    #[inline]
    pub unsafe fn read_handle(&self, address: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            if self.constants.handle_bytes == 4 {
                *(address as *const u32) as usize
            } else {
                *(address as *const usize)
            }
        }
    }

    /// False for the null handle and, where that shows, for one of another kind. MPICH keeps an object's kind in bits 26
    /// to 29 of its handle.
    #[inline]
    pub(crate) fn is_object(&self, handle: usize, null: usize) -> bool {
        handle != null && handle != 0 && (self.abi != Abi::Mpich || (handle ^ null) >> 26 & 0xF == 0)
    }

    #[inline(always)]
    pub(crate) fn predefined(&self, handle: usize) -> Option<&Predefined> {
        self.predefined_types.get()?.get(handle)
    }

    pub fn is_intel(&self) -> bool {
        self.name.starts_with("Intel")
    }
}
