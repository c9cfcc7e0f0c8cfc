//! The MPI that a simulated program calls. It hands calls to the engine as `colltune_engine::hosted` does.
//!
//! A call whose result is wrong panics, which fails the job.

use crate::call_spec::CallSpec;
use crate::comm::SimulatedComm;
use crate::fiber::suspend;
use crate::helper::SimulatedHelper;
use crate::host::SimulatedHost;
use crate::invocation::SimulatedCall;
use crate::job_spec::JobSpec;
use crate::payload::Payload;
use crate::seeds::mix;
use crate::trace::TracedCall;
use crate::world::NativeRun;
use colltune_algorithms::{Preset, presets_for};
use colltune_engine::calls::MadeRequest;
use colltune_engine::{
    Harvest, HostAccess, Job, Key, Lineage, Registry, Slot, Stopwatch, Task, Waiter, begin_tuning, calls, end_tuning,
};
use colltune_host::{Membership, Note, Outside};
use colltune_tunefmt::Collective;
use rustc_hash::FxHashMap;
use std::{cell::Cell, ops::Range, rc::Rc, sync::Arc};

/// What any call costs before it sends anything.
const ENTRY_NS: Range<u64> = 50..150;
/// The engine's tags are never negative.
const APPLICATION_TAG: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u64, u64);

/// A call from its start to its end, or a persistent one until it is freed.
struct OpenCall {
    collective: Collective,
    spec: CallSpec,
    ranks: u32,
    run: NativeRun,
    payload: Payload,
    /// `None` where the host serves the call.
    task: Option<(&'static Slot, &'static Task)>,
    stopwatch: Option<Arc<Stopwatch>>,
    is_persistent: bool,
    /// Of a persistent call that the engine has taken.
    made: Option<MadeRequest>,
    is_active: bool,
}

impl OpenCall {
    fn activate(&mut self) {
        assert!(!std::mem::replace(&mut self.is_active, true), "an active request cannot be started");
        self.run.start += 1;
        self.payload.write_input(mix(&[self.run.comm, self.run.number, self.run.start]));
    }

    fn describe(&self) -> String {
        format!("{} number {} on {} ranks, {:?}", self.collective, self.run.number, self.ranks, self.spec)
    }
}

pub struct SimulatedRank {
    spec: Rc<JobSpec>,
    host: &'static SimulatedHost,
    job: &'static Job,
    registry: Registry,
    helper: Cell<SimulatedHelper>,
    world: SimulatedComm,
    /// By communicator, and by whether they are non-blocking: its collectives and constructors so far.
    numbers: FxHashMap<(u64, bool), u64>,
    /// They are kept here, so that no program can free a buffer under the engine.
    requests: FxHashMap<RequestId, OpenCall>,
    spare_tasks: Vec<&'static Task>,
}

impl SimulatedRank {
    pub(crate) fn new(spec: Rc<JobSpec>, host: &'static SimulatedHost, job: &'static Job) -> Self {
        let (world, registry) = (host.make_comm(0, (0..job.ranks()).collect()), Registry::new(job));
        let mut lineage = Lineage::root(Key::WORLD, world.handle, job.group(world.world_ranks.to_vec()));
        lineage.topology.most_neighbors = world.most_neighbors();
        registry.add(world.handle, Ok(lineage));
        begin_tuning(job);
        let (helper, numbers, requests, spare_tasks) = Default::default();
        Self { spec, host, job, registry, helper, world, numbers, requests, spare_tasks }
    }

    pub fn world(&self) -> SimulatedComm {
        self.world.clone()
    }

    /// Stays out of MPI for so long.
    pub fn compute(&self, ns: u64) {
        self.host.set_alarm(ns);
        loop {
            if self.job.doorbell.has_unfinished() {
                self.host.pause();
            } else {
                suspend();
            }
            if self.host.has_alarm_rung() {
                return;
            }
            self.give_helper_a_turn();
        }
    }

