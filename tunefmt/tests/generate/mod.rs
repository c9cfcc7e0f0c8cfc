//! Files for the tests: fixed ones, and strategies for arbitrary ones.
#![allow(dead_code, reason = "each test file uses a part")]

use colltune_tunefmt::*;
use proptest::{collection, option, prelude::*, sample::select};

pub const ALLREDUCE: Collective = Collective::blocking(Kind::Allreduce);

pub fn platform(host: &str) -> Platform {
    Platform::new("Test CPU", host, "1.0")
}

pub fn key(bytes: u64) -> CellKey {
    CellKey::new(ALLREDUCE, Shape::one_node(4), SizeClass::of(bytes))
}

/// Times spread evenly within 5% of `ns`.
pub fn around(ns: u64, calls: u64) -> Evidence {
    (0..calls).map(|call| ns * 95 / 100 + ns * (2 * call + 1) / (20 * calls)).collect()
}

/// Twenty calls of each preset.
pub fn cell(medians: &[(&str, u64)]) -> Cell {
    Cell::from_evidence(medians.iter().map(|&(preset, ns)| (preset.to_owned(), around(ns, 20))))
}

pub fn file(run: u64, cells: impl IntoIterator<Item = (u64, Cell)>) -> TuningFile {
    let cells = cells.into_iter().map(|(bytes, cell)| (key(bytes), cell)).collect();
    TuningFile { runs: [RunId(run)].into(), cells, ..TuningFile::new(platform("mpich")) }
}

fn any_preset() -> impl Strategy<Value = String> {
    select(&["native", "ring", "shm", "é\"\n"][..]).prop_map(str::to_owned)
}

fn any_cell() -> impl Strategy<Value = Cell> {
    let times = collection::vec(prop_oneof![9 => 0..5000u64, 1 => any::<u64>()], 0..12).prop_map(Evidence::from_iter);
    let cores = select(&[Cores::Unrecorded, Cores::Enough, Cores::TooFew][..]);
    (option::of(any_preset()), collection::btree_map(any_preset(), times, 0..4), cores)
        .prop_map(|(winner, evidence, cores)| Cell { winner, evidence, cores, ..Cell::default() })
}

fn any_rule() -> impl Strategy<Value = Rule> {
    let scale = select(&[SizeScale::AsIs, SizeScale::TimesRanks, SizeScale::OverRanks][..]);
    let bounds = (any::<u64>(), option::of(any::<u64>()), any::<u32>(), option::of(any::<u32>()));
    let flags = any::<[Option<bool>; 6]>();
    (select(Vec::from_iter(Collective::all())), any_preset(), scale, bounds, flags, option::of(any_preset())).prop_map(
        |(collective, preset, scale, (min_bytes, max_bytes, min_ranks, max_ranks), flags, origin)| Rule {
            collective,
            preset,
            scale,
            min_bytes,
            max_bytes: max_bytes.unwrap_or(u64::MAX),
            min_ranks,
            max_ranks: max_ranks.unwrap_or(u32::MAX),
            ranks_per_node: max_ranks,
            ranks_power_of_two: flags[0],
            single_node: flags[1],
            one_rank_per_node: flags[2],
            builtin_op: flags[3],
            commutative: flags[4],
            count_below_power_of_two: flags[5],
            origin,
        },
    )
}

/// Keys come from a small set, so that files overlap.
pub fn any_file() -> impl Strategy<Value = TuningFile> {
    let key = (select(&[0, 8, u64::MAX][..]), 2..4u32)
        .prop_map(|(bytes, ranks)| CellKey { shape: Shape::one_node(ranks), ..key(bytes) });
    let platform = select(vec![Platform::default(), platform("mpich"), platform("openmpi")]);
    let runs = collection::btree_set(any::<u64>().prop_map(RunId), 1..3);
    (platform, runs, collection::btree_map(key, any_cell(), 0..5), collection::vec(any_rule(), 0..3))
        .prop_map(|(platform, runs, cells, rules)| TuningFile { runs, cells, rules, ..TuningFile::new(platform) })
}
