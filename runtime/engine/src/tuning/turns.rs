//! `colltune verify`: a lane's cells all switch together between the file and the host, in blocks of calls, and the
//! blocks are timed by the wall clock.
//!
//! Only a lane's own count of calls is the same on all its ranks, so each lane has blocks of its own. Lots decide the order
//! within each pair of blocks. Those of different lanes are independent, so their differences add up. The communicators of
//! one split share a key, and so switch in step.

use crate::key::scramble;
use crate::locks::lock;
use crate::peers::Peers;
use colltune_planner::constants::{CALLS_PER_STRETCH_CALL, LONGEST_STRETCH, SHORTEST_BLOCK};

#[derive(Default)]
pub struct Turns {
    /// The lane's numbers of calls at which the pair's second block begins, and at which the pair ends.
    middle: u64,
    end: u64,
    host_goes_first: bool,
    /// When the pair's two blocks began.
    began_ns: [u64; 2],
    /// Whether the file has a preset for any of the pair's calls. Otherwise it would only add noise.
    differs: bool,
}

impl Turns {
    /// For each call of the lane. Says whether it falls in a block of the host's.
    pub fn is_the_hosts(&mut self, peers: &Peers, has_preset: bool) -> bool {
        let (job, number) = (peers.job, peers.log.number);
        if number >= self.end {
            let now_ns = job.outside.now_ns();
            if self.differs && job.rank == 0 {
                let second_over_first =
                    (now_ns - self.began_ns[1]) as i64 - (self.began_ns[1] - self.began_ns[0]) as i64;
                lock(&job.results).blocks.add(if self.host_goes_first {
                    -second_over_first
                } else {
                    second_over_first
                });
            }
            *self = Self::pair_from(number, scramble(job.settings.policy.seed ^ peers.lineage.key.word()), now_ns);
        } else if number == self.middle {
            self.began_ns[1] = job.outside.now_ns();
        }
        self.differs |= has_preset;
        self.falls_to_the_host(number)
    }

    fn pair_from(number: u64, seed: u64, now_ns: u64) -> Self {
        let length = ((number as f64 / CALLS_PER_STRETCH_CALL) as u64).clamp(SHORTEST_BLOCK, LONGEST_STRETCH);
        Self {
            middle: number + length,
            end: number + 2 * length,
            host_goes_first: scramble(seed ^ number).is_multiple_of(2),
            began_ns: [now_ns; 2],
            differs: false,
        }
    }

    fn falls_to_the_host(&self, number: u64) -> bool {
        (number < self.middle) == self.host_goes_first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_has_half_of_each_pair_and_goes_first_in_about_half_of_them() {
        let pairs = std::iter::successors(Some(Turns::default()), |last| Some(Turns::pair_from(last.end, 7, 0)));
        let pairs = Vec::from_iter(pairs.take(401));
        for (last, pair) in pairs.iter().zip(&pairs[1..]) {
            let (hosts, files): (Vec<_>, Vec<_>) = (last.end..pair.end).partition(|&call| pair.falls_to_the_host(call));
            assert!(hosts.len() == files.len() && !hosts.is_empty(), "from call {}", last.end);
        }
        assert!((160..240).contains(&pairs.iter().filter(|pair| pair.host_goes_first).count()));
    }
}
