//! A call of one of the twelve functions that wait for, test or look at requests.

use crate::functions::call;
use crate::host::Host;
use crate::library::Entry;
use crate::outside::Comm;
use crate::request::{Request, RequestArray, RequestStatus};
use std::cell::Cell;

/// How many of its requests a call reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    All,
    Any,
    Some,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Wait,
    Test,
    /// `MPI_Request_get_status` and its kin, which leave the requests as they are.
    Peek,
}

#[rustfmt::skip]
static ENTRIES: [[Entry; 3]; 4] = [
    [Entry::new("Wait"), Entry::new("Test"), Entry::new("Request_get_status")],
    [Entry::new("Waitall"), Entry::new("Testall"), Entry::new("Request_get_status_all")],
    [Entry::new("Waitany"), Entry::new("Testany"), Entry::new("Request_get_status_any")],
    [Entry::new("Waitsome"), Entry::new("Testsome"), Entry::new("Request_get_status_some")],
];

pub struct Completion<'a> {
    host: &'a Host,
    pub arity: Arity,
    pub manner: Manner,
    pub requests: RequestArray<'a>,
    /// The flag, or for [`Arity::Some`] the count. A wait that has neither uses `own_flag`.
    outcome: Option<&'a Cell<i32>>,
    own_flag: Cell<i32>,
    indices: &'a [Cell<i32>],
    statuses: usize,
}

/// A request of the host's that has ended before the rest of its `MPI_Waitall`.
pub struct EarlyEnding {
    pub index: usize,
    code: i32,
    status: [u64; 8],
}

impl<'a> Completion<'a> {
    /// None if an argument is plainly invalid, which is for the host to report.
    ///
    /// # Safety
    /// The words are the arguments of such a call, which lasts as long as they are borrowed.
    #[inline(always)]
    pub unsafe fn new(host: &'a Host, arity: Arity, manner: Manner, words: &'a [usize]) -> Option<Self> {
        let (&statuses, words) = words.split_last()?;
        let (count, address, outputs) = match (arity, manner) {
            (Arity::One, Manner::Peek) => (1, words.as_ptr() as usize, &words[1..]),
            (Arity::One, _) => (1, words[0], &words[1..]),
            _ => (words[0] as i32, words[1], &words[2..]),
        };
        if count <= 0 || address == 0 || outputs.contains(&0) {
            return None;
        }
        // SAFETY: the caller's promise: each output has room for this many `int`s.
        let cells =
            |address: usize, len: i32| unsafe { std::slice::from_raw_parts(address as *const Cell<i32>, len as usize) };
        let (outcome, indices) = match arity {
            Arity::One | Arity::All => (outputs.first(), &[][..]),
            Arity::Any => (outputs.get(1), cells(outputs[0], 1)),
            Arity::Some => (outputs.first(), cells(outputs[1], count)),
        };
        let outcome = outcome.map(|&address| &cells(address, 1)[0]);
        // SAFETY: the caller's promise.
        let requests = unsafe { RequestArray::new(host, address, count) };
        Some(Self { host, arity, manner, requests, outcome, own_flag: Cell::new(1), indices, statuses })
    }

    #[inline]
    pub fn host(&self) -> &Host {
        self.host
    }

    #[inline]
    fn outcome(&self) -> &Cell<i32> {
        self.outcome.unwrap_or(&self.own_flag)
    }

    #[inline]
    fn status(&self, index: usize) -> usize {
        let constants = &self.host.constants;
        let is_ignored = self.statuses == constants.statuses_ignore || self.statuses == 0;
        if is_ignored { constants.status_ignore } else { self.statuses + index * constants.status_bytes }
    }

    /// The host's own call.
    pub fn forward(&self) -> i32 {
        self.call_host(self.manner, self.requests)
    }

    /// The host's call in another manner.
    #[inline]
    pub fn forward_as(&self, manner: Manner) -> i32 {
        self.call_host(manner, self.requests)
    }

