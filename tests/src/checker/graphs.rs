//! Virtual topologies, and which block MPI says that each edge carries.

use colltune_algorithms::Neighbors;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graph {
    /// Three periodic dimensions, often of size 1 or 2.
    Torus,
    /// The same with only the middle dimension periodic, so that some neighbours are `MPI_PROC_NULL`.
    Grid,
    /// Directed, with repeated edges, edges from a rank to itself and ranks that have no edge.
    Tangle,
}

/// The rank that fills a receive block, and the number of the send block that it does so with.
pub type Source = Option<(u32, usize)>;

impl Graph {
    pub const ALL: [Self; 3] = [Self::Torus, Self::Grid, Self::Tangle];

    pub fn destinations(self, ranks: u32, rank: u32) -> Vec<Option<u32>> {
        if self == Self::Tangle {
            let noise = |salt: u32| (rank * 8 + salt + ranks).wrapping_mul(0x9e37_79b9).rotate_left(9) >> 4;
            return (0..noise(7) % 7).map(|nth| Some((rank + noise(nth) % 4 * (ranks / 5 + 1)) % ranks)).collect();
        }
        let least_factor = |count: u32| (2..count).find(|&factor| count.is_multiple_of(factor)).unwrap_or(count);
        let first = least_factor(ranks);
        let second = least_factor(ranks / first);
        let (mut neighbors, mut stride) = (Vec::new(), 1);
        for (dimension, size) in [first, second, ranks / first / second].into_iter().enumerate() {
            let (at, wraps) = (rank / stride % size, self == Self::Torus || dimension == 1);
            for (to, is_past_the_edge) in [((at + size - 1) % size, at == 0), ((at + 1) % size, at == size - 1)] {
                neighbors.push(Some(rank - at * stride + to * stride).filter(|_| wraps || !is_past_the_edge));
            }
            stride *= size;
        }
        neighbors
    }

    pub fn sources(self, ranks: u32, rank: u32) -> Vec<Source> {
        if self != Self::Tangle {
            // The lower neighbour sends upwards, and the upper one downwards.
            let neighbors = self.destinations(ranks, rank).into_iter().enumerate();
            return neighbors.map(|(nth, from)| Some((from?, if nth % 2 == 0 { nth + 1 } else { nth - 1 }))).collect();
        }
        let mut sources = Vec::new();
        for from in (0..ranks).rev() {
            let edges = self.destinations(ranks, from).into_iter().enumerate();
            sources.extend(edges.filter(|&(_, to)| to == Some(rank)).map(|(nth, _)| Some((from, nth))));
        }
        sources.sort_by_key(|source| source.map(|(_, nth)| nth));
        sources
    }

    /// All that the rank itself is told.
    pub fn neighbors(self, ranks: u32, rank: u32) -> Neighbors {
        let sources = self.sources(ranks, rank).into_iter().map(|source| Some(source?.0)).collect();
        match self {
            Self::Tangle => Neighbors::graph(sources, self.destinations(ranks, rank)),
            Self::Torus | Self::Grid => Neighbors::cartesian(sources),
        }
    }
}
