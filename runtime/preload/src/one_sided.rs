//! One-sided calls, which are only ever recorded.

use crate::{
    export::forward,
    messages::{MessageCall, with_counts},
};
use colltune_engine::hosted::profile::{self, Event, Function};
use colltune_host::{Host, InCall};

with_counts! { OneSided:
    "Put" 8 |call| call.record(&[1, 5], || call.moved(5));
    "Get" 8 |call| call.record(&[1, 5], || call.moved(5));
    "Accumulate" 9 |call| call.record(&[1, 5], || call.moved(5));
    "Get_accumulate" 12 |call| call.record(&[1, 4, 8], || call.moved(8));
    "Rput" 9 |call| call.record(&[1, 5], || call.started(call.moved(5)));
    "Rget" 9 |call| call.record(&[1, 5], || call.started(call.moved(5)));
    "Raccumulate" 10 |call| call.record(&[1, 5], || call.started(call.moved(5)));
    "Rget_accumulate" 13 |call| call.record(&[1, 4, 8], || call.started(call.moved(8)));
}

/// A number in brackets is the position of the datatype of the one element that the call moves.
macro_rules! without_counts {
    ($($name:literal $count:tt $([$datatype:literal])?)+) => {$(
        export!($name, $count, profile::is_on(), |entry, words| {
            let describe = || Event { $(volume: Host::found().bytes_in(1, words[$datatype]).into(),)? ..Event::default() };
            profile::record(InCall::new(), function!($name, OneSided), || forward(entry, words), describe)
        });
    )+};
}

without_counts! {
    "Fetch_and_op" 7 [2] "Compare_and_swap" 7 [3]
    "Win_fence" 2 "Win_start" 3 "Win_complete" 1 "Win_post" 3 "Win_wait" 1 "Win_test" 2
    "Win_lock" 4 "Win_unlock" 2 "Win_lock_all" 2 "Win_unlock_all" 1
    "Win_flush" 2 "Win_flush_all" 1 "Win_flush_local" 2 "Win_flush_local_all" 1 "Win_sync" 1
}
