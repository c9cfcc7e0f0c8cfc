//! Writes that happen whole or not at all.

use crate::RunId;
#[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
use colltune_platform::unnamed_file;
use std::{
    fs::{self, File, OpenOptions, Permissions},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

pub(crate) const DRAFT_PREFIX: &str = ".colltune-draft-";
/// No live writer leaves its draft untouched for so long.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// Replaces the file at `path` by rename, so that a failure leaves the old one whole. It keeps the old file's
/// permissions and writes through a symbolic link. A device or pipe, such as `/dev/null`, is written to in place.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    match WriteTarget::of(path.as_ref())? {
        WriteTarget::Device => OpenOptions::new().write(true).open(path)?.write_all(bytes),
        WriteTarget::File(path, permissions) => Draft::write(folder_of(&path), bytes, permissions)?.rename_to(&path),
    }
}

/// Fails as [`write_atomically`] would, short of a full disk, and changes nothing.
pub fn check_writable(path: impl AsRef<Path>) -> io::Result<()> {
    match WriteTarget::of(path.as_ref())? {
        WriteTarget::Device => Ok(()),
        WriteTarget::File(path, _) if unnamed_file::create(folder_of(&path)).is_ok() => Ok(()),
        WriteTarget::File(path, _) => HiddenName::create(folder_of(&path)).map(drop),
    }
}

enum WriteTarget {
    Device,
    /// The path with links followed, and the permissions of the file that is there.
    File(PathBuf, Option<Permissions>),
}

impl WriteTarget {
    fn of(path: &Path) -> io::Result<Self> {
        let a_directory = || io::Error::new(ErrorKind::IsADirectory, "it names a directory, not a file");
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(a_directory()),
            Ok(found) if !found.is_file() => Ok(Self::Device),
            Ok(found) => {
                // A rename would replace even a file that its owner has protected.
                OpenOptions::new().write(true).open(path)?;
                Ok(Self::File(fs::canonicalize(path)?, Some(found.permissions())))
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            Err(_) if path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                Err(a_directory())
            }
            // A loop of links fails above, so this ends.
            Err(_) => match fs::read_link(path) {
                Ok(dangling) => Self::of(&folder_of(path).join(dangling)),
                Err(_) => Ok(Self::File(path.to_owned(), None)),
            },
        }
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Copies a file to `path`, which never holds only a part of it.
pub(crate) fn copy_atomically(original: &mut File, path: &Path) -> io::Result<()> {
    let (mut file, name) = HiddenName::create(folder_of(path))?;
    // Some file systems have no permissions to set, and the contents matter more.
    let _ = original.metadata().and_then(|found| file.set_permissions(found.permissions()));
    io::copy(original, &mut file)?;
    file.sync_all()?;
    fs::rename(&name.0, path)
}

/// A complete file that has not got its name yet. Dropping it leaves nothing.
pub(crate) enum Draft {
    /// Even a killed writer leaves nothing. Its folder and contents serve if it turns out that it cannot be named.
    Unnamed {
        file: File,
        folder: PathBuf,
        bytes: Vec<u8>,
    },
    Hidden(HiddenName),
}

impl Draft {
    pub(crate) fn write(folder: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<Self> {
        let Ok(file) = unnamed_file::create(folder) else {
            return HiddenName::write(folder, bytes, permissions).map(Self::Hidden);
        };
        fill(&file, bytes, permissions)?;
        Ok(Self::Unnamed { file, folder: folder.into(), bytes: bytes.into() })
    }

    pub(crate) fn rename_to(self, path: &Path) -> io::Result<()> {
        if let Self::Unnamed { file, .. } = &self
            && unnamed_file::give_name(file, path).is_ok()
        {
            return Ok(());
        }
        // Only a rename replaces a file, so the draft has a hidden name between two system calls.
        fs::rename(&self.into_hidden()?.0, path)
    }

    /// Fails with `AlreadyExists` if the name is taken, atomically even over NFS.
    pub(crate) fn link_to(self, path: &Path) -> io::Result<()> {
        if let Self::Unnamed { file, .. } = &self {
            match unnamed_file::give_name(file, path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {}
                outcome => return outcome,
            }
        }
        fs::hard_link(&self.into_hidden()?.0, path)
    }

    fn into_hidden(self) -> io::Result<HiddenName> {
        match self {
            Self::Hidden(name) => Ok(name),
            Self::Unnamed { file, folder, bytes } => {
                let name = HiddenName::fresh(&folder);
                match unnamed_file::give_name(&file, &name.0) {
                    Ok(()) => Ok(name),
                    Err(_) => HiddenName::write(&folder, &bytes, Some(file.metadata()?.permissions())),
                }
            }
        }
    }
}

fn fill(mut file: &File, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    if let Some(permissions) = permissions {
        // Some file systems have no permissions to set, and the contents matter more.
        let _ = file.set_permissions(permissions);
    }
    file.write_all(bytes)?;
    file.sync_all()
}

/// The name of a draft, which is removed when this is dropped.
pub(crate) struct HiddenName(PathBuf);

impl HiddenName {
    fn fresh(folder: &Path) -> Self {
        Self(folder.join(format!("{DRAFT_PREFIX}{}", RunId::fresh())))
    }

    fn create(folder: &Path) -> io::Result<(File, Self)> {
        let name = Self::fresh(folder);
        match File::create_new(&name.0) {
            Ok(file) => Ok((file, name)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(io::Error::new(ErrorKind::NotFound, format!("the directory {} is missing", folder.display())))
            }
            Err(error) => Err(error),
        }
    }

    fn write(folder: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<Self> {
        let (file, name) = Self::create(folder)?;
        // The new file's time is the file server's, whose clock may differ from ours.
        if let Ok(now) = file.metadata().and_then(|file| file.modified()) {
            sweep(folder, now);
        }
        fill(&file, bytes, permissions)?;
        Ok(name)
    }
}

impl Drop for HiddenName {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Removes the drafts that killed writers have left.
fn sweep(folder: &Path, now: SystemTime) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && let Ok(written) = entry.metadata().and_then(|draft| draft.modified())
            && now.duration_since(written).is_ok_and(|age| age > ABANDONED_AFTER)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Other systems have no unnamed files.
#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
mod unnamed_file {
    use std::{fs::File, io, path::Path};

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn give_name(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names_in(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_writer_that_never_cleans_up_leaves_nothing() {
        // Some containers' file systems have no unnamed files, but this one always has.
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        std::mem::forget(Draft::write(folder.path(), b"never named", None).unwrap());
        assert_eq!(names_in(folder.path()), [""; 0]);
    }

    #[test]
    fn a_named_draft_sweeps_abandoned_ones_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let [abandoned, live] = ["abandoned", "live"].map(|name| format!("{DRAFT_PREFIX}{name}"));
        for (name, age) in [(&*abandoned, 2 * ABANDONED_AFTER), (&*live, Duration::ZERO), ("old", 2 * ABANDONED_AFTER)]
        {
            File::create(folder.path().join(name)).unwrap().set_modified(SystemTime::now() - age).unwrap();
        }
        let draft = Draft::Hidden(HiddenName::write(folder.path(), b"new", None).unwrap());
        draft.rename_to(&folder.path().join("new")).unwrap();
        assert_eq!(names_in(folder.path()), [&live, "new", "old"]);
    }
}
