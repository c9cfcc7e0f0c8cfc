//! The hosts load `colltune export`'s rules with nothing preloaded.

use colltune_algorithms::{presets_for, vendor::Vendor};
use colltune_tests::{Host, Launch, paths};
use colltune_tunefmt::{Cell, CellKey, Collective, Evidence, Kind, NATIVE, Shape, SizeClass, TuningFile};
use std::{collections::BTreeMap, fs, process::Command};
use tempfile::TempDir;

const RANKS: u32 = 4;
/// The counts of 4-byte elements at which `exported.c` checks results, and the two at which it prints.
const CHECKED_COUNTS: [u64; 6] = [1, 8, 70, 600, 5000, 40000];
const PRINTED_COUNTS: [u64; 2] = [63, 64];

fn vendor(host: Host) -> Vendor {
    match host {
        Host::Intel => Vendor::Intel,
        Host::OpenMpi | Host::OpenMpi5 => Vendor::OpenMpi,
        _ => Vendor::Mpich,
    }
}

/// A shared-memory preset wins, as it does in real files, and `second` is the best that a vendor has.
fn add_cell(file: &mut TuningFile, collective: Collective, ranks: u32, count: u64, second: &str) {
    let blocks = if matches!(collective.kind, Kind::Allgatherv | Kind::ReduceScatter) { ranks.into() } else { 1 };
    let size = SizeClass::of(if collective.kind.has_size() { 4 * count * blocks } else { 0 });
    let times = [("shm-split", 100), (second, 500), (NATIVE, 900)];
    let cell = Cell::from_evidence(times.map(|(preset, ns)| (preset.into(), Evidence::from_iter([ns; 20]))));
    file.cells.insert(CellKey::new(collective, Shape::one_node(ranks), size), cell);
}

/// An export, and the variables that it asks for.
struct Export {
    variables: Vec<(String, String)>,
    _directory: TempDir,
}

impl Export {
    fn new(host: Host, file: &TuningFile) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (input, output) = (directory.path().join("tuning.dat"), directory.path().join("rules"));
        file.write(&input).unwrap();
        let mut command = Command::new(paths::colltune());
        command.args(["export", "--to", host.name().trim_end_matches('5')]).arg(input).arg("-o").arg(&output);
        if matches!(host, Host::Mpich5 | Host::OpenMpi5) {
            command.args(["--release", "5.0"]);
        }
        let result = command.output().unwrap();
        let advice = String::from_utf8(result.stderr).unwrap();
        assert!(result.status.success(), "{advice}");
        let settings = if host == Host::Intel { fs::read_to_string(output).unwrap() } else { advice };
        let variable = |line: &str| {
            let (name, value) = line.split_once("export ")?.1.split_once('=')?;
            Some((name.into(), value.trim_matches('\'').into()))
        };
        Self { variables: settings.lines().filter_map(variable).collect(), _directory: directory }
    }
}

fn run(host: Host, mode: &str, variables: &[(String, String)]) -> String {
    let launch = Launch::new(host, RANKS, "exported.c").args([mode]).host_alone().time_limit(300);
    variables.iter().fold(launch, |launch, (name, value)| launch.env(name, value)).run().passed().stdout
}

/// How the work of each reduction was spread over the ranks, by `COLLECTIVE RANKS ELEMENTS`.
fn prints(host: Host, variables: &[(String, String)]) -> BTreeMap<String, String> {
    let output = run(host, "prints", variables);
    output.lines().filter_map(|line| line.split_once(':')).map(|(call, work)| (call.into(), work.into())).collect()
}

/// The host's own way to force one algorithm, which owes nothing to an export.
fn forcing(host: Host, kind: Kind, algorithm: &str) -> Vec<(String, String)> {
    let (lower, upper) = (kind.name(), kind.name().to_uppercase());
    let variables = match vendor(host) {
        Vendor::Intel => vec![(format!("I_MPI_ADJUST_{upper}"), algorithm)],
        Vendor::OpenMpi => vec![
            (format!("OMPI_MCA_coll_tuned_{lower}_algorithm"), algorithm),
            ("OMPI_MCA_coll_tuned_use_dynamic_rules".into(), "1"),
        ],
        Vendor::Mpich => vec![
            (format!("MPIR_CVAR_{upper}_INTRA_ALGORITHM"), algorithm),
            ("MPIR_CVAR_DEVICE_COLLECTIVES".into(), "none"),
        ],
    };
    variables.into_iter().map(|(name, value)| (name, value.into())).collect()
}

/// A collective, and the preset and the vendor's algorithm on each side of a size boundary.
type Switch = (Kind, [(&'static str, &'static str); 2]);

