//! Butterflies need a size that factors into their radix. The surplus members are *folded*: each hands its data to the
//! member before it and sits out. The rest are the *core*, whose members stand for runs of one or two, in order.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Fold {
    /// A power of the radix, times a factor below the radix: more than half of the size.
    pub core: u32,
    surplus: u32,
}

impl Fold {
    pub fn new(size: u32, radix: u32) -> Self {
        let power = radix.pow(size.ilog(radix));
        Self { core: size - size % power, surplus: size % power }
    }

    /// The member that plays a part in the core.
    pub fn member(self, part: u32) -> u32 {
        part + part.min(self.surplus)
    }

    /// The members that some parts stand for.
    pub fn members(self, parts: Range<u32>) -> Range<u32> {
        self.member(parts.start)..self.member(parts.end)
    }

    /// The part that stands for a member.
    pub fn part(self, member: u32) -> u32 {
        member - member.div_ceil(2).min(self.surplus)
    }

    /// A part's team in each round of a butterfly over the core.
    pub fn teams(self, radix: u32, part: u32) -> impl Iterator<Item = ButterflyTeam> {
        let strides = std::iter::successors(Some(1u32), move |stride| stride.checked_mul(radix));
        strides.take_while(move |&stride| stride < self.core).map(move |stride| {
            let size = radix.min(self.core / stride);
            let me = part / stride % size;
            ButterflyTeam { size, me, stride, first: part - me * stride }
        })
    }
}

/// The parts that pool their data in one round.
#[derive(Clone, Copy)]
pub struct ButterflyTeam {
    pub size: u32,
    pub me: u32,
    pub stride: u32,
    first: u32,
}

impl ButterflyTeam {
    pub fn part(self, nth: u32) -> u32 {
        self.first + nth * self.stride
    }
}

/// What a member does in a folded butterfly. `into` and `mate` are ranks.
pub enum FoldRole {
    Folded { into: u32 },
    Core { part: u32, mate: Option<u32> },
}
