//! Point-to-point calls, which are recorded. A probe may also have to let the host catch up.

use crate::export::{count, forward, forward_counts, request_place};
use colltune_engine::hosted;
use colltune_engine::hosted::profile::{self, Event, Function};
use colltune_host::{Comm, Host, InCall, library::Entry};

/// Exports a function and its large-count form, which are recorded as one.
macro_rules! with_counts {
    ($family:ident: $($name:literal $count:tt |$call:ident| $serve:expr;)+) => {$(
        const _: () = {
            static FUNCTION: &Function = function!($name, $family);
            export!($name, $count, profile::is_on(), |entry, words| {
                let $call = MessageCall { entry, function: FUNCTION, words, is_wide: false };
                $serve
            });
            export!(concat!($name, "_c"), $count, profile::is_on(), |entry, words| {
                let $call = MessageCall { entry, function: FUNCTION, words, is_wide: true };
                $serve
            });
        };
    )+};
}
pub(crate) use with_counts;

with_counts! { PointToPoint:
    "Send" 6 |call| call.record(&[1], || call.sent(5));
    "Bsend" 6 |call| call.record(&[1], || call.sent(5));
    "Rsend" 6 |call| call.record(&[1], || call.sent(5));
    "Ssend" 6 |call| call.record(&[1], || call.sent(5));
    "Isend" 7 |call| call.record(&[1], || call.started(call.sent(5)));
    "Ibsend" 7 |call| call.record(&[1], || call.started(call.sent(5)));
    "Irsend" 7 |call| call.record(&[1], || call.started(call.sent(5)));
    "Issend" 7 |call| call.record(&[1], || call.started(call.sent(5)));
    "Irecv" 7 |call| call.record(&[1], || call.started(call.posted()));
    "Imrecv" 5 |call| call.record(&[1], || call.started(call.moved(1)));
    "Recv" 7 |call| call.receive(|| call.posted());
    "Mrecv" 5 |call| call.receive(Event::default);
    "Sendrecv" 12 |call| call.record(&[1, 6], || Event { posts_receive: call.peer(8).is_some(), ..call.sent(10) });
    "Sendrecv_replace" 9 |call| call.record(&[1], || Event { posts_receive: call.peer(5).is_some(), ..call.sent(7) });
    "Send_init" 7 |call| call.prepare(|| call.sent(5));
    "Bsend_init" 7 |call| call.prepare(|| call.sent(5));
    "Rsend_init" 7 |call| call.prepare(|| call.sent(5));
    "Ssend_init" 7 |call| call.prepare(|| call.sent(5));
    "Recv_init" 7 |call| call.prepare(|| call.posted());
}

macro_rules! probes {
    ($($name:literal $count:tt $polls:literal |$words:ident| $takes_a_message:expr;)+) => {$(
        export!($name, $count, profile::is_on() || $polls && hosted::sees_probes(), |entry, $words| {
            let call = MessageCall { entry, function: function!($name, PointToPoint), words: $words, is_wide: false };
            let describe = || Event { comm: call.comm(2), posts_receive: call.peer(0).is_some() && $takes_a_message, ..Event::default() };
            let run = || if $polls { poll(entry, $words) } else { forward(entry, $words) };
            if profile::is_on() { profile::record(InCall::new(), call.function, run, describe) } else { run() }
        });
    )+};
}

probes! {
    "Probe" 4 false |words| false;
    "Iprobe" 5 true |words| false;
    "Mprobe" 5 false |words| true;
    "Improbe" 6 true |words| *(words[3] as *const i32) != 0;
}

/// A probe that does not wait. Its fourth argument is the place for its flag.
unsafe fn poll(entry: &Entry, words: &[usize]) -> i32 {
    // SAFETY: the caller's promise.
    hosted::probe(|| unsafe {
        let code = forward(entry, words);
        (code, code == 0 && *(words[3] as *const i32) != 0)
    })
}

/// A recorded call. Its methods take the positions of arguments.
pub struct MessageCall<'a> {
    pub entry: &'a Entry,
    pub function: &'static Function,
    pub words: &'a [usize],
    pub is_wide: bool,
}

impl MessageCall<'_> {
    #[inline(always)]
    pub unsafe fn record(&self, counts: &[usize], describe: impl FnOnce() -> Event) -> i32 {
        // SAFETY: the caller's promise.
        unsafe {
            profile::record(
                InCall::new(),
                self.function,
                #[inline(always)]
                || forward_counts(self.entry, self.words, counts),
                describe,
            )
        }
    }

    /// A blocking receive counts what arrived, so it needs a status even where the application does not.
    #[inline(always)]
    unsafe fn receive(&self, describe: impl FnOnce() -> Event) -> i32 {
        let (mut words, mut own_status, last) = ([0; 7], [0u64; 8], self.words.len() - 1);
        words[..=last].copy_from_slice(self.words);
        if profile::is_on() && words[last] == Host::found().constants.status_ignore {
            words[last] = own_status.as_mut_ptr() as usize;
        }
        // SAFETY: the caller's promise, and `own_status` has room for any ABI's status.
        unsafe {
            let describe = || Event { volume: Host::found().bytes_received(words[last]).into(), ..describe() };
            MessageCall { words: &words[..=last], ..*self }.record(&[1], describe)
        }
    }

    /// Makes a persistent request, whose starts are what is recorded.
    unsafe fn prepare(&self, describe: impl FnOnce() -> Event) -> i32 {
        // SAFETY: the caller's promise.
        unsafe {
            let code = forward_counts(self.entry, self.words, &[1]);
            if code == 0 && profile::is_on() {
                profile::note_persistent(InCall::new(), &self.started(describe()));
            }
            code
        }
    }

    #[inline(always)]
    pub unsafe fn comm(&self, at: usize) -> Option<Comm> {
        // SAFETY: the caller's promise.
        Some(unsafe { Host::found().comm(self.words[at]) })
    }

    /// None for `MPI_PROC_NULL`.
    #[inline(always)]
    fn peer(&self, at: usize) -> Option<u32> {
        Some(self.words[at] as u32).filter(|&rank| rank as i32 != Host::found().constants.proc_null)
    }

    /// The bytes of the count at `at`, in the datatype that follows it.
    #[inline(always)]
    pub unsafe fn moved(&self, at: usize) -> Event {
        // SAFETY: the caller's promise.
        let bytes = unsafe { Host::found().bytes_in(count(self.words[at], self.is_wide), self.words[at + 1]) };
        Event { volume: bytes.into(), ..Event::default() }
    }

    #[inline(always)]
    unsafe fn sent(&self, comm_at: usize) -> Event {
        let sent_to = self.peer(3);
        // SAFETY: the caller's promise.
        unsafe { Event { comm: self.comm(comm_at), sent_to, ..sent_to.map(|_| self.moved(1)).unwrap_or_default() } }
    }

    #[inline(always)]
    unsafe fn posted(&self) -> Event {
        // SAFETY: a receive begins with the same arguments as a send.
        let mirrored = unsafe { self.sent(5) };
        Event { sent_to: None, posts_receive: mirrored.sent_to.is_some(), ..mirrored }
    }

    #[inline(always)]
    pub unsafe fn started(&self, event: Event) -> Event {
        // SAFETY: the caller's promise.
        Event { request: Some(unsafe { request_place(Host::found(), self.words) }.get(0)), ..event }
    }
}
