//! A release of a vendor's library.

/// Major and minor version.
pub type Release = (u32, u32);

pub fn parse_release(text: &str) -> Result<Release, String> {
    let mut numbers = text.trim().trim_start_matches('v').split('.').map(str::parse);
    match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
        (Some(Ok(major)), Ok(minor)) => Ok((major, minor)),
        _ => Err(format!("{text:?} is not a version such as 4.1")),
    }
}
