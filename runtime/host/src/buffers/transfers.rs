//! The ways in which others touch a call's memory while this thread does something else. Each is counted until it ends.

use super::blocks::{Buffers, Pending};
use crate::comm::MOST_BYTES;
use crate::outside::{Ending, Message, Outside};
use crate::part::BufferPart;
use crate::pool::SpareMemory;
use crate::window::{Exposure, Window};
use colltune_shm::{Channel, Data, Incoming, Mismatch, Outgoing, Progress, Route, Sink};

/// A send or a receive through the host, by its position among its call's.
#[derive(Debug)]
pub struct Transfer(usize);

/// How far a receive through shared memory has got. Each starts from the default.
#[derive(Default)]
pub struct NearReceive {
    incoming: Incoming,
    is_open: bool,
}

impl NearReceive {
    #[inline]
    pub fn incoming(&self) -> &Incoming {
        &self.incoming
    }
}

/// The same for a send.
#[derive(Default)]
pub struct NearDeparture {
    outgoing: Outgoing,
    is_open: bool,
}

impl NearDeparture {
    /// Whether its readers may copy straight from the call's memory.
    #[inline]
    pub fn is_lent(&self) -> bool {
        self.outgoing.is_lent()
    }
}

impl Buffers {
    pub fn start_send(&mut self, outside: &'static dyn Outside, to: u32, tag: i32, part: BufferPart) -> Transfer {
        let (message, packed) = self.message(part);
        // SAFETY: the memory is kept while anything is in flight.
        let handle = unsafe { outside.start_send(to, tag, message) };
        self.track(Pending { outside, handle, part, is_receive: false, packed })
    }

    pub fn start_receive(&mut self, outside: &'static dyn Outside, from: u32, tag: i32, part: BufferPart) -> Transfer {
        let (message, packed) = self.message(part.as_output());
        // SAFETY: as above.
        let handle = unsafe { outside.start_receive(from, tag, message) };
        self.track(Pending { outside, handle, part, is_receive: true, packed })
    }

    /// The host takes whole elements of most types as they lie, and packs them in pieces. Any other part is packed here.
    fn message(&self, part: BufferPart) -> (Message, Option<SpareMemory>) {
        if let Some(span) = self.span(part) {
            return (Message { address: span.address(), count: span.len(), datatype: None }, None);
        }
        let (block, offset, len) = self.locate(part);
        assert!(offset + len <= block.len, "a step reaches outside its buffer");
        let derived = &self.derived[block.derived as usize - 1];
        let (first, count) = (offset / derived.size, len / derived.size);
        let has_whole_elements = offset.is_multiple_of(derived.size) && len.is_multiple_of(derived.size);
        if derived.matches_bytes && has_whole_elements && count <= MOST_BYTES {
            let address = block.address.wrapping_add_signed(first as isize * derived.extent);
            return (Message { address, count, datatype: Some(derived.handle) }, None);
        }
        let mut packed = SpareMemory::default();
        // Also for a receive. Its message may be shorter than its room, and a progress hook cannot tell by how much.
        Data::from(packed.reserve(len)).copy_from(self.data(part));
        (Message { address: packed.span().address(), count: len, datatype: None }, Some(packed))
    }

    fn track(&mut self, pending: Pending) -> Transfer {
        if self.in_flight == 0 {
            self.transfers.clear();
        }
        self.in_flight += 1;
        self.transfers.push(Some(pending));
        Transfer(self.transfers.len() - 1)
    }

    /// It may not be asked again once it has given an ending.
    pub fn test(&mut self, transfer: &Transfer) -> Option<Ending> {
        let pending = self.transfers[transfer.0].as_ref().expect("a transfer ends once");
        // SAFETY: the handle is forgotten as soon as it is seen to end.
        let ending = unsafe { pending.outside.test(pending.handle, pending.is_receive) }?;
        if let (true, Some(packed), Ending::Complete(len)) = (pending.is_receive, &pending.packed, ending) {
            let into = self.data(pending.part);
            let len = len.unwrap_or(into.len());
            into.slice(0, len).copy_from(packed.span().slice(0, len).into());
        }
        self.transfers[transfer.0] = None;
        self.in_flight -= 1;
        Some(ending)
    }

    /// Moves a message to `readers` on. A rank that `is_idle` helps them with a single copy.
    #[inline]
    pub fn send_near(
        &mut self,
        channel: &mut Channel,
        state: &mut NearDeparture,
        (readers, part): (&[u32], BufferPart),
        route: Route,
        is_idle: bool,
    ) -> Progress {
        // SAFETY: the memory is kept while anything is in flight.
        let progress = unsafe { channel.send(&mut state.outgoing, readers, self.data(part), route, is_idle) };
        self.count_in_flight(&mut state.is_open, progress != Progress::Done);
        progress
    }

    #[inline(always)]
    fn count_in_flight(&mut self, is_counted: &mut bool, is_under_way: bool) {
        self.in_flight = self.in_flight + usize::from(is_under_way) - usize::from(*is_counted);
        *is_counted = is_under_way;
    }

    /// Moves a message from `writer` on into `into`. With `reduced_with`, which also says whether the message is the
    /// left operand, it is reduced as it arrives.
    #[inline]
    pub fn receive_near(
        &mut self,
        channel: &mut Channel,
        state: &mut NearReceive,
        (writer, into, reduced_with): (u32, BufferPart, Option<(BufferPart, bool)>),
        ready: usize,
        is_idle: bool,
    ) -> Result<Progress, Mismatch> {
        self.count_in_flight(&mut state.is_open, true);
        let mut sink = Sink { into: self.data(into.as_output()), reduction: None, incoming_is_left: false };
        if let Some((with, is_left)) = reduced_with {
            let kernel = self.operands.reduction.and_then(|reduction| reduction.streaming_kernel());
            let reduction = kernel.zip(self.span(with)).expect("only a dense message is reduced as it arrives");
            (sink.reduction, sink.incoming_is_left) = (Some(reduction), is_left);
        }
        // SAFETY: the memory is kept while anything is in flight.
        let progress = unsafe { channel.receive(&mut state.incoming, writer, &sink, ready, is_idle) }?;
        self.count_in_flight(&mut state.is_open, progress != Progress::Done);
        Ok(progress)
    }

    /// Lets the other ranks read from the start of `first` to the end of `last`, which lie in one dense buffer.
    pub fn expose(&mut self, window: &Window, first: BufferPart, last: BufferPart) -> Option<Exposure> {
        let whole = self.whole(first.buffer);
        let (first, last) = (self.span(first)?, self.span(last)?);
        let stretch = whole.slice(first.address() - whole.address(), last.address() + last.len() - first.address());
        // SAFETY: the memory is kept while anything is in flight.
        let exposure = unsafe { window.expose(stretch) }?;
        self.in_flight += 1;
        Some(exposure)
    }

    pub fn withdraw(&mut self, window: &Window, exposure: Exposure) {
        window.withdraw(exposure);
        self.in_flight -= 1;
    }

    /// Reads what world rank `from` has exposed at `address` into a dense part.
    pub fn get(&self, window: &Window, from: u32, address: u64, into: BufferPart) {
        window.get(from, address, self.span(into.as_output()).expect("a one-sided program takes dense buffers"));
    }
}
