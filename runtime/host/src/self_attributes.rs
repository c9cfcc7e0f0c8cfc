//! Runs the application's clean-up callbacks just before MPICH's `MPI_Finalize` would.
//!
//! `MPI_Finalize` deletes the attributes of `MPI_COMM_SELF`, and their callbacks may use all of MPI. But MPICH has shut
//! its progress hooks down by then, so a non-blocking collective of ours could stall there.

use crate::Host;
use crate::functions::call;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// In the order in which they were first set.
static KEYS: Mutex<Vec<i32>> = Mutex::new(Vec::new());

fn keys() -> MutexGuard<'static, Vec<i32>> {
    KEYS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_self(comm: usize) -> bool {
    Host::find().is_some_and(|host| host.handle(comm) == host.constants.comm_self)
}

pub fn note_set(comm: usize, key: i32) {
    if is_self(comm) {
        let mut keys = keys();
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
}

pub fn note_set_in_fortran(comm: i32, key: i32) {
    // Where a host has no such function, its handles are the same in both languages.
    static CONVERT: OnceLock<Option<usize>> = OnceLock::new();
    let Some(host) = Host::find() else { return };
    let convert = CONVERT.get_or_init(|| host.library.function("PMPI_Comm_f2c"));
    // SAFETY: it takes an `int` and gives a handle, which fits a word.
    let in_c = |function| unsafe { std::mem::transmute::<usize, extern "C" fn(i32) -> usize>(function)(comm) };
    note_set(convert.map_or(comm as usize, in_c), key);
}

pub fn note_deleted(comm: usize, key: i32) {
    if is_self(comm) {
        keys().retain(|&other| other != key);
    }
}

/// The last that was set goes first, as MPI-4.1, 11.2.4 asks.
pub fn delete_all(host: &Host) {
    // The list is not held during a callback, which may change it.
    let take_last = || keys().pop();
    while let Some(key) = take_last() {
        // SAFETY: the attribute keeps its key alive. A callback's failure goes to the communicator's error handler.
        unsafe { call!(host.functions.Comm_delete_attr, host.constants.comm_self, key) };
    }
}
