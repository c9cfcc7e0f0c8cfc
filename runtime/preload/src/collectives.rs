//! The collectives: blocking, non-blocking and persistent, with `int` and large counts.

use crate::export::request_place;
use crate::invocation::{BLOCKING, ExportedCall, NONBLOCKING, PERSISTENT, native};
use colltune_engine::hosted::profile::{self, Event, Function};
use colltune_engine::hosted::{self, Process};
use colltune_host::{Host, InCall, Invocation, library::Entry};
use colltune_tunefmt::Kind;

/// One copy serves the plain and the large-count function.
#[inline(never)]
unsafe fn serve<const KIND: usize, const FORM: usize>(entry: &Entry, words: &[usize], is_wide: bool) -> i32 {
    let Some(process) = Process::active() else {
        // SAFETY: the caller's promise.
        return unsafe { native(entry, Kind::ALL[KIND], is_wide, words) };
    };
    // SAFETY: as above.
    let (call, place) = unsafe {
        (ExportedCall::<KIND, FORM>::new(process.host, entry, words, is_wide), request_place(process.host, words))
    };
    let comm = call.arguments().comm();
    // A plain `if` on a constant, so that each copy holds only its own form.
    if const { FORM == BLOCKING } {
        hosted::blocking(process, comm, &call)
    } else if const { FORM == NONBLOCKING } {
        hosted::nonblocking(process, comm, &call, place)
    } else {
        hosted::persistent(process, comm, &call, place)
    }
}

/// Inlined down to its closures, so that it reads only the few arguments that a record needs.
#[inline(never)]
unsafe fn serve_and_record<const KIND: usize, const FORM: usize>(
    entry: &Entry,
    function: &'static Function,
    words: &[usize],
    is_wide: bool,
) -> i32 {
    let host = Host::found();
    // SAFETY: the caller's promise.
    unsafe {
        let (call, in_call) = (ExportedCall::<KIND, FORM>::new(host, entry, words, is_wide), InCall::new());
        let run = || {
            if profile::is_all_there_is_to_do() { call.native() } else { serve::<KIND, FORM>(entry, words, is_wide) }
        };
        let describe = || Event {
            comm: Some(call.arguments().comm()),
            volume: call.arguments().recorded_volume(host),
            request: if FORM == BLOCKING { None } else { Some(request_place(host, words).get(0)) },
            is_tunable: true,
            ..Event::default()
        };
        if FORM != PERSISTENT {
            return profile::record(in_call, function, run, describe);
        }
        let code = run();
        if code == 0 {
            profile::note_persistent(in_call, &describe());
        }
        code
    }
}

macro_rules! form {
    ($kind:ident, $form:ident, $name:expr, $count:tt, $($suffix:literal $is_wide:literal)+) => {
        const _: () = {
            static FUNCTION: &Function = function!($name, Collective);
            const KIND: usize = Kind::$kind as usize;
            $(export!(concat!($name, $suffix), $count, Process::is_active(), |entry, words| {
                if profile::is_on() {
                    serve_and_record::<KIND, $form>(entry, FUNCTION, words, $is_wide)
                } else {
                    serve::<KIND, $form>(entry, words, $is_wide)
                }
            });)+
        };
    };
}

macro_rules! collectives {
    ($($kind:ident: $blocking:literal $count:tt, $nonblocking:literal $with_request:tt, $with_info:tt;)+) => {$(
        form!($kind, BLOCKING, $blocking, $count, "" false "_c" true);
        form!($kind, NONBLOCKING, $nonblocking, $with_request, "" false "_c" true);
        form!($kind, PERSISTENT, concat!($blocking, "_init"), $with_info, "" false "_c" true);
    )+};
}

form!(Barrier, BLOCKING, "Barrier", 1, "" false);
form!(Barrier, NONBLOCKING, "Ibarrier", 2, "" false);
form!(Barrier, PERSISTENT, "Barrier_init", 3, "" false);

collectives! {
    Allgather: "Allgather" 7, "Iallgather" 8, 9;
    Allgatherv: "Allgatherv" 8, "Iallgatherv" 9, 10;
    Allreduce: "Allreduce" 6, "Iallreduce" 7, 8;
    Alltoall: "Alltoall" 7, "Ialltoall" 8, 9;
    Alltoallv: "Alltoallv" 9, "Ialltoallv" 10, 11;
    Alltoallw: "Alltoallw" 9, "Ialltoallw" 10, 11;
    Bcast: "Bcast" 5, "Ibcast" 6, 7;
    Exscan: "Exscan" 6, "Iexscan" 7, 8;
    Gather: "Gather" 8, "Igather" 9, 10;
    Gatherv: "Gatherv" 9, "Igatherv" 10, 11;
    NeighborAllgather: "Neighbor_allgather" 7, "Ineighbor_allgather" 8, 9;
    NeighborAllgatherv: "Neighbor_allgatherv" 8, "Ineighbor_allgatherv" 9, 10;
    NeighborAlltoall: "Neighbor_alltoall" 7, "Ineighbor_alltoall" 8, 9;
    NeighborAlltoallv: "Neighbor_alltoallv" 9, "Ineighbor_alltoallv" 10, 11;
    NeighborAlltoallw: "Neighbor_alltoallw" 9, "Ineighbor_alltoallw" 10, 11;
    Reduce: "Reduce" 7, "Ireduce" 8, 9;
    ReduceScatter: "Reduce_scatter" 6, "Ireduce_scatter" 7, 8;
    ReduceScatterBlock: "Reduce_scatter_block" 6, "Ireduce_scatter_block" 7, 8;
    Scan: "Scan" 6, "Iscan" 7, 8;
    Scatter: "Scatter" 8, "Iscatter" 9, 10;
    Scatterv: "Scatterv" 9, "Iscatterv" 10, 11;
}
