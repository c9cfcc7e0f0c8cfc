//! Files that get a name only once they are complete, so that a killed writer leaves nothing.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io::{Error, Result};
use std::os::fd::AsRawFd;
use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};
use std::path::Path;

/// Creates a file on the folder's file system. Some, such as NFS, refuse.
pub fn create(folder: &Path) -> Result<File> {
    OpenOptions::new().write(true).custom_flags(libc::O_TMPFILE).open(folder)
}

/// Fails with `AlreadyExists` if the name is taken.
pub fn give_name(file: &File, path: &Path) -> Result<()> {
    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let to = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: both names are C strings.
    match unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(Error::last_os_error()),
    }
}
