//! Decides which preset each call of a cell runs. It has no MPI, clock or I/O: the engine follows its plans, times the
//! calls and carries times and plans between the ranks.
//!
//! Start at [`opening`], which every rank calls at a cell's first call, and which gives all of them the same first
//! [`Plan`]. When a plan has run out, the communicator's rank 0 gives the times to the cell's [`Planner`] and asks it for
//! the next. What a process learns that way collects in its [`Ledger`].

mod borrowing;
mod budget;
mod doubt;
mod facts;
mod findings;
mod knowledge;
mod mix;
mod opening;
mod plan;
mod planner;
mod policy;
mod racing;
mod remark;
mod shortlist;
mod situation;
mod watch;

pub use borrowing::Loan;
pub use budget::Overheads;
pub use colltune_tuner::{Pooling, RaceOptions};
pub use doubt::least_sure_first;
pub use facts::{CellFacts, CellTraffic, Timing};
pub use findings::Findings;
pub use knowledge::{Knowledge, Merit, PastTime};
pub use opening::{Opening, opening};
pub use plan::{MAX_TRIALS, PLAN_WORDS, Plan};
pub use planner::{Ledger, Planner};
pub use policy::{PlanningMode, Policy};
pub use remark::{Remark, describe};
pub use shortlist::{Contender, shortlist};
pub use situation::Situation;
