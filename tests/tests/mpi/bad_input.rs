//! A bad file or value costs one line for the whole job, and the job runs on.

use crate::{BIN, DUMP, FILE, each, file_that_picks, pair, workload};
use colltune_tests::Host;
use colltune_tunefmt::{Envelope, TuningFile, summary::Mode};
use std::fs;

const CALLS: &str = "allreduce:8:50 ibcast:8:50";

#[test]
fn a_file_that_cannot_be_used_is_named_once_with_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let whole = fs::read(file_that_picks(directory.path(), "allreduce", "ring")).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    let files = [
        ("missing", None),
        ("empty", Some(Vec::new())),
        ("cut short", Some(whole[..whole.len() - 9].to_vec())),
        ("damaged", Some(damaged)),
        ("not a colltune", Some(b"allreduce: ring, at all sizes and on any number of ranks\n".to_vec())),
        ("newer", Some(Envelope { version: 999, ..TuningFile::ENVELOPE }.to_bytes(&TuningFile::default()))),
    ];
    each([Host::Mpich, Host::OpenMpi], |host| {
        for (number, (cause, contents)) in files.iter().enumerate() {
            let path = directory.path().join(format!("{number}.dat"));
            contents.iter().for_each(|contents| fs::write(&path, contents).unwrap());
            workload(host, 2, CALLS).env(BIN, path).run().passed().noticed_once(&[BIN, cause]).stayed_native();
        }
    });
}

#[test]
fn a_job_tunes_on_without_the_file_that_it_could_not_read() {
    let outcome = pair(CALLS).tuning().env(BIN, "absent.dat").env(DUMP, FILE).run().passed();
    assert_eq!(outcome.noticed_once(&[BIN, "absent.dat"]).dump(FILE).cells.len(), 2);
}

#[test]
fn each_bad_value_is_named_once() {
    let values = [
        ("I_MPI_TUNING_MODE", "fastest"),
        ("I_MPI_TUNING_AUTO_SYNC", "perhaps"),
        ("I_MPI_TUNING_AUTO_ITER_NUM", "-3"),
        ("I_MPI_TUNING_AUTO_ITER_NUM", "99999999999999999999"),
        ("I_MPI_TUNING_AUTO_WARMUP_ITER_NUM", "1.5"),
        ("I_MPI_TUNING_AUTO_POLICY", "median"),
        ("I_MPI_TUNING_AUTO_ITER_POLICY", "7"),
        ("I_MPI_TUNING_AUTO_ITER_POLICY_THRESHOLD", "large"),
        ("I_MPI_TUNING_AUTO_STORAGE_SIZE", "plenty"),
        ("I_MPI_ADJUST_ALLREDUCE", "no-such-preset"),
        ("I_MPI_ADJUST_ALLREDUCE", "1:8@"),
        ("I_MPI_ADJUST_ALLREDUCE", "two\nlines"),
        ("I_MPI_ADJUST_ALLREDUCE_LIST", "4-1"),
        ("I_MPI_CBWR", "always"),
        ("I_MPI_DEBUG", "loud"),
        ("I_MPI_ASYNC_PROGRESS", "sometimes"),
        ("COLLTUNE_SAVE_SECONDS", "often"),
        ("COLLTUNE_SCRATCH_SIZE", "ample"),
        ("COLLTUNE_SHUFFLE", "well"),
        ("COLLTUNE_TOPOLOGY", "two sockets"),
    ];
    each(values, |(name, value)| {
        let outcome = pair(CALLS).tuning().env(name, value).run().passed().noticed_once(&[name]);
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
    });
    each([("I_MPI_ASYNC_PROGRESS_THREADS", "many"), ("I_MPI_ASYNC_PROGRESS_PIN", "left")], |(name, value)| {
        pair(CALLS).tuning().asynchronous().env(name, value).run().passed().noticed_once(&[name]);
    });
}

#[test]
fn a_tuning_variable_that_is_not_served_is_named_once() {
    each(["I_MPI_TUNING_AUTO_COMM_USER", "I_MPI_ADJUST_ALLTOALLW", "I_MPI_ADJUST_BCAST_SEGMENT"], |name| {
        pair(CALLS).tuning().env(name, "1").run().passed().noticed_once(&[name]);
    });
}

#[test]
fn an_empty_value_counts_as_unset() {
    let names = ["I_MPI_TUNING_MODE", BIN, DUMP, "I_MPI_TUNING_AUTO_POLICY", "I_MPI_ADJUST_BARRIER", "I_MPI_CBWR"];
    let job = names.into_iter().fold(pair(CALLS), |job, name| job.env(name, ""));
    assert_eq!(job.run().passed_silently().summary().mode, Mode::Idle);
    job.tuning().run().passed_silently().left_the_host();
}

#[test]
fn a_dump_that_cannot_be_written_is_reported_at_the_start_and_only_then() {
    each(["no-such-folder/tuned.dat", "."], |path| {
        pair(CALLS).tuning().env(DUMP, path).run().passed().noticed_once(&[DUMP, path]);
        pair("sleep:200 die:0").tuning().env(DUMP, path).run().noticed_once(&[DUMP, path]);
    });
}

#[test]
fn ranks_that_see_different_variables_follow_rank_0() {
    each(Host::MAIN, |host| {
        let job = workload(host, 2, "walk:200 iwalk:200");
        let outcome = job.clone().rank_env(0, "I_MPI_TUNING_MODE", "auto").run().passed().left_the_host();
        assert_eq!(outcome.summary().ranks_with_other_settings, 1);
        job.clone().rank_env(1, "I_MPI_TUNING_MODE", "auto").run().passed().stayed_native();
        for rank in 0..2 {
            job.clone().tuning().rank_env(rank, "I_MPI_ASYNC_PROGRESS", "1").run().passed().left_the_host();
        }
        let job = job.rank_env(0, "I_MPI_ADJUST_ALLREDUCE", "8").rank_env(1, "I_MPI_ADJUST_ALLREDUCE", "1");
        assert!(job.run().passed().presets("allreduce").iter().eq(["ring"]));
    });
}

#[test]
fn a_file_that_only_some_ranks_can_open_is_used_by_all_or_none() {
    let directory = tempfile::tempdir().unwrap();
    let path = file_that_picks(directory.path(), "allreduce", "ring");
    each(Host::MAIN, |host| {
        let job = workload(host, 2, CALLS).env(BIN, &path);
        job.clone().rank_env(1, BIN, "absent.dat").run().passed().ran_only("allreduce", 8, "ring");
        job.rank_env(0, BIN, "absent.dat").run().passed().stayed_native();
    });
}
