use crate::output::{self, Format, Table};
use colltune_algorithms::{Preset, presets, vendor::Vendor};
use colltune_tunefmt::Collective;
use serde::Serialize;
use std::process::ExitCode;

/// List the presets, with their restrictions and the vendors' names for them
///
/// A preset serves the blocking and the non-blocking form of its collective.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune presets
  colltune presets --collective allreduce --describe")]
pub struct PresetsArgs {
    /// Only these collectives, such as allreduce,bcast
    #[arg(short, long, value_delimiter = ',', value_name = "NAMES")]
    collective: Vec<Collective>,
    /// Say how each works, in place of the vendors' names
    #[arg(long)]
    describe: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct PresetEntry {
    collective: &'static str,
    name: &'static str,
    transport: &'static str,
    commutative_only: bool,
    one_node_only: bool,
    description: String,
    intel: Option<String>,
    openmpi: Option<String>,
    mpich: Option<String>,
}

impl From<&Preset> for PresetEntry {
    fn from(preset: &Preset) -> Self {
        Self {
            collective: preset.kind.name(),
            name: preset.name,
            transport: preset.transport.name(),
            commutative_only: preset.commutative_only,
            one_node_only: preset.one_node_only,
            description: preset.description(),
            intel: Vendor::Intel.label(preset),
            openmpi: Vendor::OpenMpi.label(preset),
            mpich: Vendor::Mpich.label(preset),
        }
    }
}

pub fn run(args: PresetsArgs) -> anyhow::Result<ExitCode> {
    let wanted = |preset: &&Preset| args.collective.is_empty() || args.collective.iter().any(|c| c.kind == preset.kind);
    let entries: Vec<PresetEntry> = presets().iter().filter(wanted).map(PresetEntry::from).collect();
    output::report(args.format, &entries, |entries| render(entries, args.describe))?;
    Ok(ExitCode::SUCCESS)
}

fn render(entries: &[PresetEntry], describe: bool) -> String {
    let last_columns: &[&str] = if describe { &["how it works"] } else { &["Intel MPI", "Open MPI", "MPICH"] };
    let mut table = Table::new(&[&["collective", "preset", "transport", "only"], last_columns].concat());
    for entry in entries {
        let limits = [(entry.commutative_only, "commutative"), (entry.one_node_only, "one node")];
        let only = limits.iter().filter(|limit| limit.0).map(|limit| limit.1).collect::<Vec<_>>().join(", ");
        let mut row = vec![entry.collective, entry.name, entry.transport, if only.is_empty() { "-" } else { &only }];
        match describe {
            true => row.push(&entry.description),
            false => {
                row.extend([&entry.intel, &entry.openmpi, &entry.mpich].map(|name| name.as_deref().unwrap_or("-")))
            }
        }
        table.row(row);
    }
    table.to_string()
}
