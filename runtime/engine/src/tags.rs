//! The tags of colltune's messages through the host.
//!
//! All of them travel on one communicator, so each stream needs tags of its own. A rank picks those that it listens to by
//! itself. The first time that it expects a message from a peer, it *greets* the peer with the stream's key and the tag.
//! So there is nothing for the ranks to agree on, and a rank hears only of the peers that it sends to.

use crate::key::Key;
use colltune_host::{Note, Outside, RESERVED_TAGS};
use colltune_platform::BiasedLock;
use rustc_hash::{FxHashMap, FxHashSet};

const GREETING_TAG: i32 = RESERVED_TAGS.start;

#[derive(Default)]
struct Greetings {
    /// By world rank: the receive of its next greeting, while some stream waits for one.
    awaited: FxHashMap<u32, Note>,
    /// By world rank and key: tags that no stream has asked for yet.
    heard: FxHashMap<(u32, u64), i32>,
}

#[derive(Default)]
struct Supply {
    free: Vec<i32>,
    next: i32,
}

/// One for the process.
#[derive(Default)]
pub struct TagBook {
    greetings: BiasedLock<Greetings>,
    supply: BiasedLock<Supply>,
}

impl TagBook {
    /// The first of two tags: one for data, and one for acknowledgements.
    fn take_tags(&self) -> i32 {
        let mut supply = self.supply.lock();
        if let Some(tag) = supply.free.pop() {
            return tag;
        }
        if supply.next == RESERVED_TAGS.start {
            supply.next = RESERVED_TAGS.end;
        }
        supply.next += 2;
        supply.next - 2
    }

    fn look_for_greeting(&self, outside: &'static dyn Outside, peer: u32, key: Key) -> Option<i32> {
        // A test may come back here through the host's progress engine.
        let mut greetings = self.greetings.try_lock()?;
        loop {
            if let Some(tag) = greetings.heard.remove(&(peer, key.word())) {
                return Some(tag);
            }
            let note = greetings.awaited.entry(peer).or_insert_with(|| Note::receive(outside, peer, GREETING_TAG));
            let [its_key, tag] = note.poll()?;
            greetings.awaited.remove(&peer);
            greetings.heard.insert((peer, its_key), tag as i32);
        }
    }
}

/// One for each stream. Peers are world ranks.
pub struct Tags {
    key: Key,
    own: Option<i32>,
    of_peers: FxHashMap<u32, i32>,
    greeted: FxHashSet<u32>,
    unsent_greetings: Vec<Note>,
}

impl Tags {
    pub fn new(key: Key) -> Self {
        let (of_peers, greeted, unsent_greetings) = Default::default();
        Self { key, own: None, of_peers, greeted, unsent_greetings }
    }

    /// The tag with which `peer` is to send data to this rank.
    pub fn tag_for_receive(&mut self, book: &TagBook, outside: &'static dyn Outside, peer: u32) -> i32 {
        let tag = *self.own.get_or_insert_with(|| book.take_tags());
        if self.greeted.insert(peer) {
            self.unsent_greetings.push(Note::send(outside, peer, GREETING_TAG, [self.key.word(), tag as u64]));
        }
        tag
    }

    pub fn for_acknowledgements(&mut self, book: &TagBook) -> i32 {
        *self.own.get_or_insert_with(|| book.take_tags()) + 1
    }

    /// `None` until the peer's greeting is here. Only a caller that `may_test` looks for it.
    pub fn tag_for_send(
        &mut self,
        book: &TagBook,
        outside: &'static dyn Outside,
        peer: u32,
        may_test: bool,
    ) -> Option<i32> {
        if let Some(&tag) = self.of_peers.get(&peer) {
            return Some(tag);
        }
        if !may_test {
            return None;
        }
        let tag = book.look_for_greeting(outside, peer, self.key)?;
        self.of_peers.insert(peer, tag);
        Some(tag)
    }

    #[inline]
    pub fn are_greetings_sent(&mut self, may_test: bool) -> bool {
        if may_test && !self.unsent_greetings.is_empty() {
            self.unsent_greetings.retain_mut(|greeting| greeting.poll().is_none());
        }
        self.unsent_greetings.is_empty()
    }

    /// For a stream that has had all its messages.
    pub fn give_back(&mut self, book: &TagBook) {
        if let Some(tag) = self.own.take() {
            book.supply.lock().free.push(tag);
        }
    }
}
