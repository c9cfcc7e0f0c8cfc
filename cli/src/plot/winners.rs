//! The map of winners: a row for each collective and shape, a column for each size class.

use super::{canvas::*, palette::preset_colours};
use crate::{output::units, selection::Series};
use colltune_tunefmt::{Cell, NATIVE, SizeClass};
use plotters::prelude::{DrawingBackend, RGBColor, Rectangle, WHITE};
use plotters::style::Color;
use std::collections::BTreeSet;

const ROW_HEIGHT: i32 = 50;
const LABEL_WIDTH: i32 = 560;
const AXIS_HEIGHT: i32 = 60;
const LEGEND_COLUMNS: usize = 4;
const LEGEND_ROW_HEIGHT: i32 = 34;

const UNDECIDED: &str = "undecided";

/// What stands for a winner in the map. A large map has more winners than there are distinct colours.
struct MapKey<'a> {
    name: &'a str,
    colour: RGBColor,
    /// Empty for `native` and for undecided cells.
    letters: String,
}

fn winner(cell: &Cell) -> &str {
    cell.winner.as_deref().unwrap_or(UNDECIDED)
}

fn legend<'a>(rows: &[&Series<'a>]) -> Vec<MapKey<'a>> {
    let mut names = BTreeSet::from_iter(rows.iter().flat_map(|row| &row.cells).map(|cell| winner(cell.1)));
    let plain = [(NATIVE, NATIVE_COLOUR), (UNDECIDED, RULING)].into_iter().filter(|(name, _)| names.remove(name));
    let plain = Vec::from_iter(plain.map(|(name, colour)| MapKey { name, colour, letters: String::new() }));
    let letters = |place: usize| char::from(b'A' + (place % 26) as u8).to_string().repeat(1 + place / 26);
    let keys = names.iter().zip(preset_colours(names.iter().copied())).enumerate();
    keys.map(|(place, (name, colour))| MapKey { name, colour, letters: letters(place) }).chain(plain).collect()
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

    let legend = legend(rows);
    for (top, row) in (0..).step_by(ROW_HEIGHT as usize).zip(rows) {
        let middle = top + ROW_HEIGHT / 2;
        label(area, &shortened(&series_label(row), 58), (MARGIN, middle), 21, INK)?;
        for (size, cell) in &row.cells {
            let (left, right) = match columns.binary_search(size) {
                Ok(column) if row.collective.kind.has_size() => (left_of(column), left_of(column + 1)),
                _ => (left_of(0), left_of(columns.len())),
            };
            let Some(&MapKey { colour, ref letters, .. }) = legend.iter().find(|key| key.name == winner(cell)) else {
                continue;
            };
            area.draw(&Rectangle::new([(left + 1, top + 1), (right - 2, top + ROW_HEIGHT - 2)], colour.filled()))?;
            centred(area, letters, ((left + right) / 2, middle - 11), 20, legible_on(colour))?;
            if let Some(gain) = cell.gain().filter(|_| cell.preset() != NATIVE && right - left >= 40) {
                let text = if gain < 9.95 { format!("{gain:.1}") } else { format!("{gain:.0}") };
                centred(area, &text, ((left + right) / 2, middle + 11), 20, legible_on(colour))?;
            }
        }
    }

    let bottom = rows.len() as i32 * ROW_HEIGHT;
    for (column, size) in columns.iter().enumerate().step_by((90 / width + 1) as usize) {
        centred(area, &units::bytes(size.min_bytes()), (left_of(column) + width / 2, bottom + 20), 20, FAINT_INK)?;
    }
    for (index, MapKey { name, colour, letters }) in legend.into_iter().enumerate() {
        let x = MARGIN + (index % LEGEND_COLUMNS) as i32 * (WIDTH as i32 - 2 * MARGIN) / LEGEND_COLUMNS as i32;
        let y = bottom + AXIS_HEIGHT + (index / LEGEND_COLUMNS) as i32 * LEGEND_ROW_HEIGHT + 12;
        area.draw(&Rectangle::new([(x, y - 13), (x + 26, y + 13)], colour.filled()))?;
        centred(area, &letters, (x + 13, y), 20, legible_on(colour))?;
        label(area, &shortened(name, 38), (x + 36, y), 21, INK)?;
    }
    Ok(())
}

fn legible_on(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let brightness = 0.299 * f64::from(red) + 0.587 * f64::from(green) + 0.114 * f64::from(blue);
    if brightness > 150.0 { INK } else { WHITE }
}
