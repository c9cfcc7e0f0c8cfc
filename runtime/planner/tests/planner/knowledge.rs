//! What every rank holds of a file.

use crate::job::{FakeJob, cell, file, key};
use colltune_planner::{Knowledge, Policy};
use colltune_tunefmt::{CellKey, Shape, summary::Source};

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
        assert_eq!(job.first(key, true), (winner, Source::Winner));
    }
}
