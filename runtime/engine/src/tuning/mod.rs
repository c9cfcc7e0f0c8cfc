//! Which preset each call runs.
//!
//! Every rank keeps the same cells and follows the same plans. Only a communicator's rank 0 makes the plans, so nothing
//! that a clock or a floating-point unit says can make two ranks disagree. When a plan has run out, its readings go to
//! rank 0 and the next plan comes back, while the cell carries on.

mod batch;
mod cell;
mod choice;
mod course;
mod on_board;
mod round;
mod steering;
mod stopwatch;
mod table;
mod turns;

pub use cell::{Assignment, CallFacts};
pub use choice::{BoundPreset, traits_of};
pub use steering::{LaneSteering, LaneWork};
pub use stopwatch::Stopwatch;
