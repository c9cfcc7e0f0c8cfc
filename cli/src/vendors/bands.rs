//! Turns a tuning file into what every vendor can say: for bands of rank counts, steps of size with an algorithm each.

use super::{export::ExportedRules, origin::Origin};
use crate::{output::units, selection::describe_shape};
use colltune_algorithms::{
    Preset, find,
    vendor::{Lookup, Vendor},
};
use colltune_planner::{DescribedJob, Ground};
use colltune_tunefmt::{Cell, Cells, Collective, NATIVE, Query, Rule, Shape, SizeClass, SizeScale, TuningFile};
use std::collections::{BTreeMap, BTreeSet};

/// Rules whose effect changes with every rank count are written out for each up to here, and in wider bands above.
const EXACT_RANKS: u32 = 128;
const LARGEST_POWER_OF_TWO: u32 = 24;
/// One algorithm for all sizes may be this much slower than `native` at some of them.
const TOLERATED_LOSS: f64 = 0.9;

/// What a vendor can express.
pub trait VendorFormat {
    type Algorithm: Clone + PartialEq;
    const VENDOR: Vendor;
    const MAX_SIZE: u64;

    /// Or why there is none, as words that follow the preset's name. Not asked about `native`.
    fn algorithm(&self, collective: Collective, preset: &Preset) -> Result<Self::Algorithm, String>;

    /// The algorithm of a rule that was imported from this vendor, or why it cannot be given back. `None` has it
    /// translated by its preset.
    fn kept_algorithm(&self, collective: Collective, origin: &Origin) -> Option<Result<Self::Algorithm, String>>;

    /// The vendor's measure of size, or `None` where ranks cannot safely choose by size.
    fn scale(&self, collective: Collective) -> Option<SizeScale>;

    fn no_counterpart() -> String {
        format!("has no counterpart in {}", Self::VENDOR)
    }
}

/// Bands, like their steps, ascend and leave no gap. The last is open-ended.
pub struct Band<A> {
    pub first_ranks: u32,
    pub last_ranks: Option<u32>,
    pub steps: Vec<SizeStep<A>>,
}

#[derive(PartialEq)]
pub struct SizeStep<A> {
    /// In the vendor's measure.
    pub first_size: u64,
    pub last_size: Option<u64>,
    /// `None` leaves the choice to the vendor.
    pub algorithm: Option<A>,
}

impl<A> Band<A> {
    pub fn chooses(&self) -> bool {
        self.steps.iter().any(|step| step.algorithm.is_some())
    }
}

pub fn algorithms<A>(bands: &[Band<A>]) -> impl Iterator<Item = &A> {
    bands.iter().flat_map(|band| &band.steps).filter_map(|step| step.algorithm.as_ref())
}

pub fn own_choice_everywhere<A>(bands: &[Band<A>]) -> bool {
    !bands.iter().any(Band::chooses)
}

pub struct BandMaker<'a, T> {
    file: &'a TuningFile,
    target: T,
    losses: BTreeSet<String>,
    chooses_anything: bool,
}

impl<'a, T: VendorFormat> BandMaker<'a, T> {
    pub fn new(file: &'a TuningFile, target: T) -> Self {
        Self { file, target, losses: BTreeSet::new(), chooses_anything: false }
    }

    /// The bands of each collective that the file speaks of.
    pub fn plan(&mut self) -> BTreeMap<Collective, Vec<Band<T::Algorithm>>> {
        let measured = self.file.cells.keys().map(|key| key.collective);
        let collectives: BTreeSet<_> = measured.chain(self.file.rules.iter().map(|rule| rule.collective)).collect();
        collectives.into_iter().map(|collective| (collective, self.bands(collective))).collect()
    }

    pub fn finish(self, switch_on: Vec<String>) -> ExportedRules {
        let mut losses = Vec::from_iter(self.losses);
        if !self.chooses_anything {
            losses.push(format!("nothing that {} has beat its own choice, so this export changes nothing", T::VENDOR));
        }
        ExportedRules { text: String::new(), switch_on, losses, cautions: Vec::new() }
    }

    pub fn lose(&mut self, collective: Collective, what: impl std::fmt::Display) {
        self.losses.insert(format!("{collective}: {what}"));
    }

