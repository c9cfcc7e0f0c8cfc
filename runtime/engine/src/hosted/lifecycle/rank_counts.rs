//! What holds for some ranks must be known to all, so that they decide alike.

use colltune_host::{Combine, Comm, Host};

/// Each field counts ranks.
pub struct RankCounts {
    /// Their buffers may be on a GPU.
    pub gpus: u64,
    /// Of those, the ones that cannot tell which are.
    pub silent_gpus: u64,
    pub fault_tolerant: u64,
    pub without_helper: u64,
    pub single_threaded: u64,
    pub without_hook: u64,
    /// Their variables differ from rank 0's.
    pub other_settings: u64,
    /// Their helpers have no core to themselves.
    pub crowded: u64,
    /// Their helpers cannot have the CPUs that the user has listed.
    pub misplaced: u64,
}

impl RankCounts {
    /// Collective.
    pub fn summed(mut self, host: &Host, comm: Comm) -> Self {
        let fields = [
            &mut self.gpus,
            &mut self.silent_gpus,
            &mut self.fault_tolerant,
            &mut self.without_helper,
            &mut self.single_threaded,
            &mut self.without_hook,
            &mut self.other_settings,
            &mut self.crowded,
            &mut self.misplaced,
        ];
        let mut sums = fields.each_ref().map(|field| **field);
        host.allreduce(comm, Combine::Sum, &mut sums);
        for (field, sum) in fields.into_iter().zip(sums) {
            *field = sum;
        }
        self
    }
}
