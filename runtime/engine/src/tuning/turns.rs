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
            let length = ((number as f64 / CALLS_PER_STRETCH_CALL) as u64).clamp(SHORTEST_BLOCK, LONGEST_STRETCH);
            let lot = scramble(scramble(job.settings.policy.seed ^ peers.lineage.key.word()) ^ number);
            *self = Self {
                middle: number + length,
                end: number + 2 * length,
                host_goes_first: lot.is_multiple_of(2),
                began_ns: [now_ns; 2],
                differs: false,
            };
        } else if number == self.middle {
            self.began_ns[1] = job.outside.now_ns();
        }
        self.differs |= has_preset;
        (number < self.middle) == self.host_goes_first
    }
}
