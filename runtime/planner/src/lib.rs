//! Decides which preset each call of a cell runs. It has no MPI, clock or I/O: the engine follows its plans, times the
//! calls and carries times and plans between the ranks.
//!
//! Start at [`Situation::decide`], which says what a call runs before anything has been timed. From that, [`opening`]
//! gives all ranks the same first [`Plan`]. When a plan has run out, the communicator's rank 0 hands the times to its
//! [`Ledger`], and gets the next.

mod borrowing;
mod decision;
mod described;
mod doubt;
mod findings;
mod guess;
mod knowledge;
mod ledger;
mod mix;
mod opening;
mod pinned;
mod plan;
mod planner;
mod policy;
mod racing;
mod report;
mod shortlist;
mod situation;

pub use colltune_tuner::{Pooling, RaceOptions, constants};
pub use decision::{CallTraits, Decision, Ground};
pub use described::{DescribedJob, typical_topology};
pub use doubt::least_sure_first;
pub use findings::Findings;
pub use knowledge::{Knowledge, Merit};
pub use ledger::{Ledger, add_late_trials};
pub use opening::opening;
pub use pinned::pinned_by_host;
pub use plan::{Errand, PLAN_WORDS, Plan};
pub use policy::{PlanningMode, Policy, Reproducibility};
pub use report::{CellReport, CellTraffic, Timing};
pub use shortlist::{Contender, shortlist};
pub use situation::{Abilities, Latitude, Situation};
