//! The rules that come before a cell's plan: those of `I_MPI_ADJUST_<op>`, and those of the loaded file. They can tell
//! apart the calls of one cell.

use super::choice::BoundPreset;
use crate::notice;
use crate::peers::Peers;
use colltune_algorithms::find;
use colltune_host::Reduction;
use colltune_planner::describe;
use colltune_tunefmt::{CellKey, Query, Rule, adjust, summary::Source};

pub struct Rules {
    key: CellKey,
    reads_file: bool,
    /// The last call that was looked up, and what it must run.
    latest: Option<(Query, Option<(BoundPreset, Source)>)>,
}

impl Rules {
    /// `None` if no rule can concern the cell.
    pub fn of(peers: &Peers, key: CellKey, reads_file: bool) -> Option<Self> {
        let job = peers.job;
        let reads_file = reads_file && job.knowledge.has_rules(key);
        let is_forced = job.settings.adjustments.forced.iter().any(|rule| rule.collective == key.collective);
        if reads_file || is_forced { Some(Self { key, reads_file, latest: None }) } else { None }
    }

    /// Whether the rules make the same of all the cell's calls.
    pub fn are_uniform(&self, peers: &Peers) -> bool {
        let (job, CellKey { collective, shape, size, .. }) = (peers.job, self.key);
        let [least, most] = [size.min_bytes(), size.max_bytes()].map(|bytes| Query::new(collective, shape, bytes));
        let in_file = if self.reads_file { job.knowledge.rules() } else { &[] };
        for rule in job.settings.adjustments.forced.iter().chain(in_file).filter(|rule| rule.collective == collective) {
            let tells_operations_apart =
                rule.builtin_op.is_some() || rule.commutative.is_some() || rule.count_below_power_of_two.is_some();
            let is_divided_by = |rule: Rule| rule.matches(&least) != rule.matches(&most);
            if tells_operations_apart && collective.kind.reduces()
                || is_divided_by(Rule { min_bytes: 0, ..rule.clone() })
                || is_divided_by(Rule { max_bytes: u64::MAX, ..rule.clone() })
            {
                return false;
            }
            if rule.matches(&least) {
                break;
            }
        }
        true
    }

    pub fn ruling(&mut self, peers: &Peers, size: u64, reduction: Option<&Reduction>) -> Option<(BoundPreset, Source)> {
        let CellKey { collective, shape, .. } = self.key;
        let query = Query {
            count: reduction.and_then(|reduction| size.checked_div(reduction.unit())),
            builtin_op: reduction.is_none_or(|reduction| reduction.is_builtin()),
            commutative: reduction.is_none_or(|reduction| reduction.is_commutative()),
            ..Query::new(collective, shape, peers.lineage.class_amount(collective.kind, size))
        };
        match self.latest {
            Some((latest, ruling)) if latest == query => ruling,
            _ => {
                let ruling = self.look_up(peers, &query);
                self.latest = Some((query, ruling));
                ruling
            }
        }
    }

    fn look_up(&self, peers: &Peers, query: &Query) -> Option<(BoundPreset, Source)> {
        let (job, collective) = (peers.job, self.key.collective);
        let (preset, source) = match job.settings.adjustments.forced.iter().find(|rule| rule.matches(query)) {
            Some(rule) => (find(collective.kind, &rule.preset)?, Source::Forced),
            None if self.reads_file => (job.knowledge.rule(query)?, Source::Rule),
            None => return None,
        };
        let choice = BoundPreset::of(job, &peers.group.topology, self.key, preset);
        // A lack of shared memory has had its notice.
        if choice.is_none() && source == Source::Forced && job.machine.has_shared_memory && job.rank == 0 {
            let variable = format!("{}{}", adjust::PREFIX, collective.to_string().to_uppercase());
            let problem = "cannot run on every communicator of this job, or needs more than COLLTUNE_SCRATCH_SIZE";
            notice::warn(format!("{variable}: {} {problem}; there native runs instead", preset.name));
        }
        let choice = choice.unwrap_or_else(|| BoundPreset::native(collective.kind));
        if self.latest.is_none() && peers.group.rank == 0 {
            job.debug(5, || format!("{}: {} ({source:?})", describe(self.key), choice.preset.name));
        }
        Some((choice, source))
    }
}
