//! The engine inside a real MPI program. The exported functions call in here.

mod collectives;
mod constructors;
mod coverage;
mod inputs;
mod lifecycle;
mod outputs;
mod process;
pub mod profile;
mod requests;

pub use collectives::{blocking, nonblocking, persistent};
pub use constructors::{
    Construction, constructed, duplicating, file_closed, freeing, info_given, while_opening_a_file,
};
pub use lifecycle::{before_finalize, initialise, thread_level_shown, variables_hidden_from_intel};
pub use process::Process;
pub use requests::{
    complete, forget_request, has_requests, is_running, keep_arrays, probe, sees_completions, sees_probes, start_all,
};
