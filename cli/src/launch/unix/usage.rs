//! What the processes that this one has waited for have used.

use nix::sys::resource::{UsageWho, getrusage};

/// Their page faults, and the most resident bytes of any one.
pub fn of_ended_children() -> Option<(u64, u64)> {
    const UNIT_OF_PEAK: u64 = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    Some(((usage.minor_page_faults() + usage.major_page_faults()) as u64, usage.max_rss() as u64 * UNIT_OF_PEAK))
}
