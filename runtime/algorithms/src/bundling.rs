//! A rank's local work on slots and bundles, which `bundler` explains and plans.

use crate::buffer::Buffer;

pub(crate) const SLOT_BYTES: usize = size_of::<u64>();
/// A block's length in a bundle.
pub(crate) const LENGTH_BYTES: usize = size_of::<u16>();
/// Stands for the length of a block that goes straight.
const STRAIGHT: u16 = u16::MAX;

/// A call's scratch space, by offset, and its blocks.
pub trait BundleMemory {
    fn read<const LEN: usize>(&self, at: usize) -> [u8; LEN];

    fn write<const LEN: usize>(&mut self, at: usize, bytes: [u8; LEN]);

    fn copy(&mut self, from: usize, to: usize, len: usize);

    fn block_len(&self, buffer: Buffer, block: u32) -> usize;

    /// Copies a whole block into scratch space.
    fn take_block(&mut self, buffer: Buffer, block: u32, to: usize);

    /// Copies from scratch space to the front of a block of Receive.
    fn fill_block(&mut self, block: u32, from: usize, len: usize);
}

/// A block that is longer than its room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OverlongBlock {
    pub from: u32,
    pub len: usize,
    pub room: usize,
}

/// Consecutive slots in scratch space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slots {
    pub start: usize,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Chore {
    /// Fills the slots of a buffer's blocks, and copies the short ones to `store`. The rank's `own` block stays out.
    Enclose {
        buffer: Buffer,
        slots: Slots,
        own: Option<u32>,
        store: usize,
    },
    Move {
        from: Slots,
        to: usize,
    },
    /// The bundle's length goes into the word before its room.
    Pack {
        slots: Slots,
        room: usize,
    },
    /// The blocks stay in the room, which nothing overwrites.
    Unpack {
        room: usize,
        slots: Slots,
    },
    /// `root` sent all of them; without one, each block is from the rank of its number.
    Deliver {
        root: Option<u32>,
    },
}

/// What a schedule of bundles has besides its steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bundling {
    /// The longest block that is bundled.
    pub(crate) limit: usize,
    /// Scratch space before this is for the blocks that go straight.
    pub(crate) start: usize,
    pub(crate) received: Slots,
    /// What comes before each round.
    pub(crate) chores: Vec<Vec<Chore>>,
}

#[derive(Clone, Copy)]
struct BlockSlot {
    at: usize,
    len: u16,
}

impl BlockSlot {
    /// The bytes that it has in a bundle.
    #[inline(always)]
    fn bundled_len(self) -> usize {
        if self.len == STRAIGHT { 0 } else { self.len.into() }
    }
}

impl Slots {
    pub fn chunks(self, most: u32) -> impl Iterator<Item = Self> {
        let from =
            move |nth: u32| Self { start: self.start + nth as usize * SLOT_BYTES, count: most.min(self.count - nth) };
        (0..self.count).step_by(most as usize).map(from)
    }

    #[inline(always)]
    fn get(self, memory: &impl BundleMemory, nth: u32) -> BlockSlot {
        let word = u64::from_ne_bytes(memory.read(self.start + nth as usize * SLOT_BYTES));
        BlockSlot { at: (word >> u16::BITS) as usize, len: word as u16 }
    }

    /// Gives the place after the block.
    #[inline(always)]
    fn set(self, memory: &mut impl BundleMemory, nth: u32, slot: BlockSlot) -> usize {
        let word = (slot.at as u64) << u16::BITS | u64::from(slot.len);
        memory.write(self.start + nth as usize * SLOT_BYTES, word.to_ne_bytes());
        slot.at + slot.bundled_len()
    }
}

