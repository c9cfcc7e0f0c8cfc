//! Runs all ranks' schedules symbolically, under the strictest reading of the rules in `schedule.rs`.
//!
//! `rules` checks each schedule by itself. `machine` then runs them together with synchronous sends, on memory whose
//! bytes are terms over the ranks' inputs. Since no two steps of a round race, that one run stands for all. `verdict`
//! compares the outputs with what MPI defines, as `case` spells it out.

mod case;
mod fault;
mod graphs;
mod layouts;
mod machine;
mod memory;
mod rules;
mod terms;
mod verdict;

pub use case::Case;
pub use fault::{Fault, Flaw};
pub use graphs::Graph;
pub use layouts::Layout;

use colltune_algorithms::Schedule;

/// Checks one schedule for each rank. Operands may meet in any order only if `commutative`.
pub fn check(case: &Case, schedules: &[Schedule], commutative: bool) -> Result<(), Fault> {
    assert_eq!(schedules.len(), case.ranks() as usize);
    for (schedule, rank) in schedules.iter().zip(0..) {
        rules::check(case, rank, schedule)?;
    }
    verdict::check(case, &machine::run(case, schedules)?, commutative)
}
