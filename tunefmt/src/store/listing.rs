//! The names of a store's files. They lie in one flat directory, so that its permissions alone decide who may write.

use crate::{Cause, FileError, Platform, RunId, atomic::DRAFT_PREFIX};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fmt, fs,
    path::{Path, PathBuf},
};

pub(super) const SET_ASIDE_SUFFIX: &str = ".damaged";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PlatformId(u32);

impl PlatformId {
    pub(super) fn of(platform: &Platform) -> Self {
        let Platform { cpu, host, host_version, label } = platform;
        let gap = if label.is_empty() { "" } else { "\0" };
        Self(crc32fast::hash(format!("{cpu}\0{host}\0{host_version}{gap}{label}").as_bytes()))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        u32::from_str_radix(text, 16).ok().filter(|_| text.len() == 8).map(Self)
    }
}

impl fmt::Display for PlatformId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// One save of one job; saves count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct EntryId {
    pub run: RunId,
    pub save: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StorePart {
    /// By generation.
    Pack(u64),
    Entry(EntryId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name(pub PlatformId, pub StorePart);

impl Name {
    pub(super) fn path(self, dir: &Path) -> PathBuf {
        dir.join(self.to_string())
    }

    fn parse(text: &str) -> Option<Self> {
        let (platform, rest) = text.split_once('-')?;
        let part = match rest.rsplit_once('.')? {
            (generation, "pack") => StorePart::Pack(generation.parse().ok().filter(|&number| number < u64::MAX)?),
            (entry, "entry") => {
                let (run, save) = entry.split_once('-')?;
                StorePart::Entry(EntryId { run: RunId(u64::from_str_radix(run, 16).ok()?), save: save.parse().ok()? })
            }
            _ => return None,
        };
        Some(Self(PlatformId::parse(platform)?, part)).filter(|name| name.to_string() == text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            StorePart::Pack(generation) => write!(f, "{}-{generation}.pack", self.0),
            StorePart::Entry(EntryId { run, save }) => write!(f, "{}-{run}-{save}.entry", self.0),
        }
    }
}

#[derive(Default)]
pub(super) struct Listing {
    names: BTreeSet<Name>,
    pub drafts: Vec<PathBuf>,
    pub set_aside: Vec<PathBuf>,
    pub strangers: Vec<PathBuf>,
}

impl Listing {
    pub(super) fn of(dir: &Path) -> Result<Self, FileError> {
        let mut listing = Self::default();
        let failed = |error| Cause::from(error).at(dir);
        for found in fs::read_dir(dir).map_err(failed)? {
            let found = found.map_err(failed)?;
            let text = found.file_name().to_string_lossy().into_owned();
            // Opening a pipe would hang, so only plain files count. One that has just vanished is noticed on reading.
            match Name::parse(&text).filter(|_| found.file_type().map_or(true, |kind| kind.is_file())) {
                Some(name) => drop(listing.names.insert(name)),
                None if text.starts_with(DRAFT_PREFIX) => listing.drafts.push(found.path()),
                None if text.ends_with(SET_ASIDE_SUFFIX) => listing.set_aside.push(found.path()),
                None => listing.strangers.push(found.path()),
            }
        }
        listing.set_aside.sort();
        listing.strangers.sort();
        Ok(listing)
    }

    pub(super) fn platforms(&self) -> impl Iterator<Item = PlatformId> + use<> {
        self.names.iter().map(|name| name.0).collect::<BTreeSet<_>>().into_iter()
    }

    pub(super) fn names(&self, platform: PlatformId) -> impl DoubleEndedIterator<Item = Name> {
        self.names.iter().copied().filter(move |name| name.0 == platform)
    }

    /// From the newest down.
    pub(super) fn generations(&self, platform: PlatformId) -> impl Iterator<Item = u64> {
        self.names(platform)
            .rev()
            .filter_map(|name| if let StorePart::Pack(number) = name.1 { Some(number) } else { None })
    }

    pub(super) fn entries(&self, platform: PlatformId) -> impl Iterator<Item = EntryId> {
        self.names(platform).filter_map(|name| if let StorePart::Entry(entry) = name.1 { Some(entry) } else { None })
    }
}
