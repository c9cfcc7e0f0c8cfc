//! Turns any schedule into one for `MPI_IN_PLACE`.
//!
//! A read of Send goes to the same input in Receive, unless those bytes may have been overwritten by then. Such reads
//! go to a copy that a new first round saves in scratch space.

use crate::{
    builder::SCRATCH_ALIGNMENT,
    call::Call,
    schedule::{Buffer, Region, Schedule, Step},
};
use colltune_tunefmt::Kind;

pub fn rewrite(schedule: Schedule, call: &Call) -> Schedule {
    use Kind::*;
    match call.kind {
        Barrier | Bcast => schedule,
        kind if kind.is_neighborhood() => schedule,
        Gather | Gatherv | Reduce | Scatter | Scatterv if call.rank != call.root => schedule,
        // The root's own block stays where it is.
        Scatter | Scatterv => without(schedule, |step| step.writes().is_some_and(|to| to.buffer == Buffer::Receive)),
        Allgather | Gather => alias(schedule, call.bytes * u64::from(call.rank)),
        Allgatherv | Gatherv => alias(schedule, call.receive_blocks[..call.rank as usize].iter().sum()),
        _ => alias(schedule, 0),
    }
}

/// Moves the reads of Send to Receive, where the input starts at `input_offset`.
fn alias(mut schedule: Schedule, input_offset: u64) -> Schedule {
    let aliased = |region: Region| Region { buffer: Buffer::Receive, offset: region.offset + input_offset, ..region };
    let writes = Writes::new(&schedule, aliased);
    let mut too_late = Vec::new();
    let mut round = 0;
    for (index, step) in schedule.steps.iter_mut().enumerate() {
        round += usize::from(index == schedule.round_ends[round] as usize);
        for operand in operands(step).filter(|operand| operand.buffer == Buffer::Send) {
            if writes.clobber(aliased(*operand), round, index) {
                too_late.push(operand);
            } else {
                *operand = aliased(*operand);
            }
        }
    }
    let start = too_late.iter().map(|operand| operand.offset).min();
    if let Some((start, end)) = start.zip(too_late.iter().map(|operand| operand.end()).max()) {
        let offset = schedule.scratch_bytes.next_multiple_of(SCRATCH_ALIGNMENT);
        let saved = Region { buffer: Buffer::Scratch, offset, len: end - start };
        for operand in too_late {
            *operand = saved.part(operand.offset - start, operand.len);
        }
        schedule.scratch_bytes = saved.end();
        schedule.steps.insert(0, Step::Copy { data: aliased(Region { offset: start, ..saved }), into: saved });
        schedule.round_ends.insert(0, 0);
        schedule.round_ends.iter_mut().for_each(|end| *end += 1);
    }
    without(schedule, |step| matches!(step, Step::Copy { data, into } if data == into))
}

fn operands(step: &mut Step) -> impl Iterator<Item = &mut Region> {
    let operands = match step {
        Step::Send { data, .. } | Step::Publish { data, .. } | Step::Copy { data, .. } => [Some(data), None],
        Step::Receive { .. } => [None, None],
        Step::ReceiveReduce { with, .. } => [Some(with), None],
        Step::Reduce { left, right, .. } => [Some(left), Some(right)],
    };
    operands.into_iter().flatten()
}

fn without(mut schedule: Schedule, unwanted: impl Fn(&Step) -> bool) -> Schedule {
    let (mut start, mut kept) = (0, 0);
    schedule.round_ends.retain_mut(|end| {
        let wanted = schedule.steps[start..*end as usize].iter().filter(|step| !unwanted(step)).count() as u32;
        start = *end as usize;
        kept += wanted;
        *end = kept;
        wanted > 0
    });
    schedule.steps.retain(|step| !unwanted(step));
    schedule
}

struct Write {
    region: Region,
    round: usize,
    step: usize,
    /// The furthest end of this write and those sorted before it.
    reach: u64,
}

/// The writes that change Receive, sorted by offset.
struct Writes(Vec<Write>);

impl Writes {
    fn new(schedule: &Schedule, aliased: impl Fn(Region) -> Region) -> Self {
        let mut writes = Vec::new();
        let mut index = 0;
        for (round, steps) in schedule.rounds().enumerate() {
            for (at, step) in steps.iter().enumerate() {
                let is_idle =
                    matches!(*step, Step::Copy { data, into } if data.buffer == Buffer::Send && aliased(data) == into);
                // A chain's first step stands for the rest, which run after it.
                let is_chained = at > 0 && step.continues(&steps[at - 1]);
                let region = step.writes().filter(|into| into.buffer == Buffer::Receive && !is_idle && !is_chained);
                writes.extend(region.map(|region| Write { region, round, step: index, reach: 0 }));
                index += 1;
            }
        }
        writes.sort_unstable_by_key(|write| write.region.offset);
        let mut reach = 0;
        for write in &mut writes {
            reach = write.region.end().max(reach);
            write.reach = reach;
        }
        Self(writes)
    }

    /// Whether `read` may have changed before the step numbered `step` is done with it.
    fn clobber(&self, read: Region, round: usize, step: usize) -> bool {
        let before_its_end = &self.0[..self.0.partition_point(|write| write.region.offset < read.end())];
        let mut near = before_its_end.iter().rev().take_while(|write| write.reach > read.offset);
        near.any(|write| {
            write.round <= round && write.region.overlaps(read) && (write.step, write.region) != (step, read)
        })
    }
}