    /// The host's call in another manner, with the requests at `hidden` replaced: the first by `stand_in` if there is
    /// one, and the rest by null requests.
    pub fn forward_without(&self, manner: Manner, hidden: &[(usize, Request)], stand_in: Option<Request>) -> i32 {
        let mut room = Vec::new();
        let mut shown = self.requests;
        // A peek takes its array as constant.
        if self.manner == Manner::Peek {
            room.resize(self.requests.len(), 0usize);
            // SAFETY: a word has room for any handle, and `room` outlives the array.
            shown = unsafe { RequestArray::new(self.host, room.as_mut_ptr() as usize, room.len() as i32) };
            for index in 0..shown.len() {
                shown.set(index, self.requests.get(index));
            }
        }
        for (nth, &(index, _)) in hidden.iter().enumerate() {
            shown.set(
                index,
                match stand_in {
                    Some(stand_in) if nth == 0 => stand_in,
                    _ => self.host.null_request(),
                },
            );
        }
        let code = self.call_host(manner, shown);
        for &(index, request) in hidden {
            shown.set(index, request);
        }
        code
    }

    /// The host's `MPI_Waitall`, with the requests at `hidden` replaced by complete ones from `comm`. Null requests would
    /// not do: beside one, MPICH 4.0 aborts on a generalized request that has not ended.
    pub fn wait_for_the_rest(&self, hidden: &[(usize, Request)], comm: Comm) -> i32 {
        let mut code = 0;
        if hidden.len() < self.requests.len() {
            for &(index, _) in hidden {
                self.requests.set(index, self.host.complete_request(comm));
            }
            code = self.forward();
        }
        for &(index, request) in hidden {
            self.requests.set(index, request);
            self.empty_status(index);
        }
        code
    }

    /// Tests one of the host's requests by itself, ahead of the `MPI_Waitall` that it is part of.
    pub fn test_early(&self, index: usize) -> Option<EarlyEnding> {
        let (mut is_complete, mut status) = (0i32, [0u64; 8]);
        let place = self.requests.place(index);
        // SAFETY: the place holds a request, and `status` has room for any ABI's status.
        let code = unsafe { call!(self.host.functions.Test, place, &raw mut is_complete, status.as_mut_ptr()) };
        if is_complete == 0 && code == 0 { None } else { Some(EarlyEnding { index, code, status }) }
    }

    /// Adds the requests that ended early to the outcome of an `MPI_Waitall` that returned `code`, and gives the new code.
    pub fn add_early_endings(&self, endings: &[EarlyEnding], code: i32) -> i32 {
        if endings.is_empty() {
            return code;
        }
        let constants = &self.host.constants;
        let has_failed = endings.iter().any(|ending| ending.code != 0);
        if self.status(0) != constants.status_ignore {
            let error_of = |index: usize| (self.status(index) + constants.error_offset) as *mut i32;
            // SAFETY: the application's statuses have room for each request.
            unsafe {
                if has_failed && code == 0 {
                    for index in 0..self.requests.len() {
                        *error_of(index) = 0;
                    }
                }
                for ending in endings {
                    let place = self.status(ending.index) as *mut u8;
                    place.copy_from_nonoverlapping(ending.status.as_ptr().cast(), constants.status_bytes);
                    *error_of(ending.index) = ending.code;
                }
            }
        }
        if has_failed && code == 0 { self.host.error_codes().in_status } else { code }
    }

