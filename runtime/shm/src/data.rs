//! A message's bytes as they lie in the caller's memory: dense, or laid out by a derived datatype.

use crate::span::Span;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// Two layouts exchange this much at a time, which stays in the first-level cache.
const BOUNCE_BYTES: usize = 16 << 10;
/// A shorter run does not repay the search for its start.
const LEAST_DIRECT_RUN: usize = 512;

/// Where the bytes of a type signature lie, for any number of elements from some address.
///
/// Offsets count packed bytes from the first element, and need not fall between elements.
pub trait Layout: Send + Sync {
    /// # Safety
    /// The elements at `address` that hold these bytes can be read.
    unsafe fn pack(&self, address: usize, offset: usize, into: Span<'_>);

    /// # Safety
    /// The elements at `address` that hold these bytes can be written.
    unsafe fn unpack(&self, address: usize, offset: usize, from: Span<'_>);

    /// The address and the length of the dense run that starts `offset` packed bytes from `address`, if it is known.
    fn run_at(&self, address: usize, offset: usize) -> Option<(usize, usize)>;

    /// The typical length of a dense run, by which callers decide whether to go run by run.
    fn typical_run(&self) -> usize;
}

/// A stretch of a buffer's packed bytes.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    /// Of the first byte if there is no layout, and otherwise of the buffer's first element.
    address: usize,
    offset: usize,
    len: usize,
    layout: Option<&'a dyn Layout>,
    /// Like a span, it stays on its thread.
    borrow: PhantomData<Span<'a>>,
}

impl<'a> From<Span<'a>> for Data<'a> {
    #[inline(always)]
    fn from(span: Span<'a>) -> Self {
        Self { address: span.address(), offset: 0, len: span.len(), layout: None, borrow: PhantomData }
    }
}

impl<'a> Data<'a> {
    /// # Safety
    /// As for [`Span::from_raw`], for the elements at `address` that pack to `len` bytes. The layout must keep to those
    /// elements, and fill the whole span that it packs into.
    #[inline]
    pub unsafe fn laid_out(address: usize, layout: &'a dyn Layout, len: usize) -> Self {
        Self { address, offset: 0, len, layout: Some(layout), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The memory itself, unless it has a layout.
    #[inline(always)]
    pub fn dense(self) -> Option<Span<'a>> {
        // SAFETY: without a layout, this is a slice of the span that it was made from.
        if self.layout.is_none() { Some(unsafe { Span::from_raw(self.address + self.offset, self.len) }) } else { None }
    }

    /// The dense run at the front, if the layout can tell.
    pub fn first_run(self) -> Option<Span<'a>> {
        let Some(layout) = self.layout else { return self.dense() };
        let (address, len) = layout.run_at(self.address, self.offset)?;
        // SAFETY: the run is part of the elements that the constructor's caller promised.
        Some(unsafe { Span::from_raw(address, len.min(self.len)) })
    }

    pub fn typical_run(self) -> usize {
        self.layout.map_or(self.len, |layout| layout.typical_run())
    }

    #[inline(always)]
    pub fn slice(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset, "a step reaches outside its buffer");
        Self { offset: self.offset + offset, len, ..self }
    }

    /// Only dense data may overlap.
    #[inline(always)]
    pub fn copy_from(self, source: Data<'_>) {
        match (self.dense(), source.dense()) {
            (Some(into), Some(from)) => into.copy_from(from),
            _ => self.convert_from(source),
        }
    }

    fn convert_from(self, source: Data<'_>) {
        assert!(self.len == source.len);
        match (self.layout, source.layout, self.dense(), source.dense()) {
            // SAFETY: the constructor's caller promised the elements, and `slice` keeps within them.
            (Some(layout), _, _, Some(from)) => unsafe { layout.unpack(self.address, self.offset, from) },
            // SAFETY: as above.
            (_, Some(layout), Some(into), _) => unsafe { layout.pack(source.address, source.offset, into) },
            _ => self.copy_between_layouts(source),
        }
    }

    /// Where one side has long runs, the other packs or unpacks straight into them.
    fn copy_between_layouts(self, source: Data<'_>) {
        let mut done = 0;
        while done < self.len {
            let (into, from) = (self.slice(done, self.len - done), source.slice(done, self.len - done));
            done += if into.typical_run() >= LEAST_DIRECT_RUN.max(from.typical_run())
                && let Some(run) = into.first_run().filter(|run| !run.is_empty())
            {
                Data::from(run).convert_from(from.slice(0, run.len()));
                run.len()
            } else if from.typical_run() >= LEAST_DIRECT_RUN
                && let Some(run) = from.first_run().filter(|run| !run.is_empty())
            {
                into.slice(0, run.len()).convert_from(run.into());
                run.len()
            } else {
                return into.copy_through_bounce(from);
            };
        }
    }

    fn copy_through_bounce(self, source: Data<'_>) {
        let mut room = MaybeUninit::<[u8; BOUNCE_BYTES]>::uninit();
        // SAFETY: `room` outlives the span, whose bytes are written before they are read.
        let room = unsafe { Span::from_raw(room.as_mut_ptr().expose_provenance(), BOUNCE_BYTES) };
        for offset in (0..self.len).step_by(BOUNCE_BYTES) {
            let len = BOUNCE_BYTES.min(self.len - offset);
            let bounce = Data::from(room.slice(0, len));
            bounce.convert_from(source.slice(offset, len));
            self.slice(offset, len).convert_from(bounce);
        }
    }
}
