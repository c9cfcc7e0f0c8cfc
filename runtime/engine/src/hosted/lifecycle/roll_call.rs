//! Makes sure that every rank has this build of the library, before anything else is sent.

use crate::notice;
use crate::settings::{START_SECONDS, Settings};
use colltune_algorithms::presets;
use colltune_host::Host;
use colltune_platform::spawn_without_signals;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const LEAST_SECONDS: u32 = 10;
/// A large job's first messages set its connections up.
const RANKS_PER_SECOND: u32 = 4;
const MOST_SECONDS: u32 = 300;
/// The other ranks leave the first a little time to say it.
const GRACE_SECONDS: u32 = 2;

/// Says whether the builds are the same. If a rank lacks the library, it ends the job instead: the others have begun an
/// exchange that MPI cannot take back.
pub fn has_one_build(host: &'static Host, settings: &Settings) -> bool {
    let (world, (answered, answer)) = (host.world(), mpsc::channel::<()>());
    let (rank, ranks) = (host.rank(world), host.size(world));
    let seconds = settings.start_seconds.unwrap_or((LEAST_SECONDS + ranks / RANKS_PER_SECOND).min(MOST_SECONDS));
    let give_up = move || {
        // Second by second, so that time in a debugger or a suspended job does not count.
        for _ in 0..seconds.saturating_add(GRACE_SECONDS * rank.min(2)) {
            if answer.recv_timeout(Duration::from_secs(1)) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
        notice::print(&format!(
            "the library is not loaded in every rank, or not the same release of it: rank {rank} has had no answer in MPI_Init \
             for {seconds} seconds, so the job ends. Check that LD_PRELOAD reaches all ranks, with `colltune doctor`; if the \
             job is just slow to start, set {START_SECONDS}"
        ));
        host.end_job()
    };
    let watcher = spawn_without_signals("colltune-start", give_up);
    host.roll_call();
    drop(answered);
    if let Ok(watcher) = watcher {
        drop(watcher.join());
    }
    let names: Vec<_> = presets().iter().map(|preset| preset.name).collect();
    host.all_equal(world, FxBuildHasher.hash_one((env!("CARGO_PKG_VERSION"), names)))
}
