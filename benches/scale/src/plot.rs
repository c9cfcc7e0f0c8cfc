//! Draws how many times as fast `colltune` is as each selector, by collective and size.

use crate::{
    platform::Platform,
    summary::{Standing, mean_of},
    times::SELECTORS,
};
use anyhow::Result;
use colltune_tunefmt::Kind::{self, *};
use plotters::{coord::Shift, prelude::*};
use std::{collections::BTreeSet, path::Path};

const KINDS: [Kind; 6] = [Allreduce, Bcast, Reduce, Allgather, ReduceScatter, Alltoall];
/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

/// Writes one file for each platform.
pub fn draw(standings: &[Standing], folder: &Path) -> Result<()> {
    for platform in Platform::ALL {
        let path = folder.join(format!("scale-{}.svg", platform.name()));
        let page = SVGBackend::new(&path, (1020, 620)).into_drawing_area();
        page.fill(&WHITE)?;
        let title = format!("Simulated {}: how many times as fast colltune is as each selector", platform.name());
        for (panel, kind) in page.titled(&title, ("sans-serif", 22))?.split_evenly((2, 3)).iter().zip(KINDS) {
            let mut shown = standings.to_vec();
            shown.retain(|standing| (standing.case.platform, standing.case.kind) == (platform, kind));
            draw_panel(panel, kind, &shown)?;
        }
        page.present()?;
    }
    Ok(())
}

/// Both axes are powers of two.
fn draw_panel(panel: &DrawingArea<SVGBackend, Shift>, kind: Kind, standings: &[Standing]) -> Result<()> {
    let mut chart = ChartBuilder::on(panel)
        .caption(kind.name(), ("sans-serif", 17))
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(32)
        .build_cartesian_2d(3..24, -1.0..5.0)?;
    chart
        .configure_mesh()
        .max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .x_labels(7)
        .y_labels(7)
        .x_desc(if matches!(kind, Allreduce | Bcast | Reduce) { "vector" } else { "block" })
        .x_label_formatter(&|power| format!("{} {}", 1 << (power % 10), ["B", "KiB", "MiB"][*power as usize / 10]))
        .y_label_formatter(&|power: &f64| power.exp2().to_string())
        .draw()?;
    let sizes: BTreeSet<u64> = standings.iter().map(|standing| standing.case.bytes).collect();
    for (nth, name) in SELECTORS.into_iter().chain(["best of each case"]).enumerate() {
        let style = COLOURS.get(nth).unwrap_or(&BLACK).stroke_width(2);
        let gain =
            |standing: &Standing| if nth < SELECTORS.len() { standing.gain(nth) } else { standing.gain_over_best() };
        let point = |&bytes: &u64| {
            let of_size = |standing: &Standing| gain(standing).filter(|_| standing.case.bytes == bytes);
            (bytes.max(1).ilog2() as i32, mean_of(standings, of_size).log2())
        };
        let points = sizes.iter().map(point).filter(|(_, ratio)| ratio.is_finite());
        let line = chart.draw_series(LineSeries::new(points, style))?;
        line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    if kind == KINDS[0] {
        chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).background_style(WHITE).draw()?;
    }
    Ok(())
}
