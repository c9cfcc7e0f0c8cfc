//! Finds out what the host does with a call by making one like it, on a communicator of this rank alone.

use crate::arguments::{Arguments, CallForm, MOST_WORDS, Role, signature};
use crate::functions::{call, must};
use crate::host::Host;
use crate::outside::Comm;
use colltune_tunefmt::Kind;
use std::sync::{Mutex, PoisonError};

pub(crate) const MOST_NEIGHBORS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoneTopology {
    /// A line of one rank, whose two neighbours are `MPI_PROC_NULL`.
    Line,
    /// A periodic grid of so many dimensions, each of size 1.
    Torus(usize),
    /// A graph with [`MOST_NEIGHBORS`] loops.
    Loops,
}

/// What is wrong with one side of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    UncommittedType,
    NullBuffer,
}

/// One byte to and from each peer. The arrays are for the send and the receive side.
pub(crate) struct LoneCall {
    kind: Kind,
    form: CallForm,
    op: usize,
    types: [usize; 2],
    is_null: [bool; 2],
}

/// A communicator whose errors come back as codes.
pub(crate) struct LoneComm<'a> {
    host: &'a Host,
    comm: Comm,
}

impl LoneCall {
    pub fn new(host: &Host, kind: Kind, form: CallForm) -> Self {
        Self { kind, form, op: host.constants.sum, types: [host.constants.byte; 2], is_null: [false; 2] }
    }

    fn function(&self, host: &Host) -> Option<usize> {
        let mut name = match self.form {
            CallForm::Blocking => self.kind.name().to_owned(),
            CallForm::Nonblocking => format!("i{}", self.kind.name()),
            CallForm::Persistent => format!("{}_init", self.kind.name()),
        };
        name[..1].make_ascii_uppercase();
        ["PMPI_", "PMPIX_"].iter().find_map(|prefix| host.library.function(&[prefix, &*name].concat()))
    }
}

impl<'a> LoneComm<'a> {
    pub fn new(host: &'a Host, topology: LoneTopology) -> Self {
        let (parent, mut comm) = (host.constants.comm_self, 0usize);
        let (zeros, ones) = ([0i32; MOST_NEIGHBORS], [1i32; MOST_NEIGHBORS / 2]);
        // SAFETY: the arrays have an entry for each dimension, node or edge, and a word has room for any handle.
        unsafe {
            match topology {
                LoneTopology::Line => {
                    must!(host, Cart_create, parent, 1, ones.as_ptr(), zeros.as_ptr(), 0, &raw mut comm)
                }
                LoneTopology::Torus(dimensions) => {
                    must!(
                        host,
                        Cart_create,
                        parent,
                        dimensions,
                        ones[..dimensions].as_ptr(),
                        ones.as_ptr(),
                        0,
                        &raw mut comm
                    )
                }
                LoneTopology::Loops => {
                    let last_edge = MOST_NEIGHBORS as i32;
                    must!(host, Graph_create, parent, 1, &raw const last_edge, zeros.as_ptr(), 0, &raw mut comm)
                }
            }
            must!(host, Comm_set_errhandler, comm, host.errors_return());
        }
        Self { host, comm: Comm(comm) }
    }

