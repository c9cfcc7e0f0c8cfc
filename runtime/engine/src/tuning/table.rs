//! A lane's cells, found by what all ranks know of a call.

use super::cell::LiveCell;
use crate::key::scramble;
use crate::peers::Peers;
use colltune_planner::Latitude;
use colltune_tunefmt::{CellKey, Collective, Kind, SizeClass, Variant};

/// About what a cell's trials take on rank 0, for `I_MPI_TUNING_AUTO_STORAGE_SIZE`.
const CELL_BYTES: u64 = 1 << 10;

/// A cell's name within its lane, which is the same on all ranks.
pub type CellName = (u8, u8);

#[inline(always)]
fn row_of(kind: Kind, variant: Variant) -> usize {
    variant.index() * Kind::ALL.len() + kind as usize
}

pub struct CellTable {
    list: Vec<LiveCell>,
    /// By row and size class: one more than the position in the list, or 0.
    positions: [Option<Box<[u16; SizeClass::COUNT]>>; Kind::ALL.len() * Variant::COUNT],
}

impl Default for CellTable {
    fn default() -> Self {
        Self { list: Vec::new(), positions: [const { None }; _] }
    }
}

impl CellTable {
    /// The position of a call's cell.
    #[inline(always)]
    pub fn find(&mut self, peers: &Peers, collective: Collective, variant: Variant, size: u64) -> usize {
        let size = SizeClass::of(peers.lineage.class_amount(collective.kind, size));
        match self.positions[row_of(collective.kind, variant)].as_ref().map_or(0, |positions| positions[size.index()]) {
            0 => self.add(peers, CellKey { collective, variant, shape: peers.group.topology.shape(), size }),
            position => usize::from(position) - 1,
        }
    }

    #[cold]
    fn add(&mut self, peers: &Peers, key: CellKey) -> usize {
        let has_room = (self.list.len() as u64 + 1) * CELL_BYTES <= peers.job.settings.storage_bytes;
        self.list.push(LiveCell::new(peers, key, if has_room { Latitude::Full } else { Latitude::NoTrials }));
        let row = &mut self.positions[row_of(key.collective.kind, key.variant)];
        row.get_or_insert_with(|| Box::new([0; _]))[key.size.index()] = self.list.len() as u16;
        self.list.len() - 1
    }

    #[inline(always)]
    pub fn cell(&mut self, position: usize) -> &mut LiveCell {
        &mut self.list[position]
    }

    pub fn name_of(key: CellKey) -> CellName {
        (row_of(key.collective.kind, key.variant) as u8, key.size.index() as u8)
    }

    pub fn named(&mut self, (row, size): CellName) -> Option<&mut LiveCell> {
        let position = self.positions[usize::from(row)].as_ref()?[usize::from(size)];
        self.list.get_mut(usize::from(position).checked_sub(1)?)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut LiveCell> {
        self.list.iter_mut()
    }

    /// Hands what they have learnt to the job.
    pub fn retire(self, peers: &Peers) {
        for cell in self.list {
            let (row, size) = Self::name_of(cell.key);
            cell.retire(peers, scramble(peers.lineage.key.word()) ^ u64::from(row) << 8 ^ u64::from(size));
        }
    }
}
