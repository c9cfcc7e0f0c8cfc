//! A tuning file as one flat table, with a row for each cell and preset tried. CSV, Parquet and SQL all show this one.

use crate::output::Csv;
use colltune_tunefmt::{Cell, CellKey, Cores, Evidence, Speedup, TuningFile};

pub struct TimingRow<'a> {
    key: &'a CellKey,
    cell: &'a Cell,
    preset: &'a str,
    /// `None` for a winner that was set by hand and never timed.
    evidence: Option<&'a Evidence>,
}

#[derive(Clone, Copy)]
pub enum Column {
    Text(fn(&TimingRow) -> String),
    Count(fn(&TimingRow) -> u64),
    Measure(fn(&TimingRow) -> Option<f64>),
    Flag(fn(&TimingRow) -> bool),
}

pub const COLUMNS: [(&str, Column); 19] = [
    ("collective", Column::Text(|row| row.key.collective.to_string())),
    ("ranks", Column::Count(|row| row.key.shape.ranks.into())),
    ("nodes", Column::Count(|row| row.key.shape.nodes.into())),
    ("ranks_per_node", Column::Count(|row| row.key.shape.ranks_per_node.into())),
    ("bytes", Column::Count(|row| row.key.size.min_bytes())),
    ("max_bytes", Column::Count(|row| row.key.size.max_bytes())),
    ("preset", Column::Text(|row| row.preset.into())),
    ("calls", Column::Count(|row| row.evidence.map_or(0, Evidence::calls))),
    ("median_ns", Column::Measure(|row| Some(row.evidence?.median_ns()?.round()))),
    ("low_ns", Column::Measure(|row| Some(row.evidence?.interval_ns()?.0.floor()))),
    ("high_ns", Column::Measure(|row| Some(row.evidence?.interval_ns()?.1.ceil()))),
    ("gain", Column::Measure(|row| gain(row, |speedup| speedup.ratio))),
    ("winner", Column::Flag(|row| row.cell.winner.as_deref() == Some(row.preset))),
    ("decided", Column::Flag(|row| row.cell.winner.is_some())),
    ("gain_low", Column::Measure(|row| gain(row, |speedup| speedup.low))),
    ("gain_high", Column::Measure(|row| gain(row, |speedup| speedup.high))),
    ("oversubscribed", Column::Flag(|row| row.cell.cores == Cores::TooFew)),
    ("user_operation", Column::Flag(|row| row.key.variant.user_operation)),
    ("gpu_memory", Column::Flag(|row| row.key.variant.gpu_memory)),
];

fn gain(row: &TimingRow, part: fn(Speedup) -> f64) -> Option<f64> {
    Some((part(row.cell.speedup(row.preset).ok()?) * 1e4).round() / 1e4)
}

pub fn rows(file: &TuningFile) -> impl Iterator<Item = TimingRow<'_>> {
    file.all_cells().flat_map(|(key, cell)| {
        let untimed_winner = cell.winner.iter().filter(|winner| !cell.evidence.contains_key(*winner));
        let presets = cell.evidence.keys().chain(untimed_winner);
        presets.map(move |preset| TimingRow { key, cell, preset, evidence: cell.evidence.get(preset) })
    })
}

pub fn to_csv(file: &TuningFile) -> anyhow::Result<Vec<u8>> {
    let mut csv = Csv::new(&COLUMNS.map(|(name, _)| name))?;
    for row in rows(file) {
        csv.row(COLUMNS.map(|(_, column)| match column {
            Column::Text(get) => get(&row),
            Column::Count(get) => get(&row).to_string(),
            Column::Measure(get) => get(&row).map_or(String::new(), |value| value.to_string()),
            Column::Flag(get) => get(&row).to_string(),
        }))?;
    }
    csv.finish()
}
