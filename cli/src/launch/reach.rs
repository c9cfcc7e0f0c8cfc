//! Whom a signal to a job reaches.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It shares this process's group, and so the terminal's signals.
    Launcher,
    /// It leads a process group of its own.
    Group,
}
