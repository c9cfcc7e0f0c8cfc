//! The host MPI, found at run time, behind one safe interface.
//!
//! Every argument of every MPI function used here is an integer or a pointer, so all travel as machine words. That is
//! what lets one build serve three ABIs.
#![allow(unsafe_code)]

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("the library needs 64-bit little-endian Linux");

pub mod abi;
mod arguments;
mod attribute;
mod buffer;
mod comm;
mod completion;
mod compose;
mod datatype;
pub mod driver;
pub mod environment;
mod functions;
mod hook;
pub mod library;
mod narrow;
mod operands;
mod pattern;
pub mod profiling;
mod reduction;
mod request;
mod transfer;
mod typemap;
mod window;

pub use arguments::{Arguments, MOST_WORDS, Role, signature};
pub use attribute::CommKey;
pub use buffer::{Blocks, Buffer};
pub use comm::{Combine, Comm};
pub use completion::{Arity, Completion, Manner};
pub use hook::Hook;
pub use narrow::Narrowed;
pub use operands::{KeptOperands, Operands, Tables};
pub use pattern::Pattern;
pub use reduction::Reduction;
pub use request::{Request, RequestArray, Status};
pub use transfer::Transfers;
pub use typemap::{Description, KeptDatatype, Placement, constructor_numbers};
pub use window::{Exposure, Window};

use abi::{Abi, Constants};
use datatype::Datatypes;
use functions::Functions;
use library::Library;
use std::sync::OnceLock;

/// An MPI library whose ABI is known.
pub struct Host {
    pub abi: Abi,
    /// Such as `Open MPI` and `4.1.4`.
    pub name: String,
    pub version: String,
    pub constants: Constants,
    library: Library,
    functions: Functions,
    operators: [usize; abi::OPERATORS.len()],
    datatypes: OnceLock<Datatypes>,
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
            Some(Self { abi, name, version, constants, library, functions, operators, datatypes: OnceLock::new() })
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

    /// Whether the host may accept GPU buffers. One that cannot be asked is taken to.
    pub fn accepts_gpu_buffers(&self) -> bool {
        if self.is_intel() {
            return std::env::var("I_MPI_OFFLOAD").is_ok_and(|level| !matches!(level.trim(), "" | "0"));
        }
        let queries =
            ["MPIX_Query_cuda_support", "MPIX_Query_hip_support", "MPIX_Query_rocm_support", "MPIX_Query_ze_support"];
        let answers: Vec<_> = queries.into_iter().filter_map(|name| self.library.function(name)).collect();
        // UCX may carry GPU buffers under a host that was built without them, and Open MPI 4 answers for CUDA alone.
        let has_gpu_transport = library::is_loaded(&["libuct_cuda", "libuct_rocm", "libmpi_gtl"]);
        // SAFETY: these functions take no arguments.
        has_gpu_transport
            || answers.is_empty()
            || answers.into_iter().any(|query| unsafe { functions::call!(query) } != 0)
    }

    pub fn is_intel(&self) -> bool {
        self.name.starts_with("Intel")
    }
}
