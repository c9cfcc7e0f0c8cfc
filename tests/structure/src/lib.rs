//! Checks two rules of the workspace's structure: the modules of a crate depend on each other in one direction only,
//! and no two types have the same name. `cargo test -p colltune-structure` applies them, and needs no MPI.
//!
//! Start at [`SourceTree::read`], which parses a crate. [`circles`] and [`namesakes`] then give the findings.
//!
//! The check reads names as they are written, and infers no types. It therefore does not see a dependency that
//! consists only of a method call. Code under `#[cfg(test)]` is left out, and the code of every platform is read.

mod circles;
mod contents;
mod namesakes;
mod resolve;
mod tree;

pub use circles::{Circle, circles};
pub use namesakes::{Namesakes, namesakes};
pub use tree::SourceTree;
