//! The requests that colltune has to recognise when the application hands them back, and the calls that take them.

mod completion;
mod persistent;
mod table;

pub use completion::{complete, is_running, probe, sees_completions, sees_probes};
pub use persistent::{forget_request, start_all};
pub(super) use table::{free_spare_requests, open_persistent, open_request, watch, watch_duplicate};
pub use table::{has_requests, keep_arrays};
