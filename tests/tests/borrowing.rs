//! A file serves a shape that was never tuned, in the library and in `colltune explain` alike.

use colltune_tests::{Host, Launch, paths};
use colltune_tunefmt::{Cell, Evidence, NATIVE, Query, Shape, TuningFile, summary::Source};
use std::{path::Path, process::Command};

const BIN: &str = "I_MPI_TUNING_BIN";
const WINNER: &str = "ring";

/// Writes a file in which [`WINNER`] has clearly won 4 KiB allgathers and allreduces at each of these rank counts.
fn tuned_at(ranks: &[u32]) -> tempfile::NamedTempFile {
    let times = [(NATIVE, 9000), (WINNER, 3000)];
    let cell = Cell::from_evidence(times.map(|(preset, ns)| (preset.to_owned(), Evidence::from_iter([ns; 20]))));
    let mut file = TuningFile::default();
    for &ranks in ranks {
        for name in ["allgather", "allreduce"] {
            file.cells.insert(Query::new(name.parse().unwrap(), Shape::one_node(ranks), 4096).cell(), cell.clone());
        }
    }
    let path = tempfile::NamedTempFile::new().unwrap();
    file.write(path.path()).unwrap();
    path
}

fn three_ranks(file: &Path, calls: &str) -> Launch {
    Launch::new(Host::OpenMpi, 3, "workload.c").args(calls.split_whitespace()).env(BIN, file)
}

fn explain(file: &Path, collective: &str, variables: &[(&str, &str)]) -> serde_json::Value {
    let mut command = Command::new(paths::colltune());
    command.arg("explain").arg(file).args(["-c", collective, "-n", "3", "-s", "4K", "--format", "json"]);
    serde_json::from_slice(&command.envs(variables.iter().copied()).output().unwrap().stdout).unwrap()
}

#[test]
fn a_borrowed_winner_starts_the_cell_meets_native_and_is_named_with_its_source() {
    let file = tuned_at(&[2]);
    let outcome = three_ranks(file.path(), "allgather:4096:3 allgather:8192:400").run().passed_silently();
    let presets = outcome.presets_at("allgather", 8192);
    assert!(presets.contains(WINNER) && presets.contains(NATIVE), "{presets:?}");
    let usage = outcome.ran_only("allgather", 4096, WINNER).summary().usage;
    let mut borrowed = usage.iter().filter(|usage| usage.preset == WINNER);
    assert!(borrowed.all(|usage| usage.source == Source::Borrowed(Shape::one_node(2))), "{usage:?}");

    let explained = explain(file.path(), "allgather", &[]);
    assert!(explained["preset"] == WINNER && explained["source"] == "borrowed", "{explained}");
    assert_eq!(explained["borrowed_from"]["ranks"], 2);
}

#[test]
fn a_reproducible_sum_borrows_only_what_has_won_on_both_sides() {
    for (ranks, preset) in [(&[2, 4][..], WINNER), (&[2], NATIVE)] {
        let file = tuned_at(ranks);
        let job = three_ranks(file.path(), "allreduce:4096:200").env("I_MPI_CBWR", "1");
        job.run().passed().ran_only("allreduce", 4096, preset);
        assert_eq!(explain(file.path(), "allreduce", &[("I_MPI_CBWR", "1")])["preset"], preset);
    }
}

#[test]
fn one_variable_restores_the_exact_lookup() {
    let file = tuned_at(&[2, 4]);
    three_ranks(file.path(), "allgather:4096:10").env("COLLTUNE_BORROW", "off").run().passed().stayed_native();
    assert_eq!(explain(file.path(), "allgather", &[("COLLTUNE_BORROW", "off")])["preset"], NATIVE);
}
