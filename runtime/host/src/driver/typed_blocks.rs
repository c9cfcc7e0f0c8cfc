//! The arguments of alltoallw and its neighbourhood form.

use super::{mpi::invoke, team::Team};
use crate::{Role, abi::Abi};
use colltune_tunefmt::Kind;

/// The length of a row of a column.
const ROW_BYTES: u64 = 256;

/// The arrays of a kind that has a type for each block. As in a transpose, the sender's blocks are columns of a
/// matrix, and each arrives in one piece.
pub(super) struct TypedBlocks {
    /// A datatype, which the caller frees.
    pub column: usize,
    ones: Vec<i32>,
    send_types: Vec<u64>,
    receive_types: Vec<u64>,
    send_offsets: Vec<u64>,
    receive_offsets: Vec<u64>,
}

/// A C array of 4-byte or 8-byte elements.
fn c_array(values: impl Iterator<Item = u64>, is_narrow: bool) -> Vec<u64> {
    let mut bytes = Vec::new();
    for value in values {
        if is_narrow {
            bytes.extend((value as u32).to_ne_bytes());
        } else {
            bytes.extend(value.to_ne_bytes());
        }
    }
    bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect()
}

impl TypedBlocks {
    /// For `blocks` blocks of `bytes` each, made of `element`, which is `width` bytes wide.
    pub fn new(team: &Team, kind: Kind, blocks: u64, bytes: u64, element: usize, width: u64) -> Self {
        let row_bytes = if bytes.is_multiple_of(ROW_BYTES) { ROW_BYTES } else { bytes };
        let (mpi, row, mut column) = (team.mpi, row_bytes / width, 0usize);
        // SAFETY: a word has room for any handle.
        unsafe {
            invoke!(mpi.public("Type_vector"), bytes / row_bytes, row, row * blocks, element, &raw mut column);
            invoke!(mpi.public("Type_commit"), &raw mut column);
        }
        let types = |handle: usize| c_array((0..blocks).map(|_| handle as u64), mpi.host.abi == Abi::Mpich);
        // Only the neighbourhood form takes its offsets as addresses.
        let offsets = |step: u64| c_array((0..blocks).map(|block| block * step), kind == Kind::Alltoallw);
        Self {
            column,
            ones: vec![1; blocks as usize],
            send_types: types(column),
            receive_types: types(element),
            send_offsets: offsets(row_bytes),
            receive_offsets: offsets(bytes),
        }
    }

    /// The argument, if it is one of these arrays.
    pub fn argument(&self, role: Role) -> Option<usize> {
        Some(match role {
            Role::SendCounts => self.ones.as_ptr() as usize,
            Role::SendType => self.send_types.as_ptr() as usize,
            Role::ReceiveType => self.receive_types.as_ptr() as usize,
            Role::SendDisplacements => self.send_offsets.as_ptr() as usize,
            Role::ReceiveDisplacements => self.receive_offsets.as_ptr() as usize,
            _ => return None,
        })
    }
}
