//! The application's requests and statuses, and the requests that stand for colltune's calls.

use crate::abi::Abi;
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::Comm;

/// A request's handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request(pub(crate) usize);

impl Request {
    #[inline]
    pub fn word(self) -> usize {
        self.0
    }
}

/// The application's array of requests, or its place for one.
#[derive(Clone, Copy)]
pub struct RequestArray<'a> {
    host: &'a Host,
    address: usize,
    len: usize,
}

impl<'a> RequestArray<'a> {
    /// A null address or a negative count gives an empty array, which leaves the complaint to the host.
    ///
    /// # Safety
    /// Otherwise the address holds that many requests for as long as the array is used.
    #[inline]
    pub unsafe fn new(host: &'a Host, address: usize, count: i32) -> Self {
        if address == 0 {
            return Self { host, address: align_of::<usize>(), len: 0 };
        }
        Self { host, address, len: count.max(0) as usize }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.address
    }

    #[inline]
    pub(crate) fn place(self, index: usize) -> usize {
        assert!(index < self.len);
        self.address + index * self.host.constants.handle_bytes
    }

    #[inline]
    pub fn get(self, index: usize) -> Request {
        // SAFETY: `place` is within the array.
        Request(unsafe { self.host.read_handle(self.place(index)) })
    }

    /// The first place that holds the request. It looks at many at a time.
    #[inline]
    pub fn position(self, request: Request) -> Option<usize> {
        const LANES: usize = 32;
        let per_handle = self.host.constants.handle_bytes / size_of::<u32>();
        // SAFETY: the array holds this many words, and nothing writes it during the search.
        let words = unsafe { std::slice::from_raw_parts(self.address as *const u32, self.len * per_handle) };
        for (at, chunk) in words.chunks(LANES).enumerate() {
            // No early exit, so that it is vectorised. Half of a handle is enough to pass over most.
            if chunk.iter().fold(false, |found, &word| found | (word == request.0 as u32)) {
                let first = at * LANES / per_handle;
                let found = (first..first + chunk.len() / per_handle).find(|&index| self.get(index) == request);
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    #[inline]
    pub fn set(self, index: usize, request: Request) {
        let place = self.place(index);
        // SAFETY: `place` is within the array.
        unsafe {
            match self.host.constants.handle_bytes {
                4 => *(place as *mut u32) = request.0 as u32,
                _ => *(place as *mut usize) = request.0,
            }
        }
    }
}

/// The application's place for a status, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub(crate) struct RequestStatus(usize);

impl RequestStatus {
    /// # Safety
    /// The word is such an argument, and is used only during its call.
    #[inline]
    pub unsafe fn from_word(word: usize) -> Self {
        Self(word)
    }

    /// Writes what a finished collective reports.
    #[inline]
    pub fn set_empty(self, host: &Host) {
        let constants = &host.constants;
        if self.0 != constants.status_ignore && self.0 != 0 {
            // SAFETY: the address is a status's, and the offsets are those of its `int` fields.
            unsafe {
                *((self.0 + constants.source_offset) as *mut i32) = constants.any_source;
                *((self.0 + constants.tag_offset) as *mut i32) = constants.any_tag;
                *((self.0 + constants.error_offset) as *mut i32) = 0;
                must!(host, Status_set_elements, self.0, constants.byte, 0);
                must!(host, Status_set_cancelled, self.0, 0);
            }
        }
    }
}

impl Host {
    #[inline]
    pub fn null_request(&self) -> Request {
        Request(self.constants.request_null)
    }

    /// A handle to stand for a call of colltune's: a persistent request that is never started. Open MPI's Fortran bindings
    /// write into a collective's request from version 5 on, so there it is a collective's. Elsewhere it is a receive.
    pub fn placeholder_request(&self, private: Comm) -> Request {
        static BYTES: [u8; 2] = [0; 2];
        let (mut request, constants) = (0usize, &self.constants);
        let (place, byte) = (&raw mut request, constants.byte);
        // SAFETY: neither is ever started, so no data is touched, and a word has room for any handle.
        unsafe {
            match if self.abi == Abi::OpenMpi { self.library.function("PMPI_Allgather_init") } else { None } {
                // One that is in place would be a smaller request, which has nothing to do.
                Some(init) => {
                    let (from, into) = (&raw const BYTES[0], &raw const BYTES[1]);
                    let code =
                        call!(init, from, 1, byte, into, 1, byte, constants.comm_self, constants.info_null, place);
                    assert!(code == 0, "the host's MPI_Allgather_init failed with code {code}");
                }
                None => must!(self, Recv_init, 0, 0, byte, constants.any_source, 0, private.0, place),
            }
        }
        Request(request)
    }

    /// A send to nobody, which every host ends at once. The null request would not do, since `MPI_Waitany` passes it over.
    #[inline]
    pub fn complete_request(&self, comm: Comm) -> Request {
        let (mut request, constants) = (0usize, &self.constants);
        // SAFETY: it has no data, and a word has room for any handle.
        unsafe { must!(self, Isend, 0, 0, constants.byte, constants.proc_null, 0, comm.0, &raw mut request) };
        Request(request)
    }

    /// Open MPI's Fortran bindings write into such a request, so it is safest as the collective's own. The other hosts
    /// get a placeholder: MPICH hangs in a wait on one that was never started, and MPICH 4 reports an inactive one as ended.
    pub fn must_make_persistent_requests(&self) -> bool {
        self.abi == Abi::OpenMpi
    }

    /// The host's `MPI_Start` on one of the application's requests.
    pub fn start(&self, requests: RequestArray<'_>, index: usize) -> i32 {
        // SAFETY: the place holds a request.
        unsafe { call!(self.functions.Start, requests.place(index)) }
    }
}
