//! The making and freeing of communicators.

use crate::export::{forward, request_place};
use colltune_engine::hosted::{self, Construction, Process, profile};
use colltune_host::{InCall, Info, library::Entry};

/// A number in brackets is the position of hints that the new communicator takes.
macro_rules! constructors {
    ($($how:ident: $($name:literal $count:tt $([$info:literal])?)+;)+) => {
        $($(export!($name, $count, Process::is_active(), |entry, words| {
            construct(entry, words, Construction::$how, None$(.or(Some($info)))?)
        });)+)+
    };
}

constructors! {
    Duplicate: "Comm_dup" 2 "Comm_dup_with_info" 3 [1];
    Split: "Comm_split" 4 "Comm_split_type" 5 [3] "Comm_create" 3;
    Cartesian: "Cart_create" 6 "Cart_sub" 3;
    Graph: "Graph_create" 6 "Dist_graph_create" 9 [6] "Dist_graph_create_adjacent" 10 [7];
    FromGroup: "Comm_create_group" 4;
    Merge: "Intercomm_merge" 3;
}

export!("Comm_idup", 3, Process::is_active(), |entry, words| start_duplicate(entry, words, None));
export!("Comm_idup_with_info", 4, Process::is_active(), |entry, words| start_duplicate(entry, words, Some(1)));
export!("Comm_set_info", 2, Process::is_active(), |entry, words| {
    let code = forward(entry, words);
    if code == 0
        && let Some(process) = Process::active()
    {
        hosted::info_given(process, process.host.comm(words[0]), Info::from_word(words[1]));
    }
    code
});
export!("Comm_free", 1, Process::is_active(), |entry, words| free(entry, words));
export!("Comm_disconnect", 1, Process::is_active(), |entry, words| free(entry, words));
export!("File_open", 5, Process::is_active(), |entry, words| hosted::while_opening_a_file(|| forward(entry, words)));
export!("File_close", 1, Process::is_active(), |entry, words| {
    let code = forward(entry, words);
    if code == 0
        && let Some(process) = Process::active()
    {
        hosted::file_closed(process);
    }
    code
});

unsafe fn construct(entry: &Entry, words: &[usize], how: Construction, info: Option<usize>) -> i32 {
    // SAFETY: the caller's promise. Each constructor takes the parent first, and puts the new handle at its last argument.
    unsafe {
        let code = forward(entry, words);
        if code == 0
            && let Some(process) = Process::active()
        {
            let child = process.host.read_comm(words[words.len() - 1]);
            hosted::constructed(process, how, process.host.comm(words[0]), child);
            if let Some(place) = info {
                hosted::info_given(process, child, Info::from_word(words[place]));
            }
        }
        code
    }
}

unsafe fn start_duplicate(entry: &Entry, words: &[usize], info: Option<usize>) -> i32 {
    // SAFETY: the caller's promise. Hosts give the new handle at once, before the request.
    unsafe {
        let Some(process) = Process::active() else { return forward(entry, words) };
        let (host, mut code, child_place) = (process.host, 0, words[words.len() - 2]);
        hosted::duplicating(process, host.comm(words[0]), request_place(host, words), || {
            code = forward(entry, words);
            if code == 0 { Some(host.read_comm(child_place)) } else { None }
        });
        if code == 0
            && let Some(place) = info
        {
            hosted::info_given(process, host.read_comm(child_place), Info::from_word(words[place]));
        }
        code
    }
}

unsafe fn free(entry: &Entry, words: &[usize]) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let (Some(process), 1..) = (Process::active(), words[0]) else { return forward(entry, words) };
        let comm = process.host.read_comm(words[0]);
        hosted::freeing(process, comm);
        profile::freeing(InCall::new(), comm, || forward(entry, words))
    }
}
