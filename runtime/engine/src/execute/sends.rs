//! A round's messages to ranks on this node. They start in order. One that has to wait for its reader does not hold up
//! those to other readers.

use super::far::FarSends;
use super::links::Links;
use super::program::{FarSend, Program, Round};
use colltune_host::{Buffers, NearDeparture};
use colltune_shm::{Progress, Route};

/// A writer that helps with a single copy leaves the reader's buffer in the wrong cache. In an exchange that makes the reader
/// the slower rank in the next call too, so there it pays only for messages that no cache holds.
const LEAST_HELPED_EXCHANGE: usize = 1 << 20;

/// What else the rank has to do.
#[derive(Clone, Copy)]
pub enum Idleness {
    Busy,
    /// Nothing moved in the last poll, but the round's receives have not ended.
    Receiving,
    Idle,
}

#[derive(Default)]
pub struct NearSends {
    /// The sends before this one have ended, or are waiting.
    pub next: usize,
    current: NearDeparture,
    /// The sends that wait for their readers, each with its position in the round.
    waiting: Vec<(usize, NearDeparture)>,
}

impl NearSends {
    #[inline]
    pub fn are_done(&self, round: &Round) -> bool {
        self.next == round.near_sends.len() && self.waiting.is_empty()
    }

    /// Says whether anything moved. A message that is to go through the host instead joins `far_sends`.
    #[inline]
    pub fn advance(
        &mut self,
        (program, round): (&Program, &Round),
        buffers: &mut Buffers,
        links: &mut Links<'_>,
        far_sends: &mut FarSends,
        idleness: Idleness,
    ) -> bool {
        let mut poll = |index: usize, outgoing: &mut NearDeparture| {
            let send = &round.near_sends[index];
            let Some(part) = program.sent(buffers, send.data) else { return Progress::Done };
            let len = buffers.len_of(part);
            // Only the writer can copy data with a layout.
            let must_push = !buffers.is_dense(part);
            let may_help = round.receives.is_empty() || len >= LEAST_HELPED_EXCHANGE;
            let route = match program.route {
                _ if len >= program.host_from => Route::Elsewhere,
                Route::SingleCopy(piece) if !may_help => Route::UnaidedCopy(piece),
                route => route,
            };
            let may_push = match idleness {
                Idleness::Busy => false,
                Idleness::Receiving => must_push,
                Idleness::Idle => must_push || may_help,
            };
            let progress = buffers.send_near(links.channel(), outgoing, (&send.readers, part), route, may_push);
            if progress == Progress::Done && route == Route::Elsewhere {
                for &position in &send.readers {
                    far_sends.push(FarSend {
                        to: links.group.near[position as usize],
                        data: part,
                        is_one_sided: false,
                    });
                }
            }
            progress
        };
        let mut has_moved = false;
        self.waiting.retain_mut(|(index, outgoing)| {
            let progress = poll(*index, outgoing);
            has_moved |= progress != Progress::Stalled;
            progress != Progress::Done
        });
        while let Some(send) = round.near_sends.get(self.next) {
            if send.repeats_a_reader && !self.waiting.is_empty() {
                break;
            }
            let progress = poll(self.next, &mut self.current);
            has_moved |= progress != Progress::Stalled;
            let is_last = self.next + 1 == round.near_sends.len();
            match progress {
                Progress::Done => self.current = NearDeparture::default(),
                _ if is_last || progress == Progress::Moved && !self.current.is_lent() => break,
                _ => self.waiting.push((self.next, std::mem::take(&mut self.current))),
            }
            self.next += 1;
        }
        has_moved
    }
}
