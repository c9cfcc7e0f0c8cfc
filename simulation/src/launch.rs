//! Starts a job's ranks, and resumes one at a time until all have ended or one has failed.

use crate::fiber::Fiber;
use crate::host::{NodeClock, SimulatedHost, lock};
use crate::job_spec::JobSpec;
use crate::rank::SimulatedRank;
use crate::seeds::mix;
use crate::trace::TracedCall;
use crate::world::SharedWorld;
use colltune_algorithms::Topology;
use colltune_engine::{Harvest, Job};
use colltune_planner::{Findings, Knowledge};
use colltune_shm::Node;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

const MOST_STUCK_RANKS_SHOWN: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum JobFailure {
    /// With what the first ranks are stuck in.
    Deadlock(Vec<String>),
    /// The engine has ended the job with this line.
    Ended(String),
    /// A result was wrong, ranks chose different presets, or the engine panicked.
    Panic { world_rank: u32, activity: String, message: String },
    /// So many sends and receives through the host had not ended when the job did.
    MessagesLeft(usize),
}

#[derive(Debug)]
pub struct JobRecord {
    /// In the order of time.
    pub calls: Vec<TracedCall>,
    /// What the job would write, with the winners picked.
    pub findings: Findings,
    pub end_ns: u64,
}

/// By world rank: its view of its node's memory.
fn node_views(spec: &JobSpec) -> Vec<Option<&'static Node>> {
    let mut ranks_by_node = BTreeMap::<u32, Vec<usize>>::new();
    for (rank, place) in spec.places.iter().enumerate() {
        ranks_by_node.entry(place.node).or_default().push(rank);
    }
    let mut views = vec![None; spec.places.len()];
    for ranks in ranks_by_node.values().filter(|ranks| spec.has_shared_memory && ranks.len() > 1) {
        for (&rank, view) in ranks.iter().zip(&*Node::in_process(ranks.len()).leak()) {
            views[rank] = Some(view);
        }
    }
    views
}

/// What `MPI_Init` does. The engine wants its state to live for ever, so a job's memory is never freed.
fn initialise(spec: &JobSpec, world: &Arc<Mutex<SharedWorld>>) -> Vec<(&'static SimulatedHost, &'static Job)> {
    let views = node_views(spec);
    let knowledge = Knowledge::new(&spec.file, Topology::new(spec.places.clone()).shape());
    let can_copy_once = views.iter().flatten().all(|view| view.can_copy_once());
    let mut ranks = Vec::new();
    for (rank, node) in (0..).zip(views) {
        let (settings, mut machine) = (spec.settings(), spec.machine(node));
        machine.has_single_copy &= can_copy_once;
        let clock = NodeClock::draw(mix(&[spec.seed, spec.places[rank as usize].node.into()]));
        let host = &*Box::leak(Box::new(SimulatedHost::new(rank, world.clone(), clock)));
        ranks.push((host, &*Box::leak(Box::new(Job::new(host, rank, settings, knowledge.clone(), machine)))));
    }
    ranks
}

/// Runs `program` on every rank. The same arguments always give the same result.
pub fn run(spec: JobSpec, program: impl Fn(&mut SimulatedRank) + 'static) -> Result<JobRecord, JobFailure> {
    let (spec, program) = (Rc::new(spec), Rc::new(program));
    let world = Arc::new(Mutex::new(SharedWorld::new(&spec)));
    let (ranks, mut fibers) = (initialise(&spec, &world), BTreeMap::new());
    let harvest = Rc::new(RefCell::new(Harvest::default()));
    for (host, job) in ranks {
        let (spec, program, harvest) = (spec.clone(), program.clone(), harvest.clone());
        host.set_alarm(0);
        let fiber = Fiber::new(move || {
            let mut rank = SimulatedRank::new(spec, host, job);
            program(&mut rank);
            let own = rank.finalize();
            harvest.borrow_mut().absorb(own, job.settings.policy.race.policy);
        });
        fibers.insert(host.rank, fiber);
    }
    run_to_the_end(&world, fibers)?;

    let (mut world, mut findings) = (lock(&world), harvest.take().findings);
    if world.network.left_over() > 0 {
        return Err(JobFailure::MessagesLeft(world.network.left_over()));
    }
    findings.decide();
    Ok(JobRecord { calls: std::mem::take(&mut world.trace).calls, findings, end_ns: world.scheduler.now_ns })
}

fn run_to_the_end(world: &Mutex<SharedWorld>, mut fibers: BTreeMap<u32, Fiber>) -> Result<(), JobFailure> {
    let activity = |rank: u32| lock(world).activities[rank as usize].clone();
    while !fibers.is_empty() {
        let Some(rank) = lock(world).next_rank() else {
            let stuck = fibers.keys().take(MOST_STUCK_RANKS_SHOWN);
            return Err(JobFailure::Deadlock(stuck.map(|&rank| format!("rank {rank}: {}", activity(rank))).collect()));
        };
        let fiber = fibers.get_mut(&rank).expect("a rank that has ended waits for nothing");
        match catch_unwind(AssertUnwindSafe(|| fiber.resume())) {
            Ok(true) => drop(fibers.remove(&rank)),
            Ok(false) => {}
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let message = message.unwrap_or_default().into();
                return Err(JobFailure::Panic { world_rank: rank, activity: activity(rank), message });
            }
        }
        if let Some(line) = lock(world).last_line.take() {
            return Err(JobFailure::Ended(line));
        }
    }
    Ok(())
}
