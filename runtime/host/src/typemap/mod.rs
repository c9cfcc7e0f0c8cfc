//! What a datatype's handle stands for: its size, its extent and where its bytes lie.
//!
//! Start at `describe`. It looks in the `cache`, or has `decode` turn the type's `contents` into runs and strides, and
//! leaves to `opaque` what it cannot account for. `calls` has the host's functions, and `combiner` its constants.

mod arrays;
mod cache;
mod calls;
mod combiner;
mod contents;
mod decode;
mod describe;
mod description;
mod kept;
mod named;
mod opaque;

pub use combiner::constructor_numbers;
pub use description::{Description, Placement};
pub use kept::KeptDatatype;
