//! The timings that were recorded on two supercomputers, for the algorithms that are presets here.

use crate::cases::Layout;
use anyhow::{Context, Result};
use colltune_algorithms::{Preset, find};
use colltune_tunefmt::{Collective, Kind};
use std::{collections::BTreeMap, fs};

/// The algorithms that one batch job ran for one call.
pub struct Comparison {
    pub layout: Layout,
    /// As [`Kind`] defines it.
    pub size: u64,
    pub median_ns: Vec<(&'static Preset, f64)>,
}

/// `machine` names a file in `datasets/timings`.
pub fn read(machine: &str) -> Result<Vec<Comparison>> {
    let path = format!("{}/../../datasets/timings/{machine}.csv", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let mut comparisons: BTreeMap<_, Comparison> = BTreeMap::new();
    for line in text.lines().skip(1) {
        let columns: Vec<&str> = line.split(',').collect();
        let [run, collective, nodes, ranks, bytes, algorithm, _, times] = columns[..] else { continue };
        let kind = collective.parse::<Collective>().map_err(anyhow::Error::msg)?.kind;
        let Some(preset) = preset_for(kind, algorithm) else { continue };
        let (layout, bytes) = (Layout { nodes: nodes.parse()?, ranks: ranks.parse()? }, bytes.parse::<u64>()?);
        let counts_one_block = matches!(kind, Kind::Allgather | Kind::Alltoall | Kind::Gather | Kind::Scatter);
        let size = if counts_one_block { bytes / u64::from(layout.ranks) } else { bytes };
        let mut times = times.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        times.sort_by(f64::total_cmp);
        let median = *times.get(times.len() / 2).with_context(|| format!("{path} has a row without times"))?;

        let new = Comparison { layout, size, median_ns: Vec::new() };
        let known = &mut comparisons.entry((run, kind, layout, bytes)).or_insert(new).median_ns;
        // Of several implementations of one algorithm, the best stands for it.
        match known.iter_mut().find(|(other, _)| *other == preset) {
            Some((_, ns)) => *ns = ns.min(median),
            None => known.push((preset, median)),
        }
    }
    Ok(comparisons.into_values().filter(|comparison| comparison.median_ns.len() > 1).collect())
}

/// The last word of a recorded name says whose implementation it is.
fn preset_for(kind: Kind, algorithm: &str) -> Option<&'static Preset> {
    let name = match algorithm.rsplit_once('_')?.0 {
        "bine_bdw_remap" if kind == Kind::Allreduce => "swing",
        "bine_lat" => "bine",
        "brucks" | "k_bruck" | "modified_bruck" => "bruck",
        "in_order" => "in-order-binary",
        "linear_sync" => "throttled-linear",
        "neighbor" => "neighbor-exchange",
        "recursive_distance_doubling" => "butterfly",
        "ring_segmented" => "segmented-ring",
        "scatter_allgather" => "scatter-doubling-allgather",
        "scatter_allgather_ring" => "scatter-ring-allgather",
        same => same,
    };
    find(kind, &name.replace('_', "-"))
}
