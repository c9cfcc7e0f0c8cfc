//! Rules and precedence.

mod generate;

use colltune_tunefmt::*;
use generate::{ALLREDUCE, cell, file};

fn query(bytes: u64) -> Query {
    Query::new(ALLREDUCE, Shape::one_node(4), bytes)
}

fn won_by(preset: &str) -> Cell {
    cell(&[(NATIVE, 2000), (preset, 1000)])
}

#[test]
fn each_step_of_precedence_outranks_the_next() {
    let mut stored = file(1, [(64, won_by("measured")), (256, Cell::default()), (4096, won_by("large"))]);
    stored.rules.push(Rule { max_bytes: 150, ..Rule::new(ALLREDUCE, "imported") });
    let forced = [Rule { min_bytes: 70, max_bytes: 70, ..Rule::new(ALLREDUCE, "forced") }];
    let class = SizeClass::of;
    for (bytes, tuning, preset, step) in [
        (70, true, "forced", Precedence::Forced(0)),
        (71, true, "measured", Precedence::Tuning),
        (71, false, "measured", Precedence::Measured),
        (150, false, "imported", Precedence::Rule(0)),
        (151, false, "measured", Precedence::Nearest(class(64))),
        (256, false, NATIVE, Precedence::Undecided),
        (512, false, NATIVE, Precedence::Native),
        (1024, false, "large", Precedence::Nearest(class(4096))),
        (32767, false, "large", Precedence::Nearest(class(4096))),
        (32768, false, NATIVE, Precedence::Native),
        (u64::MAX, false, NATIVE, Precedence::Native),
    ] {
        assert_eq!(lookup(&forced, tuning, Some(&stored), &query(bytes)), LookedUp { preset, step }, "{bytes}");
    }
}

#[test]
fn the_nearest_class_never_crosses_shapes_collectives_or_size_zero() {
    let stored = file(1, [(0, won_by("empty")), (64, won_by("small")), (256, won_by("large"))]);
    let preset = |query| lookup(&[], false, Some(&stored), &query).preset;
    assert_eq!([0, 1, 128].map(query).map(preset), ["empty", NATIVE, "large"]);
    assert_eq!(preset(Query { shape: Shape::one_node(5), ..query(64) }), NATIVE);
    assert_eq!(preset(Query { collective: Collective { nonblocking: true, ..ALLREDUCE }, ..query(64) }), NATIVE);
}

#[test]
fn every_condition_of_a_rule_can_hold_and_fail() {
    let any = || Rule::new(ALLREDUCE, "ring");
    let on = |ranks, nodes, ranks_per_node| Query { shape: Shape { ranks, nodes, ranks_per_node }, ..query(8) };
    let counting = |count| Query { count: Some(count), ..on(7, 1, 7) };
    for (rule, holds, fails) in [
        (Rule { max_bytes: 400, scale: SizeScale::TimesRanks, ..any() }, query(100), query(101)),
        (Rule { min_bytes: 100, scale: SizeScale::OverRanks, ..any() }, query(400), query(399)),
        (Rule { min_ranks: 3, max_ranks: 6, ..any() }, on(6, 1, 6), on(7, 1, 7)),
        (Rule { ranks_power_of_two: Some(false), ..any() }, on(6, 1, 6), on(8, 1, 8)),
        (Rule { single_node: Some(true), ..any() }, on(4, 1, 4), on(4, 2, 2)),
        (Rule { one_rank_per_node: Some(true), ..any() }, on(4, 4, 1), on(4, 2, 2)),
        (Rule { ranks_per_node: Some(2), ..any() }, on(4, 2, 2), on(4, 2, 3)),
        (Rule { builtin_op: Some(true), ..any() }, query(8), Query { builtin_op: false, ..query(8) }),
        (Rule { commutative: Some(true), ..any() }, query(8), Query { commutative: false, ..query(8) }),
        (Rule { count_below_power_of_two: Some(true), ..any() }, counting(3), counting(4)),
    ] {
        assert!(rule.matches(&holds) && !rule.matches(&fails), "{rule}");
    }
}
