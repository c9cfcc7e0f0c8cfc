//! Runs an algorithm for equal blocks on blocks whose sizes only their two ends know.
//!
//! The algorithm's schedule is built for blocks of one *slot*, a word that says where a block lies in scratch space and
//! how long it is. Its copies then move slots, and each of its messages becomes a *bundle*: the lengths of its blocks,
//! then their bytes. That is the two-phase Bruck algorithm of Fan et al., "Optimizing the Bruck Algorithm for
//! Non-uniform All-to-all Communication" (2022), for any algorithm, and with both phases in one message.
//!
//! A long block leaves only a mark in its slot, and goes straight to its rank once the bundles have arrived. The sender
//! alone decides, since hosts let a block be shorter than its room. So one schedule serves all counts.

use crate::{
    algorithm::{Algorithm, Parameters},
    buffer::Buffer,
    builder::SCRATCH_ALIGNMENT,
    bundling::{Bundling, Chore, LENGTH_BYTES, SLOT_BYTES, Slots},
    call::Call,
    cost::{Layer, Model},
    schedule::{Region, Schedule, Step},
    scratch::CallSize,
};
use colltune_tunefmt::{Kind, Shape};
use std::sync::Arc;

/// A longer block takes more of a network's time than the message that bundling would save.
const LONGEST_BUNDLED_BYTES: u64 = 1 << 10;
/// Every slot needs room for the longest block, so large communicators bundle shorter ones to stay near this size.
const AIMED_SCRATCH_BYTES: u64 = 4 << 20;
const LEAST_LIMIT_BYTES: u64 = 64;
/// A host lets the sender of short blocks leave a gatherv or a scatterv before their receiver has come. So there a bundle
/// has at most this many blocks, and stays short enough for every host to send it without waiting.
const ROOTED_SLOTS: u32 = 16;
const LONGEST_ROOTED_BYTES: u64 = 250;
/// The time to enclose, pack, unpack or deliver one short block.
const SLOT_NS: f64 = 3.0;

/// At least the blocks that any rank receives in a whole call and sends in one round, together. It is asked for blocks
/// of one byte.
pub type SlotCount = fn(&CallSize, &Parameters) -> u64;

/// An algorithm for equal blocks, with the one that takes the long blocks straight.
#[derive(Clone, Copy, Debug)]
pub struct Bundler {
    pub(crate) slots_moved: SlotCount,
    pub(crate) straight: &'static Algorithm,
}

/// The collective that does the same with equal blocks.
fn regular_form(kind: Kind) -> Kind {
    match kind {
        Kind::Gatherv => Kind::Gather,
        Kind::Scatterv => Kind::Scatter,
        _ => Kind::Alltoall,
    }
}

impl Bundler {
    /// The call that the algorithm is built for.
    pub(crate) fn call_of_slots<'a>(call: &Call<'a>) -> Call<'a> {
        let (kind, bytes) = (regular_form(call.kind), SLOT_BYTES as u64);
        Call { kind, bytes, in_place: false, send_blocks: &[], receive_blocks: &[], ..*call }
    }

    /// The most blocks that a rank has room for.
    fn rooms(&self, kind: Kind, shape: Shape, p: &Parameters) -> u64 {
        let x = CallSize::new(regular_form(kind), shape, 1);
        (self.slots_moved)(&x, p).saturating_add(x.ranks)
    }

    /// The longest block that is bundled. All ranks get the same answer.
    pub(crate) fn limit(&self, kind: Kind, shape: Shape, p: &Parameters) -> u64 {
        let longest = if kind.has_root() { LONGEST_ROOTED_BYTES } else { LONGEST_BUNDLED_BYTES };
        (AIMED_SCRATCH_BYTES / self.rooms(kind, shape, p)).clamp(LEAST_LIMIT_BYTES, longest)
    }

    /// As [`Algorithm::scratch`].
    pub(crate) fn scratch(&self, algorithm: &Algorithm, x: &CallSize, shape: Shape, p: &Parameters) -> u64 {
        let of_slots = CallSize::new(regular_form(x.kind), shape, SLOT_BYTES as u64);
        let room = self.limit(x.kind, shape, p) + (LENGTH_BYTES + SLOT_BYTES) as u64;
        let parts = [
            (self.straight.scratch)(x, p),
            of_slots.vectors(2),
            (algorithm.scratch)(&of_slots, p),
            self.rooms(x.kind, shape, p).saturating_mul(room),
        ];
        parts.into_iter().fold(0, u64::saturating_add)
    }

    /// As [`Algorithm::cost`], where `m` is the model of the real call.
    pub(crate) fn cost(&self, algorithm: &Algorithm, kind: Kind, shape: Shape, m: &Model, p: &Parameters) -> f64 {
        let is_short = m.block() <= self.limit(kind, shape, p) as f64;
        let bundled = LENGTH_BYTES as f64 + if is_short { m.block() } else { 0.0 };
        let handling = SLOT_NS * self.rooms(kind, shape, p) as f64 + m.copy(2.0 * bundled * m.ranks);
        let straight = if is_short { 0.0 } else { (self.straight.cost)(m, p) };
        let more_bundles =
            if kind.has_root() { (m.ranks / f64::from(ROOTED_SLOTS) - bundles_at_root(m, p)).max(0.0) } else { 0.0 };
        (algorithm.cost)(&m.with_bytes(bundled * m.ranks), p) + m.talk(0.0, more_bundles, 0.0) + handling + straight
    }
}

