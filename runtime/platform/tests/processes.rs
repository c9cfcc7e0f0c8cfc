//! Shared memory, wake-ups and single copies between real processes. The second process is this test program again.
#![allow(unsafe_code)]

use colltune_platform::{Extent, Futex, Invitation, Mapping, ProcessId, SharedMemory, pull, push};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const LEN: usize = 1 << 16;
const GUEST: &str = "PLATFORM_TEST_INVITATION";
/// Words of the shared memory.
const FUTEX: usize = 0;
const CREATOR: usize = 1;
const ADDRESS: usize = 2;
const PULLED: usize = 3;
const MAY_READ: usize = 4;

static OFFERED: u64 = 42;

fn words(mapping: &Mapping) -> &[AtomicU64] {
    // SAFETY: the mapping is aligned, and is accessed only atomically.
    unsafe { std::slice::from_raw_parts(mapping.as_ptr().cast(), mapping.size() / 8) }
}

fn extent_of<T>(value: *const T) -> Extent {
    Extent { address: value as usize, len: size_of::<T>() }
}

/// Opens the memory, copies from the creator if it can, and wakes it.
#[test]
#[ignore = "the other tests run it as their second process"]
fn guest() {
    let invitation: Vec<u64> = std::env::var(GUEST).unwrap().split(' ').map(|word| word.parse().unwrap()).collect();
    let mapping = SharedMemory::open(invitation.try_into().unwrap()).unwrap().map().unwrap();
    let (words, mut pulled) = (words(&mapping), 0_u64);
    let offered = Extent { address: words[ADDRESS].load(SeqCst) as usize, len: 8 };
    // SAFETY: the local extent is the variable.
    unsafe { pull(ProcessId(words[CREATOR].load(SeqCst)), &[offered], &[extent_of(&raw mut pulled)]) };
    words[PULLED].store(pulled, SeqCst);
    // Linux lets a process open this file on the same terms as it lets it copy, which Yama may forbid.
    let memory_file = format!("/proc/{}/mem", words[CREATOR].load(SeqCst) as u32);
    words[MAY_READ].store((cfg!(windows) || std::fs::File::open(memory_file).is_ok()).into(), SeqCst);
    Futex::new(&words[FUTEX]).wake();
}

fn run_guest(prefix: &[&str], invitation: Invitation) -> Output {
    let program = std::env::current_exe().unwrap();
    let line = [prefix, &[program.to_str().unwrap(), "--ignored", "--exact", "guest"]].concat();
    let invitation = invitation.map(|word| word.to_string()).join(" ");
    Command::new(line[0]).args(&line[1..]).env(GUEST, invitation).output().unwrap()
}

/// Gives what the guest pulled out of this process, and what the system's permissions would have let it.
fn share_with_guest(prefix: &[&str]) -> (u64, u64) {
    let (memory, invitation) = SharedMemory::create(LEN).unwrap();
    memory.reserve(0..LEN).unwrap();
    let mapping = memory.map().unwrap();
    mapping.populate(0..LEN);
    let words = words(&mapping);
    words[CREATOR].store(ProcessId::current().0, SeqCst);
    words[ADDRESS].store(&raw const OFFERED as u64, SeqCst);
    let futex = Futex::new(&words[FUTEX]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while futex.count() == 0 {
                futex.sleep(0, None);
            }
        });
        let guest = run_guest(prefix, invitation);
        if !guest.status.success() {
            futex.wake();
            panic!("{guest:?}");
        }
    });
    (words[PULLED].load(SeqCst), words[MAY_READ].load(SeqCst) * OFFERED)
}

#[test]
fn another_process_shares_the_memory_and_wakes_a_sleeper() {
    let (pulled, permitted) = share_with_guest(&[]);
    assert_eq!(pulled, permitted);
}

#[test]
fn an_invitation_to_nothing_or_to_closed_memory_fails() {
    assert!(SharedMemory::open(Invitation::default()).is_err());
    let (memory, invitation) = SharedMemory::create(LEN).unwrap();
    drop(memory);
    // On Windows, the handle may by now be another test's.
    assert!(SharedMemory::open(invitation).is_err() || cfg!(windows));
}

#[cfg(target_os = "linux")]
mod containers {
    use super::*;

    const USER_NAMESPACE: [&str; 3] = ["unshare", "--user", "--map-root-user"];

    #[test]
    fn memory_is_shared_across_user_namespaces() {
        let (pulled, permitted) = share_with_guest(&USER_NAMESPACE);
        assert_eq!(pulled, permitted);
    }

    #[test]
    fn memory_is_shared_across_pid_namespaces_but_nothing_is_copied() {
        assert_eq!(share_with_guest(&[&USER_NAMESPACE[..], &["--pid", "--fork"]].concat()).0, 0);
    }

    #[test]
    fn a_guest_without_the_secret_is_refused() {
        let (_memory, mut invitation) = SharedMemory::create(LEN).unwrap();
        invitation[7] ^= 1;
        let guest = run_guest(&USER_NAMESPACE, invitation);
        assert!(String::from_utf8_lossy(&guest.stdout).contains("its creator refused"), "{guest:?}");
    }
}

#[test]
fn long_lists_that_are_cut_differently_are_copied_whole() {
    let source: Vec<u8> = (0..30_000_u32).map(|index| (index % 251) as u8).collect();
    let every_other = |start: usize, len: usize| -> Vec<Extent> {
        (0..15_000 / len).map(|index| Extent { address: start + 2 * len * index, len }).collect()
    };
    let taken = |bytes: &[u8], len: usize| -> Vec<u8> { bytes.chunks(len).step_by(2).flatten().copied().collect() };
    let (mut pulled, mut pushed) = (vec![0; 30_000], vec![0; 30_000]);
    let from = every_other(source.as_ptr() as usize, 3);
    // SAFETY: the extents lie in the vectors.
    unsafe {
        assert!(pull(ProcessId::current(), &from, &every_other(pulled.as_mut_ptr() as usize, 5)));
        assert!(push(ProcessId::current(), &every_other(pushed.as_mut_ptr() as usize, 5), &from));
        assert!(!pull(ProcessId::current(), &from, &[]));
    }
    assert_eq!(taken(&pulled, 5), taken(&source, 3));
    assert_eq!(pushed, pulled);
}
