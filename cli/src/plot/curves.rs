//! The charts of gain and of times.

use super::{
    canvas::*,
    lines::{Curve, CurveChart},
    palette::preset_colour,
};
use crate::{output::units, selection::Series};
use colltune_tunefmt::{Cell, NATIVE};
use plotters::prelude::DrawingBackend;
use std::collections::BTreeSet;

pub const GAIN_HEIGHT: u32 = 600;
const PANEL_HEIGHT: u32 = 460;
const LONE_PANEL_HEIGHT: u32 = 760;
/// The presets of a panel that get a colour and a name.
const NAMED_PRESETS: usize = 8;

fn points(series: &Series, value: impl Fn(&Cell) -> Option<f64>) -> Vec<(Option<u64>, f64)> {
    let has_size = series.collective.kind.has_size();
    series.cells.iter().filter_map(|(size, cell)| Some((has_size.then(|| size.min_bytes()), value(cell)?))).collect()
}

pub fn draw_gain<B: DrawingBackend>(area: &Area<B>, all: &[&Series]) -> Drawn<B> {
    let native = Curve { name: Some(NATIVE.into()), colour: NATIVE_COLOUR, points: vec![(None, 1.0)] };
    let gains = all.iter().zip(all_colours()).map(|(series, colour)| Curve {
        name: Some(series_label(series)),
        colour,
        points: points(series, Cell::gain),
    });
    let lines = gains.filter(|line| !line.points.is_empty()).chain([native]).collect();
    CurveChart { lines, show_value: |gain| trimmed(units::ratio(gain)), legend_width: 560 }.draw(area)
}

pub fn times_height(panels: usize) -> u32 {
    if panels == 1 { LONE_PANEL_HEIGHT } else { panels.div_ceil(2) as u32 * PANEL_HEIGHT }
}

pub fn draw_times<B: DrawingBackend>(area: &Area<B>, all: &[&Series]) -> Drawn<B> {
    let (named, legend_width) = if all.len() == 1 { (16, 400) } else { (NAMED_PRESETS, 280) };
    for (panel, series) in area.split_evenly((all.len().div_ceil(2), all.len().min(2))).iter().zip(all) {
        label(panel, &shortened(&series_label(series), 60), (MARGIN, 20), 25, INK)?;
        let lines = preset_lines(series, named);
        let show_value = |ns| trimmed(units::nanoseconds(ns));
        CurveChart { lines, show_value, legend_width }.draw(&panel.margin(36, 14, 0, 0))?;
    }
    Ok(())
}

/// `native` first, then the winners, then the others by how close they come to winning.
fn preset_lines(series: &Series, named: usize) -> Vec<Curve> {
    let cells = || series.cells.iter().map(|(_, cell)| *cell);
    let timed = cells().flat_map(|cell| &cell.evidence).filter(|(_, evidence)| !evidence.is_empty());
    let mut presets = Vec::from_iter(timed.map(|(preset, _)| preset.as_str()).collect::<BTreeSet<_>>());
    presets.sort_by_cached_key(|&preset| {
        let lag = |cell: &Cell| Some(cell.median_ns(preset)?.max(1.0) / cell.median_ns(cell.preset())?.max(1.0));
        let lag = units::geometric_mean(cells().filter_map(lag)).unwrap_or(f64::MAX);
        (preset != NATIVE, !cells().any(|cell| cell.preset() == preset), (lag * 1e3) as u64)
    });
    let line = |(place, preset): (usize, &str)| {
        let colour = if place < named { Some(preset_colour(preset)) } else { None };
        let points = points(series, |cell| cell.median_ns(preset).map(|ns| ns.max(1.0)));
        Curve { name: colour.map(|_| preset.into()), colour: colour.unwrap_or(OTHER_COLOUR), points }
    };
    presets.into_iter().enumerate().map(line).collect()
}

/// `2 us` for `2.00 us`.
fn trimmed(text: String) -> String {
    let (number, unit) = text.split_at(text.find([' ', 'x']).unwrap_or(text.len()));
    number.parse::<f64>().map_or(text.clone(), |number| format!("{number}{unit}"))
}
