//! Tells a blocking collective's transfer from its wait for late ranks, with no barrier: all ranks keep the times of the
//! same few calls, picked by their numbers, and compare them at the end.

use colltune_tunefmt::Kind;
use serde::{Deserialize, Serialize};

const MOST_SAMPLES: usize = 127;

/// One call, over the ranks merged so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sample {
    number: u64,
    ranks: u32,
    last_entry_ns: u64,
    last_exit_ns: u64,
    shortest_ns: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Samples {
    calls: u64,
    /// One call in two to this power is kept.
    level: u32,
    /// In order of their numbers.
    kept: Vec<Sample>,
}

/// Scrambled, so that the picks do not fall into step with the program's loop.
#[inline]
fn is_picked(number: u64, level: u32) -> bool {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15) <= u64::MAX >> level
}

impl Samples {
    /// A call that is not recorded still takes its number, since other ranks may be recording.
    #[inline(always)]
    pub fn offer(&mut self, span: Option<[u64; 2]>) {
        self.calls += 1;
        if is_picked(self.calls, self.level)
            && let Some([entry_ns, exit_ns]) = span
        {
            self.keep(entry_ns, exit_ns);
        }
    }

    #[cold]
    fn keep(&mut self, entry_ns: u64, exit_ns: u64) {
        self.kept.push(Sample {
            number: self.calls,
            ranks: 1,
            last_entry_ns: entry_ns,
            last_exit_ns: exit_ns,
            shortest_ns: exit_ns - entry_ns,
        });
        while self.kept.len() > MOST_SAMPLES {
            self.level += 1;
            self.kept.retain(|sample| is_picked(sample.number, self.level));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.kept.retain_mut(|ours| {
            let Ok(at) = other.kept.binary_search_by_key(&ours.number, |sample| sample.number) else { return false };
            let theirs = other.kept[at];
            ours.ranks += theirs.ranks;
            ours.last_entry_ns = ours.last_entry_ns.max(theirs.last_entry_ns);
            ours.last_exit_ns = ours.last_exit_ns.max(theirs.last_exit_ns);
            ours.shortest_ns = ours.shortest_ns.min(theirs.shortest_ns);
            true
        });
    }

    /// The mean transfer of a call, where the samples of all `ranks` can tell it.
    pub fn transfer_ns(&self, kind: Kind, ranks: u32, has_one_clock: bool) -> Option<f64> {
        use Kind::*;
        let holds_all_ranks =
            matches!(kind, Allgather | Allgatherv | Allreduce | Alltoall | Barrier | ReduceScatterBlock);
        let whole = || self.kept.iter().filter(|sample| sample.ranks == ranks);
        let transfer = |sample: &Sample| {
            if has_one_clock { sample.last_exit_ns - sample.last_entry_ns } else { sample.shortest_ns }
        };
        let count = Some(whole().count()).filter(|&count| count > 0 && (has_one_clock || holds_all_ranks))?;
        Some(whole().map(transfer).sum::<u64>() as f64 / count as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_for_a_late_rank_is_no_part_of_the_transfer() {
        let [mut early, mut late] = [Samples::default(), Samples::default()];
        for start in (0..100_000).map(|call| call * 10_000) {
            early.offer(Some([start, start + 5_300]));
            late.offer(Some([start + 5_000, start + 5_200]));
        }
        assert!((32..=MOST_SAMPLES).contains(&early.kept.len()));
        assert_eq!(early.transfer_ns(Kind::Bcast, 2, true), None);
        early.merge(&late);
        let cases = [(Kind::Bcast, true), (Kind::Allreduce, false), (Kind::Bcast, false)];
        assert_eq!(
            cases.map(|(kind, one_clock)| early.transfer_ns(kind, 2, one_clock)),
            [Some(300.0), Some(200.0), None]
        );
    }
}
