//! Reading the files that commands are given, and writing their results.

use crate::output;
use anyhow::{Context, bail};
use colltune_tunefmt::{Cause, Envelope, Platform, TuningFile, backup, envelope, store, write_atomically};
use std::{fs::File, io::Read, path::Path};

/// The JSON dump of the largest tuning file fits in this.
pub const MAX_TEXT_BYTES: u64 = 1 << 30;

const INTEL_BINARY_ADVICE: &str = "If it is Intel MPI's binary .dat, its layout is closed and colltune does not decode \
    it: tune again with `colltune run --dump FILE`, or import your I_MPI_ADJUST_* settings or mpitune's text output";

/// Opens a tuning file or a store. Of several platforms it takes the likeliest, and names the others.
pub fn tuning_file(path: &Path) -> anyhow::Result<TuningFile> {
    Ok(pick_platform(path, every_platform(path)?, &Platform::default()))
}

/// Takes the one that is most like `wanted`, or else like this machine, and of equals the one with the newest run.
pub fn pick_platform(path: &Path, mut files: Vec<TuningFile>, wanted: &Platform) -> TuningFile {
    let wanted = if wanted.is_unknown() { this_machine() } else { wanted.clone() };
    files.sort_by_cached_key(|file| {
        let Platform { cpu, host, label, .. } = &file.platform;
        let likeness = [file.platform == wanted, *host == wanted.host, *cpu == wanted.cpu, *label == wanted.label];
        (likeness, file.origins.values().map(|origin| origin.date).max(), file.cells.len())
    });
    let file = files.pop().unwrap_or_default();
    if !files.is_empty() {
        let others = Vec::from_iter(files.iter().rev().map(|other| store::describe_choice(path, &other.platform)));
        output::notice(format_args!(
            "taking {}; the store also has {}",
            store::describe_choice(path, &file.platform),
            others.join(", ")
        ));
    }
    file
}

fn this_machine() -> Platform {
    Platform {
        #[cfg(any(target_os = "linux", windows))]
        cpu: colltune_platform::cpu_name(),
        label: Platform::label_here(),
        ..Platform::default()
    }
}

/// Opens a tuning file, or each platform of a store.
pub fn every_platform(path: &Path) -> anyhow::Result<Vec<TuningFile>> {
    let (files, skipped) = store::open_all(path).map_err(|error| match error.cause {
        Cause::Foreign { .. } if error.path.is_file() => match read(&error.path) {
            Ok(Contents::Text { .. }) => anyhow::anyhow!("{error}; `colltune import` turns rules or JSON into one"),
            _ => anyhow::anyhow!("{error}. {INTEL_BINARY_ADVICE}"),
        },
        _ => error.into(),
    })?;
    skipped.iter().for_each(|entry| output::notice(format_args!("skipped {entry}")));
    Ok(files)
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
    let ours = envelope::kind_of(&bytes).is_some();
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

/// The path, unless it is `-`, which stands for standard output.
pub fn unless_stdout(path: Option<&Path>) -> Option<&Path> {
    path.filter(|&path| path != Path::new("-"))
}

/// Writes a result whole to `path`, or else to stdout.
pub fn deliver(path: Option<&Path>, bytes: &[u8]) -> anyhow::Result<()> {
    let Some(path) = unless_stdout(path) else { return output::print(bytes) };
    keep_other_kind(path, None)?;
    write_atomically(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_tuning_file(path: &Path, file: &TuningFile) -> anyhow::Result<()> {
    let Some(path) = unless_stdout(Some(path)) else { return output::print(file.to_bytes()) };
    // Measured times cost machine hours, while rules can be imported again.
    let has_no_times = |old: TuningFile| old.all_cells().all(|(_, cell)| cell.calls() == 0);
    if backup::would_lose(path, file) && !TuningFile::read(path).is_ok_and(has_no_times) {
        tell_of(path, backup::keep(path).map(Some))?;
    }
    Ok(file.write(path)?)
}

/// Copies one of colltune's files before a file of another kind replaces it. `new` is `None` for text and pictures.
pub fn keep_other_kind(path: &Path, new: Option<Envelope>) -> anyhow::Result<()> {
    tell_of(path, backup::keep_other_kind(path, new))
}

fn tell_of(path: &Path, kept: std::io::Result<Option<backup::Backup>>) -> anyhow::Result<()> {
    let name = path.display();
    if let Some(kept) = kept.with_context(|| format!("cannot keep a copy of {name}"))? {
        output::notice(format_args!("{name} held something else, so it is kept as {}", kept.copy.display()));
        for removed in &kept.removed {
            output::notice(format_args!("the older copy {} is deleted", removed.display()));
        }
    }
    Ok(())
}
