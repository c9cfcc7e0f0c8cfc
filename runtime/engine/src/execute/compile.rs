//! Turns a preset's schedule into a program.
//!
//! Real programs change their counts from call to call, so a program is made for all sizes where that can be done: the
//! schedule is built once with made-up sizes, and if each step takes whole blocks, the real sizes are filled in as it runs.
//! Only a schedule that cuts blocks up is made for one size.

use super::program::{FarSend, Local, NearSend, Program, Protocol, Receive, Round, Way};
use crate::group::Group;
use colltune_algorithms::{Buffer, Call, Neighbors, Order, Preset, Region, Schedule, Step};
use colltune_host::{BufferPart, Buffers, Needs, Operands, Portion, RECEIVE, SCRATCH, SEND};
use colltune_shm::Route;
use colltune_tunefmt::{Kind, SizeClass};
use rustc_hash::{FxHashMap, FxHashSet};

const ALIGNMENT: u64 = 64;
/// Shorter messages go by point-to-point calls even in a one-sided preset, since its handshake would cost more.
const LEAST_ONE_SIDED: u64 = 4096;
/// The handshake also keeps a root until its readers have come, where hosts let it leave up to this length.
const MOST_EAGER_BYTES: u64 = 256 << 10;
/// A single-copy preset sends messages up to this length as a ring preset would.
const WHOLE_BYTES_BESIDE_SINGLE_COPIES: usize = 8 << 10;
/// The most that a call posts ahead of its turn. Beyond it, a handshake is short beside its message.
const MOST_EARLY_BYTES: u64 = 256 << 10;
/// With larger totals, a schedule for made-up blocks may be far longer than the real one, and building matters less.
const MOST_BYTES_FOR_ANY_BLOCKS: u64 = 64 << 10;

/// What a program is made for, besides a call's operands.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub preset: &'static Preset,
    pub protocol: Protocol,
    pub group: &'a Group,
    pub neighbors: Option<&'a Neighbors>,
}

/// The sizes that a schedule is built for.
struct Sizes {
    size: u64,
    /// Of the send and the receive buffer's listed blocks.
    lens: [Vec<u64>; 2],
}

/// A program for this very call.
pub fn for_these_sizes(target: Target<'_>, buffers: &Buffers) -> Program {
    let lens = [SEND, RECEIVE].map(|buffer| buffers.nominal_lens(buffer).to_vec());
    let sizes = Sizes { size: buffers.operands().size, lens };
    Compiler::new(target, buffers.operands(), &sizes, 1).finish().0
}

/// A program for every call of the size class that differs from this one only in its counts, if there can be one.
pub fn for_any_sizes(target: Target<'_>, buffers: &Buffers) -> Option<Program> {
    let operands = buffers.operands();
    if target.protocol == Protocol::OneSided {
        return None;
    }
    // At least the largest size of the class, so that a schedule that would cut any of them up cuts this one.
    let unit = operands.reduction.map_or(1, |reduction| reduction.unit());
    let made_up = SizeClass::of(operands.size).max_bytes().max(1).checked_next_multiple_of(ALIGNMENT * unit)?;
    if !operands.is_listed {
        let sizes = Sizes { size: if operands.size == 0 { 0 } else { made_up }, lens: Default::default() };
        let (mut program, outcome) = Compiler::new(target, operands, &sizes, made_up).finish();
        program.needs.scales = true;
        return if outcome.has_only_multiples { Some(program) } else { None };
    }
    let takes_any_blocks = match operands.kind {
        Kind::Allgatherv => operands.size <= MOST_BYTES_FOR_ANY_BLOCKS,
        Kind::ReduceScatter => operands.size <= MOST_BYTES_FOR_ANY_BLOCKS && !operands.in_place,
        Kind::Alltoallv | Kind::Alltoallw => !operands.in_place,
        kind => !kind.has_size(),
    };
    if !takes_any_blocks {
        return None;
    }
    let lens = [SEND, RECEIVE].map(|buffer| vec![made_up; buffers.nominal_lens(buffer).len()]);
    let sizes = Sizes { size: if operands.size == 0 { 0 } else { made_up * u64::from(target.group.ranks()) }, lens };
    let (mut program, outcome) = Compiler::new(target, operands, &sizes, 1).finish();
    program.skips_empty_blocks = !operands.kind.is_neighborhood();
    // The room for bundles does not depend on the counts.
    if outcome.has_only_blocks && (program.needs.scratch == 0 || program.bundling.is_some()) {
        Some(program)
    } else {
        None
    }
}

