use crate::{
    frames::{self, Answer},
    output::{self, Csv, Table},
};
use serde_json::{Map, Value};
use std::{path::PathBuf, process::ExitCode};

/// Run SQL on the timings of tuning files
///
/// The table `timings` has a row for each cell and preset tried, with the columns collective, ranks, nodes,
/// ranks_per_node, bytes, max_bytes, preset, calls, median_ns, low_ns, high_ns, gain, winner, decided, gain_low, gain_high,
/// oversubscribed, cpu, host, host_version and file.
#[derive(clap::Args)]
#[command(hide = !cfg!(feature = "polars"), after_help = "\
Examples:
  colltune query 'SELECT preset, count(*) AS wins FROM timings WHERE winner GROUP BY preset' tuning.dat
  colltune query 'SELECT file, min(gain) FROM timings WHERE winner GROUP BY file' runs/*.dat")]
pub struct QueryArgs {
    /// A SELECT statement
    sql: String,
    /// Tuning files or stores
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: QueryFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum QueryFormat {
    Text,
    Json,
    Csv,
}

pub fn run(args: QueryArgs) -> anyhow::Result<ExitCode> {
    let Answer { columns, rows } = frames::query(&args.sql, &args.files)?;
    let titles: Vec<&str> = columns.iter().map(String::as_str).collect();
    match args.format {
        QueryFormat::Text => {
            let mut table = Table::new(&titles);
            rows.iter().for_each(|row| table.row(row.iter().map(plain)));
            output::print(table.to_string())?;
        }
        QueryFormat::Json => {
            let records = rows.into_iter().map(|row| columns.iter().cloned().zip(row).collect::<Map<_, _>>());
            output::print(output::json(&Vec::from_iter(records))?)?;
        }
        QueryFormat::Csv => {
            let mut csv = Csv::new(&titles)?;
            rows.iter().try_for_each(|row| csv.row(row.iter().map(plain)))?;
            output::print(csv.finish()?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
