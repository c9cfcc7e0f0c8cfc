//! Where one job's time in MPI went, as rank 0 writes it in `MPI_Finalize`.
//!
//! Counts and times are sums over ranks, except in [`Rank`]. A *phase* is a stretch of [`Profile::phase_ns`], counted
//! from the end of `MPI_Init`; a list of phases may end early, and then the rest are empty.

use crate::coverage::{Coverage, Reason};
use crate::summary::Mode;
use crate::{Cause, CellKey, Collective, Envelope, FileError, Platform, Shape, SizeClass};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ops::AddAssign, path::Path};

/// The most phases in a profile.
pub const PHASES: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub platform: Platform,
    /// Of `MPI_COMM_WORLD`.
    pub shape: Shape,
    /// What the library did to the collectives meanwhile.
    pub mode: Mode,
    /// Rank 0's command line.
    pub program: Vec<String>,
    /// The launch line, if `colltune profile` started the job.
    pub launch: Vec<String>,
    pub phase_ns: u64,
    pub functions: Vec<History>,
    pub communicators: Vec<Communicator>,
    /// Calls that take no communicator, such as waits and one-sided calls.
    pub unattached: Vec<Calls>,
    /// By phase.
    pub traffic: Vec<Traffic>,
    /// By rank in the world.
    pub ranks: Vec<Rank>,
    /// Every collective call, tunable or not. Empty in version 1.
    #[serde(default)]
    pub coverage: Vec<Coverage>,
    /// The costliest first. Empty before version 3.
    #[serde(default)]
    pub sites: Vec<CallSite>,
    /// Who sends to whom. Empty before version 3.
    #[serde(default)]
    pub flows: Vec<Flow>,
}

/// The calls of one function from one place in the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallSite {
    pub function: String,
    /// The code that called MPI, and then its caller.
    pub frames: Vec<StackFrame>,
    /// Estimated from a sample, which has every long call.
    pub ns: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StackFrame {
    /// The program or library.
    pub object: String,
    /// Its [`build_stamp`] during the run.
    pub stamp: u64,
    /// Where the call returns to, as the object's symbols count.
    pub address: u64,
    /// The command fills these two in, as far as the symbols allow.
    pub routine: Option<String>,
    pub source: Option<(String, u32)>,
}

/// Tells a program or library from a later build of it.
pub fn build_stamp(object: &Path) -> Option<u64> {
    let file = object.metadata().ok()?;
    Some(file.len() << 32 ^ file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs())
}

/// The point-to-point messages from one block of [`ranks_per_block`] ranks to another. Each is named by its first rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub from: u32,
    pub to: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// The ranks of a large job are taken in blocks, so that its flows take no more room than those of 64 ranks.
pub fn ranks_per_block(ranks: u32) -> u32 {
    ranks.div_ceil(64).max(1)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Collective,
    PointToPoint,
    /// The waits and tests.
    Completion,
    OneSided,
}

impl Family {
    pub const ALL: [Self; 4] = [Self::Collective, Self::PointToPoint, Self::Completion, Self::OneSided];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub calls: u64,
    pub bytes: u64,
    pub ns: u64,
}

impl Tally {
    /// For a running process, whose calls and nanoseconds cannot overflow.
    #[inline(always)]
    pub fn add_call(&mut self, bytes: u64, ns: u64) {
        self.calls += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        self.ns += ns;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.ns = self.ns.saturating_add(other.ns);
    }
}

/// One function over the run. A call belongs to the phase in which it returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Such as `MPI_Allreduce`.
    pub function: String,
    pub family: Family,
    pub phases: Vec<Tally>,
    /// The geometric mean of a call's time in each phase, which a few stalls hardly move.
    pub typical_ns: Vec<u64>,
}

/// One function at one size class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    pub function: String,
    /// For a collective that colltune tunes, the class of its cell.
    pub size: SizeClass,
    pub tally: Tally,
    /// The part of the time that went to waiting for late ranks, where that can be told.
    pub waiting_ns: Option<u64>,
}

