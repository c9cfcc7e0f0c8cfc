//! Who called. Windows keeps names and lines in files that the command cannot read, so no caller is found here.

use std::path::PathBuf;

pub fn visit_callers(_visit: &mut dyn FnMut(usize) -> bool) {}

pub fn file_and_address(_address: usize) -> Option<(PathBuf, u64)> {
    None
}
