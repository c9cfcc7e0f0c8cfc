//! Waits and tests, on any mixture of colltune's requests and the host's. The host sees only its own.

use super::table::{OpenRequest, Owner, has_open_requests, table, watches_the_host};
use crate::agenda::HostAccess;
use crate::hosted::process::Process;
use crate::waiter::{self, Waiter};
use colltune_host::{Arity, Completion, EarlyEnding, Manner, Request};
use colltune_platform::now_ns;
use colltune_shm::Progress;
use smallvec::SmallVec;

/// Searching a longer array would show beside the host's `MPI_Waitany`, which stops at the first request that is done.
const LONG_ARRAY: usize = 8;

/// One of the call's requests that colltune knows.
struct Known {
    index: usize,
    request: Request,
    entry: OpenRequest,
}

/// While this is false, such waits or tests go straight to the host.
#[inline(always)]
pub fn sees_completions(manner: Manner) -> bool {
    has_open_requests() || waiter::is_turn_owed() || manner != Manner::Wait && waiter::is_host_behind()
}

/// The same for `MPI_Iprobe` and `MPI_Improbe`.
#[inline(always)]
pub fn sees_probes() -> bool {
    waiter::is_host_behind()
}

/// Runs one of those two. `native` is the host's own call, which gives its return code and its flag.
pub fn probe(mut native: impl FnMut() -> (i32, bool)) -> i32 {
    let Some(process) = Process::active() else { return native().0 };
    let mut outcome = (0, false);
    waiter::look_with_host_caught_up(process.job, 1, || {
        outcome = native();
        outcome != (0, false)
    });
    outcome.0
}

#[inline]
pub fn complete(call: &Completion<'_>) -> i32 {
    let Some(process) = Process::started() else { return complete_unstarted(call) };
    if !Process::is_active() {
        return complete_mixture(process, call);
    }
    waiter::take_owed_turn(process.job);
    if call.manner == Manner::Wait {
        return if call.arity == Arity::One && wait_for_lone(call) { 0 } else { complete_mixture(process, call) };
    }
    let mut code = 0;
    waiter::look_with_host_caught_up(process.job, call.requests.len(), || {
        code = complete_mixture(process, call);
        code != 0 || call.has_found_anything()
    });
    code
}

/// The quick way for an `MPI_Wait` on an untimed call of colltune's. Says whether it was one.
#[inline]
fn wait_for_lone(call: &Completion<'_>) -> bool {
    let (request, mut open) = (call.requests.get(0), table());
    let Some(OpenRequest { owner: Owner::Colltune { slot, task, is_persistent }, stopwatch: None }) = open.get(request)
    else {
        return false;
    };
    let (slot, task, is_persistent) = (*slot, *task, *is_persistent);
    drop(open);
    task.wait(slot.job, |polls| slot.poll(polls));
    task.finish();
    close(call, 0, request, is_persistent);
    call.report(0);
    true
}

#[inline]
fn close(call: &Completion<'_>, index: usize, request: Request, is_persistent: bool) {
    table().close(request);
    if !is_persistent {
        call.requests.set(index, call.host().null_request());
    }
}

#[inline(never)]
fn complete_mixture(process: &Process, call: &Completion<'_>) -> i32 {
    if !has_open_requests() {
        process.job.advance_all(HostAccess::Everything, None);
        return call.forward();
    }
    if call.arity == Arity::Any
        && call.manner != Manner::Peek
        && call.requests.len() > LONG_ARRAY
        && !watches_the_host()
    {
        // To the host, colltune's requests are inactive ones, which it passes over.
        process.job.advance_all(HostAccess::Everything, None);
        let code = call.forward_as(Manner::Test);
        if code != 0 || call.reported().next().is_some() {
            return code;
        }
        call.expect_a_report();
    }
    let known = find_known(call);
    if known.is_empty() {
        process.job.advance_all(HostAccess::Everything, None);
        return call.forward();
    }
    let entry_ns = if known.iter().any(|known| known.entry.stopwatch.is_some()) { Some(now_ns()) } else { None };
    let code = if known.iter().any(|known| known.entry.task().is_some()) {
        with_own(process, call, &known)
    } else {
        process.job.advance_all(HostAccess::Everything, None);
        call.forward()
    };
    settle(call, &known, entry_ns);
    code
}

