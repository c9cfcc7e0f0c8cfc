//! Where `bench` keeps its times: in a tuning file or in a store.

use super::options::BenchArgs;
use crate::launch::{BIN, DUMP, LaunchJob, STORE};
use anyhow::{Context, bail, ensure};
use colltune_tunefmt::{Cause, Platform, TuningFile, check_writable, store};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub enum Destination {
    File(PathBuf),
    Store(PathBuf),
}

impl Destination {
    /// Fails before any time is spent if the result could not be kept.
    pub fn prepare(args: &BenchArgs) -> anyhow::Result<Self> {
        ensure!(args.output != Path::new("-"), "the ranks write the tuning file, so it cannot go to standard output");
        let Some(dir) = args.store.as_ref().or(Some(&args.output).filter(|path| path.is_dir())) else {
            read_file(&args.output)?;
            check_writable(&args.output).with_context(|| format!("cannot write {}", args.output.display()))?;
            return Ok(Self::File(args.output.clone()));
        };
        ensure!(!args.host_algorithms, "--host-algorithms writes a file for `colltune export`, not a store");
        let writable = fs::create_dir_all(dir).and_then(|()| check_writable(dir.join("entry")));
        writable.with_context(|| format!("cannot write to the store {}", dir.display()))?;
        Ok(Self::Store(dir.clone()))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) | Self::Store(path) => path,
        }
    }

    /// What it holds now for this platform.
    pub fn read(&self, platform: &Platform) -> anyhow::Result<TuningFile> {
        let Self::File(path) = self else { return Ok(store::load(self.path(), platform).0) };
        let file = read_file(path)?.unwrap_or_else(|| TuningFile::new(platform.clone()));
        ensure!(
            file.platform.goes_with(platform),
            "{} holds times from {}, and these would be from {platform}; name another file with --output",
            path.display(),
            file.platform
        );
        Ok(file)
    }

    /// Makes a job start from it and add to it.
    pub fn attach(&self, job: &mut LaunchJob) -> anyhow::Result<()> {
        match self {
            Self::Store(dir) => job.set(STORE, dir),
            Self::File(path) => {
                job.set(DUMP, path);
                if read_file(path)?.is_some() {
                    job.set(BIN, path);
                }
            }
        }
        Ok(())
    }
}

fn read_file(path: &Path) -> anyhow::Result<Option<TuningFile>> {
    match TuningFile::read(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if matches!(error.cause, Cause::Missing | Cause::Empty) => Ok(None),
        Err(error) => bail!("{error}; it is left as it is, so name another file with --output"),
    }
}
