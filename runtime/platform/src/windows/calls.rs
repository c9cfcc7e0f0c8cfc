//! The conventions of Windows' functions: wide strings, handles and failures.

use std::ffi::OsStr;
use std::io::{Error, Result};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use windows_sys::Win32::Foundation::HANDLE;

/// With a zero at its end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

pub fn checked(has_succeeded: i32) -> Result<()> {
    if has_succeeded == 0 { Err(Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// A function has just returned the handle, which is new or else null.
pub unsafe fn owned(handle: HANDLE) -> Result<OwnedHandle> {
    // SAFETY: the caller's promise.
    if handle.is_null() { Err(Error::last_os_error()) } else { Ok(unsafe { OwnedHandle::from_raw_handle(handle) }) }
}
