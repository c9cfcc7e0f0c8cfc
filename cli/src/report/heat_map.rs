//! Who sends to whom, as a grid of at most 64 by 64 blocks of ranks.

use super::words::rank_range;
use crate::output::units;
use colltune_tunefmt::profile::{Flow, Profile, ranks_per_block};
use serde::Serialize;

const SIDE: u32 = 448;
const MARGIN: u32 = 64;
const MOST_LABELS: u32 = 8;
/// The shades span this many powers of ten below the busiest pair, so that a halo shows beside a transpose.
const DECADES: u32 = 4;

#[derive(Clone, Serialize)]
pub struct HeatMap {
    #[serde(skip)]
    ranks: u32,
    pub ranks_per_block: u32,
    /// Sums over the ranks of each block, the most bytes first.
    pub flows: Vec<Flow>,
}

impl HeatMap {
    pub fn of(profile: &Profile) -> Self {
        let ranks = profile.shape.ranks;
        let mut flows = Vec::from_iter(profile.flows.iter().copied().filter(|flow| flow.from.max(flow.to) < ranks));
        flows.sort_by_key(|flow| std::cmp::Reverse((flow.bytes, flow.messages)));
        Self { ranks, ranks_per_block: ranks_per_block(ranks), flows }
    }

    pub fn block_name(&self, first: u32) -> String {
        rank_range(first, first.saturating_add(self.ranks_per_block).min(self.ranks) - 1)
    }

    pub fn to_svg(&self) -> String {
        let blocks = self.ranks.div_ceil(self.ranks_per_block).max(1);
        let (step, most) = (SIDE / blocks, self.flows.first().map_or(1, |flow| flow.bytes.max(1)));
        let (side, place) = (step * blocks, |rank: u32| MARGIN + rank / self.ranks_per_block * step);
        let text = |x: u32, y: u32, anchor: &str, words: &str| {
            format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
        };
        let square = |x: u32, y: u32, side: u32, bytes: u64, tip: &str| {
            let depth = (1.0 + (bytes.max(1) as f64 / most as f64).log10() / f64::from(DECADES)).max(0.0);
            let fill = format!("hsl(206,72%,{:.0}%)", 88.0 - 68.0 * depth);
            format!(r#"<rect x="{x}" y="{y}" width="{side}" height="{side}" fill="{fill}"><title>{tip}</title></rect>"#)
        };
        let mut svg =
            format!(r#"<svg class="map" viewBox="0 0 {} {}" font-size="13">"#, MARGIN + side + 130, MARGIN + side + 8);
        svg +=
            &format!(r##"<rect x="{MARGIN}" y="{MARGIN}" width="{side}" height="{side}" fill="#fff" stroke="#999"/>"##);
        svg +=
            &(text(MARGIN + side / 2, MARGIN - 32, "middle", "to rank") + &text(MARGIN - 8, MARGIN - 8, "end", "from"));
        for block in (0..blocks).step_by(blocks.div_ceil(MOST_LABELS) as usize) {
            let (middle, rank) = (MARGIN + block * step + step / 2, (block * self.ranks_per_block).to_string());
            svg += &(text(middle, MARGIN - 8, "middle", &rank) + &text(MARGIN - 8, middle + 4, "end", &rank));
        }
        for flow in &self.flows {
            let (from, to, messages) =
                (self.block_name(flow.from), self.block_name(flow.to), units::count(flow.messages, "message"));
            let tip = format!("{from} to {to}: {} in {messages}", units::bytes(flow.bytes));
            svg += &square(place(flow.to), place(flow.from), step, flow.bytes, &tip);
        }
        for (decade, bytes) in
            (0..=DECADES).map(|decade| (decade, most / 10u64.pow(decade))).filter(|&(_, bytes)| bytes > 0)
        {
            let (x, y) = (MARGIN + side + 20, MARGIN + 24 * decade);
            svg += &(square(x, y, 18, bytes, "") + &text(x + 26, y + 14, "start", &units::bytes(bytes)));
        }
        svg + "</svg>"
    }
}
