//! The switch of the emulated cluster, which `benches/cluster/run` starts.
//!
//! It makes the devices `port1`, `port2` and so on, says so, and passes packets between them until it is ended.
//! The node behind `portN` has an address that ends in N.

mod fabric;
mod packet;

use fabric::{Fabric, Link};
use packet::Packet;
use std::{
    env,
    error::Error,
    io,
    sync::mpsc::{self, Sender},
    thread,
    time::{Duration, Instant},
};
use tun_tap::{Iface, Mode};

const USAGE: &str = "usage: cluster-switch NODES LATENCY_US GAP_US MEGABYTES_PER_SECOND";
const LONGEST_PACKET: usize = 1 << 16;

struct Posted {
    from: usize,
    at: Instant,
    packet: Packet,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [nodes, latency, gap, rate] = &arguments[..] else { return Err(USAGE.into()) };
    let [latency, gap] = [latency, gap].map(|us| us.parse().map(Duration::from_micros));
    let time_per_megabyte = Duration::try_from_secs_f64(rate.parse::<f64>()?.recip())?;
    let link = Link { latency: latency?, gap: gap?, time_per_megabyte };

    let ports = (1..=nodes.parse::<u8>()?).map(|node| Iface::without_packet_info(&format!("port{node}"), Mode::Tun));
    let ports: &[Iface] = ports.collect::<io::Result<Vec<_>>>()?.leak();
    let (post, posted) = mpsc::channel();
    for from in 0..ports.len() {
        let post = post.clone();
        thread::spawn(move || listen(ports, from, &post).expect("a port that works"));
    }
    println!("ready");

    let mut fabric = Fabric::new(link, ports.len());
    loop {
        let patience = fabric.next_event().map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        for Posted { from, at, packet } in posted.recv_timeout(patience).into_iter().chain(posted.try_iter()) {
            fabric.send(at, from, packet.to, packet.payload_bytes, packet);
        }
        while let Some(packet) = fabric.delivered_by(Instant::now()) {
            ports[packet.to].send(&packet.bytes)?;
        }
    }
}

fn listen(ports: &[Iface], from: usize, post: &Sender<Posted>) -> io::Result<()> {
    let mut bytes = vec![0; LONGEST_PACKET];
    loop {
        let length = ports[from].recv(&mut bytes)?;
        let Some(packet) = Packet::parse(&bytes[..length]).filter(|packet| packet.to < ports.len()) else { continue };
        if packet.is_tcps_own {
            // A cluster's network has no handshakes or windows to wait for.
            ports[packet.to].send(&packet.bytes)?;
        } else {
            post.send(Posted { from, at: Instant::now(), packet }).map_err(io::Error::other)?;
        }
    }
}
