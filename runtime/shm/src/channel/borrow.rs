//! The reader's side of a single copy.

use super::message::{Incoming, Share};
use super::sink::Sink;
use crate::data::Data;
use crate::mailbox::loan::{BufferLoan, Offer};
use crate::node::{Node, lock};
use crate::remote;
use crate::scratch::Scratch;
use crate::span::Span;
use colltune_platform::ProcessId;
use std::sync::atomic::AtomicU64;

/// Long enough to be worth a system call, and short enough to stay in the second-level cache until it is reduced.
const REDUCED_PIECE: usize = 128 << 10;
/// A pushed piece lies in the writer's cache, and the last one is waited for. Over few pieces, that costs more than it gains.
const LEAST_HELPED_REDUCTION: usize = 8 * REDUCED_PIECE;
/// One being reduced, and one for each side to fill.
const SLOTS: usize = 3;

/// What one poll of a single copy achieved.
pub enum CopyProgress {
    Stalled,
    Moved,
    /// The writer's buffer is not needed any more. What has not been received must come through shared memory.
    Ended {
        has_failed: bool,
    },
}

/// A message as its writer has announced it.
pub struct Lent {
    pub node: &'static Node,
    pub process: ProcessId,
    pub loan: BufferLoan<'static, AtomicU64>,
    pub stamp: u64,
    pub len: usize,
    pub piece: usize,
    /// None if only the writer can copy it.
    pub address: Option<u64>,
}

/// The slots in which pieces wait to be reduced. One message of a channel has them at a time, so that memory is bounded.
#[derive(Default)]
pub struct ReductionSlots(Option<Scratch>);

impl Drop for ReductionSlots {
    fn drop(&mut self) {
        // A writer may still be pushing into it.
        std::mem::forget(self.0.take());
    }
}

impl Lent {
    /// # Safety
    /// Once this has been called, the writer may write `into` until it says that the copy has ended.
    pub unsafe fn copy(&self, state: &mut Incoming, into: Data<'_>, is_idle: bool) -> CopyProgress {
        let (into, pieces) = (into.slice(0, self.len), self.len.div_ceil(self.piece));
        if into.dense().is_none() && (self.address.is_none() || !remote::is_worth_copying_once(into)) {
            return CopyProgress::Ended { has_failed: false };
        }
        let share = state.share.get_or_insert_with(|| {
            self.loan.begin(pieces);
            if let Some(span) = into.dense() {
                self.loan.make_offer(self.stamp, Offer { address: span.address() as u64, piece: self.piece, slots: 0 });
            }
            Share::default()
        });
        let (pushes, has_push_failed) = self.loan.pushes();
        if has_push_failed {
            self.give_up(share, pieces);
        }
        if share.claimed + pushes == pieces {
            state.received = if share.has_failed { 0 } else { self.len };
            return CopyProgress::Ended { has_failed: share.has_failed };
        }
        if !is_idle || self.address.is_none() || self.loan.claim().is_none() {
            return CopyProgress::Stalled;
        }
        let offset = share.claimed * self.piece;
        share.claimed += 1;
        if !self.pull(offset, into.slice(offset, self.piece.min(self.len - offset))) {
            self.give_up(share, pieces);
        }
        CopyProgress::Moved
    }

    /// While this rank reduces one piece, an idle writer pushes the next.
    pub fn reduce(
        &self,
        state: &mut Incoming,
        sink: &Sink<'_>,
        ready: usize,
        window: &mut ReductionSlots,
    ) -> CopyProgress {
        if self.address.is_none() {
            return CopyProgress::Ended { has_failed: false };
        }
        if state.share.is_none() {
            if self.len.min(state.received + REDUCED_PIECE) > ready {
                return CopyProgress::Stalled;
            }
            if window.0.is_some() || state.received > 0 || self.len < LEAST_HELPED_REDUCTION {
                return self.reduce_alone(state, sink);
            }
            let address = window.0.insert(take_bounce(self.node)).span().address() as u64;
            self.loan.begin(SLOTS);
            self.loan.make_offer(self.stamp, Offer { address, piece: REDUCED_PIECE, slots: SLOTS });
            state.share = Some(Share::default());
        }
        let (Some(share), Some(slots)) = (&mut state.share, &window.0) else { unreachable!("a share has the window") };
        let step = self.reduce_with_help(&mut state.received, share, sink, ready, slots.span());
        if matches!(step, CopyProgress::Ended { .. }) {
            *lock(&self.node.idle_bounce) = window.0.take();
        }
        step
    }

    fn reduce_alone(&self, state: &mut Incoming, sink: &Sink<'_>) -> CopyProgress {
        let bounce = take_bounce(self.node);
        let slot = bounce.span().slice(0, REDUCED_PIECE.min(self.len - state.received));
        let has_failed = !self.pull(state.received, slot.into());
        if !has_failed {
            sink.accept(state.received, slot);
            state.received += slot.len();
        }
        *lock(&self.node.idle_bounce) = Some(bounce);
        if has_failed || state.received == self.len { CopyProgress::Ended { has_failed } } else { CopyProgress::Moved }
    }

    fn reduce_with_help(
        &self,
        received: &mut usize,
        share: &mut Share,
        sink: &Sink<'_>,
        ready: usize,
        slots: Span<'_>,
    ) -> CopyProgress {
        let (piece, pieces) = (REDUCED_PIECE, self.len.div_ceil(REDUCED_PIECE));
        let slot = |index: usize| slots.slice(index % SLOTS * piece, piece.min(self.len - index * piece));
        let bit = |index: usize| 1 << (index % SLOTS);
        let (pushes, has_push_failed) = self.loan.pushes();
        if has_push_failed {
            self.give_up(share, pieces);
        }
        if share.has_failed {
            let has_ended = share.claimed + pushes == pieces;
            return if has_ended { CopyProgress::Ended { has_failed: true } } else { CopyProgress::Stalled };
        }
        // The writer pushes in order, so a next piece that this side has not filled is the first push not yet taken.
        let next = *received / piece;
        let is_own = share.filled & bit(next) != 0;
        if (is_own || pushes > share.pushes_taken) && *received + slot(next).len() <= ready {
            sink.accept(*received, slot(next));
            *received += slot(next).len();
            share.filled &= !bit(next);
            share.pushes_taken += usize::from(!is_own);
            self.loan.set_limit(pieces.min(next + 1 + SLOTS));
            return if *received == self.len { CopyProgress::Ended { has_failed: false } } else { CopyProgress::Moved };
        }
        let Some(index) = self.loan.claim() else { return CopyProgress::Stalled };
        share.claimed += 1;
        share.filled |= bit(index);
        if !self.pull(index * piece, slot(index).into()) {
            self.give_up(share, pieces);
        }
        CopyProgress::Moved
    }

    fn pull(&self, offset: usize, into: Data<'_>) -> bool {
        self.address.is_some_and(|address| remote::pull(self.process, address + offset as u64, into))
    }

    /// Leaves the writer nothing more to claim.
    fn give_up(&self, share: &mut Share, pieces: usize) {
        if !std::mem::replace(&mut share.has_failed, true) {
            share.claimed += self.loan.claim_rest(pieces);
        }
    }
}

fn take_bounce(node: &Node) -> Scratch {
    let mut bounce = lock(&node.idle_bounce).take().unwrap_or_default();
    bounce.reserve(SLOTS * REDUCED_PIECE);
    bounce
}
