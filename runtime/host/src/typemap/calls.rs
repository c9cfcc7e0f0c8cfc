//! The host's datatype functions, and the questions that need only one of them.
//!
//! A handle given to a method here is a live datatype's, except where the method says otherwise.

use super::combiner::{Combiner, ConstructorConstants};
use crate::abi::Abi;
use crate::functions::call;
use crate::library::Library;

/// Calls a function that cannot fail on a live type. A rank cannot fall back alone, so a failure ends the job.
macro_rules! succeed {
    ($calls:expr, $function:ident $(, $argument:expr)* $(,)?) => {{
        let code = $crate::functions::call!($calls.functions.$function $(, $argument)*);
        assert!(code == 0, concat!("the host's MPI_", stringify!($function), " failed with code {}"), code);
    }};
}
pub(super) use succeed;

macro_rules! type_functions {
    ($($name:ident)*) => {
        #[allow(non_snake_case)]
        pub struct TypeFunctions {
            $(pub $name: usize,)*
            /// Both or neither. Where they exist, the plain forms fail on a type that was made with large counts.
            pub Type_get_envelope_c: usize,
            pub Type_get_contents_c: usize,
        }

        impl TypeFunctions {
            fn load(library: Library) -> Self {
                let required = |name| library.function(name).unwrap_or_else(|| panic!("the host lacks {name}"));
                let large = library.function("PMPI_Type_get_envelope_c").zip(library.function("PMPI_Type_get_contents_c"));
                let (envelope, contents) = large.unwrap_or_default();
                Self {
                    $($name: required(concat!("PMPI_", stringify!($name))),)*
                    Type_get_envelope_c: envelope,
                    Type_get_contents_c: contents,
                }
            }
        }
    };
}

type_functions! {
    Type_get_envelope Type_get_contents Type_size_x Type_get_extent_x Type_get_true_extent_x
    Type_create_keyval Type_get_attr Type_set_attr Type_contiguous Type_create_hindexed Type_commit Type_free
    Pack Unpack Sendrecv
}

/// How a type was made, and the lengths of the lists that its constructor was given.
#[derive(Clone, Copy)]
pub struct TypeEnvelope {
    pub combiner: Combiner,
    pub integers: usize,
    pub addresses: usize,
    pub large_counts: usize,
    pub types: usize,
}

pub struct TypeCalls {
    pub functions: TypeFunctions,
    pub constants: ConstructorConstants,
    /// A communicator whose errors come back as codes, and this process's rank in it.
    pub private: usize,
    pub rank: u32,
    pub byte: usize,
    pub status_ignore: usize,
    pub has_short_handles: bool,
}

impl TypeCalls {
    pub fn new(library: Library, abi: Abi, constants: &crate::abi::Constants, private: usize, rank: u32) -> Self {
        Self {
            functions: TypeFunctions::load(library),
            constants: ConstructorConstants::of(abi),
            private,
            rank,
            byte: constants.byte,
            status_ignore: constants.status_ignore,
            has_short_handles: constants.handle_bytes == 4,
        }
    }

    /// Whether the host takes this handle in a message. It may be invalid, which only this question survives: the
    /// others report to the application's error handler.
    #[inline]
    pub fn can_pack(&self, handle: usize) -> bool {
        let (mut nothing, mut position) = ([0u8; 2], 0i32);
        let at = nothing.as_mut_ptr();
        // SAFETY: no element is packed.
        unsafe { call!(self.functions.Pack, at, 0, handle, at.add(1), 1, &raw mut position, self.private) == 0 }
    }

    #[inline]
    pub fn envelope(&self, handle: usize) -> TypeEnvelope {
        // An `int` lands in the low half of its word.
        let (mut integers, mut addresses, mut large_counts, mut types, mut combiner) = (0, 0, 0, 0, 0i32);
        let [i, a, c, t]: [*mut usize; 4] =
            [&raw mut integers, &raw mut addresses, &raw mut large_counts, &raw mut types];
        // SAFETY: each place has room for an `MPI_Count`, and the last for an `int`.
        unsafe {
            if self.functions.Type_get_envelope_c == 0 {
                succeed!(self, Type_get_envelope, handle, i, a, t, &raw mut combiner);
            } else {
                succeed!(self, Type_get_envelope_c, handle, i, a, c, t, &raw mut combiner);
            }
        }
        TypeEnvelope { combiner: self.constants.combiner(combiner), integers, addresses, large_counts, types }
    }

    /// Negative if it overflows.
    #[inline]
    pub fn size(&self, handle: usize) -> i64 {
        let mut size = 0i64;
        // SAFETY: it takes a place for an `MPI_Count`.
        unsafe { succeed!(self, Type_size_x, handle, &raw mut size) };
        size
    }

    #[inline]
    pub fn extent(&self, handle: usize) -> isize {
        let (mut lower_bound, mut extent) = (0isize, 0isize);
        // SAFETY: it takes places for `MPI_Count`s.
        unsafe { succeed!(self, Type_get_extent_x, handle, &raw mut lower_bound, &raw mut extent) };
        extent
    }

    /// The lowest displacement of an element's data, and the one past the highest.
    #[inline]
    pub fn true_bounds(&self, handle: usize) -> (isize, isize) {
        let (mut lower_bound, mut extent) = (0isize, 0isize);
        // SAFETY: it takes places for `MPI_Count`s.
        unsafe { succeed!(self, Type_get_true_extent_x, handle, &raw mut lower_bound, &raw mut extent) };
        (lower_bound, lower_bound.wrapping_add(extent))
    }

    /// # Safety
    /// The handle is ours, and is not used again.
    pub unsafe fn free(&self, mut handle: usize) {
        // SAFETY: the caller's promise.
        unsafe { succeed!(self, Type_free, &raw mut handle) };
    }
}

/// Spreads handles, which are pointers or small numbers, over a table of `1 << bits` slots.
#[inline]
pub fn slot_of(handle: usize, bits: u32) -> usize {
    handle.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - bits)
}
