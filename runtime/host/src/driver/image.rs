//! A window over ordinary memory, for passive-target transfers.

use super::{
    mpi::{filled, invoke},
    team::Team,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Put,
    Get,
    Accumulate,
}

pub struct Image<'a> {
    team: &'a Team<'a>,
    window: usize,
    local: Vec<u64>,
    /// Only MPI touches it, until the window is freed.
    _exposed: Vec<u64>,
}

impl<'a> Image<'a> {
    /// All ranks create it together, and drop it together.
    pub fn new(team: &'a Team, bytes: u32) -> Self {
        let bytes = bytes.max(1).div_ceil(8) as usize * 8;
        let (mut exposed, mut window, info) = (filled(bytes), 0usize, team.mpi.host.constants.info_null);
        // SAFETY: the memory has this size and outlives the window, and a word has room for any handle.
        unsafe {
            invoke!(team.mpi.public("Win_create"), exposed.as_mut_ptr(), bytes, 8, info, team.comm.0, &raw mut window);
        }
        Self { team, window, local: filled(bytes), _exposed: exposed }
    }

    /// Locks the target's image, moves all of it, and unlocks.
    pub fn transfer(&mut self, access: Access, target: u32) {
        let (mpi, window) = (self.team.mpi, self.window);
        let exclusive = mpi.host.constants.lock_exclusive;
        let (data, count, double) = (self.local.as_mut_ptr(), self.local.len(), mpi.predefined("MPI_DOUBLE"));
        let function = mpi.public(&format!("{access:?}"));
        // SAFETY: both images hold `count` doubles, and the unlock completes the transfer.
        unsafe {
            invoke!(mpi.public("Win_lock"), exclusive, target, 0, window);
            if access == Access::Accumulate {
                invoke!(function, data, count, double, target, 0, count, double, mpi.predefined("MPI_SUM"), window);
            } else {
                invoke!(function, data, count, double, target, 0, count, double, window);
            }
            invoke!(mpi.public("Win_unlock"), target, window);
        }
    }
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and no epoch is open.
        unsafe { invoke!(self.team.mpi.public("Win_free"), &raw mut self.window) };
    }
}
