//! Trees over members 0 to size - 1, for any root.
//!
//! Most are *interval trees*: each subtree is a run of consecutive members, and a member's children are listed so that
//! each adjoins what came before. Such a tree reduces in rank order and gathers with no rotation, whatever the root.

use super::{links::TreeLinks, swing};
use std::{fmt, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Flat,
    /// Runs of k, k², ... members, each led by the root if it is there and else by its first.
    Knomial(u32),
    Kary(u32),
    /// Each subtree is led by its middle member.
    InOrderBinary,
    /// This many chains hang from the root; two if one is asked for and the root is not at an end.
    Chains(u32),
    /// One chain, round the circle from the root. Not an interval tree.
    Circle,
    /// The distance-halving tree of De Sensi et al., "Bine Trees: Enhancing Collective Operations by Optimizing
    /// Communication Locality" (2025). Not an interval tree.
    Bine,
}

impl Pattern {
    pub fn keeps_order(self) -> bool {
        !matches!(self, Self::Circle | Self::Bine)
    }

    pub fn links(self, size: u32, root: u32, me: u32) -> TreeLinks {
        let from_root = |member: u32| (member + root) % size;
        match self {
            Self::Flat => knomial(size.max(2), size, root, me),
            Self::Knomial(radix) => knomial(radix, size, root, me),
            Self::Kary(arity) => top_down(arity, size, root, me, |span| span.start),
            Self::InOrderBinary => top_down(2, size, root, me, |span| span.start.midpoint(span.end)),
            Self::Chains(count) => chains(count, size, root, me),
            Self::Circle => chains(1, size, 0, (me + size - root) % size).renamed(from_root),
            Self::Bine => swing::bine_tree(size, (me + size - root) % size).renamed(from_root),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flat => write!(f, "a flat tree"),
            Self::Knomial(2) => write!(f, "a binomial tree"),
            Self::Knomial(radix) => write!(f, "a {radix}-nomial tree"),
            Self::Kary(2) => write!(f, "a binary tree"),
            Self::Kary(arity) => write!(f, "a {arity}-ary tree"),
            Self::InOrderBinary => write!(f, "an in-order binary tree"),
            Self::Chains(1) | Self::Circle => write!(f, "a chain"),
            Self::Chains(count) => write!(f, "{count} chains"),
            Self::Bine => write!(f, "a Bine tree"),
        }
    }
}

fn knomial(radix: u32, size: u32, root: u32, me: u32) -> TreeLinks {
    let leader = |span: &Range<u32>| if span.contains(&root) { root } else { span.start };
    let mut links = TreeLinks { span: me..me + 1, ..TreeLinks::default() };
    let mut width = 1u32;
    while width < size {
        let wider = width.saturating_mul(radix);
        let start = me - me % wider;
        let run = start..start.saturating_add(wider).min(size);
        if leader(&run) != me {
            links.parent = Some(leader(&run));
            break;
        }
        let lower = (run.start..links.span.start).step_by(width as usize).rev();
        for id in lower.chain((links.span.end..run.end).step_by(width as usize)) {
            links.adopt(me, id, id..(id + width).min(size));
        }
        (links.span, width) = (run, wider);
    }
    links
}

/// Divides `span` but for its leader into about `count` runs, nearest to the leader first.
fn branches(count: u32, span: Range<u32>, leader: u32) -> impl Iterator<Item = Range<u32>> {
    let (below, above) = (leader - span.start, span.end - leader - 1);
    let fair_share = (u64::from(count) * u64::from(below) / u64::from(below + above).max(1)) as u32;
    let count_below = fair_share.max(1).min(below);
    let count_above = count.saturating_sub(count_below).max(1).min(above);
    let cut = |start: u32, len: u32, count: u32| {
        let edge = move |nth: u32| start + (u64::from(nth) * u64::from(len) / u64::from(count)) as u32;
        (0..count).map(move |nth| edge(nth)..edge(nth + 1))
    };
    cut(span.start, below, count_below).rev().chain(cut(leader + 1, above, count_above))
}

fn top_down(arity: u32, size: u32, root: u32, me: u32, lead: fn(&Range<u32>) -> u32) -> TreeLinks {
    let mut links = TreeLinks { span: 0..size, ..TreeLinks::default() };
    let mut leader = root;
    while let Some(branch) = branches(arity, links.span.clone(), leader).find(|branch| branch.contains(&me)) {
        links.parent = Some(leader);
        leader = lead(&branch);
        links.span = branch;
    }
    for branch in branches(arity, links.span.clone(), me) {
        links.adopt(me, lead(&branch), branch);
    }
    links
}

fn chains(count: u32, size: u32, root: u32, me: u32) -> TreeLinks {
    let head = |chain: &Range<u32>| if chain.start > root { chain.start } else { chain.end - 1 };
    let mut links = TreeLinks { span: 0..size, ..TreeLinks::default() };
    let Some(chain) = branches(count, 0..size, root).find(|chain| chain.contains(&me)) else {
        branches(count, 0..size, root).for_each(|chain| links.adopt(me, head(&chain), chain));
        return links;
    };
    let (inward, span, rest) = if me > root {
        (me - 1, me..chain.end, me + 1..chain.end)
    } else {
        (me + 1, chain.start..me + 1, chain.start..me)
    };
    links.parent = Some(if me == head(&chain) { root } else { inward });
    links.span = span;
    if !rest.is_empty() {
        links.adopt(me, head(&rest), rest);
    }
    links
}
