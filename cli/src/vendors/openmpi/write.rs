//! Writes classic rules, or JSON for 6.0, which reads a classic file's rank counts differently.

use super::{
    json::VERSION,
    tuned::{
        OPERATIONS, fails_in_place, first_release, ignores_count, needs_commutative, ranks_may_disagree_on_size, scale,
    },
};
use crate::{
    output,
    vendors::{
        bands::{Band, BandMaker, SizeStep, VendorFormat, algorithms},
        export::{ExportOptions, ExportedRules},
        origin::{OpenMpiChoice, Origin},
    },
};
use colltune_algorithms::{
    Preset,
    vendor::{Vendor, open_mpi_names, to_open_mpi},
};
use colltune_tunefmt::{Collective, Kind, SizeScale, TuningFile};
use serde_json::{Map, Value, json};

const OLDEST_MAJOR: u32 = 4;
const FIRST_JSON_MAJOR: u32 = 6;

const OUTRANKED: &str = "these rules reach only the component `tuned`. hcoll and UCC, where a site has turned them on, \
    and han, which is on across nodes from Open MPI 5, take priority over it. OMPI_MCA_coll turns those off for all \
    collectives, so time the job both ways";

/// An operation's id, its kind, and its bands.
type TunedOperation = (usize, Kind, Vec<Band<OpenMpiChoice>>);

struct OpenMpi {
    major: u32,
    assume_commutative: bool,
}

impl OpenMpi {
    fn allowed(&self, collective: Collective, choice: OpenMpiChoice, since: u32) -> Result<OpenMpiChoice, String> {
        let (kind, id) = (collective.kind, choice.id);
        if collective.nonblocking {
            Err("is for a non-blocking call, which Open MPI's rules do not reach".into())
        } else if fails_in_place(kind, id) {
            Err("fails in place in Open MPI".into())
        } else if since > self.major {
            Err(format!("needs `--release {since}`"))
        } else if needs_commutative(kind, id) && !self.assume_commutative {
            Err("would give wrong results in Open MPI unless every operation commutes (--assume-commutative)".into())
        } else if choice.name(kind) == "two_proc" {
            Err("fails on more than 2 ranks".into())
        } else {
            Ok(choice)
        }
    }
}

impl VendorFormat for OpenMpi {
    type Algorithm = OpenMpiChoice;
    const VENDOR: Vendor = Vendor::OpenMpi;
    /// Open MPI reads a C `long`.
    const MAX_SIZE: u64 = i64::MAX as u64;

    fn algorithm(&self, collective: Collective, preset: &Preset) -> Result<OpenMpiChoice, String> {
        let found = to_open_mpi(preset).ok_or_else(Self::no_counterpart)?;
        self.allowed(collective, found.into(), found.since)
    }

    fn kept_algorithm(&self, collective: Collective, origin: &Origin) -> Option<Result<OpenMpiChoice, String>> {
        let Origin::OpenMpi(choice) = *origin else { return None };
        Some(self.allowed(collective, choice, first_release(collective.kind, choice)))
    }

    fn scale(&self, Collective { kind, .. }: Collective) -> Option<SizeScale> {
        (!ranks_may_disagree_on_size(kind) && !ignores_count(kind)).then(|| scale(kind))
    }
}

pub fn write(file: &TuningFile, options: &ExportOptions) -> anyhow::Result<ExportedRules> {
    let major = options.release.map_or(OLDEST_MAJOR, |(major, _)| major.max(OLDEST_MAJOR));
    let mut maker = BandMaker::new(file, OpenMpi { major, assume_commutative: options.assume_commutative });
    let mut plan = maker.plan();
    plan.retain(|collective, _| !collective.nonblocking && !open_mpi_names(collective.kind).is_empty());
    let id = |collective: Collective| OPERATIONS.iter().position(|&name| name == collective.kind.name());
    for (&collective, bands) in plan.iter().filter(|_| major < FIRST_JSON_MAJOR) {
        for choice in algorithms(bands).filter(|choice| choice.max_requests > 0) {
            let described = choice.describe(collective.kind);
            maker.lose(collective, format_args!("{described} loses its limit on requests, which needs `--release 6`"));
        }
    }
    let sections: Vec<TunedOperation> =
        plan.into_iter().filter_map(|(collective, bands)| Some((id(collective)?, collective.kind, bands))).collect();

    let mut export = maker.finish(vec![
        "export OMPI_MCA_coll_tuned_use_dynamic_rules=1".into(),
        format!("export OMPI_MCA_coll_tuned_dynamic_rules_filename={}", options.shell_path()),
        "export OMPI_MCA_coll=^han,hcoll,ucc".into(),
    ]);
    export.cautions.push(OUTRANKED.into());
    if major >= FIRST_JSON_MAJOR {
        return Ok(ExportedRules { text: output::json(&as_json(&sections))?, ..export });
    }
    Ok(export.with_text(|comments| format!("{comments}{}", as_classic(&sections))))
}

/// The bands start at 1 rank and leave no gap, so each tuned one is fenced on both sides.
fn as_classic(sections: &[TunedOperation]) -> String {
    let mut text = format!("# For Open MPI 4 and 5.\n{}  # operations\n", sections.len());
    for (id, kind, bands) in sections {
        text += &format!("\n{id}  # {}\n{}  # blocks\n", OPERATIONS[*id], bands.len());
        for Band { first_ranks, steps, .. } in bands {
            text += &format!("  {first_ranks}  # ranks and up\n  {}  # rows\n", steps.len());
            text.extend(steps.iter().map(|SizeStep { first_size, algorithm, .. }| match algorithm {
                Some(choice @ OpenMpiChoice { id, fan_out, segment_bytes, .. }) => {
                    format!("    {first_size} {id} {fan_out} {segment_bytes}  # {}\n", choice.name(*kind))
                }
                None => format!("    {first_size} 0 0 0  # Open MPI's own choice\n"),
            }));
        }
    }
    text
}

fn as_json(sections: &[TunedOperation]) -> Value {
    let bounded = |mut object: Value, key: &str, bound: Option<u64>| {
        if let Some(bound) = bound {
            object[key] = bound.into();
        }
        object
    };
    let rule = |step: &SizeStep<OpenMpiChoice>| {
        let OpenMpiChoice { id, fan_out, segment_bytes, max_requests } = step.algorithm?;
        let rule = json!({"alg": id, "faninout": fan_out, "seg_size": segment_bytes, "msg_size_min": step.first_size});
        let rule = bounded(rule, "reqs", Some(max_requests).filter(|&most| most > 0));
        Some(bounded(rule, "msg_size_max", step.last_size))
    };
    let communicator = |band: &Band<OpenMpiChoice>| {
        let mut entry =
            bounded(json!({"comm_size_min": band.first_ranks}), "comm_size_max", band.last_ranks.map(u64::from));
        entry["rules"] = band.steps.iter().filter_map(rule).collect();
        entry
    };
    let mut collectives = Map::new();
    for (id, _, bands) in sections {
        let entries: Vec<Value> = bands.iter().filter(|band| band.chooses()).map(communicator).collect();
        if !entries.is_empty() {
            collectives.insert(OPERATIONS[*id].into(), entries.into());
        }
    }
    json!({"rule_file_version": VERSION, "module": "tuned", "collectives": collectives})
}
