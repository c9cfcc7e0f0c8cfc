//! Runs a stream's calls: a blocking one at once, and non-blocking ones from a queue.

use super::overdue;
use super::stall_timer::StallTimer;
use super::task::{Task, Work};
use crate::agenda::HostAccess;
use crate::call_log::{CallLog, Strictness};
use crate::execute::{Cursor, HeadStart, Links, Program, StrayMessage};
use crate::group::Group;
use crate::job::Job;
use crate::key::Key;
use crate::tags::Tags;
use crate::waiter::{self, WaitHistory, Waiter};
use colltune_host::{Buffers, DenseView};
use colltune_shm::{Channel, Delivery, FirstMessage, Progress};
use colltune_tunefmt::Kind;
use std::collections::VecDeque;
use std::sync::Arc;

/// One call's program with its memory.
pub struct LoadedCall<'a> {
    pub program: &'a Program,
    pub buffers: &'a mut Buffers,
    /// Its messages through shared memory carry this, so that one from another call is never taken for its own.
    pub label: u16,
}

impl<'a> LoadedCall<'a> {
    /// `number` is the call's on its stream.
    #[inline(always)]
    pub fn new(program: &'a Program, buffers: &'a mut Buffers, number: u64) -> Self {
        let label = label(program, buffers.operands().size, buffers.operands().root, number);
        Self { program, buffers, label }
    }
}

#[inline(always)]
fn label(program: &Program, size: u64, root: u32, number: u64) -> u16 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    let what = size ^ u64::from(root) << 32 ^ u64::from(program.preset.0) << 52;
    ((what.wrapping_mul(ODD) >> 48) as u16).wrapping_add(number as u16)
}

/// A non-blocking call that must be queued before the next begins.
pub struct BegunCall(Option<HeadStart>);

