use crate::{
    files,
    output::{self, Format, Styled, Table, Tone, printable, units},
    selection::{describe_setting, describe_sizes},
};
use colltune_tunefmt::{
    Collective, Platform, TuningFile,
    diff::{self, Change, ChangeKind, Diff, PresetTime},
};
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

/// Show what changed between two tuning files, the largest effect first
///
/// Exits with 0 if nothing really changed, 1 if something did, and 2 on trouble. Two near-equal presets that swap
/// places are no real change.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune diff before-upgrade.dat after-upgrade.dat
  colltune diff --quiet old.dat new.dat || echo 'something moved'")]
pub struct DiffArgs {
    /// The earlier tuning file or store
    before: PathBuf,
    /// The later one
    after: PathBuf,
    /// Print nothing; the exit status tells
    #[arg(short, long)]
    quiet: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct DiffReport {
    same: bool,
    #[serde(flatten)]
    diff: Diff,
}

pub fn run(args: DiffArgs) -> anyhow::Result<ExitCode> {
    let (before, after) = rayon::join(|| files::every_platform(&args.before), || files::every_platform(&args.after));
    let (before, after) = (before?, after?);
    let only = if let [only] = &after[..] { only.platform.clone() } else { Platform::default() };
    let before = files::pick_platform(&args.before, before, &only);
    let after = files::pick_platform(&args.after, after, &before.platform);
    let diff = diff::diff(&before, &after);
    let report = DiffReport { same: diff.is_same(), diff };
    if !args.quiet {
        output::report(args.format, &report, |report| render(report, &before, &after))?;
    }
    Ok(ExitCode::from(u8::from(!report.same)))
}

fn render(DiffReport { same, diff }: &DiffReport, before: &TuningFile, after: &TuningFile) -> String {
    let mut sections = Vec::new();
    if diff.platform_changed {
        let [before, after] = [before, after].map(|file| printable(&file.platform.to_string()).into_owned());
        sections.push(format!("Platform before: {before}\nPlatform after:  {after}\n"));
    }
    sections.extend(diff.rules_changed.iter().map(|&collective| changed_rules(collective, before, after)));
    if !diff.changes.is_empty() {
        let mut table = Table::new(&["change", "collective", "shape", "sizes", "before", "after", ">effect"]);
        diff.changes.iter().for_each(|change| table.row(row(change)));
        sections.push(table.to_string());
    }
    if *same && !diff.changes.is_empty() {
        sections.push("No real change: only near-equal presets swapped places.\n".into());
    }
    sections.join("\n")
}

fn changed_rules(collective: Collective, before: &TuningFile, after: &TuningFile) -> String {
    let mut text = format!("Rules for {collective}:\n");
    for (file, sign, tone) in [(before, '-', Tone::Bad), (after, '+', Tone::Good)] {
        for rule in file.rules.iter().filter(|rule| rule.collective == collective) {
            let origin = rule.origin.as_ref().map_or(String::new(), |origin| format!(" ({origin})"));
            text += &format!("{}\n", tone.on(format!("{sign} {rule}{origin}")));
        }
    }
    text
}

fn row(Change { cell, oversubscribed, kind, before, after, ratio }: &Change) -> [Styled; 7] {
    let side = |side: &Option<PresetTime>| match side {
        Some(PresetTime { preset, median_ns: Some(ns) }) => format!("{preset} {}", units::nanoseconds(*ns)),
        Some(PresetTime { preset, .. }) => preset.clone(),
        None => "-".into(),
    };
    let label = match kind {
        ChangeKind::WinnerChanged => "winner changed",
        ChangeKind::TimeMoved => "time moved",
        ChangeKind::Added => "added",
        ChangeKind::Lost => "lost",
        ChangeKind::Tie => "no real change",
    };
    let effect = match ratio.filter(|_| *kind != ChangeKind::Tie) {
        Some(ratio) if ratio > 1.005 => Tone::Bad.on(format!("{} slower", units::ratio(ratio))),
        Some(ratio) if ratio < 0.995 => Tone::Good.on(format!("{} faster", units::ratio(ratio.recip()))),
        _ => "-".into(),
    };
    [
        label.into(),
        cell.name().into(),
        describe_setting(cell.shape, *oversubscribed).into(),
        describe_sizes(cell.collective, cell.size, cell.size).into(),
        side(before).into(),
        side(after).into(),
        effect,
    ]
}
