//! Cuts communicators of a given shape out of a job.

use colltune_tunefmt::Shape;
use serde::{Deserialize, Serialize};

/// How many ranks each node has, rank 0's node first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSizes(pub Vec<u32>);

impl NodeSizes {
    pub fn shape(&self) -> Shape {
        let used = self.0.iter().copied().filter(|&ranks| ranks > 0);
        Shape { ranks: used.clone().sum(), nodes: used.clone().count() as u32, ranks_per_node: used.max().unwrap_or(0) }
    }

    /// The shape of `ranks` ranks, or of all that fit, when nodes are filled in turn up to `ranks_per_node`.
    pub fn fit(&self, ranks: Option<u32>, ranks_per_node: Option<u32>) -> Option<Shape> {
        let mut left = ranks.unwrap_or(u32::MAX);
        let take = |&here: &u32| {
            let taken = here.min(ranks_per_node.unwrap_or(here)).min(left);
            left -= taken;
            taken
        };
        let shape = Self(self.0.iter().map(take).collect()).shape();
        let is_full = ranks_per_node.is_none_or(|wanted| shape.ranks_per_node == wanted.min(ranks.unwrap_or(wanted)));
        (is_full && ranks.is_none_or(|wanted| shape.ranks == wanted)).then_some(shape)
    }

    /// How many ranks each node gives to a communicator of this shape. Rank 0 is always among them.
    pub fn carve(&self, shape: Shape) -> Option<Self> {
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        order.get_mut(1..)?.sort_by_key(|&node| std::cmp::Reverse(self.0[node]));
        let (mut taken, mut spare) = (vec![0; self.0.len()], shape.ranks.checked_sub(shape.nodes)?);
        for &node in order.get(..shape.nodes as usize)? {
            let more = self.0[node].min(shape.ranks_per_node).checked_sub(1)?.min(spare);
            (taken[node], spare) = (1 + more, spare - more);
        }
        Some(Self(taken)).filter(|taken| taken.shape() == shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(ranks: u32, nodes: u32, ranks_per_node: u32) -> Shape {
        Shape { ranks, nodes, ranks_per_node }
    }

    #[test]
    fn a_layout_fills_nodes_in_turn_or_does_not_fit() {
        let nodes = NodeSizes(vec![4, 4, 2]);
        assert_eq!(nodes.fit(None, None), Some(shape(10, 3, 4)));
        assert_eq!(nodes.fit(Some(6), None), Some(shape(6, 2, 4)));
        assert_eq!(nodes.fit(None, Some(1)), Some(shape(3, 3, 1)));
        assert_eq!(nodes.fit(Some(2), Some(4)), Some(shape(2, 1, 2)));
        assert_eq!([nodes.fit(Some(11), None), nodes.fit(Some(8), Some(2)), nodes.fit(None, Some(5))], [None; 3]);
    }

    #[test]
    fn a_communicator_gets_exactly_its_shape() {
        let nodes = NodeSizes(vec![4, 1, 4]);
        assert_eq!(nodes.carve(shape(6, 2, 3)), Some(NodeSizes(vec![3, 0, 3])));
        assert_eq!(nodes.carve(shape(6, 3, 4)), Some(NodeSizes(vec![4, 1, 1])));
        for impossible in [shape(5, 1, 5), shape(4, 4, 1), shape(6, 3, 2), shape(0, 1, 0)] {
            assert_eq!(nodes.carve(impossible), None);
        }
    }
}
