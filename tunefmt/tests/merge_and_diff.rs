//! Pooling and comparing files.

mod generate;

use colltune_tunefmt::{diff::*, merge::*, *};
use generate::{ALLREDUCE, any_file, around, cell, file, key, platform};
use proptest::prelude::*;

fn merged(files: &[&TuningFile]) -> Option<TuningFile> {
    merge(files.iter().copied(), true).ok().map(|merged| merged.file)
}

proptest! {
    #[test]
    fn merge_is_commutative(a in any_file(), b in any_file(), c in any_file()) {
        prop_assert_eq!(merged(&[&a, &b, &c]), merged(&[&c, &a, &b]));
        prop_assert_eq!(merged(&[&a, &b]), merged(&[&b, &a]));
    }

    #[test]
    fn merge_is_associative(a in any_file(), b in any_file(), c in any_file()) {
        let left = merged(&[&a, &b]).and_then(|ab| merged(&[&ab, &c]));
        prop_assert_eq!(&left, &merged(&[&b, &c]).and_then(|bc| merged(&[&a, &bc])));
        prop_assert_eq!(left, merged(&[&a, &b, &c]));
    }

    #[test]
    fn merging_many_at_once_equals_merging_them_in_pairs(mut files in prop::collection::vec(any_file(), 20)) {
        files.iter_mut().for_each(|file| file.rules.clear());
        let in_pairs = files.iter().try_fold(TuningFile::default(), |so_far, next| merged(&[&so_far, next]));
        prop_assert_eq!(merged(&Vec::from_iter(&files)), in_pairs);
    }

    #[test]
    fn a_file_given_twice_counts_once(a in any_file(), b in any_file()) {
        prop_assert_eq!(merged(&[&a, &b, &a]), merged(&[&a, &b]));
    }

    #[test]
    fn a_file_does_not_differ_from_itself(a in any_file()) {
        prop_assert_eq!(diff(&a, &a).changes, []);
    }
}

#[test]
fn runs_that_an_earlier_release_added_up_count_once_unless_two_such_sums_overlap() {
    let sum_of = |runs: &[u64]| TuningFile {
        runs: runs.iter().map(|&run| RunId(run)).collect(),
        ..file(0, [(8, Cell::from_evidence([(NATIVE.into(), around(900, runs.len() as u64))]))])
    };
    let (first, continued) = (sum_of(&[1]), sum_of(&[1, 2]));
    let Merged { file, duplicates, shared_runs } =
        merge([&first, &continued, &first, &sum_of(&[1, 2, 3])], false).unwrap();
    assert_eq!((duplicates, shared_runs, file.runs.len(), file.cells[&key(8)].calls()), (1, 0, 3, 3));
    assert_eq!(merge([&continued, &sum_of(&[2, 3])], false).unwrap().shared_runs, 1);
}

#[test]
fn other_platforms_and_clashing_rules_are_refused_but_imported_rules_join_any_platform() {
    let ours = file(1, []);
    let theirs = TuningFile::new(platform("openmpi"));
    assert!(matches!(merge([&ours, &theirs], false), Err(MergeError::Platforms { .. })));
    assert_eq!(merged(&[&theirs, &ours]).unwrap().platform, platform("mpich | openmpi"));

    let imported = |preset| TuningFile { rules: vec![Rule::new(ALLREDUCE, preset)], ..TuningFile::default() };
    assert_eq!(merge([&imported("ring"), &ours], false).unwrap().file.platform, ours.platform);
    assert_eq!(merge([&imported("ring"), &imported("shm")], false), Err(MergeError::Rules(ALLREDUCE)));
}

#[test]
fn changes_come_largest_first_and_ties_last() {
    let times = |native, ring, shm| cell(&[(NATIVE, native), ("ring", ring), ("shm", shm)]);
    let before = file(1, [(1, times(900, 300, 318)), (2, times(900, 300, 400)), (4, times(450, 300, 400))]);
    let after = file(2, [(1, times(900, 312, 306)), (2, times(900, 800, 400)), (8, times(3000, 300, 400))]);
    let found: Vec<_> = diff(&before, &after).changes.iter().map(|it| (it.cell.size.min_bytes(), it.kind)).collect();
    use ChangeKind::*;
    assert_eq!(found, [(8, Added), (2, TimeMoved), (4, Lost), (2, WinnerChanged), (1, Tie)]);
}

#[test]
fn a_swap_of_equals_is_no_change_but_a_new_rule_or_a_winner_set_by_hand_is() {
    let with = |ring, shm| file(1, [(8, cell(&[(NATIVE, 900), ("ring", ring), ("shm", shm)]))]);
    let before = with(300, 306);
    assert!(diff(&before, &with(312, 300)).is_same());

    let mut edited = before.clone();
    edited.cells.get_mut(&key(8)).unwrap().winner = Some(NATIVE.into());
    assert!(!diff(&before, &edited).is_same());
    let ruled = TuningFile { rules: vec![Rule::new(ALLREDUCE, "ring")], ..before.clone() };
    assert_eq!(diff(&before, &ruled).rules_changed, [ALLREDUCE]);
}
