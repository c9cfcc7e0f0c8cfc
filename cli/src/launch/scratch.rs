//! A directory for what rank 0 hands back, which lasts as long as one job.

use anyhow::Context;
use std::{env, fs, path::PathBuf};
use tempfile::TempDir;

pub struct ScratchFolder(TempDir);

impl ScratchFolder {
    /// Rank 0 may run on another node, so the places that are likeliest to be shared come first.
    pub fn create() -> anyhow::Result<Self> {
        let inside = |parent: PathBuf| {
            fs::create_dir_all(&parent).ok()?;
            tempfile::Builder::new().prefix(".colltune-").tempdir_in(parent).ok()
        };
        let places = [env::current_dir().ok(), super::library::cache(), Some(env::temp_dir())];
        let directory = places.into_iter().flatten().find_map(inside);
        directory.map(Self).context("cannot write to the working directory, the cache or the temporary directory")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
