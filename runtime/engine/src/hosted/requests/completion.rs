//! Waits and tests, on any mixture of colltune's requests and the host's. The host sees only its own.

use super::table::{OpenRequest, Owner, table, watches_the_host};
use crate::agenda::HostAccess;
use crate::hosted::process::Process;
use crate::waiter::Waiter;
use colltune_host::{Arity, Completion, EarlyEnding, Manner, Request};
use colltune_platform::now_ns;
use smallvec::SmallVec;

/// Searching a longer array would show beside the host's `MPI_Waitany`, which stops at the first request that is done.
const LONG_ARRAY: usize = 8;

/// One of the call's requests that colltune knows.
struct Known {
    index: usize,
    request: Request,
    entry: OpenRequest,
}

#[inline]
pub fn complete(call: &Completion<'_>) -> i32 {
    let Some(process) = Process::started() else { return complete_unstarted(call) };
    if call.arity == Arity::One && call.manner != Manner::Peek && complete_lone(call) {
        return 0;
    }
    complete_mixture(process, call)
}

/// The quick way for an `MPI_Wait` or `MPI_Test` on an untimed call of colltune's that ends soon. Says whether it has.
#[inline]
fn complete_lone(call: &Completion<'_>) -> bool {
    let (request, mut open) = (call.requests.get(0), table());
    let Some(OpenRequest { owner: Owner::Colltune { slot, task, is_persistent: false }, stopwatch: None, .. }) =
        open.get(request)
    else {
        return false;
    };
    let (slot, task) = (*slot, task.clone());
    drop(open);
    if task.is_running() && call.manner == Manner::Wait {
        slot.poll(Waiter::quiet_polls(slot.job).max(1));
    }
    if task.is_running() {
        return false;
    }
    task.finish();
    table().recycle(request);
    call.requests.set(0, call.host().null_request());
    call.report(0);
    true
}

#[inline(never)]
fn complete_mixture(process: &Process, call: &Completion<'_>) -> i32 {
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
    let (slot, task) = table().get(request)?.task().map(|(slot, task)| (slot, task.clone()))?;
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
            if entry.is_due() && !entry.is_running() {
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
    known
}

#[inline]
fn with_own(process: &Process, call: &Completion<'_>, known: &[Known]) -> i32 {
    let job = process.job;
    let is_lone_wait = call.manner == Manner::Wait && call.requests.len() == 1;
    let (mut waiter, mut polls) = match is_lone_wait {
        true => (Waiter::new(job), Waiter::quiet_polls(job).max(1)),
        false => (Waiter::new(job), 1),
    };
    let mut hosts = HostRequests::default();
    loop {
        let (mut has_moved, mut last_slot) = (false, None);
        for (slot, task) in known.iter().filter_map(|known| known.entry.task()) {
            if task.is_running() && last_slot.replace(std::ptr::from_ref(slot)) != Some(slot) {
                has_moved |= slot.poll(polls);
            }
        }
        if let Some(code) = attempt(process, call, known, &hosts) {
            return code;
        }
        if call.manner != Manner::Wait {
            return report_nothing(process, call, known);
        }
        polls = 1;
        if has_moved {
            waiter.note_progress();
            continue;
        }
        if call.arity == Arity::All && waiter.is_past_quiet_polls() {
            hosts.test_next(call, known);
        }
        waiter.pause();
    }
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
    if !known.iter().any(|known| known.entry.is_due()) {
        return Some(call.forward_without(call.manner, &hidden, None));
    }
    let mut ended = known.iter().filter(|known| known.entry.is_due() && !known.entry.is_running());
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

/// A program may poll with nothing but tests, so these do a waiter's chores too.
fn report_nothing(process: &Process, call: &Completion<'_>, known: &[Known]) -> i32 {
    let (job, hidden) = (process.job, own_requests(known));
    job.relieve_shortage();
    job.advance_all(HostAccess::Everything, Some(now_ns()));
    let mut code = 0;
    if (call.arity, call.manner) == (Arity::All, Manner::Test) && hidden.len() < call.requests.len() {
        // Beside a request that never ends, the host moves its own but may end none of them.
        let tested =
            process.link.with_endless_request(|endless| call.forward_without(Manner::Test, &hidden, Some(endless)));
        code = tested.unwrap_or(0);
    } else if matches!(call.arity, Arity::One | Arity::All) {
        job.outside.drive_progress();
    }
    if job.machine.is_oversubscribed {
        job.outside.yield_core();
    }
    call.report_nothing();
    code
}

/// Adds the call's time to its requests' stopwatches, and ends those that it has reported.
#[inline]
fn settle(call: &Completion<'_>, known: &[Known], entry_ns: Option<u64>) {
    let exit_ns = entry_ns.map_or(0, |_| now_ns());
    for known_request in known {
        let is_reported = match call.arity {
            Arity::One | Arity::All => call.reported().next().is_some(),
            Arity::Any | Arity::Some => call.reported().any(|index| index == known_request.index),
        };
        if let (Some(stopwatch), Some(entry_ns)) = (&known_request.entry.stopwatch, entry_ns) {
            // What a call on several requests spends is shared among them.
            stopwatch.add((exit_ns - entry_ns) / known.len() as u64);
            if is_reported {
                stopwatch.stop(exit_ns);
            }
        }
        if is_reported {
            finish(call, known_request);
        }
    }
}

#[inline]
fn finish(call: &Completion<'_>, known: &Known) {
    let is_ending = call.manner != Manner::Peek;
    match &known.entry.owner {
        Owner::Colltune { task, is_persistent, .. } => {
            task.finish();
            if is_ending && *is_persistent {
                if let Some(entry) = table().get(known.request) {
                    entry.is_active = false;
                }
            } else if is_ending {
                table().recycle(known.request);
                call.requests.set(known.index, call.host().null_request());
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
        Owner::Host { .. } => {}
    }
}
