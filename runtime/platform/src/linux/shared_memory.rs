//! Memory that the processes of a node share: a `memfd`, which has no name and dies with its last user.

use super::handover::{self, Handover, HandoverKey};
use super::mapping::Mapping;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

/// What another process of the same user needs to open the memory. All zeros invite to nothing.
pub type Invitation = [u64; 8];

/// Shared memory that is open, but not mapped. It is private to the user.
///
/// One process creates it and sends the [`Invitation`] to the others, which open it. The creator keeps its own until
/// all have done so. Then each reserves its part and maps the whole. A [`Mapping`] outlives this value.
pub struct SharedMemory {
    file: File,
    len: usize,
    _handover: Option<Handover>,
}

impl SharedMemory {
    pub fn create(len: usize) -> Result<(Self, Invitation)> {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the result.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        if limit.rlim_cur < len as u64 {
            // Going on would raise SIGXFSZ.
            return Err(Error::other("the limit on file size (ulimit -f) is too low"));
        }
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::syscall(libc::SYS_memfd_create, c"colltune".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor as i32) };
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.set_len(len as u64)?;
        let (device, inode) = identity(&file.metadata()?);

        // Where sockets are forbidden, the way through /proc may still be open.
        let key = HandoverKey::random();
        let handover = Handover::start(&file, key).ok();
        let (process, [first, second]) = (std::process::id().into(), key.secret);
        let invitation = [len as u64, process, descriptor as u64, device, inode, key.name, first, second];
        Ok((Self { file, len, _handover: handover }, invitation))
    }

    pub fn open(invitation: Invitation) -> Result<Self> {
        let [len, process, descriptor, device, inode, name, secret @ ..] = invitation;
        if len == 0 {
            return Err(Error::other("the node's first rank could not create it"));
        }
        // The first way is closed across user and PID namespaces, and the second across network namespaces.
        let file = match open_by_path(&format!("/proc/{process}/fd/{descriptor}"), (device, inode)) {
            Ok(file) => file,
            Err(by_path) => handover::fetch(HandoverKey { name, secret }).map_err(|by_socket| {
                Error::other(format!("it is not reached through /proc ({by_path}) or a socket ({by_socket})"))
            })?,
        };
        Ok(Self { file, len: len as usize, _handover: None })
    }

    /// Makes sure that touching the range cannot fail, and places it on this thread's NUMA domain.
    pub fn reserve(&self, range: Range<usize>) -> Result<()> {
        assert!(range.end <= self.len);
        // SAFETY: it takes no pointers.
        while unsafe { libc::fallocate(self.file.as_raw_fd(), 0, range.start as i64, range.len() as i64) } != 0 {
            let error = Error::last_os_error();
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn map(&self) -> Result<Mapping> {
        Mapping::of_file(self.file.as_fd(), self.len)
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

fn open_by_path(path: &str, expected: (u64, u64)) -> Result<File> {
    // In another PID namespace the path names some other file, which must not even be opened.
    if identity(&fs::metadata(path)?) != expected {
        return Err(Error::other("the ranks are in different PID namespaces"));
    }
    OpenOptions::new().read(true).write(true).open(path)
}