/// What a schedule's regions turned out to be.
struct Regions {
    has_only_multiples: bool,
    has_only_blocks: bool,
}

struct Compiler<'a> {
    target: Target<'a>,
    operands: &'a Operands,
    sizes: &'a Sizes,
    /// Where each listed block ends in its dense buffer.
    ends: [Vec<u64>; 2],
    /// The bytes that one unit of a scaled portion stands for.
    scale: u64,
    scratch_in_use: u64,
    scratch_bytes: u64,
    needs: Needs,
    regions: Regions,
    has_far_steps: bool,
    /// By writer: the early receives that no round has yet, each with its place among them and its landing.
    early: FxHashMap<u32, (usize, BufferPart)>,
}

impl<'a> Compiler<'a> {
    fn new(target: Target<'a>, operands: &'a Operands, sizes: &'a Sizes, scale: u64) -> Self {
        let mut ends = sizes.lens.clone();
        for ends in &mut ends {
            for block in 1..ends.len() {
                ends[block] += ends[block - 1];
            }
        }
        let is_composition = !target.preset.transport.has_schedule();
        let dense = operands.reduction.is_some() || target.protocol == Protocol::OneSided || is_composition;
        Self {
            target,
            operands,
            sizes,
            ends,
            scale,
            scratch_in_use: 0,
            scratch_bytes: 0,
            needs: Needs { dense, ..Needs::default() },
            regions: Regions { has_only_multiples: true, has_only_blocks: true },
            has_far_steps: is_composition,
            early: FxHashMap::default(),
        }
    }

    fn schedule(&self) -> Schedule {
        let Operands { kind, root, in_place, reduction, .. } = *self.operands;
        let (rank, [sent, received]) = (self.target.group.rank, &self.sizes.lens);
        // The lengths for each rank, where the call has only one list of them.
        let (send_blocks, receive_blocks) = match kind {
            Kind::Alltoallv | Kind::Alltoallw if in_place => (received, received),
            Kind::ReduceScatter if !in_place => (sent, sent),
            _ => (sent, received),
        };
        let bytes = match kind {
            Kind::Gatherv => sent.first().unwrap_or_else(|| &received[rank as usize]),
            Kind::Scatterv => received.first().unwrap_or_else(|| &sent[rank as usize]),
            _ => &self.sizes.size,
        };
        self.target.preset.schedule(&Call {
            kind,
            rank,
            topology: &self.target.group.topology,
            root,
            bytes: *bytes,
            // Programs pass one record as several elements, so a user's operation gets the vector uncut.
            unit: reduction.map_or(1, |it| {
                if it.is_builtin() || kind == Kind::ReduceScatter { it.unit() } else { *bytes.max(&1) }
            }),
            in_place,
            send_blocks,
            receive_blocks,
            neighbors: self.target.neighbors,
        })
    }

