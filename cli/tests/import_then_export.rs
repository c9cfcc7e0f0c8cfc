//! A vendor's rules, imported and then exported to any vendor, keep each choice or name the change.

use colltune::vendors::{self, ExportOptions, Imported};
use colltune_algorithms::{
    find,
    vendor::{Vendor, open_mpi_names},
};
use colltune_tunefmt::{Collective, Kind, NATIVE, Query, Rule, Shape, TuningFile};
use proptest::{collection, prelude::*, sample::select};
use std::collections::BTreeMap;

const SIZES: [u64; 7] = [0, 1, 700, 50_000, 2_000_000_000, 3_000_000_000, 1 << 40];
const RANKS: [u32; 3] = [2, 4, 6];

/// By the size at which it starts: a number that picks the algorithm, a fan-out, a segment size and a third parameter.
type Ladder = BTreeMap<u64, (usize, u64, u64, u64)>;

fn any_ladder() -> impl Strategy<Value = Ladder> {
    let choice = (0..1000usize, 0..9u64, select(&[0, 0, 1000, 32768][..]), select(&[0, 0, 0, 1, 2][..]));
    (choice.clone(), collection::btree_map(select(&SIZES[..]), choice, 0..4)).prop_map(|(first, mut ladder)| {
        ladder.insert(0, first);
        ladder
    })
}

/// The file that `vendor` would read.
fn text(vendor: Vendor, kind: Kind, ladder: &Ladder) -> String {
    let rungs = Vec::from_iter(ladder.iter().filter(|(size, _)| vendor == Vendor::OpenMpi || **size < 1 << 31));
    let mut parts = Vec::new();
    for (place, &(&size, &(pick, fan_out, segment, third))) in rungs.iter().enumerate() {
        let last = rungs.get(place + 1).map(|(next, _)| **next - 1);
        parts.push(match vendor {
            Vendor::Intel => format!("{}:{size}-{}", 1 + pick % 12, last.unwrap_or(i32::MAX as u64)),
            Vendor::OpenMpi => format!("{size} {} {fan_out} {segment} {third}\n", pick % open_mpi_names(kind).len()),
            Vendor::Mpich => {
                let names: &[&str] = match kind {
                    Kind::Bcast => &["Bcast_intra_binomial", "Bcast_intra_tree", "Bcast_intra_pipelined_tree"],
                    Kind::Allreduce => &["Allreduce_intra_tree", "Allreduce_intra_recexch", "Allreduce_allcomm_nb"],
                    _ => &["Alltoall_intra_k_brucks", "Alltoall_intra_pairwise", "Alltoall_intra_scattered"],
                };
                let keys = [("k", fan_out), ("chunk_size", segment), ("tree_type", third)];
                let keys = keys.iter().filter(|key| key.1 > 0).map(|(key, value)| format!(r#""{key}={value}": {{}}"#));
                let test = last.map_or("=any".into(), |last| format!("<={last}"));
                let (name, keys) = (names[pick % names.len()], Vec::from_iter(keys).join(", "));
                format!(r#""avg_msg_size{test}": {{"algorithm=MPIR_{name}": {{{keys}}}}}"#)
            }
        });
    }
    match vendor {
        Vendor::Intel => format!("export I_MPI_ADJUST_{}='{}'", kind.name().to_uppercase(), parts.join(";")),
        Vendor::OpenMpi => {
            let id = [(Kind::Allreduce, 2), (Kind::Alltoall, 3)].iter().find(|id| id.0 == kind).map_or(7, |id| id.1);
            format!("rule-file-version-2\n1\n{id} 1\n2 {}\n{}", parts.len(), parts.concat())
        }
        Vendor::Mpich => format!(r#"{{"collective={}": {{{}}}}}"#, kind.name(), parts.join(", ")),
    }
}

fn rule<'a>(file: &'a TuningFile, query: &Query) -> Option<&'a Rule> {
    file.rules.iter().find(|rule| rule.matches(query)).filter(|rule| rule.origin.is_some())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_choice_is_kept_or_its_change_is_named(
        from in select(&Vendor::ALL[..]),
        to in select(&Vendor::ALL[..]),
        kind in select(&[Kind::Allreduce, Kind::Alltoall, Kind::Bcast][..]),
        ladder in any_ladder(),
        is_newest in any::<bool>(),
    ) {
        let imported = Imported::parse(&text(from, kind, &ladder), None);
        prop_assert!(!imported.file.rules.is_empty(), "{:#?}", imported.findings);
        let release = (is_newest && to != Vendor::Intel).then_some((6, 0));
        let options = ExportOptions { release, assume_commutative: is_newest, path: None };
        let export = vendors::export(&imported.file, to, &options).unwrap();
        let again = Imported::parse(&export.text, None).file;
        let says = |words: &str| export.losses.iter().any(|loss| loss.contains(words));

        for (ranks, bytes) in RANKS.into_iter().flat_map(|ranks| SIZES.map(|bytes| (ranks, bytes))) {
            let query = Query::new(Collective::blocking(kind), Shape::one_node(ranks), bytes);
            let Some(before) = rule(&imported.file, &query) else { continue };
            // Intel MPI stretches the last clause over all larger sizes.
            let asked = Query { bytes: if to == Vendor::Intel { bytes.min(i32::MAX as u64) } else { bytes }, ..query };
            let (origin, after) = (before.origin.as_deref().unwrap(), rule(&again, &asked));
            let is_kept = after.is_some_and(|after| match from == to {
                true => after.origin == before.origin,
                false => {
                    let nearest = format!("{origin} becomes its nearest");
                    let is_exact = !imported.findings.iter().any(|finding| finding.message.starts_with(&nearest));
                    // One of the vendor's algorithms may stand for several presets.
                    let label = |rule: &Rule| to.label(find(kind, &rule.preset)?);
                    is_exact && label(after) == label(before) && after.preset != NATIVE
                }
            });
            let is_named = says(origin)
                || (bytes >= 1 << 31 && says("tells no sizes above"))
                || (!ranks.is_power_of_two() && says("only where it is safe (comm_size=pow2)"))
                || (to == Vendor::Intel && says("rank count"));
            let after = after.map(|after| &after.origin);
            prop_assert!(is_kept || is_named, "{origin} became {after:?} for {query:?}: {:#?}", export.losses);
        }
    }
}