/// The messages between the root and its children outside its node.
fn bundles_at_root(m: &Model, p: &Parameters) -> f64 {
    Layer::of(p.tree, m).last().map_or(0.0, |top| top.most_children)
}

/// Joins a rank's schedule `of_slots` and the one that would take all blocks `straight`.
pub(crate) fn wrap(call: &Call, limit: u64, of_slots: &Schedule, straight: Schedule) -> Schedule {
    let (slot_call, limit) = (Bundler::call_of_slots(call), limit as usize);
    let start = straight.scratch_bytes.next_multiple_of(SCRATCH_ALIGNMENT) as usize;
    let mut end = start;
    let [input, output, spare] = [slot_call.send_bytes(), slot_call.receive_bytes(), of_slots.scratch_bytes]
        .map(|len| take(&mut end, len as usize));
    let slots = |Region { buffer, offset, len }| {
        let base = match buffer {
            Buffer::Send => input,
            Buffer::Receive => output,
            Buffer::Scratch => spare,
        };
        Slots { start: base + offset as usize, count: (len / SLOT_BYTES as u64) as u32 }
    };
    let room_len = |slots: Slots| slots.count as usize * (LENGTH_BYTES + limit);
    let region =
        |room: usize, slots| Region { buffer: Buffer::Scratch, offset: room as u64, len: room_len(slots) as u64 };

    let sent = slots(slot_call.input());
    let own = match call.kind {
        Kind::Gatherv => (call.rank == call.root).then_some(0),
        _ => Some(call.rank),
    };
    let buffer = if call.in_place && !call.kind.has_root() { Buffer::Receive } else { Buffer::Send };
    let mut due = vec![Chore::Enclose { buffer, slots: sent, own, store: take(&mut end, sent.count as usize * limit) }];

    let most_slots = if call.kind.has_root() { ROOTED_SLOTS } else { u32::MAX };
    let bundles = |region| slots(region).chunks(most_slots);

    // Each round packs its bundles into the same space.
    let space_to_send = |step: &Step| match *step {
        Step::Send { data, .. } => bundles(data).map(|slots| SLOT_BYTES + room_len(slots)).sum(),
        _ => 0,
    };
    let longest = of_slots.rounds().map(|round| round.iter().map(space_to_send).sum()).max().unwrap_or(0);
    let outgoing = take(&mut end, longest);

    let (mut schedule, mut chores) = (Schedule::default(), Vec::new());
    for round in of_slots.rounds() {
        let (mut packed_end, mut afterwards, steps_before) = (outgoing, Vec::new(), schedule.steps.len());
        for step in round {
            match *step {
                Step::Send { to, data } => {
                    for slots in bundles(data) {
                        let room = take(&mut packed_end, SLOT_BYTES + room_len(slots)) + SLOT_BYTES;
                        due.push(Chore::Pack { slots, room });
                        schedule.steps.push(Step::Send { to, data: region(room, slots) });
                    }
                }
                Step::Receive { from, into } => {
                    for slots in bundles(into) {
                        let room = take(&mut end, room_len(slots));
                        afterwards.push(Chore::Unpack { room, slots });
                        schedule.steps.push(Step::Receive { from, into: region(room, slots) });
                    }
                }
                Step::Copy { data, into } => due.push(Chore::Move { from: slots(data), to: slots(into).start }),
                _ => unreachable!("an algorithm that is bundled neither reduces nor publishes"),
            }
        }
        if schedule.steps.len() > steps_before {
            schedule.round_ends.push(schedule.steps.len() as u32);
            chores.push(std::mem::replace(&mut due, afterwards));
        }
    }
    due.push(Chore::Deliver { root: (call.kind == Kind::Scatterv).then_some(call.root) });
    chores.push(due);

    let steps_before = schedule.steps.len() as u32;
    schedule.round_ends.extend(straight.round_ends.iter().map(|end| steps_before + end));
    schedule.steps.extend(straight.steps);
    let bundling = Bundling { limit, start, received: slots(slot_call.output()), chores };
    Schedule { scratch_bytes: end as u64, bundling: Some(Arc::new(bundling)), ..schedule }
}

/// Gives the start of `len` bytes at the `end` of what is in use.
fn take(end: &mut usize, len: usize) -> usize {
    std::mem::replace(end, *end + len)
}
