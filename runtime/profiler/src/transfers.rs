//! Tells a message's transfer from the wait for its peer.
//!
//! At the end of the job, pairs of ranks time messages for which both are ready. What a call took beyond that is waiting.

use colltune_host::{Combine, Comm, Host, Request, profiling::Clock};
use colltune_tunefmt::{
    SizeClass,
    profile::{Family, Tally},
};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

const TIMED_BYTES: [u64; 9] = [1, 256, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20];
const ROUND_TRIPS: usize = 4;
const REMEMBERED_REQUESTS: usize = 4096;

/// The bytes of open requests. One may take another's place, and then that one's transfer counts as waiting.
pub struct RequestBytes(Vec<Option<(Request, u64)>>);

impl RequestBytes {
    pub fn new() -> Self {
        Self(vec![None; REMEMBERED_REQUESTS])
    }

    #[inline(always)]
    fn place(&mut self, request: Request) -> &mut Option<(Request, u64)> {
        &mut self.0[FxBuildHasher.hash_one(request) as usize % REMEMBERED_REQUESTS]
    }

    #[inline(always)]
    pub fn insert(&mut self, request: Request, bytes: u64) {
        *self.place(request) = Some((request, bytes));
    }

    /// Even an empty message counts as a byte.
    #[inline(always)]
    pub fn take(&mut self, request: Request) -> u64 {
        self.place(request).take_if(|(found, _)| *found == request).map_or(0, |(_, bytes)| bytes.max(1))
    }
}

/// The one-way nanoseconds of the first few of [`TIMED_BYTES`].
pub struct TransferTimes(Vec<u64>);

impl TransferTimes {
    /// Collective. `most_bytes` is this rank's longest message, or 0 if it has had none.
    pub fn measure(host: &Host, comm: Comm, clock: Clock, most_bytes: u64) -> Self {
        let (rank, pairs, mut most_bytes) = (host.rank(comm), host.size(comm) / 2, [most_bytes]);
        host.allreduce(comm, Combine::Max, &mut most_bytes);
        if pairs == 0 || most_bytes == [0] {
            return Self(Vec::new());
        }
        let sizes =
            &TIMED_BYTES[..TIMED_BYTES.len().min(1 + TIMED_BYTES.partition_point(|&bytes| bytes < most_bytes[0]))];
        // Ranks half the job apart are likely to be on different nodes, so the transfer errs on the high side.
        let one_way_ns = |&bytes: &u64| {
            let (mut message, mut least_ns) = (vec![1; bytes as usize], u64::MAX);
            for _ in 0..ROUND_TRIPS {
                let started_ns = clock.now_ns();
                if rank < pairs {
                    host.send_bytes(comm, rank + pairs, &message);
                    message = host.receive_bytes(comm, rank + pairs);
                } else if rank < 2 * pairs {
                    host.send_bytes(comm, rank - pairs, &host.receive_bytes(comm, rank - pairs));
                }
                least_ns = least_ns.min(clock.now_ns().saturating_sub(started_ns));
            }
            if rank < pairs { least_ns / 2 } else { 0 }
        };
        let mut sums: Vec<u64> = sizes.iter().map(one_way_ns).collect();
        host.allreduce(comm, Combine::Sum, &mut sums);
        Self(sums.into_iter().map(|sum| sum / u64::from(pairs)).collect())
    }

    fn of(&self, bytes: u64) -> Option<u64> {
        let above = TIMED_BYTES.partition_point(|&timed| timed < bytes);
        let scaled = |ns: u64, part: u64, whole: u64| {
            u64::try_from(u128::from(ns) * u128::from(part) / u128::from(whole)).unwrap_or(u64::MAX)
        };
        Some(match (above.checked_sub(1), self.0.get(above)) {
            (None, ns) => *ns?,
            (Some(below), Some(&ns)) => {
                let (from, to) = (TIMED_BYTES[below], TIMED_BYTES[above]);
                self.0[below] + scaled(ns.saturating_sub(self.0[below]), bytes - from, to - from)
            }
            (Some(_), None) => scaled(*self.0.last()?, bytes, TIMED_BYTES[self.0.len() - 1]),
        })
    }

    /// The waiting in one rank's calls of a function that sends, receives, probes or completes messages.
    pub fn waiting_ns(&self, name: &str, family: Family, size: SizeClass, tally: Tally) -> Option<u64> {
        let transfer_ns = match family {
            Family::Collective | Family::OneSided => return None,
            // These have completed no message.
            Family::Completion if size.min_bytes() == 0 => 0,
            Family::Completion => self.of(size.min_bytes().midpoint(size.max_bytes()))?,
            Family::PointToPoint if name.ends_with("robe") => 0,
            Family::PointToPoint if name.starts_with('I') || name.starts_with("Start") => return Some(0),
            Family::PointToPoint => self.of(tally.bytes / tally.calls.max(1))?,
        };
        Some(tally.ns.saturating_sub(transfer_ns.saturating_mul(tally.calls)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_is_what_a_call_takes_beyond_the_time_of_its_bytes() {
        let times = TransferTimes(vec![200, 300, 600]);
        assert_eq!([0, 256, 640, 2048].map(|bytes| times.of(bytes)), [200, 300, 450, 1200].map(Some));
        let waiting = |name, family, bytes| {
            times.waiting_ns(name, family, SizeClass::of(bytes), Tally { calls: 10, bytes: 10 * bytes, ns: 5000 })
        };
        assert_eq!(waiting("Recv", Family::PointToPoint, 256), Some(2000));
        assert_eq!(waiting("Isend", Family::PointToPoint, 1), Some(0));
        assert_eq!(waiting("Test", Family::Completion, 0), Some(5000));
    }
}
