//! Communicators, and the host's collectives and messages as colltune uses them to agree with itself.

use crate::abi::{Abi, STANDARD_FILE_NULL};
use crate::environment;
use crate::functions::{call, must};
use crate::host::Host;
use crate::in_call::InCall;
use crate::outside::Comm;
use std::ffi::{CStr, CString};
use std::ops::Range;
use std::sync::OnceLock;

/// An info object's handle.
#[derive(Clone, Copy)]
pub struct Info(usize);

impl Info {
    /// # Safety
    /// The word is an info handle that the host has just accepted, or the null one.
    pub unsafe fn from_word(word: usize) -> Self {
        Self(word)
    }
}

#[derive(Clone, Copy)]
pub enum Combine {
    Max,
    Min,
    Sum,
}

/// The most that one host call carries, well within an `int`.
pub(crate) const MOST_BYTES: usize = 1 << 30;
/// The tags of the private communicator that this crate uses for itself. They are within the least `MPI_TAG_UB`.
pub const RESERVED_TAGS: Range<i32> = 32760..32768;
const BOOKKEEPING_TAG: i32 = 32767;
pub(crate) const NEVER_SENT_TAG: i32 = 32766;

impl Host {
    pub fn world(&self) -> Comm {
        Comm(self.constants.comm_world)
    }

    /// # Safety
    /// The word is a communicator handle of this host, or the null one.
    #[inline]
    pub unsafe fn comm(&self, word: usize) -> Comm {
        Comm(self.handle(word))
    }

    /// # Safety
    /// `address` holds such a handle.
    #[inline]
    pub unsafe fn read_comm(&self, address: usize) -> Comm {
        // SAFETY: the caller's promise.
        Comm(unsafe { self.read_handle(address) })
    }

    /// False for the null handle and, where that shows, for one that is no communicator's.
    #[inline]
    pub fn is_comm(&self, comm: Comm) -> bool {
        self.is_object(comm.0, self.constants.comm_null)
    }

    fn ask(&self, function: usize, comm: Comm) -> u32 {
        let mut answer = 0;
        // SAFETY: each function given here takes a communicator and a place for an `int`.
        unsafe { call!(function, comm.0, &raw mut answer) };
        answer
    }

    pub fn rank(&self, comm: Comm) -> u32 {
        self.ask(self.functions.Comm_rank, comm)
    }

    pub fn size(&self, comm: Comm) -> u32 {
        self.ask(self.functions.Comm_size, comm)
    }

    pub fn is_inter(&self, comm: Comm) -> bool {
        self.ask(self.functions.Comm_test_inter, comm) != 0
    }

    pub(crate) fn remote_size(&self, comm: Comm) -> u32 {
        self.ask(self.functions.Comm_remote_size, comm)
    }

    pub fn comm_name(&self, comm: Comm) -> String {
        let (mut name, mut len) = ([0u8; 1024], 0i32);
        // SAFETY: no host's `MPI_MAX_OBJECT_NAME` comes near this size.
        unsafe { must!(self, Comm_get_name, comm.0, name.as_mut_ptr(), &raw mut len) };
        CStr::from_bytes_until_nul(&name).map(|name| name.to_string_lossy().into()).unwrap_or_default()
    }

    pub fn was_spawned(&self) -> bool {
        let mut parent = 0usize;
        // SAFETY: a word has room for any handle.
        unsafe { must!(self, Comm_get_parent, &raw mut parent) };
        parent != self.constants.comm_null
    }

    pub fn is_thread_multiple(&self) -> bool {
        let mut level = 0i32;
        // SAFETY: it takes a place for an `int`.
        unsafe { must!(self, Query_thread, &raw mut level) };
        level == self.constants.thread_multiple
    }

    /// A duplicate of the world whose errors come back as codes.
    pub fn duplicate_world(&self) -> Comm {
        let mut comm = 0usize;
        // SAFETY: a word has room for any handle.
        unsafe {
            must!(self, Comm_dup, self.constants.comm_world, &raw mut comm);
            must!(self, Comm_set_errhandler, comm, self.errors_return());
        }
        Comm(comm)
    }

