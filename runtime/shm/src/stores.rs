//! How a writer fills its ring: through its cache, or past it with non-temporal stores.
//!
//! Between cores that share a cache the first is mostly faster, and between others the second is by far. A virtual or
//! unbound rank moves from one case to the other as it runs, so the writer times a chunk now and then. Readers see no
//! difference, so this needs no agreement.

use crate::data::Data;
use crate::prefetch::prefetch_to_write;
use crate::span::Span;
use colltune_platform::now_ns;
use std::mem::MaybeUninit;
use std::sync::atomic::{Ordering::SeqCst, fence};

/// A shorter chunk cannot make up for the fence that non-temporal stores need.
const LEAST_STREAMED: usize = 1 << 10;
/// Up to here, the place of the next message is worth claiming ahead of time, above all if the ring has left the cache.
const MOST_CLAIMED: usize = 4 << 10;
/// The chunks between two cached ones that are timed, while that way is in use and while it is not.
const CACHED_INTERVALS: [u8; 2] = [32, 64];
/// The time of non-temporal stores hardly depends on where the reader is, so it is renewed at every so many of those.
const STREAMED_INTERVAL: u8 = 64;
/// The timings in a row that it takes to change ways.
const VOTES: u8 = 3;
/// The writer's time through the cache, in percent of its time past it, above which streaming pays. It is over 100, since
/// the reader then fetches from memory.
const BREAK_EVEN: u64 = 140;

/// Data with a layout is packed this much at a time before it is streamed.
const PACKED_PIECE: usize = 4 << 10;

/// For one reader. The fence weighs more on shorter chunks, so each power of two has a judge of its own. So has data with
/// a layout, whose time includes the packing.
#[derive(Default)]
pub struct Stores {
    dense: [Judge; 6],
    laid_out: Judge,
}

impl Stores {
    #[inline]
    fn judge(&mut self, data: Data<'_>) -> Option<&mut Judge> {
        let class = (data.len() / LEAST_STREAMED).checked_ilog2().filter(|_| cfg!(target_arch = "x86_64"))?;
        match data.dense() {
            Some(_) => Some(&mut self.dense[class.min(5) as usize]),
            None if data.len() >= PACKED_PIECE => Some(&mut self.laid_out),
            None => None,
        }
    }

    #[inline]
    pub fn copy(&mut self, into: Span<'_>, data: Data<'_>) {
        let Some(judge) = self.judge(data) else { return Data::from(into).copy_from(data) };
        let way = judge.next_way();
        let start_ns = if way.is_timed { Some(now_ns()) } else { None };
        match (way.streams, data.dense()) {
            (false, _) => Data::from(into).copy_from(data),
            (true, Some(data)) => stream(into, data),
            (true, None) => pack_and_stream(into, data),
        }
        if let Some(start_ns) = start_ns {
            fence(SeqCst);
            let ns_per_kib = ((now_ns() - start_ns) << 10) / data.len() as u64;
            let charge = if way.streams { ns_per_kib * BREAK_EVEN / 100 } else { ns_per_kib };
            judge.record(way, charge.try_into().unwrap_or(u16::MAX));
        }
    }

    /// Starts to take a short message's lines away from the reader that had them last, so that writing need not wait.
    #[inline]
    pub fn claim(&mut self, place: Span<'_>) {
        if place.len() <= MOST_CLAIMED && self.judge(place.into()).is_none_or(|judge| judge.may_claim()) {
            for offset in (0..place.len()).step_by(64) {
                prefetch_to_write(place.address() + offset);
            }
        }
    }
}

/// Says which way the next chunk goes. It has no clock of its own.
#[derive(Default)]
struct Judge {
    streams: bool,
    /// The latest few, in nanoseconds per KiB with the reader's share; 0 where there is none yet.
    streamed_times: [u16; 3],
    untimed_left: u8,
    timings: u8,
    votes: u8,
}

#[derive(Clone, Copy)]
struct StoreMethod {
    streams: bool,
    is_timed: bool,
}

impl Judge {
    /// A chunk that is timed must find its lines with the reader, or the way through the cache would always look fast.
    fn may_claim(&self) -> bool {
        !self.streams && self.untimed_left > 0
    }

    fn next_way(&mut self) -> StoreMethod {
        if self.untimed_left > 0 {
            self.untimed_left -= 1;
            return StoreMethod { streams: self.streams, is_timed: false };
        }
        self.timings = self.timings.wrapping_add(1);
        let streams = self.streamed_times.contains(&0) || self.timings.is_multiple_of(STREAMED_INTERVAL);
        StoreMethod { streams, is_timed: true }
    }

    fn record(&mut self, way: StoreMethod, time: u16) {
        if way.streams {
            self.streamed_times.rotate_right(1);
            self.streamed_times[0] = time.max(1);
            return;
        }
        let mut streamed = self.streamed_times;
        streamed.sort_unstable();
        self.votes = if (time > streamed[1]) == self.streams { 0 } else { self.votes + 1 };
        if self.votes == VOTES {
            (self.streams, self.votes) = (!self.streams, 0);
        }
        self.untimed_left = if self.votes == 0 { CACHED_INTERVALS[usize::from(self.streams)] } else { 0 };
    }
}

