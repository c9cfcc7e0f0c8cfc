//! Intel MPI's text forms: `I_MPI_ADJUST_*` settings and the JSON tree that `mpitune` writes.

mod mentions;
mod pairs;
mod read;
mod script;
mod tree;
mod words;
mod write;

pub use mentions::{is_mentioned, other_vendors_setting};
pub use read::read_script;
pub use tree::read_tree;
pub use write::write;
