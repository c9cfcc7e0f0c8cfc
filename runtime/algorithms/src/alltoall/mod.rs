//! Alltoall, alltoallv and alltoallw.

pub mod aggregated;
pub mod bruck;
pub mod direct;
