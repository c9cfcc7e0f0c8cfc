//! Derived datatypes as runs and strides, and the copies between them and packed bytes.
//!
//! A [`TypeMap`] is built from the inside out, as MPI's constructors build a type, and is normalised on the way. A
//! [`TypeLayout`] repeats one at an extent and does the copying. `tree` has the data, `build` and `lists` make it, `walk`
//! finds a stretch of packed bytes in it, and `moves` has the innermost loops.

mod build;
mod lists;
mod moves;
mod tree;
mod walk;

pub use lists::MapSequence;
pub use tree::TypeMap;
pub use walk::TypeLayout;
