//! The record of a job's calls, which also checks that their ranks agree.

use crate::call_spec::CallSpec;
use colltune_algorithms::Preset;
use colltune_tunefmt::Collective;
use rustc_hash::FxHashMap;

/// One rank's part in one call. A persistent call is recorded when it is made.
#[derive(Clone, Debug, PartialEq)]
pub struct TracedCall {
    pub world_rank: u32,
    /// The communicator's id, and the call's number on it.
    pub comm: u64,
    pub number: u64,
    pub collective: Collective,
    pub spec: CallSpec,
    pub preset: &'static Preset,
    /// When the preset began.
    pub at_ns: u64,
}

#[derive(Default)]
pub struct Trace {
    pub calls: Vec<TracedCall>,
    /// By communicator and number: the position of the first rank to make the call.
    first: FxHashMap<(u64, u64), usize>,
}

impl Trace {
    /// # Panics
    /// If another rank has made the same call with another preset.
    pub fn add(&mut self, call: TracedCall) {
        let position = *self.first.entry((call.comm, call.number)).or_insert(self.calls.len());
        if let Some(first) = self.calls.get(position) {
            assert!(
                first.preset == call.preset || (first.collective, first.spec) != (call.collective, call.spec),
                "ranks chose different presets for call {} ({}, {:?}): rank {} runs {}, and rank {} runs {}",
                call.number,
                call.collective,
                call.spec,
                first.world_rank,
                first.preset.name,
                call.world_rank,
                call.preset.name
            );
        }
        self.calls.push(call);
    }

    pub fn preset_of(&self, comm: u64, number: u64) -> &'static Preset {
        self.calls[self.first[&(comm, number)]].preset
    }
}
