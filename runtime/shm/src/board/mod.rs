//! A few cache lines for each communicator and rank, through which ranks learn of each other without waiting.

pub mod call_log;
pub mod exchange;
pub mod handle;
pub mod table;
