//! The rules that one schedule must keep, whatever the other ranks do.

use super::{
    case::{Buffers, Case},
    fault::{Fault, Flaw},
};
use colltune_algorithms::{Buffer, Region, Schedule, Step};
use colltune_tunefmt::Kind;

pub fn check(case: &Case, rank: u32, schedule: &Schedule) -> Result<(), Fault> {
    let ends = &schedule.round_ends;
    let covers_all_steps = ends.last().map_or(0, |&end| end as usize) == schedule.steps.len();
    if !covers_all_steps || ends.first() == Some(&0) || !ends.is_sorted_by(|a, b| a < b) {
        return Err(Flaw::Malformed.at(rank, ends));
    }
    let buffers = case.buffers(rank);
    for step in &schedule.steps {
        check_form(case, rank, step)
            .and_then(|()| check_bounds(&buffers, schedule.scratch_bytes, step))
            .map_err(|flaw| flaw.at(rank, step))?;
    }
    schedule.rounds().try_for_each(|round| check_round(round).map_err(|flaw| flaw.at(rank, round)))
}

fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

fn all_differ(mut ranks: Vec<u32>) -> bool {
    ranks.sort_unstable();
    ranks.is_sorted_by(|a, b| a < b)
}

fn check_form(case: &Case, rank: u32, step: &Step) -> Result<(), Flaw> {
    let mut regions = step.reads().chain(step.writes());
    let len = regions.next().expect("every step names a region").len;
    let mut peers = step.readers().iter().copied().chain(step.source());
    let has_readers = !matches!(step, Step::Publish { to, .. } if to.is_empty() || !all_differ(to.to_vec()));
    let may_reduce = case.kind.reduces() || !matches!(step, Step::Reduce { .. } | Step::ReceiveReduce { .. });
    require(regions.all(|region| region.len == len) && (len == 0) == (case.kind == Kind::Barrier), Flaw::Malformed)?;
    require(peers.all(|peer| peer != rank && peer < case.ranks()) && has_readers && may_reduce, Flaw::Malformed)?;
    let overlaps_in_part = |into: Region| step.reads().any(|operand| operand != into && operand.overlaps(into));
    require(!step.writes().is_some_and(overlaps_in_part), Flaw::Hazard)
}

fn check_bounds(Buffers { input, output, unfilled }: &Buffers, scratch_bytes: u64, step: &Step) -> Result<(), Flaw> {
    let scratch = Region::whole(Buffer::Scratch, scratch_bytes);
    let within = |region: Region, spaces: &[Region]| {
        let holds = |space: &Region| space.offset <= region.offset && region.end() <= space.end();
        spaces.iter().any(|space| space.buffer == region.buffer && holds(space))
    };
    let exists = |region| within(region, &[*input, *output, scratch]);
    require(step.reads().chain(step.writes()).all(exists), Flaw::OutOfBounds)?;
    let may_write = |into: Region| within(into, &[*output, scratch]) && !unfilled.iter().any(|gap| gap.overlaps(into));
    require(step.writes().is_none_or(may_write), Flaw::ForbiddenWrite)
}

/// Steps with the same *thread* run in order: the local steps, or one chain. All others may run at once.
struct Access {
    region: Region,
    writes: bool,
    thread: usize,
}

fn check_round(round: &[Step]) -> Result<(), Flaw> {
    let mut accesses = Vec::new();
    let mut last_receive: Option<(&Step, usize)> = None;
    for (index, step) in round.iter().enumerate() {
        let thread = match (step, last_receive) {
            (Step::Copy { .. } | Step::Reduce { .. }, _) => usize::MAX,
            (_, Some((previous, thread))) if step.continues(previous) => thread,
            _ => index,
        };
        if step.source().is_some() {
            last_receive = Some((step, thread));
        }
        accesses.extend(step.reads().map(|region| Access { region, writes: false, thread }));
        accesses.extend(step.writes().map(|region| Access { region, writes: true, thread }));
    }
    accesses.sort_unstable_by_key(|access| (access.region.buffer as usize, access.region.offset));
    for in_one_buffer in accesses.chunk_by(|a, b| a.region.buffer == b.region.buffer) {
        let (mut written, mut touched) = (Reach::default(), Reach::default());
        for access in in_one_buffer {
            let rivals = if access.writes { &touched } else { &written };
            require(rivals.besides(access.thread) <= access.region.offset, Flaw::Hazard)?;
            touched.extend(access);
            if access.writes {
                written.extend(access);
            }
        }
    }
    Ok(())
}

/// The furthest end of the accesses so far, and the furthest of all threads but that one's.
#[derive(Default)]
struct Reach {
    furthest: u64,
    thread: usize,
    of_others: u64,
}

impl Reach {
    fn besides(&self, thread: usize) -> u64 {
        if thread == self.thread { self.of_others } else { self.furthest }
    }

    fn extend(&mut self, access: &Access) {
        let end = access.region.end();
        if end > self.furthest {
            *self = Self { furthest: end, thread: access.thread, of_others: self.besides(access.thread) };
        } else if access.thread != self.thread {
            self.of_others = self.of_others.max(end);
        }
    }
}
