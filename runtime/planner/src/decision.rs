//! The one decision: which preset a call runs until a plan says otherwise. The library and the command both ask here.

use crate::{
    guess::likeliest,
    policy::{PlanningMode, Reproducibility},
    situation::{Latitude, Situation},
};
use colltune_algorithms::{Preset, Transport, find};
use colltune_tunefmt::{CellKey, Query, Rule, summary::Source};

/// What all ranks know of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallTraits {
    pub query: Query,
    /// Whether the order of the operands may show in the result, as in a floating-point sum.
    pub rounds: bool,
    /// Whether the host's other collectives can be trusted with the operation and the size.
    pub can_be_composed: bool,
}

impl CallTraits {
    pub const fn new(query: Query) -> Self {
        Self { query, rounds: false, can_be_composed: query.builtin_op && query.bytes <= i32::MAX as u64 }
    }

    #[inline(always)]
    pub fn allows(&self, preset: &Preset) -> bool {
        match preset.transport {
            Transport::Native => true,
            Transport::Composition(_) => self.can_be_composed,
            _ => self.query.commutative || !preset.commutative_only,
        }
    }
}

/// The step of precedence that has decided, from the strongest down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground<'a> {
    /// `I_MPI_CBWR`, an info key or the communicator's topology.
    LeftToHost,
    /// This variable names one of the host's algorithms.
    Pinned(&'a str),
    Forced(&'a Rule),
    /// One of the file's.
    Rule(&'a Rule),
    /// The file's evidence, which is this cell's. A winner that was set by hand has none, and so holds with no checks.
    Evidence {
        source: Source,
        lender: CellKey,
        is_set_by_hand: bool,
    },
    CostModel,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision<'a> {
    pub preset: &'static Preset,
    pub ground: Ground<'a>,
    /// What the ground names, if that cannot run the call.
    pub passed_over: Option<&'a str>,
}

impl<'a> Decision<'a> {
    /// What the ground names, whether or not it can run.
    pub fn named(&self) -> &'a str {
        self.passed_over.unwrap_or(self.preset.name)
    }

    pub fn source(&self) -> Source {
        match self.ground {
            Ground::Forced(_) => Source::Forced,
            Ground::Rule(_) => Source::Rule,
            Ground::Evidence { source, .. } => source,
            Ground::CostModel => Source::CostModel,
            Ground::LeftToHost | Ground::Pinned(_) | Ground::Nothing => Source::None,
        }
    }
}

impl<'a> Situation<'a> {
    /// Equal arguments give the same result on any processor.
    pub fn decide(&self, call: &CallTraits) -> Decision<'a> {
        let decision = self.ruling(&call.query).unwrap_or_else(|| self.first_choice(call.rounds));
        if call.allows(decision.preset) {
            return decision;
        }
        Decision { preset: self.native(), passed_over: Some(decision.preset.name), ..decision }
    }

    /// What holds for a call whatever the cell's plans say.
    pub fn ruling(&self, query: &Query) -> Option<Decision<'a>> {
        let is_strict = self.kind().reduces() && self.policy.reproducibility == Reproducibility::Strict;
        if is_strict || self.latitude == Latitude::HostOnly {
            return Some(self.by_host(Ground::LeftToHost));
        }
        if let Some(rule) = self.policy.forced.iter().find(|rule| rule.matches(query)) {
            return Some(self.by_name(&rule.preset, Ground::Forced(rule)));
        }
        if let Some(variable) = self.policy.pinned.get(&query.collective) {
            return Some(self.by_host(Ground::Pinned(variable)));
        }
        if self.mode() == PlanningMode::Stored { self.by_the_files_rules(query) } else { None }
    }

    /// Whether [`Situation::ruling`] makes the same of all the cell's calls.
    pub fn is_ruled_alike(&self) -> bool {
        let CellKey { collective, shape, size, .. } = self.key;
        let [least, most] = [size.min_bytes(), size.max_bytes()].map(|bytes| Query::new(collective, shape, bytes));
        let reads_file = self.mode() == PlanningMode::Stored && self.knowledge.has_rules(self.key);
        let in_file = if reads_file { self.knowledge.rules() } else { &[] };
        for rule in self.policy.forced.iter().chain(in_file).filter(|rule| rule.collective == collective) {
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

    /// What the cell starts on, in the calls that have no ruling. It does not depend on which of them comes first.
    pub fn first_choice(&self, rounds: bool) -> Decision<'a> {
        let (key, mode) = (self.key, self.mode());
        let least = Query::new(key.collective, key.shape, key.size.min_bytes());
        if mode != PlanningMode::Stored
            && let Some(ruled) = self.by_the_files_rules(&Query { builtin_op: !key.variant.user_operation, ..least })
        {
            return ruled;
        }
        let may_change = match mode {
            PlanningMode::Stored => self.has_trials() && self.can_exchange() && !(rounds && self.keeps_sums()),
            PlanningMode::Tuning => true,
            PlanningMode::Verify => self.can_exchange() && !self.kind().reduces(),
        };
        let borrowed = || self.knowledge.borrowed(key, may_change).filter(|_| self.policy.borrows);
        if let Some(merit) = self.knowledge.merit(key).or_else(borrowed) {
            let preset = merit.presets.iter().copied().find(|preset| self.admits(preset)).unwrap_or(self.native());
            let ground =
                Ground::Evidence { source: merit.source, lender: merit.lender, is_set_by_hand: merit.is_set_by_hand };
            let passed_over = merit.presets.first().filter(|&&first| first != preset).map(|first| first.name);
            return Decision { preset, ground, passed_over };
        }
        // A cell that a run has met but not decided starts as it did in that run.
        let may_guess = mode == PlanningMode::Tuning || self.has_trials() && self.knowledge.has_cell(key);
        // The cost model knows nothing of the copies to and from a GPU.
        let guess = (may_guess && !key.variant.gpu_memory).then(|| likeliest(self)).flatten();
        match guess.filter(|&preset| self.can_exchange() || !self.knowledge.has_lagged(key, preset)) {
            Some(preset) => Decision { preset, ground: Ground::CostModel, passed_over: None },
            None => self.by_host(Ground::Nothing),
        }
    }

    fn by_the_files_rules(&self, query: &Query) -> Option<Decision<'a>> {
        // Rules are written for ordinary memory.
        let rule = self.knowledge.rule(query).filter(|_| !self.key.variant.gpu_memory)?;
        let decision = self.by_name(&rule.preset, Ground::Rule(rule));
        let is_left_out = !self.admits(decision.preset);
        Some(if is_left_out {
            Decision { passed_over: Some(&rule.preset), ..self.by_host(decision.ground) }
        } else {
            decision
        })
    }

    fn by_name(&self, name: &'a str, ground: Ground<'a>) -> Decision<'a> {
        match find(self.kind(), name).filter(|preset| self.transport_of(preset).is_ok()) {
            Some(preset) => Decision { preset, ground, passed_over: None },
            None => Decision { passed_over: Some(name), ..self.by_host(ground) },
        }
    }

    fn by_host(&self, ground: Ground<'a>) -> Decision<'a> {
        Decision { preset: self.native(), ground, passed_over: None }
    }
}
