//! Sorts tuning's messages. They share one tag, so threads in different communicators may get each other's.

use crate::locks::lock;
use colltune_host::{Letter, Outside, RESERVED_TAGS};
use serde::{Serialize, de::DeserializeOwned};
use std::sync::Mutex;

const TAG: i32 = RESERVED_TAGS.start + 1;
/// More than the most reports of a round can take.
const ROOM: usize = 32 << 10;

#[derive(Default)]
struct Letters {
    /// With the world rank that each is for.
    posted: Vec<(u32, Letter)>,
    arrived: Vec<(u32, Vec<u8>)>,
}

/// One for the process. A message is known by its sender's world rank and a label.
#[derive(Default)]
pub struct Mail(Mutex<Letters>);

impl Mail {
    pub fn send(outside: &'static dyn Outside, to: u32, label: u64, message: &impl Serialize) -> Letter {
        let mut bytes = label.to_le_bytes().to_vec();
        rmp_serde::encode::write(&mut bytes, message).expect("messages are plain data");
        Letter::send(outside, to, TAG, bytes)
    }

    /// Comes once before each message is collected.
    pub fn expect(&self, outside: &'static dyn Outside, from: u32) {
        let letter = Letter::receive(outside, from, TAG, ROOM);
        lock(&self.0).posted.push((from, letter));
    }

    pub fn collect<T: DeserializeOwned>(&self, from: u32, label: u64) -> Option<T> {
        // The lock is not held over the host's test, which may call the application back.
        let posted: Vec<_> = lock(&self.0).posted.extract_if(.., |(peer, _)| *peer == from).collect();
        for (peer, mut letter) in posted {
            match letter.poll() {
                Some(bytes) => lock(&self.0).arrived.push((peer, bytes.to_vec())),
                None => lock(&self.0).posted.push((peer, letter)),
            }
        }
        let (arrived, label) = (&mut lock(&self.0).arrived, label.to_le_bytes());
        let at = arrived.iter().position(|(peer, bytes)| *peer == from && bytes.starts_with(&label))?;
        Some(rmp_serde::from_slice(&arrived.remove(at).1[label.len()..]).expect("all ranks run the same build"))
    }
}
