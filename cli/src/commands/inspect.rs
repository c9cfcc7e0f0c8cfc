use crate::{
    output::{self, Format, Styled, Table, Tone, printable, units},
    selection::{Selection, Series, describe_setting, describe_sizes},
};
use colltune_tunefmt::{
    Cell, Collective, NATIVE, Platform, Rule, Shape, SizeClass, Speedup, TuningFile, UnknownGain, Variant,
};
use rayon::prelude::*;
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

/// Show what a tuning file chose, and by how much
///
/// Gain is the median time of `native` over the winner's, with its 95% interval. It is shown only where each has 12
/// warm calls, the interval is narrow, and every rank had a core. Margin is how much longer the runner-up takes.
/// Confidence is that the winner beats `native`, or that `native` beats the runner-up. Over a range of sizes, gain is
/// the geometric mean, the interval spans every cell's, and margin and confidence are the least.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune inspect tuning.dat
  colltune inspect tuning.dat --collective allreduce --ranks 64 --size 4K-1M")]
pub struct InspectArgs {
    /// A tuning file or store
    file: PathBuf,
    /// One line for each cell, without folding neighbours into ranges
    #[arg(long)]
    cells: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Inspection<'a> {
    platform: &'a Platform,
    runs: usize,
    cells: usize,
    undecided: usize,
    groups: Vec<ShapeGroup<'a>>,
    rules: &'a [Rule],
}

#[derive(Serialize)]
struct ShapeGroup<'a> {
    collective: Collective,
    #[serde(flatten)]
    variant: Variant,
    #[serde(flatten)]
    shape: Shape,
    oversubscribed: bool,
    ranges: Vec<SizeRange<'a>>,
}

#[derive(Serialize)]
struct SizeRange<'a> {
    min_bytes: u64,
    max_bytes: u64,
    cells: usize,
    calls: u64,
    /// `None` if undecided.
    winner: Option<&'a str>,
    /// The median of what runs, at the smallest and the largest size.
    first_median_ns: Option<f64>,
    last_median_ns: Option<f64>,
    gain: Option<f64>,
    gain_low: Option<f64>,
    gain_high: Option<f64>,
    /// Why a decided range has no gain.
    gain_unknown: Option<UnknownGain>,
    margin: Option<f64>,
    confidence: Option<f64>,
}

pub fn run(args: InspectArgs) -> anyhow::Result<ExitCode> {
    // JSON has one platform, whatever the input.
    let files = match args.format {
        Format::Text => args.selection.open_all(&args.file)?,
        Format::Json => vec![args.selection.open(&args.file)?],
    };
    for (index, file) in files.iter().enumerate() {
        let gap = if index > 0 { "\n" } else { "" };
        output::report(args.format, &Inspection::new(file, !args.cells), |report| gap.to_owned() + &render(report))?;
    }
    // The process ends here, and freeing every cell would take a tenth of its time.
    std::mem::forget(files);
    Ok(ExitCode::SUCCESS)
}

impl<'a> Inspection<'a> {
    fn new(file: &'a TuningFile, fold: bool) -> Self {
        let group = |Series { collective, variant, shape, is_oversubscribed, cells }| {
            let ranges =
                cells.chunk_by(|below, above| fold && are_neighbours(below, above)).map(SizeRange::new).collect();
            ShapeGroup { collective, variant, shape, oversubscribed: is_oversubscribed, ranges }
        };
        Self {
            platform: &file.platform,
            runs: file.runs.len(),
            cells: file.all_cells().count(),
            undecided: file.all_cells().filter(|(_, cell)| cell.winner.is_none()).count(),
            groups: Series::of(file).into_par_iter().map(group).collect(),
            rules: &file.rules,
        }
    }
}

/// Whether one choice holds from one cell to the next. A winner also serves two unmeasured classes on each side.
fn are_neighbours(below: &(SizeClass, &Cell), above: &(SizeClass, &Cell)) -> bool {
    let reach = if below.1.winner.is_some() && below.0.min_bytes() > 0 { 2 } else { 0 };
    below.1.winner == above.1.winner
        && above.0.index() - below.0.index() - 1 <= 2 * reach
        && speedup(below.1).and_then(Result::err) == speedup(above.1).and_then(Result::err)
}

