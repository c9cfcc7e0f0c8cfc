//! The planner's decisions, on a made-up engine with made-up times.

mod borrowing;
mod budget;
mod decision;
mod guard;
mod job;
mod knowledge;
mod mixed_sizes;
