//! The conditions of rules.

use colltune_tunefmt::*;

const ALLREDUCE: Collective = Collective::blocking(Kind::Allreduce);

fn query(bytes: u64) -> Query {
    Query::new(ALLREDUCE, Shape::one_node(4), bytes)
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
