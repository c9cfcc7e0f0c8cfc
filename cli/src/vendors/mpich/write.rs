//! Writes a complete selection file, with every leaf behind the tests that it needs.

use super::{
    catalog::{self, size_test},
    stock::{self, chain, either},
};
use crate::{
    output,
    vendors::{
        bands::{Band, BandMaker, SizeStep, VendorFormat, algorithms, own_choice_everywhere},
        export::{ExportOptions, ExportedRules},
        origin::{MpichLeaf, Origin, TREE_TYPES},
        release::Release,
    },
};
use colltune_algorithms::{
    Preset,
    vendor::{Vendor, to_mpich},
};
use colltune_tunefmt::{Collective, Kind, SizeScale, TuningFile};
use serde_json::{Value, json};

const FIRST_WITH_NAMED_TREES: Release = (4, 3);

struct Mpich(Release);

impl Mpich {
    /// The leaf as this release reads it.
    fn allowed(&self, collective: Collective, mut leaf: MpichLeaf) -> Result<MpichLeaf, String> {
        let mut needed =
            catalog::introduced(&collective.to_string(), leaf.algorithm()).ok_or_else(Self::no_counterpart)?;
        for (name, value) in &mut leaf.parameters {
            if name == "tree_type" && self.0 < FIRST_WITH_NAMED_TREES {
                match TREE_TYPES.iter().position(|known| known == value) {
                    Some(number) => *value = number.to_string(),
                    None => needed = needed.max(FIRST_WITH_NAMED_TREES),
                }
            }
        }
        if needed > self.0 { Err(format!("needs `--release {}.{}`", needed.0, needed.1)) } else { Ok(leaf) }
    }
}

impl VendorFormat for Mpich {
    type Algorithm = MpichLeaf;
    const VENDOR: Vendor = Vendor::Mpich;
    const MAX_SIZE: u64 = i32::MAX as u64;

    fn algorithm(&self, collective: Collective, preset: &Preset) -> Result<MpichLeaf, String> {
        let found = to_mpich(preset).ok_or_else(Self::no_counterpart)?;
        let name: String = match (collective.nonblocking, collective.kind, found.name) {
            // One algorithm under three names; the non-blocking one is the only one that all releases have.
            (nonblocking, Kind::Barrier, "dissemination") => {
                if nonblocking { "sched_recursive_doubling" } else { "nb" }.into()
            }
            (true, Kind::Alltoall, "scattered") => "sched_permuted_sendrecv".into(),
            (true, Kind::Alltoallv | Kind::Alltoallw, "scattered") => "sched_blocked".into(),
            (true, _, name) => format!("sched_{name}"),
            (false, _, name) => name.into(),
        };
        let family =
            if name == "nb" || matches!(collective.kind, Kind::Gatherv | Kind::Scatterv) { "allcomm" } else { "intra" };
        let function = format!("{}{family}_{name}", catalog::function_prefix(&collective.to_string()));
        let keys: Vec<_> = found.parameters.iter().map(|(key, value)| format!("{key}={value}")).collect();
        self.allowed(collective, MpichLeaf::new(collective, &function, keys.iter().map(String::as_str)))
    }

    fn kept_algorithm(&self, collective: Collective, origin: &Origin) -> Option<Result<MpichLeaf, String>> {
        let Origin::Mpich(leaf) = origin else { return None };
        if catalog::guards(&collective.to_string(), leaf.algorithm()).contains(&"is_sendbuf_inplace=yes") {
            return Some(Err("is only for calls in place".into()));
        }
        // From 4.1 that name aborts, and its preset has a leaf that all releases know.
        (leaf.algorithm() != "dissemination").then(|| self.allowed(collective, leaf.clone()))
    }

    fn scale(&self, collective: Collective) -> Option<SizeScale> {
        size_test(collective).map(|(_, scale)| scale)
    }
}

