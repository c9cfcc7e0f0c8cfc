//! The MPI library that the process has loaded. The other modules add what they do with it.

use crate::abi::{self, Abi, Constants};
use crate::functions::Functions;
use crate::library::Library;
use crate::predefined::{Predefined, PredefinedTypes};
use std::sync::OnceLock;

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
