//! Measures the memory of ranks, which a launcher's daemons may start on other nodes.
//!
//! `colltune meter` stands in front of each program, and answers with a line on standard error.

use super::{
    process::{self, Ended},
    system::usage,
};
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    io::{self, Write},
    process::Command,
};

const MARK: &str = "colltune-meter ";

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MemoryUse {
    pub page_faults: u64,
    /// Of the largest process.
    pub peak_bytes: u64,
}

impl MemoryUse {
    /// What a meter says in this line. A launcher may put a label before it.
    pub fn said_in(line: &str) -> Option<Self> {
        let mut numbers = line.split_once(MARK)?.1.split_whitespace().map(str::parse);
        Some(Self { page_faults: numbers.next()?.ok()?, peak_bytes: numbers.next()?.ok()? })
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            page_faults: self.page_faults.saturating_add(other.page_faults),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
        }
    }
}

pub fn run(words: &[OsString]) -> anyhow::Result<Ended> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let ended = process::run(command)?;
    if let Some((page_faults, peak_bytes)) = usage::of_ended_children() {
        // One write keeps the line whole among the other ranks'.
        let _ = io::stderr().write_all(format!("{MARK}{page_faults} {peak_bytes}\n").as_bytes());
    }
    Ok(ended)
}
