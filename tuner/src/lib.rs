//! Decides which preset to try next, when to stop and when to look again. It has no MPI, clock or I/O.
//!
//! One [`Race`] serves one cell. Its owner asks for a [`Plan`], runs it, and reports the times:
//!
//! ```
//! use colltune_tuner::{Entrant, Options, Plan, Race};
//!
//! let true_ns = [900, 400, 2500];
//! let mut race = Race::new(vec![Entrant::default(); 3], Options::default(), 64, 1);
//! while let Plan::Trials(trials) = race.next_plan() {
//!     let times: Vec<_> = trials.iter().map(|trial| Some(true_ns[trial.entrant])).collect();
//!     race.report(&times);
//! }
//! assert_eq!(race.leader(), 1);
//! ```

mod drift;
mod guard;
mod neighbours;
mod options;
mod race;
mod runner;

pub use guard::Guard;
pub use neighbours::neighbour_ratio;
pub use options::{Options, Pooling};
pub use race::{MAX_TRIALS, Plan, Race, Trial};
pub use runner::Entrant;
