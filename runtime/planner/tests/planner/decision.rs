//! Each step of precedence outranks the next.

use crate::job::{cell, file, key, tuning};
use colltune_planner::{DescribedJob, Ground, Policy, Reproducibility, pinned_by_host};
use colltune_tunefmt::{Cell, NATIVE, Query, Rule, Shape, TuningFile, summary::Source};

fn query(bytes: u64) -> Query {
    Query::new("allreduce".parse().unwrap(), Shape::one_node(4), bytes)
}

fn stored() -> TuningFile {
    let won = |bytes, preset| (key("allreduce", 4, bytes), cell(&[(NATIVE, 2000), (preset, 1000)]));
    let mut file = file([won(64, "ring"), won(4096, "swing"), (key("allreduce", 4, 512), Cell::default())]);
    file.rules.push(Rule { max_bytes: 150, ..Rule::new(query(0).collective, "linear") });
    file
}

fn decided(policy: Policy, query: Query) -> (&'static str, Source) {
    let job = DescribedJob::new(policy, &stored(), query.shape);
    (job.decide(&query).preset.name, job.decide(&query).source())
}

#[test]
fn the_file_gives_its_winner_then_a_rule_then_the_nearest_size() {
    for (bytes, expected) in [
        (71, ("ring", Source::Winner)),
        (150, ("linear", Source::Rule)),
        (151, ("ring", Source::Nearest)),
        (512, ("shm-direct-8k", Source::CostModel)),
        (1024, ("swing", Source::Nearest)),
        (32767, ("swing", Source::Nearest)),
        (32768, (NATIVE, Source::None)),
        (u64::MAX, (NATIVE, Source::None)),
    ] {
        assert_eq!(decided(Policy::default(), query(bytes)), expected, "{bytes}");
    }
    let exact = || Policy { borrows: false, ..Policy::default() };
    assert_eq!(decided(exact(), Query { shape: Shape::one_node(5), ..query(4096) }).0, NATIVE);
    assert_eq!(decided(exact(), Query { builtin_op: false, ..query(4096) }).0, NATIVE);
}

#[test]
fn a_guess_that_no_guard_may_reach_is_dropped_once_it_has_looked_slower() {
    let shape = Shape { ranks: 12, nodes: 4, ranks_per_node: 3 };
    let query = Query::new("reduce".parse().unwrap(), shape, 64 << 10);
    let choice = |cell: Cell| {
        let undecided = file([(query.cell(), Cell { winner: None, ..cell })]);
        DescribedJob::new(Policy::default(), &undecided, shape).decide(&query).preset.name
    };
    let guess = choice(Cell::default());
    assert!(guess.starts_with("hier"), "{guess}");
    assert_eq!(choice(cell(&[(NATIVE, 2000), (guess, 1900)])), guess);
    assert_eq!(choice(cell(&[(NATIVE, 2000), (guess, 2100)])), NATIVE);
}

#[test]
fn what_the_user_has_named_comes_first() {
    let forced = vec![Rule { min_bytes: 70, max_bytes: 70, ..Rule::new(query(0).collective, "direct") }];
    let pinned = [(query(0).collective, "A_VARIABLE".into())].into();
    let policy = Policy { forced, pinned, ..tuning(false) };
    assert_eq!(decided(policy.clone(), query(70)), ("direct", Source::Forced));
    let job = DescribedJob::new(policy.clone(), &stored(), query(0).shape);
    assert_eq!(
        (job.decide(&query(71)).ground, job.decide(&query(71)).preset.name),
        (Ground::Pinned("A_VARIABLE"), NATIVE)
    );
    assert_eq!(decided(Policy { reproducibility: Reproducibility::Strict, ..policy }, query(70)).0, NATIVE);
}

#[test]
fn only_an_algorithm_that_the_host_heeds_pins_its_collective() {
    let pinned = |host: &str, line: &str| {
        let value_of =
            |name: &str| line.split(' ').find_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.into()));
        Vec::from_iter(pinned_by_host(host, &value_of).into_keys().map(|collective| collective.to_string())).join(" ")
    };
    let tuned = "OMPI_MCA_coll_tuned_bcast_algorithm=3 OMPI_MCA_coll_tuned_scan_algorithm=0";
    assert_eq!(pinned("Open MPI", tuned), "");
    assert_eq!(pinned("Open MPI", &format!("{tuned} OMPI_MCA_coll_tuned_use_dynamic_rules=true")), "bcast");
    assert_eq!(
        pinned("Open MPI", "OMPI_MCA_coll_libnbc_iallreduce_algorithm=ring OMPI_MCA_coll_han_priority=9"),
        "iallreduce"
    );
    let mpich = "MPIR_CVAR_REDUCE_INTRA_ALGORITHM=binomial MPIR_CVAR_BCAST_INTRA_ALGORITHM=Auto";
    assert_eq!([pinned("MPICH", mpich), pinned("Open MPI", mpich)], ["reduce", ""]);
}
