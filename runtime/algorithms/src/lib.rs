//! Collective algorithms as schedules, and the table of presets.
//!
//! An algorithm is a pure function from a [`Call`] to one rank's [`Schedule`]. A [`Preset`] is an algorithm with its
//! parameters and a transport. There is a folder for each collective (its `v` and `_block` forms included) and a file
//! for each algorithm; `peers` holds the arithmetic of who talks to whom, and `table` lists the presets.
//!
//! Start with [`Schedule`], then read a short algorithm such as `allgather/ring.rs` and its row in `table/`. To run a
//! call, [`find`] a preset and ask for its [`Preset::schedule`]; to tune one, ask for the cell's [`candidates`], which
//! the model in `cost` picks. `bundler` lets the algorithms for equal blocks serve alltoallv, gatherv and scatterv too.
//!
//! In the headers, P is the number of ranks and n the bytes of the whole vector.

mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod bcast;
mod gather;
mod neighborhood;
mod reduce;
mod reduce_scatter;
mod scan;
mod scatter;

mod algorithm;
mod alias;
mod blocks;
mod buffer;
mod builder;
mod bundler;
mod bundling;
mod call;
mod candidates;
mod composition;
mod cost;
mod estimate;
mod in_place;
mod neighbors;
mod parts;
mod peers;
mod placed;
mod preset;
mod rehearsal;
mod schedule;
mod scratch;
mod table;
mod topology;
mod transport;
pub mod vendor;

pub use bundling::{BundleMemory, Bundling, OverlongBlock};
pub use call::Call;
pub use candidates::{Candidate, MAX_CANDIDATES, candidates, candidates_among, favourite};
pub use cost::Network;
pub use estimate::estimate_by_name;
pub use neighbors::Neighbors;
pub use preset::{Preset, PresetId};
pub use rehearsal::{PlayedRound, Player, rehearse};
pub use schedule::{Buffer, Order, Region, Schedule, Step};
pub use table::{find, presets, presets_for};
pub use topology::{Place, Topology};
pub use transport::{Capabilities, Composition, Transport};