/// One communicator, or all those of one shape for which there was no room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// What `I_MPI_TUNING_AUTO_COMM_LIST` takes.
    pub id: Option<String>,
    pub name: String,
    /// The lowest world rank among the members; None for a lump of several communicators.
    pub first_rank: Option<u32>,
    pub ranks: u32,
    /// None where colltune cannot tune, as on an intercommunicator.
    pub shape: Option<Shape>,
    /// Why none of its collectives can be tuned, if so.
    #[serde(default)]
    pub untunable: Option<Reason>,
    /// Waits and tests appear here when they were given one of its non-blocking collectives.
    pub calls: Vec<Calls>,
}

/// What was begun and ended. These are counted even while `MPI_Pcontrol` has the recording off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub sends: u64,
    /// Counted when they are posted.
    pub receives: u64,
    /// Requests, other than persistent ones.
    pub starts: u64,
    pub completions: u64,
    pub cancels: u64,
}

impl AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.sends = self.sends.saturating_add(other.sends);
        self.receives = self.receives.saturating_add(other.receives);
        self.starts = self.starts.saturating_add(other.starts);
        self.completions = self.completions.saturating_add(other.completions);
        self.cancels = self.cancels.saturating_add(other.cancels);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    /// From `MPI_Init` to `MPI_Finalize`.
    pub wall_ns: u64,
    /// The part of that with the recording on.
    pub recorded_ns: u64,
    /// The part of that with at least one thread in a recorded call.
    pub mpi_ns: u64,
    /// The part of the wall time in which the main thread was ready to run but had no core.
    pub off_core_ns: u64,
    /// By phase, the recorded time outside MPI.
    pub outside_ns: Vec<u64>,
    /// In the order of [`Family::ALL`].
    pub families: [Tally; 4],
    pub traffic: Traffic,
    /// Messages that were sent to this rank.
    pub addressed: u64,
}

impl Profile {
    pub const ENVELOPE: Envelope = Envelope { magic: *b"COLLPROF", version: 3, name: "profile" };

    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let profile: Self = Self::ENVELOPE.read(&path)?;
        match profile.flaw() {
            Some(flaw) => Err(Cause::Damaged(flaw.into()).at(path.as_ref())),
            None => Ok(profile),
        }
    }

    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Self::ENVELOPE.write(path, self)
    }

    fn flaw(&self) -> Option<&'static str> {
        if self.ranks.is_empty() || self.ranks.len() != self.shape.ranks as usize {
            return Some("it does not hold one record for each rank");
        }
        (self.phases() > PHASES).then_some("it has too many phases")
    }

    /// The length of the longest list of phases.
    pub fn phases(&self) -> usize {
        let of_functions = self.functions.iter().map(|history| history.phases.len());
        let of_ranks = self.ranks.iter().map(|rank| rank.outside_ns.len());
        of_functions.chain(of_ranks).fold(self.traffic.len(), usize::max)
    }

    /// The tunable cells that the program used, in order, with their calls. A call counts once, not once per rank.
    pub fn cells(&self) -> Vec<(CellKey, u64)> {
        let mut cells = BTreeMap::<CellKey, u64>::new();
        for communicator in &self.communicators {
            for (cell, calls) in communicator.cells() {
                let total = cells.entry(cell).or_default();
                *total = total.saturating_add(calls.tally.calls);
            }
        }
        cells.into_iter().map(|(cell, calls)| (cell, calls.div_ceil(cell.shape.ranks.into()))).collect()
    }
}

impl Communicator {
    /// Why all its calls of a collective stay with the host, if they do.
    pub fn why_untunable(&self, collective: Collective) -> Option<Reason> {
        let is_alone = self.shape.is_some_and(|shape| shape.ranks == 1) && !collective.is_tuned_on_one_rank();
        self.untunable.or(is_alone.then_some(Reason::OneRank))
    }

    /// Its calls that colltune can tune.
    pub fn cells(&self) -> impl Iterator<Item = (CellKey, &Calls)> {
        self.calls.iter().filter_map(|calls| {
            let collective: Collective = calls.function.parse().ok()?;
            let shape = self.shape.filter(|_| self.why_untunable(collective).is_none())?;
            // Version 1 gave alltoallw a size, as it was not yet tuned.
            let is_classed = collective.kind.has_size() || collective.kind.is_neighborhood();
            let size = if is_classed { calls.size } else { SizeClass::of(0) };
            Some((CellKey::new(collective, shape, size), calls))
        })
    }
}
