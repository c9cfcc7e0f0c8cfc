//! Binds a schedule to transports and to the layout of a call's buffers.

use super::layout::Relocation;
use crate::comm::Group;
use colltune_algorithms::{Buffer, Call, Order, Preset, Region, Schedule, Step};
use colltune_host::Operands;
use colltune_shm::{Route, Span};
use colltune_tunefmt::Kind;

const ALIGNMENT: usize = 64;
/// Shorter messages go by point-to-point calls even in a one-sided preset, since its handshake would cost more.
const LEAST_ONE_SIDED: usize = 4096;

/// How a program's messages travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carriage {
    PointToPoint,
    OneSided,
    /// To ranks on this node; point-to-point to the others.
    Shared(Route),
}

/// A call's send buffer, receive buffer and scratch space, in the order of [`Buffer`].
pub type Buffers<'a> = [Span<'a>; 3];

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub buffer: Buffer,
    pub offset: usize,
    pub len: usize,
}

impl Part {
    #[inline(always)]
    pub fn of<'a>(self, buffers: &Buffers<'a>) -> Span<'a> {
        buffers[self.buffer as usize].slice(self.offset, self.len)
    }
}

pub struct NearSend {
    /// Positions among the communicator's ranks on this node.
    pub readers: Box<[u32]>,
    pub data: Part,
}

pub struct FarSend {
    pub to: u32,
    pub data: Part,
    /// For a one-sided message: room for the address that the reader is sent.
    pub address: Option<Part>,
}

#[derive(Clone, Copy)]
pub enum Source {
    Near(u32),
    Far { from: u32, address: Option<Part> },
}

pub struct Receive {
    pub source: Source,
    pub into: Part,
    /// The other operand, if the message is reduced, and whether the message is the left one.
    pub with: Option<(Part, bool)>,
    /// Where a message that cannot be reduced as it arrives is put first.
    pub landing: Option<Part>,
    /// Whether it may only touch what the receive before it has finished.
    pub is_chained: bool,
}

/// A copy, or a reduction with `right`.
pub struct Local {
    pub left: Part,
    pub right: Option<Part>,
    pub into: Part,
}

#[derive(Default)]
pub struct Round {
    pub far_sends: Vec<FarSend>,
    pub near_sends: Vec<NearSend>,
    pub receives: Vec<Receive>,
    pub locals: Vec<Local>,
    /// Whether all its steps are on this node and short enough to be taken whole, one after another.
    pub is_brief: bool,
}

pub struct Program {
    pub preset: &'static Preset,
    pub rounds: Vec<Round>,
    pub route: Route,
    pub scratch_bytes: usize,
    /// The places in scratch space of the send and the receive buffer, if they have to be packed.
    pub packed: [Option<Part>; 2],
    /// Whether running it calls MPI, which only some threads may do.
    pub calls_host: bool,
    pub steps: usize,
}

impl Program {
    pub fn compile(preset: &'static Preset, carriage: Carriage, group: &Group, operands: &Operands<'_>) -> Self {
        let tables = operands.tables();
        let schedule = preset.schedule(&Call {
            kind: operands.kind,
            rank: group.rank,
            topology: &group.topology,
            root: operands.root,
            bytes: operands.bytes,
            unit: operands.reduction.map_or(1, |reduction| reduction.unit()),
            in_place: operands.in_place,
            send_blocks: &tables.send.lens,
            receive_blocks: &tables.receive.lens,
            neighbors: None,
        });
        let mut compiler = Compiler {
            streams: operands.reduction.is_some_and(|reduction| reduction.streaming_kernel().is_some()),
            relocations: [Relocation::of(&tables.send), Relocation::of(&tables.receive)],
            ..Compiler::new(group, carriage, &schedule)
        };
        let (spans, lens) = (operands.spans(), operands.lens());
        let packed = [Buffer::Send, Buffer::Receive].map(|buffer| {
            let stays = spans[buffer as usize].is_some() && compiler.can_relocate(&schedule, buffer);
            (!stays).then(|| {
                compiler.relocations[buffer as usize] = None;
                compiler.scratch(lens[buffer as usize] as usize)
            })
        });
        compiler.finish(preset, &schedule, packed)
    }

    /// For a call of colltune's own, on words in the receive buffer and with rank 0 as the root.
    pub fn for_words(preset: &'static Preset, carriage: Carriage, group: &Group, kind: Kind, words: usize) -> Self {
        let word = size_of::<u64>() as u64;
        let schedule = preset.schedule(&Call {
            kind,
            rank: group.rank,
            topology: &group.topology,
            root: 0,
            bytes: words as u64 * word,
            unit: if kind.reduces() { word } else { 1 },
            in_place: kind.reduces(),
            send_blocks: &[],
            receive_blocks: &[],
            neighbors: None,
        });
        Compiler::new(group, carriage, &schedule).finish(preset, &schedule, [None; 2])
    }
}

struct Compiler<'a> {
    group: &'a Group,
    carriage: Carriage,
    /// Whether the operation can be applied to any fragment of a message.
    streams: bool,
    relocations: [Option<Relocation<'a>>; 2],
    scratch_in_use: usize,
    scratch_bytes: usize,
    has_far_steps: bool,
}

