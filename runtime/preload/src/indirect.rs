//! Calls a function by its address, with its arguments as machine words.

use colltune_host::{Host, call_with_words};

/// `MPI_Rget_accumulate` has the most arguments.
pub const MOST_WORDS: usize = 13;
const WORDS_IN_REGISTERS: usize = 6;

/// A C function ignores any arguments beyond its own.
#[inline(always)]
pub unsafe fn call(function: usize, words: &[usize]) -> i32 {
    let w: [usize; MOST_WORDS] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's promise.
    unsafe {
        match words.len() {
            ..=WORDS_IN_REGISTERS => call_with_words!(function, w[0], w[1], w[2], w[3], w[4], w[5]),
            7 | 8 => call_with_words!(function, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]),
            _ => call_with_words!(
                function, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]
            ),
        }
    }
}

/// For a program that has found one of our symbols, which its MPI does not have.
#[cold]
pub fn unsupported() -> i32 {
    const ERR_OTHER_IN_MOST_ABIS: i32 = 16;
    Host::find().map_or(ERR_OTHER_IN_MOST_ABIS, |host| host.constants.err_other)
}
