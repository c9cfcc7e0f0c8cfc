//! A call's buffers on one rank: what goes in, and what the MPI standard says must come out.

use crate::call_spec::{CallSpec, WORD_BYTES};
use crate::comm::SimulatedComm;
use crate::seeds::mix;
use colltune_shm::{Scratch, Span};
use colltune_tunefmt::Kind;
use std::{cell::Cell, ops::Range};

/// Fills what a call must not read or write.
const FILLER: u8 = 0xA5;
const GUARD_BYTES: usize = 16;

/// The sum of what some ranks have for one rank, or for all. Data that is only moved is a sum of one.
#[derive(Clone)]
struct Content {
    len: usize,
    from: Range<u32>,
    to: Option<u32>,
}

impl Content {
    /// A rank's data is its weight times a pattern. The weights are the steps of a random sequence, so the sum over any
    /// range of ranks takes two draws.
    fn write(&self, data_seed: u64, into: &mut [u8]) {
        let [start, end] = [self.from.start, self.from.end].map(|rank| mix(&[data_seed, rank.into()]));
        let mut pattern = fastrand::Rng::with_seed(mix(&[data_seed, self.to.map_or(u64::MAX, u64::from), 1]));
        for word in into[..self.len].chunks_mut(WORD_BYTES) {
            let value = end.wrapping_sub(start).wrapping_mul(pattern.u64(..) | 1);
            word.copy_from_slice(&value.to_ne_bytes()[..word.len()]);
        }
    }
}

/// The blocks that a rank gives to a call, and those that it gets.
fn contents(spec: &CallSpec, comm: &SimulatedComm) -> (Vec<Content>, Vec<Content>) {
    use Kind::*;
    let (rank, root, all) = (comm.rank, spec.root, 0..comm.ranks());
    let for_all = |from: u32| Content { len: spec.block_len(from, 0), from: from..from + 1, to: None };
    let for_one = |from: u32, to| Content { len: spec.block_len(from, to), from: from..from + 1, to: Some(to) };
    let sum = |from: Range<u32>| vec![Content { from, ..for_all(rank) }];
    let at_root = |blocks: &dyn Fn() -> Vec<Content>| if rank == root { blocks() } else { Vec::new() };
    let (own, own_for_each) = (vec![for_all(rank)], || all.clone().map(|to| for_one(rank, to)).collect());
    match spec.kind {
        Barrier => (Vec::new(), Vec::new()),
        Bcast => (Vec::new(), vec![for_all(root)]),
        Allreduce => (own, sum(all)),
        Reduce => (own, at_root(&|| sum(all.clone()))),
        Scan => (own, sum(0..rank + 1)),
        Exscan => (own, if rank > 0 { sum(0..rank) } else { Vec::new() }),
        ReduceScatter | ReduceScatterBlock => (own_for_each(), vec![Content { from: all, ..for_one(rank, rank) }]),
        Allgather | Allgatherv => (own, all.map(for_all).collect()),
        Gather | Gatherv => (own, at_root(&|| all.clone().map(for_all).collect())),
        Scatter | Scatterv => (at_root(&own_for_each), vec![for_one(root, rank)]),
        Alltoall | Alltoallv | Alltoallw => (own_for_each(), all.map(|from| for_one(from, rank)).collect()),
        NeighborAllgather | NeighborAllgatherv => (own, comm.sources_of(rank).into_iter().map(for_all).collect()),
        NeighborAlltoall | NeighborAlltoallv | NeighborAlltoallw => (
            comm.destinations_of(rank).into_iter().map(|to| for_one(rank, to)).collect(),
            comm.sources_of(rank).into_iter().map(|from| for_one(from, rank)).collect(),
        ),
    }
}

/// One of a call's two buffers.
#[derive(Default)]
pub struct UserBuffer {
    memory: Scratch,
    /// Where the blocks lie in the memory.
    places: Vec<Range<usize>>,
    /// The same as a call's arrays.
    pub lens: Vec<i64>,
    pub offsets: Vec<i64>,
    /// Blocks by their position, as they are before the call and as they must be after it.
    before: Vec<(usize, Content)>,
    after: Vec<(usize, Content)>,
    /// What the call may leave in any state.
    undefined: Range<usize>,
}

