//! Who talks to whom: arithmetic on ranks, with no data in it.

mod butterfly;
mod fold;
mod group;
mod links;
mod nodes;
mod pattern;
mod swing;
mod tree;
mod two_trees;

pub use butterfly::{Butterfly, Halving};
pub use fold::{Fold, FoldRole};
pub use group::RankGroup;
pub use links::TreeLinks;
pub use nodes::NodeGroups;
pub use pattern::Pattern;
pub use tree::{Follow, Tree};
pub use two_trees::two_trees;
