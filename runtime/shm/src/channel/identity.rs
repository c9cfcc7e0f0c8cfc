//! What both directions of a channel know about it.

use crate::node::Node;
use std::sync::Arc;

#[derive(Clone)]
pub struct ChannelIdentity {
    pub node: &'static Node,
    pub key: u64,
    pub members: Arc<[u32]>,
    pub label: u16,
}

impl ChannelIdentity {
    /// A peer's rank on the node.
    #[inline(always)]
    pub fn rank_of(&self, peer: u32) -> usize {
        self.members[peer as usize] as usize
    }
}
