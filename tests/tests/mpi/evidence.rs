//! What jobs take from files and stores, and what they leave there.

use crate::{BIN, DUMP, cell_of_a_pair, pair, workload};
use colltune_tests::{Host, Launch, paths};
use colltune_tunefmt::{Cell, Date, NATIVE, Platform, RunId, TuningFile, job_log::JobRecord, store};
use std::{fs, os::unix::fs::PermissionsExt, path::Path};

const STORE: &str = "COLLTUNE_STORE";
const JOB_LOG: &str = "COLLTUNE_JOB_LOG";

fn platform_here() -> Platform {
    pair("barrier:0:1").run().passed().summary().platform
}

/// A file in which this preset clearly wins a 4 KiB allreduce of two ranks.
fn won_by(preset: &str, platform: &Platform) -> TuningFile {
    let times = [(NATIVE, 3000), (preset, 1000)].map(|(preset, ns)| (preset.into(), [ns; 50].into_iter().collect()));
    let cells = [(cell_of_a_pair("allreduce", 4096), Cell::from_evidence(times))].into();
    TuningFile { runs: [RunId::fresh()].into(), cells, ..TuningFile::new(platform.clone()) }
}

fn records(dir: &Path) -> Vec<JobRecord> {
    fs::read_dir(dir).unwrap().map(|found| JobRecord::read(&found.unwrap().path()).unwrap()).collect()
}

#[test]
fn the_users_file_wins_over_the_store_which_wins_over_the_last_version_of_the_mpi() {
    let (folder, here) = (tempfile::tempdir().unwrap(), platform_here());
    let (site, mine) = (folder.path().join("site"), folder.path().join("mine.dat"));
    let job = pair("allreduce:4096:3").env(STORE, &site).env("COLLTUNE_GUARD", "off");
    store::add(&site, &won_by("split", &Platform { host_version: "0.9".into(), ..here.clone() })).unwrap();
    job.run().passed().noticed_once(&["no evidence yet", " 0.9 "]).ran_only("allreduce", 4096, "split");
    store::add(&site, &won_by("direct", &here)).unwrap();
    job.run().passed_silently().ran_only("allreduce", 4096, "direct");
    won_by("ring", &here).write(&mine).unwrap();
    job.env(BIN, &mine).run().passed_silently().ran_only("allreduce", 4096, "ring");
}

#[test]
fn a_run_carries_its_origin_and_label_and_counts_once_by_the_store_and_the_dump() {
    let site = tempfile::tempdir().unwrap();
    let job = workload(Host::OpenMpi, 3, "allreduce:8:200").racing().env(STORE, site.path()).env("USER", "nobody");
    let job = job.env("PBS_JOBID", "4711").env("COLLTUNE_LABEL", "$QUEUE").env("QUEUE", "fat");
    let began = Date::now();
    job.clone().env("COLLTUNE_RECORD_USER", "1").run().passed_silently();
    let dump = job.run().passed_silently().dump("raced.dat");
    let before = store::open(&site).unwrap().0;
    store::add(&site, &dump).unwrap();
    assert_eq!((dump.runs.len(), store::open(&site).unwrap().0), (1, before));

    let runs = store::runs(site.path()).unwrap().0;
    assert_eq!(Vec::from_iter(runs.iter().map(|each| &*each.origin.user)), ["nobody", ""]);
    for store::StoredRun { origin, platform, .. } in runs {
        assert_eq!((&*origin.job, &*platform.label), ("4711", "fat"));
        assert!(origin.date >= Some(began) && origin.program.contains("workload") && !origin.program.contains('/'));
    }
}

#[test]
fn a_store_that_cannot_be_written_loses_nothing() {
    let in_the_way = tempfile::NamedTempFile::new().unwrap();
    let job = pair("allreduce:8:200").tuning().env("COLLTUNE_TRIAL_SHARE", "100");
    let outcome = job.env(STORE, in_the_way.path().join("store")).run().passed();
    assert!(outcome.stderr.contains("tuning-results.dat instead"), "{outcome}");
    assert!(outcome.dump("tuning-results.dat").cells[&cell_of_a_pair("allreduce", 8)].calls() > 0);
}

#[test]
fn jobs_that_overlap_all_reach_one_dump() {
    let (folder, _turn) = (tempfile::tempdir().unwrap(), paths::take_turn());
    let path = folder.path().join("all.dat");
    let job =
        |bytes| workload(Host::OpenMpi, 2, &format!("allreduce:{bytes}:40")).racing().env(BIN, &path).env(DUMP, &path);
    std::thread::scope(|scope| {
        for job in [8, 64, 512].map(job) {
            scope.spawn(move || job.run_out_of_turn().passed());
        }
    });
    assert_eq!((TuningFile::read(&path).unwrap().runs.len(), fs::read_dir(&folder).unwrap().count()), (3, 1));
}

#[test]
fn a_file_too_big_for_the_jobs_memory_is_left_unread() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    // The header is enough, since the rest is never looked at.
    fs::write(&huge, [&b"COLLTUNE\x03\0\0\0"[..], &(200u64 << 20).to_le_bytes()].concat()).unwrap();
    huge.as_file().set_len(201 << 20).unwrap();
    let job = Launch::executable(Host::Mpich, 2, "sh").args(["-c", "ulimit -v 2000000; exec \"$0\" allreduce:8:3"]);
    let job = job.args([colltune_tests::compile(Host::Mpich, "workload.c")]).env(BIN, huge.path());
    job.run().passed().noticed_once(&["MiB of memory", "it is not used"]);
}

#[test]
fn every_job_leaves_one_private_record_even_with_nothing_else_set() {
    let (folder, here) = (tempfile::tempdir().unwrap(), platform_here());
    let (idle, served, file) = (folder.path().join("idle"), folder.path().join("served"), folder.path().join("f.dat"));
    let job = pair("allreduce:4096:3000").ranks_env("COLLTUNE_SUMMARY", "");
    job.clone().env(JOB_LOG, &idle).run().passed_silently();
    let [record] = &records(&idle)[..] else { panic!("not one record") };
    assert!(0.0 < record.collective_seconds && record.collective_seconds <= record.total_seconds, "{record:?}");
    assert_eq!((record.has_evidence(), record.cells[0].cell), (false, cell_of_a_pair("allreduce", 4096)));
    let mode = fs::read_dir(&idle).unwrap().next().unwrap().unwrap().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);

    won_by("shm-direct-8k", &here).write(&file).unwrap();
    job.env(JOB_LOG, &served).env(BIN, &file).run().passed_silently();
    let [record] = &records(&served)[..] else { panic!("not one record") };
    assert!(record.has_evidence() && record.unmeasured_calls < record.preset_calls, "{record:?}");
    assert!(record.saved.low < record.saved.high, "{record:?}");
}

#[test]
fn a_disabled_or_listed_program_is_left_alone_even_if_only_one_rank_is() {
    let job = workload(Host::OpenMpi, 3, "allreduce:8:50").racing().env(JOB_LOG, "log");
    for job in [
        job.clone().env("COLLTUNE_DISABLE", "1"),
        job.clone().env("COLLTUNE_SKIP_PROGRAMS", "other,workload*"),
        job.clone().rank_env(0, "COLLTUNE_DISABLE", "1"),
        job.rank_env(2, "COLLTUNE_SKIP_PROGRAMS", "workload*"),
    ] {
        let outcome = job.run().passed_silently();
        assert!(["summary", "raced.dat", "log"].iter().all(|name| !outcome.path(name).exists()), "{outcome}");
    }
}
