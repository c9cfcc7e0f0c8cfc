//! Nodes, layouts and messages for the tests.

use crate::{Channel, Data, Element, Incoming, InstructionSet, Kernel, Layout, Mismatch, Node, Operator, Progress};
use crate::{Outgoing, Route, Sink, Span, SpanSink};

/// Fills what a message must leave alone.
pub const UNTOUCHED: u8 = 0xee;

pub fn nodes(ranks: usize) -> &'static [Node] {
    Node::in_process(ranks).leak()
}

/// Each rank's end of a channel among all ranks.
pub fn channels(nodes: &'static [Node], key: u64) -> Vec<Channel> {
    let members: std::sync::Arc<[u32]> = (0..nodes.len() as u32).collect();
    nodes.iter().enumerate().map(|(rank, node)| Channel::new(node, key, members.clone(), rank)).collect()
}

pub fn contents(seed: u64, len: usize) -> Vec<u8> {
    let mut random = Random(seed);
    // A prime length keeps the pattern out of step with every chunk and piece.
    let pattern: Vec<u8> = (0..len.min(251)).map(|_| random.below(256) as u8).collect();
    let mut bytes = pattern.repeat(len.div_ceil(251));
    bytes.truncate(len);
    bytes
}

pub fn sum_of_bytes() -> Kernel {
    Kernel::find(Operator::Sum, Element::Unsigned(1), InstructionSet::best()).unwrap()
}

pub fn plain(into: &mut [u8]) -> SpanSink<'_> {
    SpanSink { into: Span::of_bytes(into), reduction: None, incoming_is_left: false }
}

/// One poll by an idle rank whose whole sink is ready.
pub fn poll(channel: &mut Channel, state: &mut Incoming, writer: u32, sink: Sink<'_>) -> Result<Progress, Mismatch> {
    // SAFETY: the tests keep their buffers while any writer is polled.
    unsafe { channel.receive(state, writer, &sink, sink.into.len(), true) }
}

pub trait SendKept {
    /// A send of data that the test keeps until it is done.
    fn send_kept(
        &mut self,
        state: &mut Outgoing,
        readers: &[u32],
        data: Data<'_>,
        route: Route,
        is_idle: bool,
    ) -> Progress;
}

impl SendKept for Channel {
    fn send_kept(
        &mut self,
        state: &mut Outgoing,
        readers: &[u32],
        data: Data<'_>,
        route: Route,
        is_idle: bool,
    ) -> Progress {
        // SAFETY: the tests keep their buffers while any reader is polled.
        unsafe { self.send(state, readers, data, route, is_idle) }
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Runs of one length, each followed by a gap.
pub struct Strided {
    run: usize,
}

const GAP: usize = 3;

impl Strided {
    fn place(&self, offset: usize) -> usize {
        offset + offset / self.run * GAP
    }

    fn each_run(&self, address: usize, offset: usize, packed: Span<'_>, copy: impl Fn(Span<'_>, Span<'_>)) {
        let mut done = 0;
        while done < packed.len() {
            let (start, len) = self.run_at(address, offset + done).unwrap();
            let len = len.min(packed.len() - done);
            // SAFETY: the callers of `pack` and `unpack` promise these bytes.
            copy(unsafe { Span::from_raw(start, len) }, packed.slice(done, len));
            done += len;
        }
    }
}

impl Layout for Strided {
    unsafe fn pack(&self, address: usize, offset: usize, into: Span<'_>) {
        self.each_run(address, offset, into, |run, packed| packed.copy_from(run));
    }

    unsafe fn unpack(&self, address: usize, offset: usize, from: Span<'_>) {
        self.each_run(address, offset, from, |run, packed| run.copy_from(packed));
    }

    fn run_at(&self, address: usize, offset: usize) -> Option<(usize, usize)> {
        Some((address + self.place(offset), self.run - offset % self.run))
    }

    fn typical_run(&self) -> usize {
        self.run
    }
}

/// Packed bytes as they lie in a program's memory.
pub struct LaidBuffer {
    pub bytes: Vec<u8>,
    len: usize,
    layout: Option<Strided>,
}

impl LaidBuffer {
    pub fn new(packed: &[u8], run: Option<usize>) -> Self {
        let bytes = match run {
            Some(run) => packed.chunks(run).collect::<Vec<_>>().join(&[UNTOUCHED; GAP][..]),
            None => packed.to_vec(),
        };
        Self { bytes, len: packed.len(), layout: run.map(|run| Strided { run }) }
    }

    pub fn data(&mut self) -> Data<'_> {
        match &self.layout {
            // SAFETY: `new` made room for the layout, and the data borrows the buffer.
            Some(layout) => unsafe { Data::laid_out(self.bytes.as_mut_ptr().expose_provenance(), layout, self.len) },
            None => Span::of_bytes(&mut self.bytes).into(),
        }
    }
}
