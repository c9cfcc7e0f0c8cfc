//! The library's own code.

/// Windows is left to map it as it is used.
pub fn populate_own_code() {}
