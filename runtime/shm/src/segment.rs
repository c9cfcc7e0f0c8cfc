//! A node's one piece of shared memory, before it is mapped.

use crate::geometry::Geometry;
use colltune_platform::{Invitation, Mapping, SharedMemory};
use std::io::Result;

/// The creator keeps its own until all ranks have opened theirs.
pub struct Segment {
    memory: SharedMemory,
    pub(crate) geometry: Geometry,
}

impl Segment {
    pub fn create(ranks: usize) -> Result<(Self, Invitation)> {
        let geometry = Geometry::new(ranks);
        let (memory, invitation) = SharedMemory::create(geometry.total_bytes())?;
        Ok((Self { memory, geometry }, invitation))
    }

    pub fn open(ranks: usize, invitation: Invitation) -> Result<Self> {
        Ok(Self { memory: SharedMemory::open(invitation)?, geometry: Geometry::new(ranks) })
    }

    /// Reserves this rank's slice, which also places it on the rank's NUMA domain, and maps the whole segment.
    pub(crate) fn map(&self, rank: usize) -> Result<Mapping> {
        self.memory.reserve(self.geometry.header(rank)..self.geometry.header(rank + 1))?;
        self.memory.map()
    }
}
