//! What is dumped or exported reads back the same.

use colltune::{
    json_dump,
    vendors::{self, ExportOptions, Imported, Severity},
};
use colltune_algorithms::{find, presets_for, vendor::Vendor};
use colltune_planner::DescribedJob;
use colltune_tunefmt::*;
use proptest::{collection, option, prelude::*, sample::select};

fn any_collective() -> impl Strategy<Value = Collective> {
    select(Vec::from_iter(Collective::all()))
}

fn any_file() -> impl Strategy<Value = TuningFile> {
    let text = || any::<String>();
    let times = collection::vec(prop_oneof![0..9000u64, any::<u64>()], 0..9).prop_map(Evidence::from_iter);
    let cell = (option::of(text()), collection::btree_map(text(), times, 0..3)).prop_map(|(winner, evidence)| Cell {
        winner,
        evidence,
        ..Cell::default()
    });
    let key = (any_collective(), any::<[u32; 3]>(), 0..64u32).prop_map(
        |(collective, [ranks, nodes, ranks_per_node], shift)| {
            CellKey::new(collective, Shape { ranks, nodes, ranks_per_node }, SizeClass::of(u64::MAX >> shift))
        },
    );
    let rule = (any_collective(), text(), any::<[u64; 2]>(), any::<Option<bool>>(), option::of(text())).prop_map(
        |(collective, preset, [min_bytes, max_bytes], commutative, origin)| Rule {
            min_bytes,
            max_bytes,
            commutative,
            origin,
            ..Rule::new(collective, preset)
        },
    );
    let platform = any::<[String; 3]>().prop_map(|[cpu, host, host_version]| Platform::new(cpu, host, host_version));
    let runs = collection::btree_set(any::<u64>().prop_map(RunId), 0..3);
    (platform, runs, collection::btree_map(key, cell, 0..5), collection::vec(rule, 0..3))
        .prop_map(|(platform, runs, cells, rules)| TuningFile { runs, cells, rules, ..TuningFile::new(platform) })
}

/// Each is a collective, a rank count, a size as a power of two, and a number that picks the winner.
type Draws = Vec<(Kind, u32, u32, usize)>;

fn any_draws() -> impl Strategy<Value = Draws> {
    use Kind::*;
    let kind = select(&[Allreduce, Alltoall, Barrier, Bcast, Reduce, ReduceScatter, ReduceScatterBlock][..]);
    collection::vec((kind, 2..7u32, 0..24u32, any::<usize>()), 1..14)
}

fn file_of(draws: &Draws, vendor: Vendor) -> TuningFile {
    let mut file = TuningFile::default();
    for &(kind, ranks, power, pick) in draws {
        let presets = Vec::from_iter(presets_for(kind).iter().filter(|preset| vendor.label(preset).is_some()));
        let key = Query::new(Collective::blocking(kind), Shape::one_node(ranks), 1 << power).cell();
        file.cells.insert(key, Cell { winner: Some(presets[pick % presets.len()].name.into()), ..Cell::default() });
    }
    file
}

/// An export, imported again, with the losses that it owned up to.
fn exported(file: &TuningFile, vendor: Vendor, release: u32) -> (TuningFile, Vec<String>) {
    let options = ExportOptions { release: Some((release, 0)), assume_commutative: true, path: None };
    let export = vendors::export(file, vendor, &options).unwrap();
    if vendor == Vendor::Intel && !export.text.contains("\nexport ") {
        return (TuningFile::default(), export.losses);
    }
    let Imported { file, findings, .. } = Imported::parse(&export.text, None);
    let faults = findings.iter().filter(|finding| finding.severity > Severity::Note);
    let faults = Vec::from_iter(faults.filter(|finding| !finding.message.contains("holds no rules")));
    assert!(faults.is_empty(), "{faults:#?}");
    (file, export.losses)
}

/// Calls at both edges of every size class.
fn calls(kind: Kind, ranks: u32) -> impl Iterator<Item = Query> {
    let sizes = (0..28).flat_map(|power| [(1 << power) - 1, 1 << power]);
    sizes.map(move |bytes| Query::new(Collective::blocking(kind), Shape::one_node(ranks), bytes))
}

