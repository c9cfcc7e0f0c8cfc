//! Pictures of a tuning file.

pub(crate) mod canvas;
mod curves;
mod lines;
mod palette;
mod winners;

use crate::{output, selection::Series};
use canvas::{Area, Drawn, MARGIN, WIDTH, label};
use colltune_tunefmt::TuningFile;
use plotters::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum ChartKind {
    /// A map of each cell's winner
    Winners,
    /// The winner's gain over native, against size
    Gain,
    /// Each preset's time against size
    Times,
}

impl ChartKind {
    /// The most collectives and shapes that stay legible.
    fn capacity(self) -> usize {
        match self {
            Self::Winners => 96,
            Self::Gain | Self::Times => 16,
        }
    }
}

const HEADER_HEIGHT: u32 = 130;
const TITLE_HEIGHT: u32 = 80;

pub struct Page<'a> {
    file: &'a TuningFile,
    series: Vec<Series<'a>>,
    charts: Vec<ChartKind>,
}

impl<'a> Page<'a> {
    pub fn new(file: &'a TuningFile, wanted: &[ChartKind]) -> Self {
        let mut charts = Vec::new();
        for chart in wanted {
            if !charts.contains(chart) {
                charts.push(*chart);
            }
        }
        let mut series = Vec::new();
        for whole in Series::of(file) {
            // Counts of neighbours do not lie on the axis of sizes, so each class is drawn on its own.
            let length = if whole.collective.kind.is_neighborhood() { 1 } else { whole.cells.len() };
            series.extend(whole.cells.chunks(length).map(|cells| Series { cells: cells.into(), ..whole }));
        }
        let page = Self { file, series, charts };
        if let Some(shown) = page.charts.iter().map(|chart| chart.capacity()).min().filter(|&n| n < page.series.len()) {
            output::notice(format_args!(
                "some charts show only the {shown} most called of {} collectives and shapes; choose with \
                 --collective and --ranks",
                page.series.len()
            ));
        }
        page
    }

    pub fn to_svg(&self) -> anyhow::Result<Vec<u8>> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (WIDTH, self.height())).into_drawing_area())?;
        Ok(svg.into_bytes())
    }

    pub fn to_png(&self) -> anyhow::Result<Vec<u8>> {
        let height = self.height();
        let mut pixels = vec![0; 3 * WIDTH as usize * height as usize];
        self.draw(BitMapBackend::with_buffer(&mut pixels, (WIDTH, height)).into_drawing_area())?;
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, WIDTH, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(bytes)
    }

    /// The most called series that fit in a chart, in their usual order.
    fn shown(&self, chart: ChartKind) -> Vec<&Series<'a>> {
        let mut shown: Vec<_> = self.series.iter().collect();
        shown.sort_by_cached_key(|series| std::cmp::Reverse(series.cells.iter().map(|c| c.1.calls()).sum::<u64>()));
        shown.truncate(chart.capacity());
        shown.sort_by_key(|series| (series.collective, series.shape));
        shown
    }

    fn chart_height(&self, chart: ChartKind) -> u32 {
        match chart {
            ChartKind::Winners => winners::height(&self.shown(chart)),
            ChartKind::Gain => curves::gain_height(&self.shown(chart)),
            ChartKind::Times => curves::times_height(self.shown(chart).len()),
        }
    }

    fn height(&self) -> u32 {
        HEADER_HEIGHT + self.charts.iter().map(|&chart| TITLE_HEIGHT + self.chart_height(chart)).sum::<u32>()
    }

    fn draw<B: DrawingBackend>(&self, page: Area<B>) -> anyhow::Result<()> {
        canvas::load_font()?;
        self.draw_sections(&page).and_then(|()| page.present()).map_err(|error| anyhow::anyhow!("cannot draw: {error}"))
    }

    fn draw_sections<B: DrawingBackend>(&self, page: &Area<B>) -> Drawn<B> {
        page.fill(&WHITE)?;
        label(page, "MPI collectives tuned by colltune", (MARGIN, 50), 44, canvas::INK)?;
        label(page, &canvas::shortened(&self.file.platform.to_string(), 130), (MARGIN, 100), 26, canvas::FAINT_INK)?;
        let mut top = HEADER_HEIGHT;
        for &chart in &self.charts {
            let (shown, height) = (self.shown(chart), self.chart_height(chart));
            let mut title = String::from(match chart {
                ChartKind::Winners => "Winner of each size class, with its gain over native where that is known",
                ChartKind::Gain => "Gain of the winner over native, where it is known",
                ChartKind::Times => "Median time of each preset",
            });
            if shown.len() < self.series.len() {
                title += &format!(" (the {} most called of {})", shown.len(), self.series.len());
            }
            label(page, &title, (MARGIN, top as i32 + 45), 32, canvas::INK)?;
            let area = page.clone().shrink((0, top + TITLE_HEIGHT), (WIDTH, height));
            match chart {
                ChartKind::Winners => winners::draw(&area, &shown)?,
                ChartKind::Gain => curves::draw_gain(&area, &shown)?,
                ChartKind::Times => curves::draw_times(&area, &shown)?,
            }
            top += TITLE_HEIGHT + height;
        }
        Ok(())
    }
}
