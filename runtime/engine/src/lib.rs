//! Chooses a preset for each of a program's collectives, runs it, and times it.
//!
//! Start at [`calls::blocking`], which follows one call from its communicator to its result. `docs/architecture.md` has a
//! picture and a glossary. The modules depend one way, from the top of this table down:
//!
//! | Module | Job |
//! | --- | --- |
//! | [`hosted`] | The engine inside a real MPI program: start-up, files, requests, constructors, helper threads, profiles |
//! | [`calls`], `bookends` | Blocking, non-blocking and persistent collectives; tuning's start and end |
//! | `registry`, `slot`, `dormancy`, `communicator`, `persistent_call` | From a handle to a communicator's state |
//! | `tuning` | Cells: which preset a call runs, and how the ranks agree on plans |
//! | `tree` | Tuning's own messages across nodes |
//! | `peers`, `lineage`, `call_log` | A communicator's ranks, what it inherits, and what each rank has called |
//! | `stream`, `waiter` | Runs a communicator's calls in order, and waits |
//! | `execute` | Turns schedules into programs, and steps through them |
//! | `job`, `agenda`, `tags`, `group`, `key`, `machine`, `settings`, `mail`, `clock`, `results`, `readings` | What a rank's communicators share |
//!
//! Only `hosted` knows that there is a real MPI. The rest reaches the world through [`colltune_host::Outside`] and
//! [`colltune_host::Invocation`], and shares nothing between jobs but a pool of scratch memory and the list of notices, so the tests run hundreds of ranks of it in one process.
//!
//! Whatever decides a call's preset is the same on all of its ranks. State that breaks this rule says so.

mod agenda;
mod bookends;
mod call_log;
pub mod calls;
mod clock;
mod communicator;
mod dormancy;
mod execute;
mod gpu_census;
mod group;
pub mod hosted;
mod job;
mod key;
mod lineage;
mod locks;
mod machine;
mod mail;
mod notice;
mod peers;
mod persistent_call;
mod readings;
mod registry;
mod results;
mod settings;
mod slot;
mod stream;
mod tags;
mod tree;
mod tuning;
mod waiter;

pub use agenda::HostAccess;
pub use bookends::{begin_tuning, end_tuning};
pub use job::Job;
pub use key::Key;
pub use lineage::{Lineage, TopologyFacts};
pub use machine::Machine;
pub use registry::Registry;
pub use results::Harvest;
pub use settings::{Settings, Variables};
pub use slot::Slot;
pub use stream::Task;
pub use tuning::Stopwatch;
pub use waiter::Waiter;
