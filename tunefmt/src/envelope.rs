//! The frame around every binary file: magic, version, length, MessagePack with named fields, checksum.

use crate::write_atomically;
#[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
use colltune_platform::memory_left;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

/// The largest payload that is read or written: some 500,000 cells.
pub const MAX_PAYLOAD_BYTES: u64 = 256 << 20;
/// The deepest nesting of MessagePack arrays and maps.
pub const MAX_DEPTH: usize = 32;
const HEADER_BYTES: usize = 20;
const CHECKSUM_BYTES: usize = 4;

/// Why a file was refused. Each message is one line and follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("the file is missing")]
    Missing,
    #[error("{0}")]
    Io(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is cut short: it has {found} bytes of at least {expected}")]
    Cut { found: u64, expected: u64 },
    #[error("not a colltune {expected}")]
    Foreign { expected: &'static str },
    #[error("not a colltune {expected}, but {found}")]
    OtherKind { expected: &'static str, found: &'static str },
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("format version {found} is newer than this colltune reads ({known}); upgrade colltune")]
    Newer { found: u32, known: u32 },
    #[error("the contents take {0} bytes, past the limit of {limit} MiB", limit = MAX_PAYLOAD_BYTES >> 20)]
    TooLarge(u64),
    #[error("to read it would take about {} MiB of memory, and this process has {} MiB left", needed >> 20, left >> 20)]
    NoMemory { needed: u64, left: u64 },
    #[error("{0}")]
    Store(String),
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Io(error) }
    }
}

impl Cause {
    pub fn at(self, path: impl Into<PathBuf>) -> FileError {
        FileError { path: path.into(), cause: self }
    }
}

/// A [`Cause`] with the file's name, shown as `path: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: Cause,
}

/// What a file that starts with these bytes is, if it is one of colltune's.
pub fn kind_of(start: &[u8]) -> Option<&'static str> {
    Some(match start.first_chunk()? {
        b"COLLTUNE" => "a tuning file, which `colltune inspect` reads",
        b"COLLPROF" => "a profile, which `colltune report` reads",
        b"COLLSUMM" => "a run summary",
        b"COLLRUNS" => "a pool of `colltune verify`",
        b"COLLPACK" => "part of a store; name the store's directory",
        b"COLLJOBS" => "a job's record; `colltune report` reads their directory",
        _ => return None,
    })
}

/// A file's first eight bytes, unless it is shorter or no plain file.
pub fn magic_of(path: &Path) -> Option<[u8; 8]> {
    let mut magic = [0; 8];
    (path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()).then_some(magic)
}

/// One kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    pub magic: [u8; 8],
    /// The version written, and the newest read.
    pub version: u32,
    /// What messages call it, such as "tuning file".
    pub name: &'static str,
}

