//! Which calls belong in the cells for GPU memory.
//!
//! Ranks may differ in their kind of memory, and each stages its own, so any preset gives the right result. But all must
//! pick one cell, and no long buffer may be staged because a preset has won on ordinary memory.

use crate::execute::{Programs, Protocol, Target};
use crate::machine::GpuMemory;
use crate::peers::Peers;
use crate::settings::Steering;
use crate::stream::LoadedCall;
use colltune_algorithms::{Preset, find};
use colltune_host::{Buffers, Operands, Reduction};
use colltune_shm::Route;
use colltune_tunefmt::{Collective, Kind, SizeClass, coverage::Reason};

/// To stage less costs little more than the driver's fixed price for a copy. From here on hosts make a sender wait, so an
/// agreement adds little waiting.
const LONG_BYTES: u64 = 256 << 10;
/// The gaps between agreements on short calls double up to this, at which they cost a call a few nanoseconds.
const MOST_CALLS_BETWEEN_AGREEMENTS: u64 = 256;
const AGREEMENT_CHUNK: usize = 2 << 10;

/// By kind, a bit for each class of sizes.
type CellBits = [u64; Kind::ALL.len()];

/// One lane's. Unless a field says otherwise, it is the same on all ranks.
pub struct GpuCensus {
    /// The cells of short calls that have been called at all, and since the last agreement.
    met: CellBits,
    called: CellBits,
    /// This rank's: those to which it has passed GPU memory since then.
    seen: CellBits,
    /// Those whose calls now count as on GPU memory.
    agreed: CellBits,
    /// The lane's number of calls from which the next agreement is due.
    due: u64,
    preset: &'static Preset,
    programs: Programs,
    buffers: Buffers,
}

impl Default for GpuCensus {
    fn default() -> Self {
        let (met, called, seen, agreed, due, programs, buffers) = Default::default();
        let preset = find(Kind::Allreduce, "recursive-doubling").expect("names are permanent");
        Self { met, called, seen, agreed, due, preset, programs, buffers }
    }
}

impl GpuCensus {
    /// Says whether the call counts as one on GPU memory, or why it is the host's. All ranks get the same answer, whatever
    /// their `has_own`.
    #[inline(never)]
    pub fn classify(
        &mut self,
        peers: &mut Peers,
        collective: Collective,
        size: u64,
        has_own: bool,
    ) -> Result<bool, Reason> {
        use Kind::*;
        let (kind, settings) = (collective.kind, &peers.job.settings);
        if peers.job.machine.gpu_memory == GpuMemory::Unknowable {
            return if kind == Barrier { Ok(false) } else { Err(Reason::Gpu) };
        }
        let blocks = if matches!(kind, Allgather | Alltoall | Gather | Scatter | ReduceScatterBlock) {
            peers.group.ranks()
        } else {
            1
        };
        let may_be_long = size.saturating_mul(blocks.into()) >= LONG_BYTES || !kind.has_size() && kind != Barrier;
        let may_wait = !collective.nonblocking && (kind.has_size() || matches!(kind, Alltoallv | Alltoallw));
        let is_asked_for = || {
            matches!(settings.steering, Steering::Shuffle(_))
                || settings.policy.forced.iter().any(|rule| rule.collective == collective)
        };
        match (may_be_long, may_wait) {
            (false, _) if collective.nonblocking => Ok(false),
            (false, _) => Ok(self.classify_short(peers, collective, size, has_own)),
            (true, true) => Ok(self.join(peers, [has_own.into()]) != [0]),
            (true, false) if is_asked_for() => Ok(false),
            (true, false) => Err(Reason::Gpu),
        }
    }

    /// A short call goes by its cell's recent calls. The ranks agree on those only inside calls that make them wait anyway.
    fn classify_short(&mut self, peers: &mut Peers, collective: Collective, size: u64, has_own: bool) -> bool {
        let (row, bit, number) = (collective.kind as usize, 1 << SizeClass::of(size).index(), peers.log.number);
        if self.met[row] & bit == 0 {
            (self.met[row], self.due) = (self.met[row] | bit, number);
        }
        self.called[row] |= bit;
        self.seen[row] |= if has_own { bit } else { 0 };
        if collective.synchronises() && number >= self.due {
            let (called, own) = (std::mem::take(&mut self.called), std::mem::take(&mut self.seen));
            for (row, seen) in self.join(peers, own).into_iter().enumerate() {
                self.agreed[row] = self.agreed[row] & !called[row] | seen;
            }
            self.due = number + number.min(MOST_CALLS_BETWEEN_AGREEMENTS);
        }
        self.agreed[row] & bit != 0
    }

    /// The bits that any rank has set. It waits for all of them.
    fn join<const N: usize>(&mut self, peers: &mut Peers, mut words: [u64; N]) -> [u64; N] {
        if peers.group.ranks() == 1 {
            return words;
        }
        let protocol = match peers.job.machine.has_shared_memory {
            true => Protocol::Shared { route: Route::Ring(AGREEMENT_CHUNK), host_from: usize::MAX },
            false => Protocol::PointToPoint,
        };
        let target = Target { preset: self.preset, protocol, group: &peers.group, neighbors: None };
        let operands = Operands::new(Kind::Allreduce, size_of_val(&words) as u64, 0, true, Some(Reduction::of_bits()));
        self.buffers.with_words(operands, &mut words, |buffers| {
            let (program, number) = (self.programs.get(target, buffers), peers.log.number);
            buffers.prepare(&program.needs, false, program.calls_host);
            peers.stream.run(&mut peers.log, LoadedCall::new(program, buffers, number));
        });
        words
    }
}
