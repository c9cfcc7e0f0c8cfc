//! All ranks run the same preset in every call, and get the right result. The simulated job checks both by itself.

use crate::random_program::RandomProgram;
use colltune_simulation::{JobRecord, JobSpec, for_seeds};
use colltune_tunefmt::Kind;
use std::collections::BTreeSet;

const SMALL_JOBS: [&[u32]; 9] = [&[4], &[3, 2], &[2], &[7], &[1, 1, 1], &[3], &[4, 1, 3], &[12], &[6, 7]];

fn small_job(seed: u64) -> JobSpec {
    JobSpec::new(SMALL_JOBS[seed as usize % SMALL_JOBS.len()], seed)
}

/// Agreement on `native` alone would show nothing.
#[track_caller]
fn assert_presets_changed(record: &JobRecord) {
    let presets: BTreeSet<_> = record.calls.iter().map(|call| (call.collective.kind, call.preset.name)).collect();
    let kinds: BTreeSet<_> = presets.iter().map(|(kind, _)| kind).collect();
    assert!(presets.len() > kinds.len(), "each kind ran one preset: {presets:?}");
}

#[test]
fn ranks_agree_while_they_tune() {
    for_seeds(9, |seed| {
        let program = RandomProgram::with_habits(600, 3, 16 << 10, seed);
        assert_presets_changed(&program.run_in(small_job(seed).tuning()));
    });
}

/// With nothing to write, a cell starts on the cost model's favourite, and has trials only once they can repay their cost.
#[test]
fn ranks_agree_while_they_tune_for_this_run_alone() {
    for_seeds(3, |seed| {
        let program = RandomProgram { steps: 1500, habits: vec![(Kind::Allreduce, 64)] };
        let job = small_job(seed).with("I_MPI_TUNING_MODE", "auto").with("COLLTUNE_TRIAL_SHARE", "100");
        assert_presets_changed(&program.run_in(job));
    });
}

#[test]
fn ranks_agree_while_they_tune_under_other_settings() {
    const SETTINGS: [(&str, &str); 6] = [
        ("I_MPI_TUNING_AUTO_SYNC", "1"),
        ("I_MPI_TUNING_AUTO_POLICY", "avg"),
        ("I_MPI_TUNING_AUTO_ITER_NUM", "9"),
        ("I_MPI_TUNING_AUTO_STORAGE_SIZE", "4K"),
        ("COLLTUNE_SCRATCH_SIZE", "2K"),
        ("I_MPI_TUNING_AUTO_COMM_LIST", "0"),
    ];
    for_seeds(7, |seed| {
        let job = match SETTINGS.get(seed as usize % (SETTINGS.len() + 1)) {
            Some((variable, value)) => small_job(seed).tuning().with(variable, value),
            None => JobSpec { has_shared_memory: false, ..small_job(seed).tuning() },
        };
        assert_presets_changed(&RandomProgram::with_habits(500, 3, 4 << 10, seed).run_in(job));
    });
}

/// Such cells exchange plans on the board, where each rank learns of a new one at a time of its own.
#[test]
fn ranks_agree_on_the_plans_of_non_blocking_calls_on_one_node() {
    for_seeds(6, |seed| {
        let program = RandomProgram { steps: 800, habits: vec![(Kind::Allreduce, 64), (Kind::Bcast, 1024)] };
        let mut record = program.run_in(JobSpec::new(&[2 + seed as u32 % 6], seed).tuning());
        record.calls.retain(|call| call.collective.nonblocking);
        assert_presets_changed(&record);
    });
}

#[test]
fn ranks_agree_while_they_follow_a_file_and_check_its_winners() {
    for_seeds(4, |seed| {
        let program = RandomProgram::with_habits(700, 2, 4 << 10, seed);
        let mut job = small_job(seed);
        job.file.cells = program.clone().run_in(job.clone().tuning()).findings.measured;
        assert_presets_changed(&program.clone().run_in(job.clone()));
        assert_presets_changed(&program.run_in(job.with("COLLTUNE_VERIFY", "1")));
    });
}

#[test]
fn ranks_agree_while_every_call_takes_another_preset() {
    for_seeds(9, |seed| {
        let job = small_job(seed).with("COLLTUNE_SHUFFLE", &seed.to_string());
        assert_presets_changed(&RandomProgram::with_habits(300, 22, 32 << 10, seed).run_in(job));
    });
}

fn check_large_job(ranks_on_nodes: &[u32], steps: u32) {
    for_seeds(1, |seed| {
        let job =
            JobSpec::new(ranks_on_nodes, seed + ranks_on_nodes.iter().map(|&ranks| u64::from(ranks)).sum::<u64>());
        let tuned = RandomProgram { steps, habits: vec![(Kind::Allreduce, 64), (Kind::Bcast, 512)] };
        assert_presets_changed(&tuned.run_in(job.clone().tuning()));
        let shuffled = RandomProgram::with_habits(steps / 4, 22, 128, job.seed);
        let start = job.seed.to_string();
        let record = shuffled.run_in(job.with("COLLTUNE_SHUFFLE", &start));
        assert!(record.calls.iter().any(|call| !call.preset.is_native()));
    });
}

#[test]
fn ranks_agree_at_33_on_two_nodes() {
    check_large_job(&[20, 13], 400);
}

#[test]
fn ranks_agree_at_64_on_one_node() {
    check_large_job(&[64], 240);
}

#[test]
fn ranks_agree_at_128_on_five_nodes() {
    check_large_job(&[48, 40, 30, 9, 1], 120);
}

#[test]
fn ranks_agree_at_256_on_one_node() {
    check_large_job(&[256], 80);
}

#[test]
fn ranks_agree_at_256_on_three_nodes() {
    check_large_job(&[128, 100, 28], 48);
}
