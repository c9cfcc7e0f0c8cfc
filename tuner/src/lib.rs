//! The statistics of tuning: what to expect of a preset, which one to try next, when to stop and when to look again.
//! It has no MPI, clock or I/O, and knows presets only as numbers.
//!
//! | Part | Question |
//! | --- | --- |
//! | [`Experience`] and [`Forecast`] | What do other sizes and shapes say of this cell, and how sure is that? |
//! | [`Race`] | Which trials are worth their cost, and who leads? |
//! | [`Guard`] | Is the program quicker with the winner than with `native`? |
//! | [`constants`] | Which numbers steer all of that, and why? |
//!
//! Start at the race. Its owner asks for a batch of trials, runs them and records their times:
//!
//! ```
//! use colltune_tuner::{Expectation, NextBatch, Purpose, Race, RaceOptions, Stakes};
//!
//! let true_ns = [900, 400, 2500];
//! let mut race = Race::new(vec![Expectation::default(); 3], Purpose::LaterRuns, RaceOptions::default(), 64, 1);
//! while let NextBatch::Trials(candidates) = race.next_batch(Stakes::default()) {
//!     for candidate in candidates {
//!         race.record(candidate, Some(true_ns[candidate]));
//!     }
//! }
//! assert_eq!(race.leader(), Some(1));
//! ```

pub mod constants;
mod distance;
mod experience;
mod forecast;
mod guard;
mod options;
mod race;
mod score;
mod standing;

pub use distance::{cell_distance, shape_distance};
pub use experience::Experience;
pub use forecast::{Expectation, Forecast};
pub use guard::Guard;
pub use options::{Pooling, RaceOptions};
pub use race::{NextBatch, Purpose, Race, Stakes};
pub use score::Score;
