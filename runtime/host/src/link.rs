//! The host MPI as the engine's [`Outside`]. All of colltune's messages travel on one private communicator.

mod idling;

use crate::abi::Abi;
use crate::bytes_type::BytesType;
use crate::comm::{MOST_BYTES, NEVER_SENT_TAG};
use crate::functions::{call, must};
use crate::hook;
use crate::host::Host;
use crate::outside::{Comm, Ending, Message, NeighborLists, Outside};
use crate::request::Request;
use colltune_platform::BiasedLock;
use idling::Idling;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Long enough for a launcher to end the other ranks.
const PAUSE_BETWEEN_LAST_WORDS: Duration = Duration::from_millis(2500);

pub struct Link {
    host: &'static Host,
    private: Comm,
    print: fn(&str),
    idling: Idling,
    largest_tag: i32,
    /// A receive that nothing matches, or 0 before it is first needed. Testing it drives the host on every transport,
    /// which a probe does not.
    endless_receive: BiasedLock<usize>,
    /// Requests that were seen to be complete inside the host's progress engine, where they cannot be freed.
    unfreed: Mutex<Vec<usize>>,
    has_unfreed: AtomicBool,
    /// Those from [`Link::placeholder`] that are still colltune's to free.
    placeholders: BiasedLock<HashSet<Request>>,
}

impl Link {
    /// `private` returns its errors as codes.
    pub fn new(host: &'static Host, private: Comm, print: fn(&str)) -> Self {
        let (endless_receive, unfreed, has_unfreed, placeholders) = Default::default();
        let (idling, largest_tag) = (Idling::of(&host.name, |name| std::env::var(name).ok()), tag_upper_bound(host));
        Self { host, private, print, idling, largest_tag, endless_receive, unfreed, has_unfreed, placeholders }
    }

    /// Lends a request that is active and never completes, unless another thread has it.
    pub fn with_endless_request<T>(&self, work: impl FnOnce(Request) -> T) -> Option<T> {
        let mut request = self.endless_receive.try_lock()?;
        if *request == 0 {
            let (host, byte) = (self.host, self.host.constants.byte);
            let me = host.rank(self.private);
            // SAFETY: it has no data, and a word has room for any handle.
            unsafe { must!(host, Irecv, 0, 0, byte, me, NEVER_SENT_TAG, self.private.0, &raw mut *request) };
        }
        Some(work(Request(*request)))
    }

    /// A request to stand for one non-blocking call after another.
    pub fn placeholder(&self) -> Request {
        let request = self.host.placeholder_request(self.private);
        self.placeholders.lock().insert(request);
        request
    }

    /// For a request that is about to be freed. Says whether it was a placeholder, which it then no longer is.
    pub fn disown(&self, request: Request) -> bool {
        self.placeholders.lock().remove(&request)
    }

    /// Does nothing for any other request, or a second time.
    pub fn free_placeholder(&self, request: Request) {
        if self.disown(request) {
            let Request(mut request) = request;
            // SAFETY: the request was ours until now.
            unsafe { must!(self.host, Request_free, &raw mut request) };
        }
    }

    /// Comes before the private communicator is freed.
    pub fn close(&self) {
        self.free_unfreed();
        let mut request = self.endless_receive.lock();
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

fn tag_upper_bound(host: &Host) -> i32 {
    let key: usize = match host.abi {
        Abi::Mpich => 0x6440_0001,
        Abi::OpenMpi => 0,
        Abi::Standard => 501,
    };
    let (mut value, mut is_set) = (std::ptr::null::<i32>(), 0i32);
    // SAFETY: the key is `MPI_TAG_UB`, whose value is the address of an `int` that lives as long as the host.
    unsafe {
        if let Some(get_attribute) = host.library.function("PMPI_Comm_get_attr") {
            call!(get_attribute, host.world().0, key, &raw mut value, &raw mut is_set);
        }
        if is_set != 0 { *value } else { i16::MAX.into() }
    }
}

impl Outside for Link {
    fn now_ns(&self) -> u64 {
        colltune_platform::now_ns()
    }

    fn yield_core(&self) {
        std::thread::yield_now();
    }

    fn rest(&self) {
        self.idling.rest();
    }

    fn largest_tag(&self) -> i32 {
        self.largest_tag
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
        // A test that drove the host could run the application's tasks, under the lock of the call that is tested.
        if hook::is_complete(handle) == Some(false) {
            return None;
        }
        if hook::is_inside_mpich() {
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
        self.host.end_job()
    }
}
