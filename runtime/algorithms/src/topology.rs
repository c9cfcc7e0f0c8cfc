//! Where a communicator's ranks run.

use colltune_tunefmt::Shape;
use std::{collections::HashMap, ops::Range, sync::Arc};

/// Where one rank runs. The ids are arbitrary labels; all but `node` need only differ within a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub node: u32,
    pub socket: u32,
    pub numa: u32,
    /// The last-level cache.
    pub cache: u32,
}

#[derive(Clone, Debug)]
pub struct Topology {
    places: Vec<Place>,
    pub(crate) packing: Packing,
    pub(crate) fewest_on_a_node: u32,
    /// One level: nodes, each with its ranks in rank order.
    pub(crate) by_node: RankOrder,
    /// The positions of `by_node`, with large nodes divided evenly into teams of at most [`widest_team`].
    pub(crate) teams: Domains,
    /// Four levels: nodes, sockets, NUMA domains, caches.
    pub(crate) by_place: RankOrder,
    /// The longest runs of consecutive ranks that share a node.
    pub(crate) runs: Domains,
}

impl Topology {
    /// Takes the place of each rank, in rank order.
    pub fn new(places: Vec<Place>) -> Self {
        let by_node = RankOrder::new(places.iter().map(|place| [place.node]));
        let by_place = RankOrder::new(places.iter().map(|place| [place.node, place.socket, place.numa, place.cache]));
        let nodes = &by_node.levels[0];
        let sizes = (0..nodes.count()).map(|node| nodes.span(node).len() as u32);
        let shape = Shape { ranks: places.len() as u32, nodes: nodes.count(), ranks_per_node: nodes.widest() };
        let fewest_on_a_node = sizes.min().unwrap_or(0);
        let runs = Domains::new(places.len(), |rank| places[rank].node != places[rank - 1].node);
        let teams = nodes.divided(widest_team(shape));
        let widths = std::array::from_fn(|level| by_place.levels[level].widest());
        let packing = Packing { shape, run: shape.ranks.div_ceil(runs.count().max(1)), widths };
        Self { places, packing, fewest_on_a_node, by_node, teams, by_place, runs }
    }

    /// Ranks that all share one cache.
    pub fn one_node(ranks: u32) -> Self {
        Self::new(vec![Place::default(); ranks as usize])
    }

    pub fn shape(&self) -> Shape {
        self.packing.shape
    }

    #[inline]
    pub fn ranks(&self) -> u32 {
        self.packing.shape.ranks
    }

    #[inline]
    pub fn same_node(&self, a: u32, b: u32) -> bool {
        self.places[a as usize].node == self.places[b as usize].node
    }
}

/// The most ranks of a node that all deal with each other directly. In a very large job teams grow, which balances a
/// rank's messages within its team against those to other teams.
pub(crate) fn widest_team(shape: Shape) -> u32 {
    const LEAST: u32 = 16;
    let is_balanced = |width: u32| u64::from(width).pow(3) >= shape.ranks.into();
    (LEAST..).find(|&width| is_balanced(width) || 4 * width >= shape.ranks_per_node).expect("the range has no end")
}

/// As much of a topology as the cost model looks at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub shape: Shape,
    /// How many consecutive ranks share a node, on average.
    pub run: u32,
    /// The most ranks in a node, a socket, a NUMA domain and a cache.
    pub widths: [u32; 4],
}

impl Packing {
    pub fn typical(shape: Shape) -> Self {
        Self {
            shape,
            run: shape.ranks_per_node,
            widths: [u32::MAX, 64, 32, 8].map(|most| shape.ranks_per_node.min(most)),
        }
    }
}

/// The ranks sorted so that each domain of each level is a run of consecutive *positions*.
#[derive(Clone, Debug)]
pub(crate) struct RankOrder {
    ranks: Vec<u32>,
    positions: Vec<u32>,
    /// Coarsest first. Each level divides the one before.
    pub levels: Vec<Domains>,
    /// Whether every rank is its own position.
    pub in_rank_order: bool,
}

