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
pub use fold::{Fold, Role};
pub use group::Group;
pub use links::Links;
pub use nodes::Nodes;
pub use pattern::Pattern;
pub use tree::{Follow, Tree};
pub use two_trees::two_trees;