impl<'a> Compiler<'a> {
    fn new(group: &'a Group, carriage: Carriage, schedule: &Schedule) -> Self {
        let scratch_bytes = schedule.scratch_bytes as usize;
        let (relocations, scratch_in_use) = ([None, None], scratch_bytes);
        Self { group, carriage, streams: true, relocations, scratch_in_use, scratch_bytes, has_far_steps: false }
    }

    fn finish(mut self, preset: &'static Preset, schedule: &Schedule, packed: [Option<Part>; 2]) -> Program {
        Program {
            preset,
            rounds: schedule.rounds().map(|steps| self.round(steps)).collect(),
            route: if let Carriage::Shared(route) = self.carriage { route } else { Route::Ring(0) },
            scratch_bytes: self.scratch_bytes,
            packed,
            calls_host: self.has_far_steps,
            steps: schedule.steps.len(),
        }
    }

    fn can_relocate(&self, schedule: &Schedule, buffer: Buffer) -> bool {
        let Some(relocation) = &self.relocations[buffer as usize] else { return true };
        let mut regions = schedule.steps.iter().flat_map(|step| step.reads().chain(step.writes()));
        // A window would expose the gaps, which need not be memory at all.
        self.carriage != Carriage::OneSided
            && regions.all(|region| region.buffer != buffer || relocation.offset(region).is_some())
    }

    fn scratch(&mut self, len: usize) -> Part {
        let offset = self.scratch_in_use.next_multiple_of(ALIGNMENT);
        self.scratch_in_use = offset + len;
        self.scratch_bytes = self.scratch_bytes.max(self.scratch_in_use);
        Part { buffer: Buffer::Scratch, offset, len }
    }

    fn part(&self, region: Region) -> Part {
        let relocation = self.relocations.get(region.buffer as usize).and_then(Option::as_ref);
        let offset = relocation.and_then(|relocation| relocation.offset(region)).unwrap_or(region.offset);
        Part { buffer: region.buffer, offset: offset as usize, len: region.len as usize }
    }

    fn near(&self, rank: u32) -> Option<u32> {
        self.group
            .near
            .binary_search(&rank)
            .ok()
            .filter(|_| matches!(self.carriage, Carriage::Shared(_)))
            .map(|at| at as u32)
    }

    /// Notes a message to or from afar, and gives room for its address if it is one-sided.
    fn far(&mut self, len: usize) -> Option<Part> {
        self.has_far_steps = true;
        (self.carriage == Carriage::OneSided && len >= LEAST_ONE_SIDED).then(|| self.scratch(size_of::<u64>()))
    }

    fn round(&mut self, steps: &[Step]) -> Round {
        let (mut round, scratch_in_use) = (Round::default(), self.scratch_in_use);
        let mut previous_receive = None;
        for step in steps {
            match *step {
                Step::Send { data, .. } | Step::Publish { data, .. } => self.send(step.readers(), data, &mut round),
                Step::Receive { from, into } => self.receive(from, into, None, false, &mut round),
                Step::ReceiveReduce { from, into, with, order } => {
                    let is_chained = previous_receive.is_some_and(|previous| step.continues(previous));
                    let with = (self.part(with), order == Order::IncomingLeft);
                    self.receive(from, into, Some(with), is_chained, &mut round);
                }
                Step::Copy { data, into } => {
                    round.locals.push(Local { left: self.part(data), right: None, into: self.part(into) });
                }
                Step::Reduce { left, right, into } => {
                    let (left, right) = (self.part(left), Some(self.part(right)));
                    round.locals.push(Local { left, right, into: self.part(into) });
                }
            }
            previous_receive = step.source().map(|_| step).or(previous_receive);
        }
        self.scratch_in_use = scratch_in_use;
        if let Carriage::Shared(Route::Ring(chunk)) = self.carriage {
            let is_near = |step: &Receive| matches!(step.source, Source::Near(_)) && step.landing.is_none();
            round.is_brief = round.far_sends.is_empty()
                && round.near_sends.iter().all(|send| send.data.len <= chunk)
                && round.receives.iter().all(|step| is_near(step) && step.into.len <= chunk)
                && round.locals.iter().all(|local| local.into.len <= chunk);
        }
        round
    }

    fn send(&mut self, readers: &[u32], data: Region, round: &mut Round) {
        let (data, mut near) = (self.part(data), Vec::new());
        for &to in readers {
            match self.near(to) {
                Some(position) => near.push(position),
                None => round.far_sends.push(FarSend { to, data, address: self.far(data.len) }),
            }
        }
        round.near_sends.extend((!near.is_empty()).then(|| NearSend { readers: near.into(), data }));
    }

    fn receive(&mut self, from: u32, into: Region, with: Option<(Part, bool)>, is_chained: bool, round: &mut Round) {
        let into = self.part(into);
        let source = self.near(from).map_or_else(|| Source::Far { from, address: self.far(into.len) }, Source::Near);
        let must_land = with.is_some() && !(self.streams && matches!(source, Source::Near(_)));
        // The steps of a chain take turns, so they can share one landing.
        let shared = round.receives.last().filter(|_| is_chained).and_then(|previous| previous.landing);
        let landing = must_land.then(|| shared.unwrap_or_else(|| self.scratch(into.len)));
        round.receives.push(Receive { source, into, with, landing, is_chained });
    }
}
