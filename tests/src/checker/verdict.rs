//! Compares what the ranks ended with to what MPI defines.

use super::{
    case::Case,
    fault::{Fault, Flaw},
    machine::Outcome,
    memory::paired,
    terms::{Term, Terms},
};
use colltune_algorithms::{Buffer, Region};
use colltune_tunefmt::Kind;
use std::{collections::HashSet, ops::Range};

pub fn check(case: &Case, outcome: &Outcome, commutative: bool) -> Result<(), Fault> {
    if case.kind == Kind::Barrier {
        let early = outcome.ranks_heard_of.iter().zip(0..).find(|&(&heard_of, _)| heard_of < case.ranks());
        return early.map_or(Ok(()), |(heard_of, rank)| Err(Flaw::EarlyExit.at(rank, heard_of)));
    }
    let mut approved = HashSet::new();
    let mut on_rank_0 = None;
    for ((expectations, memory), rank) in case.expectations().zip(&outcome.memories).zip(0..) {
        for expected in expectations {
            let (Range { start, end }, contributors) = (expected.output, expected.contributors);
            let region = Region { buffer: Buffer::Receive, offset: start, len: end - start };
            let runs = memory.read(region).ok_or_else(|| Flaw::UnwrittenBytes.at(rank, region))?;
            let mut input_offset = expected.input_offset;
            for run in &runs {
                if run.input_offset != input_offset {
                    return Err(Flaw::Misplaced.at(rank, (region, run)));
                }
                input_offset += run.len;
                if !outcome.terms.is_run(run.term, &contributors) && approved.insert((run.term, contributors.clone())) {
                    check_shuffled(&outcome.terms, run.term, &contributors, commutative)
                        .map_err(|(flaw, leaves)| flaw.at(rank, (region, leaves)))?;
                }
            }
            if case.kind == Kind::Allreduce {
                let reference = on_rank_0.get_or_insert_with(|| runs.clone());
                if let Some(pair) = paired(reference, &runs).iter().find(|(theirs, ours)| theirs.term != ours.term) {
                    return Err(Flaw::UnequalBracketing.at(rank, pair));
                }
            }
        }
    }
    Ok(())
}

/// Judges a term that is not simply `contributors` in order.
fn check_shuffled(
    terms: &Terms,
    term: Term,
    contributors: &Range<u32>,
    commutative: bool,
) -> Result<(), (Flaw, Vec<u32>)> {
    let leaves = terms.leaves(term, contributors.len() + 1);
    let mut sorted = leaves.clone();
    sorted.sort_unstable();
    let flaw = if !sorted.iter().all(|rank| contributors.contains(rank)) {
        Flaw::ForeignContribution
    } else if !sorted.is_sorted_by(|a, b| a < b) {
        Flaw::DoubledContribution
    } else if sorted.len() < contributors.len() {
        Flaw::LostContribution
    } else if !commutative {
        Flaw::WrongOrder
    } else {
        return Ok(());
    };
    Err((flaw, leaves))
}
