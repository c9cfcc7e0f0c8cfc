//! When each packet arrives. Every node has one link into the switch and one out of it, and nothing is ever lost.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

#[derive(Clone, Copy)]
pub struct Link {
    pub latency: Duration,
    /// The least time for which a packet occupies the link.
    pub gap: Duration,
    pub time_per_megabyte: Duration,
}

enum Stage {
    /// Its first byte is on the way to the receiver's link, which it will then need for this long.
    Crossing {
        to: usize,
        occupies: Duration,
    },
    Arriving,
}

pub struct Fabric<T> {
    link: Link,
    /// When each node's links are next free.
    uplinks: Vec<Instant>,
    downlinks: Vec<Instant>,
    /// By the end of the stage, and then in the order of sending.
    events: BTreeMap<(Instant, u64), (Stage, T)>,
    sent: u64,
}

impl<T> Fabric<T> {
    pub fn new(link: Link, nodes: usize) -> Self {
        let free = vec![Instant::now(); nodes];
        Self { link, uplinks: free.clone(), downlinks: free, events: BTreeMap::new(), sent: 0 }
    }

    pub fn send(&mut self, at: Instant, from: usize, to: usize, bytes: usize, packet: T) {
        let occupies = self.link.gap.max(self.link.time_per_megabyte.mul_f64(bytes as f64 / 1e6));
        let leaves = at.max(self.uplinks[from]);
        self.uplinks[from] = leaves + occupies;
        self.sent += 1;
        self.events.insert((leaves + self.link.latency, self.sent), (Stage::Crossing { to, occupies }, packet));
    }

    pub fn next_event(&self) -> Option<Instant> {
        self.events.first_key_value().map(|(&(due, _), _)| due)
    }

    /// The next packet whose last byte has arrived by this time.
    pub fn delivered_by(&mut self, now: Instant) -> Option<T> {
        loop {
            let event = self.events.first_entry().filter(|event| event.key().0 <= now)?;
            let ((due, order), (stage, packet)) = event.remove_entry();
            let Stage::Crossing { to, occupies } = stage else { return Some(packet) };
            self.downlinks[to] = due.max(self.downlinks[to]) + occupies;
            self.events.insert((self.downlinks[to], order), (Stage::Arriving, packet));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends packets of `(from, to, bytes)` at one instant, and gives their microseconds in the order of arrival.
    fn arrivals(packets: &[(usize, usize, usize)]) -> Vec<u128> {
        let [latency, gap] = [1000, 100].map(Duration::from_micros);
        let mut fabric = Fabric::new(Link { latency, gap, time_per_megabyte: Duration::from_millis(100) }, 4);
        let start = Instant::now();
        packets.iter().for_each(|&(from, to, bytes)| fabric.send(start, from, to, bytes, ()));
        let mut times = Vec::new();
        while let Some(due) = fabric.next_event() {
            while fabric.delivered_by(due).is_some() {
                times.push((due - start).as_micros());
            }
        }
        times
    }

    #[test]
    fn a_packet_takes_the_latency_and_then_the_gap_or_its_length() {
        assert_eq!(arrivals(&[(0, 1, 8), (2, 3, 5000)]), [1100, 1500]);
    }

    #[test]
    fn packets_queue_for_the_senders_link_and_for_the_receivers() {
        assert_eq!(arrivals(&[(0, 1, 8), (0, 2, 8), (0, 3, 8)]), [1100, 1200, 1300]);
        assert_eq!(arrivals(&[(1, 0, 5000), (2, 0, 5000), (3, 0, 5000)]), [1500, 2000, 2500]);
    }

    #[test]
    fn the_two_directions_of_a_link_are_independent() {
        assert_eq!(arrivals(&[(0, 1, 5000), (1, 0, 5000)]), [1500, 1500]);
    }
}
