//! What every rank holds of a file.

use crate::job::{FakeJob, cell, file, key};
use colltune_planner::{Knowledge, Policy};
use colltune_tunefmt::{Cell, CellKey, NATIVE, Precedence, Query, Rule, Shape, lookup, summary::Source};

#[test]
fn the_opening_agrees_with_the_lookup_in_the_whole_file() {
    let at = |bytes| key("bcast", 4, bytes);
    let won = |preset| cell(&[(NATIVE, 900), (preset, 300)]);
    let cells = [
        (at(0), won("shm-direct-2k")),
        (at(64), won("binomial")),
        (at(256), Cell::default()),
        (at(1024), won("shm-direct-8k")),
    ];
    let mut file = file(cells);
    file.rules.push(Rule { min_bytes: 1024, max_bytes: 2048, ..Rule::new(at(0).collective, "shm-direct-32k") });
    let mut job = FakeJob::new(Policy::default(), &file);
    job.knowledge = rmp_serde::from_slice(&rmp_serde::to_vec(&job.knowledge).unwrap()).unwrap();
    for bytes in (0..16).map(|shift| (1 << shift) / 2) {
        let query = Query::new(at(0).collective, Shape::one_node(4), bytes);
        let (decision, opening) = (lookup(&[], false, Some(&file), &query), job.opening(at(bytes)));
        assert_eq!(job.knowledge.rule(&query).unwrap_or(opening.stored).name, decision.preset, "{bytes}");
        assert_eq!(opening.source == Source::Rule, matches!(decision.step, Precedence::Rule(_)), "{bytes}");
    }
}

#[test]
fn a_file_of_a_hundred_thousand_cells_comes_to_a_few_megabytes_and_keeps_every_usable_winner() {
    let presets = colltune_algorithms::presets_for(colltune_tunefmt::Kind::Allreduce);
    let times: Vec<_> = presets.iter().zip(0..9).map(|(preset, index)| (preset.name, 900 - 50 * index)).collect();
    let (cell, winner) = (cell(&times), times[8].0);
    let keys: Vec<CellKey> = (0..100_000).map(|index| key("allreduce", 2 + index / 25, 1 << (index % 25))).collect();
    let file = file(keys.iter().map(|&key| (key, cell.clone())));
    let wire_bytes = |knowledge: &Knowledge| rmp_serde::to_vec_named(knowledge).unwrap().len();

    let knowledge = Knowledge::new(&file, Shape::one_node(4096));
    assert!(wire_bytes(&knowledge) < 4 << 20, "{}", wire_bytes(&knowledge));
    let job = FakeJob { knowledge, ..FakeJob::new(Policy::default(), &Default::default()) };
    for &key in keys.iter().step_by(9973) {
        assert_eq!((job.opening(key).stored.name, job.opening(key).source), (winner, Source::Winner));
    }
}
