//! Defines a function's two symbols, and calls the host's.

pub use crate::indirect::{call, unsupported};
use colltune_host::{Host, RequestArray, library::Entry};

/// Exports `MPI_$name` and `PMPI_$name` with `$count` arguments. They go to the host unless `$is_needed`, and otherwise
/// to `$serve(entry, words)`. Where a profiling tool follows us, `tools` decides who goes first.
macro_rules! export {
    ($name:expr, 0, $($rest:tt)*) => { export!(@ $name, (), $($rest)*); };
    ($name:expr, 1, $($rest:tt)*) => { export!(@ $name, (a), $($rest)*); };
    ($name:expr, 2, $($rest:tt)*) => { export!(@ $name, (a b), $($rest)*); };
    ($name:expr, 3, $($rest:tt)*) => { export!(@ $name, (a b c), $($rest)*); };
    ($name:expr, 4, $($rest:tt)*) => { export!(@ $name, (a b c d), $($rest)*); };
    ($name:expr, 5, $($rest:tt)*) => { export!(@ $name, (a b c d e), $($rest)*); };
    ($name:expr, 6, $($rest:tt)*) => { export!(@ $name, (a b c d e f), $($rest)*); };
    ($name:expr, 7, $($rest:tt)*) => { export!(@ $name, (a b c d e f g), $($rest)*); };
    ($name:expr, 8, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h), $($rest)*); };
    ($name:expr, 9, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h i), $($rest)*); };
    ($name:expr, 10, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h i j), $($rest)*); };
    ($name:expr, 11, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h i j k), $($rest)*); };
    ($name:expr, 12, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h i j k l), $($rest)*); };
    ($name:expr, 13, $($rest:tt)*) => { export!(@ $name, (a b c d e f g h i j k l m), $($rest)*); };
    (@ $name:expr, ($($word:ident)*), $is_needed:expr, |$entry:pat_param, $words:pat_param| $serve:expr) => {
        const _: () = {
            static ENTRY: ::colltune_host::library::Entry =
                ::colltune_host::library::Entry::with_relay($name, || relay as *const () as usize);

            #[unsafe(export_name = concat!("MPI_", $name))]
            unsafe extern "C" fn public($($word: usize),*) -> i32 {
                // SAFETY: the application's arguments are passed on as they came.
                unsafe { if ENTRY.is_known_to_have_no_tool() { direct($($word),*) } else { public_with_tool($($word),*) } }
            }

            #[unsafe(export_name = concat!("PMPI_", $name))]
            unsafe extern "C" fn profiling($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe { if ENTRY.is_known_to_have_no_tool() { direct($($word),*) } else { profiling_with_tool($($word),*) } }
            }

            #[inline(never)]
            unsafe extern "C" fn public_with_tool($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe { $crate::tools::enter_public(&ENTRY, &[$($word),*], own as *const () as usize) }
            }

            #[inline(never)]
            unsafe extern "C" fn profiling_with_tool($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe { $crate::tools::enter_profiling(&ENTRY, &[$($word),*], own as *const () as usize) }
            }

            unsafe extern "C" fn relay($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe { $crate::tools::relay(&ENTRY, &[$($word),*]) }
            }

            unsafe extern "C" fn own($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe { direct($($word),*) }
            }

            #[inline(always)]
            #[allow(clippy::too_many_arguments, reason = "they are the MPI function's")]
            unsafe fn direct($($word: usize),*) -> i32 {
                // SAFETY: as above.
                unsafe {
                    match ENTRY.known_host() {
                        Some(host) if !$is_needed => ::colltune_host::call_with_words!(host $(, $word)*),
                        _ => served($($word),*),
                    }
                }
            }

            #[inline(never)]
            unsafe extern "C" fn served($($word: usize),*) -> i32 {
                let ($entry, $words) = (&ENTRY, &[$($crate::export::in_a_register($word)),*] as &[usize]);
                // SAFETY: as above.
                unsafe { $serve }
            }
        };
    };
}

/// A function that is recorded in profiles.
macro_rules! function {
    ($name:expr, $family:ident) => {{
        static FUNCTION: ::colltune_engine::hosted::profile::Function =
            ::colltune_engine::hosted::profile::Function::new(
                $name,
                ::colltune_engine::hosted::profile::Family::$family,
            );
        &FUNCTION
    }};
}

/// Keeps the compiler from copying two arguments with one wide load. That could not take them from the caller's two stores,
/// and so would wait for all earlier stores, among them the last message to another core.
#[inline(always)]
pub fn in_a_register(mut word: usize) -> usize {
    // SAFETY: it is only a comment.
    unsafe { std::arch::asm!("/* {} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags)) };
    word
}

/// The host's own call.
#[inline(always)]
pub unsafe fn forward(entry: &Entry, words: &[usize]) -> i32 {
    let Some(function) = entry.host() else { return unsupported() };
    // SAFETY: the caller's promise.
    unsafe { call(function, words) }
}

/// The host's own call. If that is a large-count one that it lacks, its plain form serves, with the `counts` narrowed.
#[inline(always)]
pub unsafe fn forward_counts(entry: &Entry, words: &[usize], counts: &[usize]) -> i32 {
    #[cold]
    unsafe fn narrowed(entry: &Entry, words: &[usize], counts: &[usize]) -> i32 {
        let mut words = words.to_vec();
        // The host refuses a negative count, as it should one that it cannot take.
        counts.iter().for_each(|&at| words[at] = i32::try_from(words[at] as i64).unwrap_or(-1) as usize);
        // SAFETY: the two forms differ only in their counts.
        entry.plain_form().map_or_else(unsupported, |function| unsafe { call(function, &words) })
    }
    // SAFETY: the caller's promise.
    unsafe { if let Some(function) = entry.host() { call(function, words) } else { narrowed(entry, words, counts) } }
}

#[inline(always)]
pub fn count(word: usize, is_wide: bool) -> i64 {
    if is_wide { word as i64 } else { (word as i32).into() }
}

/// The request that a call's last argument points to.
#[inline(always)]
pub unsafe fn request_place<'a>(host: &'a Host, words: &[usize]) -> RequestArray<'a> {
    // SAFETY: the caller's promise.
    unsafe { RequestArray::new(host, words[words.len() - 1], 1) }
}
