//! The contenders of each case, and their geometric means.

use crate::{
    bound,
    cases::Case,
    counts::Counts,
    race,
    times::{SELECTORS, Times},
};
use std::collections::BTreeMap;

/// The irregular collectives have rows of their own for blocks up to this size, from this many ranks, with several on a node.
const SHORT_BYTES: u64 = 64;
const LARGE_RANKS: u32 = 256;

pub const CONTENDERS: [&str; 6] = ["ompi", "mpich", "mvapich2", "impi", "colltune", "colltune-any"];

/// The seconds of each contender in one case.
#[derive(Clone, Copy)]
pub struct Standing {
    pub case: Case,
    pub selectors: [Option<f64>; 4],
    /// What a race picks with each selector as its host.
    pub raced: [Option<f64>; 4],
    /// The cost model's favourite.
    pub first_choice: Option<f64>,
    pub any: Option<f64>,
}

impl Standing {
    pub fn of(case: &Case, times: &Times) -> Self {
        let topology = case.layout.topology();
        let with_time = |preset| Some((preset, times.at_least(case, preset)?));
        let candidates: Vec<_> = case.candidates(&topology).into_iter().filter_map(with_time).collect();
        let selectors = SELECTORS.map(|selector| match case.counts {
            _ if case.simulates(selector) => times.seconds(case, selector),
            Counts::Sparse => times.seconds(case, "linear"),
            _ => Some(bound::of_unbundled_alltoallv(case)),
        });
        Self {
            case: *case,
            selectors,
            raced: selectors
                .map(|native| Some(geometric_mean(race::seconds(case, &topology, native?, &candidates).into_iter()))),
            first_choice: candidates.first().map(|&(_, seconds)| seconds),
            any: least(times.presets(case).map(|(_, seconds)| Some(seconds))),
        }
    }

    /// In the order of [`CONTENDERS`]. `colltune` has the best selector as its host.
    pub fn seconds(&self) -> [Option<f64>; 6] {
        let [ompi, mpich, mvapich2, impi] = self.selectors;
        [ompi, mpich, mvapich2, impi, self.best_selector().and_then(|best| self.raced[best]), self.any]
    }

    /// Its number among the selectors.
    pub fn best_selector(&self) -> Option<usize> {
        let best = least(self.selectors)?;
        self.selectors.iter().position(|&seconds| seconds == Some(best))
    }

    /// How many times as fast `colltune` is as a selector that is also its host.
    pub fn gain(&self, selector: usize) -> Option<f64> {
        Some(self.selectors[selector]? / self.raced[selector]?)
    }

    pub fn gain_over_best(&self) -> Option<f64> {
        self.gain(self.best_selector()?)
    }
}

fn least(times: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    times.into_iter().flatten().reduce(f64::min)
}

pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = ratios.fold((0.0, 0.0), |(sum, count), ratio| (sum + ratio.ln(), count + 1.0));
    (sum / count).exp()
}

/// The geometric mean of a ratio over the cases that have one.
pub fn mean_of(standings: &[Standing], ratio: impl Fn(&Standing) -> Option<f64>) -> f64 {
    geometric_mean(standings.iter().filter_map(ratio))
}

/// A Markdown table of gains: all cases, then by collective, by platform and by layout. The last two columns are over
/// the best selector, with no race.
pub fn table(standings: &[Standing]) -> String {
    let mut groups: BTreeMap<(u32, u32, String), Vec<Standing>> = BTreeMap::new();
    for standing in standings {
        let Case { layout, platform, .. } = standing.case;
        let shape = format!("{} nodes of {}", layout.nodes, layout.ranks_per_node());
        let mut keys = vec![(0, 0, "all".into()), (2, 0, standing.case.name()), (3, 0, platform.name().into())];
        if layout.is_held_out() {
            keys.extend([(1, 0, "held out".into()), (4, layout.ranks, shape + ", held out")]);
        } else {
            keys.push((4, layout.ranks, shape));
        }
        if standing.case.is_irregular()
            && standing.case.bytes <= SHORT_BYTES
            && layout.ranks >= LARGE_RANKS
            && layout.ranks > layout.nodes
        {
            keys.push((5, 0, format!("short {} on large nodes", standing.case.name())));
        }
        for key in keys {
            groups.entry(key).or_default().push(*standing);
        }
    }
    let selectors = SELECTORS.join(" | ");
    let mut text =
        format!("| Cases | Number | {selectors} | best selector | worst case | first choice | colltune-any |\n");
    text += &format!("|{}\n", " --- |".repeat(10));
    for ((.., name), group) in &groups {
        let each = [0, 1, 2, 3].map(|nth| mean_of(group, |standing| standing.gain(nth)));
        let each = each.map(|ratio| if ratio.is_nan() { "no time".into() } else { format!("{ratio:.2}") }).join(" | ");
        let best = mean_of(group, Standing::gain_over_best);
        let worst =
            least(group.iter().flat_map(|standing| [0, 1, 2, 3].map(|nth| standing.gain(nth)))).unwrap_or(f64::NAN);
        let over_best =
            |seconds: fn(&Standing) -> Option<f64>| mean_of(group, |it| Some(least(it.selectors)? / seconds(it)?));
        let (first, any) = (over_best(|standing| standing.first_choice), over_best(|standing| standing.any));
        text += &format!("| {name} | {} | {each} | {best:.2} | {worst:.2} | {first:.2} | {any:.2} |\n", group.len());
    }
    text
}