    fn algorithm(&self, collective: Collective, name: &str) -> Result<T::Algorithm, String> {
        self.target.algorithm(collective, find(collective.kind, name).ok_or("is not a preset of this build")?)
    }

    fn bands(&mut self, collective: Collective) -> Vec<Band<T::Algorithm>> {
        let rules: Vec<&Rule> = self.file.rules.iter().filter(|rule| rule.collective == collective).collect();
        let mut measured = self.measured(collective);
        let mut bands: Vec<Band<_>> = Vec::new();
        for ranks in self.band_starts(collective, &rules, measured.keys().copied()) {
            let covering = rules.iter().filter(|rule| (rule.min_ranks..=rule.max_ranks).contains(&ranks));
            let (cells, rules) = (measured.remove(&ranks).unwrap_or_default(), covering.copied().cloned().collect());
            let steps = self.steps(collective, ranks, TuningFile { cells, rules, ..TuningFile::default() });
            if let Some(last) = bands.last_mut() {
                if last.steps == steps {
                    continue;
                }
                last.last_ranks = Some(ranks - 1);
            }
            bands.push(Band { first_ranks: ranks, last_ranks: None, steps });
        }
        self.chooses_anything |= !own_choice_everywhere(&bands);
        bands
    }

    /// For each rank count, the cells of its most called shape.
    fn measured(&mut self, collective: Collective) -> BTreeMap<u32, Cells> {
        let mut shapes = BTreeMap::<Shape, Cells>::new();
        for (key, cell) in self.file.cells.iter().filter(|(key, _)| key.collective == collective) {
            if !key.variant.is_plain() {
                self.lose(collective, format_args!("the cells for a user's operation or GPU memory are left out"));
                continue;
            }
            shapes.entry(key.shape).or_default().insert(*key, cell.clone());
        }
        let mut shapes = Vec::from_iter(shapes);
        shapes.sort_by_cached_key(|(_, cells)| std::cmp::Reverse(cells.values().map(Cell::calls).sum::<u64>()));
        let mut by_ranks = BTreeMap::new();
        for (shape, cells) in shapes {
            if by_ranks.contains_key(&shape.ranks) {
                let shape = describe_shape(shape);
                self.lose(
                    collective,
                    format_args!("{shape} gets the rules of a more called layout; choose with --nodes"),
                );
            }
            by_ranks.entry(shape.ranks).or_insert(cells);
        }
        by_ranks
    }

    /// The rank counts at which the answer may change.
    fn band_starts(
        &mut self,
        collective: Collective,
        rules: &[&Rule],
        measured: impl Iterator<Item = u32>,
    ) -> Vec<u32> {
        let mut spans: Vec<(u32, u32)> = measured.map(|ranks| (ranks, ranks)).collect();
        spans.extend(rules.iter().map(|rule| (rule.min_ranks, rule.max_ranks)));
        let powers = (0..=LARGEST_POWER_OF_TWO).map(|power| 1 << power);
        if rules.iter().any(|rule| rule.ranks_power_of_two.is_some()) {
            spans.extend(powers.clone().map(|ranks| (ranks, ranks)));
        }
        if let Some(scale) = self.target.scale(collective) {
            let converted =
                rules.iter().filter(|rule| needs_conversion(rule, scale) && rule.min_ranks < rule.max_ranks);
            if let Some(most_ranks) = converted.map(|rule| rule.max_ranks).max() {
                spans.extend((1..=EXACT_RANKS).chain(powers).map(|ranks| (ranks, ranks)));
                if most_ranks > EXACT_RANKS {
                    self.lose(
                        collective,
                        format_args!("above {EXACT_RANKS} ranks, sizes convert only within a factor of 2"),
                    );
                }
            }
        }
        let edges = spans.into_iter().flat_map(|(first, last)| [first, last.saturating_add(1)]);
        let starts: BTreeSet<u32> = edges.chain([1]).filter(|ranks| (1..i32::MAX as u32).contains(ranks)).collect();
        Vec::from_iter(starts)
    }

