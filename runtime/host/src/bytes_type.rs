//! A datatype for a run of more bytes than an `int` can count.

use crate::comm::MOST_BYTES;
use crate::functions::must;
use crate::host::Host;

pub struct BytesType<'a> {
    host: &'a Host,
    handle: usize,
}

impl<'a> BytesType<'a> {
    pub fn new(host: &'a Host, len: usize) -> Self {
        let offsets: Vec<usize> = (0..len).step_by(MOST_BYTES).collect();
        let lens: Vec<i32> = offsets.iter().map(|offset| (len - offset).min(MOST_BYTES) as i32).collect();
        let (byte, mut handle) = (host.constants.byte, 0usize);
        // SAFETY: both arrays have the count given, and a word has room for any handle.
        unsafe {
            must!(host, Type_create_hindexed, lens.len(), lens.as_ptr(), offsets.as_ptr(), byte, &raw mut handle);
            must!(host, Type_commit, &raw mut handle);
        }
        Self { host, handle }
    }

    pub fn handle(&self) -> usize {
        self.handle
    }
}

impl Drop for BytesType<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { must!(self.host, Type_free, &raw mut self.handle) };
    }
}