fn rules_are_in_force(host: Host, switches: &[Switch]) {
    let mut file = TuningFile::default();
    for &(kind, sides) in switches {
        for (count, (preset, _)) in PRINTED_COUNTS.into_iter().zip(sides) {
            add_cell(&mut file, Collective::blocking(kind), RANKS, count, preset);
        }
    }
    let exported = prints(host, &Export::new(host, &file).variables);
    let stock = prints(host, &[]);
    // What a rule can ask for in place of an algorithm. Only in Open MPI is that the stock choice.
    let own = ["0", "ignore", "auto"][vendor(host) as usize];
    let own_choice = prints(host, &Vec::from_iter(switches.iter().flat_map(|(kind, _)| forcing(host, *kind, own))));
    let forced = [0, 1].map(|side| {
        let variables = switches.iter().flat_map(|(kind, sides)| forcing(host, *kind, sides[side].1));
        prints(host, &Vec::from_iter(variables))
    });
    for (kind, _) in switches {
        let call = |ranks, side: usize| format!("{} {ranks} {}", kind.name(), PRINTED_COUNTS[side]);
        for side in [0, 1] {
            let (tuned, untuned) = (call(RANKS, side), call(RANKS - 1, side));
            assert_ne!(forced[0][&tuned], forced[1][&tuned], "{tuned}: the prints cannot tell the algorithms apart");
            assert_eq!(exported[&tuned], forced[side][&tuned], "{tuned}");
            // Intel MPI cannot choose by both size and rank count, and the export says so.
            if host != Host::Intel {
                assert_eq!(exported[&untuned], own_choice[&untuned], "{untuned}: the rule is not fenced");
            }
        }
        assert!([0, 1].iter().any(|&side| exported[&call(RANKS, side)] != stock[&call(RANKS, side)]));
    }
}

/// Deals out the presets that the vendor has, over sizes, rank counts and jobs, until each has had a cell.
fn results_are_right(host: Host, jobs: usize) {
    for job in 0..jobs {
        let mut file = TuningFile::default();
        for collective in Collective::all() {
            let known = presets_for(collective.kind).iter().filter(|preset| vendor(host).label(preset).is_some());
            let names: Vec<_> = known.filter(|preset| !preset.is_native()).map(|preset| preset.name).collect();
            let by_size = match collective.kind {
                Kind::Allgather | Kind::Allgatherv => vendor(host) != Vendor::OpenMpi,
                Kind::Exscan | Kind::Gather | Kind::Scan | Kind::Scatter => false,
                kind => kind.has_size(),
            };
            for (turn, ranks) in (job * (RANKS as usize - 1)..).zip(2..=RANKS).filter(|_| !names.is_empty()) {
                for (place, count) in CHECKED_COUNTS.into_iter().enumerate() {
                    let index = if by_size { turn * CHECKED_COUNTS.len() + place + job } else { turn };
                    add_cell(&mut file, collective, ranks, count, names[index % names.len()]);
                }
            }
        }
        run(host, "results", &Export::new(host, &file).variables);
    }
}

const OPEN_MPI_SWITCHES: [Switch; 3] = [
    (Kind::Allreduce, [("linear", "basic_linear"), ("rabenseifner", "rabenseifner")]),
    (Kind::ReduceScatter, [("butterfly", "butterfly"), ("reduce-scatterv", "non-overlapping")]),
    (Kind::ReduceScatterBlock, [("recursive-doubling", "recursive_doubling"), ("butterfly", "butterfly")]),
];

const MPICH_SWITCHES: [Switch; 2] = [
    (Kind::ReduceScatter, [("pairwise", "pairwise"), ("recursive-halving", "recursive_halving")]),
    (Kind::ReduceScatterBlock, [("recursive-halving", "recursive_halving"), ("pairwise", "pairwise")]),
];

#[test]
fn open_mpi_4_switches_algorithm_at_the_exported_size() {
    rules_are_in_force(Host::OpenMpi, &OPEN_MPI_SWITCHES);
}

#[test]
fn open_mpi_5_switches_algorithm_at_the_exported_size() {
    rules_are_in_force(Host::OpenMpi5, &OPEN_MPI_SWITCHES);
}

#[test]
fn mpich_4_switches_algorithm_at_the_exported_size() {
    rules_are_in_force(Host::Mpich, &MPICH_SWITCHES);
}

#[test]
fn mpich_5_switches_algorithm_at_the_exported_size() {
    let allreduce = (Kind::Allreduce, [("ring", "ring"), ("recursive-doubling", "recursive_doubling")]);
    rules_are_in_force(Host::Mpich5, &[MPICH_SWITCHES[0], MPICH_SWITCHES[1], allreduce]);
}

#[test]
fn intel_mpi_switches_algorithm_at_the_exported_size() {
    let allreduce = (Kind::Allreduce, [("ring", "8"), ("rabenseifner", "2")]);
    let reduce_scatter = (Kind::ReduceScatter, [("pairwise", "2"), ("recursive-halving", "1")]);
    rules_are_in_force(Host::Intel, &[allreduce, reduce_scatter]);
}

#[test]
fn open_mpi_4_gives_right_results_with_every_exported_algorithm() {
    results_are_right(Host::OpenMpi, 3);
}

#[test]
fn open_mpi_5_gives_right_results_with_every_exported_algorithm() {
    results_are_right(Host::OpenMpi5, 3);
}

#[test]
fn mpich_4_gives_right_results_with_every_exported_algorithm() {
    results_are_right(Host::Mpich, 2);
}

#[test]
fn mpich_5_gives_right_results_with_every_exported_algorithm() {
    results_are_right(Host::Mpich5, 2);
}

#[test]
fn intel_mpi_gives_right_results_with_every_exported_algorithm() {
    results_are_right(Host::Intel, 2);
}
