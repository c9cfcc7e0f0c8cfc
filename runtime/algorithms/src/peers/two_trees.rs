//! Two binary trees that hang from one root, such that no other member has children in both: Sanders, Speck and
//! Träff, "Two-tree algorithms for full bandwidth broadcast, reduction and scan" (2009).
//!
//! The others are numbered from 1 in in-order, which makes the odd ones leaves. The second tree is shifted by one.

use super::{group::RankGroup, links::TreeLinks};

/// A member's links and depth in each tree. The group has at least three members, so the trees' heads differ.
pub fn two_trees(group: RankGroup, root: u32) -> [(TreeLinks, i64); 2] {
    let count = group.size - 1;
    let from_root = (group.me + group.size - root) % group.size;
    [0, 1].map(|shift| {
        let number = if from_root == 0 { 0 } else { (from_root - 1 + shift) % count + 1 };
        let rank = |number: u32| match number {
            0 => group.rank(root),
            _ => group.rank((root + (number - 1 + count - shift) % count + 1) % group.size),
        };
        let mut links = TreeLinks { parent: parent(count, number), ..TreeLinks::default() };
        children(count, number).for_each(|child| links.adopt(number, child, 0..0));
        let depth = std::iter::successors(links.parent, |&above| parent(count, above)).count();
        (links.renamed(rank), depth as i64)
    })
}

fn head(count: u32) -> u32 {
    1 << count.ilog2()
}

fn parent(count: u32, number: u32) -> Option<u32> {
    if number == 0 || number == head(count) {
        return (number != 0).then_some(0);
    }
    let in_full_tree = |&number: &u32| Some((number & (number - 1)) | (2 << number.trailing_zeros()));
    std::iter::successors(Some(number), in_full_tree).skip(1).find(|&above| above <= count)
}

fn children(count: u32, number: u32) -> impl Iterator<Item = u32> {
    let children = match number {
        0 => [Some(head(count)), None],
        _ => {
            let mut distances = (0..number.trailing_zeros()).rev().map(|level| 1 << level);
            let left = distances.clone().next().map(|distance| number - distance);
            [left, distances.find(|distance| number + distance <= count).map(|distance| number + distance)]
        }
    };
    children.into_iter().flatten()
}
