//! The blocks of an alltoallv, a gatherv or a scatterv.

use colltune_tunefmt::Kind;

/// One block in this many is long in a skewed call, and as many times as long as a typical one.
const SKEW: u64 = 32;
/// One rank in this many has a block in a sparse gatherv or scatterv.
const SPARSENESS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counts {
    Even,
    /// Blocks have from none to twice the typical size, but for a few long ones.
    Skewed,
    /// In an alltoallv, each rank has blocks for its six neighbours on a grid.
    Sparse,
}

impl Counts {
    pub const ALL: [Self; 3] = [Self::Even, Self::Skewed, Self::Sparse];

    /// What follows a collective's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Even => "",
            Self::Skewed => " skewed",
            Self::Sparse => " sparse",
        }
    }

    /// The bytes that one of `ranks` has for another, where a `typical` block has that many. The root is rank 0.
    pub fn block(self, kind: Kind, ranks: u32, typical: u64, [from, to]: [u32; 2]) -> u64 {
        if kind == Kind::Gatherv && to != 0 || kind == Kind::Scatterv && from != 0 {
            return 0;
        }
        let word = (u64::from(from) << 32 | u64::from(to)).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let draw = (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32;
        let side = (1..).find(|side: &u32| side.pow(3) >= ranks).expect("the range has no end");
        match self {
            Self::Even => typical,
            Self::Skewed if draw.is_multiple_of(SKEW) => SKEW * typical,
            Self::Skewed => draw / SKEW % (2 * typical + 1),
            Self::Sparse if kind.has_root() => typical * u64::from((from + to) % SPARSENESS == SPARSENESS - 1),
            Self::Sparse => typical * u64::from([1, side, side * side].contains(&from.abs_diff(to))),
        }
    }
}
