//! Counts the cache lines that move between cores in a call of 8 bytes on one large node.
//!
//! The counts follow the protocol of `colltune-shm`. A line moves once to the core that writes it and once to each that
//! reads it. Acknowledgements are read only now and then, and count with their average share.

use crate::{cases, paths};
use colltune_algorithms::{Capabilities, Place, Preset, Schedule, Step, Topology, Transport, candidates, presets_for};
use colltune_tunefmt::Kind;
use std::fmt::Write;

const RANK_COUNTS: [u32; 3] = [64, 128, 256];
const BYTES: u64 = 8;
const LINE_BYTES: u64 = 64;
/// A short message lies in the mailbox itself, with this much of it in each line.
const MAILBOX_LINE_BYTES: u64 = 56;
const LONGEST_IN_MAILBOX: u64 = 4 * MAILBOX_LINE_BYTES;
/// From this many readers on, all read the same lines.
const MULTICAST_READERS: usize = 5;
/// The mailbox lines that a writer fills for each time that it reads a reader's acknowledgement.
const PAIR_CREDIT: f64 = 6.0;
const MULTICAST_CREDIT: f64 = 64.0;

#[derive(Debug)]
struct Counts {
    path_transfers: f64,
    path_messages: f64,
    /// The write and the reads of the busiest line.
    most_on_one_line: usize,
}

/// Two sockets, NUMA domains of 32 ranks and caches of 8.
fn typical_node(ranks: u32) -> Topology {
    let place = |rank| Place { node: 0, socket: 2 * rank / ranks, numa: rank / 32, cache: rank / 8 };
    Topology::new((0..ranks).map(place).collect())
}

/// The lines of a message in its mailbox, and those in the writer's ring.
fn lines(bytes: u64, chunk: u64) -> (f64, f64) {
    match bytes <= LONGEST_IN_MAILBOX {
        true => (bytes.div_ceil(MAILBOX_LINE_BYTES).max(1) as f64, 0.0),
        false => (bytes.div_ceil(chunk) as f64, bytes.div_ceil(LINE_BYTES) as f64),
    }
}

/// What a step costs its rank in line transfers.
fn transfers(step: &Step, chunk: u64) -> f64 {
    let readers = step.readers().len();
    let (mailbox, ring) = lines(step.writes().or(step.reads().next()).map_or(0, |region| region.len), chunk);
    match readers {
        0 if step.source().is_none() => 0.0,
        0 => ring + mailbox * (1.0 + 1.0 / PAIR_CREDIT),
        1..MULTICAST_READERS => ring + readers as f64 * mailbox * (1.0 + 1.0 / PAIR_CREDIT),
        _ => ring + mailbox * (1.0 + readers as f64 / MULTICAST_CREDIT),
    }
}

fn longest_path(steps: &[Vec<Step>], cost: impl Fn(&Step) -> f64) -> f64 {
    let mut clocks = vec![0.0_f64; steps.len()];
    paths::walk(steps, |rank, step, in_flight| {
        let clock = &mut clocks[rank as usize];
        if let Some(from) = step.source() {
            let Some(sent) = in_flight.receive(from, rank) else { return false };
            *clock = clock.max(sent);
        }
        *clock += cost(step);
        for &reader in step.readers() {
            in_flight.send(rank, reader, *clock);
        }
        true
    });
    clocks.into_iter().fold(0.0, f64::max)
}

fn count(preset: &Preset, topology: &Topology) -> Counts {
    // At this size a single-copy preset goes through the mailboxes too.
    let chunk = match preset.transport {
        Transport::Shared { chunk } | Transport::SingleCopy { chunk } => chunk.into(),
        _ => u64::MAX,
    };
    let schedule_of = cases::scheduler(preset, topology, BYTES);
    let steps: Vec<Vec<Step>> = (0..topology.ranks()).map(schedule_of).map(|Schedule { steps, .. }| steps).collect();
    let most_readers = steps.iter().flatten().map(|step| step.readers().len()).max().unwrap_or(0);
    Counts {
        path_transfers: longest_path(&steps, |step| transfers(step, chunk)),
        path_messages: longest_path(&steps, |step| f64::from(step.source().is_some() || !step.readers().is_empty())),
        most_on_one_line: 1 + if most_readers >= MULTICAST_READERS { most_readers } else { 1 },
    }
}

fn kinds() -> impl Iterator<Item = Kind> {
    Kind::ALL.into_iter().filter(|kind| !kind.has_mixed_sizes())
}

fn raced(kind: Kind, topology: &Topology, bytes: u64) -> Vec<&'static Preset> {
    let chosen = candidates(kind, topology, cases::cell_size(kind, topology.ranks(), bytes), &Capabilities::ALL);
    chosen.iter().map(|candidate| candidate.preset).collect()
}

pub fn csv() -> String {
    let mut text = String::from("collective,preset,ranks,candidate,path_transfers,path_messages,most_on_one_line\n");
    let topologies = RANK_COUNTS.map(typical_node);
    for kind in kinds() {
        let is_within_a_node = |preset: &&Preset| preset.name.starts_with("shm-") || preset.name.starts_with("cma-");
        for preset in presets_for(kind).iter().filter(is_within_a_node) {
            for topology in &topologies {
                let Counts { path_transfers, path_messages, most_on_one_line } = count(preset, topology);
                let (ranks, is_raced) = (topology.ranks(), raced(kind, topology, BYTES).contains(&preset));
                let counts = format!("{path_transfers:.0},{path_messages},{most_on_one_line}");
                writeln!(text, "{},{},{ranks},{is_raced},{counts}", kind.name(), preset.name)
                    .expect("a string has room");
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use colltune_algorithms::find;

    #[test]
    fn a_flat_gather_grows_in_its_path_and_a_flat_broadcast_in_its_line() {
        let of = |kind| count(find(kind, "shm-direct-8k").unwrap(), &typical_node(64));
        let (gather, bcast) = (of(Kind::Gather), of(Kind::Bcast));
        assert_eq!((gather.path_messages, gather.most_on_one_line), (64.0, 2));
        assert_eq!((bcast.path_messages, bcast.most_on_one_line), (2.0, 64));
    }

    #[test]
    fn no_candidate_for_a_short_message_is_linear_in_the_ranks_of_its_node() {
        for topology in RANK_COUNTS.into_iter().flat_map(|ranks| [typical_node(ranks), Topology::one_node(ranks)]) {
            let ranks = topology.ranks();
            for kind in kinds() {
                let presets = raced(kind, &topology, BYTES);
                assert!(presets.iter().any(|preset| preset.name.starts_with("shm-")), "{} at {ranks}", kind.name());
                for preset in presets {
                    let counts = count(preset, &topology);
                    let most = counts.path_messages.max(counts.most_on_one_line as f64);
                    // Logarithms are not yet small beside 64.
                    assert!(
                        most <= f64::from(24 + ranks / 8),
                        "{} {} at {ranks}: {counts:?}",
                        kind.name(),
                        preset.name
                    );
                }
            }
        }
    }
}
