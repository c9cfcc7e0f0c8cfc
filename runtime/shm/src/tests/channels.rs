//! Single behaviours of a channel, step by step.

use super::fixtures::{LaidBuffer, SendKept, UNTOUCHED, channels, contents, nodes, plain, poll, sum_of_bytes};
use crate::{Channel, Delivery, Incoming, Mismatch, Outgoing, Progress, Route, Sink, Span, SpanSink};

fn send_byte(channel: &mut Channel, readers: &[u32], byte: u8) -> bool {
    channel.send_whole(readers, Span::of_bytes(&mut [byte]))
}

fn receive_byte(channel: &mut Channel, writer: u32) -> Option<u8> {
    let mut byte = [0];
    if channel.receive_whole(writer, plain(&mut byte), 1) == Delivery::Done { Some(byte[0]) } else { None }
}

#[test]
fn a_longer_message_or_another_label_is_reported_and_writes_nothing() {
    let routes = [Route::Ring(2048), Route::SingleCopy(1 << 20), Route::Elsewhere];
    for (len, room, label) in
        [(9, 8, 0), (200, 8, 0), (300, 200, 0), (50_000, 49_999, 0), (8, 8, 5), (50_000, 50_000, 5)]
    {
        for route in routes {
            let mut ends = channels(nodes(2), 1);
            let (mut data, mut into) = (contents(1, len), vec![UNTOUCHED; room]);
            ends[0].set_label(label);
            ends[0].send_kept(&mut Outgoing::default(), &[1], Span::of_bytes(&mut data).into(), route, true);
            assert_eq!(ends[1].receive_whole(0, plain(&mut into), 1), Delivery::InPieces);
            let outcome = poll(&mut ends[1], &mut Incoming::default(), 0, plain(&mut into).into());
            assert_eq!(outcome, Err(Mismatch { len, label }));
            assert_eq!(into, vec![UNTOUCHED; room]);
        }
    }
}

#[test]
fn a_calls_first_message_is_noted_and_a_stale_one_does_no_harm() {
    let mut ends = channels(nodes(3), 1);
    assert!(send_byte(&mut ends[1], &[0], 1));
    assert!(send_byte(&mut ends[0], &[2], 2));
    let first = ends[0].first_message().unwrap();
    assert_eq!(receive_byte(&mut ends[0], 1), Some(1));
    assert_eq!(ends[0].first_message(), Some(first));

    assert_eq!(receive_byte(&mut ends[2], 0), Some(2));
    ends[0].give_up_idle_mailboxes();
    ends[0].set_label(0);
    assert_eq!(ends[0].first_message(), None);
    ends[0].prefetch(first);
    assert!(send_byte(&mut ends[0], &[2], 3));
    assert_eq!(receive_byte(&mut ends[2], 0), Some(3));
}

#[test]
fn a_reader_that_was_away_takes_nothing_from_the_next_user_of_its_mailbox() {
    let nodes = nodes(6);
    for (key, readers) in [(1, &[1][..]), (3, &[1, 2, 3, 4, 5])] {
        let (mut first, mut second) = (channels(nodes, key), channels(nodes, key + 1));
        for byte in 0..200 {
            let (busy, idle) = if byte % 2 == 0 { (&mut first, &mut second) } else { (&mut second, &mut first) };
            assert!(send_byte(&mut busy[0], readers, byte));
            for &reader in readers {
                assert_eq!(receive_byte(&mut idle[reader as usize], 0), None);
                assert_eq!(receive_byte(&mut busy[reader as usize], 0), Some(byte));
            }
            busy[0].give_up_idle_mailboxes();
        }
    }
}

#[test]
fn a_channel_without_a_mailbox_overflows_until_an_idle_channel_gives_way_or_is_dropped() {
    let nodes = nodes(256);
    let (mailboxes, has_mailbox) =
        (nodes[0].geometry.mailboxes, |key| nodes[0].pair_directory(0, 1).find(key, |_| true).is_some());
    let pair = |key| [0, 1].map(|rank| Channel::new(&nodes[rank], key, [0, 1].into(), rank));
    let (mut holders, mut second, mut third) = (Vec::from_iter((1..=mailboxes as u64).map(pair)), pair(102), pair(103));
    for [writer, _] in &mut holders {
        assert!(send_byte(writer, &[1], 7) && !nodes[0].take_shortage(0));
    }
    holders[0][0].give_up_idle_mailboxes();
    assert!(send_byte(&mut second[0], &[1], 8) && !has_mailbox(102), "an unread message keeps its mailbox");
    assert!(!nodes[0].take_shortage(mailboxes) && nodes[0].take_shortage(0) && !nodes[0].take_shortage(0));
    assert_eq!(receive_byte(&mut holders[0][1], 0), Some(7));
    holders[0][0].give_up_idle_mailboxes();
    assert!(send_byte(&mut second[0], &[1], 9) && has_mailbox(102));

    let [writer, mut reader] = holders.swap_remove(1);
    drop(writer);
    assert!(send_byte(&mut third[0], &[1], 10) && !has_mailbox(103), "so does that of a dropped channel");
    assert_eq!(receive_byte(&mut reader, 0), Some(7));
    assert!(send_byte(&mut third[0], &[1], 11) && has_mailbox(103));
    assert!(std::iter::from_fn(|| receive_byte(&mut third[1], 0)).eq([10, 11]));
    assert!(std::iter::from_fn(|| receive_byte(&mut second[1], 0)).eq([8, 9]));
}

