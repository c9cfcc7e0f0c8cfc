//! Finds the MPI DLL for a rank that was linked to none. It has the items of `libmpi.rs`.

use crate::launch::{find_program, is_binary};
use anyhow::anyhow;
use colltune_host::driver;
use std::{
    env,
    ffi::CStr,
    fs,
    path::{Path, PathBuf},
};

const INTEL: &str = "impi.dll";
const MICROSOFT: &str = "msmpi.dll";
const STANDARD: &str = "mpi_abi.dll";

#[derive(Debug, PartialEq, Eq)]
pub enum Linkage {
    /// A path, or a name for the loader to find.
    Libmpi(PathBuf),
    /// It may yet load one, as Python does.
    NoMpi,
    Static,
    /// A batch file, or a 32-bit program.
    Unknown,
}

pub fn linkage(program: &Path) -> Linkage {
    let contents = if is_binary(program) { fs::read(program).unwrap_or_default() } else { Vec::new() };
    let Some(imported) = imported_dlls(&contents) else { return Linkage::Unknown };
    match imported.iter().find(|name| [INTEL, MICROSOFT, STANDARD].contains(&name.as_str())) {
        // The loader looks beside the program first.
        Some(name) if program.with_file_name(name).is_file() => Linkage::Libmpi(program.with_file_name(name)),
        Some(name) => Linkage::Libmpi(name.into()),
        None if imported.is_empty() => Linkage::Static,
        None => Linkage::NoMpi,
    }
}

/// In lower case, from the import directory of a 64-bit program. The offsets are those of Microsoft's "PE Format".
fn imported_dlls(file: &[u8]) -> Option<Vec<String>> {
    const SIXTY_FOUR_BITS: usize = 0x20b;
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let half = |at: usize| Some(word(at)? & 0xffff);
    let header = word(0x3c)?;
    let (optional_header, sections) = (header + 24, half(header + 6)?);
    let first_section = optional_header + half(header + 20)?;
    if half(optional_header)? != SIXTY_FOUR_BITS {
        return None;
    }
    let place_in_file = |address: usize| {
        (first_section..).step_by(40).take(sections).find_map(|section| {
            let offset = address.checked_sub(word(section + 12)?)?;
            if offset < word(section + 16)? { Some(word(section + 20)? + offset) } else { None }
        })
    };
    let mut names = Vec::new();
    let Some(mut descriptor) = place_in_file(word(optional_header + 120)?) else { return Some(names) };
    while word(descriptor + 12)? != 0 {
        let name = CStr::from_bytes_until_nul(file.get(place_in_file(word(descriptor + 12)?)?..)?).ok()?;
        names.push(name.to_string_lossy().to_lowercase());
        descriptor += 20;
    }
    Some(names)
}

/// Loads the library that was named, or else the program's, or else the launcher's.
pub fn load(named: Option<PathBuf>, program: Option<&Path>) -> anyhow::Result<PathBuf> {
    let of_program = || match linkage(&find_program(program?.as_ref())?) {
        Linkage::Libmpi(path) => Some(path),
        _ => None,
    };
    let of_launcher = if env::var_os("PMI_SMPD_ID").is_some() { MICROSOFT } else { INTEL };
    let path = named.or_else(of_program).unwrap_or_else(|| of_launcher.into());
    driver::load(path.as_ref())
        .map_err(|cause| anyhow!("cannot load the MPI library: {cause}; name it with --libmpi"))?;
    Ok(path)
}
