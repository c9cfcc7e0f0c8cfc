//! A communicator that colltune serves.

use crate::agenda::HostAccess;
use crate::call_log::PeerSize;
use crate::execute::{Program, Target};
use crate::job::Job;
use crate::lineage::Lineage;
use crate::peers::Peers;
use crate::tuning::{BoundPreset, LaneSteering, traits_of};
use crate::waiter::Waiter;
use colltune_algorithms::PresetId;
use colltune_host::{Buffers, DenseCall, DenseView, Invocation, RecentCalls};
use colltune_shm::{Delivery, Span};
use colltune_tunefmt::{Collective, Kind, coverage::Reason};
use std::sync::Arc;

/// A root that would not wait for its peers on the host goes by its own call after this long, since they may be waiting for it.
const LONGEST_WAIT_FOR_A_SIZE_NS: u64 = 10_000_000_000;

pub struct LiveCommunicator {
    pub peers: Peers,
    pub steering: LaneSteering,
    /// For the call at hand.
    pub buffers: Box<Buffers>,
    /// The call at hand takes them out.
    pub recent: Option<Box<RecentCalls>>,
    /// Whether this rank, as a root, has once given up waiting for a peer's size.
    has_waited_in_vain: bool,
    /// The two sizes that it last named as a root, and the one that its peers passed.
    latest_odd_call: Option<([u64; 2], u64)>,
}

impl LiveCommunicator {
    /// Nothing is sent.
    pub fn new(job: &'static Job, lineage: Lineage) -> Self {
        let peers = Peers::new(job, lineage);
        Self {
            steering: LaneSteering::new(&peers),
            peers,
            buffers: Box::default(),
            recent: None,
            has_waited_in_vain: false,
            latest_odd_call: None,
        }
    }

    #[inline(always)]
    pub fn prefetch_first_message(&mut self, kind: Kind) {
        let (stream, _) = self.peers.stream_for(kind);
        stream.prefetch_first_message(kind);
    }

    /// The quick view of a call, if it allows one.
    #[inline(always)]
    pub fn dense<'a>(&mut self, call: &'a impl Invocation, recent: &'a mut RecentCalls) -> Option<&'a DenseCall<'a>> {
        if call.kind().is_neighborhood() && !self.peers.find_neighbors() {
            return None;
        }
        call.dense(&self.peers.lineage.membership, recent)
    }

    /// The size of a call's cell, or why the call has none and is the host's.
    #[inline(never)]
    pub fn size_of(&mut self, collective: Collective, call: &(impl Invocation + ?Sized)) -> Result<u64, Reason> {
        let has_neighbors_if_needed = !collective.kind.is_neighborhood() || self.peers.find_neighbors();
        let (size, reason) = match call.size(&self.peers.lineage.membership) {
            Some(size) if size.bytes != size.at_root => {
                (self.size_of_the_others(collective, [size.bytes, size.at_root]), Reason::NoData)
            }
            Some(size) if has_neighbors_if_needed => (size.bytes, Reason::NoData),
            _ => (0, Reason::Unsupported),
        };
        if reason == Reason::NoData && (size > 0 || !collective.kind.has_size()) {
            return Ok(size);
        }
        Err(reason)
    }

    /// The root of a gather or scatter may name one size for its own block and another for the others' blocks, and only the
    /// other ranks know which of the two they pass. On this node it can wait to see that. The standard allows no such call,
    /// so even a scatter or a non-blocking one may wait here, until that has once been in vain.
    #[cold]
    fn size_of_the_others(&mut self, collective: Collective, sizes: [u64; 2]) -> u64 {
        let job = self.peers.job;
        let (mut waiter, deadline_ns) = (Waiter::new(job), job.outside.now_ns() + LONGEST_WAIT_FOR_A_SIZE_NS);
        let must_wait = collective == Collective::blocking(Kind::Gather);
        loop {
            match self.peers.log.size_at_a_peer() {
                PeerSize::Bytes(size) if sizes.contains(&size) => {
                    self.latest_odd_call = Some((sizes, size));
                    return size;
                }
                PeerSize::NotYet if must_wait || !self.has_waited_in_vain => {}
                _ => break,
            }
            let now_ns = waiter.pause();
            self.peers.advance(HostAccess::Everything, 1, now_ns);
            self.has_waited_in_vain |= !must_wait && now_ns.is_some_and(|now_ns| now_ns > deadline_ns);
        }
        match self.latest_odd_call {
            Some((latest, size)) if latest == sizes => size,
            // Most programs pass the same counts on all ranks.
            _ if sizes[0] > 0 => sizes[0],
            _ => sizes[1],
        }
    }

    /// The quick way for short messages of predefined types. Unless it is done, the call must be loaded and go on.
    #[inline(always)]
    pub fn run_dense(
        &mut self,
        position: usize,
        preset: PresetId,
        kind: Kind,
        call: &DenseCall<'_>,
        polls: u32,
    ) -> Delivery {
        let Some(program) = self.steering.cells.cell(position).programs.near_program(preset, call) else {
            return Delivery::InPieces;
        };
        let scratch = match program.needs.scratch {
            0 => Some(Span::of_words(&mut [])),
            blocks => self.buffers.lasting_scratch(blocks * call.size() as usize),
        };
        let Some(scratch) = scratch else { return Delivery::InPieces };
        let (stream, log) = self.peers.stream_for(kind);
        stream.take_dense_steps(kind, program, &DenseView { call, scratch }, log.number, polls)
    }

    /// Loads a call's buffers and gives its program. `None` leaves the call to the host.
    #[inline]
    pub fn load<'a>(
        &'a mut self,
        position: usize,
        choice: BoundPreset,
        size: u64,
        call: &dyn Invocation,
    ) -> Option<(&'a Arc<Program>, &'a mut Box<Buffers>, &'a mut Peers)> {
        let (protocol, cell, buffers) = (choice.protocol?, self.steering.cells.cell(position), &mut self.buffers);
        let is_nonblocking = cell.key.collective.nonblocking;
        let is_loaded = call.load(&self.peers.lineage.membership, size, buffers);
        if !is_loaded || !traits_of(cell.key, size, buffers.operands().reduction.as_ref()).allows(choice.preset) {
            buffers.unload();
            return None;
        }
        call.note_preset(choice.preset.id.0);
        let target =
            Target { preset: choice.preset, protocol, group: &self.peers.group, neighbors: self.peers.neighbors() };
        let program = cell.programs.get(target, buffers);
        buffers.prepare(&program.needs, is_nonblocking, program.calls_host);
        Some((program, buffers, &mut self.peers))
    }
}