    /// `part` holds the cells and rules of one collective at one rank count.
    fn steps(&mut self, collective: Collective, ranks: u32, mut part: TuningFile) -> Vec<SizeStep<T::Algorithm>> {
        let shape = self.shape(collective, ranks, &part);
        let scale = self.target.scale(collective).filter(|_| collective.kind.has_size());
        let uniform = scale.is_none() && collective.kind.has_size();
        if uniform && !part.cells.is_empty() {
            let algorithm = self.best_at_all_sizes(collective, &part.cells);
            return vec![SizeStep { first_size: 0, last_size: None, algorithm }];
        }
        part.cells.values_mut().for_each(|cell| self.substitute(collective, cell));

        // Rules that are already in the vendor's measure keep their bounds, whatever the rank count.
        let mut scale = scale.unwrap_or_default();
        if part.cells.is_empty() && !part.rules.iter().any(|rule| needs_conversion(rule, scale)) {
            scale = SizeScale::AsIs;
            part.rules.iter_mut().for_each(|rule| rule.scale = scale);
        }
        let mut steps: Vec<SizeStep<_>> = Vec::new();
        let job = DescribedJob::following(&part, shape);
        for first_size in size_edges(&part, ranks, scale) {
            let query = Query::new(collective, shape, least_bytes(first_size, scale, ranks));
            let algorithm = self.choice(&job, &part, &query);
            if let Some(last) = steps.last_mut() {
                if last.algorithm == algorithm {
                    continue;
                }
                if first_size > T::MAX_SIZE {
                    // An imported bound at the limit stands for "and up".
                    if first_size - 1 > T::MAX_SIZE || algorithm.is_some() || !part.cells.is_empty() {
                        let (vendor, limit) = (T::VENDOR, T::MAX_SIZE);
                        self.lose(collective, format_args!("{vendor} tells no sizes above {limit} apart, so the choice does not change at {first_size}"));
                    }
                    continue;
                }
                last.last_size = Some(first_size - 1);
            }
            steps.push(SizeStep { first_size, last_size: None, algorithm });
        }
        if uniform && steps.len() > 1 {
            self.lose(
                collective,
                format_args!("{} cannot safely choose by size, so it keeps its own choice", T::VENDOR),
            );
            return vec![SizeStep { first_size: 0, last_size: None, algorithm: None }];
        }
        steps
    }

    /// The layout for which conditions on placement are answered.
    fn shape(&mut self, collective: Collective, ranks: u32, part: &TuningFile) -> Shape {
        let asks =
            |conditions: fn(&Rule) -> [Option<bool>; 3]| part.rules.iter().flat_map(conditions).any(|c| c.is_some());
        if asks(|rule| [rule.builtin_op, rule.commutative, rule.count_below_power_of_two]) {
            self.lose(
                collective,
                "rules on the operation and count are taken as for a built-in one with many elements",
            );
        }
        if asks(|rule| [rule.single_node, rule.one_rank_per_node, rule.ranks_per_node.map(|_| true)]) {
            self.lose(collective, "rules on how ranks lie on nodes are taken for one layout and apply to all");
        }
        let named = part.rules.iter().find_map(|rule| rule.ranks_per_node.filter(|&most| most > 0));
        let named = named.map(|most| Shape { ranks, nodes: ranks.div_ceil(most), ranks_per_node: most });
        part.cells.keys().next().map(|key| key.shape).or(named).unwrap_or(Shape::one_node(ranks))
    }

    /// Replaces a winner that the vendor lacks with the best measured preset that it has, `native` included.
    fn substitute(&mut self, collective: Collective, cell: &mut Cell) {
        let winner = cell.preset();
        if let (false, Err(reason)) = (winner == NATIVE, self.algorithm(collective, winner)) {
            let second = cell.pick(|name| self.algorithm(collective, name).is_ok()).unwrap_or(NATIVE).to_owned();
            let instead = if second == NATIVE { "its own choice" } else { &second };
            self.lose(collective, format_args!("{winner} {reason}; the best measured there is {instead}"));
            cell.winner = Some(second);
        }
    }