/// In a job that colltune has no part in, only narrowed arrays are kept.
#[cold]
fn complete_unstarted(call: &Completion<'_>) -> i32 {
    let known = find_known(call);
    let code = call.forward();
    settle(call, &known, None);
    code
}

/// For MPICH's `MPIX_Request_is_complete`. `None` if the request is the host's.
pub fn is_running(request: Request) -> Option<bool> {
    let (slot, task) = table().get(request)?.task()?;
    // It may be called from inside the host's progress engine.
    slot.job.advance_all(HostAccess::SharedMemory, Some(now_ns()));
    if !task.is_running() {
        task.finish();
    }
    Some(task.is_running())
}

#[inline]
fn find_known(call: &Completion<'_>) -> SmallVec<[Known; 2]> {
    let (mut known, mut table) = (SmallVec::<[Known; 2]>::new(), table());
    if call.arity == Arity::Any {
        // One call that has ended is all that is needed.
        table.visit(call.requests, |index, request, entry| {
            if entry.has_ended() {
                known.push(Known { index, request, entry: entry.clone() });
            }
            known.is_empty()
        });
    }
    if known.is_empty() {
        table.visit(call.requests, |index, request, entry| {
            known.push(Known { index, request, entry: entry.clone() });
            true
        });
    }
    known.sort_unstable_by_key(|known| known.index);
    known
}

#[inline]
fn with_own(process: &Process, call: &Completion<'_>, known: &[Known]) -> i32 {
    let (job, mut hosts, mut code) = (process.job, HostRequests::default(), 0);
    let polls = if call.manner == Manner::Wait && call.requests.len() == 1 { Waiter::quiet_polls(job) } else { 1 };
    let running = || known.iter().filter_map(|known| known.entry.task()).filter(|(_, task)| task.is_running());
    Waiter::new(job).until(|waiter| {
        let (mut has_moved, mut last_slot) = (false, None);
        for (slot, _) in running() {
            if last_slot.replace(std::ptr::from_ref(slot)) != Some(slot) {
                has_moved |= slot.poll(polls);
            }
        }
        let outcome = attempt(process, call, known, &hosts);
        if outcome.is_some() || call.manner != Manner::Wait {
            code = outcome.unwrap_or_else(|| report_nothing(process, call, known));
            return Progress::Done;
        }
        if has_moved {
            return Progress::Moved;
        }
        if call.arity == Arity::All && waiter.has_paused() {
            hosts.test_next(call, known);
        }
        if waiter.is_overdue()
            && let Some((_, task)) = running().next()
        {
            task.report_overdue(job);
        }
        Progress::Stalled
    });
    code
}

/// The host's share of an `MPI_Waitall`. Some requests, such as those of MPI-IO, move only while they are tested, and a peer
/// may need them to end before it starts the call that colltune's request waits for.
#[derive(Default)]
struct HostRequests {
    untested: Option<Vec<usize>>,
    next: usize,
    endings: Vec<EarlyEnding>,
}

impl HostRequests {
    fn test_next(&mut self, call: &Completion<'_>, known: &[Known]) {
        let untested = self.untested.get_or_insert_with(|| {
            let mut is_own = vec![false; call.requests.len()];
            for (index, _) in own_requests(known) {
                is_own[index] = true;
            }
            (0..is_own.len())
                .filter(|&index| !is_own[index] && call.requests.get(index) != call.host().null_request())
                .collect()
        });
        if untested.is_empty() {
            return;
        }
        self.next = (self.next + 1) % untested.len();
        if let Some(ending) = call.test_early(untested[self.next]) {
            untested.swap_remove(self.next);
            self.endings.push(ending);
        }
    }
}

