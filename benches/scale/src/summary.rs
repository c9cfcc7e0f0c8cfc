//! The contenders of each case, and their geometric means.

use crate::{
    cases::Case,
    times::{SELECTORS, Times},
};
use std::collections::BTreeMap;

pub const CONTENDERS: [&str; 6] = ["ompi", "mpich", "mvapich2", "impi", "colltune", "colltune-any"];

/// The seconds of each contender in one case.
#[derive(Clone, Copy)]
pub struct Standing {
    pub case: Case,
    pub selectors: [Option<f64>; 4],
    pub candidates: Option<f64>,
    pub any: Option<f64>,
}

impl Standing {
    pub fn of(case: &Case, times: &Times) -> Self {
        let candidates = case.candidates(&case.layout.topology());
        Self {
            case: *case,
            selectors: SELECTORS.map(|selector| times.seconds(case, selector)),
            candidates: least(candidates.iter().map(|preset| times.seconds(case, preset.name))),
            any: least(times.presets(case).map(|(_, seconds)| Some(seconds))),
        }
    }

    /// In the order of [`CONTENDERS`].
    pub fn seconds(&self) -> [Option<f64>; 6] {
        let [ompi, mpich, mvapich2, impi] = self.selectors;
        [ompi, mpich, mvapich2, impi, self.candidates, self.any]
    }

    pub fn best_selector(&self) -> Option<f64> {
        least(self.selectors)
    }
}

fn least(times: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    times.into_iter().flatten().reduce(f64::min)
}

pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = ratios.fold((0.0, 0.0), |(sum, count), ratio| (sum + ratio.ln(), count + 1.0));
    (sum / count).exp()
}

/// How many times as fast `colltune` is as a rival.
pub fn speed_up(standings: &[Standing], rival: impl Fn(&Standing) -> Option<f64>) -> f64 {
    geometric_mean(standings.iter().filter_map(|standing| Some(rival(standing)? / standing.candidates?)))
}

/// A Markdown table: all cases, then by collective, by platform and by layout.
pub fn table(standings: &[Standing]) -> String {
    let mut groups: BTreeMap<(u32, u32, String), Vec<Standing>> = BTreeMap::new();
    for standing in standings {
        let Case { layout, platform, kind, .. } = standing.case;
        let shape = format!("{} nodes of {}", layout.nodes, layout.ranks_per_node());
        let mut keys = vec![(0, 0, "all".into()), (2, 0, kind.name().into()), (3, 0, platform.name().into())];
        if layout.is_held_out() {
            keys.extend([(1, 0, "held out".into()), (4, layout.ranks, shape + ", held out")]);
        } else {
            keys.push((4, layout.ranks, shape));
        }
        for key in keys {
            groups.entry(key).or_default().push(*standing);
        }
    }
    let mut text = format!("| Cases | Number | {} | best selector | colltune-any |\n", SELECTORS.join(" | "));
    text += "| --- | --- | --- | --- | --- | --- | --- | --- |\n";
    for ((.., name), group) in &groups {
        let each = [0, 1, 2, 3].map(|nth| speed_up(group, |standing| standing.selectors[nth]));
        let each = each.map(|ratio| if ratio.is_nan() { "no time".into() } else { format!("{ratio:.2}") });
        let (best, any) = (speed_up(group, Standing::best_selector), speed_up(group, |standing| standing.any));
        text += &format!("| {name} | {} | {} | {best:.2} | {any:.3} |\n", group.len(), each.join(" | "));
    }
    text
}
