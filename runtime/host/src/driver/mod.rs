//! MPI as an application calls it, for the ranks of `colltune bench` and `colltune doctor`.
//!
//! What is measured goes through the `MPI_` names, and so through a preloaded colltune. What only keeps the ranks in
//! step goes straight to the host, so that it never becomes evidence.

mod exercise;
mod image;
mod mpi;
mod neighbors;
mod team;
mod typed_blocks;

pub use exercise::Exercise;
pub use image::{Access, Image};
pub use mpi::{Mpi, is_preloaded, load};
pub use neighbors::neighbor_count;
pub use team::Team;
