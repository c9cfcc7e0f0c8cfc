//! The start and the end of a job, and the threads that live between them.

mod finish;
mod helpers;
mod rank_counts;
mod roll_call;
mod start;
mod survey;

pub use finish::before_finalize;
pub use start::{initialise, thread_level_shown, variables_hidden_from_intel};
