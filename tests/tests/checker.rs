//! The schedule checker rejects each kind of broken schedule, and accepts the same schedule unbroken.

use colltune_algorithms::{Buffer, Order, Region, Schedule, Step, Topology, find};
use colltune_tests::checker::{Case, Flaw, Graph, check};
use colltune_tunefmt::Kind::{self, *};
use std::slice;

const INPUT: Region = Region::whole(Buffer::Send, 32);
const OUTPUT: Region = Region::whole(Buffer::Receive, 32);
const SCRATCH: Region = Region::whole(Buffer::Scratch, 32);

/// Checks a preset's schedules for four elements or bytes, before and after `damage`.
fn flaw_after(kind: Kind, name: &str, ranks: u32, damage: impl FnOnce(&mut [Schedule])) -> Option<Flaw> {
    let (topology, preset) = (Topology::one_node(ranks), find(kind, name).unwrap());
    let case = Case::new(kind, &topology, 4);
    let mut schedules = case.schedules(preset);
    check(&case, &schedules, preset.commutative_only).unwrap();
    damage(&mut schedules);
    check(&case, &schedules, preset.commutative_only).err().map(|fault| fault.flaw)
}

fn rounds(rounds: &[&[Step]]) -> Schedule {
    let ends = (1..=rounds.len()).map(|count| rounds[..count].concat().len() as u32);
    Schedule { steps: rounds.concat(), round_ends: ends.collect(), scratch_bytes: SCRATCH.len, bundling: None }
}

fn reduce_from(from: u32, with: Region) -> Step {
    Step::ReceiveReduce { from, into: OUTPUT, with, order: Order::IncomingRight }
}

fn send(to: u32) -> Step {
    Step::Send { to, data: INPUT }
}

/// The flaw in a two-rank reduce whose root does this instead.
fn flaw_of_root(instead: &[&[Step]]) -> Option<Flaw> {
    flaw_after(Reduce, "linear", 2, |schedules| schedules[0] = rounds(instead))
}

#[test]
fn a_different_but_sound_schedule_passes() {
    let reduce = Step::Reduce { left: INPUT, right: SCRATCH, into: OUTPUT };
    assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: SCRATCH }], &[reduce]]), None);
}

#[test]
fn a_lost_contribution_is_rejected() {
    assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: OUTPUT }]]), Some(Flaw::LostContribution));
}

#[test]
fn a_doubled_contribution_is_rejected() {
    let again = Step::Reduce { left: INPUT, right: OUTPUT, into: OUTPUT };
    assert_eq!(flaw_of_root(&[&[reduce_from(1, INPUT)], &[again]]), Some(Flaw::DoubledContribution));
}

#[test]
fn a_higher_ranks_contribution_to_a_scan_is_rejected() {
    let flaw = flaw_after(Scan, "linear", 2, |schedules| {
        schedules[0] = rounds(&[&[send(1), reduce_from(1, INPUT)]]);
        schedules[1].steps.insert(0, send(0));
        schedules[1].round_ends[0] += 1;
    });
    assert_eq!(flaw, Some(Flaw::ForeignContribution));
}

#[test]
fn a_wrong_order_is_rejected_unless_the_preset_is_commutative_only() {
    let swapped = Step::ReceiveReduce { from: 1, into: OUTPUT, with: INPUT, order: Order::IncomingLeft };
    assert_eq!(flaw_of_root(&[slice::from_ref(&swapped)]), Some(Flaw::WrongOrder));
    assert_eq!(flaw_after(Reduce, "bine", 2, |schedules| schedules[0] = rounds(&[&[swapped]])), None);
}

#[test]
fn an_allreduce_whose_ranks_order_their_operands_differently_is_rejected() {
    let flaw = flaw_after(Allreduce, "ring", 2, |schedules| {
        (0..2).for_each(|rank| schedules[rank as usize] = rounds(&[&[send(1 - rank), reduce_from(1 - rank, INPUT)]]));
    });
    assert_eq!(flaw, Some(Flaw::UnequalBracketing));
}

#[test]
fn an_exchange_that_relies_on_buffered_sends_deadlocks() {
    let flaw = flaw_after(Allreduce, "recursive-doubling", 2, |schedules| {
        schedules.iter_mut().for_each(|schedule| schedule.round_ends = vec![1, 2]);
    });
    assert_eq!(flaw, Some(Flaw::Deadlock));
}

#[test]
fn a_message_that_nobody_sends_or_receives_deadlocks() {
    for rank in 0..2 {
        assert_eq!(flaw_after(Bcast, "linear", 2, |all| all[rank] = Schedule::default()), Some(Flaw::Deadlock));
    }
}

