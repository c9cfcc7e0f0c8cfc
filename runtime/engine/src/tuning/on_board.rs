//! The exchange within a node. Each rank posts its readings on the board and carries on. Rank 0 publishes the plan once it
//! has seen them all, and a compare-and-swap fixes the call at which it begins.

use super::cell::LiveCell;
use crate::clock::CommonClock;
use crate::peers::Peers;
use crate::readings::{PooledReadings, Reading};
use colltune_planner::{Plan, constants::MOST_TRIALS};
use colltune_shm::{Board, SAMPLE_WORDS};

const _: () = assert!(MOST_TRIALS * Reading::WORDS <= SAMPLE_WORDS);

/// A board has room for one at a time.
pub struct BoardExchange {
    /// The cell's.
    pub position: usize,
    is_posted: bool,
}

fn board(peers: &mut Peers) -> &mut Board {
    peers.log.board.as_mut().expect("only a lane with a board exchanges there")
}

impl BoardExchange {
    /// All ranks open it at the same call.
    pub fn open(peers: &mut Peers, position: usize) -> Self {
        board(peers).open();
        Self { position, is_posted: false }
    }

    /// Takes this rank's step at the start of a call, and says whether the exchange is over. It never waits.
    pub fn step(&mut self, peers: &mut Peers, cell: &mut LiveCell) -> bool {
        let (batch, pooling) = (&cell.course.batch, peers.job.settings.policy.race.policy);
        if !self.is_posted && batch.has_ended() {
            self.is_posted = board(peers).post(&batch.readings().flat_map(Reading::encode).collect::<Vec<_>>());
        }
        if self.is_posted
            && peers.group.rank == 0
            && let Some(posts) = board(peers).samples(Reading::WORDS * cell.course.plan.trials.len())
        {
            let of_one_rank = |post: &Vec<u64>| {
                PooledReadings::of_one_rank(post.as_chunks().0.iter().map(Reading::decode), &CommonClock::default())
            };
            let mut pooled = of_one_rank(&posts[0]);
            posts[1..].iter().for_each(|post| pooled.absorb(&of_one_rank(post), pooling));
            let plan = cell.next_plan(peers, &pooled.timings(pooling));
            board(peers).seal(&plan.encode());
        }
        cell.course.next = board(peers).pass_gate().map(|words| (Plan::decode(&words), 0));
        cell.course.next.is_some()
    }
}
