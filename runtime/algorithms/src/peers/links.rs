//! One member's place in a tree.

use crate::schedule::Order;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Child {
    pub id: u32,
    pub order: Order,
    /// The members of its subtree, in an interval tree.
    pub span: Range<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct TreeLinks {
    pub parent: Option<u32>,
    /// In the order in which to reduce them. A broadcast serves them in reverse.
    pub children: Vec<Child>,
    /// The members of its subtree, in an interval tree.
    pub span: Range<u32>,
}

impl TreeLinks {
    /// Renames the parent and the children, typically from members to ranks.
    pub fn renamed(mut self, name: impl Fn(u32) -> u32) -> Self {
        self.parent = self.parent.map(&name);
        self.children.iter_mut().for_each(|child| child.id = name(child.id));
        self
    }

    pub fn upward(&self) -> impl Iterator<Item = (u32, Order)> {
        self.children.iter().map(|child| (child.id, child.order))
    }

    pub fn downward(&self) -> impl Iterator<Item = u32> {
        self.children.iter().rev().map(|child| child.id)
    }

    pub fn adopt(&mut self, me: u32, id: u32, span: Range<u32>) {
        let order = if id < me { Order::IncomingLeft } else { Order::IncomingRight };
        self.children.push(Child { id, order, span });
    }
}