#[test]
fn chains_that_take_publishers_in_different_orders_deadlock() {
    let flaw = flaw_after(Allreduce, "shm-direct-8k", 3, |schedules| {
        for (schedule, rank) in schedules.iter_mut().zip(0..) {
            let (next, last) = ((rank + 1) % 3, (rank + 2) % 3);
            let publish = Step::Publish { to: [next, last].into(), data: INPUT };
            *schedule = rounds(&[&[publish, reduce_from(next, INPUT), reduce_from(last, OUTPUT)]]);
        }
    });
    assert_eq!(flaw, Some(Flaw::Deadlock));
}

#[test]
fn steps_of_a_round_that_race_are_rejected() {
    let copy = Step::Copy { data: INPUT, into: OUTPUT };
    assert_eq!(flaw_of_root(&[slice::from_ref(&copy), &[reduce_from(1, OUTPUT)]]), None);
    assert_eq!(flaw_of_root(&[&[copy, reduce_from(1, OUTPUT)]]), Some(Flaw::Hazard));
    let shift = Step::Copy { data: OUTPUT.part(0, 16), into: OUTPUT.part(8, 16) };
    assert_eq!(flaw_of_root(&[&[reduce_from(1, INPUT)], &[shift]]), Some(Flaw::Hazard));
}

#[test]
fn receives_from_one_peer_match_in_the_order_listed() {
    let flaw = flaw_after(NeighborAlltoall, "direct", 2, |schedules| {
        let first = schedules[0].steps.iter().position(|step| step.source().is_some()).unwrap();
        schedules[0].steps.swap(first, first + 1);
    });
    assert_eq!(flaw, Some(Flaw::Misplaced));
}

#[test]
fn a_write_to_the_block_of_a_null_neighbour_is_rejected() {
    let topology = Topology::one_node(2);
    let case = Case { graph: Graph::Grid, ..Case::new(NeighborAllgather, &topology, 4) };
    let mut schedules = case.schedules(find(NeighborAllgather, "direct").unwrap());
    check(&case, &schedules, false).unwrap();
    schedules[0].steps.push(Step::Copy { data: INPUT.part(0, 4), into: OUTPUT.part(0, 4) });
    schedules[0].round_ends[0] += 1;
    assert_eq!(check(&case, &schedules, false).unwrap_err().flaw, Flaw::ForbiddenWrite);
}

#[test]
fn writes_outside_the_output_are_rejected() {
    assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: INPUT }]]), Some(Flaw::ForbiddenWrite));
    assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: OUTPUT.part(8, 32) }]]), Some(Flaw::OutOfBounds));
    let copy = Step::Copy { data: INPUT, into: OUTPUT };
    let flaw = flaw_after(Exscan, "linear", 2, |schedules| schedules[0] = rounds(&[&[send(1), copy]]));
    assert_eq!(flaw, Some(Flaw::OutOfBounds));
}

#[test]
fn unwritten_bytes_are_rejected_as_operand_and_as_output() {
    assert_eq!(flaw_of_root(&[&[reduce_from(1, SCRATCH)]]), Some(Flaw::UnwrittenBytes));
    assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: SCRATCH }]]), Some(Flaw::UnwrittenBytes));
}

#[test]
fn a_message_of_unequal_lengths_is_rejected() {
    let short = Step::Receive { from: 1, into: OUTPUT.part(0, 8) };
    assert_eq!(flaw_of_root(&[&[short]]), Some(Flaw::UnequalMessageLengths));
}

#[test]
fn a_reduction_that_cuts_elements_or_joins_different_ones_is_rejected() {
    for (left, right) in [(INPUT.part(0, 12), SCRATCH.part(0, 12)), (INPUT.part(0, 8), SCRATCH.part(8, 8))] {
        let reduce = Step::Reduce { left, right, into: OUTPUT.part(0, left.len) };
        assert_eq!(flaw_of_root(&[&[Step::Receive { from: 1, into: SCRATCH }], &[reduce]]), Some(Flaw::Misaligned));
    }
}

#[test]
fn a_block_that_reaches_the_wrong_rank_is_rejected() {
    let flaw = flaw_after(Scatter, "linear", 2, |all| all[0].steps[0] = Step::Send { to: 1, data: INPUT.part(0, 4) });
    assert_eq!(flaw, Some(Flaw::Misplaced));
}

#[test]
fn a_barrier_that_releases_before_it_has_heard_from_all_is_rejected() {
    let flaw = flaw_after(Barrier, "linear", 3, |all| all[0].round_ends = vec![all[0].steps.len() as u32]);
    assert_eq!(flaw, Some(Flaw::EarlyExit));
}

#[test]
fn empty_rounds_and_peers_that_do_not_exist_are_rejected() {
    assert_eq!(flaw_of_root(&[&[], &[reduce_from(1, INPUT)]]), Some(Flaw::Malformed));
    assert_eq!(flaw_of_root(&[&[reduce_from(2, INPUT)]]), Some(Flaw::Malformed));
}