    /// A blocking collective. Gives the preset that has served it.
    pub fn call(&mut self, comm: &SimulatedComm, spec: CallSpec) -> &'static Preset {
        let mut open = self.open(comm, spec, false);
        open.activate();
        let native = || {
            self.meet(open.run, open.ranks);
            open.payload.write_output();
        };
        let begin = |preset| self.begin(&open, preset);
        calls::blocking(
            self.slot(comm),
            &SimulatedCall { spec, payload: &open.payload, begin: &begin, native: &native },
        );
        self.check(&open);
        self.host.world().trace.preset_of(open.run.comm, open.run.number)
    }

    /// A non-blocking collective.
    pub fn start(&mut self, comm: &SimulatedComm, spec: CallSpec) -> RequestId {
        let (mut open, slot) = (self.open(comm, spec, true), self.slot(comm));
        open.activate();
        let (spare, mut opened) = (self.spare_tasks.pop().unwrap_or_else(|| self.registry.tasks.take()), None);
        let native = || self.host.world().enter_native(open.run, open.ranks);
        let begin = |preset| self.begin(&open, preset);
        let call = SimulatedCall { spec, payload: &open.payload, begin: &begin, native: &native };
        let (_, stopwatch_of_native) = calls::nonblocking(slot, &call, &mut |stopwatch| {
            opened = Some(stopwatch);
            spare
        });
        match opened {
            Some(stopwatch) => (open.task, open.stopwatch) = (Some((slot, spare)), stopwatch),
            None => {
                self.spare_tasks.push(spare);
                open.stopwatch = stopwatch_of_native;
            }
        }
        self.keep(open)
    }

    pub fn make_persistent(&mut self, comm: &SimulatedComm, spec: CallSpec) -> RequestId {
        let mut open = self.open(comm, spec, true);
        let begin = |preset| self.begin(&open, preset);
        let call = SimulatedCall { spec, payload: &open.payload, begin: &begin, native: &|| {} };
        let made = calls::make_persistent(&self.registry, self.slot(comm), &call, true).ok();
        if made.is_none() {
            begin(&presets_for(spec.kind)[0]);
        }
        (open.made, open.is_persistent) = (made, true);
        self.keep(open)
    }

    pub fn start_persistent(&mut self, request: RequestId) {
        let open = self.requests.get_mut(&request).expect("the request is open");
        open.activate();
        (open.task, open.stopwatch) = (None, None);
        if let Some(MadeRequest { slot, task, .. }) = &open.made {
            let started = calls::start_persistent(slot, task).expect("an idle request starts");
            open.task = started.is_ours.then_some((*slot, *task));
            if let Some((stopwatch, entry_ns)) = started.stopwatch {
                open.stopwatch.insert(stopwatch).start(entry_ns, self.host.now_ns());
            }
        }
        if open.task.is_none() {
            self.host.world().enter_native(open.run, open.ranks);
        }
        self.host.stir();
    }

    pub fn free_persistent(&mut self, request: RequestId) {
        assert!(!self.requests[&request].is_active, "an active request cannot be freed");
        if let Some(OpenCall { made: Some(MadeRequest { slot, task }), .. }) = self.requests.remove(&request) {
            self.registry.tasks.give_back(task);
            self.registry.release(slot);
        }
    }

    pub fn wait(&mut self, request: RequestId) {
        let (open, entry_ns) = (&self.requests[&request], self.host.now_ns());
        self.note_activity(format!("a wait for {}", open.describe()));
        if let Some((slot, task)) = &open.task {
            task.wait(self.job, |polls| slot.poll(polls));
        } else {
            self.job.advance_all(HostAccess::Everything, None);
            self.block_in_host(|| self.host.world().has_native_ended(open.run));
        }
        self.settle(request, entry_ns, true);
    }

    /// Says whether the call has ended.
    pub fn test(&mut self, request: RequestId) -> bool {
        let (open, entry_ns) = (&self.requests[&request], self.host.now_ns());
        self.note_activity(format!("a test of {}", open.describe()));
        let has_ended = match &open.task {
            Some((slot, task)) => {
                slot.poll(1);
                !task.is_running()
            }
            None => self.host.world().has_native_ended(open.run),
        };
        if !has_ended {
            Waiter::pause_once(self.job);
        }
        self.settle(request, entry_ns, has_ended);
        has_ended
    }

    /// A blocking send of the host's, which the engine does not see.
    pub fn send(&self, world_rank: u32) {
        self.note_activity(format!("a send to rank {world_rank}"));
        let mut note = Note::send(self.host, world_rank, APPLICATION_TAG, [0; 2]);
        self.block_in_host(|| note.poll().is_some());
    }

    pub fn receive(&self, world_rank: u32) {
        self.note_activity(format!("a receive from rank {world_rank}"));
        let mut note = Note::receive(self.host, world_rank, APPLICATION_TAG);
        self.block_in_host(|| note.poll().is_some());
    }

    pub fn duplicate(&mut self, parent: &SimulatedComm) -> SimulatedComm {
        self.construct(parent, 0, parent.world_ranks.clone(), false)
    }

    /// `color_and_key` gives what each rank of the parent passes to `MPI_Comm_split`.
    pub fn split(&mut self, parent: &SimulatedComm, color_and_key: impl Fn(u32) -> (u64, u64)) -> SimulatedComm {
        let (color, _) = color_and_key(parent.rank);
        let mut members: Vec<u32> = (0..parent.ranks()).filter(|&rank| color_and_key(rank).0 == color).collect();
        members.sort_by_key(|&rank| color_and_key(rank).1);
        self.construct(parent, color, members.iter().map(|&rank| parent.world_ranks[rank as usize]).collect(), true)
    }

    /// Its calls may be unfinished.
    pub fn free(&mut self, comm: SimulatedComm) {
        self.registry.remove(comm.handle);
        self.host.free_comm(comm.handle);
    }

    pub(crate) fn finalize(&mut self) -> Harvest {
        assert!(self.requests.is_empty(), "the program has left requests open");
        self.note_activity("MPI_Finalize".into());
        let (harvest, run) = (end_tuning(self.job, &self.registry), self.next_run(&self.world(), false));
        self.meet(run, self.world.ranks());
        harvest
    }

    fn construct(&mut self, parent: &SimulatedComm, color: u64, members: Arc<[u32]>, regroups: bool) -> SimulatedComm {
        self.note_activity("a constructor".into());
        let run = self.next_run(parent, false);
        self.meet(run, parent.ranks());
        let comm = self.host.make_comm(mix(&[parent.id, run.number, color]), members);
        let mut lineage = self.registry.next_child(parent.handle, comm.handle);
        if let Some(lineage) = lineage.as_mut().ok().filter(|_| regroups) {
            lineage.regroup(Membership { rank: comm.rank, ranks: comm.ranks(), ..Membership::default() });
            lineage.topology.most_neighbors = comm.most_neighbors();
        }
        self.registry.add(comm.handle, lineage);
        comm
    }

    fn slot(&self, comm: &SimulatedComm) -> &'static Slot {
        self.registry.find(comm.handle).expect("the communicator has not been freed")
    }

    /// The two kinds are matched apart, by even and odd numbers.
    fn next_run(&mut self, comm: &SimulatedComm, nonblocking: bool) -> NativeRun {
        let number = self.numbers.entry((comm.id, nonblocking)).or_insert(nonblocking.into());
        *number += 2;
        NativeRun { comm: comm.id, number: *number, start: 0 }
    }

    fn open(&mut self, comm: &SimulatedComm, spec: CallSpec, nonblocking: bool) -> OpenCall {
        let open = OpenCall {
            collective: Collective { nonblocking, kind: spec.kind },
            spec,
            ranks: comm.ranks(),
            run: self.next_run(comm, nonblocking),
            payload: Payload::new(&spec, comm),
            task: None,
            stopwatch: None,
            is_persistent: false,
            made: None,
            is_active: false,
        };
        self.note_activity(open.describe());
        self.host.stir();
        open
    }

    fn keep(&mut self, open: OpenCall) -> RequestId {
        let request = RequestId(open.run.comm, open.run.number);
        self.requests.insert(request, open);
        request
    }

    /// Records a call's preset, and pays for it.
    fn begin(&self, open: &OpenCall, preset: &'static Preset) {
        let (&OpenCall { collective, spec, run, .. }, mut world) = (open, self.host.world());
        let (world_rank, at_ns) = (self.host.rank, world.scheduler.now_ns);
        world.trace.add(TracedCall { world_rank, comm: run.comm, number: run.number, collective, spec, preset, at_ns });
        let cost_ns = world.scheduler.rng.u64(ENTRY_NS) + (self.spec.planted_cost)(preset);
        drop(world);
        self.host.set_alarm(cost_ns);
        suspend();
    }

    fn settle(&mut self, request: RequestId, entry_ns: u64, has_ended: bool) {
        let (open, now_ns) = (&self.requests[&request], self.host.now_ns());
        assert!(open.is_active, "the request has not been started");
        if let Some(stopwatch) = &open.stopwatch {
            stopwatch.add(now_ns - entry_ns);
            if has_ended {
                stopwatch.stop(now_ns);
            }
        }
        if !has_ended {
            return;
        }
        let mut open = self.requests.remove(&request).expect("it was just there");
        match &open.task {
            Some((_, task)) => task.finish(),
            None => open.payload.write_output(),
        }
        self.check(&open);
        open.is_active = false;
        if open.is_persistent {
            self.keep(open);
        } else if let Some((_, task)) = open.task {
            self.spare_tasks.push(task);
        }
    }

    fn check(&self, open: &OpenCall) {
        if let Err(fault) = open.payload.check_and_spoil() {
            let preset = self.host.world().trace.preset_of(open.run.comm, open.run.number).name;
            panic!("{preset} gave a wrong result: {fault}");
        }
        self.host.stir();
    }

    fn note_activity(&self, activity: String) {
        self.host.world().activities[self.host.rank as usize] = activity;
    }

    fn meet(&self, run: NativeRun, ranks: u32) {
        self.host.world().enter_native(run, ranks);
        self.block_in_host(|| self.host.world().has_native_ended(run));
    }

    /// Only the helper, and the host's hook if it has one, advance the engine's calls meanwhile.
    fn block_in_host(&self, mut is_done: impl FnMut() -> bool) {
        while !is_done() {
            if self.spec.has_progress_hook {
                self.job.advance_all(HostAccess::Everything, None);
            }
            self.give_helper_a_turn();
            self.host.pause();
        }
    }

    fn give_helper_a_turn(&self) {
        let mut helper = self.helper.get();
        if helper.take_turn(self.job) {
            self.host.stir();
        }
        self.helper.set(helper);
    }
}
