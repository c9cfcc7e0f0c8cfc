//! The command's options.

use crate::{
    commands::run::DEFAULT_DUMP,
    output::{Format, units},
};
use anyhow::Context;
use colltune_tunefmt::Collective;
use std::{ffi::OsString, ops::RangeInclusive, path::PathBuf, time::Duration};

/// Tune a machine with no application
///
/// colltune itself runs as the ranks, through your launcher, so no MPI compiler is needed. A program on the launch
/// line is not run; its MPI library is used. What the output file already holds is kept and added to. The command
/// also measures point-to-point latency and 4 MB passive-target transfers.
///
/// Inside a Slurm allocation, a line that names no number of ranks is tuned on 1, 2, 4, ... and all of the nodes.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune bench -- mpiexec -n 64
  colltune bench --ranks 64,128,256 --ranks-per-node 32,64 --budget 1h -o site.dat -- srun
  colltune bench --store /site/colltune --budget 30m -- srun    in a batch script
  colltune bench --like app.profile -o app.dat -- mpiexec -n 64 ./app
  colltune bench --host-algorithms -c allreduce,bcast -o host.dat -- mpirun -n 64")]
pub struct BenchArgs {
    /// The tuning file to write, or a store's directory
    #[arg(short, long, alias = "dump", value_name = "FILE", default_value = DEFAULT_DUMP)]
    pub output: PathBuf,
    /// Add to this store instead, and start from what it holds
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "host_algorithms"])]
    pub store: Option<PathBuf>,
    /// Such as allreduce,ibcast, or blocking, nonblocking or all [default: blocking]
    #[arg(short, long, alias = "collective", value_delimiter = ',', value_name = "NAMES", value_parser = collectives)]
    pub collectives: Vec<std::vec::Vec<Collective>>,
    /// Such as 8,4K-1M; a range gives every power of two in it [default: 4-4M]
    #[arg(short, long, alias = "size", value_delimiter = ',', value_name = "SIZES", value_parser = sizes)]
    pub sizes: Vec<RangeInclusive<u64>>,
    /// Rank counts, such as 16,64 [default: the launch line's]
    #[arg(short = 'n', long, value_delimiter = ',', value_name = "COUNTS", value_parser = count::<2>)]
    pub ranks: Vec<u32>,
    /// Ranks per node, such as 16,32 [default: the launch line's]
    #[arg(long, visible_alias = "ppn", value_delimiter = ',', value_name = "COUNTS", value_parser = count::<1>)]
    pub ranks_per_node: Vec<u32>,
    /// Tune just the cells in this profile; --collectives and --sizes narrow them
    #[arg(long, value_name = "PROFILE", conflicts_with_all = ["ranks", "ranks_per_node"])]
    pub like: Option<PathBuf>,
    /// Race the host MPI's own algorithms, for `colltune export`
    #[arg(long)]
    pub host_algorithms: bool,
    /// Start no more calls after this long, such as 90s, 10m or 2h
    #[arg(short = 't', long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    pub budget: Duration,
    /// Leave out the cells that the file or store has decided
    #[arg(long)]
    pub resume: bool,
    /// Leave out cells whose two buffers need more than this in one rank
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = units::parse_bytes)]
    pub memory: u64,
    /// Do not measure latency and passive-target transfers
    #[arg(long)]
    pub no_transfers: bool,
    /// The host's MPI library [default: the program's, or else the launcher's]
    #[arg(long, value_name = "FILE")]
    pub libmpi: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// The launcher with its options
    #[arg(required = true, trailing_var_arg = true)]
    pub launch: Vec<OsString>,
}

fn collectives(text: &str) -> Result<Vec<Collective>, String> {
    let such = |wanted: fn(bool) -> bool| Ok(Collective::all().filter(|name| wanted(name.nonblocking)).collect());
    match text.trim().to_ascii_lowercase().as_str() {
        "all" => such(|_| true),
        "blocking" => such(|nonblocking| !nonblocking),
        "nonblocking" | "non-blocking" => such(|nonblocking| nonblocking),
        _ => Ok(vec![text.parse()?]),
    }
}

fn sizes(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (least, most) = text.split_once('-').or(text.split_once("..")).unwrap_or((text, text));
    let range = units::parse_bytes(least)?..=units::parse_bytes(most)?;
    if range.is_empty() { Err("the range is reversed".into()) } else { Ok(range) }
}

fn count<const LEAST: u32>(text: &str) -> Result<u32, String> {
    text.trim().parse().ok().filter(|&count| count >= LEAST).ok_or(format!("give a whole number from {LEAST} up"))
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    const YEAR: f64 = 365.0 * 86_400.0;
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let unit = units.iter().find(|(name, _)| *name == unit).map(|(_, seconds)| seconds);
    let seconds = unit.zip(number.trim().parse::<f64>().ok()).map(|(unit, number)| unit * number);
    let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= YEAR);
    seconds.map(Duration::from_secs_f64).context("give a time above zero, such as 90s, 10m or 2h")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_with_or_without_its_unit() {
        for text in ["90", "90s", " 1.5M", "1.5 min", "0.025h"] {
            assert_eq!(duration(text).unwrap(), Duration::from_secs(90), "{text}");
        }
        for text in ["", "0", "-1s", "inf", "1e9h", "5 fortnights"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
