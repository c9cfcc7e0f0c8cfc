//! An ordered stream of calls among a group. Its calls run one after another, so the messages of two never mix.

mod patience;
mod queue;
mod task;

pub use queue::{Run, Stream};
pub use task::Task;
