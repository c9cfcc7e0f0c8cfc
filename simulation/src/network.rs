//! The host's point-to-point messages. They match in order, and each takes a time of its own.
#![allow(unsafe_code)]

use crate::scheduler::{Occurrence, Scheduler};
use colltune_host::{Ending, Message};
use colltune_shm::Span;
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, ops::Range};

const LATENCY_NS: Range<u64> = 600..1_400;
const BYTES_PER_NS: u64 = 10;
/// One message in so many is held up by other traffic, for up to so long.
const DELAYED_ONE_IN: u32 = 200;
const LONGEST_DELAY_NS: u64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Matching {
    pub from: u32,
    pub to: u32,
    pub tag: i32,
}

struct Posted {
    rank: u32,
    message: Message,
    /// An eager send's bytes.
    copy: Option<Vec<u8>>,
    ending: Option<Ending>,
}

#[derive(Default)]
pub struct HostMessages {
    eager_limit: usize,
    posted: FxHashMap<usize, Posted>,
    last_handle: usize,
    /// The sends or the receives that have found no partner yet, each with whether it is a receive.
    unmatched: FxHashMap<Matching, VecDeque<(usize, bool)>>,
}

impl HostMessages {
    pub fn new(eager_limit: usize) -> Self {
        Self { eager_limit, ..Self::default() }
    }

    /// Gives a handle for [`HostMessages::test`].
    ///
    /// # Safety
    /// Until it has ended, the message's memory can be read, and written if it is a receive.
    pub unsafe fn post(
        &mut self,
        scheduler: &mut Scheduler,
        matching: Matching,
        message: Message,
        is_receive: bool,
    ) -> usize {
        assert!(message.datatype.is_none(), "the simulated host has no derived datatypes");
        let rank = if is_receive { matching.to } else { matching.from };
        let handle = self.add(Posted { rank, message, copy: None, ending: None });
        let mut travelling = handle;
        if !is_receive && message.count < self.eager_limit {
            let mut copy = vec![0; message.count];
            // SAFETY: the caller's promise.
            Span::of_bytes(&mut copy).copy_from(unsafe { Span::from_raw(message.address, message.count) });
            travelling = self.add(Posted { rank, message, copy: Some(copy), ending: None });
            self.end(handle, Ending::Complete(None));
        }
        scheduler.stir_node_of(rank);

        let queue = self.unmatched.entry(matching).or_default();
        match queue.front() {
            Some(&(partner, is_partner_a_receive)) if is_partner_a_receive != is_receive => {
                queue.pop_front();
                let (send, receive) = if is_receive { (partner, travelling) } else { (travelling, partner) };
                let mut ns = scheduler.rng.u64(LATENCY_NS) + self.posted[&send].message.count as u64 / BYTES_PER_NS;
                if scheduler.rng.u32(..DELAYED_ONE_IN) == 0 {
                    ns += scheduler.rng.u64(..LONGEST_DELAY_NS);
                }
                scheduler.schedule(ns, Occurrence::Delivery { send, receive });
            }
            _ => queue.push_back((travelling, is_receive)),
        }
        handle
    }

    fn add(&mut self, posted: Posted) -> usize {
        self.last_handle += 1;
        self.posted.insert(self.last_handle, posted);
        self.last_handle
    }

    fn end(&mut self, handle: usize, ending: Ending) {
        self.posted.get_mut(&handle).expect("a handle lives until it is seen to end").ending = Some(ending);
    }

    /// The bytes move at the last moment, so that a buffer that is reused too early gives a wrong result.
    pub fn deliver(&mut self, scheduler: &mut Scheduler, send: usize, receive: usize) {
        let [Some(sent), Some(received)] = self.posted.get_disjoint_mut([&send, &receive]) else {
            panic!("a message is delivered once")
        };
        assert!(sent.ending.is_none() && received.ending.is_none(), "a message is delivered once");
        let len = sent.message.count.min(received.message.count);
        let from = match &mut sent.copy {
            Some(copy) => Span::of_bytes(&mut copy[..len]),
            // SAFETY: the send has not ended, so its poster's promise holds.
            None => unsafe { Span::from_raw(sent.message.address, len) },
        };
        // SAFETY: as above, for the receive.
        unsafe { Span::from_raw(received.message.address, len) }.copy_from(from);
        received.ending = Some(if len < sent.message.count { Ending::Truncated } else { Ending::Complete(Some(len)) });
        sent.ending = Some(Ending::Complete(None));
        scheduler.stir_node_of(received.rank);
        if sent.copy.is_some() {
            self.posted.remove(&send);
        } else {
            scheduler.stir_node_of(sent.rank);
        }
    }

    pub fn test(&mut self, handle: usize) -> Option<Ending> {
        let ending = self.posted.get(&handle).expect("a handle is not tested after its end").ending?;
        self.posted.remove(&handle);
        Some(ending)
    }

    /// The sends and receives that nobody has seen to end.
    pub fn left_over(&self) -> usize {
        self.posted.len()
    }
}
