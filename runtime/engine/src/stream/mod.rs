//! An ordered stream of calls among a group. Its calls run one after another, so the messages of two never mix.

mod overdue;
mod queue;
mod stall_timer;
mod task;
mod task_pool;

pub use queue::{LoadedCall, Stream};
pub use task::{Task, Work};
pub use task_pool::TaskPool;
