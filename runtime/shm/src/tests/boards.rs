//! Boards, step by step.

use super::fixtures::nodes;
use crate::geometry::BOARD_PLACES;
use crate::{Board, Node, PLAN_WORDS, SAMPLE_WORDS};

fn board(nodes: &'static [Node], key: u64, rank: usize) -> Board {
    Board::new(&nodes[rank], key, [0, 1].into(), rank)
}

#[test]
fn gates_passed_before_rank_0_had_a_board_are_counted() {
    let nodes = nodes(2);
    let mut early = board(nodes, 1, 1);
    early.open();
    assert!(!early.post(&[2; SAMPLE_WORDS]));
    assert_eq!([early.pass_gate(), early.pass_gate()], [None; 2]);

    let mut first = board(nodes, 1, 0);
    first.open();
    assert!(first.post(&[1; SAMPLE_WORDS]));
    assert_eq!(first.samples(SAMPLE_WORDS), None);
    assert!(early.post(&[2; SAMPLE_WORDS]));
    assert_eq!(first.samples(SAMPLE_WORDS), Some(vec![vec![1; SAMPLE_WORDS], vec![2; SAMPLE_WORDS]]));
    first.seal(&[7; PLAN_WORDS]);
    assert_eq!(first.samples(1), None);
    assert_eq!([first.pass_gate(), first.pass_gate(), first.pass_gate()], [None, None, Some([7; PLAN_WORDS])]);

    // The plan outlives rank 0's board, whatever takes its turn.
    drop(first);
    let _next = board(nodes, 2, 0);
    assert_eq!(early.pass_gate(), Some([7; PLAN_WORDS]));
}

#[test]
fn a_board_without_a_place_does_nothing_and_a_freed_place_starts_clean() {
    let nodes = nodes(2);
    let mut all: Vec<_> = (1..=BOARD_PLACES as u64).map(|key| board(nodes, key, 0)).collect();
    let mut homeless = board(nodes, 5000, 0);
    homeless.open();
    homeless.note_call(0, 1);
    assert!(!homeless.post(&[1]) && homeless.samples(1).is_none() && homeless.pass_gate().is_none());
    assert!(homeless.calls_of(0).is_empty());

    all[9].note_call(0, 1);
    drop(all.swap_remove(9));
    let (mut next, mut peer) = (board(nodes, 5001, 0), board(nodes, 5001, 1));
    assert!(peer.calls_of(0).is_empty());
    next.note_call(1, 4);
    assert_eq!(peer.calls_of(0), [(1..=1, 4)]);
}

#[test]
fn the_log_keeps_the_last_14_runs_of_like_calls() {
    let nodes = nodes(2);
    let (mut caller, mut peer) = (board(nodes, 1, 0), board(nodes, 1, 1));
    for number in 0..100 {
        caller.note_call(number, number / 3);
    }
    let expected: Vec<_> = (20..34).map(|run| (3 * run..=99.min(3 * run + 2), run)).collect();
    assert_eq!(peer.calls_of(0), expected);
    assert_eq!(caller.calls_of(0), expected);
}
