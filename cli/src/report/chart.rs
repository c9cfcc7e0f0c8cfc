//! A small line chart as SVG. Its title and legend are left to the page.

use crate::{output::units, plot::canvas};
use colltune_tunefmt::Date;
use plotters::prelude::{ChartBuilder, Circle, Color, IntoDrawingArea, LineSeries, SVGBackend, TRANSPARENT};
use std::ops::Range;

const PIXELS: (u32, u32) = (520, 260);
/// With more points than this, dots would merge.
const MOST_DOTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    Time,
    LogTime,
    Share,
    Count,
    Rank,
    /// Days since 1970.
    Day,
    /// Any number, such as core-hours.
    Amount,
}

pub struct ChartLine {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

pub struct Chart {
    pub title: &'static str,
    pub axes: (Axis, Axis),
    pub lines: Vec<ChartLine>,
}

impl Axis {
    fn place(self, value: f64) -> f64 {
        if self == Self::LogTime { value.max(1.0).log10() } else { value }
    }

    fn range(self, places: impl Iterator<Item = f64>) -> Range<f64> {
        let (least, most) = places.fold((f64::MAX, 0.0f64), |(least, most), at| (least.min(at), most.max(at)));
        match self {
            Self::LogTime => least.min(most).floor()..most.floor() + 1.0,
            Self::Share => 0.0..1.0,
            Self::Rank => -0.5..most + 0.5,
            Self::Day => least.min(most) - 1.0..most + 1.0,
            Self::Amount if least >= most && most == 0.0 => 0.0..1.0,
            Self::Amount => 1.05 * least.min(0.0)..1.05 * most,
            Self::Time | Self::Count => 0.0..1.05 * most.max(1.0),
        }
    }

    fn label(self, place: f64) -> String {
        let is_whole = (place - place.round()).abs() < 1e-6;
        match self {
            Self::Time if place == 0.0 => "0".into(),
            Self::Time => units::nanoseconds(place),
            Self::Share => format!("{:.0}%", 100.0 * place),
            Self::Amount => format!("{place:.2e}").parse::<f64>().unwrap_or(place).to_string(),
            _ if !is_whole => String::new(),
            Self::LogTime => units::nanoseconds(10f64.powf(place)),
            Self::Day => Date::from_days(place.round() as u64).day(),
            Self::Count => format!("{place:.0}"),
            Self::Rank => format!("rank {:.0}", place.abs()),
        }
    }
}

impl Chart {
    pub fn to_svg(&self) -> anyhow::Result<String> {
        let (across, up) = self.axes;
        let placed = |line: &ChartLine| line.points.iter().map(|&(x, y)| (across.place(x), up.place(y))).collect();
        let paths: Vec<Vec<(f64, f64)>> = self.lines.iter().map(placed).collect();
        let points = || paths.iter().flatten();
        let ranges = (across.range(points().map(|point| point.0)), up.range(points().map(|point| point.1)));
        let rulings = if up == Axis::LogTime { (ranges.1.end - ranges.1.start) as usize + 1 } else { 6 };

        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, PIXELS).into_drawing_area();
            let mut builder = ChartBuilder::on(&area);
            builder.margin(10).margin_right(26).y_label_area_size(58).x_label_area_size(22);
            let mut chart = builder.build_cartesian_2d(ranges.0, ranges.1)?;
            chart
                .configure_mesh()
                .x_labels(6)
                .y_labels(rulings)
                .disable_x_mesh()
                .bold_line_style(canvas::RULING)
                .light_line_style(TRANSPARENT)
                .set_all_tick_mark_size(0)
                .axis_style(canvas::FAINT_INK)
                .label_style(canvas::font(15, canvas::FAINT_INK))
                .x_label_formatter(&|&place| across.label(place))
                .y_label_formatter(&|&place| up.label(place))
                .draw()?;
            for (index, path) in paths.iter().enumerate().rev() {
                let colour = canvas::nth_colour(index);
                chart.draw_series(LineSeries::new(path.iter().copied(), colour.stroke_width(2)))?;
                if path.len() <= MOST_DOTS {
                    chart.draw_series(path.iter().map(|&point| Circle::new(point, 3, colour.filled())))?;
                }
            }
            area.present()?;
        }
        Ok(svg)
    }
}
