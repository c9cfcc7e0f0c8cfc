//! Tests of whole protocols, with all ranks in this process.

mod boards;
mod channels;
mod fixtures;
mod models;
mod traffic;
