//! Serves the calls of `mpif.h` and `use mpi`. On Windows the hosts' own Fortran functions call their C ones inside the
//! same DLL, where we cannot come between them.
//!
//! Both hosts have MPICH's handles and statuses, which are the same in Fortran and C.

use super::signatures::SIGNATURES;
use crate::indirect::{MOST_WORDS, call};
use colltune_host::{abi::MpichDialect, library::Library, library::own_function};
use colltune_platform::interpose::Replacement;
use std::sync::LazyLock;

const IN_PLACE: usize = usize::MAX;
const BOTTOM: usize = 0;
const IGNORE: usize = 1;

struct FortranFunction {
    signature: &'static [u8],
    c_function: usize,
    has_error_argument: bool,
}

/// Compilers spell a name in upper case, or in lower case with up to two underscores after it.
pub fn replacement(symbol: &str) -> Option<Replacement> {
    let spelled = symbol.trim_end_matches('_');
    let is_upper = spelled.starts_with(['M', 'P']);
    let spelled =
        spelled.strip_prefix(['P', 'p']).unwrap_or(spelled).strip_prefix(if is_upper { "MPI_" } else { "mpi_" })?;
    if spelled.contains(|letter: char| if is_upper { letter.is_lowercase() } else { letter.is_uppercase() }) {
        return None;
    }
    let &(name, signature) = SIGNATURES.iter().find(|(name, _)| name.eq_ignore_ascii_case(spelled))?;
    let c_function = own_function(&format!("MPI_{name}"))?;
    let function =
        FortranFunction { signature: signature.as_bytes(), c_function, has_error_argument: name != "Pcontrol" };
    Some(Replacement::Gathering { function: serve, context: Box::into_raw(Box::new(function)) as usize })
}

/// A Fortran constant such as `MPI_IN_PLACE`, which is recognised by its address.
struct Sentinel {
    /// In the common block that the host exports.
    in_block: Option<usize>,
    /// Where the host keeps the address that it goes by, which a program with its own copy of the block may have set.
    registered_at: Option<usize>,
}

impl Sentinel {
    fn find(block: &str, offset: usize, registered: &str) -> Self {
        let symbol = |name| Library::find()?.function(name);
        Self { in_block: symbol(block).map(|block| block + offset), registered_at: symbol(registered) }
    }

    fn is(&self, address: usize) -> bool {
        // SAFETY: the host's variable is a pointer.
        let registered = self.registered_at.map(|at| unsafe { *(at as *const usize) });
        Some(address) == self.in_block || address != 0 && Some(address) == registered
    }
}

struct Sentinels {
    /// None on Microsoft MPI, whose Fortran addresses count from the place of `MPI_BOTTOM`, so that it stays as it is.
    bottom: Option<Sentinel>,
    in_place: Sentinel,
    status_ignore: Sentinel,
    statuses_ignore: Sentinel,
    unweighted: Sentinel,
    weights_empty: Sentinel,
}

/// The blocks are laid out as in each host's `mpif.h`.
static SENTINELS: LazyLock<Sentinels> = LazyLock::new(|| Sentinels {
    bottom: if is_microsoft() { None } else { Some(Sentinel::find("MPIPRIV1", 0, "MPIR_F_MPI_BOTTOM")) },
    in_place: Sentinel::find("MPIPRIV1", 4, "MPIR_F_MPI_IN_PLACE"),
    status_ignore: Sentinel::find("MPIPRIV1", 8, "MPI_F_STATUS_IGNORE"),
    statuses_ignore: Sentinel::find("MPIPRIV2", 0, "MPI_F_STATUSES_IGNORE"),
    unweighted: Sentinel::find("MPIFCMB5", 0, "MPIR_F_MPI_UNWEIGHTED"),
    weights_empty: Sentinel::find("MPIFCMB9", 0, "MPIR_F_MPI_WEIGHTS_EMPTY"),
});

fn is_microsoft() -> bool {
    Library::find().is_some_and(|library| MpichDialect::of(library) == MpichDialect::Microsoft)
}

/// Intel MPI keeps C's constants for weights in variables, and Microsoft MPI has numbers for them.
fn weights_in_c(variable: &str, number: usize) -> usize {
    let variable = Library::find().and_then(|library| library.function(variable));
    // SAFETY: the variable is a pointer.
    variable.map_or(number, |at| unsafe { *(at as *const usize) })
}

unsafe extern "C" fn serve(mut arguments: *const usize, function: usize) {
    // SAFETY: the context was leaked above, and the arguments are those of a correct call, as the signature describes.
    unsafe {
        let FortranFunction { signature, c_function, has_error_argument } = *(function as *const FortranFunction);
        let mut words = [0; MOST_WORDS];
        for (word, &letter) in words.iter_mut().zip(signature).filter(|&(_, &letter)| letter != b'0') {
            *word = in_c(letter, *arguments);
            arguments = arguments.add(1);
        }
        let code = call(c_function, &words[..signature.len()]);
        count_from_one(signature, &words);
        if has_error_argument {
            *(*arguments as *mut i32) = code;
        }
    }
}

unsafe fn in_c(letter: u8, address: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        match letter {
            b'i' => *(address as *const i32) as usize,
            b'a' => *(address as *const usize),
            b'b' if SENTINELS.in_place.is(address) => IN_PLACE,
            b'b' if SENTINELS.bottom.as_ref().is_some_and(|bottom| bottom.is(address)) => BOTTOM,
            b's' if SENTINELS.status_ignore.is(address) || SENTINELS.statuses_ignore.is(address) => IGNORE,
            b'w' if SENTINELS.unweighted.is(address) => weights_in_c("MPI_UNWEIGHTED", 1),
            b'w' if SENTINELS.weights_empty.is(address) => weights_in_c("MPI_WEIGHTS_EMPTY", 2),
            _ => address,
        }
    }
}

/// Turns the indices that a call has found into Fortran's. `MPI_UNDEFINED` is negative, and stays.
unsafe fn count_from_one(signature: &[u8], words: &[usize]) {
    let Some(at) = signature.iter().position(|letter| b"xX".contains(letter)) else { return };
    // SAFETY: the caller's promise. There is room for an index for each request, whose number is the first argument.
    unsafe {
        let count = if signature[at] == b'x' { 1 } else { (words[0] as i32).min(*(words[at - 1] as *const i32)) };
        for position in 0..count {
            let index = (words[at] as *mut i32).add(position as usize);
            if *index >= 0 {
                *index = (*index).wrapping_add(1);
            }
        }
    }
}
