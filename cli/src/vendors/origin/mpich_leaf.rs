//! What a leaf of MPICH's tree chooses.

use colltune_algorithms::vendor::{Lookup, from_mpich, to_mpich};
use colltune_tunefmt::{Collective, Kind};
use std::fmt;

/// By number. MPICH reads only the numbers up to 4.2, and only the names from 4.3.
pub const TREE_TYPES: [&str; 3] = ["kary", "knomial_1", "knomial_2"];

#[derive(Clone, PartialEq)]
pub struct MpichLeaf {
    /// Such as `MPIR_Bcast_intra_tree`.
    pub function: String,
    pub parameters: Vec<(String, String)>,
}

impl MpichLeaf {
    /// Takes keys such as `k=3`. A parameter that they leave out gets MPICH's default.
    pub fn new<'a>(collective: Collective, function: &str, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut leaf = Self { function: function.into(), parameters: Vec::new() };
        for key in keys {
            let key: String = key.split_whitespace().collect();
            let Some((name, value)) = key.split_once('=') else { continue };
            let tree_type = value.parse::<usize>().ok().and_then(|number| TREE_TYPES.get(number));
            let value = tree_type.filter(|_| name == "tree_type").map_or(value, |named| named);
            leaf.parameters.retain(|(earlier, _)| earlier != name);
            leaf.parameters.push((name.into(), value.into()));
        }
        for &(name, value) in defaults(collective, leaf.algorithm()) {
            if leaf.parameters.iter().all(|(given, _)| given != name) {
                leaf.parameters.push((name.into(), value.into()));
            }
        }
        leaf
    }

    pub(super) fn parse(collective: Collective, text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        Some(Self::new(collective, words.next()?, words))
    }

    /// Such as `tsp_tree`.
    pub fn algorithm(&self) -> &str {
        let parts = self.function.split_once("_intra_").or(self.function.split_once("_allcomm_"));
        parts.map_or("", |(_, algorithm)| algorithm)
    }

    pub fn lookup(&self, kind: Kind) -> Lookup {
        let mut numbers = Vec::new();
        for (name, value) in &self.parameters {
            let number = if name == "tree_type" { Some(u64::from(value != TREE_TYPES[0])) } else { value.parse().ok() };
            numbers.extend(number.map(|number| (name.as_str(), number)));
        }
        let found = from_mpich(kind, blocking_twin(base_name(self.algorithm())), &numbers);
        let Lookup::Same(preset) = found else { return found };
        let presets = to_mpich(preset).map(|algorithm| algorithm.parameters).unwrap_or_default();
        let agrees = |&(name, number): &(&str, u64)| match presets.iter().find(|(known, _)| *known == name) {
            Some(&(_, value)) => number == u64::from(value),
            None => number == if name == "k" { 2 } else { 0 },
        };
        if numbers.iter().all(agrees) { found } else { Lookup::Nearest(preset) }
    }
}

impl fmt::Display for MpichLeaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        for (name, value) in &self.parameters {
            write!(f, " {name}={value}")?;
        }
        Ok(())
    }
}

/// The values of the matching `MPIR_CVAR_*` variables, as `mpivars` lists them in MPICH 5.0.
fn defaults(collective: Collective, algorithm: &str) -> &'static [(&'static str, &'static str)] {
    const K: (&str, &str) = ("k", "2");
    const KARY: (&str, &str) = ("tree_type", "kary");
    const WHOLE: (&str, &str) = ("chunk_size", "0");
    const ONE_BUFFER: (&str, &str) = ("buffer_per_child", "0");
    match (algorithm, collective.kind) {
        ("tree", Kind::Allreduce) => &[("tree_type", "knomial_1"), K, WHOLE, ONE_BUFFER],
        ("tree", _) => &[KARY, K],
        ("pipelined_tree", _) => &[KARY, K, ("chunk_size", "8192")],
        ("tsp_tree", Kind::Bcast) => &[KARY, K, WHOLE],
        ("tsp_tree", Kind::Allreduce | Kind::Reduce) => &[KARY, K, WHOLE, ONE_BUFFER],
        ("tsp_ring", Kind::Bcast | Kind::Reduce) => &[WHOLE],
        ("tsp_scatterv_recexch_allgatherv", _) => &[("scatterv_k", "2"), ("allgatherv_k", "2")],
        ("tsp_tree" | "tsp_brucks" | "recursive_multiplying", _) => &[K],
        _ if algorithm.contains("recexch") || base_name(algorithm).starts_with("k_") => &[K],
        _ => &[],
    }
}

/// The algorithm without the `sched_` or `tsp_` that marks a non-blocking one.
pub fn base_name(algorithm: &str) -> &str {
    algorithm.strip_prefix("sched_").or(algorithm.strip_prefix("tsp_")).unwrap_or(algorithm)
}

/// The blocking algorithm that a non-blocking one mirrors under another name.
fn blocking_twin(algorithm: &str) -> &str {
    match algorithm {
        "permuted_sendrecv" | "blocked" => "scattered",
        "recexch_single_buffer" | "recexch_multiple_buffer" => "recexch",
        "k_dissem" => "k_dissemination",
        same => same,
    }
}
