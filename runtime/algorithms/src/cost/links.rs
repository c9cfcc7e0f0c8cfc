//! The speeds that the model assumes.

use crate::transport::Transport;

/// What a message between two nodes costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Network {
    pub latency_ns: f64,
    /// The time that a message takes of a rank's own.
    pub message_ns: f64,
    /// The time that a byte takes of a node's adapter.
    pub byte_ns: f64,
    /// How many times as long a byte takes when all nodes send to distant ones at once.
    pub congestion: f64,
}

impl Network {
    /// From `benches/scale/run fit`.
    pub const FITTED: Self = Self { latency_ns: 1430.0, message_ns: 150.0, byte_ns: 0.07, congestion: 1.4 };

    pub(crate) fn carrying(self, transport: Transport) -> Self {
        let trips = round_trips(transport);
        Self { latency_ns: trips * self.latency_ns, message_ns: trips * self.message_ns, ..self }
    }
}

/// What a message within a node costs. These are round figures for a recent server.
#[derive(Clone, Copy)]
pub struct NodeLink {
    pub latency_ns: f64,
    pub message_ns: f64,
    pub byte_ns: f64,
    /// The bytes that the sender stages before the receiver can begin; 0 if it stages none.
    pub chunk: f64,
}

impl NodeLink {
    pub fn of(transport: Transport) -> Self {
        let trips = round_trips(transport);
        match transport {
            Transport::Shared { chunk } | Transport::SharedOrHost { chunk, .. } => {
                Self { latency_ns: 120.0, message_ns: 30.0, byte_ns: 0.07, chunk: chunk.into() }
            }
            Transport::SingleCopy { .. } => Self { latency_ns: 900.0, message_ns: 700.0, byte_ns: 0.065, chunk: 0.0 },
            _ => Self { latency_ns: trips * 400.0, message_ns: trips * 120.0, byte_ns: 0.14, chunk: 0.0 },
        }
    }
}

/// Attaching, exposing and flushing a window costs several round trips.
fn round_trips(transport: Transport) -> f64 {
    if transport == Transport::OneSided { 4.0 } else { 1.0 }
}
