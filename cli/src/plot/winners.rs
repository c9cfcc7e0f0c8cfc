//! The map of winners: a row for each collective and shape, a column for each size class.

use super::{canvas::*, palette::preset_colour};
use crate::{output::units, selection::Series};
use colltune_tunefmt::{Cell, NATIVE, SizeClass};
use plotters::prelude::{DrawingBackend, RGBColor, Rectangle, WHITE};
use plotters::style::Color;
use std::collections::BTreeSet;

const ROW_HEIGHT: i32 = 42;
const LABEL_WIDTH: i32 = 560;
const AXIS_HEIGHT: i32 = 60;
const LEGEND_COLUMNS: usize = 4;
const LEGEND_ROW_HEIGHT: i32 = 34;

fn appearance(cell: &Cell) -> (&str, RGBColor) {
    match cell.winner.as_deref() {
        None => ("undecided", RULING),
        Some(winner) => (winner, preset_colour(winner)),
    }
}

fn legend<'a>(rows: &[&Series<'a>]) -> Vec<(&'a str, RGBColor)> {
    let mut entries: Vec<_> = rows.iter().flat_map(|row| &row.cells).map(|cell| appearance(cell.1)).collect();
    entries.sort_by_key(|&(name, colour)| ([NATIVE_COLOUR, RULING].contains(&colour), name));
    entries.dedup();
    entries
}

pub fn height(rows: &[&Series]) -> u32 {
    let legend_rows = legend(rows).len().div_ceil(LEGEND_COLUMNS) as i32;
    (rows.len() as i32 * ROW_HEIGHT + AXIS_HEIGHT + legend_rows * LEGEND_ROW_HEIGHT + 10) as u32
}

pub fn draw<B: DrawingBackend>(area: &Area<B>, rows: &[&Series]) -> Drawn<B> {
    let sized = rows.iter().filter(|row| row.collective.kind.has_size());
    let mut columns = Vec::from_iter(sized.flat_map(|row| &row.cells).map(|cell| cell.0).collect::<BTreeSet<_>>());
    if columns.is_empty() {
        columns.push(SizeClass::of(0));
    }
    let width = ((WIDTH as i32 - LABEL_WIDTH - 2 * MARGIN) / columns.len() as i32).min(160);
    let left_of = |column: usize| MARGIN + LABEL_WIDTH + column as i32 * width;

    for (top, row) in (0..).step_by(ROW_HEIGHT as usize).zip(rows) {
        let middle = top + ROW_HEIGHT / 2;
        label(area, &shortened(&series_label(row), 58), (MARGIN, middle), 21, INK)?;
        for (size, cell) in &row.cells {
            let (left, right) = match columns.binary_search(size) {
                Ok(column) if row.collective.kind.has_size() => (left_of(column), left_of(column + 1)),
                _ => (left_of(0), left_of(columns.len())),
            };
            let (_, colour) = appearance(cell);
            area.draw(&Rectangle::new([(left + 1, top + 1), (right - 2, top + ROW_HEIGHT - 2)], colour.filled()))?;
            if let Some(gain) = cell.gain().filter(|_| cell.preset() != NATIVE && right - left >= 40) {
                let text = if gain < 9.95 { format!("{gain:.1}") } else { format!("{gain:.0}") };
                centred(area, &text, ((left + right) / 2, middle), 20, legible_on(colour))?;
            }
        }
    }

    let bottom = rows.len() as i32 * ROW_HEIGHT;
    for (column, size) in columns.iter().enumerate().step_by((90 / width + 1) as usize) {
        centred(area, &units::bytes(size.min_bytes()), (left_of(column) + width / 2, bottom + 20), 20, FAINT_INK)?;
    }
    for (index, (name, colour)) in legend(rows).into_iter().enumerate() {
        let x = MARGIN + (index % LEGEND_COLUMNS) as i32 * (WIDTH as i32 - 2 * MARGIN) / LEGEND_COLUMNS as i32;
        let y = bottom + AXIS_HEIGHT + (index / LEGEND_COLUMNS) as i32 * LEGEND_ROW_HEIGHT + 12;
        area.draw(&Rectangle::new([(x, y - 11), (x + 22, y + 11)], colour.filled()))?;
        label(area, &shortened(name, 38), (x + 32, y), 21, INK)?;
    }
    Ok(())
}

fn legible_on(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let brightness = 0.299 * f64::from(red) + 0.587 * f64::from(green) + 0.114 * f64::from(blue);
    if brightness > 150.0 { INK } else { WHITE }
}
