//! The library's only output: single lines on standard error.

use crate::locks::lock;
use std::io::Write;
use std::sync::Mutex;

static NOTICES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Prints a line in one write, so that it stays whole among the ranks' output.
pub fn print(text: &str) {
    let line = format!("colltune: {}\n", text.replace(char::is_control, " "));
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Tells of a problem once, and keeps it for the run's summary.
pub fn warn(text: String) {
    let mut notices = lock(&NOTICES);
    if !notices.contains(&text) {
        print(&text);
        notices.push(text);
    }
}

pub fn all() -> Vec<String> {
    lock(&NOTICES).clone()
}
