//! Communicators with a topology, for the neighbourhood collectives.

use super::{mpi::invoke, team::Team};
use colltune_tunefmt::SizeClass;

const MOST_DIMENSIONS: u32 = 3;

/// How many neighbours each rank has in a cell of this class: those of a usual stencil, if the class holds one.
pub fn neighbor_count(class: SizeClass) -> u32 {
    let usual = [6, 26].into_iter().find(|&count| SizeClass::of(count) == class);
    usual.unwrap_or(class.min_bytes()).try_into().unwrap_or(u32::MAX)
}

/// A new communicator, which the caller frees, in which each rank sends to `count` neighbours and receives from as
/// many. It is a periodic grid if one has that count, and otherwise a ring in which each rank talks to the nearest.
pub(super) fn create_topology(team: &Team, count: u32) -> usize {
    let (mpi, mut comm) = (team.mpi, 0usize);
    if count > 0 && count.is_multiple_of(2) && count / 2 <= MOST_DIMENSIONS {
        let (mut extents, periods) = ([0i32; MOST_DIMENSIONS as usize], [1i32; MOST_DIMENSIONS as usize]);
        // SAFETY: both arrays have room for all dimensions, and a word has room for any handle.
        unsafe {
            invoke!(mpi.public("Dims_create"), team.size, count / 2, extents.as_mut_ptr());
            invoke!(
                mpi.public("Cart_create"),
                team.comm.0,
                count / 2,
                extents.as_ptr(),
                periods.as_ptr(),
                0,
                &raw mut comm
            );
        }
        return comm;
    }
    let peers = |direction: i64| -> Vec<i32> {
        let offset = |index: i64| if index % 2 == 0 { index / 2 + 1 } else { -(index / 2 + 1) };
        let peer = |index| (i64::from(team.rank) + direction * offset(index)).rem_euclid(team.size.into()) as i32;
        (0..i64::from(count)).map(peer).collect()
    };
    let (sources, destinations, weights) = (peers(-1), peers(1), vec![1i32; count as usize + 1]);
    let (from, to, weights, info) =
        (sources.as_ptr(), destinations.as_ptr(), weights.as_ptr(), mpi.host.constants.info_null);
    let create = mpi.public("Dist_graph_create_adjacent");
    // SAFETY: each array has `count` elements or more, and a word has room for any handle.
    unsafe { invoke!(create, team.comm.0, count, from, weights, count, to, weights, info, 0, &raw mut comm) };
    comm
}