    /// `MPI_ERRORS_RETURN`. A handler of our own would not do, since MPICH 5 reports success after one.
    ///
    /// Headers of the standard ABI differ on its value. It is what files start with, and it is first asked for in
    /// `MPI_Init`, before the application can change that.
    pub(crate) fn errors_return(&self) -> usize {
        static ASKED: OnceLock<usize> = OnceLock::new();
        *ASKED.get_or_init(|| {
            let mut handler = self.constants.errors_return;
            if let (Abi::Standard, Some(ask)) = (self.abi, self.library.function("PMPI_File_get_errhandler")) {
                // SAFETY: it takes a file, and a place for a handle.
                unsafe { call!(ask, STANDARD_FILE_NULL, &raw mut handler) };
            }
            handler
        })
    }

    /// For a communicator that colltune has made.
    pub fn free_comm(&self, Comm(mut comm): Comm) {
        // SAFETY: the handle is ours.
        unsafe { must!(self, Comm_free, &raw mut comm) };
    }

    /// Runs `work` with a communicator of the ranks that share this one's memory.
    pub fn with_node_comm<T>(&self, comm: Comm, work: impl FnOnce(Comm) -> T) -> T {
        // Intel MPI takes 3.4 MiB a rank to split a communicator, which a job on one node can do without.
        if self.is_intel() && self.is_in_one_process_space(comm) {
            return work(comm);
        }
        let (constants, mut node) = (&self.constants, 0usize);
        // SAFETY: a word has room for any handle.
        unsafe {
            must!(self, Comm_split_type, comm.0, constants.comm_type_shared, 0, constants.info_null, &raw mut node)
        };
        let result = work(Comm(node));
        // SAFETY: the handle is ours.
        unsafe { must!(self, Comm_free, &raw mut node) };
        result
    }

    fn is_in_one_process_space(&self, comm: Comm) -> bool {
        let space = environment::process_space();
        self.all_equal(comm, space.unwrap_or(0)) && space.is_some()
    }

    /// Each member's rank in the world, or None if some member belongs to another job. This is a local call, but
    /// Open MPI searches the whole world for each member.
    pub fn world_ranks(&self, comm: Comm) -> Option<Vec<u32>> {
        let ranks: Vec<u32> = (0..self.size(comm)).collect();
        if comm == self.world() {
            return Some(ranks);
        }
        let (mut translated, mut group, mut world) = (ranks.clone(), 0usize, 0usize);
        // SAFETY: both arrays have an `int` for each member, and the groups are ours to free.
        unsafe {
            must!(self, Comm_group, comm.0, &raw mut group);
            must!(self, Comm_group, self.constants.comm_world, &raw mut world);
            must!(self, Group_translate_ranks, group, ranks.len(), ranks.as_ptr(), world, translated.as_mut_ptr());
            must!(self, Group_free, &raw mut group);
            must!(self, Group_free, &raw mut world);
        }
        if translated.iter().all(|&rank| rank as i32 >= 0) { Some(translated) } else { None }
    }

    pub fn barrier(&self, comm: Comm) {
        // SAFETY: it takes only the communicator.
        unsafe { must!(self, Barrier, comm.0) };
    }

    fn op(&self, combine: Combine) -> usize {
        match combine {
            Combine::Max => self.constants.max,
            Combine::Min => self.constants.min,
            Combine::Sum => self.constants.sum,
        }
    }

    /// Combines words as signed numbers, which is how every host gets them right.
    pub fn allreduce(&self, comm: Comm, combine: Combine, words: &mut [u64]) {
        let (constants, op) = (&self.constants, self.op(combine));
        // SAFETY: the count is the slice's.
        unsafe {
            must!(self, Allreduce, constants.in_place, words.as_mut_ptr(), words.len(), constants.int64_t, op, comm.0)
        };
    }

    pub fn all_agree(&self, comm: Comm, holds: bool) -> bool {
        let mut words = [holds.into()];
        self.allreduce(comm, Combine::Min, &mut words);
        words[0] == 1
    }

    pub fn all_equal(&self, comm: Comm, word: u64) -> bool {
        let mut extremes = [word, !word];
        self.allreduce(comm, Combine::Max, &mut extremes);
        extremes[0] == !extremes[1]
    }

    pub fn allgather<const N: usize>(&self, comm: Comm, mine: [u64; N]) -> Vec<[u64; N]> {
        let (mut all, word) = (vec![[0; N]; self.size(comm) as usize], self.constants.int64_t);
        // SAFETY: `all` has room for `N` words from each rank.
        unsafe { must!(self, Allgather, mine.as_ptr(), N, word, all.as_mut_ptr(), N, word, comm.0) };
        all
    }

