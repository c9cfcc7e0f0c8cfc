//! A program that changes its collectives, counts, roots and communicators from call to call, and whose ranks are late
//! and complete their requests in orders of their own.

use colltune_simulation::{CallSpec, JobRecord, JobSpec, RequestId, SimulatedComm, SimulatedRank, mix, run};
use colltune_tunefmt::Kind;
use fastrand::Rng;

const MOST_COMMS: usize = 4;
const MOST_OUTSTANDING: usize = 6;
const MOST_PERSISTENT: usize = 3;

#[derive(Clone)]
pub struct RandomProgram {
    pub steps: u32,
    /// Its calls have these kinds and about these sizes. Cells get through their trials only if there are few.
    pub habits: Vec<(Kind, usize)>,
}

impl RandomProgram {
    pub fn with_habits(steps: u32, habits: usize, most_bytes: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(mix(&[seed, 1]));
        let habit = |nth| {
            // The seeds take the kinds in turn, so that a few of them cover all.
            let kind =
                Kind::ALL[(seed as usize).wrapping_mul(habits).wrapping_add(nth).wrapping_mul(7) % Kind::ALL.len()];
            (kind, 1 << rng.u32(3..most_bytes.ilog2()))
        };
        Self { steps, habits: (0..habits).map(habit).collect() }
    }

    #[track_caller]
    pub fn run_in(self, job: JobSpec) -> JobRecord {
        let seed = job.seed;
        run(job, move |rank| Walk::new(&self, rank, seed).run()).unwrap()
    }
}

/// One rank's way through the program.
struct Walk<'a> {
    program: &'a RandomProgram,
    rank: &'a mut SimulatedRank,
    /// All ranks draw the same from this one.
    common: Rng,
    own: Rng,
    comms: Vec<SimulatedComm>,
    persistent: Vec<RequestId>,
    outstanding: Vec<RequestId>,
}

impl<'a> Walk<'a> {
    fn new(program: &'a RandomProgram, rank: &'a mut SimulatedRank, seed: u64) -> Self {
        let world = rank.world();
        let [common, own] = [u64::MAX, world.rank.into()].map(|stream| Rng::with_seed(mix(&[seed, stream, 2])));
        Self { program, rank, common, own, comms: vec![world], persistent: Vec::new(), outstanding: Vec::new() }
    }

    fn run(mut self) {
        for _ in 0..self.program.steps {
            self.be_late();
            self.step();
            while self.outstanding.len() > self.own.usize(..2 * MOST_OUTSTANDING).min(MOST_OUTSTANDING) {
                self.complete_any();
            }
        }
        while !self.outstanding.is_empty() {
            self.complete_any();
        }
        for request in self.persistent {
            self.rank.free_persistent(request);
        }
    }

    fn be_late(&mut self) {
        if self.own.u32(..4 * self.comms[0].ranks()) == 0 {
            self.rank.compute(1 << self.own.u32(10..19));
        }
    }

    fn step(&mut self) {
        let position = if self.common.bool() { 0 } else { self.common.usize(..self.comms.len()) };
        let comm = self.comms[position].clone();
        let spec = self.draw_call(&comm);
        match self.common.u32(..100) {
            0..42 => _ = self.rank.call(&comm, spec),
            42..86 => self.outstanding.push(self.rank.start(&comm, spec)),
            86..89 => self.make_persistent(&comm, spec),
            89..94 => self.start_all_persistent(),
            94..97 => self.pass_a_message(),
            _ => self.make_comm(&comm),
        }
    }

    fn draw_call(&mut self, comm: &SimulatedComm) -> CallSpec {
        let (kind, least_bytes) = self.program.habits[self.common.usize(..self.program.habits.len())];
        let bytes = match self.common.u32(..20) {
            0 => 0,
            1 => self.common.usize(..least_bytes),
            _ => self.common.usize(least_bytes..2 * least_bytes),
        };
        let root = self.common.u32(..) % comm.ranks();
        CallSpec { kind, bytes, root, in_place: self.common.u32(..4) == 0, shape_seed: self.common.u64(..) }
    }

    fn complete_any(&mut self) {
        let request = self.outstanding[self.own.usize(..self.outstanding.len())];
        self.complete(request);
    }

    fn complete(&mut self, request: RequestId) {
        let Some(position) = self.outstanding.iter().position(|&other| other == request) else { return };
        self.outstanding.swap_remove(position);
        if self.own.bool() {
            self.rank.wait(request);
        } else {
            while !self.rank.test(request) {}
        }
    }

    fn make_persistent(&mut self, comm: &SimulatedComm, spec: CallSpec) {
        if self.persistent.len() == MOST_PERSISTENT {
            let oldest = self.persistent.remove(0);
            self.complete(oldest);
            self.rank.free_persistent(oldest);
        }
        self.persistent.push(self.rank.make_persistent(comm, spec));
    }

    fn start_all_persistent(&mut self) {
        let mut requests = self.persistent.clone();
        self.own.shuffle(&mut requests);
        for &request in &requests {
            self.complete(request);
        }
        for request in requests {
            self.rank.start_persistent(request);
            self.outstanding.push(request);
        }
    }

    /// The receiver is blocked in the host while the sender finishes all of its calls, which the receiver has started too.
    fn pass_a_message(&mut self) {
        let (rank, ranks) = (self.comms[0].rank, self.comms[0].ranks());
        let from = self.common.u32(..ranks);
        let to = (from + self.common.u32(1..ranks)) % ranks;
        if rank == from {
            while !self.outstanding.is_empty() {
                self.complete_any();
            }
            self.rank.send(to);
        } else if rank == to {
            self.rank.receive(from);
        }
    }

    fn make_comm(&mut self, parent: &SimulatedComm) {
        let (colors, draw) = (self.common.u64(..4), self.common.u64(..));
        let comm = match colors {
            0 => self.rank.duplicate(parent),
            _ => self.rank.split(parent, |rank| (mix(&[draw, rank.into()]) % colors, mix(&[rank.into(), draw]))),
        };
        self.comms.push(comm);
        if self.comms.len() > MOST_COMMS {
            let freed = self.comms.remove(self.common.usize(1..MOST_COMMS));
            self.rank.free(freed);
        }
    }
}