    fn finish(mut self) -> (Program, Regions) {
        let schedule = self.schedule();
        (self.scratch_in_use, self.scratch_bytes) = (schedule.scratch_bytes, schedule.scratch_bytes);
        let early_receives = self.early_receives(&schedule);
        let rounds: Vec<Round> = schedule.rounds().map(|steps| self.round(steps)).collect();
        let (route, host_from) = match self.target.protocol {
            Protocol::Shared { route, host_from } => (route, host_from),
            _ => (Route::Ring(0), usize::MAX),
        };
        let kind = self.operands.kind;
        let program = Program {
            preset: self.target.preset.id,
            is_near: !self.has_far_steps && rounds.iter().all(|round| round.is_near),
            rounds,
            early_receives,
            needs: Needs { scratch: self.scratch_bytes.div_ceil(self.scale) as usize, ..self.needs },
            route,
            host_from,
            whole_bytes: if let Route::Ring(chunk) = route { chunk } else { WHOLE_BYTES_BESIDE_SINGLE_COPIES },
            calls_host: self.has_far_steps || host_from != usize::MAX,
            has_far_steps: self.has_far_steps,
            skips_empty_blocks: false,
            allows_short_messages: !kind.has_size() || matches!(kind, Kind::Allgatherv | Kind::Scatter),
            steps: schedule.steps.len() + schedule.bundling.as_ref().map_or(0, |bundling| bundling.chore_count()),
            bundling: schedule.bundling,
        };
        (program, self.regions)
    }

    /// A message from the host that is to be reduced needs a landing anyway. With one of its own, it need not await its
    /// turn, unless an earlier one has the same writer.
    fn early_receives(&mut self, schedule: &Schedule) -> Vec<(u32, BufferPart)> {
        let (mut receives, mut writers, mut room) = (Vec::new(), FxHashSet::default(), MOST_EARLY_BYTES);
        for step in schedule.steps.iter().filter(|step| step.source().is_some_and(|from| writers.insert(from))) {
            if let Step::ReceiveReduce { from, into, .. } = *step
                && self.way_to(from, into.len) == Way::PointToPoint
                && let Some(left) = room.checked_sub(into.len.next_multiple_of(ALIGNMENT.max(self.scale)))
            {
                let landing = self.scratch(into.len);
                self.early.insert(from, (receives.len(), landing));
                receives.push((from, landing));
                room = left;
            }
        }
        receives
    }

    fn scratch(&mut self, len: u64) -> BufferPart {
        let offset = self.scratch_in_use.next_multiple_of(ALIGNMENT.max(self.scale));
        self.scratch_in_use = offset + len;
        self.scratch_bytes = self.scratch_bytes.max(self.scratch_in_use);
        self.part(Region { buffer: Buffer::Scratch, offset, len })
    }

    fn part(&mut self, region: Region) -> BufferPart {
        let buffer = match region.buffer {
            Buffer::Send => SEND,
            Buffer::Receive => RECEIVE,
            Buffer::Scratch => SCRATCH,
        };
        if self.operands.is_listed && buffer != SCRATCH {
            let block = self.ends[buffer].partition_point(|&end| end <= region.offset);
            let (end, len) = (self.ends[buffer][block], self.sizes.lens[buffer][block]);
            let offset = region.offset - (end - len);
            if (offset, region.len) == (0, len) {
                return BufferPart { buffer, portion: Portion::Block(block as u32) };
            }
            self.regions.has_only_blocks = false;
            if region.end() <= end {
                self.needs.splits_blocks[buffer] = true;
                let (offset, len) = (offset as usize, region.len as usize);
                return BufferPart { buffer, portion: Portion::InBlock { block: block as u32, offset, len } };
            }
            self.needs.spans_blocks[buffer] = true;
        }
        self.regions.has_only_multiples &=
            region.offset.is_multiple_of(self.scale) && region.len.is_multiple_of(self.scale);
        let (offset, len) = ((region.offset / self.scale) as usize, (region.len / self.scale) as usize);
        BufferPart { buffer, portion: Portion::Scaled { offset, len } }
    }

