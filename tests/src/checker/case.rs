//! One collective call on all ranks, and what MPI says that it does. Nothing here asks the code under test.

use super::graphs::Graph;
use colltune_algorithms::{Buffer, Call, Preset, Region, Schedule, Topology};
use colltune_tunefmt::Kind::{self, *};
use std::{fmt, ops::Range};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub kind: Kind,
    pub topology: &'a Topology,
    pub root: u32,
    /// The bytes of an element.
    pub unit: u64,
    /// The elements of the vector, or of a block. Ragged blocks have from none to about twice as many.
    pub elements: u64,
    /// On the ranks where MPI allows it.
    pub in_place: bool,
    /// For the neighbourhood kinds.
    pub graph: Graph,
}

/// Bytes of a rank's output, and what they should be.
pub(super) struct Expected {
    pub output: Range<u64>,
    pub contributors: Range<u32>,
    /// Where the bytes start in each contributor's input.
    pub input_offset: u64,
}

impl Expected {
    fn len(&self) -> u64 {
        self.output.end - self.output.start
    }
}

/// What one rank's buffers are.
pub(super) struct Buffers {
    pub input: Region,
    pub output: Region,
    /// The blocks of the output whose source is `MPI_PROC_NULL`.
    pub unfilled: Vec<Region>,
}

impl<'a> Case<'a> {
    pub fn new(kind: Kind, topology: &'a Topology, elements: u64) -> Self {
        Self {
            kind,
            topology,
            root: 0,
            unit: if kind.reduces() { 8 } else { 1 },
            elements,
            in_place: false,
            graph: Graph::Torus,
        }
    }

    pub fn ranks(&self) -> u32 {
        self.topology.ranks()
    }

    pub fn schedules(&self, preset: &Preset) -> Vec<Schedule> {
        (0..self.ranks()).map(|rank| self.with_call(rank, |call| preset.schedule(call))).collect()
    }

    /// Lends out the call as `rank` makes it, knowing only what MPI tells that rank.
    pub fn with_call<T>(&self, rank: u32, then: impl FnOnce(&Call) -> T) -> T {
        let (kind, all) = (self.kind, 0..self.ranks());
        let send_blocks: Vec<u64> = match kind {
            _ if kind.is_neighborhood() => self.blocks_for_neighbors(rank),
            Alltoallv | Alltoallw => all.clone().map(|to| self.block(rank, to)).collect(),
            Scatterv if rank == self.root => all.clone().map(|to| self.block(rank, to)).collect(),
            _ => Vec::new(),
        };
        let receive_blocks: Vec<u64> = match kind {
            _ if kind.is_neighborhood() => self.blocks_from_neighbors(rank).iter().map(Expected::len).collect(),
            Allgatherv | Alltoallv | Alltoallw => all.map(|from| self.block(from, rank)).collect(),
            Gatherv if rank == self.root => all.map(|from| self.block(from, rank)).collect(),
            ReduceScatter => all.map(|to| self.block(rank, to)).collect(),
            _ => Vec::new(),
        };
        let bytes = match kind {
            Alltoallv | Alltoallw | Barrier => 0,
            _ if kind.is_neighborhood() => 0,
            Allgatherv | ReduceScatter => receive_blocks.iter().sum(),
            _ => self.block(rank, rank),
        };
        let Self { topology, root, unit, .. } = *self;
        let (in_place, send_blocks, receive_blocks) = (self.is_in_place(rank), &send_blocks[..], &receive_blocks[..]);
        let neighbors = if kind.is_neighborhood() { Some(&self.graph.neighbors(self.ranks(), rank)) } else { None };
        then(&Call { kind, rank, topology, root, bytes, unit, in_place, send_blocks, receive_blocks, neighbors })
    }

    fn is_in_place(&self, rank: u32) -> bool {
        let has_the_form = !matches!(self.kind, Barrier | Bcast) && !self.kind.is_neighborhood();
        self.in_place && has_the_form && (!self.kind.has_root() || rank == self.root)
    }

    /// The bytes that one rank has for another.
    fn block(&self, from: u32, to: u32) -> u64 {
        let key = match self.kind {
            Allgatherv | Gatherv => from,
            ReduceScatter | Scatterv => to,
            Alltoallv | Alltoallw if self.in_place => from * to + from + to,
            Alltoallv | Alltoallw => from * to + 3 * from + to,
            Barrier => return 0,
            _ => return self.elements * self.unit,
        };
        self.ragged(key)
    }

    fn ragged(&self, key: u32) -> u64 {
        let scrambled = (u64::from(key) + self.elements + u64::from(self.ranks())).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let halves = (scrambled >> 40) % 5;
        (self.elements * halves).div_ceil(2) * self.unit
    }

    fn blocks_for_neighbors(&self, from: u32) -> Vec<u64> {
        let edges = 0..self.graph.destinations(self.ranks(), from).len() as u32;
        match self.kind {
            NeighborAllgather => vec![self.elements],
            NeighborAllgatherv => vec![self.ragged(from)],
            NeighborAlltoall => edges.map(|_| self.elements).collect(),
            _ => edges.map(|nth| self.ragged(7 * from + nth)).collect(),
        }
    }

