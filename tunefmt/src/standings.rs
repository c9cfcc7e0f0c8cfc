//! The one rule that picks a cell's winner from the times of its runs.

use crate::{
    Estimate, Evidence,
    contrast::{Contrast, recency, weighted_median},
};
use std::collections::{BTreeMap, BTreeSet};

/// The preset that calls the host MPI's own collective.
pub const NATIVE: &str = "native";
/// A preset that trails the best by no more than this ties with it ...
const TIE: f64 = 0.02;
/// ... and so does one that trails by this much, unless the best is shown to be faster.
const UNPROVEN_TIE: f64 = 0.05;

type TimesByPreset = BTreeMap<String, Evidence>;

pub(crate) struct Standings<'a> {
    /// The newest first.
    runs: Vec<&'a TimesByPreset>,
}

/// A preset's estimate in each run.
struct Entrant<'a> {
    name: &'a str,
    estimates: Vec<Option<Estimate>>,
}

impl<'a> Standings<'a> {
    pub fn new(runs: impl IntoIterator<Item = &'a TimesByPreset>) -> Self {
        Self { runs: runs.into_iter().collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.iter().flat_map(|run| run.values()).all(Evidence::is_empty)
    }

    pub fn contrast(&self, preset: &str, rival: &str) -> Option<Contrast> {
        let (preset, rival) = (self.entrant(preset), self.entrant(rival));
        preset.met(&rival).filter(Contrast::is_telling).or_else(|| preset.against(&rival, &self.entrants()))
    }

    /// The best of the allowed presets that are shown to beat `native`. Failing that it is `native`, if some challenger
    /// has lost and none is still promising, and otherwise nothing has been shown.
    pub fn winner(&self, mut allowed: impl FnMut(&str) -> bool) -> Option<&'a str> {
        let all = self.entrants();
        let native = all.iter().find(|entrant| entrant.name == NATIVE)?;
        let challengers = all.iter().filter(|entrant| entrant.name != NATIVE && allowed(entrant.name));
        let challengers = Vec::from_iter(challengers.filter_map(|each| Some((each, each.against(native, &all)?))));
        let ahead = Vec::from_iter(challengers.iter().filter(|each| each.1.is_faster()).map(|each| each.0));
        best_of(&ahead, &all).or_else(|| {
            let has_lost = challengers.iter().any(|(_, contrast)| contrast.is_telling());
            let is_open = challengers.iter().any(|(_, contrast)| contrast.seems_faster() && !contrast.is_telling());
            (has_lost && !is_open).then_some(NATIVE)
        })
    }

    /// All runs' times, each scaled so that its median is `native`'s typical time over the preset's pooled gain.
    pub fn on_one_footing(&self, winner: Option<&str>) -> TimesByPreset {
        let all = self.entrants();
        let [native, winner] = [Some(NATIVE), winner].map(|name| all.iter().find(|entrant| Some(entrant.name) == name));
        let over_native = |entrant: &Entrant| entrant.against(native?, &all);
        let winners_gain = winner.filter(|winner| winner.name != NATIVE).and_then(over_native);
        let pooled_log_ns = |entrant: &Entrant| {
            let own = over_native(entrant)?;
            // The winner was picked head to head, so that is how its rivals are placed.
            let log_gain = match (winner, winners_gain) {
                (Some(winner), Some(its)) if own.is_faster() => its.log_gain + entrant.against(winner, &all)?.log_gain,
                _ => own.log_gain,
            };
            Some(native?.typical_log_ns() - log_gain)
        };
        let scaled = |entrant: &Entrant| {
            let (log_ns, mut pooled) =
                (pooled_log_ns(entrant).unwrap_or(entrant.typical_log_ns()), Evidence::default());
            for (run, estimate) in self.runs.iter().zip(&entrant.estimates) {
                if let Some(estimate) = estimate {
                    pooled.merge_scaled(&run[entrant.name], (log_ns - estimate.log_ns).exp());
                }
            }
            (entrant.name.to_owned(), pooled)
        };
        all.iter().map(scaled).collect()
    }

    fn entrant<'n>(&self, name: &'n str) -> Entrant<'n> {
        Entrant { name, estimates: self.runs.iter().map(|run| run.get(name)?.estimate()).collect() }
    }

    fn entrants(&self) -> Vec<Entrant<'a>> {
        let names = BTreeSet::from_iter(self.runs.iter().flat_map(|&run| run.keys()));
        names.into_iter().map(|name| self.entrant(name)).collect()
    }
}

/// The plainest of those that tie with the one whose worst defeat is least. Doubt about a preset's own time counts
/// against it, so that a few lucky calls do not outrank many good ones.
fn best_of<'a>(ahead: &[&Entrant<'a>], all: &[Entrant]) -> Option<&'a str> {
    let mut defeats = vec![0.0f64; ahead.len()];
    for first in 0..ahead.len() {
        for second in 0..first {
            let lead = ahead[first].against(ahead[second], all).map_or(0.0, |contrast| contrast.log_gain);
            (defeats[first], defeats[second]) = (defeats[first].max(-lead), defeats[second].max(lead));
        }
    }
    let lags = Vec::from_iter(ahead.iter().zip(defeats).map(|(&entrant, defeat)| (entrant, defeat + entrant.doubt())));
    let &(best, least) = lags.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let ties = |&&(entrant, lag): &&(&Entrant, f64)| {
        let is_as_sure = entrant.doubt() <= best.doubt() + TIE;
        lag - least <= TIE
            || is_as_sure
                && lag - least <= UNPROVEN_TIE
                && !best.against(entrant, all).is_some_and(|contrast| contrast.is_faster())
    };
    lags.iter().filter(ties).map(|(entrant, _)| entrant.name).min_by_key(|name| intricacy(name))
}

/// Orders presets by what their transport asks of a machine, and then by how many parameters their names spell out.
fn intricacy(name: &str) -> impl Ord {
    let transport = ["shm-", "cma-", "rma-"].iter().position(|prefix| name.starts_with(prefix));
    (transport, name.split('-').count(), name.len(), name)
}

impl Entrant<'_> {
    /// From the runs that timed both.
    fn met(&self, rival: &Entrant) -> Option<Contrast> {
        let both = self.estimates.iter().zip(&rival.estimates).filter_map(|(ours, theirs)| ours.zip(*theirs));
        Contrast::pooled(&Vec::from_iter(both.map(|(ours, theirs)| Contrast::within_a_run(&ours, &theirs))))
    }

    /// The same. Where they met too seldom to tell, it goes by way of a third preset that met both more often.
    fn against(&self, rival: &Entrant, all: &[Entrant]) -> Option<Contrast> {
        let direct = self.met(rival);
        if self.estimates.len() == 1 || direct.is_some_and(|direct| direct.is_telling()) {
            return direct;
        }
        let links = all.iter().filter(|link| link.name != self.name && link.name != rival.name);
        let chains = links.filter_map(|link| Some(self.met(link)?.chained(&link.met(rival)?)));
        chains.chain(direct).max_by_key(|contrast| contrast.calls)
    }

    fn doubt(&self) -> f64 {
        self.estimates.iter().flatten().map(|estimate| estimate.error_above.powi(-2)).sum::<f64>().powf(-0.5)
    }

    fn typical_log_ns(&self) -> f64 {
        let logs = || self.estimates.iter().flatten().map(|estimate| estimate.log_ns);
        weighted_median(logs(), &recency(logs().count()))
    }
}
