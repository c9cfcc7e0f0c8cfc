//! One collective call that can be made again and again.

use super::{
    mpi::{filled, invoke},
    neighbors::{create_topology, neighbor_count},
    team::Team,
    typed_blocks::TypedBlocks,
};
use crate::{Role, signature};
use colltune_tunefmt::{CellKey, Collective, Kind};

const WORDS_PER_CACHE_LINE: usize = 8;

pub struct Exercise<'a> {
    team: &'a Team<'a>,
    collective: Collective,
    function: usize,
    wait: usize,
    comm: usize,
    datatype: usize,
    sum: usize,
    /// Elements in each block.
    counts: Vec<i32>,
    own_count: i32,
    displacements: Vec<i32>,
    typed: Option<TypedBlocks>,
    send: Vec<u64>,
    receive: Vec<u64>,
}

/// One for each rank, or for each neighbour.
fn block_count(cell: CellKey) -> u64 {
    if cell.collective.kind.is_neighborhood() { neighbor_count(cell.size) } else { cell.shape.ranks }.into()
}

impl<'a> Exercise<'a> {
    /// The greatest [`Exercise::buffer_bytes`], so that every count and displacement fits an `int`.
    pub const MOST_BUFFER_BYTES: u64 = i32::MAX as u64;

    /// The size of each of a rank's two buffers. `bytes` is the cell's size or, for a kind that has none, one block.
    pub fn buffer_bytes(cell: CellKey, bytes: u64) -> u64 {
        use Kind::*;
        match cell.collective.kind {
            Barrier => 0,
            Allreduce | Bcast | Reduce | Scan | Exscan | Allgatherv | ReduceScatter => bytes,
            _ => bytes.saturating_mul(block_count(cell).max(1)),
        }
    }

    /// Sums the widest floating-point type that `bytes` holds a whole number of, with rank 0 as the root.
    pub fn new(team: &'a Team, cell: CellKey, bytes: u64) -> Self {
        let (mpi, collective, kind, blocks) = (team.mpi, cell.collective, cell.collective.kind, block_count(cell));
        let buffer_bytes = Self::buffer_bytes(cell, bytes);
        assert!(buffer_bytes <= Self::MOST_BUFFER_BYTES && cell.shape.ranks == team.size);
        let types = [(8, "MPI_DOUBLE"), (4, "MPI_FLOAT")].into_iter();
        let (width, datatype) = { types }.find(|kind| bytes.is_multiple_of(kind.0)).unwrap_or((1, "MPI_UNSIGNED_CHAR"));
        let elements = if kind == Kind::Barrier { 0 } else { bytes / width };
        let count = |rank| match kind {
            Kind::Allgatherv | Kind::ReduceScatter => elements / blocks + u64::from(rank < elements % blocks),
            _ => elements,
        };
        let counts: Vec<i32> = (0..blocks).map(|block| count(block) as i32).collect();
        // Where they would overflow, the kind takes no displacements.
        let next = |end: &mut i32, count: &i32| Some(std::mem::replace(end, end.saturating_add(*count)));
        let mut name = collective.to_string();
        name[..1].make_ascii_uppercase();
        let datatype = mpi.predefined(datatype);
        let has_types = matches!(kind, Kind::Alltoallw | Kind::NeighborAlltoallw);
        Self {
            team,
            collective,
            function: mpi.public(&name),
            wait: mpi.public("Wait"),
            comm: if kind.is_neighborhood() { create_topology(team, blocks as u32) } else { team.comm.0 },
            datatype,
            sum: mpi.predefined("MPI_SUM"),
            displacements: counts.iter().scan(0, next).collect(),
            counts,
            own_count: count(team.rank.into()) as i32,
            typed: has_types.then(|| TypedBlocks::new(team, kind, blocks, bytes, datatype, width)),
            send: filled(buffer_bytes as usize),
            receive: filled(buffer_bytes as usize),
        }
    }

    /// Writes to the data that this rank sends, as a program does between calls. Data that never changes stays in
    /// the readers' caches, which flatters the presets that read it in place.
    pub fn renew(&mut self) {
        let (kind, is_root) = (self.collective.kind, self.team.rank == 0);
        let own_block = (self.own_count as usize).min(self.send.len());
        let sent = match kind {
            Kind::Bcast | Kind::Scatter | Kind::Scatterv if !is_root => &mut [][..],
            Kind::Bcast => &mut self.receive[..],
            Kind::Allgather | Kind::Allgatherv | Kind::Gather | Kind::Gatherv => &mut self.send[..own_block],
            Kind::NeighborAllgather | Kind::NeighborAllgatherv => &mut self.send[..own_block],
            _ => &mut self.send[..],
        };
        for word in sent.iter_mut().step_by(WORDS_PER_CACHE_LINE) {
            *word ^= 1;
        }
    }

    /// Makes the call, and waits for it if it is a non-blocking one.
    pub fn run(&mut self) {
        let (roles, mut request) = (signature(self.collective.kind), 0usize);
        // A blocking function ignores the words after its own.
        let mut words = [&raw mut request as usize; 10];
        for (word, role) in words.iter_mut().zip(roles) {
            if let Some(array) = self.typed.as_ref().and_then(|typed| typed.argument(*role)) {
                *word = array;
                continue;
            }
            *word = match role {
                Role::SendBuffer => self.send.as_ptr() as usize,
                Role::ReceiveBuffer => self.receive.as_mut_ptr() as usize,
                Role::Count | Role::SendCount | Role::ReceiveCount => self.own_count as usize,
                Role::SendCounts | Role::ReceiveCounts => self.counts.as_ptr() as usize,
                Role::SendDisplacements | Role::ReceiveDisplacements => self.displacements.as_ptr() as usize,
                Role::Type | Role::SendType | Role::ReceiveType => self.datatype,
                Role::Op => self.sum,
                Role::Root => 0,
                Role::Comm => self.comm,
            };
        }
        let [a, b, c, d, e, f, g, h, i, j] = words;
        // SAFETY: the words follow the function's signature, and the caller clears the stack in every supported C ABI.
        // Each buffer holds all the blocks that the counts describe, and the call is over before they can be touched.
        unsafe {
            invoke!(self.function, a, b, c, d, e, f, g, h, i, j);
            if self.collective.nonblocking {
                invoke!(self.wait, &raw mut request, self.team.mpi.host.constants.status_ignore);
            }
        }
    }
}

impl Drop for Exercise<'_> {
    fn drop(&mut self) {
        let mpi = self.team.mpi;
        if let Some(typed) = &mut self.typed {
            // SAFETY: the handle is ours.
            unsafe { invoke!(mpi.public("Type_free"), &raw mut typed.column) };
        }
        if self.collective.kind.is_neighborhood() {
            // SAFETY: the handle is ours, and all ranks drop their exercise together.
            unsafe { invoke!(mpi.public("Comm_free"), &raw mut self.comm) };
        }
    }
}
