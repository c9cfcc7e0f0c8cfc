//! What every rank knows of the loaded file: the winners that the job may use, and a bounded digest of the evidence.

use colltune_algorithms::{Preset, PresetId, Transport, find, presets_for};
use colltune_tunefmt::{
    Cell, CellKey, Collective, Cores, Kind, NATIVE, Query, Rule, Shape, TuningFile, nearby_sizes, summary::Source,
};
use colltune_tuner::{Expectation, Experience, Forecast, Score, shape_distance};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Scores are kept for this many cells, those nearest to the job's shape, and for this many presets in each. That
/// bounds them to about 3 MiB.
const MOST_SCORED_CELLS: usize = 10_000;
const MOST_SCORES: usize = 14;

/// What a cell should run.
#[derive(Clone, Debug, PartialEq)]
pub struct Merit {
    /// The winner, then the next best, and `native` last. The first that can run in this job should.
    pub presets: Vec<&'static Preset>,
    pub source: Source,
    /// The cell whose evidence this is.
    pub lender: CellKey,
    /// The winner goes against its cell's evidence or has none, so someone has chosen it, and it holds with no checks.
    pub is_set_by_hand: bool,
}

/// What the files say of one cell. It is a tuple to be short on the wire.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct KnownCell(PackedKey, Authority, Vec<u16>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Authority {
    #[serde(rename = "h")]
    Hand,
    #[serde(rename = "f")]
    File,
    #[serde(rename = "s")]
    Store,
    #[serde(rename = "u")]
    Undecided,
}

/// A [`CellKey`] that sorts alike and is shorter on the wire.
type PackedKey = (u8, u8, u32, u32, u32, u8);

fn pack(CellKey { collective, variant, shape, size }: CellKey) -> PackedKey {
    (
        collective.index() as u8,
        variant.index() as u8,
        shape.ranks,
        shape.nodes,
        shape.ranks_per_node,
        size.index() as u8,
    )
}

/// World rank 0 makes it and sends it to the others. The default is that of a run with no file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Knowledge {
    /// Sorted by key.
    entries: Vec<KnownCell>,
    rules: Vec<Rule>,
    pub(crate) experience: Experience,
    may_run_one_sided: bool,
}

impl Knowledge {
    /// Keeps what a job of this shape may use, of a file whose cells all suit its cores.
    pub fn new(file: &TuningFile, job: Shape) -> Self {
        Self::of_cells(&file.cells.iter().collect(), &file.rules, job)
    }

    /// The same of any file.
    pub fn serving(file: &TuningFile, cores: Cores, job: Shape) -> Self {
        Self::of_cells(&file.cells_serving(cores), &file.rules, job)
    }

    fn of_cells(cells: &BTreeMap<&CellKey, &Cell>, rules: &[Rule], job: Shape) -> Self {
        let fits = |shape: Shape| {
            shape.ranks <= job.ranks && shape.nodes <= job.nodes && shape.ranks_per_node <= job.ranks_per_node
        };
        let usable = cells.iter().filter(|(key, _)| fits(key.shape));
        let mut entries: Vec<_> = usable.map(|(key, cell)| KnownCell::new(**key, cell)).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        let rules = rules.iter().filter(|rule| rule.min_ranks <= job.ranks);
        let rules: Vec<_> = rules.map(|rule| Rule { origin: None, ..rule.clone() }).collect();

        let winners = cells.iter().map(|(key, cell)| (key.collective.kind, cell.preset()));
        let mut named = winners.chain(rules.iter().map(|rule| (rule.collective.kind, rule.preset.as_str())));
        let may_run_one_sided = named.any(|(kind, name)| named_preset(kind, name).transport == Transport::OneSided);
        Self { entries, rules, experience: digest(cells, job), may_run_one_sided }
    }

