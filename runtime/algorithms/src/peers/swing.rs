//! Peers that swing left and right, by distances 1, -1, 3, -5, 11, ...: about two thirds of a butterfly's, so fewer
//! messages leave a switch or cross a torus link. Both uses rest on numbers written in base -2.
//!
//! From De Sensi et al., "Swing: Short-cutting Rings for Higher Bandwidth Allreduce" (2024) and "Bine Trees: Enhancing
//! Collective Operations by Optimizing Communication Locality" (2025).

use super::{fold::Fold, links::TreeLinks};

const ODD_BITS: u32 = 0xaaaa_aaaa;

/// The digits in base -2 of `number` modulo `size`, a power of two.
fn to_negabinary(number: u32, size: u32) -> u32 {
    (number.wrapping_add(ODD_BITS) ^ ODD_BITS) & (size - 1)
}

fn from_negabinary(digits: u32, size: u32) -> u32 {
    (digits ^ ODD_BITS).wrapping_sub(ODD_BITS) & (size - 1)
}

/// The peer of `member` in round `round` of Swing, and whether `member` keeps the upper half of their data.
pub fn swing_peer(size: u32, member: u32, round: u32) -> (u32, bool) {
    let distance = from_negabinary((2 << round) - 1, size);
    let (peer, signed) = match member % 2 {
        0 => (member.wrapping_add(distance), member.wrapping_neg()),
        _ => (member.wrapping_sub(distance), member),
    };
    // This round flips one of these two digits and every later round both, so later peers keep the same half.
    let digits = to_negabinary(signed, size) >> round;
    (peer & (size - 1), (digits ^ (digits >> 1)) & 1 == 1)
}

/// A member's links in the Bine tree rooted at 0. Folded members are leaves.
pub fn bine_tree(size: u32, me: u32) -> TreeLinks {
    let fold = Fold::new(size, 2);
    let part = fold.part(me);
    let stood_for = fold.members(part..part + 1);
    if me != stood_for.start {
        return TreeLinks { parent: Some(stood_for.start), ..TreeLinks::default() };
    }
    let digits = to_negabinary(part, fold.core);
    let flipped = |low_digits: u32| fold.member(from_negabinary(digits ^ ((1 << low_digits) - 1), fold.core));
    let equal_low_digits = match digits {
        0 => fold.core.ilog2() + 1,
        _ => digits.trailing_zeros().max(digits.trailing_ones()),
    };
    let mut links = TreeLinks { parent: (me != 0).then(|| flipped(equal_low_digits)), ..TreeLinks::default() };
    for child in stood_for.skip(1).chain((1..equal_low_digits).map(flipped)) {
        links.adopt(me, child, 0..0);
    }
    links
}