    /// Block `i` of the send buffer holds `i + 1`. Gives the receive buffer, unless the host lacks or refuses the call.
    pub fn run(&self, call: &LoneCall) -> Option<[u8; MOST_NEIGHBORS]> {
        let (host, function) = (self.host, call.function(self.host)?);
        let (sent, mut received, mut request) = ([1u8, 2, 3, 4], [0u8; MOST_NEIGHBORS], 0usize);
        let (counts, steps, wide_steps) = ([1i32; MOST_NEIGHBORS], [0i32, 1, 2, 3], [0i64, 1, 2, 3]);
        let is_narrow = host.constants.handle_bytes == 4;
        let type_arrays =
            call.types.map(|handle| [if is_narrow { handle << 32 | handle } else { handle }; MOST_NEIGHBORS]);
        let has_types = matches!(call.kind, Kind::Alltoallw | Kind::NeighborAlltoallw);
        let type_of = |side: usize| if has_types { type_arrays[side].as_ptr() as usize } else { call.types[side] };
        let buffers = [sent.as_ptr() as usize, received.as_mut_ptr() as usize];
        let buffer_of = |side: usize| if call.is_null[side] { 0 } else { buffers[side] };

        // A function ignores the words after its own.
        let (roles, mut words) = (signature(call.kind), [&raw mut request as usize; MOST_WORDS]);
        for (word, role) in words.iter_mut().zip(roles) {
            *word = match role {
                Role::SendBuffer => buffer_of(0),
                Role::ReceiveBuffer => buffer_of(1),
                Role::Count | Role::SendCount | Role::ReceiveCount => 1,
                Role::SendCounts | Role::ReceiveCounts => counts.as_ptr() as usize,
                Role::SendDisplacements | Role::ReceiveDisplacements if call.kind == Kind::NeighborAlltoallw => {
                    wide_steps.as_ptr() as usize
                }
                Role::SendDisplacements | Role::ReceiveDisplacements => steps.as_ptr() as usize,
                Role::SendType => type_of(0),
                Role::ReceiveType => type_of(1),
                Role::Type => {
                    *call.types.iter().find(|&&handle| handle != host.constants.byte).unwrap_or(&call.types[0])
                }
                Role::Op => call.op,
                Role::Root => 0,
                Role::Comm => self.comm.0,
            };
        }
        if call.form == CallForm::Persistent {
            words[roles.len()] = host.constants.info_null;
        }
        let [a, b, c, d, e, f, g, h, i, j, k] = words;
        // SAFETY: the words follow the function's signature, and each array has an entry for each peer.
        unsafe {
            if call!(function, a, b, c, d, e, f, g, h, i, j, k) != 0 {
                return None;
            }
            if call.form == CallForm::Persistent {
                must!(host, Start, &raw mut request);
            }
            if call.form != CallForm::Blocking {
                must!(host, Wait, &raw mut request, host.constants.status_ignore);
            }
            if call.form == CallForm::Persistent {
                must!(host, Request_free, &raw mut request);
            }
        }
        Some(received)
    }
}

impl Drop for LoneComm<'_> {
    fn drop(&mut self) {
        self.host.free_comm(self.comm);
    }
}

impl Arguments {
    /// Whether the host lets this function pass with such a flaw on one side. It is asked once. A null buffer can be
    /// tried only among neighbours, where no data need move.
    #[cold]
    pub(crate) fn is_excused(&self, host: &Host, flaw: Flaw, side: usize) -> bool {
        type FlawedCall = (Kind, CallForm, Flaw, usize);
        static ANSWERS: Mutex<Vec<(FlawedCall, bool)>> = Mutex::new(Vec::new());
        assert!(flaw != Flaw::NullBuffer || self.kind.is_neighborhood());
        let (question, mut answers) =
            ((self.kind, self.form, flaw, side), ANSWERS.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(&(_, answer)) = answers.iter().find(|(asked, _)| *asked == question) {
            return answer;
        }
        let (mut call, mut uncommitted) =
            (LoneCall { op: self.op, ..LoneCall::new(host, self.kind, self.form) }, 0usize);
        // SAFETY: a word has room for any handle.
        unsafe { must!(host, Type_contiguous, 1, host.constants.byte, &raw mut uncommitted) };
        match flaw {
            Flaw::UncommittedType => call.types[side] = uncommitted,
            Flaw::NullBuffer => call.is_null[side] = true,
        }
        let answer = LoneComm::new(host, LoneTopology::Line).run(&call).is_some();
        // SAFETY: the handle is ours.
        unsafe { must!(host, Type_free, &raw mut uncommitted) };
        answers.push((question, answer));
        answer
    }
}
