//! The dense views of a communicator's latest calls. Programs make the same few calls step after step, and to check the
//! arguments anew would take a quarter of a short one.

use crate::arguments::Arguments;
use crate::block_counts::lists_blocks;
use crate::dense::DenseCall;
use crate::host::Host;
use crate::membership::MembershipCache;

const PLACES: usize = 8;

/// All the arguments of a call that has no arrays. Predefined types and built-in operations never change their meaning, and a
/// user's operation is applied by its handle.
type CallIdentity = [usize; 9];

#[derive(Default)]
struct RecentCall {
    /// All zeros if the view is not to be recalled.
    identity: CallIdentity,
    view: DenseCall<'static>,
}

#[derive(Default)]
pub struct RecentCalls {
    places: [RecentCall; PLACES],
    passing: RecentCall,
}

impl RecentCalls {
    /// For a call that is never recalled: one with arrays, or with no MPI behind it.
    #[inline(always)]
    pub fn hold<'a>(&'a mut self, view: DenseCall<'a>) -> &'a DenseCall<'a> {
        self.passing.hold([0; _], view)
    }
}

impl RecentCall {
    #[inline(always)]
    fn hold<'a>(&'a mut self, identity: CallIdentity, view: DenseCall<'a>) -> &'a DenseCall<'a> {
        // SAFETY: after `'a`, only a call with this identity gets the view, and that call promises the same memory.
        (self.identity, self.view) = (identity, unsafe { std::mem::transmute::<DenseCall<'a>, DenseCall<'_>>(view) });
        &self.view
    }
}

/// Spelt out, since `==` and loops would store the words only to load them again.
#[inline(always)]
fn are_equal([a, b, c, d, e, f, g, h, i]: CallIdentity, old: &CallIdentity) -> bool {
    a == old[0]
        && b == old[1]
        && c == old[2]
        && d == old[3]
        && e == old[4]
        && f == old[5]
        && g == old[6]
        && h == old[7]
        && i == old[8]
}

impl Arguments {
    #[inline(always)]
    fn view_unless_on_a_gpu<'a>(&self, host: &'a Host, known: &MembershipCache) -> Option<DenseCall<'a>> {
        if self.has_gpu_memory(host, known) { None } else { self.view_densely(host, known) }
    }

    /// Its size is the one that [`Arguments::size`] gives, and is not 0 if its kind has one.
    #[inline(always)]
    pub fn dense<'a>(
        &self,
        host: &'a Host,
        known: &MembershipCache,
        recent: &'a mut RecentCalls,
    ) -> Option<&'a DenseCall<'a>> {
        let Self { kind, send, receive, .. } = self;
        if lists_blocks(*kind) {
            return Some(recent.hold(self.view_unless_on_a_gpu(host, known)?));
        }
        let what = (*kind as usize + 1) << 32 | self.root as u32 as usize;
        let mixed = send.address ^ receive.address.rotate_left(16) ^ (receive.count as usize).rotate_left(40) ^ what;
        let place = &mut recent.places[mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - PLACES.ilog2())];
        let [sent, received] = [send.count as usize, receive.count as usize];
        let identity = [
            what,
            send.address,
            receive.address,
            sent,
            received,
            send.datatype,
            receive.datatype,
            self.op,
            self.comm.0,
        ];
        if are_equal(identity, &place.identity) {
            return (!place.view.has_gpu_memory(host)).then_some(&place.view);
        }
        Some(place.hold(identity, self.view_unless_on_a_gpu(host, known)?))
    }
}
