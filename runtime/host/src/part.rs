//! How a step names a part of a call's memory.

/// The buffers of a call, by position.
pub const SEND: usize = 0;
pub const RECEIVE: usize = 1;
pub const SCRATCH: usize = 2;

/// Some of a buffer's packed bytes. A program that names them this way serves calls of many sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    /// In multiples of the call's scale, from the start of the buffer.
    Scaled {
        offset: usize,
        len: usize,
    },
    /// All of one block, however long it is in this call.
    Block(u32),
    InBlock {
        block: u32,
        offset: usize,
        len: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferPart {
    pub buffer: usize,
    pub portion: Portion,
}

impl BufferPart {
    #[inline(always)]
    pub(crate) fn as_output(self) -> Self {
        assert!(self.buffer != SEND, "a step writes to the send buffer");
        self
    }
}