/// The vendor's name for what runs, since one of its algorithms may stand for several presets.
fn choice(file: &TuningFile, query: &Query, vendor: Vendor) -> Option<String> {
    let preset = find(query.collective.kind, DescribedJob::following(file, query.shape).decide(query).named())?;
    vendor.label(preset).filter(|_| !preset.is_native())
}

fn same_choices(draws: &Draws, vendor: Vendor, release: u32) -> Result<(), TestCaseError> {
    let file = file_of(draws, vendor);
    let (imported, _) = exported(&file, vendor, release);
    for query in draws.iter().flat_map(|&(kind, ranks, ..)| (ranks - 1..=ranks + 1).flat_map(move |n| calls(kind, n))) {
        prop_assert_eq!(choice(&imported, &query, vendor), choice(&file, &query, vendor), "{:?}", query);
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_dump_imports_without_loss(file in any_file()) {
        let dump = String::from_utf8(json_dump::write(file.clone()).unwrap()).unwrap();
        prop_assert_eq!(Imported::parse(&dump, None).file, file);
    }

    #[test]
    fn open_mpi_rules_choose_as_the_file_does(draws in any_draws(), release in select(&[5, 6][..])) {
        // Release 5 lacks the k-nomial reduce.
        let draws = draws.into_iter().filter(|draw| release == 6 || draw.0 != Kind::Reduce).collect();
        same_choices(&draws, Vendor::OpenMpi, release)?;
    }

    #[test]
    fn intels_full_grammar_chooses_as_the_file_does(draws in any_draws()) {
        same_choices(&draws, Vendor::Intel, 2018)?;
    }

    #[test]
    fn intels_settings_choose_as_the_file_does_at_each_rank_count_or_say_so(draws in any_draws()) {
        let file = file_of(&draws, Vendor::Intel);
        let (imported, losses) = exported(&file, Vendor::Intel, 2021);
        for &(kind, ranks, ..) in &draws {
            let lost = |loss: &String| {
                loss.starts_with(&format!("{}:", kind.name())) && (loss.contains("--ranks") || loss.contains("every count"))
            };
            let chosen = |file| Vec::from_iter(calls(kind, ranks).map(|query| choice(file, &query, Vendor::Intel)));
            let largest = draws.iter().all(|other| other.0 != kind || other.1 <= ranks);
            let must_hold = largest && chosen(&file).iter().any(Option::is_some);
            prop_assert!(chosen(&imported) == chosen(&file) || (!must_hold && losses.iter().any(lost)));
        }
    }

    #[test]
    fn an_mpich_tree_chooses_each_winner_whose_guards_hold(draws in any_draws()) {
        let file = file_of(&draws, Vendor::Mpich);
        let (imported, _) = exported(&file, Vendor::Mpich, 5);
        for query in draws.iter().filter(|draw| draw.0.has_size()).flat_map(|draw| calls(draw.0, draw.1)) {
            let Some(wanted) = choice(&file, &query, Vendor::Mpich) else { continue };
            if query.shape.ranks.is_power_of_two() || wanted != "scatter_recursive_doubling_allgather" {
                prop_assert_eq!(choice(&imported, &query, Vendor::Mpich), Some(wanted), "{:?}", query);
            }
        }
    }

    #[test]
    fn a_damaged_export_is_read_without_a_panic(
        draws in any_draws(),
        vendor in select(&Vendor::ALL[..]),
        edits in collection::vec((any::<prop::sample::Index>(), 0..9usize, "[-0-9x{}\"=<:;@,#$é \n]{0,22}"), 1..4),
    ) {
        let export = vendors::export(&file_of(&draws, vendor), vendor, &ExportOptions::default()).unwrap();
        let mut text: Vec<char> = export.text.chars().collect();
        for (at, length, insert) in edits {
            let start = at.index(text.len());
            text.splice(start..(start + length).min(text.len()), insert.chars());
        }
        let Imported { file, findings, .. } = Imported::parse(&String::from_iter(text), None);
        prop_assert!(!file.rules.is_empty() || findings.reach(Severity::Warning));
    }
}