impl Envelope {
    /// # Panics
    /// If `payload`'s `Serialize` fails, which a derived one never does.
    pub fn to_bytes(&self, payload: &impl Serialize) -> Vec<u8> {
        let mut bytes = [&self.magic[..], &self.version.to_le_bytes(), &[0; 8]].concat();
        rmp_serde::encode::write_named(&mut bytes, payload).expect("plain data always serialises into memory");
        let length = (bytes.len() - HEADER_BYTES) as u64;
        bytes[12..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub fn from_bytes<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Cause> {
        let (found, expected) = (bytes.len() as u64, self.declared_size(bytes)?);
        if found < expected {
            return Err(Cause::Cut { found, expected });
        }
        if found > expected {
            return Err(Cause::Damaged("it goes on past its declared end".into()));
        }
        let (body, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
        if crc32fast::hash(body).to_le_bytes() != checksum {
            return Err(Cause::Damaged("its checksum does not match".into()));
        }
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&body[HEADER_BYTES..]);
        decoder.set_max_depth(MAX_DEPTH);
        T::deserialize(&mut decoder).map_err(|error| Cause::Damaged(error.to_string().replace(char::is_control, " ")))
    }

    pub fn read<T: DeserializeOwned>(&self, path: impl AsRef<Path>) -> Result<T, FileError> {
        let path = path.as_ref();
        let read = || {
            let mut file = File::open(path)?;
            let mut bytes = self.read_frame(&mut file)?;
            // One byte more shows whether anything follows the end.
            file.take(1).read_to_end(&mut bytes)?;
            self.from_bytes(&bytes)
        };
        read().map_err(|cause: Cause| cause.at(path))
    }

    /// Reads the next of several frames in one file.
    pub(crate) fn read_next<T: DeserializeOwned>(&self, file: &mut File) -> Result<T, Cause> {
        self.from_bytes(&self.read_frame(file)?)
    }

    /// Passes over the next frame.
    pub(crate) fn skip(&self, file: &mut File) -> Result<(), Cause> {
        let (_, size) = self.read_header(file)?;
        Ok(file.seek_relative((size - HEADER_BYTES as u64) as i64)?)
    }

    /// Writes by [`write_atomically`].
    pub fn write(&self, path: impl AsRef<Path>, payload: &impl Serialize) -> Result<(), FileError> {
        let path = path.as_ref();
        let bytes = self.to_readable_bytes(payload).map_err(|cause| cause.at(path))?;
        write_atomically(path, &bytes).map_err(|error| Cause::Io(error).at(path))
    }

    /// Refuses what no reader would take.
    pub(crate) fn to_readable_bytes(self, payload: &impl Serialize) -> Result<Vec<u8>, Cause> {
        let bytes = self.to_bytes(payload);
        self.declared_size(&bytes).map(|_| bytes)
    }

    /// Reads the header first, so that a huge or endless foreign file is refused at once.
    fn read_frame(&self, file: &mut File) -> Result<Vec<u8>, Cause> {
        let (mut bytes, size) = self.read_header(file)?;
        let present = size.min(file.metadata()?.len());
        check_memory(present)?;
        bytes.reserve(present as usize);
        file.take(size - HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn read_header(&self, file: &mut File) -> Result<(Vec<u8>, u64), Cause> {
        let mut bytes = Vec::with_capacity(HEADER_BYTES);
        file.take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        self.declared_size(&bytes).map(|size| (bytes, size))
    }

    /// Checks the header and gives the size of the whole file.
    fn declared_size(&self, bytes: &[u8]) -> Result<u64, Cause> {
        const FRAME_BYTES: u64 = (HEADER_BYTES + CHECKSUM_BYTES) as u64;
        if bytes.is_empty() {
            return Err(Cause::Empty);
        }
        if bytes.iter().zip(&self.magic).any(|(found, expected)| found != expected) {
            let expected = self.name;
            return Err(
                kind_of(bytes).map_or(Cause::Foreign { expected }, |found| Cause::OtherKind { expected, found })
            );
        }
        let field = |at: usize| bytes.get(at..).unwrap_or_default();
        let (Some(&version), Some(&length)) = (field(8).first_chunk(), field(12).first_chunk()) else {
            return Err(Cause::Cut { found: bytes.len() as u64, expected: FRAME_BYTES });
        };
        match (u32::from_le_bytes(version), u64::from_le_bytes(length)) {
            (0, _) => Err(Cause::Damaged("its format version is 0".into())),
            (found, _) if found > self.version => Err(Cause::Newer { found, known: self.version }),
            (_, length) if length > MAX_PAYLOAD_BYTES => Err(Cause::TooLarge(length)),
            (_, length) => Ok(length + FRAME_BYTES),
        }
    }
}

/// A process cannot recover from a failed allocation, so a file that might cause one is not read.
fn check_memory(file_bytes: u64) -> Result<(), Cause> {
    /// Small cells take ten times their bytes in memory, and a job that tunes holds three copies.
    const EXPANSION: u64 = 32;
    /// Asking takes longer than reading a file of this size.
    const SMALL_BYTES: u64 = 64 << 10;
    let needed = file_bytes * EXPANSION;
    match (file_bytes > SMALL_BYTES).then(memory_left).flatten() {
        Some(left) if left < needed => Err(Cause::NoMemory { needed, left }),
        _ => Ok(()),
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
fn memory_left() -> Option<u64> {
    None
}
