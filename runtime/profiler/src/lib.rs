//! Records where a rank's time in MPI goes, in memory that does not grow with the run.
//!
//! [`start`] begins a profile of a [`ProfiledJob`]. The exported functions then wrap their calls in [`record()`] and its
//! kin. [`finish`] gives each rank's [`Records`], which merge into the profile.

mod accounts;
mod event;
mod gather;
mod job;
mod phases;
mod profiler;
mod record;
mod recorder;
mod samples;
mod sites;
mod transfers;

pub use event::{Event, Function};
pub use gather::{Records, finish};
pub use job::{CommIdentity, Members, ProfiledJob};
pub use profiler::{is_on, start};
pub use record::{
    control, freeing, note_cancel, note_freed_request, note_persistent, record, record_completion, record_start,
};
