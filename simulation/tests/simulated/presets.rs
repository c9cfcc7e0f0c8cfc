//! Every preset gives right results while its counts change.
//!
//! The engine makes one program for all the counts of a size class where it can, from a schedule for made-up sizes, and
//! otherwise one for the very counts. Ranks may differ in that, so such a program must send, receive and compute just
//! what the exact schedule would.

use colltune_algorithms::{Preset, Topology, presets_for};
use colltune_simulation::{CallSpec, JobSpec, SimulatedRank, for_seeds, mix, run};
use colltune_tunefmt::{Kind, adjust};

/// Each inner list lies in one size class, so its later calls find a program that was made at another count.
const BYTES: [&[usize]; 5] = [&[0, 1, 8], &[24, 16, 31], &[520, 1023, 512, 776], &[8192, 16_376], &[70_008]];
const LAYOUTS: [&[u32]; 7] = [&[6], &[3, 1, 3], &[2], &[4, 4], &[3], &[1, 1, 1, 1, 1], &[9]];

fn call_with_changing_counts(rank: &mut SimulatedRank, kind: Kind, seed: u64) {
    let world = rank.world();
    for (class, sizes) in (0..).zip(BYTES) {
        // Programs differ by root and by being in place, so those stay the same within a class.
        let draw = mix(&[seed, class]);
        let (root, in_place) = (draw as u32 % world.ranks(), (seed ^ class) % 2 == 1);
        for &bytes in sizes {
            rank.call(&world, CallSpec { kind, bytes, root, in_place, shape_seed: mix(&[draw, bytes as u64]) });
        }
    }
}

/// One job forces the `nth` preset of every kind.
fn check_nth_presets(nth: usize, mut job: JobSpec) {
    let topology = Topology::new(job.places.clone());
    let mut forced: Vec<&Preset> = Kind::ALL.iter().filter_map(|&kind| presets_for(kind).get(nth)).collect();
    forced.retain(|preset| JobSpec::can_run(preset) && preset.fits(&topology));
    job.has_single_copy = true;
    for preset in &forced {
        job = job.with(&format!("{}{}", adjust::PREFIX, preset.kind.name().to_uppercase()), preset.name);
    }
    let (presets, seed) = (forced.clone(), mix(&[job.seed, nth as u64]));
    let program = move |rank: &mut SimulatedRank| {
        for preset in &presets {
            call_with_changing_counts(rank, preset.kind, seed);
        }
    };
    let (calls, ranks) = (run(job, program).unwrap().calls, topology.ranks());
    assert_eq!(calls.len(), forced.len() * BYTES.concat().len() * ranks as usize);
    for call in calls {
        let is_empty = call.spec.bytes < 8 || matches!(call.spec.kind, Kind::Allgatherv | Kind::ReduceScatter);
        let is_short = call.spec.bytes < 16 << 10;
        let would_wait = is_short && forced.iter().any(|it| it.kind == call.spec.kind && it.holds_up_senders());
        assert!(forced.contains(&call.preset) || (is_empty || would_wait) && call.preset.is_native(), "{call:?}");
    }
}

#[test]
fn every_preset_is_right_for_counts_that_change() {
    let most_presets = Kind::ALL.map(|kind| presets_for(kind).len()).into_iter().max().unwrap();
    for_seeds(3, |seed| {
        for nth in 1..most_presets {
            check_nth_presets(nth, JobSpec::new(LAYOUTS[seed as usize % LAYOUTS.len()], seed));
        }
    });
}