    fn choice(&mut self, job: &DescribedJob, part: &TuningFile, query: &Query) -> Option<T::Algorithm> {
        let decision = job.decide(query);
        // The job's own copy of the rule has lost its origin.
        let rule =
            part.rules.iter().find(|rule| rule.matches(query)).filter(|_| matches!(decision.ground, Ground::Rule(_)));
        let (collective, described) = (query.collective, rule.and_then(|rule| rule.origin.as_deref()));
        let origin = rule.and_then(Origin::of);
        let kept = origin.as_ref().and_then(|origin| self.target.kept_algorithm(collective, origin));
        let (name, reason) = match (kept, decision.named()) {
            (Some(Ok(algorithm)), _) => return Some(algorithm),
            (Some(Err(reason)), _) => (described?, reason),
            (None, NATIVE) => (described?, "has no preset to translate it by".into()),
            (None, preset) => match self.algorithm(collective, preset) {
                Ok(algorithm) => {
                    if origin.is_some_and(|origin| !matches!(origin.lookup(collective), Lookup::Same(_))) {
                        self.lose(
                            collective,
                            format_args!("{} is written as its nearest preset, {preset}", described?),
                        );
                    }
                    return Some(algorithm);
                }
                Err(reason) => (described.unwrap_or(preset), reason),
            },
        };
        self.lose(collective, format_args!("{name} {reason}"));
        None
    }

    /// The one algorithm with the best mean gain, among those measured at every size and never much slower than `native`.
    fn best_at_all_sizes(&mut self, collective: Collective, cells: &Cells) -> Option<T::Algorithm> {
        let winners: BTreeSet<String> = cells.values().map(|cell| self.substituted(collective, cell)).collect();
        let mean_gain = |name: &str| {
            let gain = |cell: &Cell| Some(cell.median_ns(NATIVE)?.max(1.0) / cell.median_ns(name)?.max(1.0));
            let gains = cells.values().map(|cell| gain(cell).filter(|&gain| gain >= TOLERATED_LOSS));
            units::geometric_mean(gains.collect::<Option<Vec<_>>>()?).filter(|&mean| mean > 1.0)
        };
        let best = if winners.len() == 1 {
            winners.first()
        } else {
            let scored = winners.iter().filter_map(|name| Some((name, mean_gain(name)?)));
            scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name)
        };
        let best = best.filter(|&name| name != NATIVE);
        if winners.iter().any(|name| name != NATIVE) {
            let taken = best.map_or("its own choice", String::as_str);
            self.lose(collective, format_args!("{} cannot safely choose by size, so {taken} serves all", T::VENDOR));
        }
        self.algorithm(collective, best?).ok()
    }

    fn substituted(&mut self, collective: Collective, cell: &Cell) -> String {
        let mut cell = cell.clone();
        self.substitute(collective, &mut cell);
        cell.preset().into()
    }
}

fn needs_conversion(rule: &Rule, scale: SizeScale) -> bool {
    rule.scale != scale && (rule.min_bytes > 0 || rule.max_bytes < u64::MAX)
}

/// The sizes, measured in `scale`, at which the answer may change.
fn size_edges(part: &TuningFile, ranks: u32, scale: SizeScale) -> BTreeSet<u64> {
    let classes = if part.cells.is_empty() { 0 } else { SizeClass::COUNT - 1 };
    let of_rules = part.rules.iter().flat_map(|rule| {
        let edges = [Some(rule.min_bytes), rule.max_bytes.checked_add(1)];
        edges.into_iter().flatten().map(|size| least_bytes(size, rule.scale, ranks))
    });
    let measure = |bytes: u64| match scale {
        SizeScale::AsIs => bytes,
        SizeScale::TimesRanks => bytes.saturating_mul(ranks.into()),
        SizeScale::OverRanks => bytes.div_ceil(ranks.into()),
    };
    (0..classes).map(|power| 1 << power).chain(of_rules).chain([0]).map(measure).collect()
}

/// The smallest call that measures at least `size` in `scale`.
fn least_bytes(size: u64, scale: SizeScale, ranks: u32) -> u64 {
    match scale {
        SizeScale::AsIs => size,
        SizeScale::TimesRanks => size.div_ceil(ranks.into()),
        SizeScale::OverRanks => size.saturating_mul(ranks.into()),
    }
}
