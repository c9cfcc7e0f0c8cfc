//! Ranges of addresses, in this process or another.

/// Some consecutive bytes. It is laid out like POSIX's `iovec`, so that a list of them goes to the kernel as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Extent {
    pub address: usize,
    pub len: usize,
}

/// What remains of a list of extents during a copy.
pub(crate) struct Remainder<'a> {
    extents: &'a [Extent],
    /// How much of the first extent is done.
    done: usize,
}

impl<'a> Remainder<'a> {
    pub fn new(extents: &'a [Extent]) -> Self {
        let mut remainder = Self { extents, done: 0 };
        remainder.advance(0);
        remainder
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes;
        while let [first, others @ ..] = self.extents
            && first.len <= self.done
        {
            self.done -= first.len;
            self.extents = others;
        }
    }

    /// The rest of the first extent that is not done. It is never empty.
    pub fn first(&self) -> Option<Extent> {
        let first = self.extents.first()?;
        Some(Extent { address: first.address + self.done, len: first.len - self.done })
    }

    /// Up to `most` extents, or None if the first is partly done.
    #[cfg(target_os = "linux")]
    pub fn whole(&self, most: usize) -> Option<&'a [Extent]> {
        if self.done == 0 { Some(&self.extents[..most.min(self.extents.len())]) } else { None }
    }
}
