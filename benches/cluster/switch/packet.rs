//! What the switch needs to know of an IPv4 packet (RFC 791) and of the TCP segment in it (RFC 9293).

const TCP: u8 = 6;
const FIN: u8 = 0x01;
const RST: u8 = 0x04;

pub struct Packet {
    pub bytes: Vec<u8>,
    /// The node, counted from 0.
    pub to: usize,
    pub payload_bytes: usize,
    /// Whether it only opens a connection or acknowledges data. What ends a connection must not overtake the data.
    pub is_tcps_own: bool,
}

impl Packet {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let first = bytes.first().filter(|&first| first >> 4 == 4)?;
        let to = usize::from(bytes.get(19)?.checked_sub(1)?);
        let mut payload = bytes.get(4 * usize::from(first & 15)..)?;
        let mut is_tcps_own = false;
        if bytes[9] == TCP {
            let (header_words, flags) = (payload.get(12)? >> 4, *payload.get(13)?);
            payload = payload.get(4 * usize::from(header_words)..)?;
            is_tcps_own = payload.is_empty() && flags & (FIN | RST) == 0;
        }
        Some(Self { bytes: bytes.to_vec(), to, payload_bytes: payload.len(), is_tcps_own })
    }
}
