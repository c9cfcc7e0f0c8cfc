//! Records where a rank's time in MPI goes, in memory that does not grow with the run.

mod accounts;
mod event;
mod gather;
mod phases;
mod profiler;
mod record;
mod recorder;
mod samples;

pub use colltune_tunefmt::profile::Family;
pub use event::{Event, Function};
pub(super) use gather::finish;
pub(super) use profiler::start;
pub use profiler::{is_all_there_is_to_do, is_on};
pub use record::{
    control, freeing, note_cancel, note_freed_request, note_persistent, record, record_completion, record_start,
};
