//! `MPI_Finalize`: the ranks' findings go to rank 0, which writes them.

use super::helpers::stop_calling_the_host;
use crate::hosted::coverage::coverage_of;
use crate::hosted::process::Process;
use crate::hosted::profile;
use crate::hosted::requests::free_spare_requests;
use crate::locks::lock;
use crate::notice;
use crate::results::CallCounts;
use crate::settings::SUMMARY;
use colltune_algorithms::PresetId;
use colltune_host::{Combine, InCall, self_attributes};
use colltune_planner::Findings;
use colltune_platform::now_ns;
use colltune_tunefmt::coverage::{Coverage, Reason};
use colltune_tunefmt::summary::{Mode, Source, Usage};
use colltune_tunefmt::unserved;
use std::collections::BTreeSet;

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
    process.registry.close();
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

    let mut results = lock(&job.results);
    let mut found = Some((std::mem::take(&mut results.ledger.findings), std::mem::take(&mut results.calls)));
    drop(results);
    if process.mode != Mode::Idle || job.settings.summary.is_some() && !is_alone {
        found = found.and_then(|found| process.merge_on_first_rank(found, absorb));
    }
    if !is_alone {
        host.free_comm(process.private);
    }
    if job.rank == 0
        && let Some((findings, calls)) = found
    {
        write(process, findings, &calls, coverage, wall_ns);
    }
}

fn absorb((findings, calls): &mut (Findings, CallCounts), (other_findings, other_calls): (Findings, CallCounts)) {
    findings.absorb(other_findings);
    for (key, count) in other_calls {
        *calls.entry(key).or_default() += count;
    }
}

fn write(process: &Process, mut findings: Findings, calls: &CallCounts, coverage: Vec<Coverage>, wall_ns: u64) {
    let mut outputs = lock(&process.outputs);
    let shapes: Vec<_> = calls.keys().map(|(cell, ..)| cell.shape).collect::<BTreeSet<_>>().into_iter().collect();
    // A variable that forces presets comes before the file by design.
    let is_unserved = !calls.is_empty() && calls.keys().all(|(_, _, source)| *source == Source::None);
    if process.mode == Mode::File
        && process.job.settings.files.is_some()
        && !outputs.summary.loaded.is_empty()
        && is_unserved
    {
        notice::warn(unserved::notice(&outputs.summary.loaded, &outputs.loaded, outputs.cores(), &shapes));
    }
    if !outputs.has_files() && outputs.summary_path.is_none() {
        return;
    }
    let (file, cores) = (outputs.save(&findings), outputs.cores());
    outputs.leave_files_alone();
    let Some(path) = outputs.summary_path.take() else { return };
    findings.decide();
    let summary = &mut outputs.summary;
    for (&(cell, preset, source), &calls) in calls {
        summary.usage.extend(PresetId(preset).preset().map(|preset| Usage {
            cell,
            preset: preset.name.into(),
            calls,
            source,
        }));
    }
    for cell in findings.measured.values_mut() {
        cell.cores = cores;
    }
    (summary.measured, summary.result) = (findings.measured, file.serving(cores).cells);
    (summary.wall_ns, summary.coverage, summary.shapes, summary.notices) = (wall_ns, coverage, shapes, notice::all());
    if let Err(error) = summary.write(path) {
        notice::warn(format!("{SUMMARY}: {error}"));
    }
}
