//! A clock that a node's ranks share, at half the cost of `clock_gettime`.

use crate::{Combine, Comm, Host};
use colltune_platform::{has_steady_time_stamp_counter, now_ns};

const FRACTION_BITS: u32 = 32;

#[derive(Clone, Copy)]
pub struct Clock {
    /// Nanoseconds per tick of the time-stamp counter, in fixed point; 0 where the system's clock has to serve.
    scale: u64,
}

impl Clock {
    /// Collective. A node's ranks take one scale, or their clocks would drift apart.
    pub fn agree(host: &Host, comm: Comm) -> Self {
        let mut scale = [measured_scale().unwrap_or(0)];
        host.with_node_comm(comm, |node| host.allreduce(node, Combine::Min, &mut scale));
        Self { scale: scale[0] }
    }

    #[inline]
    pub fn now_ns(self) -> u64 {
        match self.scale {
            0 => now_ns(),
            scale => ((u128::from(ticks()) * u128::from(scale)) >> FRACTION_BITS) as u64,
        }
    }
}

#[inline]
fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    now_ns()
}

fn measured_scale() -> Option<u64> {
    if !has_steady_time_stamp_counter() {
        return None;
    }
    let (first_ticks, first_ns) = both_clocks()?;
    std::thread::sleep(std::time::Duration::from_millis(1));
    let (last_ticks, last_ns) = both_clocks()?;
    (u128::from(last_ns - first_ns) << FRACTION_BITS)
        .checked_div(last_ticks.checked_sub(first_ticks)?.into())?
        .try_into()
        .ok()
}

/// The quickest of a few readings, which no interrupt has come between.
fn both_clocks() -> Option<(u64, u64)> {
    let readings = (0..8).map(|_| (ticks(), now_ns(), ticks()));
    readings.min_by_key(|&(before, _, after)| after.wrapping_sub(before)).map(|(before, ns, _)| (before, ns))
}
