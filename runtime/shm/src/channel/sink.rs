//! Where a message goes.

use crate::data::Data;
use crate::kernel::Kernel;
use crate::span::Span;

/// A dense destination.
#[derive(Clone, Copy)]
pub struct SpanSink<'a> {
    pub into: Span<'a>,
    /// Reduces the incoming data with this span instead of copying it. An element's size must divide 32.
    pub reduction: Option<(Kernel, Span<'a>)>,
    pub incoming_is_left: bool,
}

impl SpanSink<'_> {
    #[inline(always)]
    pub(super) fn accept(&self, offset: usize, incoming: Span<'_>) {
        let into = self.into.slice(offset, incoming.len());
        match self.reduction {
            None => into.copy_from(incoming),
            Some((kernel, with)) => {
                let with = with.slice(offset, incoming.len());
                let (left, right) = if self.incoming_is_left { (incoming, with) } else { (with, incoming) };
                kernel.apply(left, right, into);
            }
        }
    }
}

/// As [`SpanSink`], but it may have a layout unless there is a reduction.
#[derive(Clone, Copy)]
pub struct Sink<'a> {
    pub into: Data<'a>,
    pub reduction: Option<(Kernel, Span<'a>)>,
    pub incoming_is_left: bool,
}

impl<'a> From<SpanSink<'a>> for Sink<'a> {
    #[inline(always)]
    fn from(SpanSink { into, reduction, incoming_is_left }: SpanSink<'a>) -> Self {
        Self { into: into.into(), reduction, incoming_is_left }
    }
}

impl Sink<'_> {
    #[inline(always)]
    pub(super) fn accept(&self, offset: usize, incoming: Span<'_>) {
        let Self { reduction, incoming_is_left, .. } = *self;
        match self.into.dense() {
            Some(into) => SpanSink { into, reduction, incoming_is_left }.accept(offset, incoming),
            None => {
                assert!(reduction.is_none(), "a reduction needs a dense sink");
                self.into.slice(offset, incoming.len()).copy_from(incoming.into());
            }
        }
    }
}
