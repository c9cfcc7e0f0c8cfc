//! Rank 0 of a job that is too large to run. It does only what sends no message, which is all of its set-up.

use crate::call_spec::CallSpec;
use crate::comm::SimulatedComm;
use crate::host::{NodeClock, SimulatedHost};
use crate::invocation::SimulatedCall;
use crate::job_spec::JobSpec;
use crate::payload::Payload;
use crate::world::SharedWorld;
use colltune_algorithms::Preset;
use colltune_engine::{Job, Key, Lineage, Registry, calls};
use colltune_host::Membership;
use colltune_planner::Knowledge;
use colltune_shm::Node;
use std::cell::Cell;
use std::sync::{Arc, Mutex};

pub struct LoneRank {
    host: &'static SimulatedHost,
    registry: Registry,
    world: SimulatedComm,
}

/// A call with its buffers, which are the program's and no part of the set-up.
pub struct LoneCall {
    spec: CallSpec,
    payload: Payload,
}

impl LoneCall {
    pub fn new(comm: &SimulatedComm, spec: CallSpec) -> Self {
        Self { spec, payload: Payload::new(&spec, comm) }
    }
}

impl LoneRank {
    /// Makes the simulated host, and returns what is then left of `MPI_Init`: the engine's part.
    pub fn prepare(spec: &JobSpec) -> impl FnOnce() -> Self {
        let ranks_on_node = spec.places.iter().filter(|place| place.node == spec.places[0].node).count();
        let node = &*Box::leak(Box::new(Node::in_process(ranks_on_node).swap_remove(0)));
        let host = &*Box::leak(Box::new(SimulatedHost::new(
            0,
            Arc::new(Mutex::new(SharedWorld::new(spec))),
            NodeClock::default(),
        )));
        let world = host.make_comm(0, (0..spec.places.len() as u32).collect());
        move || {
            let job = Job::new(host, 0, spec.settings(), Knowledge::default(), spec.machine(Some(node)));
            let job = &*Box::leak(Box::new(job));
            let mut lineage = Lineage::root(Key::WORLD, world.handle, job.group(world.world_ranks.to_vec()));
            lineage.topology.most_neighbors = world.most_neighbors();
            let registry = Registry::new(job);
            registry.add(world.handle, Ok(lineage));
            Self { host, registry, world }
        }
    }

    pub fn world(&self) -> SimulatedComm {
        self.world.clone()
    }

    /// A child of the world with these members. The engine sets it up at its first call.
    pub fn split(&self, world_ranks: Arc<[u32]>) -> SimulatedComm {
        let comm = self.host.make_comm(1, world_ranks);
        let mut lineage = self.registry.next_child(self.world.handle, comm.handle).expect("the world is served");
        lineage.regroup(Membership { rank: comm.rank, ranks: comm.ranks(), ..Membership::default() });
        self.registry.add(comm.handle, Ok(lineage));
        comm
    }

    /// Opens the call's cell and builds its program, by making a persistent request and freeing it. Gives the preset,
    /// unless the host would serve the call.
    pub fn set_up(&self, comm: &SimulatedComm, call: &LoneCall) -> Option<&'static Preset> {
        let (slot, chosen) = (self.registry.find(comm.handle)?, Cell::new(None));
        call.payload.has_begun.set(false);
        let begin = |preset| chosen.set(Some(preset));
        let call = SimulatedCall { spec: call.spec, payload: &call.payload, begin: &begin, native: &|| {} };
        let request_slot = calls::make_persistent(&self.registry, slot, &call, true).ok()?.slot;
        self.registry.release(request_slot);
        chosen.get()
    }
}

impl Drop for LoneRank {
    /// The world's programs may take gigabytes together.
    fn drop(&mut self) {
        self.registry.remove(self.world.handle);
    }
}
