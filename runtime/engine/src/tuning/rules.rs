//! The rules that come before a cell's plan: those of `I_MPI_ADJUST_<op>`, and those of the loaded file. They can tell
//! apart the calls of one cell.

use super::choice::Choice;
use crate::notice;
use crate::peers::Peers;
use colltune_algorithms::find;
use colltune_host::Reduction;
use colltune_planner::describe;
use colltune_tunefmt::{CellKey, Query, adjust, summary::Source};

pub struct Rules {
    key: CellKey,
    reads_file: bool,
    /// The last call that was looked up, and what it must run.
    latest: Option<(Query, Option<(Choice, Source)>)>,
}

impl Rules {
    /// `None` if no rule can concern the cell.
    pub fn of(peers: &Peers, key: CellKey, reads_file: bool) -> Option<Self> {
        let job = peers.job;
        let reads_file = reads_file && job.knowledge.has_rules(key);
        let is_forced = job.settings.adjustments.forced.iter().any(|rule| rule.collective == key.collective);
        if reads_file || is_forced { Some(Self { key, reads_file, latest: None }) } else { None }
    }

    pub fn ruling(&mut self, peers: &Peers, size: u64, reduction: Option<&Reduction>) -> Option<(Choice, Source)> {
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

    fn look_up(&self, peers: &Peers, query: &Query) -> Option<(Choice, Source)> {
        let (job, collective) = (peers.job, self.key.collective);
        let (preset, source) = match job.settings.adjustments.forced.iter().find(|rule| rule.matches(query)) {
            Some(rule) => (find(collective.kind, &rule.preset)?, Source::Forced),
            None if self.reads_file => (job.knowledge.rule(query)?, Source::Rule),
            None => return None,
        };
        let choice = Choice::of(job, &peers.group.topology, self.key, preset);
        // A lack of shared memory has had its notice.
        if choice.is_none() && source == Source::Forced && job.machine.has_shared_memory && job.rank == 0 {
            let variable = format!("{}{}", adjust::PREFIX, collective.to_string().to_uppercase());
            let problem = "cannot run on every communicator of this job, or needs more than COLLTUNE_SCRATCH_SIZE";
            notice::warn(format!("{variable}: {} {problem}; there native runs instead", preset.name));
        }
        let choice = choice.unwrap_or_else(|| Choice::native(collective.kind));
        if self.latest.is_none() && peers.group.rank == 0 {
            job.debug(5, || format!("{}: {} ({source:?})", describe(self.key), choice.preset.name));
        }
        Some((choice, source))
    }
}
