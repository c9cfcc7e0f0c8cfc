//! One rank's call of a collective, as the engine sees it.
#![allow(unsafe_code)]

use crate::call_spec::CallSpec;
use crate::payload::Payload;
use crate::seeds::mix;
use colltune_algorithms::{Preset, PresetId, presets_for};
use colltune_host::{
    Buffers, Combine, DenseBuffer, DenseCall, Invocation, MembershipCache, Operands, RECEIVE, RecentCalls, Reduction,
    SEND, Size,
};
use colltune_tunefmt::Kind;

/// Its maker keeps the payload until the engine has finished the call, or will never run again.
pub struct SimulatedCall<'a> {
    pub spec: CallSpec,
    pub payload: &'a Payload,
    /// Hears which preset serves the call.
    pub begin: &'a dyn Fn(&'static Preset),
    /// Runs or starts the host's own collective.
    pub native: &'a dyn Fn(),
}

impl SimulatedCall<'_> {
    fn operands(&self, size: u64) -> Operands {
        let (spec, in_place) = (self.spec, self.spec.is_in_place_on(self.payload.rank));
        Operands {
            is_listed: spec.is_listed(),
            ..Operands::new(spec.kind, size, self.root(), in_place, self.reduction())
        }
    }
}

impl Invocation for SimulatedCall<'_> {
    fn kind(&self) -> Kind {
        self.spec.kind
    }

    fn root(&self) -> u32 {
        if self.spec.kind.has_root() { self.spec.root } else { 0 }
    }

    fn size(&self, _: &MembershipCache) -> Option<Size> {
        Some(Size::exactly(self.spec.size(self.payload.ranks) as u64))
    }

    fn volume(&self, _: &MembershipCache) -> u64 {
        match self.spec.kind {
            Kind::Gatherv | Kind::Scatterv => self.spec.block_len(self.payload.rank, self.payload.rank) as u64,
            kind if kind.has_size() => self.spec.size(self.payload.ranks) as u64,
            _ => self.payload.receive.blocks().map(|(_, len)| len as u64).sum(),
        }
    }

    fn reduction(&self) -> Option<Reduction> {
        if self.spec.kind.reduces() { Some(Reduction::of_words(Combine::Sum)) } else { None }
    }

    fn load(&self, _: &MembershipCache, size: u64, buffers: &mut Buffers) -> bool {
        let spec = self.spec;
        buffers.begin(self.operands(size));
        for (index, buffer) in [(SEND, &self.payload.send), (RECEIVE, &self.payload.receive)] {
            if spec.is_listed() {
                for (address, len) in buffer.blocks() {
                    // SAFETY: the payload outlives the call, and the rank leaves it alone until then.
                    unsafe { buffers.push_dense(index, address, len) };
                }
            } else if let Some((address, len)) = buffer.blocks().next() {
                // SAFETY: as above. Blocks that are not listed are equally long and follow one another.
                unsafe { buffers.set_dense(index, address, len * buffer.blocks().count()) };
            }
        }
        // As for a real call: a rank with nobody to send to has one empty block.
        if spec.kind.is_neighborhood() && buffers.nominal_lens(SEND).is_empty() {
            // SAFETY: it has no bytes.
            unsafe { buffers.push_dense(SEND, 0, 0) };
        }
        true
    }

    fn dense<'a>(&'a self, _: &MembershipCache, recent: &'a mut RecentCalls) -> Option<&'a DenseCall<'a>> {
        let (spec, operands) = (self.spec, self.operands(self.spec.size(self.payload.ranks) as u64));
        // One rank in four acts as if it had a derived type, so that the two paths meet.
        let is_derived = mix(&[spec.shape_seed, self.payload.rank.into()]).is_multiple_of(4);
        if is_derived
            || operands.size == 0 && spec.kind.has_size()
            || spec.kind == Kind::ReduceScatter && operands.in_place
        {
            return None;
        }
        let buffers = [&self.payload.send, &self.payload.receive].map(|buffer| {
            let (address, len) = buffer.blocks().next().unwrap_or_default();
            match spec.is_listed() {
                true => DenseBuffer::Listed { address, lens: &buffer.lens, offsets: &buffer.offsets },
                false => DenseBuffer::Whole { address, len: len * buffer.lens.len() },
            }
        });
        // SAFETY: as in `load`.
        Some(recent.hold(unsafe { DenseCall::new(&operands, buffers) }))
    }

    fn note_preset(&self, id: u16) {
        if !self.payload.has_begun.replace(true) {
            (self.begin)(PresetId(id).preset().expect("the engine runs presets of the table"));
        }
    }

    fn native(&self) -> i32 {
        (self.begin)(&presets_for(self.spec.kind)[0]);
        (self.native)();
        0
    }

    fn report_truncation(&self) -> i32 {
        panic!("every block has its room");
    }
}
