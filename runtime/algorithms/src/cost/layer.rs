//! The time of a pass up or down a tree.

use super::model::Model;
use crate::peers::{Follow, Pattern, Tree};

/// The measures of one pattern over some ranks.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub model: Model<'a>,
    pub depth: f64,
    /// The children that are served one after another, summed along the slowest path.
    pub path_children: f64,
    /// All children of the ranks on the deepest path. Long messages to them share an adapter, and arrive together.
    pub path_fan: f64,
    pub most_children: f64,
}

impl<'a> Layer<'a> {
    pub fn new(pattern: Pattern, model: Model<'a>) -> Self {
        let peers = model.peers();
        let (depth, path_children, most_children) = match pattern {
            Pattern::Flat => (1.0, peers, peers),
            Pattern::Bine => return Self::new(Pattern::Knomial(2), model),
            Pattern::InOrderBinary => return Self::new(Pattern::Kary(2), model),
            Pattern::Circle => return Self::new(Pattern::Chains(1), model),
            Pattern::Knomial(radix) => {
                let children = model.strides(radix).map(|(_, peers)| peers).sum();
                (model.levels(radix), children, children)
            }
            Pattern::Kary(arity) => {
                let leaves = model.ranks as u64 * u64::from(arity - 1);
                let (depth, arity) = (f64::from(leaves.ilog(arity.into())), f64::from(arity));
                (depth, depth * arity, arity)
            }
            Pattern::Chains(count) => {
                let count = f64::from(count);
                ((peers / count).ceil(), (peers / count).ceil() + count - 1.0, count)
            }
        };
        let is_knomial = matches!(pattern, Pattern::Knomial(_));
        let path_fan = if is_knomial { path_children * (depth + 1.0) / 2.0 } else { path_children };
        let [depth, path_children, path_fan, most_children] =
            [depth, path_children, path_fan, most_children].map(|count| count.clamp(0.0, peers));
        Self { model: model.uncontended(), depth, path_children, path_fan, most_children }
    }

    /// A tree's layers, from the leaves up.
    pub fn of(tree: Tree, model: &Model<'a>) -> impl Iterator<Item = Self> + use<'a> {
        let model = *model;
        let count = match tree.follows {
            Follow::Nothing if model.nodes == 1.0 || model.run == 1.0 || tree.top == Pattern::Flat => 1,
            Follow::Nothing => 2,
            follows => follows as usize + 1,
        };
        let layer = move |nth| match tree.follows {
            Follow::Nothing if count == 1 => Self::new(tree.top, model),
            // Subtrees are runs of ranks, so the lower levels stay on a node though the tree knows nothing of it.
            Follow::Nothing if nth == 0 => Self::within_runs(tree.top, &model),
            Follow::Nothing => Self::new(tree.top, model.between_runs()),
            _ if nth + 1 == count => Self::new(tree.top, model.between()),
            _ => Self::within_domain(tree, &model, count - 2 - nth),
        };
        (0..count).map(layer).filter(|layer| layer.depth > 0.0)
    }

    fn within_runs(pattern: Pattern, model: &Model<'a>) -> Self {
        let inside = model.on_a_node(model.run);
        if !matches!(pattern, Pattern::Chains(_) | Pattern::Circle) {
            return Self::new(pattern, inside);
        }
        let hops = Self::new(pattern, *model).depth - Self::new(pattern, model.between_runs()).depth;
        Self { model: inside, depth: hops, path_children: hops, path_fan: hops, most_children: 1.0 }
    }

    /// `level` counts from the node down.
    fn within_domain(tree: Tree, model: &Model<'a>, level: usize) -> Self {
        let widths = model.domain_widths();
        let is_lowest = level + 1 == tree.follows as usize;
        let units = model.on_a_node(if is_lowest { widths[level] } else { (widths[level] / widths[level + 1]).ceil() });
        let is_one_cache_of_several = widths[level] == widths[3] && widths[3] < widths[0];
        Self::new(tree.inner, if is_one_cache_of_several { units.sharing_a_cache() } else { units })
    }

    /// The time to reduce the vector to the root.
    pub fn up(&self) -> f64 {
        self.model.fan_in(self.depth, self.path_children)
    }

    /// The time to broadcast the vector from the root.
    pub fn down(&self) -> f64 {
        let Self { model, depth, path_children, path_fan, .. } = *self;
        let sharing = if model.nodes > 1.0 && path_children > 0.0 { path_fan / path_children } else { 1.0 };
        model.with_bytes(model.bytes * sharing).fan_out(depth, path_children)
    }

    /// The time for `segments` to pass through all layers, given the time to `pass` through one.
    pub fn pipeline(layers: impl Iterator<Item = Self>, segments: f64, pass: impl Fn(&Self) -> f64) -> f64 {
        let (mut first, mut slowest, mut all) = (0.0, 0.0, 0.0);
        for layer in layers {
            let (model, children) = (layer.model.with_bytes(layer.model.bytes / segments), layer.most_children);
            first += pass(&Self { model, ..layer });
            if segments > 1.0 {
                let depth = model.exposed_latency();
                let further = pass(&Self { model, depth, path_children: children, path_fan: children, ..layer });
                (slowest, all) = (further.max(slowest), all + further);
            }
        }
        // The layers work at once, but a leader has a part in each.
        first + (segments - 1.0) * (slowest + all) / 2.0
    }
}
