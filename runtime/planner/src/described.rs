//! A job that is only described, as the command knows it.

use crate::{
    decision::{CallTraits, Decision},
    knowledge::Knowledge,
    policy::Policy,
    situation::{Abilities, Latitude, Situation},
};
use colltune_algorithms::{Place, Topology};
use colltune_tunefmt::{CellKey, Query, Shape, TuningFile};

/// The cost model is asked about no more ranks than this.
const MOST_MODELLED_RANKS: u32 = 1 << 16;

/// Consecutive ranks fill the nodes, but leave one for each.
pub fn typical_topology(shape: Shape) -> Topology {
    let node = |rank: u32| (rank / shape.ranks_per_node.max(1)).max((shape.nodes + rank).saturating_sub(shape.ranks));
    Topology::new(
        (0..shape.ranks.min(MOST_MODELLED_RANKS)).map(|rank| Place { node: node(rank), ..Place::default() }).collect(),
    )
}

/// Its ranks can do all that any can, and form one communicator.
pub struct DescribedJob {
    policy: Policy,
    pub knowledge: Knowledge,
    topology: Topology,
}

impl DescribedJob {
    pub fn new(policy: Policy, file: &TuningFile, shape: Shape) -> Self {
        let topology = typical_topology(if policy.has_trials() { shape } else { Shape::one_node(1) });
        Self { policy, knowledge: Knowledge::new(file, shape), topology }
    }

    /// One that takes the file at its word: it neither borrows nor guesses.
    pub fn following(file: &TuningFile, shape: Shape) -> Self {
        Self::new(Policy { guards: false, borrows: false, ..Policy::default() }, file, shape)
    }

    pub fn situation(&self, key: CellKey) -> Situation<'_> {
        let Self { policy, knowledge, topology } = self;
        Situation { policy, knowledge, abilities: Abilities::ALL, topology, key, latitude: Latitude::Full }
    }

    pub fn decide(&self, query: &Query) -> Decision<'_> {
        self.situation(query.cell()).decide(&CallTraits::new(*query))
    }
}
