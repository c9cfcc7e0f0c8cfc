//! A model of time in the manner of LogGP, with one adapter for each node. It only has to put likely winners among the
//! first few presets that are raced: the race decides.
//!
//! Ranks must agree on the order of estimates, so the model uses only arithmetic that IEEE 754 defines to the last bit.
//! The C library's `log` and `pow` vary with the processor.

mod layer;
mod links;
mod model;

pub use layer::Layer;
pub use links::Network;
pub use model::{Assumptions, Model};
