//! Data that travels in a mailbox's own lines.

use super::sink::Sink;
use crate::mailbox::queue::{LineReader, LineWriter, MOST_INLINE_BYTES, PAYLOAD_BYTES, Tag, inline_lines};
use crate::span::Span;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;

/// A place on the stack where a fragment's lines are joined. Its bytes must be written before they are read.
pub struct Joined(MaybeUninit<[u8; MOST_INLINE_BYTES]>);

impl Joined {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn span(&mut self, len: usize) -> Span<'_> {
        // SAFETY: the span borrows the bytes, and this module's callers fill it before they read it.
        unsafe { Span::from_raw(self.0.as_mut_ptr().expose_provenance(), MOST_INLINE_BYTES) }.slice(0, len)
    }
}

#[inline(always)]
pub fn payload_span(payload: &[AtomicU64]) -> Span<'_> {
    // SAFETY: atomics may be written through a shared reference, and the stamps keep a line's writer and reader apart.
    unsafe { Span::from_raw(payload.as_ptr().expose_provenance(), size_of_val(payload)) }
}

/// The writer must have credit for the `lines` that the fragment needs.
#[inline(always)]
pub fn write_lines(writer: &mut LineWriter<'_, AtomicU64>, tag: Tag, fragment: Span<'_>, lines: usize) {
    let last = (lines - 1) * PAYLOAD_BYTES;
    for start in (0..last).step_by(PAYLOAD_BYTES) {
        payload_span(writer.payload()).copy_from(fragment.slice(start, PAYLOAD_BYTES));
        writer.publish(tag);
    }
    let rest = fragment.len() - last;
    payload_span(writer.payload()).slice(0, rest).copy_from(fragment.slice(last, rest));
    writer.publish(tag);
}

/// Takes lines that have all arrived. Elements may straddle them, so a reduction or a layout gets them joined.
#[inline(always)]
pub fn read_lines(reader: &mut LineReader<'_, AtomicU64>, sink: &Sink<'_>, offset: usize, len: usize) {
    let mut joined = Joined::new();
    let direct = sink.into.dense().filter(|_| sink.reduction.is_none());
    let into = match direct {
        Some(into) => into.slice(offset, len),
        None => joined.span(len),
    };
    let last = (inline_lines(len) - 1) * PAYLOAD_BYTES;
    for start in (0..last).step_by(PAYLOAD_BYTES) {
        into.slice(start, PAYLOAD_BYTES).copy_from(payload_span(reader.payload()));
        reader.advance();
    }
    into.slice(last, len - last).copy_from(payload_span(reader.payload()).slice(0, len - last));
    reader.advance();
    if direct.is_none() {
        sink.accept(offset, into);
    }
}
