//! A message of two words, which owns its memory.

use crate::outside::{Message, Outside};
use std::ptr::NonNull;

type Words = [u64; 2];

/// One that is dropped in flight leaves its memory to the host.
pub struct Note {
    words: NonNull<Words>,
    outside: &'static dyn Outside,
    is_receive: bool,
    /// Present until it has ended.
    handle: Option<usize>,
}

// SAFETY: it owns its words, and an `Outside` serves any thread that may call the host.
unsafe impl Send for Note {}

impl Note {
    fn unstarted(outside: &'static dyn Outside, words: Words, is_receive: bool) -> (Self, Message) {
        let words = NonNull::from(Box::leak(Box::new(words)));
        let address = words.as_ptr().expose_provenance();
        (
            Self { words, outside, is_receive, handle: None },
            Message { address, count: size_of::<Words>(), datatype: None },
        )
    }

    pub fn send(outside: &'static dyn Outside, to: u32, tag: i32, words: Words) -> Self {
        let (mut note, message) = Self::unstarted(outside, words, false);
        // SAFETY: the words are not freed before the send has ended.
        note.handle = Some(unsafe { outside.start_send(to, tag, message) });
        note
    }

    pub fn receive(outside: &'static dyn Outside, from: u32, tag: i32) -> Self {
        let (mut note, message) = Self::unstarted(outside, [0; 2], true);
        // SAFETY: the words are neither read nor freed before the receive has ended.
        note.handle = Some(unsafe { outside.start_receive(from, tag, message) });
        note
    }

    /// Its words, once it has ended.
    pub fn poll(&mut self) -> Option<Words> {
        if let Some(handle) = self.handle {
            // SAFETY: the handle is forgotten as soon as it is seen to end.
            unsafe { self.outside.test(handle, self.is_receive) }?;
            self.handle = None;
        }
        // SAFETY: the host is done with the words.
        Some(unsafe { self.words.read() })
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        if self.handle.is_none() {
            // SAFETY: they came from a box, and the host is done with them.
            drop(unsafe { Box::from_raw(self.words.as_ptr()) });
        }
    }
}
