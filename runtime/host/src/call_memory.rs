//! What the steps of a program do to a call's memory, whichever way it is described. The engine names parts and never gets
//! a view of them, so it cannot write to the send buffer, which may be read-only.

use crate::part::BufferPart;
use colltune_shm::{Channel, Data, Delivery, Kernel, Span, SpanSink};
use std::mem::MaybeUninit;

/// A message up to this length can be taken whole even if it must be packed, or cannot be reduced as it arrives.
const BOUNCE_BYTES: usize = 2 << 10;

/// No other crate can name it, and so none can call its methods.
pub struct Seal(());

/// What each way of describing memory provides.
pub trait PartViews {
    fn view(&self, _: Seal, part: BufferPart) -> Data<'_>;

    /// The kernel that reduces a message as it arrives.
    fn streaming_kernel(&self, _: Seal) -> Option<Kernel>;

    fn apply(&self, _: Seal, left: Span<'_>, right: Span<'_>, into: Span<'_>);
}

#[inline(always)]
fn dense(data: Data<'_>) -> Span<'_> {
    data.dense().expect("reductions are dense")
}

#[inline(always)]
fn with_bounce<T>(len: usize, work: impl FnOnce(Span<'_>) -> T) -> T {
    #[repr(align(64))]
    struct Bounce(MaybeUninit<[u8; BOUNCE_BYTES]>);
    let mut room = Bounce(MaybeUninit::uninit());
    // SAFETY: the room outlives the span, and its users write its bytes before they read them.
    work(unsafe { Span::from_raw(room.0.as_mut_ptr().expose_provenance(), BOUNCE_BYTES) }.slice(0, len))
}

pub trait CallMemory: PartViews {
    /// Whether the part is a block that all ranks know to be empty.
    fn is_empty_block(&self, part: BufferPart) -> bool;

    #[inline(always)]
    fn part_len(&self, part: BufferPart) -> usize {
        self.view(Seal(()), part).len()
    }

    /// The part's length, unless it has a layout and is too long to be sent or received whole.
    #[inline(always)]
    fn whole_len(&self, part: BufferPart) -> Option<usize> {
        let data = self.view(Seal(()), part);
        if data.dense().is_some() || data.len() <= BOUNCE_BYTES { Some(data.len()) } else { None }
    }

    /// For a part that has a [`CallMemory::whole_len`]. Says whether it has gone.
    #[inline(always)]
    fn send_whole(&self, channel: &mut Channel, readers: &[u32], part: BufferPart) -> bool {
        let data = self.view(Seal(()), part);
        match data.dense() {
            Some(span) => channel.send_whole(readers, span),
            None => pack_and_send(channel, readers, data),
        }
    }

    /// With `with`, which also says whether the message is the left operand, it is reduced into the part.
    #[inline(always)]
    fn receive_whole(
        &self,
        channel: &mut Channel,
        writer: u32,
        into: BufferPart,
        with: Option<(BufferPart, bool)>,
        polls: u32,
    ) -> Delivery {
        let into = self.view(Seal(()), into.as_output());
        // No closures here: they are not inlined, and then cost a short call a tenth.
        let (mut operand, mut reduction, mut incoming_is_left) = (None, None, false);
        if let Some((with, is_left)) = with {
            let with = dense(self.view(Seal(()), with));
            (operand, incoming_is_left) = (Some((with, is_left)), is_left);
            if let Some(kernel) = self.streaming_kernel(Seal(())) {
                reduction = Some((kernel, with));
            }
        }
        match into.dense() {
            Some(into) if reduction.is_some() || with.is_none() => {
                channel.receive_whole(writer, SpanSink { into, reduction, incoming_is_left }, polls)
            }
            _ => receive_aside(channel, writer, into.len(), polls, &move |message| match operand {
                Some((with, true)) => self.apply(Seal(()), message, with, dense(into)),
                Some((with, false)) => self.apply(Seal(()), with, message, dense(into)),
                None => into.copy_from(message.into()),
            }),
        }
    }

    /// The same stretch of each part.
    #[inline(always)]
    fn copy(&self, into: BufferPart, from: BufferPart, offset: usize, len: usize) {
        let (into, from) = (self.view(Seal(()), into.as_output()), self.view(Seal(()), from));
        into.slice(offset, len).copy_from(from.slice(offset, len));
    }

    #[inline(always)]
    fn reduce(&self, into: BufferPart, left: BufferPart, right: BufferPart, offset: usize, len: usize) {
        let stretch = |part| dense(self.view(Seal(()), part)).slice(offset, len);
        self.apply(Seal(()), stretch(left), stretch(right), stretch(into.as_output()));
    }
}

#[inline(never)]
fn pack_and_send(channel: &mut Channel, readers: &[u32], data: Data<'_>) -> bool {
    with_bounce(data.len(), |packed| {
        Data::from(packed).copy_from(data);
        channel.send_whole(readers, packed)
    })
}

#[inline(never)]
fn receive_aside(channel: &mut Channel, writer: u32, len: usize, polls: u32, take: &dyn Fn(Span<'_>)) -> Delivery {
    if len > BOUNCE_BYTES {
        return Delivery::InPieces;
    }
    with_bounce(len, |into| {
        let delivery =
            channel.receive_whole(writer, SpanSink { into, reduction: None, incoming_is_left: false }, polls);
        if delivery == Delivery::Done {
            take(into);
        }
        delivery
    })
}