impl Bundling {
    /// Comes before a round starts.
    pub fn work(&self, round: usize, memory: &mut impl BundleMemory) -> Result<(), OverlongBlock> {
        for &chore in self.chores.get(round).into_iter().flatten() {
            match chore {
                Chore::Enclose { buffer, slots, own, store } => self.enclose(memory, buffer, slots, own, store),
                Chore::Move { from, to } => memory.copy(from.start, to, from.count as usize * SLOT_BYTES),
                Chore::Pack { slots, room } => pack(memory, slots, room),
                Chore::Unpack { room, slots } => unpack(memory, room, slots),
                Chore::Deliver { root } => self.deliver(memory, root)?,
            }
        }
        Ok(())
    }

    /// How many of its `len` bytes a send step sends, or `None` if it is left out. `scratch_offset` is given if its
    /// region is in scratch space.
    #[inline]
    pub fn len_to_send(&self, memory: &impl BundleMemory, scratch_offset: Option<usize>, len: usize) -> Option<usize> {
        match scratch_offset {
            Some(room) if room >= self.start => Some(u64::from_ne_bytes(memory.read(room - SLOT_BYTES)) as usize),
            _ => Some(len).filter(|&len| len > self.limit),
        }
    }

    /// Whether the step that receives a block of Receive is taken.
    #[inline]
    pub fn comes_straight(&self, memory: &impl BundleMemory, block: u32) -> bool {
        self.received.get(memory, block).len == STRAIGHT
    }

    /// A measure of its memory.
    pub fn chore_count(&self) -> usize {
        self.chores.iter().map(Vec::len).sum()
    }

    /// How many times the work before a round deals with a single slot.
    pub(crate) fn slots_handled(&self, round: usize) -> u64 {
        let handled = |chore: &Chore| match *chore {
            Chore::Enclose { slots, .. } | Chore::Pack { slots, .. } | Chore::Unpack { slots, .. } => slots.count,
            Chore::Move { .. } => 1,
            Chore::Deliver { .. } => self.received.count,
        };
        self.chores.get(round).into_iter().flatten().map(handled).map(u64::from).sum()
    }

    fn enclose(&self, memory: &mut impl BundleMemory, buffer: Buffer, slots: Slots, own: Option<u32>, mut at: usize) {
        for block in 0..slots.count {
            let len = if own == Some(block) { 0 } else { memory.block_len(buffer, block) };
            if (1..=self.limit).contains(&len) {
                memory.take_block(buffer, block, at);
            }
            at = slots.set(memory, block, BlockSlot { at, len: if len > self.limit { STRAIGHT } else { len as u16 } });
        }
    }

    fn deliver(&self, memory: &mut impl BundleMemory, root: Option<u32>) -> Result<(), OverlongBlock> {
        for block in 0..self.received.count {
            let slot = self.received.get(memory, block);
            let len = slot.bundled_len();
            if len == 0 {
                continue;
            }
            let room = memory.block_len(Buffer::Receive, block);
            if len > room {
                return Err(OverlongBlock { from: root.unwrap_or(block), len, room });
            }
            memory.fill_block(block, slot.at, len);
        }
        Ok(())
    }
}

fn pack(memory: &mut impl BundleMemory, slots: Slots, room: usize) {
    // Blocks that came in one bundle often leave in one, so they are copied in runs.
    let (mut end, mut run) = (room + slots.count as usize * LENGTH_BYTES, 0..0);
    for nth in 0..slots.count {
        let slot = slots.get(memory, nth);
        memory.write(room + nth as usize * LENGTH_BYTES, slot.len.to_le_bytes());
        if slot.at != run.end {
            memory.copy(run.start, end, run.len());
            (end, run) = (end + run.len(), slot.at..slot.at);
        }
        run.end += slot.bundled_len();
    }
    memory.copy(run.start, end, run.len());
    memory.write(room - SLOT_BYTES, ((end + run.len() - room) as u64).to_ne_bytes());
}

fn unpack(memory: &mut impl BundleMemory, room: usize, slots: Slots) {
    let mut at = room + slots.count as usize * LENGTH_BYTES;
    for nth in 0..slots.count {
        let len = u16::from_le_bytes(memory.read(room + nth as usize * LENGTH_BYTES));
        at = slots.set(memory, nth, BlockSlot { at, len });
    }
}
