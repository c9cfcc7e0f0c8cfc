//! Runs the real engine and tuner for all the ranks of a job in one process, with no MPI, on a virtual clock.
//!
//! Start at [`run`], which takes a [`JobSpec`] and a program that every [`SimulatedRank`] runs. It checks each call's
//! result, and that all ranks serve the call with the same preset. `docs/simulation.md` says what is simulated and what
//! is not.
//!
//! ```
//! use colltune_simulation::{CallSpec, JobSpec, run};
//! use colltune_tunefmt::Kind;
//!
//! let job = JobSpec::new(&[3, 2], 7).with("I_MPI_ADJUST_ALLREDUCE", "ring");
//! let record = run(job, |rank| _ = rank.call(&rank.world(), CallSpec::new(Kind::Allreduce, 800))).unwrap();
//! assert_eq!(record.calls.len(), 5);
//! assert!(record.calls.iter().all(|call| call.preset.name == "ring"));
//! ```
//!
//! The modules depend one way, from the top of this table down:
//!
//! | Module | Job |
//! | --- | --- |
//! | `launch` | Starts the ranks, and resumes one at a time until the job ends |
//! | `lone_rank` | One rank of a job that is too large to run, for measuring its set-up |
//! | `rank`, `helper` | The MPI that a simulated program calls, and the thread that works beside it |
//! | `invocation`, `host` | The engine's two views of the world: `Invocation` and `Outside` |
//! | `payload` | A call's buffers, and what they must hold afterwards |
//! | `world`, `network`, `scheduler`, `trace` | What the ranks share: messages, time, and the record of their calls |
//! | `job_spec`, `call_spec`, `comm`, `seeds`, `fiber` | Descriptions, chance, and the coroutine that a rank runs on |

mod call_spec;
mod comm;
mod fiber;
mod helper;
mod host;
mod invocation;
mod job_spec;
mod launch;
mod lone_rank;
mod network;
mod payload;
mod rank;
mod scheduler;
mod seeds;
mod trace;
mod world;

pub use call_spec::CallSpec;
pub use comm::SimulatedComm;
pub use job_spec::JobSpec;
pub use launch::{JobFailure, JobRecord, run};
pub use lone_rank::{LoneCall, LoneRank};
pub use rank::{RequestId, SimulatedRank};
pub use seeds::{for_seeds, mix};
pub use trace::TracedCall;