    /// Whether it is that of a run with no file.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.rules.is_empty() && self.experience.is_empty()
    }

    /// Whether some run has met the cell, even if it showed nothing there.
    pub fn has_cell(&self, key: CellKey) -> bool {
        self.known(key).is_some()
    }

    /// Whether the cell's times, however few, put the preset behind `native`.
    pub(crate) fn has_lagged(&self, key: CellKey, preset: &Preset) -> bool {
        let scores = self.experience.scores(key);
        let median_ns = |of: &Preset| scores.iter().find(|score| score.preset == of.id.0).map(Score::median_ns);
        median_ns(preset).zip(median_ns(native(key.collective))).is_some_and(|(own, native)| own > native)
    }

    /// From the cell or the nearest size that has a winner, first in the user's files and then in the store.
    pub fn merit(&self, key: CellKey) -> Option<Merit> {
        let sizes = std::iter::once(key.size).chain(nearby_sizes(key.size));
        let near = sizes.map(|size| CellKey { size, ..key }).filter_map(|near| Some((near, self.known(near)?)));
        let decided = near.filter(|(_, known)| known.1 != Authority::Undecided);
        let (lender, KnownCell(_, authority, ids)) = decided.min_by_key(|(_, known)| known.1 == Authority::Store)?;
        Some(Merit {
            presets: ids.iter().map(|&id| preset(id)).chain([native(key.collective)]).collect(),
            source: if lender == key { Source::Winner } else { Source::Nearest },
            lender,
            is_set_by_hand: *authority == Authority::Hand,
        })
    }

    /// Whether [`Knowledge::rule`] may decide some call of the cell.
    pub fn has_rules(&self, key: CellKey) -> bool {
        self.rules.iter().any(|rule| rule.collective == key.collective) && !self.has_users_winner(key)
    }

    /// The first rule that matches, unless the user's files have a winner for the cell.
    pub(crate) fn rule(&self, query: &Query) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.matches(query)).filter(|_| !self.has_users_winner(query.cell()))
    }

    /// The presets that nearby cells have timed, the likeliest first.
    pub fn forecast(&self, key: CellKey) -> Vec<(&'static Preset, Expectation)> {
        let ranking = Forecast::new(&[&self.experience], key).ranking();
        ranking.into_iter().map(|(id, expected)| (preset(id), expected)).collect()
    }

    /// The rules that can match in this job, in their order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether the file can lead to a one-sided preset, which needs a window.
    pub fn may_run_one_sided(&self) -> bool {
        self.may_run_one_sided
    }

    fn known(&self, key: CellKey) -> Option<&KnownCell> {
        Some(&self.entries[self.entries.binary_search_by_key(&pack(key), |entry| entry.0).ok()?])
    }

    fn has_users_winner(&self, key: CellKey) -> bool {
        self.known(key).is_some_and(|known| matches!(known.1, Authority::Hand | Authority::File))
    }
}

impl KnownCell {
    /// Its presets are the winner and the others that beat `native`, without those that this build does not know.
    fn new(key: CellKey, cell: &Cell) -> Self {
        let Some(winner) = cell.winner.as_deref() else { return Self(pack(key), Authority::Undecided, Vec::new()) };
        let (ranking, native) = (cell.ranking(), cell.estimate(NATIVE));
        let ahead = ranking.iter().filter(|(_, times)| native.is_some_and(|native| times.is_faster_than(&native)));
        let ahead = ahead.map(|&(name, _)| name);
        let place = |preset| ranking.iter().position(|&(name, _)| name == preset);
        let follows_evidence = match winner {
            NATIVE => native.is_some() && ahead.clone().next().is_none(),
            _ => place(winner).is_some() && place(winner) < place(NATIVE),
        };
        let authority = match (cell.from_store, follows_evidence) {
            (true, _) => Authority::Store,
            (_, true) => Authority::File,
            _ => Authority::Hand,
        };
        let names = std::iter::once(winner).chain(ahead.filter(|&name| name != winner));
        let presets = names.take_while(|&name| name != NATIVE).filter_map(|name| find(key.collective.kind, name));
        Self(pack(key), authority, presets.map(|preset| preset.id.0).collect())
    }
}

pub(crate) fn native(collective: Collective) -> &'static Preset {
    &presets_for(collective.kind)[0]
}

pub(crate) fn preset(id: u16) -> &'static Preset {
    PresetId(id).preset().expect("all ranks run the same build")
}

/// A name that this build does not know means `native`.
fn named_preset(kind: Kind, name: &str) -> &'static Preset {
    find(kind, name).unwrap_or(&presets_for(kind)[0])
}

fn digest(cells: &BTreeMap<&CellKey, &Cell>, job: Shape) -> Experience {
    // A job's communicators lie on one node, or on some of its nodes.
    let distance = |shape: Shape| {
        let whole = if shape.nodes <= 1 { Shape::one_node(job.ranks_per_node) } else { job };
        shape_distance(whole, shape)
    };
    let timed = cells.iter().filter(|(_, cell)| !cell.evidence.is_empty());
    let mut cells: Vec<_> = timed.filter_map(|(&key, &cell)| Some((distance(key.shape)?, key, cell))).collect();
    cells.sort_by(|a, b| a.0.total_cmp(&b.0));
    cells.truncate(MOST_SCORED_CELLS);
    cells.sort_by_key(|&(_, key, _)| key);
    let mut experience = Experience::default();
    for (_, key, cell) in cells {
        experience.insert(*key, scores(key.collective.kind, cell));
    }
    experience
}

/// Those of `native` and of the fastest other presets.
fn scores(kind: Kind, cell: &Cell) -> Vec<Score> {
    let known = cell.evidence.iter().filter_map(|(name, evidence)| Score::new(find(kind, name)?.id.0, evidence));
    let mut scores: Vec<Score> = known.collect();
    if scores.len() > MOST_SCORES {
        let order = |score: &Score| if preset(score.preset).is_native() { 0.0 } else { score.median_ns() };
        scores.sort_by(|a, b| order(a).total_cmp(&order(b)));
        scores.truncate(MOST_SCORES);
    }
    scores
}
