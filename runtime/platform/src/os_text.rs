//! Cuts the system's strings, which need not be Unicode, at ASCII characters.

use std::ffi::OsStr;

/// Without the blanks at either end.
pub fn trim(text: &OsStr) -> &OsStr {
    // SAFETY: the bytes are cut only beside ASCII characters, which every encoding of `OsStr` allows.
    unsafe { OsStr::from_encoded_bytes_unchecked(text.as_encoded_bytes().trim_ascii()) }
}

/// The parts between the separators, empty ones included.
pub fn split(text: &OsStr, separator: u8) -> impl Iterator<Item = &OsStr> {
    assert!(separator.is_ascii());
    let parts = text.as_encoded_bytes().split(move |&byte| byte == separator);
    // SAFETY: as in `trim`.
    parts.map(|part| unsafe { OsStr::from_encoded_bytes_unchecked(part) })
}