    pub fn broadcast(&self, comm: Comm, words: &mut [u64]) {
        // SAFETY: the count is the slice's.
        unsafe { must!(self, Bcast, words.as_mut_ptr(), words.len(), self.constants.int64_t, 0, comm.0) };
    }

    /// Gives every rank rank 0's bytes.
    pub fn broadcast_bytes(&self, comm: Comm, bytes: &mut Vec<u8>) {
        let mut len = [bytes.len() as u64];
        self.broadcast(comm, &mut len);
        bytes.resize(len[0] as usize, 0);
        for piece in bytes.chunks_mut(MOST_BYTES) {
            // SAFETY: the count is the piece's.
            unsafe { must!(self, Bcast, piece.as_mut_ptr(), piece.len(), self.constants.byte, 0, comm.0) };
        }
    }

    pub fn send_bytes(&self, comm: Comm, to: u32, bytes: &[u8]) {
        for piece in std::iter::once(&bytes.len().to_le_bytes()[..]).chain(bytes.chunks(MOST_BYTES)) {
            // SAFETY: the count is the piece's.
            unsafe { must!(self, Send, piece.as_ptr(), piece.len(), self.constants.byte, to, BOOKKEEPING_TAG, comm.0) };
        }
    }

    pub fn receive_bytes(&self, comm: Comm, from: u32) -> Vec<u8> {
        let (byte, ignore) = (self.constants.byte, self.constants.status_ignore);
        // SAFETY: the count is the piece's.
        let receive = |piece: &mut [u8]| unsafe {
            must!(self, Recv, piece.as_mut_ptr(), piece.len(), byte, from, BOOKKEEPING_TAG, comm.0, ignore)
        };
        let mut len = [0; 8];
        receive(&mut len);
        let mut bytes = vec![0; usize::from_le_bytes(len)];
        bytes.chunks_mut(MOST_BYTES).for_each(receive);
        bytes
    }

    /// Runs `callback` inside `MPI_Finalize` while MPI still works, after all such callbacks that are registered later
    /// (MPI-4.1, 11.2.4).
    pub fn at_finalize(&self, callback: fn(InCall)) {
        unsafe extern "C" fn never_copy(_: usize, _: i32, _: usize, _: usize, _: usize, copied: *mut i32) -> i32 {
            // SAFETY: the host passes a place for the flag.
            unsafe { *copied = 0 };
            0
        }
        #[allow(improper_ctypes_definitions, reason = "the host only hands the pointer back")]
        extern "C" fn on_delete(_comm: usize, _key: i32, _value: usize, callback: fn(InCall)) -> i32 {
            // SAFETY: the host calls this from the application's `MPI_Finalize`.
            callback(unsafe { InCall::new() });
            0
        }
        let mut key = 0i32;
        // SAFETY: the callbacks have the standard's signatures, and the extra state is what `on_delete` expects.
        unsafe {
            must!(self, Comm_create_keyval, never_copy as *const (), on_delete as *const (), &raw mut key, callback);
            must!(self, Comm_set_attr, self.constants.comm_self, key, 0);
        }
    }

    /// The value of a key, cut short at 63 bytes.
    pub fn info_value(&self, Info(info): Info, key: &str) -> Option<String> {
        let (info, key, mut value, mut found) = (self.handle(info), CString::new(key).ok()?, [0u8; 64], 0i32);
        if info == self.constants.info_null {
            return None;
        }
        // SAFETY: the key is a C string, and the value has room for this length and a terminator.
        unsafe {
            call!(self.functions.Info_get, info, key.as_ptr(), value.len() - 1, value.as_mut_ptr(), &raw mut found)
        };
        if found == 0 {
            return None;
        }
        let value = CStr::from_bytes_until_nul(&value).ok()?;
        Some(value.to_string_lossy().into())
    }

    /// Calls the communicator's error handler as for a message that was too long, and gives the return code.
    pub fn report_truncation(&self, comm: Comm) -> i32 {
        let code = self.error_codes().truncate;
        // SAFETY: it takes no pointers.
        unsafe { call!(self.functions.Comm_call_errhandler, comm.0, code) };
        code
    }

    pub(crate) fn error_codes(&self) -> ErrorCodes {
        match self.abi {
            Abi::OpenMpi => ErrorCodes { truncate: 15, in_status: 18 },
            Abi::Standard => ErrorCodes { truncate: 15, in_status: 19 },
            _ => ErrorCodes { truncate: 14, in_status: 17 },
        }
    }
}

pub(crate) struct ErrorCodes {
    pub truncate: i32,
    pub in_status: i32,
}
