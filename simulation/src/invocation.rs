//! One rank's call of a collective, as the engine sees it.
#![allow(unsafe_code)]

use crate::call_spec::CallSpec;
use crate::payload::Payload;
use colltune_algorithms::{Preset, PresetId, presets_for};
use colltune_host::{Buffers, Combine, Invocation, Membership, Operands, RECEIVE, Reduction, SEND, Size};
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

impl Invocation for SimulatedCall<'_> {
    fn kind(&self) -> Kind {
        self.spec.kind
    }

    fn root(&self) -> u32 {
        if self.spec.kind.has_root() { self.spec.root } else { 0 }
    }

    fn size(&self, membership: &Membership) -> Option<Size> {
        Some(Size::exactly(self.spec.size(membership.ranks) as u64))
    }

    fn volume(&self, membership: &Membership) -> u64 {
        match self.spec.kind {
            Kind::Gatherv | Kind::Scatterv => self.spec.block_len(membership.rank, membership.rank) as u64,
            kind if kind.has_size() => self.spec.size(membership.ranks) as u64,
            _ => self.payload.receive.blocks().map(|(_, len)| len as u64).sum(),
        }
    }

    fn reduction(&self) -> Option<Reduction> {
        if self.spec.kind.reduces() { Some(Reduction::of_words(Combine::Sum)) } else { None }
    }

    fn load(&self, membership: &Membership, size: u64, buffers: &mut Buffers) -> bool {
        let (spec, root) = (self.spec, self.root());
        let operands = Operands::new(spec.kind, size, root, spec.is_in_place_on(membership.rank), self.reduction());
        buffers.begin(Operands { is_listed: spec.is_listed(), ..operands });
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

    fn note_preset(&self, id: u16) {
        (self.begin)(PresetId(id).preset().expect("the engine runs presets of the table"));
    }

    fn native(&self) -> i32 {
        (self.begin)(&presets_for(self.spec.kind)[0]);
        (self.native)();
        0
    }

    fn with_spare_output(&self, _size: u64, _run: &mut dyn FnMut(&dyn Invocation)) {
        panic!("nothing runs a call twice");
    }

    fn report_truncation(&self) -> i32 {
        panic!("every block has its room");
    }
}
