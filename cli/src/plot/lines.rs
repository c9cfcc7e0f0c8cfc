//! A line chart against size, with both axes logarithmic and the legend beside it.

use super::canvas::*;
use crate::output::units;
use plotters::{
    coord::ranged1d::{DefaultFormatting, KeyPointHint},
    prelude::{
        ChartBuilder, Circle, Color, DrawingBackend, EmptyElement, LineSeries, PathElement, Polygon, RGBColor, Ranged,
        ShapeStyle, TRANSPARENT,
    },
};
use std::ops::Range;

pub struct Curve {
    /// `None` for a line that stays in the background and out of the legend.
    pub name: Option<String>,
    pub colour: RGBColor,
    /// Bytes and value. Without a size, the value holds across the chart.
    pub points: Vec<(Option<u64>, f64)>,
}

pub struct CurveChart {
    pub lines: Vec<Curve>,
    pub show_value: fn(f64) -> String,
    /// 0 for no legend.
    pub legend_width: u32,
}

impl CurveChart {
    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let sizes = LogAxis::of_sizes(points().filter_map(|point| point.0).map(position));
        let values = LogAxis::of_values(points().map(|point| point.1));
        let (has_sizes, span) = (points().any(|point| point.0.is_some()), sizes.range());
        let (plot, legend) = area.split_horizontally(area.dim_in_pixel().0 - self.legend_width);

        let mut builder = ChartBuilder::on(&plot);
        builder.margin(12).margin_left(MARGIN - 10).y_label_area_size(90).x_label_area_size(44);
        let mut chart = builder.build_cartesian_2d(sizes, values)?;
        chart
            .configure_mesh()
            .bold_line_style(RULING)
            .light_line_style(TRANSPARENT)
            .axis_style(FAINT_INK)
            .label_style(font(20, FAINT_INK))
            .x_label_formatter(&|&bytes| if has_sizes { units::bytes(bytes as u64) } else { "any size".into() })
            .y_label_formatter(&|&value| (self.show_value)(value))
            .draw()?;

        // Drawn from the last, so that the first in the legend lies on top.
        for (place, line) in self.lines.iter().enumerate().rev() {
            let path: Vec<(f64, f64)> = match line.points[..] {
                [(None, value)] => vec![(span.start, value), (span.end, value)],
                _ => line.points.iter().filter_map(|&(bytes, value)| Some((position(bytes?), value))).collect(),
            };
            let stroke = if line.name.is_some() { 3 } else { 1 };
            chart.draw_series(LineSeries::new(path.iter().copied(), line.colour.stroke_width(stroke)))?;
            if line.name.is_some() {
                let marker =
                    |&point| EmptyElement::at(point) + Polygon::new(marker_at((0, 0), place), line.colour.filled());
                chart.draw_series(path.iter().map(marker))?;
            } else if line.points.iter().all(|point| point.0.is_some()) {
                chart.draw_series(path.iter().map(|&point| Circle::new(point, 2, line.colour.filled())))?;
            }
        }
        if self.legend_width > 0 { self.draw_legend(&legend) } else { Ok(()) }
    }

    fn draw_legend<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let named = self.lines.iter().filter_map(|line| Some((line.name.clone()?, line.colour.stroke_width(4))));
        let unnamed = self.lines.iter().filter(|line| line.name.is_none()).count();
        let rest = (unnamed > 0).then(|| (units::count(unnamed, "other"), ShapeStyle::from(OTHER_COLOUR)));
        for (place, (name, style)) in named.chain(rest).enumerate() {
            let y = 24 + 31 * place as i32;
            area.draw(&PathElement::new([(0, y), (32, y)], style))?;
            if place + unnamed < self.lines.len() {
                area.draw(&Polygon::new(marker_at((16, y), place), style.color.filled()))?;
            }
            label(area, &shortened(&name, (self.legend_width as usize - 40) / 9), (36, y), 19, INK)?;
        }
        Ok(())
    }
}

/// The outline of a line's marker, which tells lines apart where colour does not.
fn marker_at((x, y): (i32, i32), place: usize) -> Vec<(i32, i32)> {
    const OUTLINES: [&[(i32, i32)]; 8] = [
        &[(-6, -3), (-3, -6), (3, -6), (6, -3), (6, 3), (3, 6), (-3, 6), (-6, 3)],
        &[(-6, -6), (6, -6), (6, 6), (-6, 6)],
        &[(0, -9), (8, 6), (-8, 6)],
        &[(0, -9), (8, 0), (0, 9), (-8, 0)],
        &[(0, 9), (8, -6), (-8, -6)],
        &[(-7, -8), (7, -8), (1, 0), (7, 8), (-7, 8), (-1, 0)],
        &[(9, 0), (-6, 8), (-6, -8)],
        &[(-9, 0), (6, 8), (6, -8)],
    ];
    OUTLINES[place % OUTLINES.len()].iter().map(|(right, down)| (x + right, y + down)).collect()
}

/// Size 0 takes the place of half a byte.
fn position(bytes: u64) -> f64 {
    (bytes as f64).max(0.5)
}

struct LogAxis {
    range: Range<f64>,
    ticks: Vec<f64>,
}

impl LogAxis {
    fn of_sizes(positions: impl Iterator<Item = f64>) -> Self {
        let (least, most) = extent(positions);
        let (first, last) = (least.log2().round() as i32, most.log2().round() as i32);
        let ticks = (first..=last).step_by((last - first) as usize / 5 + 1).map(|power| 2f64.powi(power)).collect();
        let padding = (most / least).powf(0.04).max(1.1);
        Self { range: least / padding..most * padding, ticks }
    }

    fn of_values(values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = extent(values);
        let padding = (most / least).powf(0.05).max(1.25);
        let range = least / padding..most * padding;
        let steps: &[f64] = match range.end / range.start {
            ..4.0 => &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
            ..20.0 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
            ..1000.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let decades = range.start.log10().floor() as i32..=range.end.log10() as i32;
        let ticks = decades.flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        Self { ticks: ticks.filter(|tick| range.contains(tick)).collect(), range }
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
}

impl Ranged for LogAxis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let fraction = (value / self.range.start).ln() / (self.range.end / self.range.start).ln();
        from + (fraction * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
