//! The vendor's own algorithm behind an imported rule, with all its parameters. It is kept as the rule's `origin`, so
//! that an export to the same vendor gives it back, and one to another vendor can say what changed.

mod mpich_leaf;
mod open_mpi_choice;

pub use mpich_leaf::{MpichLeaf, TREE_TYPES, base_name};
pub use open_mpi_choice::OpenMpiChoice;

use colltune_algorithms::vendor::{Lookup, from_intel};
use colltune_tunefmt::{Collective, NATIVE, Rule, adjust};

pub enum Origin {
    Intel(u32),
    OpenMpi(OpenMpiChoice),
    Mpich(MpichLeaf),
}

impl Origin {
    /// None too if the rule's preset has been edited since.
    pub fn of(rule: &Rule) -> Option<Self> {
        let (text, collective) = (rule.origin.as_deref()?, rule.collective);
        let origin = match text.strip_prefix(&format!("{}=", adjust::variable_name(collective))) {
            Some(number) => Self::Intel(number.parse().ok()?),
            None if text.starts_with("MPIR_") => Self::Mpich(MpichLeaf::parse(collective, text)?),
            None => Self::OpenMpi(OpenMpiChoice::parse(collective.kind, text)?),
        };
        let preset = origin.lookup(collective).preset().map_or(NATIVE, |preset| preset.name);
        (preset == rule.preset).then_some(origin)
    }

    /// [`Lookup::Same`] only where the parameters are the same too.
    pub fn lookup(&self, collective: Collective) -> Lookup {
        match self {
            Self::Intel(number) => from_intel(collective, *number),
            Self::OpenMpi(choice) => choice.lookup(collective.kind),
            Self::Mpich(leaf) => leaf.lookup(collective.kind),
        }
    }
}