#[test]
fn a_writer_of_short_messages_leaves_however_far_behind_its_readers_are() {
    for (ranks, len, messages) in [(2, 8, 5000), (2, 64 << 10, 20), (4, 3000, 300), (7, 100, 600), (256, 300, 3)] {
        let nodes = nodes(ranks);
        let (mut ends, readers) = (channels(nodes, 1), Vec::from_iter(1..ranks as u32));
        for seed in 0..messages {
            let (mut data, mut state) = (contents(seed, len), Outgoing::default());
            let data = Span::of_bytes(&mut data).into();
            let is_done = |_| {
                ends[0].ask_for_room();
                nodes.iter().for_each(|node| node.make_room_for_writers());
                ends[0].send_kept(&mut state, &readers, data, Route::SingleCopy(1 << 20), true) == Progress::Done
            };
            assert!((0..1000).any(is_done), "message {seed} of {len} bytes waits on {ranks} ranks");
        }
        for (end, seed) in (1..ranks).flat_map(|end| (0..messages).map(move |seed| (end, seed))) {
            let mut into = vec![0; len];
            assert_eq!(poll(&mut ends[end], &mut Incoming::default(), 0, plain(&mut into).into()), Ok(Progress::Done));
            assert!(into == contents(seed, len));
        }
    }
}

#[test]
fn a_root_of_256_ranks_runs_128_broadcasts_ahead_and_takes_no_mailbox_of_a_pair() {
    let nodes = nodes(256);
    let (mut ends, readers) = (channels(nodes, 1), Vec::from_iter(1..256));
    for _ in 0..3 {
        assert_eq!((0..=255).take_while(|&byte| send_byte(&mut ends[0], &readers, byte)).count(), 128);
        for (rank, end) in ends.iter_mut().enumerate().skip(1) {
            assert!(nodes[0].pair_directory(0, rank).find(1, |_| true).is_none());
            assert!(std::iter::from_fn(|| receive_byte(end, 0)).eq(0..128));
        }
    }
}

#[test]
fn single_copies_to_several_readers_end_in_any_order() {
    let mut ends = channels(nodes(4), 1);
    let (mut data, mut sends) = (contents(1, 100_000), [Outgoing::default(); 2]);
    let readers = [&[1, 2][..], &[3]];
    let mut send = |ends: &mut [Channel], sends: &mut [Outgoing], index: usize| {
        let data = Span::of_bytes(&mut data).into();
        ends[0].send_kept(&mut sends[index], readers[index], data, Route::SingleCopy(1 << 20), true)
    };
    for index in 0..2 {
        assert_eq!(send(&mut ends, &mut sends, index), Progress::Moved);
        assert!(sends[index].is_lent());
    }
    // Each reader only offers its buffer, so the writer must serve it while those before it have not come.
    for (reader, index, outcome) in [(3, 1, Progress::Done), (2, 0, Progress::Moved), (1, 0, Progress::Done)] {
        let (mut into, mut state) = (vec![0; 100_000], Incoming::default());
        let sink = plain(&mut into).into();
        // SAFETY: `into` lives until the message is done.
        while unsafe { ends[reader].receive(&mut state, 0, &sink, 100_000, false) } != Ok(Progress::Done) {
            assert_eq!(send(&mut ends, &mut sends, index), Progress::Moved);
        }
        assert_eq!(send(&mut ends, &mut sends, index), outcome);
        assert!(into == contents(1, 100_000));
    }
}

#[test]
fn a_writer_pushes_pieces_ahead_of_a_reduction_and_a_failure_midway_loses_none() {
    const LEN: usize = 1 << 20;
    for fails_after in [None, Some(2), Some(5)] {
        let nodes = nodes(2);
        let mut ends = channels(nodes, 1);
        let (mut data, mut sum) = (contents(1, LEN), vec![1; LEN]);
        let (lent, into) = (Span::of_bytes(&mut data).into(), Span::of_bytes(&mut sum));
        let sink = SpanSink { into, reduction: Some((sum_of_bytes(), into)), incoming_is_left: true }.into();
        let (mut outgoing, mut incoming, mut polls) = (Outgoing::default(), Incoming::default(), 0);
        let mut send = |end: &mut Channel| end.send_kept(&mut outgoing, &[1], lent, Route::SingleCopy(LEN), true);
        send(&mut ends[0]);
        while poll(&mut ends[1], &mut incoming, 0, sink) != Ok(Progress::Done) {
            polls += 1;
            if fails_after == Some(polls) {
                nodes.iter().for_each(|node| node.forbid_copies());
            }
            while send(&mut ends[0]) == Progress::Moved {}
        }
        // Alone, the reader would pull at one poll and reduce at the next.
        assert!(fails_after.is_some() || polls == 8, "{polls} polls for 8 pieces");
        assert_eq!(send(&mut ends[0]), Progress::Done);
        assert!(sum.iter().zip(&data).all(|(sum, byte)| *sum == byte.wrapping_add(1)));
    }
}

#[test]
fn long_runs_are_copied_once_and_short_ones_go_through_the_ring() {
    for (writers_run, readers_run, is_lent) in
        [(Some(2000), None, true), (None, Some(2000), true), (Some(2000), Some(3000), true), (Some(16), None, false)]
    {
        let mut ends = channels(nodes(2), 1);
        let mut from = LaidBuffer::new(&contents(1, 600_000), writers_run);
        let mut into = LaidBuffer::new(&[0; 600_000], readers_run);
        let (mut outgoing, mut incoming) = (Outgoing::default(), Incoming::default());
        let sink = Sink { into: into.data(), reduction: None, incoming_is_left: false };
        while poll(&mut ends[1], &mut incoming, 0, sink) != Ok(Progress::Done) {
            ends[0].send_kept(&mut outgoing, &[1], from.data(), Route::SingleCopy(1 << 20), true);
        }
        assert_eq!(outgoing.is_lent(), is_lent);
        assert!(into.bytes == LaidBuffer::new(&contents(1, 600_000), readers_run).bytes);
    }
}