fn own_requests(known: &[Known]) -> SmallVec<[(usize, Request); 4]> {
    known.iter().filter(|known| known.entry.task().is_some()).map(|known| (known.index, known.request)).collect()
}

/// `None` if the call has nothing to report yet.
#[inline]
fn attempt(process: &Process, call: &Completion<'_>, known: &[Known], hosts: &HostRequests) -> Option<i32> {
    if matches!(call.arity, Arity::One | Arity::All) && known.iter().any(|known| known.entry.is_running()) {
        return None;
    }
    if call.arity == Arity::One {
        call.report(0);
        return Some(0);
    }
    let mut hidden = own_requests(known);
    if call.arity == Arity::All {
        hidden.extend(hosts.endings.iter().map(|ending| (ending.index, call.requests.get(ending.index))));
        let code = match call.manner {
            Manner::Wait => call.wait_for_the_rest(&hidden, process.private),
            manner => call.forward_without(manner, &hidden, None),
        };
        return Some(call.add_early_endings(&hosts.endings, code));
    }
    let mut ended = known.iter().filter(|known| known.entry.has_ended());
    if call.arity == Arity::Any
        && let Some(first) = ended.next()
    {
        call.report(first.index);
        return Some(0);
    }
    let code =
        call.forward_without(if call.manner == Manner::Wait { Manner::Test } else { call.manner }, &hidden, None);
    if call.arity == Arity::Some {
        for known in ended {
            call.report(known.index);
        }
    }
    if code != 0 || call.reported().next().is_some() { Some(code) } else { None }
}

fn report_nothing(process: &Process, call: &Completion<'_>, known: &[Known]) -> i32 {
    let hidden = own_requests(known);
    Waiter::pause_once(process.job);
    let mut code = 0;
    if (call.arity, call.manner) == (Arity::All, Manner::Test) && hidden.len() < call.requests.len() {
        // Beside a request that never ends, the host moves its own but may end none of them.
        let tested =
            process.link.with_endless_request(|endless| call.forward_without(Manner::Test, &hidden, Some(endless)));
        code = tested.unwrap_or(0);
    }
    call.report_nothing();
    code
}

/// Adds the call's time to its requests' stopwatches, and ends those that it has reported.
#[inline]
fn settle(call: &Completion<'_>, known: &[Known], entry_ns: Option<u64>) {
    let exit_ns = entry_ns.map_or(0, |_| now_ns());
    if let Some(entry_ns) = entry_ns {
        for stopwatch in known.iter().filter_map(|known| known.entry.stopwatch.as_ref()) {
            // What a call on several requests spends is shared among them.
            stopwatch.add((exit_ns - entry_ns) / known.len() as u64);
        }
    }
    let end = |known: &Known| {
        if let Some(stopwatch) = &known.entry.stopwatch {
            stopwatch.stop(exit_ns);
        }
        finish(call, known);
    };
    match call.arity {
        Arity::One | Arity::All if call.reported().next().is_some() => known.iter().for_each(end),
        _ => {
            let find = |index| known.binary_search_by_key(&index, |known| known.index).ok();
            call.reported().filter_map(find).for_each(|at| end(&known[at]));
        }
    }
}

#[inline]
fn finish(call: &Completion<'_>, known: &Known) {
    match &known.entry.owner {
        Owner::Colltune { task, is_persistent, .. } => {
            task.finish();
            if call.manner != Manner::Peek {
                close(call, known.index, known.request, *is_persistent);
            }
        }
        // The host has freed it. Another thread may have been given its handle since.
        Owner::Host { serial, .. } if call.requests.get(known.index) != known.request => {
            let mut table = table();
            let is_the_same =
                |entry: &mut OpenRequest| matches!(entry.owner, Owner::Host { serial: now, .. } if now == *serial);
            if table.get(known.request).is_some_and(is_the_same) {
                table.remove(known.request);
            }
        }
        // A persistent one keeps its handle, and has only been timed.
        Owner::Host { arrays: None, .. } if call.manner != Manner::Peek => _ = table().remove(known.request),
        Owner::Host { .. } => {}
    }
}
