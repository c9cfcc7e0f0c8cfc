//! The tags of colltune's messages through the host.
//!
//! All of them travel on one communicator, so each stream needs tags of its own. A rank picks those that it sends with by
//! itself. Just ahead of a stream's first message to a peer, it *greets* the peer with the stream's key and the tag. So
//! there is nothing for the ranks to agree on, and only a receiver ever waits. The world's tags are known to all.

use crate::key::{Branch, Key};
use colltune_host::{Note, Outside, RESERVED_TAGS};
use colltune_platform::BiasedLock;
use rustc_hash::{FxHashMap, FxHashSet};

const GREETING_TAG: i32 = RESERVED_TAGS.start;
/// Each stream has two: an even one for data, and the next for the acknowledgements that it gets.
const TAGS_PER_STREAM: i32 = 2;
/// Those below are for the world's two lanes.
const FIRST_FREE_TAG: i32 = 2 * TAGS_PER_STREAM;

#[derive(Default)]
struct Greetings {
    /// By world rank: the receive of its next greeting, while some stream waits for one.
    awaited: FxHashMap<u32, Note>,
    /// By world rank and key: tags that no stream has asked for yet.
    heard: FxHashMap<(u32, u64), i32>,
}

/// A stream may be gone while its last messages are still unread, so tags are handed out in a circle: one comes again only
/// after all that the host has.
#[derive(Default)]
struct Supply {
    in_use: FxHashSet<i32>,
    latest: i32,
}

impl Supply {
    fn take(&mut self, largest: i32) -> i32 {
        let (count, first) = (largest / TAGS_PER_STREAM, self.latest / TAGS_PER_STREAM);
        let mut circle = (first + 1..count).chain(0..=first).map(|nth| nth * TAGS_PER_STREAM);
        let is_free = |tag: &i32| *tag >= FIRST_FREE_TAG && !RESERVED_TAGS.contains(tag) && self.in_use.insert(*tag);
        self.latest = circle.find(is_free).expect("the host has two tags for each communicator and request");
        self.latest
    }
}

/// One for the process.
#[derive(Default)]
pub struct TagBook {
    greetings: BiasedLock<Greetings>,
    supply: BiasedLock<Supply>,
}

impl TagBook {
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
    /// That of all ranks, which needs no greeting.
    common: Option<i32>,
    own: Option<i32>,
    of_peers: FxHashMap<u32, i32>,
    greeted: FxHashSet<u32>,
}

impl Tags {
    pub fn new(key: Key) -> Self {
        let lane = [Key::WORLD, Key::WORLD.branch(Branch::Nonblocking)].iter().position(|&known| known == key);
        let (common, (own, of_peers, greeted)) = (lane.map(|lane| lane as i32 * TAGS_PER_STREAM), Default::default());
        Self { key, common, own, of_peers, greeted }
    }

    /// The tag for data to `peer`, and the greeting if one had to be sent.
    pub fn tag_for_send(&mut self, book: &TagBook, outside: &'static dyn Outside, peer: u32) -> (i32, Option<Note>) {
        if let Some(tag) = self.common {
            return (tag, None);
        }
        let tag = *self.own.get_or_insert_with(|| book.supply.lock().take(outside.largest_tag()));
        (tag, self.greeted.insert(peer).then(|| Note::send(outside, peer, GREETING_TAG, [self.key.word(), tag as u64])))
    }

    /// `None` until the peer's greeting is here. Only a caller that `may_test` looks for it.
    pub fn tag_for_receive(
        &mut self,
        book: &TagBook,
        outside: &'static dyn Outside,
        peer: u32,
        may_test: bool,
    ) -> Option<i32> {
        let known = self.common.or_else(|| self.of_peers.get(&peer).copied());
        if known.is_some() || !may_test {
            return known;
        }
        let tag = book.look_for_greeting(outside, peer, self.key)?;
        self.of_peers.insert(peer, tag);
        Some(tag)
    }

    /// For a stream that has sent all its messages.
    pub fn give_back(&mut self, book: &TagBook) {
        if let Some(tag) = self.own.take() {
            book.supply.lock().in_use.remove(&tag);
        }
    }
}

/// The tag with which the readers of one-sided messages answer the data that has this one.
pub fn acknowledgement_tag(data_tag: i32) -> i32 {
    data_tag + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_comes_again_only_after_all_others_and_never_while_it_is_in_use() {
        let (mut supply, largest) = (Supply::default(), RESERVED_TAGS.end + 5);
        let kept = supply.take(largest);
        let mut take_and_give_back = || {
            let tag = supply.take(largest);
            supply.in_use.remove(&tag);
            tag
        };
        let lap = (kept + 2..RESERVED_TAGS.start).chain(RESERVED_TAGS.end..RESERVED_TAGS.end + 4).step_by(2);
        assert!(lap.clone().chain(lap).all(|tag| take_and_give_back() == tag));
    }
}