impl UserBuffer {
    fn new(blocks: &[Content], gap: usize) -> Self {
        let (mut buffer, mut end) = (Self::default(), GUARD_BYTES);
        for block in blocks {
            buffer.places.push(end..end + block.len);
            buffer.lens.push(block.len as i64);
            buffer.offsets.push((end - GUARD_BYTES) as i64);
            end += block.len + gap;
        }
        buffer.memory.reserve(end + GUARD_BYTES);
        buffer
    }

    /// The address and length of each block.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        self.places.iter().map(|place| (self.memory.span().address() + place.start, place.len()))
    }

    fn image(&self, blocks: &[(usize, Content)], data_seed: u64) -> Vec<u8> {
        let mut image = vec![FILLER; self.memory.span().len()];
        for (position, content) in blocks {
            content.write(data_seed, &mut image[self.places[*position].start..]);
        }
        image
    }

    fn fill(&self, blocks: &[(usize, Content)], data_seed: u64) {
        self.memory.span().copy_from(Span::of_bytes(&mut self.image(blocks, data_seed)));
    }

    /// The place of the first byte that is not as it must be after the call.
    fn first_fault(&self, data_seed: u64) -> Option<String> {
        let expected = self.image(&self.after, data_seed);
        let mut found = vec![0; expected.len()];
        Span::of_bytes(&mut found).copy_from(self.memory.span());
        found[self.undefined.clone()].copy_from_slice(&expected[self.undefined.clone()]);
        if found == expected {
            return None;
        }
        let at = found.iter().zip(&expected).position(|(found, expected)| found != expected)?;
        Some(match self.places.iter().position(|place| place.contains(&at)) {
            Some(block) => format!("byte {} of block {block}", at - self.places[block].start),
            None => "a byte outside the blocks".into(),
        })
    }
}

pub struct Payload {
    pub rank: u32,
    pub ranks: u32,
    /// Whether its call has heard which preset serves it.
    pub has_begun: Cell<bool>,
    pub send: UserBuffer,
    pub receive: UserBuffer,
    data_seed: u64,
}

fn numbered(blocks: &[Content]) -> Vec<(usize, Content)> {
    blocks.iter().cloned().enumerate().collect()
}

impl Payload {
    pub fn new(spec: &CallSpec, comm: &SimulatedComm) -> Self {
        use Kind::*;
        let (input, output) = contents(spec, comm);
        let (mut send, mut receive) = (UserBuffer::new(&input, spec.gap()), UserBuffer::new(&output, spec.gap()));
        (send.before, send.after, receive.after) = (numbered(&input), numbered(&input), numbered(&output));
        if spec.kind == Bcast && comm.rank == spec.root {
            receive.before = numbered(&output);
        }
        if spec.is_in_place_on(comm.rank) {
            match spec.kind {
                Scatter | Scatterv => receive = UserBuffer::default(),
                Allgather | Allgatherv | Gather | Gatherv => {
                    (send, receive.before) = (UserBuffer::default(), vec![(comm.rank as usize, input[0].clone())]);
                }
                _ => receive = std::mem::take(&mut send),
            }
            if spec.kind.reduces() || matches!(spec.kind, Alltoall | Alltoallv | Alltoallw) {
                // An exscan leaves rank 0's buffer as it was.
                receive.after = numbered(if output.is_empty() { &input } else { &output });
            }
            if matches!(spec.kind, ReduceScatter | ReduceScatterBlock) {
                receive.undefined = GUARD_BYTES + output[0].len..receive.memory.span().len() - GUARD_BYTES;
            }
        }
        Self { rank: comm.rank, ranks: comm.ranks(), has_begun: Cell::new(false), send, receive, data_seed: 0 }
    }

    /// Comes before each run of the call. All ranks give the same seed.
    pub fn write_input(&mut self, data_seed: u64) {
        self.data_seed = data_seed;
        for buffer in [&self.send, &self.receive] {
            buffer.fill(&buffer.before, data_seed);
        }
    }

    /// Does what the host's own collective would.
    pub fn write_output(&self) {
        self.receive.fill(&self.receive.after, self.data_seed);
    }

    /// Says what is wrong, if anything is. It then spoils the buffers, as a program may, so that a peer that still reads
    /// them gets a wrong result.
    pub fn check_and_spoil(&self) -> Result<(), String> {
        for (name, buffer) in [("send", &self.send), ("receive", &self.receive)] {
            if let Some(place) = buffer.first_fault(self.data_seed) {
                return Err(format!("{place} is wrong in the {name} buffer"));
            }
            buffer.fill(&[], 0);
        }
        Ok(())
    }
}
