//! The host MPI as the engine's [`Outside`]. All of colltune's messages travel on one private communicator.

use crate::bytes_type::BytesType;
use crate::comm::{MOST_BYTES, NEVER_SENT_TAG};
use crate::functions::{call, must};
use crate::hook;
use crate::host::Host;
use crate::outside::{Comm, Ending, Message, NeighborLists, Outside};
use crate::request::Request;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Long enough for a launcher to end the other ranks.
const PAUSE_BETWEEN_LAST_WORDS: Duration = Duration::from_millis(2500);

pub struct Link {
    host: &'static Host,
    private: Comm,
    print: fn(&str),
    /// A receive that nothing matches, or 0 before it is first needed. Testing it drives the host on every transport,
    /// which a probe does not.
    endless_receive: Mutex<usize>,
    /// Requests that were seen to be complete inside the host's progress engine, where they cannot be freed.
    unfreed: Mutex<Vec<usize>>,
    has_unfreed: AtomicBool,
}

impl Link {
    /// `private` returns its errors as codes.
    pub fn new(host: &'static Host, private: Comm, print: fn(&str)) -> Self {
        let (endless_receive, unfreed, has_unfreed) = Default::default();
        Self { host, private, print, endless_receive, unfreed, has_unfreed }
    }

    /// Lends a request that is active and never completes, unless another thread has it.
    pub fn with_endless_request<T>(&self, work: impl FnOnce(Request) -> T) -> Option<T> {
        let mut request = self.endless_receive.try_lock().ok()?;
        if *request == 0 {
            let (host, byte) = (self.host, self.host.constants.byte);
            let me = host.rank(self.private);
            // SAFETY: it has no data, and a word has room for any handle.
            unsafe { must!(host, Irecv, 0, 0, byte, me, NEVER_SENT_TAG, self.private.0, &raw mut *request) };
        }
        Some(work(Request(*request)))
    }

    /// Comes before the private communicator is freed.
    pub fn close(&self) {
        self.free_unfreed();
        let mut request = self.endless_receive.lock().unwrap_or_else(PoisonError::into_inner);
        if *request != 0 {
            let (host, constants) = (self.host, &self.host.constants);
            // SAFETY: neither has data, and the request is ours.
            unsafe {
                must!(host, Send, 0, 0, constants.byte, host.rank(self.private), NEVER_SENT_TAG, self.private.0);
                must!(host, Wait, &raw mut *request, constants.status_ignore);
            }
            *request = 0;
        }
    }

    fn free_unfreed(&self) {
        if !self.has_unfreed.load(Relaxed) {
            return;
        }
        self.has_unfreed.store(false, Relaxed);
        let requests = std::mem::take(&mut *self.unfreed.lock().unwrap_or_else(PoisonError::into_inner));
        for mut request in requests {
            // SAFETY: the request is ours, and complete.
            if unsafe { call!(self.host.functions.Wait, &raw mut request, self.host.constants.status_ignore) } != 0 {
                self.end_job("ranks disagree about the size of a non-blocking collective", 0);
            }
        }
    }

    /// # Safety
    /// `function` is the host's `MPI_Isend` or `MPI_Irecv`, and the memory outlives the transfer.
    unsafe fn start(&self, function: usize, peer: u32, tag: i32, message: Message) -> usize {
        let (mut count, mut datatype) = (message.count, message.datatype.unwrap_or(self.host.constants.byte));
        // A pending transfer keeps its datatype alive.
        let long_run = if message.datatype.is_none() && count > MOST_BYTES {
            Some(BytesType::new(self.host, count))
        } else {
            None
        };
        if let Some(run) = &long_run {
            (count, datatype) = (1, run.handle());
        }
        let mut request = 0usize;
        // SAFETY: the caller's promise, and a word has room for any handle.
        let code =
            unsafe { call!(function, message.address, count, datatype, peer, tag, self.private.0, &raw mut request) };
        assert!(code == 0, "the host refused a message with code {code}");
        request
    }
}

impl Outside for Link {
    fn now_ns(&self) -> u64 {
        colltune_platform::now_ns()
    }

    fn yield_core(&self) {
        std::thread::yield_now();
    }

    fn drive_progress(&self) {
        self.with_endless_request(|Request(mut request)| {
            let mut is_complete = 0i32;
            // SAFETY: the request is ours.
            unsafe {
                must!(self.host, Test, &raw mut request, &raw mut is_complete, self.host.constants.status_ignore)
            };
        });
    }

    unsafe fn start_send(&self, to: u32, tag: i32, message: Message) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.start(self.host.functions.Isend, to, tag, message) }
    }

    unsafe fn start_receive(&self, from: u32, tag: i32, message: Message) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.start(self.host.functions.Irecv, from, tag, message) }
    }

    unsafe fn test(&self, mut handle: usize, is_receive: bool) -> Option<Ending> {
        if let Some(is_complete) = hook::completion_check() {
            if !is_complete(handle) {
                return None;
            }
            self.unfreed.lock().unwrap_or_else(PoisonError::into_inner).push(handle);
            self.has_unfreed.store(true, Relaxed);
            return Some(Ending::Complete(None));
        }
        self.free_unfreed();
        let (mut is_complete, mut status) = (0i32, [0u64; 8]);
        let status = status.as_mut_ptr() as usize;
        // SAFETY: the caller's promise, and `status` has room for any ABI's status.
        unsafe {
            match call!(self.host.functions.Test, &raw mut handle, &raw mut is_complete, status) {
                0 if is_complete == 0 => None,
                0 if is_receive => Some(Ending::Complete(Some(self.host.bytes_received(status) as usize))),
                0 => Some(Ending::Complete(None)),
                _ if is_receive => Some(Ending::Truncated),
                code => panic!("the host failed to send a message, with code {code}"),
            }
        }
    }

    fn members(&self, comm: Comm) -> Vec<u32> {
        self.host.world_ranks(comm).expect("a communicator that is made from the world lies within it")
    }

    fn neighbors(&self, comm: Comm) -> Option<NeighborLists> {
        self.host.neighbors(comm)
    }

    fn comm_name(&self, comm: Comm) -> String {
        self.host.comm_name(comm)
    }

    fn end_job(&self, line: &str, order: u32) -> ! {
        std::thread::sleep(PAUSE_BETWEEN_LAST_WORDS * order.min(2));
        (self.print)(line);
        // Not `MPI_Abort`, which this thread may not be allowed to call.
        colltune_platform::exit_at_once(1)
    }
}
