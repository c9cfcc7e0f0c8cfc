//! Which preset each call runs.
//!
//! Every rank keeps the same cells and follows the same plans. Only a communicator's rank 0 has the planners that make
//! the plans, so nothing that a clock or a floating-point unit says can make two ranks disagree.

mod arrivals;
mod batch;
mod cell;
mod cells;
mod choice;
mod planning;
mod rules;
mod stopwatch;

pub use cell::{CallDecision, TimedCall};
pub use cells::CellTable;
pub use choice::BoundPreset;
pub use stopwatch::Stopwatch;