    fn call_host(&self, manner: Manner, requests: RequestArray<'_>) -> i32 {
        let Some(function) = ENTRIES[self.arity as usize][manner as usize].host() else {
            return self.peek_one_by_one(requests);
        };
        let (len, array, statuses) = (requests.len(), requests.address(), self.statuses);
        let (outcome, indices) = (self.outcome().as_ptr(), self.indices.as_ptr());
        // SAFETY: these are the application's arguments, in the order of each function's signature.
        unsafe {
            match (self.arity, manner) {
                (Arity::One, Manner::Wait) => call!(function, array, statuses),
                (Arity::One, Manner::Test) => call!(function, array, outcome, statuses),
                (Arity::One, Manner::Peek) => call!(function, requests.get(0).word(), outcome, statuses),
                (Arity::All, Manner::Wait) => call!(function, len, array, statuses),
                (Arity::All, _) => call!(function, len, array, outcome, statuses),
                (Arity::Any, Manner::Wait) => call!(function, len, array, indices, statuses),
                (Arity::Any, _) => call!(function, len, array, indices, outcome, statuses),
                (Arity::Some, _) => call!(function, len, array, outcome, indices, statuses),
            }
        }
    }

    /// Serves MPI-4.1's array forms of `MPI_Request_get_status` on an older host, for programs that probe for them.
    fn peek_one_by_one(&self, requests: RequestArray<'_>) -> i32 {
        let (constants, null) = (&self.host.constants, self.host.null_request());
        let Some(function) = ENTRIES[0][Manner::Peek as usize].host() else { return constants.err_other };
        let (mut active, mut complete) = (0, 0);
        self.report_nothing();
        for index in (0..requests.len()).filter(|&index| self.arity == Arity::All || requests.get(index) != null) {
            let mut flag = 0i32;
            // SAFETY: it takes a request and places for a flag and a status.
            let code = unsafe { call!(function, requests.get(index).word(), &raw mut flag, self.status(complete)) };
            if code != 0 {
                return code;
            }
            active += 1;
            if flag != 0 {
                if let Some(place) = self.indices.get(complete) {
                    place.set(index as i32);
                }
                complete += 1;
                if self.arity == Arity::Any {
                    break;
                }
            }
        }
        if self.arity == Arity::Any && active == 0 {
            self.empty_status(0);
        }
        self.outcome().set(match self.arity {
            Arity::Some if active == 0 => constants.undefined,
            Arity::Some => complete as i32,
            Arity::Any => (active == 0 || complete > 0).into(),
            Arity::One | Arity::All => (complete == active).into(),
        });
        0
    }

    #[inline]
    fn empty_status(&self, index: usize) {
        // SAFETY: the application's statuses have room for each request that is reported.
        unsafe { RequestStatus::from_word(self.status(index)) }.set_empty(self.host);
    }

    /// After a test that found nothing, for a wait that goes on: it has no flag of the application's to set.
    pub fn expect_a_report(&self) {
        self.own_flag.set(1);
    }

    pub fn report_nothing(&self) {
        self.outcome().set(0);
        if self.arity == Arity::Any {
            self.indices[0].set(self.host.constants.undefined);
        }
    }

    /// Reports the request at `index` as a finished collective; for [`Arity::Some`], after those reported so far.
    #[inline]
    pub fn report(&self, index: usize) {
        let position = if self.arity == Arity::Some { self.outcome().get().max(0) as usize } else { 0 };
        self.outcome().set(position as i32 + 1);
        if let Some(place) = self.indices.get(position) {
            place.set(index as i32);
        }
        self.empty_status(position);
    }

    /// After a test: whether it has reported a request, or that none is active.
    pub fn has_found_anything(&self) -> bool {
        self.outcome().get() != 0
    }

    /// After the call: the positions of the requests that it reported as complete.
    pub fn reported(&self) -> impl Iterator<Item = usize> {
        let outcome = usize::try_from(self.outcome().get()).unwrap_or(0);
        let (whole, listed) = match self.arity {
            Arity::One | Arity::All => (if outcome > 0 { self.requests.len() } else { 0 }, 0),
            Arity::Any | Arity::Some => (0, outcome),
        };
        (0..whole).chain(self.indices.iter().take(listed).filter_map(|index| usize::try_from(index.get()).ok()))
    }
}