pub struct Stream {
    job: &'static Job,
    group: Arc<Group>,
    /// `None` without shared memory, or with no peer on this node.
    channel: Option<Channel>,
    /// How the latest call of each kind began, if it was a dense one.
    first_messages: [Option<FirstMessage>; Kind::ALL.len()],
    tags: Tags,
    cursor: Cursor,
    queue: VecDeque<(&'static Task, Option<HeadStart>)>,
    /// Whether no call in the queue has anything left to send. The next one's messages then cannot overtake theirs.
    has_sent_all: bool,
    stall_timer: StallTimer,
    history: WaitHistory,
}

impl Stream {
    pub fn new(job: &'static Job, key: Key, group: Arc<Group>) -> Self {
        let node = if group.near.len() > 1 { job.machine.node } else { None };
        let channel = node.map(|node| Channel::new(node, key.word(), group.node_ranks.clone(), group.own_position()));
        let (first_messages, cursor, queue, has_sent_all, stall_timer, history) = Default::default();
        let tags = Tags::new(key);
        Self { job, group, channel, first_messages, tags, cursor, queue, has_sent_all, stall_timer, history }
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// Guesses that a call will begin as the last of its kind did, so that its first lines travel while it is looked at.
    #[inline(always)]
    pub fn prefetch_first_message(&mut self, kind: Kind) {
        if let (Some(first_message), Some(channel)) = (self.first_messages[kind as usize].take(), &mut self.channel) {
            channel.prefetch(first_message);
        }
    }

    #[inline(never)]
    fn take_whole_steps(&mut self, run: &LoadedCall<'_>, polls: u32) -> Delivery {
        let Some(channel) = &mut self.channel else { return Delivery::InPieces };
        channel.set_label(run.label);
        self.cursor.take_whole_steps::<false>(run.program, &*run.buffers, channel, polls)
    }

    /// Takes a call that has not been loaded as far as whole steps go. Unless it is done, it must be loaded and run, or
    /// begun, before anything else: it then goes on from there. `polls` is 0 for a non-blocking call.
    #[inline(never)]
    pub fn take_dense_steps(
        &mut self,
        kind: Kind,
        program: &Program,
        memory: &DenseView<'_>,
        number: u64,
        polls: u32,
    ) -> Delivery {
        let (Some(channel), true) = (&mut self.channel, self.queue.is_empty()) else { return Delivery::InPieces };
        channel.set_label(label(program, memory.call.size(), memory.call.root(), number));
        let polls = self.history.begin_wait(polls);
        let delivery = self.cursor.take_whole_steps::<true>(program, memory, channel, polls);
        self.first_messages[kind as usize] = channel.first_message();
        match (delivery, polls) {
            (Delivery::Done, 0) => waiter::end_start(self.job),
            (Delivery::Done, _) => waiter::end_blocking_call(self.job, false),
            (Delivery::Absent, 1..) => return self.await_dense_steps(program, memory),
            _ => {}
        }
        delivery
    }

    /// Loading a call would take longer than most of its waits, so it is put off until the first chores are due.
    #[inline(never)]
    fn await_dense_steps(&mut self, program: &Program, memory: &DenseView<'_>) -> Delivery {
        let (Some(channel), mut delivery) = (&mut self.channel, Delivery::Absent) else { return Delivery::InPieces };
        let mut waiter = Waiter::new(self.job);
        waiter.pause();
        waiter.until(|waiter| {
            delivery = self.cursor.take_whole_steps::<false>(program, memory, channel, waiter.polls(self.history));
            if delivery == Delivery::Absent && waiter.now_ns().is_none() { Progress::Stalled } else { Progress::Done }
        });
        self.history = waiter.history(self.history);
        if delivery == Delivery::Done {
            waiter::end_blocking_call(self.job, true);
        }
        delivery
    }

    fn take_steps_side_by_side(&mut self, log: &mut CallLog, run: &mut LoadedCall<'_>, access: HostAccess) -> Progress {
        let (job, may_test) = (self.job, access == HostAccess::Everything);
        let mut links =
            Links { job, group: &self.group, channel: self.channel.as_mut(), tags: &mut self.tags, may_test };
        match self.cursor.advance(run.program, run.buffers, &mut links) {
            Ok(progress) => progress,
            Err(StrayMessage { from, len, room }) => log.end_on_stray_message(job, from, len, room),
        }
    }

    /// Takes the call at the front as far as it goes, looking `polls` times for a short message. With 0, one that is
    /// absent leaves the call as it is.
    #[inline(always)]
    fn step(&mut self, log: &mut CallLog, run: &mut LoadedCall<'_>, access: HostAccess, polls: u32) -> Progress {
        match self.take_whole_steps(run, polls) {
            Delivery::Done => Progress::Done,
            Delivery::Absent if polls == 0 || self.cursor.awaits_last_step(run.program) => Progress::Stalled,
            _ => self.take_steps_side_by_side(log, run, access),
        }
    }

    /// Runs a blocking call. A stream of those has no queue.
    #[inline(never)]
    pub fn run(&mut self, log: &mut CallLog, mut run: LoadedCall<'_>) {
        let (job, mut waiter) = (self.job, Waiter::new(self.job));
        self.history.begin_wait(0);
        waiter.until(|waiter| {
            let progress = self.step(log, &mut run, HostAccess::Everything, waiter.polls(self.history));
            match (progress, waiter.now_ns()) {
                (Progress::Stalled, None) => {}
                (Progress::Stalled, Some(now_ns)) => {
                    self.look_into_stalled_call(log, now_ns);
                    if waiter.is_overdue() {
                        let awaited = self.cursor.awaited_rank(run.program);
                        let awaited = awaited.map(|rank| self.group.world_ranks[rank as usize]);
                        overdue::report(job, run.program, run.buffers, awaited);
                    }
                }
                _ => self.stall_timer = StallTimer::default(),
            }
            progress
        });
        self.history = waiter.history(self.history);
        waiter::end_blocking_call(job, waiter.has_paused() || run.program.has_far_steps);
    }

    /// Gets a non-blocking call's first messages out, as a host would, and gives nothing if that finished it.
    #[inline(always)]
    pub fn begin(&mut self, log: &mut CallLog, mut run: LoadedCall<'_>) -> Option<BegunCall> {
        waiter::end_start(self.job);
        let mut head_start = None;
        // With no queue, the cursor is this call's, which may have taken dense steps.
        let may_send_ahead = if self.queue.is_empty() { self.cursor.is_at_start() } else { self.has_sent_all };
        // Ranks that start several calls are all writing. A look at a peer's line would only take it away from that peer.
        if let (true, Some(channel)) = (self.job.doorbell.has_unfinished(), &mut self.channel)
            && may_send_ahead
        {
            channel.set_label(run.label);
            let (ahead, has_sent_all) = Cursor::send_ahead(run.program, run.buffers, channel)?;
            (head_start, self.has_sent_all) = (Some(ahead), has_sent_all);
            if has_sent_all {
                return Some(BegunCall(head_start));
            }
        }
        if !self.is_idle() {
            self.advance(log, HostAccess::Posting, 1);
        }
        if !self.is_idle() {
            self.has_sent_all = false;
            return Some(BegunCall(head_start));
        }
        if let Some(head_start) = head_start {
            self.cursor.resume(head_start);
        }
        let is_done = self.step(log, &mut run, HostAccess::Posting, 0) == Progress::Done;
        self.has_sent_all = !is_done && self.cursor.has_sent_all(run.program);
        (!is_done).then_some(BegunCall(None))
    }

    #[inline]
    pub fn enqueue(&mut self, task: &'static Task, BegunCall(head_start): BegunCall) {
        task.set_running(true);
        self.job.count_unfinished(1);
        self.queue.push_back((task, head_start));
    }

    /// Advances the queue, and says whether anything moved.
    pub fn advance(&mut self, log: &mut CallLog, access: HostAccess, polls: u32) -> bool {
        let mut has_moved = false;
        while let Some((task, head_start)) = self.queue.pop_front() {
            if let Some(head_start) = head_start {
                self.cursor.resume(head_start);
            }
            let mut work = task.work();
            let Work { program: Some(program), buffers, label, .. } = &mut *work else {
                panic!("a queued task has work")
            };
            let float_mode = buffers.callers_float_mode();
            let progress = match access {
                HostAccess::SharedMemory if program.calls_host => Progress::Stalled,
                _ => self.step(log, &mut LoadedCall { program, buffers, label: *label }, access, polls),
            };
            if progress != Progress::Done && self.queue.is_empty() {
                self.has_sent_all = self.cursor.has_sent_all(program);
            }
            drop((float_mode, work));
            has_moved |= progress != Progress::Stalled;
            if progress != Progress::Done {
                self.queue.push_front((task, None));
                break;
            }
            task.set_running(false);
            self.job.count_unfinished(-1);
        }
        if has_moved {
            self.stall_timer = StallTimer::default();
        }
        has_moved
    }

    pub fn look_into_stall(&mut self, log: &mut CallLog, now_ns: u64) {
        if !self.is_idle() {
            self.look_into_stalled_call(log, now_ns);
        }
    }

    /// A call that stays stuck wakes its peers' helpers, and at last asks whether they have called the same.
    fn look_into_stalled_call(&mut self, log: &mut CallLog, now_ns: u64) {
        let (Some(channel), due) = (&self.channel, self.stall_timer.due(now_ns)) else { return };
        // No peer can have left a blocking call unfinished.
        if due.nudge && !self.is_idle() {
            channel.nudge_peers();
        }
        if due.ask_for_room {
            channel.ask_for_room();
        }
        if due.compare {
            log.end_if_ranks_disagree(self.job, Strictness::Any);
        }
    }

    pub fn give_up_idle_mailboxes(&mut self) {
        if self.queue.is_empty()
            && let Some(channel) = self.channel.as_mut()
        {
            channel.give_up_idle_mailboxes();
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.tags.give_back(&self.job.tag_book);
    }
}
