//! Joins the profiler to this job.

use super::constructors::is_made_for_a_file;
use super::process::Process;
use crate::group::Group;
use crate::locks::lock;
use crate::{notice, settings::PROFILE};
use colltune_host::{Comm, InCall};
use colltune_profiler::{CommIdentity, Members, ProfiledJob, Records};
pub use colltune_profiler::{
    Event, Function, control, freeing, is_on, note_cancel, note_freed_request, note_persistent, record,
    record_completion, record_start,
};
use colltune_tunefmt::coverage::{Coverage, Reason};
pub use colltune_tunefmt::profile::Family;
use colltune_tunefmt::{Kind, summary::Mode};

/// Whether a collective can go straight to the host, because the job is only being profiled.
#[inline(always)]
pub fn is_all_there_is_to_do() -> bool {
    Process::started().is_some_and(|process| process.mode == Mode::Idle)
}

/// Collective.
pub(super) fn start(process: &'static Process) {
    if process.job.settings.profile.is_some() {
        colltune_profiler::start(process.host, process.private, process);
    }
}

/// Collective. `coverage` is that of the calls that the engine has seen.
pub(super) fn finish(process: &Process, in_call: InCall<'_>, coverage: &[Coverage]) {
    let Some(own) = colltune_profiler::finish(in_call) else { return };
    let Some(whole) = process.merge_on_first_rank(own, Records::absorb) else { return };
    let mut outputs = lock(&process.outputs);
    let mut profile = whole.into_profile(&outputs.summary);
    if process.mode != Mode::Idle {
        profile.coverage = coverage.into();
    }
    if let Some(Err(error)) = outputs.profile_path.take().map(|path| profile.write(path)) {
        notice::warn(format!("{PROFILE}: {error}"));
    }
}

impl AsRef<[u32]> for Group {
    fn as_ref(&self) -> &[u32] {
        &self.world_ranks
    }
}

impl ProfiledJob for Process {
    fn identify(&self, comm: Comm) -> CommIdentity {
        let status = self.registry.status(comm).unwrap_or_else(|| Err(self.why_unknown(comm)));
        let world_ranks = if self.host.is_inter(comm) { None } else { self.host.world_ranks(comm) };
        let group = world_ranks.map(|world_ranks| self.job.group(world_ranks));
        CommIdentity {
            id: if comm == self.host.world() { Some(0) } else { status.ok().flatten() },
            members: group.map(|group| (group.clone() as Members, group.topology.shape())),
            untunable: self.refusal.or(status.err()).or(is_made_for_a_file(comm).then_some(Reason::MpiIo)),
        }
    }

    fn is_short_lived(&self, comm: Comm, kind: Kind, bytes: u64) -> bool {
        let slot = if self.mode == Mode::Idle && self.refusal.is_none() { self.registry.find(comm) } else { None };
        slot.is_some_and(|slot| !slot.dormancy.has_one_rank() && slot.dormancy.sleeps_through(kind, || bytes))
    }
}
