//! Finds the libmpi for a rank that was linked to none.

use crate::launch::{Launcher, PRELOAD, find_program, is_binary};
use anyhow::{Context, anyhow};
use colltune_host::driver;
use std::{
    env, fs, iter,
    path::{Path, PathBuf},
    process::Command,
};

/// What marks a library beside an MPI's own: a language's bindings, or Cray's transport for GPUs.
const COMPANIONS: [&str; 10] = ["cxx", "f77", "f90", "fort", "gtl", "ilp64", "java", "mpifh", "usempi", "usempif08"];

#[derive(Debug, PartialEq, Eq)]
pub enum Linkage {
    /// A path, or a name that the loader does not find.
    Libmpi(PathBuf),
    /// It may yet load one, as Python does.
    NoMpi,
    Static,
    /// A script, or there is no `ldd`.
    Unknown,
}

pub fn linkage(program: &Path) -> Linkage {
    let listing = is_binary(program).then(|| Command::new("ldd").arg(program).env_remove(PRELOAD).output());
    match listing {
        Some(Ok(listing)) if listing.status.success() => read_listing(&String::from_utf8_lossy(&listing.stdout)),
        Some(Ok(_)) => Linkage::Static,
        _ => Linkage::Unknown,
    }
}

fn read_listing(listing: &str) -> Linkage {
    let libraries: Vec<_> = listing.lines().filter_map(|line| line.trim().split_once(" => ")).collect();
    // Vendors add what they like, as in Cray's libmpi_gnu_123 and libmpi_amd.
    let is_libmpi = |name: &str| {
        let mut parts = name.split('.').next().unwrap_or_default().split('_');
        matches!(parts.next(), Some("libmpi" | "libmpich")) && parts.all(|part| !COMPANIONS.contains(&part))
    };
    match libraries.iter().find(|(name, _)| is_libmpi(name)) {
        Some((name, place)) => Linkage::Libmpi(place.rsplit_once(" (0x").map_or(*name, |(path, _)| path).into()),
        None if libraries.is_empty() => Linkage::Static,
        None => Linkage::NoMpi,
    }
}

/// Loads the library that was named, or else the program's, or else the launcher's.
pub fn load(named: Option<PathBuf>, program: Option<&Path>) -> anyhow::Result<PathBuf> {
    let of_program = || match linkage(&find_program(program?.as_ref())?) {
        Linkage::Libmpi(path) => Some(path),
        _ => None,
    };
    if let Some(path) = named.or_else(of_program) {
        driver::load(path.as_ref()).map_err(|cause| anyhow!("cannot load the MPI library: {cause}"))?;
        return Ok(path);
    }
    let launcher = ancestors().find_map(|path| Some((Launcher::installed_at(&path)?, path)));
    let installed = |path: &Path| {
        let prefix = path.ancestors().nth(2).unwrap_or(path);
        ["lib", "lib64", "lib/release"].map(|lib| prefix.join(lib)).to_vec()
    };
    let (names, directories): (&[&str], _) = match launcher {
        // The last is MVAPICH's.
        Some((Launcher::Hydra, path)) => (&["libmpich.so.12", "libmpi.so.12", "libmpi.so.0"], installed(&path)),
        Some((Launcher::OpenMpi, path)) => (&["libmpi.so.40"], installed(&path)),
        // A loaded environment module says which MPI is meant, where the system has several.
        _ => {
            let mut directories: Vec<_> =
                env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
            if let Some(mpiexec) = find_program("mpiexec".as_ref()) {
                directories.extend(installed(&mpiexec));
            }
            (&["libmpi.so.40", "libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so.0"], directories)
        }
    };
    let mut near = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
    if let Some(path) = near.find(|path| path.is_absolute() && path.exists()) {
        return load(Some(path), None);
    }
    let by_loader = names.iter().map(PathBuf::from).find(|name| driver::load(name.as_ref()).is_ok());
    by_loader.with_context(|| format!("found none of {}; name the MPI library with --libmpi", names.join(", ")))
}

/// The executables of this process's parent, its parent, and so on.
fn ancestors() -> impl Iterator<Item = PathBuf> {
    let parent = |id: &u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let ids = iter::successors(Some(std::os::unix::process::parent_id()), parent);
    ids.filter_map(|id| fs::read_link(format!("/proc/{id}/exe")).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_library_is_told_from_its_bindings() {
        let found = |path: &str| Linkage::Libmpi(path.into());
        let bindings = "\tlibmpi_mpifh.so.40 => /a/libmpi_mpifh.so.40 (0x7f)\n";
        for (listing, linkage) in [
            (format!("{bindings}\tlibmpi.so.40 => /a b/libmpi.so.40 (0x7f)\n"), found("/a b/libmpi.so.40")),
            ("\tlibmpi_gnu_123.so.12 => not found\n".into(), found("libmpi_gnu_123.so.12")),
            ("\tlibmpi_gtl_hsa.so.0 => /g (0x7f)\n\tlibmpi_amd.so.12 => /m (0x7f)\n".into(), found("/m")),
            ("\tlibc.so.6 => /lib/libc.so.6 (0x7f)\n".into(), Linkage::NoMpi),
            ("\tstatically linked\n".into(), Linkage::Static),
        ] {
            assert_eq!(read_listing(&listing), linkage);
        }
    }
}
