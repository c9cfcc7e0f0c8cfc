//! A message of colltune's own, which owns its memory.

use crate::outside::{Ending, Message, Outside};

/// One that is dropped in flight leaves its memory to the host.
pub struct Letter {
    bytes: Vec<u8>,
    outside: &'static dyn Outside,
    is_receive: bool,
    /// Present until it has ended.
    handle: Option<usize>,
}

fn message(bytes: &mut Vec<u8>) -> Message {
    Message { address: bytes.as_mut_ptr().expose_provenance(), count: bytes.len(), datatype: None }
}

impl Letter {
    pub fn send(outside: &'static dyn Outside, to: u32, tag: i32, mut bytes: Vec<u8>) -> Self {
        // SAFETY: the bytes lie on the heap, and are neither touched nor freed before the send has ended.
        let handle = Some(unsafe { outside.start_send(to, tag, message(&mut bytes)) });
        Self { bytes, outside, is_receive: false, handle }
    }

    pub fn receive(outside: &'static dyn Outside, from: u32, tag: i32, room: usize) -> Self {
        let mut bytes = vec![0; room];
        // SAFETY: as for a send.
        let handle = Some(unsafe { outside.start_receive(from, tag, message(&mut bytes)) });
        Self { bytes, outside, is_receive: true, handle }
    }

    /// Its bytes, once it has ended. Zeros may follow those that came.
    pub fn poll(&mut self) -> Option<&[u8]> {
        if let Some(handle) = self.handle {
            // SAFETY: the handle is forgotten as soon as it is seen to end.
            let ending = unsafe { self.outside.test(handle, self.is_receive) }?;
            self.handle = None;
            if let Ending::Complete(Some(len)) = ending {
                self.bytes.truncate(len);
            }
        }
        Some(&self.bytes)
    }
}

impl Drop for Letter {
    fn drop(&mut self) {
        if self.handle.is_some() {
            std::mem::forget(std::mem::take(&mut self.bytes));
        }
    }
}
