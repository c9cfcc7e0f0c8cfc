//! `MPI_Finalize`: the ranks' findings go to rank 0, which writes them.

use super::{IS_ACTIVE, Job};
use crate::{
    calls, lock, notice, profile, progress,
    settings::{SUMMARY, Steering},
    tuning::Findings,
};
use colltune_algorithms::{PresetId, Topology};
use colltune_shm::cpu::now_ns;
use colltune_tunefmt::summary::{RunSummary, Usage};
use std::sync::atomic::Ordering::Relaxed;

/// No other thread may be inside the host once it starts to finalise.
pub fn before_finalize() {
    progress::stop_calling_the_host();
    Job::started().and_then(|job| job.hook).inspect(|hook| hook.before_finalize());
}

/// Runs inside the host's `MPI_Finalize`, after the application's own callbacks.
pub(super) fn finish() {
    let Some(job) = Job::active() else { return };
    let wall_ns = now_ns() - job.started_ns;
    before_finalize();
    profile::finish(job);
    job.registry.close(job);
    IS_ACTIVE.store(false, Relaxed);
    calls::free_spare_requests(job);
    job.hook.inspect(|hook| hook.remove());
    job.window.as_ref().inspect(|window| window.close(job.host));

    let mut findings = Some(std::mem::take(&mut lock(&job.knowledge).findings));
    if job.settings.steering == Steering::Tuning || job.settings.summary.is_some() {
        findings = findings.and_then(|findings| job.merge_on_first_rank(findings, Findings::absorb));
    }
    job.host.free_comm(job.private);
    if let Some(findings) = findings.filter(|_| job.rank == 0) {
        write(job, findings, wall_ns);
    }
}

fn write(job: &Job, mut findings: Findings, wall_ns: u64) {
    let mut outputs = lock(&job.outputs);
    if outputs.dump.is_none() && outputs.store.is_none() && outputs.summary.is_none() {
        return;
    }
    let (file, is_dumped) = outputs.save(job, &findings);
    let dumped = outputs.dump.as_ref().filter(|_| is_dumped).map(|path| path.display().to_string());
    outputs.leave_files_alone();
    let Some(path) = &outputs.summary else { return };
    let usage = |(&(cell, preset), &calls)| {
        Some(Usage { cell, preset: PresetId(preset).preset()?.name.into(), calls, source: Default::default() })
    };
    findings.measured.values_mut().for_each(|cell| cell.decide());
    let machine = &job.machine;
    let summary = RunSummary {
        platform: job.platform.clone(),
        abi: job.host.abi.name().into(),
        shape: Topology::new(machine.places.clone()).shape(),
        mode: job.mode,
        wall_ns,
        usage: findings.usage.iter().filter_map(usage).collect(),
        coverage: Vec::new(),
        shapes: Vec::new(),
        measured: findings.measured,
        result: file.cells,
        loaded: outputs.loaded.clone(),
        dumped,
        notices: notice::all(),
        shared_memory: machine.has_shared_memory,
        single_copy: machine.has_single_copy,
        gpu: outputs.has_gpu,
        ranks_bound: machine.ranks_bound,
        oversubscribed: machine.is_any_oversubscribed,
        async_progress: job.has_async_progress,
        spare_core: job.has_spare_cores,
        ranks_with_other_settings: job.ranks_with_other_settings,
    };
    if let Err(error) = summary.write(path) {
        notice::warn(format!("{SUMMARY}: {error}"));
    }
}
