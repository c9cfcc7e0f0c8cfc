//! A schedule bound to transports. It names its memory by [`BufferPart`]s, so one program can serve calls of many sizes.

use colltune_algorithms::{Bundling, PresetId};
use colltune_host::{BufferPart, Needs};
use colltune_shm::Route;
use std::sync::Arc;

/// How a program's messages travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    PointToPoint,
    OneSided,
    /// To ranks on this node, unless the message has `host_from` bytes or more; point-to-point to the others.
    Shared {
        route: Route,
        host_from: usize,
    },
}

#[derive(Debug, PartialEq)]
pub struct NearSend {
    /// Positions among the communicator's ranks on this node.
    pub readers: Box<[u32]>,
    pub data: BufferPart,
    /// Whether an earlier send of the round has one of its readers.
    pub repeats_a_reader: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FarSend {
    pub to: u32,
    pub data: BufferPart,
    pub is_one_sided: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// With the writer's position among the ranks on this node.
    Near(u32),
    PointToPoint,
    OneSided,
}

#[derive(Debug, PartialEq)]
pub struct Receive {
    pub from: u32,
    pub way: Way,
    pub into: BufferPart,
    /// The other operand, if the message is reduced, and whether the message is the left one.
    pub with: Option<(BufferPart, bool)>,
    /// Where a message that cannot be reduced as it arrives is put first.
    pub landing: Option<BufferPart>,
    /// Its place among the program's early receives, if it is one.
    pub early: Option<usize>,
    /// Whether it may only touch what the receive before it has finished.
    pub is_chained: bool,
    /// The round's previous receive from the same rank, which must end first.
    pub follows: Option<usize>,
}

/// A copy, or a reduction with `right`.
#[derive(Debug, PartialEq)]
pub struct Local {
    pub left: BufferPart,
    pub right: Option<BufferPart>,
    pub into: BufferPart,
}

#[derive(Debug, Default, PartialEq)]
pub struct Round {
    pub far_sends: Vec<FarSend>,
    pub near_sends: Vec<NearSend>,
    pub receives: Vec<Receive>,
    pub locals: Vec<Local>,
    /// Whether all its messages stay on this node, so that short ones can be taken whole.
    pub is_near: bool,
}

pub struct Program {
    pub preset: PresetId,
    pub rounds: Vec<Round>,
    /// The writers and landings of the receives that are all posted in the round of the first, so that their handshakes
    /// overlap and the host need not keep their messages.
    pub early_receives: Vec<(u32, BufferPart)>,
    pub needs: Needs,
    pub route: Route,
    pub host_from: usize,
    /// The longest message that goes in one piece.
    pub whole_bytes: usize,
    /// Whether running it may call MPI, which only some threads may do.
    pub calls_host: bool,
    /// Whether some of its messages go through the host whatever their length.
    pub has_far_steps: bool,
    /// Whether all its rounds are near.
    pub is_near: bool,
    /// Whether a step on an empty block is left out. Hosts send no message for one, but among neighbours.
    pub skips_empty_blocks: bool,
    /// Whether a message may be shorter than its receive. Hosts allow that where ranks pass counts of their own.
    pub allows_short_messages: bool,
    pub steps: usize,
    pub bundling: Option<Arc<Bundling>>,
}
