use crate::{
    files,
    plot::{ChartKind, Page},
    selection::Selection,
};
use anyhow::{bail, ensure};
use std::{path::PathBuf, process::ExitCode};

/// Draw a tuning file: a map of winners, the gain over native, and each preset's time against size
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune plot tuning.dat -o tuning.svg
  colltune plot tuning.dat -o allreduce.png --chart times --collective allreduce")]
pub struct PlotArgs {
    /// A tuning file or store
    file: PathBuf,
    /// The picture to write, ending in .svg or .png; - sends SVG to standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The charts to draw, from the top down
    #[arg(long, value_enum, value_delimiter = ',', default_value = "winners,gain,times")]
    chart: Vec<ChartKind>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: PlotArgs) -> anyhow::Result<ExitCode> {
    let extension = args.output.extension().unwrap_or_default().to_ascii_lowercase();
    let render = match extension.to_str() {
        Some("svg") => |page: &Page| page.to_svg(),
        _ if args.output.as_os_str() == "-" => |page: &Page| page.to_svg(),
        Some("png") => |page: &Page| page.to_png(),
        _ => bail!("{}: the picture's name must end in .svg or .png", args.output.display()),
    };
    let file = args.selection.open(&args.file)?;
    ensure!(file.all_cells().any(|(_, cell)| cell.calls() > 0), "{}: it holds no timings to draw", args.file.display());
    files::deliver(Some(&args.output), &render(&Page::new(&file, &args.chart))?)?;
    Ok(ExitCode::SUCCESS)
}
