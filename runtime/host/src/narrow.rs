//! Serves a large-count call on a host that has only the `int` form. Programs that probe for the symbol find ours.

use crate::arguments::{Arguments, MOST_WORDS, Role, signature};
use crate::host::Host;
use colltune_tunefmt::Kind;

/// The arguments for the `int` form, and the arrays that they point to.
pub struct Narrowed {
    pub words: [usize; MOST_WORDS],
    pub arrays: Vec<Vec<i32>>,
}

impl Arguments {
    /// `words` are those that `self` was made from. A count that does not fit becomes -1, which the host refuses where
    /// it matters; a displacement that does not fit gives None.
    pub fn narrow(&self, host: &Host, mut words: [usize; MOST_WORDS]) -> Option<Narrowed> {
        let mut arrays = Vec::new();
        for (word, role) in words.iter_mut().zip(signature(self.kind)) {
            let is_send = matches!(role, Role::SendCounts | Role::SendDisplacements);
            let is_count = matches!(role, Role::SendCounts | Role::ReceiveCounts);
            let is_displacement = matches!(role, Role::SendDisplacements | Role::ReceiveDisplacements);
            if matches!(role, Role::Count | Role::SendCount | Role::ReceiveCount) {
                *word = i32::try_from(*word as i64).unwrap_or(-1) as usize;
            } else if *word != 0 && (is_count || is_displacement && self.kind != Kind::NeighborAlltoallw) {
                let mut array = Vec::new();
                for index in 0..self.array_len(host, is_send) {
                    // SAFETY: `array_len` is zero unless the array is significant, and then it has that many entries.
                    match i32::try_from(unsafe { self.entry(*word, index) }) {
                        Ok(entry) => array.push(entry),
                        Err(_) if is_count => array.push(-1),
                        Err(_) => return None,
                    }
                }
                if !array.is_empty() {
                    *word = array.as_ptr() as usize;
                }
                arrays.push(array);
            }
        }
        Some(Narrowed { words, arrays })
    }

    fn array_len(&self, host: &Host, is_send: bool) -> usize {
        if !host.is_comm(self.comm) {
            return 0;
        }
        let membership = host.membership(self.comm, self.kind);
        let own_root = if host.is_inter(self.comm) { host.constants.root } else { membership.rank as i32 };
        let len = match self.kind {
            kind if kind.is_neighborhood() && is_send => membership.destinations,
            kind if kind.is_neighborhood() => membership.sources,
            kind if kind.has_root() && self.root != own_root => 0,
            _ if is_send && self.send.address == host.constants.in_place => 0,
            Kind::ReduceScatter => host.size(self.comm),
            _ => membership.ranks,
        };
        len as usize
    }
}
