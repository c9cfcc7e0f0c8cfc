//! Reading the files that commands are given, and writing their results.

use crate::output;
use anyhow::{Context, bail};
use colltune_tunefmt::{Cause, TuningFile, backup, store, write_atomically};
use std::{fs::File, io::Read, path::Path};

/// The JSON dump of the largest tuning file fits in this.
pub const MAX_TEXT_BYTES: u64 = 1 << 30;

const INTEL_BINARY_ADVICE: &str = "If it is Intel MPI's binary .dat, its layout is closed and colltune does not decode \
    it: tune again with `colltune run --dump FILE`, or import your I_MPI_ADJUST_* settings or mpitune's text output";

/// Opens a tuning file or a store.
pub fn tuning_file(path: &Path) -> anyhow::Result<TuningFile> {
    let (file, skipped) = store::open(path).map_err(|error| match error.cause {
        Cause::Foreign { .. } if error.path.is_file() => match read(&error.path) {
            Ok(Contents::Text { .. }) => anyhow::anyhow!("{error}; `colltune import` turns rules or JSON into one"),
            _ => anyhow::anyhow!("{error}. {INTEL_BINARY_ADVICE}"),
        },
        _ => error.into(),
    })?;
    skipped.iter().for_each(|entry| output::notice(format_args!("skipped {entry}")));
    Ok(file)
}

pub enum Contents {
    Tuning(Result<TuningFile, Cause>),
    /// With `\n` for every line end.
    Text {
        text: String,
        byte_order_mark: bool,
    },
    OtherBinary,
}

impl Contents {
    pub fn other_binary_cause() -> String {
        format!("neither text nor a colltune tuning file. {INTEL_BINARY_ADVICE}")
    }
}

/// Reads a file of any kind, or a store. An endless or huge one is refused early.
pub fn read(path: &Path) -> anyhow::Result<Contents> {
    if path.is_dir() || !path.exists() {
        return Ok(Contents::Tuning(Ok(tuning_file(path)?)));
    }
    read_file(path).with_context(|| path.display().to_string())
}

fn read_file(path: &Path) -> anyhow::Result<Contents> {
    let mut file = File::open(path).map_err(Cause::from)?;
    let mut bytes = Vec::new();
    file.by_ref().take(4096).read_to_end(&mut bytes)?;
    let ours = bytes.starts_with(&TuningFile::ENVELOPE.magic);
    if !ours && encoding_rs::UTF_8.decode(&bytes).0.contains('\0') {
        return Ok(Contents::OtherBinary);
    }
    if file.metadata()?.len() > MAX_TEXT_BYTES
        || file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)? as u64 == MAX_TEXT_BYTES
    {
        bail!("it is larger than the limit of {}", output::units::bytes(MAX_TEXT_BYTES));
    }
    if ours {
        return Ok(Contents::Tuning(TuningFile::from_bytes(&bytes)));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    Ok(Contents::Text { text, byte_order_mark: encoding_rs::Encoding::for_bom(&bytes).is_some() })
}

/// Writes a result whole to `path`, or else to stdout.
pub fn deliver(path: Option<&Path>, bytes: &[u8]) -> anyhow::Result<()> {
    let Some(path) = path else { return output::print(bytes) };
    keep_measurements(path, &TuningFile::default())?;
    write_atomically(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_tuning_file(path: &Path, file: &TuningFile) -> anyhow::Result<()> {
    keep_measurements(path, file)?;
    Ok(file.write(path)?)
}

/// Measured times cost machine hours, so a tuning file with some that `new` lacks is copied before it is replaced.
fn keep_measurements(path: &Path, new: &TuningFile) -> anyhow::Result<()> {
    let is_measured = |old: TuningFile| old.all_cells().any(|(_, cell)| cell.calls() > 0);
    if backup::would_lose(path, new) && TuningFile::read(path).is_ok_and(is_measured) {
        let kept = backup::keep(path).with_context(|| format!("cannot keep a copy of {}", path.display()))?;
        output::notice(format_args!(
            "{} held other measurements, so it is kept as {}",
            path.display(),
            kept.copy.display()
        ));
        for removed in &kept.removed {
            output::notice(format_args!("the older copy {} is deleted", removed.display()));
        }
    }
    Ok(())
}
