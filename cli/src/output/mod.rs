//! What every command prints with: results on stdout, notices on stderr.

mod csv;
mod table;
mod text;
pub mod units;

pub use csv::Csv;
pub use table::{Styled, Table, Tone};
pub use text::printable;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{
    fmt::Display,
    io::{self, Write},
};

/// The `--format` of a command that reports something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Writes to stdout. A reader that has left is no error, so the command keeps its own exit status.
pub fn print(bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Indented JSON with a final newline.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints `report` as JSON, or as the text that `render` makes of it.
pub fn report<T: serde::Serialize>(
    format: Format,
    report: &T,
    render: impl FnOnce(&T) -> String,
) -> anyhow::Result<()> {
    print(match format {
        Format::Text => render(report),
        Format::Json => json(report)?,
    })
}

/// One line on stderr.
pub fn notice(message: impl Display) {
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "colltune: {}", printable(&message.to_string()));
}

/// A bar on stderr, drawn only on a terminal and erased when dropped.
pub fn progress(label: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}").expect("the template is valid");
    ProgressBar::new(steps as u64).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
}
