//! Describes a call's memory to its [`Buffers`].
//!
//! A rank that gave a call to the host by itself would leave its peers waiting in a preset. So this refuses only what
//! the host refuses. It takes counts that leave room and a buffer given twice, and asks the host about other flaws.

use crate::abi::Abi;
use crate::arguments::{Arguments, BufferArguments};
use crate::block_counts::lists_blocks;
use crate::block_order::SwappedPairs;
use crate::buffers::{Buffers, Operands};
use crate::host::Host;
use crate::lone_call::Flaw;
use crate::membership::MembershipCache;
use crate::outside::Membership;
use crate::part::{RECEIVE, SEND};
use crate::reduction::{Reduction, is_users};
use crate::sizes::block_bytes;
use colltune_tunefmt::Kind;

/// A datatype that the buffers have taken note of.
#[derive(Clone, Copy)]
struct Adopted {
    handle: usize,
    size: usize,
    extent: isize,
    offset: isize,
    number: u32,
    /// The side that it serves, unless it serves both. The host may take an uncommitted one on one side only, and only one
    /// side may be on a GPU.
    only_for: Option<usize>,
}

struct Loader<'a> {
    arguments: &'a Arguments,
    host: &'a Host,
    buffers: &'a mut Buffers,
    is_on_a_gpu: [bool; 2],
    swapped: SwappedPairs,
    /// Most calls have one datatype, which is then looked up once.
    latest: Option<Adopted>,
}

impl Arguments {
    #[inline(always)]
    pub fn reduction(&self, host: &Host) -> Option<Reduction> {
        if self.kind.reduces() { Reduction::of(host, self.op, self.receive.datatype) } else { None }
    }

    #[inline(always)]
    pub fn has_user_operation(&self, host: &Host) -> Option<bool> {
        if is_users(host, self.op) { Some(true) } else { self.reduction(host).map(|_| false) }
    }

    #[inline(always)]
    pub fn has_gpu_memory(&self, host: &Host, known: &MembershipCache) -> bool {
        host.asks_about_buffers() && self.sides_on_a_gpu(host, &self.membership(host, known)) != [false; 2]
    }

    /// `size` is the cell's. `None` leaves the call to the host, which will report its error.
    #[inline(always)]
    pub fn load(&self, host: &Host, known: &MembershipCache, size: u64, buffers: &mut Buffers) -> Option<()> {
        use Kind::*;
        let (membership, swapped) = (&self.membership(host, known), self.swapped_pairs(host, known));
        let (kind, in_place) = (self.kind, self.is_in_place(host, membership.rank));
        let reduction = if kind.reduces() { Some(self.reduction(host)?) } else { None };
        let mut operands = Operands::new(kind, size, self.root as u32, in_place, reduction);
        operands.is_listed = lists_blocks(kind);
        buffers.begin(operands);

        let [has_send, has_receive] = self.significant_sides(membership.rank, in_place);
        let mut loader = Loader {
            arguments: self,
            host,
            buffers,
            is_on_a_gpu: self.sides_on_a_gpu(host, membership),
            swapped,
            latest: None,
        };
        match kind {
            ReduceScatter => loader.reduce_scatter(membership, has_send)?,
            _ if operands.is_listed => loader.listed(membership, has_send, has_receive)?,
            _ => loader.regular(membership, operands, has_send, has_receive)?,
        }
        // A halo exchange often names one array twice, with blocks that do not meet.
        let may_overlap = !kind.is_neighborhood() && kind != Alltoallw && self.send.address != 0;
        if has_send && has_receive && self.send.address == self.receive.address && may_overlap {
            buffers.note_aliasing(membership.rank as usize);
        }
        Some(())
    }
}

