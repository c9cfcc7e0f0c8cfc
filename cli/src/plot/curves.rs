//! The charts of gain and of times.

use super::{
    canvas::*,
    lines::{Curve, CurveChart},
    palette::preset_colours,
};
use crate::{output::units, selection::Series};
use colltune_tunefmt::{Cell, NATIVE};
use plotters::prelude::DrawingBackend;
use std::collections::BTreeSet;

const GAIN_COLUMNS: usize = 3;
const GAIN_PANEL_HEIGHT: u32 = 300;
const PANEL_HEIGHT: u32 = 460;
const LONE_PANEL_HEIGHT: u32 = 760;
/// The presets of a panel that get a colour and a name.
const NAMED_PRESETS: usize = 8;

fn points(series: &Series, value: impl Fn(&Cell) -> Option<f64>) -> Vec<(Option<u64>, f64)> {
    let has_size = series.collective.kind.has_size();
    series.cells.iter().filter_map(|(size, cell)| Some((has_size.then(|| size.min_bytes()), value(cell)?))).collect()
}

fn with_known_gain<'a, 'b>(all: &[&'a Series<'b>]) -> Vec<&'a Series<'b>> {
    all.iter().copied().filter(|series| !points(series, Cell::gain).is_empty()).collect()
}

pub fn gain_height(all: &[&Series]) -> u32 {
    with_known_gain(all).len().div_ceil(GAIN_COLUMNS) as u32 * GAIN_PANEL_HEIGHT
}

/// A panel for each collective and shape, in which a thin line marks `native`.
pub fn draw_gain<B: DrawingBackend>(area: &Area<B>, all: &[&Series]) -> Drawn<B> {
    let all = with_known_gain(all);
    for (panel, series) in area.split_evenly((all.len().div_ceil(GAIN_COLUMNS).max(1), GAIN_COLUMNS)).iter().zip(all) {
        label(panel, &shortened(&series_label(series), 56), (MARGIN, 20), 21, INK)?;
        let gain = Curve { name: Some(String::new()), colour: nth_colour(0), points: points(series, Cell::gain) };
        let lines = vec![gain, Curve { name: None, colour: NATIVE_COLOUR, points: vec![(None, 1.0)] }];
        let show_value = |gain| trimmed(units::ratio(gain));
        CurveChart { lines, show_value, legend_width: 0 }.draw(&panel.margin(30, 6, 0, 16))?;
    }
    Ok(())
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
    let colours = preset_colours(presets.iter().copied().take(named));
    let line = |(place, preset): (usize, &str)| {
        let colour = colours.get(place).copied();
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
