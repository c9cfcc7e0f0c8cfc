//! What the checker can find.

/// What is wrong with a set of schedules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// An empty round or step, a peer that does not exist, operands of unequal length.
    Malformed,
    OutOfBounds,
    /// A write to Send, or to a part of Receive that is not output.
    ForbiddenWrite,
    /// Two steps of a round race for the same bytes, or one step's operands overlap in part.
    Hazard,
    UnequalMessageLengths,
    Deadlock,
    UnwrittenBytes,
    /// A reduction cuts an element, or joins different elements.
    Misaligned,
    /// Output holds data from the wrong place in the inputs.
    Misplaced,
    LostContribution,
    DoubledContribution,
    ForeignContribution,
    WrongOrder,
    /// The ranks of an allreduce may get different bits.
    UnequalBracketing,
    /// A rank may leave a barrier before another has entered it.
    EarlyExit,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub flaw: Flaw,
    pub rank: u32,
    pub detail: String,
}

impl Flaw {
    pub(super) fn at(self, rank: u32, detail: impl std::fmt::Debug) -> Fault {
        Fault { flaw: self, rank, detail: format!("{detail:?}") }
    }
}
