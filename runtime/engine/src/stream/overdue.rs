//! The line by which a rank that has been stuck for minutes says where it is. A late peer is no fault, so it waits on.

use crate::execute::Program;
use crate::job::Job;
use crate::notice;
use crate::waiter::OVERDUE_MINUTES;
use colltune_host::Buffers;

/// `awaited` is a rank of the world.
#[cold]
pub fn report(job: &Job, program: &Program, buffers: &Buffers, awaited: Option<u32>) {
    let (rank, operands) = (job.rank, buffers.operands());
    let (kind, preset) = (operands.kind.name(), program.preset.preset().map_or("", |preset| preset.name));
    let size = if operands.kind.has_size() { format!(" with {} bytes", operands.size) } else { String::new() };
    let peer = awaited.map_or_else(String::new, |peer| format!(" for rank {peer}"));
    notice::print(&format!(
        "rank {rank} has waited {OVERDUE_MINUTES} minutes{peer} in {kind}{size}, preset {preset}; it goes on waiting"
    ));
}
