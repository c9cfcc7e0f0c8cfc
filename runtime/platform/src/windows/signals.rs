//! Windows sends no signals to a thread: Ctrl-C gets a new thread of its own.

pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}
