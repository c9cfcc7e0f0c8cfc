//! Hands an open file to processes that cannot reach it through `/proc`, such as ranks in containers.
//!
//! The socket is abstract, so it leaves nothing behind. Any process can see its name, so the file goes only to one of
//! the same user that also knows a secret.

use super::signals::with_signals_blocked;
use crate::random::random_word;
use std::ffi::c_int;
use std::fs::File;
use std::io::{Error, ErrorKind, Read, Result};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::thread::{Builder, JoinHandle};

#[derive(Clone, Copy)]
pub struct HandoverKey {
    pub name: u64,
    pub secret: [u64; 2],
}

impl HandoverKey {
    pub fn random() -> Self {
        Self { name: random_word(), secret: [random_word(), random_word()] }
    }

    fn address(self) -> Result<SocketAddr> {
        SocketAddr::from_abstract_name(format!("colltune-{:016x}", self.name))
    }

    fn secret_bytes(self) -> [u8; 16] {
        (u128::from(self.secret[0]) << 64 | u128::from(self.secret[1])).to_le_bytes()
    }
}

/// Serves the file from a thread until it is dropped, since the caller is meanwhile inside MPI.
pub struct Handover {
    stop: UnixStream,
    thread: Option<JoinHandle<()>>,
}

impl Handover {
    pub fn start(file: &File, key: HandoverKey) -> Result<Self> {
        let (file, listener) = (file.try_clone()?, UnixListener::bind_addr(&key.address()?)?);
        let (stop, stopped) = UnixStream::pair()?;
        let serve = move || {
            while is_readable_before(&listener, &stopped) {
                // Closing the socket on an error tells those who wait, where going on could leave them waiting.
                let Ok((guest, _)) = listener.accept() else { return };
                let mut secret = [0; 16];
                if is_same_user(&guest)
                    && is_readable_before(&guest, &stopped)
                    && (&guest).read(&mut secret).is_ok()
                    && secret == key.secret_bytes()
                {
                    send_file(&guest, &file);
                }
            }
        };
        let thread = with_signals_blocked(|| Builder::new().name("colltune-share".into()).spawn(serve))?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        _ = self.stop.shutdown(Shutdown::Both);
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

pub fn fetch(key: HandoverKey) -> Result<File> {
    // A profiler's timer must not interrupt the exchange.
    with_signals_blocked(|| {
        let creator = UnixStream::connect_addr(&key.address()?)?;
        if !is_same_user(&creator) {
            return Err(Error::other("the ranks belong to different users"));
        }
        let secret = key.secret_bytes();
        // SAFETY: the length is the buffer's.
        if unsafe { libc::send(creator.as_raw_fd(), secret.as_ptr().cast(), secret.len(), libc::MSG_NOSIGNAL) } < 0 {
            return Err(Error::last_os_error());
        }
        receive_file(&creator)
    })
}

fn is_readable_before(socket: &impl AsRawFd, stopped: &UnixStream) -> bool {
    let mut watched =
        [socket.as_raw_fd(), stopped.as_raw_fd()].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the count is the array's.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } < 0 {
        if Error::last_os_error().kind() != ErrorKind::Interrupted {
            return false;
        }
    }
    watched[1].revents == 0
}

/// The kernel gives the peer's user as this process's namespace numbers it.
fn is_same_user(socket: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut len = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the length is the result's.
    unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut len) == 0
            && peer.uid == libc::geteuid()
    }
}

/// A control message that carries one descriptor.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptor: c_int,
}

impl Rights {
    const LEN: usize = size_of::<libc::cmsghdr>() + size_of::<c_int>();

    /// Gives `transfer` a message of one byte and these rights.
    fn in_message(descriptor: c_int, transfer: impl FnOnce(&mut libc::msghdr) -> isize) -> Result<Self> {
        // SAFETY: both are plain data.
        let (mut rights, mut message): (Self, libc::msghdr) = unsafe { std::mem::zeroed() };
        rights.header.cmsg_len = Self::LEN as _;
        rights.header.cmsg_level = libc::SOL_SOCKET;
        rights.header.cmsg_type = libc::SCM_RIGHTS;
        rights.descriptor = descriptor;
        let mut byte = 0_u8;
        let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        (message.msg_control, message.msg_controllen) = ((&raw mut rights).cast(), Self::LEN as _);
        if transfer(&mut message) < 0 { Err(Error::last_os_error()) } else { Ok(rights) }
    }
}

/// If this fails, the guest sees the socket close.
fn send_file(guest: &UnixStream, file: &File) {
    // SAFETY: the message and all that it points to are valid during the call.
    let send = |message: &mut _| unsafe { libc::sendmsg(guest.as_raw_fd(), message, libc::MSG_NOSIGNAL) };
    _ = Rights::in_message(file.as_raw_fd(), send);
}

fn receive_file(creator: &UnixStream) -> Result<File> {
    // SAFETY: as for sending.
    let receive = |message: &mut _| unsafe { libc::recvmsg(creator.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) };
    let rights = Rights::in_message(-1, receive)?;
    if rights.header.cmsg_type != libc::SCM_RIGHTS || rights.descriptor < 0 {
        return Err(Error::other("its creator refused"));
    }
    // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(rights.descriptor) })
}
