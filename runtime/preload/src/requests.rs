//! The functions that take requests, some of which may be colltune's.

use crate::export::{call, forward};
use colltune_engine::hosted::{
    self,
    profile::{self, Function},
};
use colltune_host::{Arity, Completion, Host, InCall, Manner, RequestArray, library::Entry, library::Library};
use std::sync::OnceLock;

#[inline(always)]
fn is_needed() -> bool {
    hosted::has_requests() || profile::is_on()
}

#[inline(always)]
fn is_needed_for(manner: Manner) -> bool {
    hosted::sees_completions(manner) || profile::is_on()
}

macro_rules! completions {
    ($($name:literal $count:tt $arity:ident $manner:ident;)+) => {$(
        export!($name, $count, is_needed_for(Manner::$manner), |entry, words| {
            #[inline(never)]
            unsafe fn recorded(entry: &Entry, words: &[usize]) -> i32 {
                let function = function!($name, Completion);
                // SAFETY: the caller's promise.
                unsafe { complete_and_record(entry, function, Arity::$arity, Manner::$manner, &words[..$count]) }
            }
            if profile::is_on() { recorded(entry, words) } else { complete(entry, Arity::$arity, Manner::$manner, words) }
        });
    )+};
}

completions! {
    "Wait" 2 One Wait; "Test" 3 One Test; "Request_get_status" 3 One Peek;
    "Waitall" 3 All Wait; "Testall" 4 All Test; "Request_get_status_all" 4 All Peek;
    "Waitany" 4 Any Wait; "Testany" 5 Any Test; "Request_get_status_any" 5 Any Peek;
    "Waitsome" 5 Some Wait; "Testsome" 5 Some Test; "Request_get_status_some" 5 Some Peek;
}

export!("Start", 1, is_needed(), |entry, words| start(entry, function!("Start", PointToPoint), words, words[0], 1));
export!("Startall", 2, is_needed(), |entry, words| {
    start(entry, function!("Startall", PointToPoint), words, words[1], words[0] as i32)
});
export!("Request_free", 1, is_needed(), |entry, words| {
    if is_needed() && words[0] != 0 {
        let request = RequestArray::new(Host::found(), words[0], 1).get(0);
        hosted::forget_request(request);
        profile::note_freed_request(InCall::new(), request);
    }
    forward(entry, words)
});
export!("Cancel", 1, profile::is_on(), |entry, words| {
    profile::note_cancel(InCall::new());
    forward(entry, words)
});

/// MPICH's extension, which would take a request of colltune's for an inactive one of its own. It returns a flag.
#[unsafe(export_name = "MPIX_Request_is_complete")]
unsafe extern "C" fn request_is_complete(word: usize) -> i32 {
    static FUNCTION: OnceLock<Option<usize>> = OnceLock::new();
    let Some(host) = Host::find() else { return 1 };
    // SAFETY: the word is a request, which both the array and the host's function take.
    unsafe {
        if let Some(is_running) = hosted::is_running(RequestArray::new(host, &raw const word as usize, 1).get(0)) {
            return (!is_running).into();
        }
        let function = FUNCTION.get_or_init(|| Library::find()?.function("PMPIX_Request_is_complete"));
        function.map_or(1, |function| call(function, &[word]))
    }
}

#[inline(always)]
unsafe fn complete(entry: &Entry, arity: Arity, manner: Manner, words: &[usize]) -> i32 {
    let host = if is_needed_for(manner) {
        Some(Host::found())
    } else if entry.host().is_none() {
        Host::find()
    } else {
        None
    };
    // SAFETY: the caller's promise.
    let Some(call) = host.and_then(|host| unsafe { Completion::new(host, arity, manner, words) }) else {
        // SAFETY: as above.
        return unsafe { forward(entry, words) };
    };
    if hosted::sees_completions(manner) { hosted::complete(&call) } else { call.forward() }
}

#[inline(never)]
unsafe fn complete_out_of_line(entry: &Entry, arity: Arity, manner: Manner, words: &[usize]) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { complete(entry, arity, manner, words) }
}

#[inline(always)]
unsafe fn complete_and_record(
    entry: &Entry,
    function: &'static Function,
    arity: Arity,
    manner: Manner,
    words: &[usize],
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(call) = Completion::new(Host::found(), arity, manner, words) else { return forward(entry, words) };
        profile::record_completion(
            InCall::new(),
            function,
            call.requests,
            #[inline(always)]
            move || match entry.host() {
                Some(_) if !hosted::sees_completions(manner) => forward(entry, words),
                _ => complete_out_of_line(entry, arity, manner, words),
            },
        )
    }
}

unsafe fn start(entry: &Entry, function: &'static Function, words: &[usize], array: usize, count: i32) -> i32 {
    // SAFETY: the caller's promise.
    let native = || unsafe { forward(entry, words) };
    if !is_needed() {
        return native();
    }
    // SAFETY: as above.
    let (requests, in_call) = unsafe { (RequestArray::new(Host::found(), array, count), InCall::new()) };
    profile::record_start(in_call, function, requests, || {
        if hosted::has_requests() { hosted::start_all(requests, native) } else { native() }
    })
}
