//! How a stream's ranks reach one another.

use crate::group::Group;
use crate::job::Job;
use crate::tags::Tags;
use colltune_shm::Channel;

pub struct Links<'a> {
    pub job: &'a Job,
    pub group: &'a Group,
    pub channel: Option<&'a mut Channel>,
    pub tags: &'a mut Tags,
    /// Whether the host may be asked about its messages, and not just be given them.
    pub may_test: bool,
}

/// A message that does not belong to this rank's call, or does not fit it.
#[derive(Clone, Copy, Debug)]
pub struct StrayMessage {
    pub from: u32,
    /// `None` if it is only known to be too long.
    pub len: Option<usize>,
    pub room: usize,
}

impl Links<'_> {
    #[inline(always)]
    pub(super) fn channel(&mut self) -> &mut Channel {
        self.channel.as_mut().expect("only a stream with a channel runs shared-memory programs")
    }

    pub(super) fn world_rank(&self, rank: u32) -> u32 {
        self.group.world_ranks[rank as usize]
    }
}
