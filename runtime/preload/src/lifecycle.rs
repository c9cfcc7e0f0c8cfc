//! The start and the end of MPI.

use crate::export::{call, forward};
use colltune_engine::hosted::{before_finalize, initialise, profile, thread_level_shown};
use colltune_host::{Host, InCall, environment, library::Entry, library::Tool};

export!("Init", 2, true, |entry, words| init(entry, words, None));
export!("Init_thread", 4, true, |entry, words| show_thread_level(init(entry, words, Some(words[2] as i32)), words[3]));
export!("Query_thread", 1, true, |entry, words| show_thread_level(forward(entry, words), words[0]));
export!("Finalize", 0, true, |entry, words| {
    before_finalize();
    forward(entry, words)
});
// It is variadic, and the tool after us may want the arguments that fit in registers.
export!("Pcontrol", 6, true, |entry, words| {
    profile::control(InCall::new(), words[0] as i32);
    forward(entry, words)
});

unsafe fn init(entry: &Entry, words: &[usize], required: Option<i32>) -> i32 {
    static INIT_THREAD: Entry = Entry::new("Init_thread");
    // SAFETY: hosts change the environment in `MPI_Init` themselves, so no correct program reads it meanwhile.
    unsafe { environment::take_back() };
    #[cfg(target_os = "linux")]
    crate::linux::by_handle::before_init();
    colltune_platform::keep_heap_across_forks();
    let mut provided = 0i32;
    let provided = words.get(3).copied().unwrap_or(&raw mut provided as usize);
    // SAFETY: the caller's promise; both functions begin with the command line.
    let start_the_host = |raised: Option<i32>| unsafe {
        let Some(level) = raised else { return forward(entry, words) };
        let words = [words[0], words[1], level as usize, provided];
        match (entry.tool(), INIT_THREAD.tool()) {
            // The tool has not seen the start yet.
            (Some(Tool::GoesOn(_)), Some(Tool::GoesOn(tool) | Tool::ComesBack(tool))) => call(tool, &words),
            _ => forward(&INIT_THREAD, &words),
        }
    };
    match Host::find() {
        Some(host) => initialise(host, required, start_the_host),
        None => start_the_host(None),
    }
}

/// The application sees the level that it asked for.
unsafe fn show_thread_level(code: i32, provided: usize) -> i32 {
    if code == 0
        && let Some(level) = thread_level_shown()
    {
        // SAFETY: the host has just written an `int` there.
        unsafe { *(provided as *mut i32) = level };
    }
    code
}
