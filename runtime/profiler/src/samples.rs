//! Tells a blocking collective's transfer from its wait for late ranks, with no barrier: all ranks keep the times of the
//! same few calls, picked by their numbers, and compare them at the end. They also keep their longest calls, so that a
//! stall which held them all counts in full, and only once.

use colltune_tunefmt::Kind;
use serde::{Deserialize, Serialize};

const MOST_SAMPLES: usize = 127;
const MOST_STALLS: usize = 16;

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
    longest: Vec<Sample>,
    /// What a call must pass to join those.
    long_ns: u64,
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
        let Some([entry_ns, exit_ns]) = span else { return };
        if is_picked(self.calls, self.level) || exit_ns - entry_ns > self.long_ns {
            self.keep(entry_ns, exit_ns);
        }
    }

    #[cold]
    fn keep(&mut self, entry_ns: u64, exit_ns: u64) {
        let shortest_ns = exit_ns - entry_ns;
        let sample =
            Sample { number: self.calls, ranks: 1, last_entry_ns: entry_ns, last_exit_ns: exit_ns, shortest_ns };
        if is_picked(self.calls, self.level) {
            self.kept.push(sample);
        }
        while self.kept.len() > MOST_SAMPLES {
            self.level += 1;
            self.kept.retain(|sample| is_picked(sample.number, self.level));
        }
        if shortest_ns > self.long_ns {
            self.longest.push(sample);
        }
        if self.longest.len() > MOST_STALLS {
            let least = (0..self.longest.len()).min_by_key(|&at| self.longest[at].shortest_ns).unwrap_or(0);
            self.long_ns = self.longest.remove(least).shortest_ns;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        keep_common(&mut self.kept, &other.kept);
        keep_common(&mut self.longest, &other.longest);
    }

    /// The transfer in `calls` calls of one rank, where the samples of all `ranks` can tell it.
    pub fn transfer_ns(&self, kind: Kind, ranks: u32, calls: u64, has_one_clock: bool) -> Option<u64> {
        use Kind::*;
        let holds_all_ranks =
            matches!(kind, Allgather | Allgatherv | Allreduce | Alltoall | Barrier | ReduceScatterBlock);
        let is_whole = |sample: &&Sample| sample.ranks == ranks && (has_one_clock || holds_all_ranks);
        let transfer = |sample: &Sample| {
            if has_one_clock { sample.last_exit_ns - sample.last_entry_ns } else { sample.shortest_ns }
        };
        let sum = |(count, ns): (u64, u64), sample| (count + 1, ns + transfer(sample));
        let is_ordinary = |sample: &&Sample| self.longest.iter().all(|long| long.number != sample.number);
        let (stalls, stalled_ns) = self.longest.iter().filter(is_whole).fold((0, 0), sum);
        let (samples, sampled_ns) = self.kept.iter().filter(is_whole).filter(is_ordinary).fold((0, 0), sum);
        let others_ns = sampled_ns.checked_div(samples).unwrap_or(0).saturating_mul(calls.saturating_sub(stalls));
        (stalls + samples > 0).then_some(stalled_ns.saturating_add(others_ns))
    }
}

/// Both lists are in order of their numbers.
fn keep_common(ours: &mut Vec<Sample>, theirs: &[Sample]) {
    ours.retain_mut(|ours| {
        let Ok(at) = theirs.binary_search_by_key(&ours.number, |sample| sample.number) else { return false };
        let theirs = theirs[at];
        ours.ranks += theirs.ranks;
        ours.last_entry_ns = ours.last_entry_ns.max(theirs.last_entry_ns);
        ours.last_exit_ns = ours.last_exit_ns.max(theirs.last_exit_ns);
        ours.shortest_ns = ours.shortest_ns.min(theirs.shortest_ns);
        true
    });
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
        assert_eq!(early.transfer_ns(Kind::Bcast, 2, 100_000, true), None);
        early.merge(&late);
        let cases = [(Kind::Bcast, true), (Kind::Allreduce, false), (Kind::Bcast, false)];
        assert_eq!(
            cases.map(|(kind, one_clock)| early.transfer_ns(kind, 2, 100_000, one_clock)),
            [Some(30_000_000), Some(20_000_000), None]
        );
    }

    #[test]
    fn a_stall_in_one_transfer_counts_once_whichever_call_it_hits() {
        for stalled in 0..300 {
            let (mut samples, mut now) = (Samples::default(), 0);
            for call in 0..1000 {
                let ns = if call == stalled { 50_000_000 } else { 100 };
                samples.offer(Some([now, now + ns]));
                now += ns;
            }
            samples.merge(&samples.clone());
            assert_eq!(samples.transfer_ns(Kind::Allreduce, 2, 1000, true), Some(now), "call {stalled}");
        }
    }
}