/// `None` if undecided.
fn speedup(cell: &Cell) -> Option<Result<Speedup, UnknownGain>> {
    Some(cell.speedup(cell.winner.as_deref()?))
}

impl<'a> SizeRange<'a> {
    fn new(cells: &[(SizeClass, &'a Cell)]) -> Self {
        let (first, last) = (cells[0], cells[cells.len() - 1]);
        let each = |measure: fn(&Cell) -> Option<f64>| cells.iter().filter_map(move |(_, cell)| measure(cell));
        let known: Vec<Speedup> = cells.iter().filter_map(|(_, cell)| speedup(cell)?.ok()).collect();
        Self {
            min_bytes: first.0.min_bytes(),
            max_bytes: last.0.max_bytes(),
            cells: cells.len(),
            calls: cells.iter().map(|(_, cell)| cell.calls()).sum(),
            winner: first.1.winner.as_deref(),
            first_median_ns: first.1.median_ns(first.1.preset()),
            last_median_ns: last.1.median_ns(last.1.preset()),
            gain: units::geometric_mean(known.iter().map(|speedup| speedup.ratio)),
            gain_low: known.iter().map(|speedup| speedup.low).reduce(f64::min),
            gain_high: known.iter().map(|speedup| speedup.high).reduce(f64::max),
            gain_unknown: speedup(first.1).and_then(Result::err),
            margin: each(Cell::margin).reduce(f64::min),
            confidence: each(Cell::confidence).reduce(f64::min),
        }
    }

    fn row(&self, collective: Collective) -> [Styled; 8] {
        let shown = |value: Option<f64>, show: fn(f64) -> String| value.map_or("-".into(), show);
        let [first, last] = [self.first_median_ns, self.last_median_ns].map(|ns| shown(ns, units::nanoseconds));
        [
            describe_sizes(collective, self.min_bytes.into(), self.max_bytes.into()).into(),
            match self.winner {
                None => Tone::Doubtful.on("undecided"),
                Some(NATIVE) => NATIVE.into(),
                Some(winner) => Tone::Good.on(winner),
            },
            if self.cells == 1 { first } else { format!("{first} to {last}") }.into(),
            if self.gain_unknown.is_some() { "not known".into() } else { shown(self.gain, units::ratio) }.into(),
            match (self.gain_low.zip(self.gain_high), self.gain_unknown) {
                (_, Some(reason)) => Tone::Doubtful.on(reason.to_string()),
                (Some((low, high)), _) if self.winner != Some(NATIVE) => units::ratio_range(low, high).into(),
                _ => "-".into(),
            },
            shown(self.margin, |margin| format!("{:.0}%", (100.0 * margin).round() + 0.0)).into(),
            shown(self.confidence, units::confidence).into(),
            self.calls.to_string().into(),
        ]
    }
}

fn render(report: &Inspection) -> String {
    let mut text = format!(
        "Platform: {}\nContents: {} ({} undecided) from {}, {}\n",
        printable(&report.platform.to_string()),
        units::count(report.cells, "cell"),
        report.undecided,
        units::count(report.runs, "run"),
        units::count(report.rules.len(), "rule"),
    );
    text.par_extend(report.groups.par_iter().map(|group| {
        let columns =
            ["sizes", "winner", ">time", ">gain over native", "95% interval", ">margin", ">confidence", ">calls"];
        let mut table = Table::new(&columns).indented(2);
        group.ranges.iter().for_each(|range| table.row(range.row(group.collective)));
        format!(
            "\n{}\n{table}",
            Tone::Heading.on(format!(
                "{}{}, {}",
                group.collective,
                group.variant.suffix(),
                describe_setting(group.shape, group.oversubscribed)
            ))
        )
    }));
    if !report.rules.is_empty() {
        let mut table = Table::new(&[">rule", "collective", "when", "preset", "from"]).indented(2);
        for (number, rule) in (1usize..).zip(report.rules) {
            let (preset, origin) = (rule.preset.clone(), rule.origin.clone().unwrap_or_default());
            table.row([number.to_string(), rule.collective.to_string(), rule.conditions(), preset, origin]);
        }
        text += &format!("\n{}\n{table}", Tone::Heading.on("Rules (the first match wins)"));
    }
    text
}
