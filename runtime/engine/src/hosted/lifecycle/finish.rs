//! `MPI_Finalize`: the ranks' findings go to rank 0, which writes them.

use super::helpers::stop_calling_the_host;
use crate::bookends::end_tuning;
use crate::hosted::coverage::coverage_of;
use crate::hosted::process::Process;
use crate::hosted::profile;
use crate::hosted::requests::free_spare_requests;
use crate::locks::lock;
use crate::results::Harvest;
use colltune_host::{Combine, InCall, self_attributes};
use colltune_platform::now_ns;
use colltune_tunefmt::coverage::Reason;
use colltune_tunefmt::summary::Mode;

/// Comes before the host's `MPI_Finalize`.
pub fn before_finalize() {
    let Some(process) = Process::active() else { return };
    // No other thread may be inside the host once it starts to finalise. The application's callbacks may start collectives
    // that need the helpers, so they run first.
    if process.has_async_progress {
        self_attributes::delete_all(process.host);
    }
    if let Some(hook) = process.hook {
        hook.before_finalize();
    }
    stop_calling_the_host(process);
}

/// Runs inside the host's `MPI_Finalize`, after the application's own callbacks.
pub fn finish(in_call: InCall<'_>) {
    let Some(process) = Process::active() else { return };
    let (host, job, wall_ns) = (process.host, process.job, now_ns() - process.started_ns);
    // Any rank may have failed by now, so none waits for another.
    let is_alone = process.refusal == Some(Reason::FaultTolerance);
    stop_calling_the_host(process);
    let mut found = Some(end_tuning(job, &process.registry));
    let mut coverage = process.coverage.as_ref().map(|tally| tally.words()).unwrap_or_default();
    if !coverage.is_empty() && !is_alone {
        host.allreduce(process.private, Combine::Sum, &mut coverage);
    }
    let coverage = coverage_of(&coverage);
    profile::finish(process, in_call, &coverage);
    Process::set_active(false);
    free_spare_requests(process);
    if let Some(hook) = process.hook {
        hook.remove();
    }
    if let Some(window) = &job.extras.window {
        window.close();
    }
    process.link.close();

    if process.mode != Mode::Idle || job.settings.is_watched() && !is_alone {
        found = found.and_then(|found| {
            process.merge_on_first_rank(found, |own, other| own.absorb(other, job.settings.policy.race.policy))
        });
    }
    if !is_alone {
        host.free_comm(process.private);
    }
    if job.rank == 0
        && let Some(Harvest { findings, calls, .. }) = found
    {
        let (mut outputs, mut results) = (lock(&process.outputs), lock(&job.results));
        outputs.summary.blocks = std::mem::take(&mut results.blocks);
        outputs.summary.overhead_ns += results.overhead_ns;
        drop(results);
        outputs.finish(findings, &calls, coverage, wall_ns);
    }
}