    fn way_to(&mut self, rank: u32, len: u64) -> Way {
        let least_one_sided = if self.operands.kind.has_root() { MOST_EAGER_BYTES + 1 } else { LEAST_ONE_SIDED };
        let way = match (self.target.protocol, self.target.group.position_of(rank)) {
            (Protocol::Shared { .. }, Some(position)) => return Way::Near(position),
            (Protocol::OneSided, _) if len >= least_one_sided => Way::OneSided,
            _ => Way::PointToPoint,
        };
        self.has_far_steps = true;
        way
    }

    fn round(&mut self, steps: &[Step]) -> Round {
        let (mut round, scratch_in_use) = (Round::default(), self.scratch_in_use);
        let mut previous_receive = None;
        for step in steps {
            match *step {
                Step::Send { data, .. } | Step::Publish { data, .. } => self.send(step.readers(), data, &mut round),
                Step::Receive { from, into } => self.receive(from, into, None, false, &mut round),
                Step::ReceiveReduce { from, into, with, order } => {
                    let is_chained = previous_receive.is_some_and(|previous| step.continues(previous));
                    let with = (self.part(with), order == Order::IncomingLeft);
                    self.receive(from, into, Some(with), is_chained, &mut round);
                }
                Step::Copy { data, into } => {
                    round.locals.push(Local { left: self.part(data), right: None, into: self.part(into) });
                }
                Step::Reduce { left, right, into } => {
                    let (left, right) = (self.part(left), Some(self.part(right)));
                    round.locals.push(Local { left, right, into: self.part(into) });
                }
            }
            if step.source().is_some() {
                previous_receive = Some(step);
            }
        }
        self.scratch_in_use = scratch_in_use;
        note_repeated_peers(&mut round);
        // A program may have a round for each rank.
        round.far_sends.shrink_to_fit();
        round.near_sends.shrink_to_fit();
        round.receives.shrink_to_fit();
        round.locals.shrink_to_fit();
        let is_near = |step: &Receive| matches!(step.way, Way::Near(_));
        round.is_near =
            !self.target.preset.bundles() && round.far_sends.is_empty() && round.receives.iter().all(is_near);
        round
    }

    fn send(&mut self, readers: &[u32], region: Region, round: &mut Round) {
        let (data, mut near) = (self.part(region), Vec::new());
        for &to in readers {
            match self.way_to(to, region.len) {
                Way::Near(position) => near.push(position),
                way => round.far_sends.push(FarSend { to, data, is_one_sided: way == Way::OneSided }),
            }
        }
        if !near.is_empty() {
            round.near_sends.push(NearSend { readers: near.into(), data, repeats_a_reader: false });
        }
    }

    fn receive(
        &mut self,
        from: u32,
        region: Region,
        with: Option<(BufferPart, bool)>,
        is_chained: bool,
        round: &mut Round,
    ) {
        let (into, way) = (self.part(region), self.way_to(from, region.len));
        let streams = self.operands.reduction.is_some_and(|reduction| reduction.streaming_kernel().is_some());
        let (early, mut landing) = self.early.remove(&from).unzip();
        if with.is_some() && early.is_none() && !(streams && matches!(way, Way::Near(_))) {
            // The steps of a chain take turns, so they can share one landing.
            let shared = match round.receives.last() {
                Some(previous) if is_chained => previous.landing,
                _ => None,
            };
            landing = Some(shared.unwrap_or_else(|| self.scratch(region.len)));
        }
        round.receives.push(Receive { from, way, into, with, landing, early, is_chained, follows: None });
    }
}

/// Messages between two ranks match in order, so those of one round must not overtake each other.
fn note_repeated_peers(round: &mut Round) {
    if round.near_sends.len() > 1 {
        let mut readers = FxHashSet::default();
        for send in &mut round.near_sends {
            for &reader in &send.readers {
                send.repeats_a_reader |= !readers.insert(reader);
            }
        }
    }
    if round.receives.len() > 1 {
        let mut latest = FxHashMap::default();
        for (index, receive) in round.receives.iter_mut().enumerate() {
            receive.follows = latest.insert(receive.from, index);
        }
    }
}