/// Ends with a fence, since a later store does not wait for non-temporal ones.
pub fn stream(into: Span<'_>, data: Span<'_>) {
    stream_unfenced(into, data);
    fence_streamed_stores();
}

#[inline(never)]
fn pack_and_stream(into: Span<'_>, data: Data<'_>) {
    let mut room = MaybeUninit::<[u8; PACKED_PIECE]>::uninit();
    // SAFETY: `room` outlives the span, whose bytes are written before they are read.
    let room = unsafe { Span::from_raw(room.as_mut_ptr().expose_provenance(), PACKED_PIECE) };
    for offset in (0..data.len()).step_by(PACKED_PIECE) {
        let len = PACKED_PIECE.min(data.len() - offset);
        Data::from(room.slice(0, len)).copy_from(data.slice(offset, len));
        stream_unfenced(into.slice(offset, len), room.slice(0, len));
    }
    fence_streamed_stores();
}

#[inline]
fn stream_unfenced(into: Span<'_>, data: Span<'_>) {
    #[cfg(target_arch = "x86_64")]
    if into.address().is_multiple_of(64) {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_stream_si128};
        assert!(into.len() == data.len());
        let whole = data.len() / 64 * 64;
        let (from, to) = (data.as_ptr().cast::<__m128i>(), into.as_ptr().cast::<__m128i>());
        // SAFETY: both spans hold `whole` bytes, the destination is aligned, and every x86-64 has SSE2. Both callers
        // fence before anything else touches these lines.
        unsafe {
            for line in (0..whole / 16).step_by(4) {
                let parts = [0, 1, 2, 3].map(|part| _mm_loadu_si128(from.add(line + part)));
                for (part, value) in parts.into_iter().enumerate() {
                    _mm_stream_si128(to.add(line + part), value);
                }
            }
        }
        return into.slice(whole, data.len() - whole).copy_from(data.slice(whole, data.len() - whole));
    }
    into.copy_from(data);
}

#[inline]
fn fence_streamed_stores() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chunks of 1,000 that are streamed, given each cached one's time and 100 for the others.
    fn streamed(judge: &mut Judge, cached_time: impl Fn(usize) -> u16) -> usize {
        let chunk = |&index: &usize| {
            let way = judge.next_way();
            if way.is_timed {
                judge.record(way, if way.streams { 100 } else { cached_time(index) });
            }
            way.streams
        };
        (0..1000).filter(chunk).count()
    }

    #[test]
    fn the_writer_follows_the_faster_way_and_ignores_a_stray_timing() {
        let mut judge = Judge::default();
        assert!(streamed(&mut judge, |index| if index % 5 == 0 { 9000 } else { 50 }) < 10);
        assert!(streamed(&mut judge, |_| 200) > 960);
        assert!(streamed(&mut judge, |_| 50) < 80);
    }

    #[test]
    fn a_far_reader_is_noticed_although_claimed_chunks_are_quick() {
        let mut judge = Judge::default();
        assert!(streamed(&mut judge, |_| 50) < 10);
        for _ in 0..100 {
            let cached_time = if judge.may_claim() { 50 } else { 200 };
            let way = judge.next_way();
            if way.is_timed {
                judge.record(way, if way.streams { 100 } else { cached_time });
            }
        }
        assert!(judge.streams);
    }

    #[test]
    fn data_with_a_layout_is_streamed_whole() {
        const WORDS: usize = PACKED_PIECE / 4 + 3;
        let every_other_word = crate::layout::TypeLayout::new(crate::layout::TypeMap::run(8), 16);
        let (mut source, mut found) = (Vec::from_iter(0..2 * WORDS as u64), [0; WORDS]);
        let mut scratch = crate::scratch::Scratch::default();
        scratch.reserve(8 * WORDS);
        let place = scratch.span().slice(0, 8 * WORDS);
        // SAFETY: the source holds this many elements of the layout.
        let data = unsafe { Data::laid_out(Span::of_words(&mut source).address(), &every_other_word, place.len()) };
        pack_and_stream(place, data);
        Span::of_words(&mut found).copy_from(place);
        assert!(found.into_iter().eq((0..WORDS as u64).map(|word| 2 * word)));
    }

    #[test]
    fn streaming_copies_any_length_at_any_alignment() {
        let mut scratch = crate::scratch::Scratch::default();
        scratch.reserve(400);
        let mut data: Vec<u8> = (1..=255).collect();
        for (offset, len) in [(0, 0), (0, 63), (64, 64), (0, 201), (3, 130)] {
            scratch.span().copy_from(Span::of_bytes(&mut [0; 400]));
            stream(scratch.span().slice(offset, len), Span::of_bytes(&mut data[1..=len]));
            let (mut found, mut expected) = ([0; 400], [0; 400]);
            Span::of_bytes(&mut found).copy_from(scratch.span());
            expected[offset..][..len].copy_from_slice(&data[1..=len]);
            assert_eq!(found, expected);
        }
    }
}