    /// A block from `MPI_PROC_NULL` has no contributors.
    fn blocks_from_neighbors(&self, to: u32) -> Vec<Expected> {
        let (mut blocks, mut offset) = (Vec::new(), 0);
        for source in self.graph.sources(self.ranks(), to) {
            let (contributors, input_offset, len) = match source {
                None => (0..0, 0, self.elements),
                Some((from, nth)) => {
                    let sent = self.blocks_for_neighbors(from);
                    let nth = if matches!(self.kind, NeighborAllgather | NeighborAllgatherv) { 0 } else { nth };
                    (from..from + 1, sent[..nth].iter().sum(), sent[nth])
                }
            };
            blocks.push(Expected { output: offset..offset + len, contributors, input_offset });
            offset += len;
        }
        blocks
    }

    fn neighborhood_buffers(&self, rank: u32) -> Buffers {
        let blocks = self.blocks_from_neighbors(rank);
        let output = Region::whole(Buffer::Receive, blocks.iter().map(Expected::len).sum());
        let from_nobody = blocks.iter().filter(|block| block.contributors.is_empty());
        let unfilled = from_nobody.map(|block| output.part(block.output.start, block.len())).collect();
        Buffers { input: Region::whole(Buffer::Send, self.blocks_for_neighbors(rank).iter().sum()), output, unfilled }
    }

    fn sent_before(&self, from: u32, to: u32) -> u64 {
        (0..to).map(|to| self.block(from, to)).sum()
    }

    fn received_before(&self, from: u32, to: u32) -> u64 {
        (0..from).map(|from| self.block(from, to)).sum()
    }

    pub(super) fn buffers(&self, rank: u32) -> Buffers {
        if self.kind.is_neighborhood() {
            return self.neighborhood_buffers(rank);
        }
        let (is_root, in_place) = (rank == self.root, self.is_in_place(rank));
        let input_len = match self.kind {
            Bcast | Scatter | Scatterv if !is_root => 0,
            Alltoall | Alltoallv | Alltoallw | ReduceScatter | ReduceScatterBlock | Scatter | Scatterv => {
                self.sent_before(rank, self.ranks())
            }
            _ => self.block(rank, rank),
        };
        let output_len = match self.kind {
            Gather | Gatherv | Reduce if !is_root => 0,
            Bcast if is_root => 0,
            Exscan if rank == 0 => 0,
            Scatter | Scatterv if in_place => 0,
            Allgather | Allgatherv | Alltoall | Alltoallv | Alltoallw | Gather | Gatherv => {
                self.received_before(self.ranks(), rank)
            }
            _ => self.block(rank, rank),
        };
        let (buffer, offset) = match self.kind {
            Bcast => (Buffer::Receive, 0),
            Scatter | Scatterv => (Buffer::Send, 0),
            Allgather | Allgatherv | Gather | Gatherv if in_place => {
                (Buffer::Receive, self.received_before(rank, rank))
            }
            _ => (if in_place { Buffer::Receive } else { Buffer::Send }, 0),
        };
        let (input, output) = (Region { buffer, offset, len: input_len }, Region::whole(Buffer::Receive, output_len));
        Buffers { input, output, unfilled: Vec::new() }
    }

    /// What each rank's output should be, rank by rank.
    pub(super) fn expectations(&self) -> impl Iterator<Item = Vec<Expected>> {
        let everyone = 0..self.ranks();
        let mut dealt = vec![0; everyone.len()];
        everyone.clone().map(move |rank| {
            if self.kind.is_neighborhood() {
                let mut blocks = self.blocks_from_neighbors(rank);
                blocks.retain(|block| !block.contributors.is_empty());
                return blocks;
            }
            let sources: Vec<Range<u32>> = match self.kind {
                Bcast | Scatter | Scatterv => vec![self.root..self.root + 1; 1],
                Allreduce | Reduce | ReduceScatter | ReduceScatterBlock => vec![everyone.clone(); 1],
                Scan => vec![0..rank + 1; 1],
                Exscan => vec![0..rank; 1],
                _ => everyone.clone().map(|from| from..from + 1).collect(),
            };
            let deals_blocks = matches!(
                self.kind,
                Alltoall | Alltoallv | Alltoallw | ReduceScatter | ReduceScatterBlock | Scatter | Scatterv
            );
            let (mut expected, mut offset) = (Vec::new(), 0);
            for contributors in sources {
                let (len, dealt) = (self.block(contributors.start, rank), &mut dealt[contributors.start as usize]);
                expected.push(Expected { output: offset..offset + len, contributors, input_offset: *dealt });
                offset += len;
                *dealt += if deals_blocks { len } else { 0 };
            }
            if self.buffers(rank).output.len == 0 { Vec::new() } else { expected }
        })
    }
}

impl fmt::Debug for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, root, unit, elements, in_place, graph, .. } = self;
        let shape = self.topology.shape();
        write!(
            f,
            "{} of {elements} x {unit} bytes, root {root}, in place {in_place}, {graph:?}, {shape:?}",
            kind.name()
        )
    }
}
