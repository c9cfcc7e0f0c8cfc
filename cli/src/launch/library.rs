//! Finds `libcolltune.so`, or unpacks the copy that `cargo install` built into the command.

use super::system::files::{LIBRARY_NAME, NEEDS_STARTER, os_str};
use anyhow::{Context, bail, ensure};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    hash::{DefaultHasher, Hasher},
    path::{self, Path, PathBuf},
};

pub const FILE_NAME: &str = LIBRARY_NAME;

/// Empty in a build that puts the library beside the command.
static EMBEDDED: &[u8] = include_bytes!(env!("COLLTUNE_EMBEDDED_LIBRARY"));

/// An absolute path that `LD_PRELOAD` can hold.
pub fn locate() -> anyhow::Result<PathBuf> {
    let command = env::current_exe().context("cannot find colltune's own path")?;
    let prefix = command.ancestors().nth(2).unwrap_or(Path::new("/"));
    let installed = match env::var_os("COLLTUNE_LIBRARY").filter(|path| !path.is_empty()) {
        Some(path) => {
            ensure!(Path::new(&path).is_file(), "COLLTUNE_LIBRARY: {} is no file", path.display());
            path::absolute(path)?
        }
        // A library that lies near may be left from another version; the built-in one cannot be.
        None if !EMBEDDED.is_empty() => return unpack(EMBEDDED, prefix),
        None => {
            let places = [command.with_file_name(FILE_NAME), prefix.join("lib").join(FILE_NAME)];
            places.iter().find(|path| path.is_file()).cloned().with_context(|| {
                let [beside, lib] = places.each_ref().map(|path| path.display());
                format!("found neither {beside} nor {lib}; run `cargo build --release`, or set COLLTUNE_LIBRARY")
            })?
        }
    };
    if can_be_preloaded(&installed) {
        return Ok(installed);
    }
    unpack(&fs::read(&installed).with_context(|| format!("cannot read {}", installed.display()))?, prefix)
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// The loader has no way to quote a separator.
fn can_be_preloaded(path: &Path) -> bool {
    NEEDS_STARTER || !path.as_os_str().as_encoded_bytes().iter().any(is_separator)
}

/// The user's own directory for colltune, which compute nodes see where homes are shared.
pub(super) fn cache() -> Option<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(configured.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("colltune"))
}

/// Each content gets a directory of its own, so that an upgrade never changes the library under a running job.
fn unpack(library: &[u8], prefix: &Path) -> anyhow::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    hasher.write(library);
    let version = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let mut causes = Vec::new();
    for place in [prefix.join("lib/colltune")].into_iter().chain(cache()) {
        let directory = place.join(&version);
        let path = directory.join(FILE_NAME);
        if !can_be_preloaded(&path) {
            causes.push(format!("{}: LD_PRELOAD cannot hold a space or colon", place.display()));
            continue;
        }
        if fs::read(&path).is_ok_and(|found| found == library) {
            return Ok(path);
        }
        match fs::create_dir_all(&directory).and_then(|()| colltune_tunefmt::write_atomically(&path, library)) {
            Ok(()) => return Ok(path),
            Err(error) => causes.push(format!("{}: {error}", place.display())),
        }
    }
    bail!(
        "cannot put {FILE_NAME} in place ({}); set XDG_CACHE_HOME to a directory that all nodes see",
        causes.join("; ")
    )
}

/// The user's libraries stay first, as sanitizers demand. Another copy of ours would take every call twice.
pub(super) fn preload_list(existing: &OsStr, library: Option<&Path>) -> OsString {
    let entries = existing.as_encoded_bytes().split(is_separator).map(|entry| Path::new(os_str(entry)));
    let kept =
        entries.filter(|&entry| Some(entry) != library && entry.file_name().is_some_and(|name| name != FILE_NAME));
    kept.chain(library).map(Path::as_os_str).collect::<Vec<_>>().join(OsStr::new(":"))
}

/// AddressSanitizer refuses to start behind any preloaded library, in case that one replaces `malloc`.
pub(super) fn sanitizer_options(existing: &OsStr) -> OsString {
    let ours = OsStr::new("verify_asan_link_order=0");
    if existing.is_empty() { ours.into() } else { [ours, existing].join(OsStr::new(":")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn other_preloads_stay_and_another_copy_of_ours_goes() {
        let list = preload_list("a.so /old/libcolltune.so::b.so".as_ref(), Some("/new/libcolltune.so".as_ref()));
        assert_eq!(list, "a.so:b.so:/new/libcolltune.so");
    }

    #[test]
    fn a_damaged_unpacked_library_is_replaced() {
        let prefix = tempfile::tempdir().unwrap();
        let path = unpack(b"one", prefix.path()).unwrap();
        fs::write(&path, b"o").unwrap();
        assert_eq!(unpack(b"one", prefix.path()).unwrap(), path);
        assert_ne!(unpack(b"two", prefix.path()).unwrap(), path);
        assert_eq!(fs::read(path).unwrap(), b"one");
    }
}
