//! What tuning does in `MPI_Init` and `MPI_Finalize`, where all ranks of the world meet anyway.

use crate::job::Job;
use crate::key::Key;
use crate::locks::lock;
use crate::registry::Registry;
use crate::results::Harvest;
use crate::tree::Relay;

/// Collective.
pub fn begin_tuning(job: &'static Job) {
    if job.has_trials() {
        compare_clocks(job);
    }
}

/// Collective. Gives all that this process has learnt.
pub fn end_tuning(job: &'static Job, registry: &Registry) -> Harvest {
    registry.close();
    // Late trials lie between this comparison and the first.
    if job.settings.policy.keeps_times() {
        compare_clocks(job);
    }
    lock(&job.results).harvest(&lock(&job.clock), job.settings.policy.race.policy)
}

fn compare_clocks(job: &'static Job) {
    let world = job.group((0..job.ranks()).collect());
    if !world.is_on_one_node() {
        let mut relay = Relay::new(job, Key::JOB, &world);
        relay.compare_clocks();
        *lock(&job.clock) = relay.clock;
    }
}