impl Loader<'_> {
    #[inline(always)]
    fn adopt(&mut self, buffer: usize, handle: usize) -> Option<Adopted> {
        if let Some(latest) = self.latest
            && latest.handle == handle
            && latest.only_for.is_none_or(|side| side == buffer)
        {
            return Some(latest);
        }
        let (description, only_for) = match self.host.description_of(handle) {
            Some(description) => (description, None),
            None if self.arguments.is_excused(self.host, Flaw::UncommittedType, buffer) => {
                (self.host.describe_uncommitted(handle)?, Some(buffer))
            }
            None => return None,
        };
        let only_for = only_for.or(self.is_on_a_gpu.contains(&true).then_some(buffer));
        let description =
            if self.is_on_a_gpu[buffer] { self.host.describe_on_a_gpu(handle, description) } else { description };
        let (size, extent) = (description.size as usize, description.extent as isize);
        let (offset, number) = self.buffers.adopt(handle, description);
        self.latest = Some(Adopted { handle, size, extent, offset, number, only_for });
        self.latest
    }

    /// Where data of this type starts, `displacement` bytes into a side's buffer. With a derived type, a null buffer is
    /// `MPI_BOTTOM`.
    #[inline(always)]
    fn address(&self, side: &BufferArguments, datatype: Adopted, displacement: isize) -> Option<usize> {
        let address = side.address.wrapping_add_signed(displacement.wrapping_add(datatype.offset));
        let is_missing = address == 0 && datatype.number == 0 && datatype.size > 0;
        if is_missing || side.address == self.host.constants.in_place { None } else { Some(address) }
    }

    /// A block may have room and yet get nothing, from `MPI_PROC_NULL` or from a rank that sends less. Open MPI looks at no
    /// collective's buffers, and MPICH's family at all but perhaps the neighbours'.
    #[cold]
    fn takes_null_buffer(&self, buffer: usize) -> bool {
        match self.arguments.kind.is_neighborhood() {
            true => self.arguments.is_excused(self.host, Flaw::NullBuffer, buffer),
            false => self.host.abi == Abi::OpenMpi,
        }
    }

    /// The kinds whose blocks all have the cell's size.
    #[inline(always)]
    fn regular(
        &mut self,
        membership: &Membership,
        operands: Operands,
        has_send: bool,
        has_receive: bool,
    ) -> Option<()> {
        use Kind::*;
        let (kind, size) = (operands.kind, operands.size as usize);
        let [send_blocks, receive_blocks] = self.arguments.regular_blocks(membership, operands.in_place);
        let Arguments { send, receive, .. } = self.arguments;
        let mut is_exact = true;
        if has_send {
            is_exact &= self.whole(SEND, send, size, send_blocks)?;
        }
        if kind == Scatter && !is_exact {
            is_exact = self.short_blocks(size, send_blocks)?;
        }
        if has_receive {
            is_exact &= self.whole(RECEIVE, receive, size, receive_blocks)?;
        }
        if !is_exact {
            let blocks = [(has_send, send_blocks), (has_receive, receive_blocks)];
            return self.odd(operands, blocks.map(|(is_present, count)| if is_present { count } else { 0 }));
        }
        match kind {
            Bcast if membership.rank == operands.root => self.buffers.set_output(true, 0),
            Exscan if membership.rank == 0 => self.buffers.set_output(true, 0),
            ReduceScatterBlock => self.buffers.set_output(operands.in_place, size),
            _ => {}
        }
        Some(())
    }

    /// Loads a side if its blocks have `size` bytes, and says whether they do.
    #[inline(always)]
    fn whole(&mut self, buffer: usize, side: &BufferArguments, size: usize, blocks: usize) -> Option<bool> {
        if side.count == 0 {
            return Some(false);
        }
        let datatype = match self.host.predefined(side.datatype) {
            // Such as the one pair of most calls with `MPI_MINLOC`.
            Some(one)
                if (one.is_dense || one.is_one_run && side.count == 1 && blocks == 1) && !self.is_on_a_gpu[buffer] =>
            {
                let size = one.size as usize;
                Adopted { handle: side.datatype, size, extent: size as isize, offset: 0, number: 0, only_for: None }
            }
            _ => self.adopt(buffer, side.datatype)?,
        };
        if usize::try_from(side.count).ok()?.checked_mul(datatype.size)? != size {
            return Some(false);
        }
        let address = self.address(side, datatype, 0)?;
        // SAFETY: the maker of the arguments promised this many blocks there.
        unsafe { self.buffers.set(buffer, address, size.checked_mul(blocks)?, datatype.number) };
        Some(true)
    }

    /// Loads the send side of a scatter's root if its blocks are shorter than the ranks' room, and says whether they are.
    #[cold]
    fn short_blocks(&mut self, room: usize, blocks: usize) -> Option<bool> {
        let send = &self.arguments.send;
        let len = block_bytes(self.host, send)? as usize;
        if len >= room {
            return Some(false);
        }
        self.buffers.shorten_blocks(len);
        if len == 0 { Some(true) } else { self.whole(SEND, send, len, blocks) }
    }

    /// A regular call in which this rank's blocks to send and to receive differ in size.
    #[cold]
    fn odd(&mut self, operands: Operands, block_counts: [usize; 2]) -> Option<()> {
        self.buffers.begin(Operands { is_listed: true, ..operands });
        self.latest = None;
        let (size, mut lens) = (operands.size as usize, [0; 2]);
        for (buffer, side) in [(SEND, &self.arguments.send), (RECEIVE, &self.arguments.receive)] {
            for block in 0..block_counts[buffer] {
                let displacement = (block as i64).wrapping_mul(side.count);
                lens[buffer] = self.block(buffer, side, side.datatype, side.count, displacement, Some(size))?;
            }
        }
        self.check_own_block(lens[SEND], lens[RECEIVE]);
        Some(())
    }

    /// Lists one block, `displacement` elements into its buffer, or bytes in the `w` forms. Gives its length.
    #[inline(always)]
    fn block(
        &mut self,
        buffer: usize,
        side: &BufferArguments,
        handle: usize,
        count: i64,
        displacement: i64,
        nominal_len: Option<usize>,
    ) -> Option<usize> {
        let (mut address, mut len, mut number) = (0, 0, 0);
        if count != 0 {
            let datatype = self.adopt(buffer, handle)?;
            let stride = if side.datatypes == 0 { datatype.extent } else { 1 };
            (len, number) = (usize::try_from(count).ok()?.checked_mul(datatype.size)?, datatype.number);
            match self.address(side, datatype, (displacement as isize).wrapping_mul(stride)) {
                Some(found) => address = found,
                None if side.address == 0 && self.takes_null_buffer(buffer) => len = 0,
                None => return None,
            }
        }
        let nominal_len = nominal_len.unwrap_or(len);
        // SAFETY: the maker of the arguments promised this block.
        unsafe {
            self.buffers.push(buffer, address, len.min(nominal_len), nominal_len, if len == 0 { 0 } else { number })
        };
        Some(len)
    }

    /// Lists a side's blocks, from its arrays if it has them.
    #[inline(always)]
    fn blocks(&mut self, buffer: usize, side: &BufferArguments, blocks: u32, has_arrays: bool) -> Option<()> {
        let (arguments, has_types) =
            (self.arguments, matches!(self.arguments.kind, Kind::Alltoallw | Kind::NeighborAlltoallw));
        if has_arrays && blocks > 0 && (side.counts == 0 || side.displacements == 0 || has_types && side.datatypes == 0)
        {
            return None;
        }
        for block in 0..blocks as usize {
            let block = if buffer == RECEIVE { self.swapped.place_of(block) } else { block };
            let (mut handle, mut count) = (side.datatype, side.count);
            let mut displacement = (block as i64).wrapping_mul(count);
            if has_arrays {
                // SAFETY: the side is significant, so its arrays have an entry for each block.
                unsafe {
                    (count, displacement) = (arguments.entry(side.counts, block), arguments.displacement(side, block));
                    handle = arguments.datatype(self.host, side, block);
                }
            }
            self.block(buffer, side, handle, count, displacement, None)?;
        }
        Some(())
    }

    /// The kinds whose blocks have sizes of their own.
    #[inline(always)]
    fn listed(&mut self, membership: &Membership, has_send: bool, has_receive: bool) -> Option<()> {
        use Kind::*;
        let Arguments { kind, send, receive, .. } = self.arguments;
        let &Membership { rank, destinations, .. } = membership;
        let [(send_blocks, send_has_arrays), (receive_blocks, receive_has_arrays)] =
            self.arguments.listed_blocks(membership);
        if has_receive {
            self.blocks(RECEIVE, receive, receive_blocks, receive_has_arrays)?;
        }
        let own = |lens: &[u64]| lens[if lens.len() == 1 { 0 } else { rank as usize }] as usize;
        if has_send && *kind == Allgatherv {
            // The other ranks take this rank's block to be as long as their counts say.
            let room = own(self.buffers.nominal_lens(RECEIVE));
            let sent = self.block(SEND, send, send.datatype, send.count, 0, Some(room))?;
            self.check_own_block(sent, room);
        } else if has_send && kind.is_neighborhood() && destinations == 0 {
            // A rank with nobody to send to may pass no buffer.
            self.block(SEND, send, 0, 0, 0, None)?;
        } else if has_send {
            self.blocks(SEND, send, send_blocks, send_has_arrays)?;
            if has_receive && !kind.is_neighborhood() {
                self.check_own_block(own(self.buffers.nominal_lens(SEND)), own(self.buffers.nominal_lens(RECEIVE)));
            }
        }
        Some(())
    }

    #[inline(always)]
    fn reduce_scatter(&mut self, membership: &Membership, has_send: bool) -> Option<()> {
        let arguments = self.arguments;
        let (input, side) = if has_send { (SEND, &arguments.send) } else { (RECEIVE, &arguments.receive) };
        let (mut displacement, mut own_count) = (0i64, 0);
        for rank in 0..membership.ranks {
            // SAFETY: the counts gave the call its size, so they have an entry for each rank.
            let count = unsafe { arguments.entry(arguments.receive.counts, rank as usize) };
            self.block(input, side, side.datatype, count, displacement, None)?;
            displacement = displacement.wrapping_add(count);
            if rank == membership.rank {
                own_count = count;
            }
        }
        if has_send {
            self.block(RECEIVE, &arguments.receive, side.datatype, own_count, 0, None)?;
        }
        let own_len = self.buffers.nominal_lens(input)[membership.rank as usize];
        self.buffers.set_output(!has_send, own_len as usize);
        Some(())
    }

    /// Hosts skip the copy where there is no room at all.
    #[inline(always)]
    fn check_own_block(&mut self, sent: usize, room: usize) {
        if sent > room && room > 0 {
            self.buffers.note_truncation();
        }
    }
}
