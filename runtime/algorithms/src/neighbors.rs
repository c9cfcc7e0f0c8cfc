//! One rank's edges in a communicator's virtual topology.

/// A neighbour is `None` for `MPI_PROC_NULL`. It may be listed several times, and may be the rank itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Neighbors {
    /// Who fills each receive block.
    pub sources: Vec<Option<u32>>,
    /// Who gets each send block.
    pub destinations: Vec<Option<u32>>,
    is_cartesian: bool,
}

impl Neighbors {
    /// Takes the lower and then the upper neighbour of each dimension. What a rank sends downwards arrives as its
    /// neighbour's block from above, also in a periodic dimension of size 1 or 2, as MPI 4 requires.
    ///
    /// # Panics
    /// If the last dimension has only one neighbour.
    pub fn cartesian(sources_and_destinations: Vec<Option<u32>>) -> Self {
        assert!(sources_and_destinations.len().is_multiple_of(2), "each dimension has two neighbours");
        Self { sources: sources_and_destinations.clone(), destinations: sources_and_destinations, is_cartesian: true }
    }

    /// For a graph or a distributed graph. Several edges between two ranks match in the order listed.
    pub fn graph(sources: Vec<Option<u32>>, destinations: Vec<Option<u32>>) -> Self {
        Self { sources, destinations, is_cartesian: false }
    }

    /// Each send block's number and destination, in the order in which they match.
    pub(crate) fn outgoing(&self) -> impl Iterator<Item = (u32, u32)> {
        self.destinations.iter().zip(0..).filter_map(|(to, block)| Some((block, (*to)?)))
    }

    /// Each receive block's number and source, in the order in which they match.
    pub(crate) fn incoming(&self) -> impl Iterator<Item = (u32, u32)> {
        let blocks = (0..self.sources.len() as u32).map(|nth| nth ^ u32::from(self.is_cartesian));
        blocks.filter_map(|block| Some((block, self.sources[block as usize]?)))
    }
}
