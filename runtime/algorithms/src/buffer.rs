//! The buffers of a call.

/// The buffers are dense: blocks lie in rank order (or that of the neighbour lists) with no gaps, in bytes of the type signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    /// The call's input, never written.
    Send,
    /// The call's output. A broadcast has only this one, on the root too, where it is never written.
    Receive,
    Scratch,
}