pub fn write(file: &TuningFile, options: &ExportOptions) -> anyhow::Result<ExportedRules> {
    let mut maker = BandMaker::new(file, Mpich(options.release.unwrap_or_default().max(catalog::OLDEST)));
    let mut plan = maker.plan();
    plan.retain(|_, bands| !own_choice_everywhere(bands));
    let mut numbers_a_tree = false;
    for (&collective, bands) in &plan {
        for leaf in algorithms(bands) {
            let guards = guards(&collective.to_string(), leaf).join(", ").replace("count=any", "not count<pow2");
            if !guards.is_empty() {
                maker.lose(collective, format_args!("{leaf} runs only where it is safe ({guards})"));
            }
            numbers_a_tree |=
                leaf.parameters.iter().any(|(name, value)| name == "tree_type" && ["1", "2"].contains(&&**value));
        }
    }
    let tree = chain(catalog::all_operations().map(|operation| {
        let intra = match operation.parse().ok().and_then(|collective| plan.get_key_value(&collective)) {
            Some((&collective, bands)) => tuned(collective, bands),
            None => stock::intracommunicators(&operation),
        };
        (format!("collective={operation}"), stock::with_intercommunicators(&operation, intra))
    }));

    let mut switch_on = vec![format!("export MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE={}", options.shell_path())];
    let bypass_device = |collective: &Collective| {
        format!("export MPIR_CVAR_{}_DEVICE_COLLECTIVE=0", collective.to_string().to_ascii_uppercase())
    };
    switch_on.extend(plan.keys().map(bypass_device));
    let mut export = maker.finish(switch_on);
    if numbers_a_tree {
        export
            .cautions
            .push("MPICH 4.3 and later take a numbered tree_type for kary; give `--release 4.3` for those".into());
    }
    if !plan.is_empty() {
        export.losses.push(
            "a file cannot ask for MPICH's own choice: where no rule applies, these collectives get its generic \
             thresholds, without the device's node-aware and shared-memory paths"
                .into(),
        );
    }
    export.text = output::json(&tree)?;
    // MPICH 4.0 maps the file and looks for a final NUL, which a file that fills its last page lacks.
    if export.text.len().is_multiple_of(4096) {
        export.text.push('\n');
    }
    Ok(export)
}

fn tuned(collective: Collective, bands: &[Band<MpichLeaf>]) -> Value {
    let operation = collective.to_string();
    let fallback = stock::intracommunicators(&operation);
    let measure = size_test(collective).map_or("", |(measure, _)| measure);
    let by_size = |steps: &[SizeStep<MpichLeaf>]| {
        ladder(measure, steps.iter().map(|step| (step.last_size, guarded(&operation, &step.algorithm, &fallback))))
    };
    let tree = ladder("comm_size", bands.iter().map(|band| (band.last_ranks.map(u64::from), by_size(&band.steps))));
    // The size of an alltoall comes from its send arguments, which mean nothing in place.
    match collective.kind {
        Kind::Alltoall | Kind::Alltoallv | Kind::Alltoallw => either(COPYING, tree, fallback),
        _ => tree,
    }
}

const COPYING: &str = "is_sendbuf_inplace=no";

/// A chain of upper bounds, of which the last is open.
fn ladder(measure: &str, rungs: impl Iterator<Item = (Option<u64>, Value)>) -> Value {
    let mut rungs: Vec<_> = rungs.collect();
    if rungs.len() == 1 {
        return rungs.remove(0).1;
    }
    let key = |last: Option<u64>| last.map_or(format!("{measure}=any"), |last| format!("{measure}<={last}"));
    chain(rungs.into_iter().map(|(last, node)| (key(last), node)))
}

fn guarded(operation: &str, algorithm: &Option<MpichLeaf>, fallback: &Value) -> Value {
    let Some(leaf) = algorithm else { return fallback.clone() };
    let parameters = chain(leaf.parameters.iter().map(|(key, value)| (format!("{key}={value}"), json!({}))));
    let node = chain([(format!("algorithm={}", leaf.function), parameters)]);
    guards(operation, leaf).iter().rfold(node, |inner, guard| either(guard, inner, fallback.clone()))
}

/// Those that the operation's whole tree is not behind already.
fn guards(operation: &str, leaf: &MpichLeaf) -> Vec<&'static str> {
    catalog::guards(operation, leaf.algorithm()).iter().copied().filter(|&guard| guard != COPYING).collect()
}