impl RankOrder {
    fn new<const LEVELS: usize>(labels: impl Iterator<Item = [u32; LEVELS]>) -> Self {
        // Numbering domains as they first appear keeps rank order wherever the placement allows it.
        let mut numbers: [HashMap<(u32, u32), u32>; LEVELS] = std::array::from_fn(|_| HashMap::new());
        let mut keys: Vec<([u32; LEVELS], u32)> = Vec::with_capacity(labels.size_hint().0);
        let (mut last_labels, mut domains) = (None::<[u32; LEVELS]>, [0; LEVELS]);
        for (labels, rank) in labels.zip(0..) {
            let unchanged = last_labels.map_or(0, |last| last.iter().zip(&labels).take_while(|(a, b)| a == b).count());
            for level in unchanged..LEVELS {
                let (parent, next) = (if level == 0 { 0 } else { domains[level - 1] }, numbers[level].len() as u32);
                domains[level] = *numbers[level].entry((parent, labels[level])).or_insert(next);
            }
            last_labels = Some(labels);
            keys.push((domains, rank));
        }
        if !keys.is_sorted() {
            for level in (0..LEVELS).rev() {
                keys = counting_sort(&keys, numbers[level].len(), |(domains, _)| domains[level] as usize);
            }
        }
        let ranks: Vec<u32> = keys.iter().map(|&(_, rank)| rank).collect();
        let mut positions = vec![0; ranks.len()];
        for (&rank, position) in ranks.iter().zip(0..) {
            positions[rank as usize] = position;
        }
        let level = |level: usize| Domains::new(keys.len(), |at| keys[at].0[level] != keys[at - 1].0[level]);
        Self { levels: (0..LEVELS).map(level).collect(), in_rank_order: ranks.is_sorted(), ranks, positions }
    }

    pub fn rank(&self, position: u32) -> u32 {
        self.ranks[position as usize]
    }

    pub fn position(&self, rank: u32) -> u32 {
        self.positions[rank as usize]
    }
}

/// Stable, and in linear time. Each item's `class` is below `classes`.
fn counting_sort<T: Copy>(items: &[T], classes: usize, class: impl Fn(&T) -> usize) -> Vec<T> {
    let mut next = vec![0; classes + 1];
    for item in items {
        next[class(item) + 1] += 1;
    }
    for at in 1..classes {
        next[at] += next[at - 1];
    }
    let mut sorted = items.to_vec();
    for item in items {
        sorted[next[class(item)]] = *item;
        next[class(item)] += 1;
    }
    sorted
}

/// A division of the positions into runs.
#[derive(Clone, Debug)]
pub(crate) struct Domains {
    /// The first position of each domain, then the number of positions.
    pub starts: Arc<[u32]>,
}

impl Domains {
    fn new(positions: usize, starts_at: impl Fn(usize) -> bool) -> Self {
        let starts = (0..=positions).filter(|&at| at == 0 || at == positions || starts_at(at));
        Self { starts: starts.map(|at| at as u32).collect() }
    }

    /// Cuts each domain into the fewest even parts that are no wider than `widest`.
    fn divided(&self, widest: u32) -> Self {
        let cuts = |span: Range<u32>| {
            let (width, parts) = (span.len() as u64, (span.len() as u32).div_ceil(widest));
            (0..parts).map(move |part| span.start + (u64::from(part) * width / u64::from(parts)) as u32)
        };
        let starts = (0..self.count()).flat_map(|domain| cuts(self.span(domain)));
        Self { starts: starts.chain([self.start(self.count())]).collect() }
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    pub fn start(&self, domain: u32) -> u32 {
        self.starts[domain as usize]
    }

    pub fn span(&self, domain: u32) -> Range<u32> {
        self.start(domain)..self.start(domain + 1)
    }

    fn widest(&self) -> u32 {
        self.starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0)
    }

    /// The domain that holds a position; [`Domains::count`] for the position past the last.
    pub fn of(&self, position: u32) -> u32 {
        self.starts.partition_point(|&start| start <= position) as u32 - 1
    }
}
