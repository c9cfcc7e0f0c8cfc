//! One module per command, each with a struct of arguments, whose doc comment is the help, and `run`.

use std::process::ExitCode;

// The modules are declared outside the macro so that rustfmt finds them.
#[cfg(any(target_os = "linux", windows))]
pub mod bench;
#[cfg(any(target_os = "linux", windows))]
pub mod compare;
pub mod completions;
pub mod diff;
#[cfg(any(target_os = "linux", windows))]
pub mod doctor;
pub mod dump;
pub mod explain;
pub mod export;
pub mod import;
pub mod inspect;
pub mod man;
pub mod merge;
pub mod meter;
pub mod plot;
pub mod presets;
pub mod profile;
pub mod query;
#[cfg(any(target_os = "linux", windows))]
pub mod rank;
#[cfg(windows)]
pub mod rank_start;
pub mod replay;
mod replay_race;
mod replay_timings;
pub mod report;
pub mod run;
pub mod store;
pub mod validate;
pub mod verify;

macro_rules! commands {
    ($($(#[cfg($platform:meta)])? $variant:ident => $module:ident::$args:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[cfg($platform)])? $variant($module::$args),)*
            Completions(completions::CompletionsArgs),
            Man(man::ManArgs),
        }

        impl Command {
            /// `definition` gives the whole command line, for the commands that document it.
            pub fn run(self, definition: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
                match self {
                    $($(#[cfg($platform)])? Self::$variant(args) => $module::run(args),)*
                    Self::Completions(args) => completions::run(args, definition()),
                    Self::Man(args) => man::run(args, definition()),
                }
            }
        }
    };
}

commands! {
    // Commands that launch a job.
    Run => run::Args,
    Profile => profile::ProfileArgs,
    #[cfg(any(target_os = "linux", windows))] Bench => bench::BenchArgs,
    Verify => verify::VerifyArgs,
    #[cfg(any(target_os = "linux", windows))] Compare => compare::CompareArgs,
    #[cfg(any(target_os = "linux", windows))] Doctor => doctor::DoctorArgs,
    #[cfg(any(target_os = "linux", windows))] Rank => rank::RankArgs,
    Meter => meter::MeterArgs,
    #[cfg(windows)] RankStart => rank_start::RankStartArgs,

    // Commands on profiles, timings and stores.
    Report => report::ReportArgs,
    Replay => replay::ReplayArgs,
    Store => store::StoreArgs,

    // Commands on tuning files.
    Inspect => inspect::InspectArgs,
    Explain => explain::ExplainArgs,
    Diff => diff::DiffArgs,
    Merge => merge::MergeArgs,
    Plot => plot::PlotArgs,
    Query => query::QueryArgs,
    Dump => dump::DumpArgs,
    Validate => validate::ValidateArgs,
    Import => import::ImportArgs,
    Export => export::ExportArgs,
    Presets => presets::PresetsArgs,
}
