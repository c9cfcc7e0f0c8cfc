//! The grammar of `I_MPI_ADJUST_<op>` and its `_LIST`.

mod generate;

use colltune_tunefmt::{adjust::*, *};
use generate::ALLREDUCE;
use proptest::{collection, option, prelude::*};

/// Number 27 stands for one with no counterpart.
fn rules(clauses: &[Clause]) -> Vec<Rule> {
    to_rules(ALLREDUCE, clauses, |choice| (*choice != Choice::Number(27)).then(|| choice.to_string()))
}

fn forced(rules: &[Rule], bytes: u64, ranks: u32) -> Option<&str> {
    let query = Query::new(ALLREDUCE, Shape::one_node(ranks), bytes);
    rules.iter().find(|rule| rule.matches(&query)).map(|rule| rule.preset.as_str())
}

#[test]
fn values_choose_by_size_and_rank_count() {
    for (value, bytes, ranks, expected) in [
        ("7", 0, 1, Some("7")),
        (" Shm_Flat\r\n", 5, 2, Some("shm_flat")),
        ("7:", 9, 2, Some("7")),
        ("0", 9, 2, Some(NATIVE)),
        ("", 9, 2, None),
        ("2: 0 - 500 ; 6", 500, 2, Some("2")),
        ("6;2:0-500", 500, 2, Some("2")),
        ("2:0-500;6", 501, 2, Some("6")),
        ("2:1-500;", 0, 2, None),
        ("2:0-500;3:400-900", 450, 2, Some("2")),
        ("1:16,100-200@3-6;2:32@8", 16, 99, Some("1")),
        ("1:16,100-200@3-6;2:32@8", 200, 6, Some("1")),
        ("1:16,100-200@3-6;2:32@8", 200, 7, None),
        ("1:16,100-200@3-6;2:32@8", 32, 8, Some("2")),
        ("1:0-9@4;2:16@2-3", 16, 3, Some("2")),
    ] {
        assert_eq!(forced(&rules(&parse(value).unwrap()), bytes, ranks), expected, "{value} at {bytes} on {ranks}");
    }
}

#[test]
fn a_number_with_no_counterpart_runs_native_and_is_kept() {
    let origin = Some("I_MPI_ADJUST_ALLREDUCE=27".into());
    assert_eq!(rules(&parse("27").unwrap()), [Rule { origin, ..Rule::new(ALLREDUCE, NATIVE) }]);
}

#[test]
fn each_mistake_is_named() {
    for (value, complaint) in [
        ("1:900-5", "the range 900-5 is reversed"),
        ("1:0-5@8-2", "the range 8-2 is reversed"),
        ("0-3", "_LIST"),
        ("1,2", "_LIST"),
        ("$pick", "\"$pick\" is neither"),
        ("-1", "\"-1\" is neither"),
        (":0-5", "no algorithm"),
        ("1:0-4k", "\"0-4k\" is not a number of bytes"),
        ("1:64-", "\"64-\" is not a number of bytes"),
        ("1:4@", "not a number of ranks"),
        ("1:0-99999999999999999999", "too large"),
        ("1;2", "both 1 and 2"),
    ] {
        let message = parse(value).unwrap_err().to_string();
        assert!(message.contains(complaint), "{value}: {message}");
    }
}

#[test]
fn a_list_takes_numbers_ranges_and_names() {
    let expected = [Choice::Number(2), Choice::Number(5), Choice::Number(6), Choice::Name("ring".into())];
    assert_eq!(parse_list("5-6, Ring,2,5,").unwrap(), expected);
    assert_eq!(parse_list("4-2"), Err(Error::Reversed("4-2".into())));
    assert!(matches!(parse_list("0-4000000000"), Err(Error::RangeTooWide(_))));
}

#[test]
fn variable_names_read_back_and_related_variables_do_not() {
    for collective in Collective::all() {
        assert_eq!(parse_variable_name(&variable_name(collective)), Some((collective, false)));
        assert_eq!(parse_variable_name(&list_variable_name(collective)), Some((collective, true)));
    }
    assert_eq!(parse_variable_name("I_MPI_ADJUST_BCAST_SEGMENT"), None);
}

fn any_clause(conditions: std::ops::Range<usize>) -> impl Strategy<Value = Clause> {
    let choice = prop_oneof![(1..20u32).prop_map(Choice::Number), "[a-z][a-z0-9_]{0,8}".prop_map(Choice::Name)];
    let condition = (0..50u64, 0..20u64, option::of((1..8u32, 0..4u32))).prop_map(|(least, more, ranks)| Condition {
        bytes: least..=least + more,
        ranks: ranks.map(|(least, more)| least..=least + more),
    });
    (choice, collection::vec(condition, conditions)).prop_map(|(choice, conditions)| Clause { choice, conditions })
}

proptest! {
    #[test]
    fn a_value_reads_back_and_its_first_matching_clause_wins(
        ranged in collection::vec(any_clause(1..4), 0..4),
        fallback in option::of(any_clause(0..1)),
        bytes in 0..70u64,
        ranks in 1..12u32,
    ) {
        let clauses: Vec<_> = fallback.iter().chain(&ranged).cloned().collect();
        prop_assert_eq!(&parse(&to_value(&clauses)).unwrap(), &clauses);

        let holds = |it: &Condition| it.bytes.contains(&bytes) && it.ranks.as_ref().is_none_or(|r| r.contains(&ranks));
        let first = ranged.iter().find(|clause| clause.conditions.iter().any(holds)).or(fallback.as_ref());
        let (rules, expected) = (rules(&clauses), first.map(|clause| clause.choice.to_string()));
        prop_assert_eq!(forced(&rules, bytes, ranks), expected.as_deref());
    }

    #[test]
    fn any_text_gives_clauses_or_one_line(value in "[0-9a-c:;,@ \n$é-]{0,20}") {
        match parse(&value) {
            Ok(clauses) => prop_assert_eq!(parse(&to_value(&clauses)), Ok(clauses)),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1),
        }
    }
}
