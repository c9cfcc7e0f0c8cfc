//! MPICH's selection JSON: a tree in which the keys of each object form an if / else-if chain.

mod catalog;
mod predicate;
mod read;
mod stock;
mod write;

pub use read::read;
pub use write::write;
