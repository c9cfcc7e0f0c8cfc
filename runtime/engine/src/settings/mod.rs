//! What the variables ask for. Parsing is a pure function, so ranks that share rank 0's variables share its settings.

mod adjustments;
mod chosen;
mod reader;
#[cfg(test)]
mod tests;
mod values;
mod variables;

pub use chosen::{Settings, Steering};
pub use colltune_planner::Reproducibility;
pub use reader::reproducibility;
pub use variables::{
    ASYNC_PROGRESS, ASYNC_PROGRESS_PIN, BIN, CBWR, DUMP, JOB_LOG, PROFILE, START_SECONDS, STORE, SUMMARY, Variables,
    program_name,
};
