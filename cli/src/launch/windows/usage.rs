//! Windows keeps no account of a process's children.

pub fn of_ended_children() -> Option<(u64, u64)> {
    None
}
