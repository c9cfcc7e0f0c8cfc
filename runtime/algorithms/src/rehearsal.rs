//! Plays all ranks of an alltoallv, alltoallw, gatherv or scatterv in one process, on real bytes.
//!
//! The length of a bundle depends on other ranks' counts, so no schedule shows it. Tests and studies learn it here.
//! Every send waits for its receive, which is the strictest reading of the rules.

use crate::{
    buffer::Buffer,
    bundling::{BundleMemory, Bundling, OverlongBlock},
    call::Call,
    preset::Preset,
    schedule::{Region, Schedule, Step},
};
use std::collections::{HashMap, VecDeque};

/// The length that a schedule for all counts takes each block to have.
const MADE_UP_BYTES: u64 = 64;

/// What a rank did in one round. Each message is its peer and its length.
#[derive(Clone, Debug, Default)]
pub struct PlayedRound {
    /// How many times it dealt with a single slot first.
    pub slots_handled: u64,
    pub sends: Vec<(u32, u64)>,
    pub receives: Vec<(u32, u64)>,
}

struct PlayerMemory {
    /// Of Send and of Receive.
    blocks: [Vec<Vec<u8>>; 2],
    /// Where the schedule takes each of those blocks to end.
    ends: [Vec<u64>; 2],
    scratch: Vec<u8>,
}

/// One rank.
pub struct Player {
    schedule: Schedule,
    memory: PlayerMemory,
    sends: VecDeque<(u32, Region, usize)>,
    /// By source: each receive's place among the round's, and its region. No queue is empty.
    receives: HashMap<u32, VecDeque<(usize, Region)>>,
    pub played: Vec<PlayedRound>,
}

impl Player {
    /// `blocks` are those of Send and of Receive. As in a real job, the schedule knows their lengths only in place.
    pub fn new(preset: &Preset, call: &Call, blocks: [Vec<Vec<u8>>; 2]) -> Self {
        let knows_lengths = call.in_place && !call.kind.has_root();
        let assumed = |len: u64| if knows_lengths { len } else { MADE_UP_BYTES };
        let [send_blocks, receive_blocks] =
            &[call.send_blocks, call.receive_blocks].map(|lens| lens.iter().copied().map(assumed).collect::<Vec<_>>());
        let schedule = preset.schedule(&Call { bytes: MADE_UP_BYTES, send_blocks, receive_blocks, ..*call });
        let ends = blocks.each_ref().map(|blocks| {
            let add = |end: &mut u64, block: &Vec<u8>| {
                *end += assumed(block.len() as u64);
                Some(*end)
            };
            blocks.iter().scan(0, add).collect()
        });
        let memory = PlayerMemory { blocks, ends, scratch: vec![0; schedule.scratch_bytes as usize] };
        Self { schedule, memory, sends: VecDeque::new(), receives: HashMap::new(), played: Vec::new() }
    }

    pub fn received_blocks(&self) -> &[Vec<u8>] {
        &self.memory.blocks[Buffer::Receive as usize]
    }

    pub fn scratch_bytes(&self) -> u64 {
        self.schedule.scratch_bytes
    }

    fn is_between_rounds(&self) -> bool {
        self.sends.is_empty() && self.receives.is_empty()
    }

    /// Says whether there was another round.
    fn open_next_round(&mut self) -> Result<bool, OverlongBlock> {
        let (index, bundling, memory) = (self.played.len(), self.schedule.bundling.as_deref(), &mut self.memory);
        let Some(steps) = self.schedule.rounds().nth(index) else { return Ok(false) };
        let mut played = PlayedRound::default();
        if let Some(bundling) = bundling {
            bundling.work(index, memory)?;
            played.slots_handled = bundling.slots_handled(index);
        }
        for step in steps {
            match *step {
                Step::Send { to, data } => {
                    let len = memory.bytes(data).len();
                    let offset = (data.buffer == Buffer::Scratch).then_some(data.offset as usize);
                    let of_bundle = |bundling: &Bundling| bundling.len_to_send(memory, offset, len);
                    if let Some(len) = bundling.map_or(Some(len).filter(|&len| len > 0), of_bundle) {
                        self.sends.push_back((to, data, len));
                        played.sends.push((to, len as u64));
                    }
                }
                Step::Receive { from, into } => {
                    let is_awaited = match bundling.zip(memory.block_of(into)) {
                        Some((bundling, block)) => bundling.comes_straight(memory, block as u32),
                        None => !memory.bytes(into).is_empty(),
                    };
                    if is_awaited {
                        self.receives.entry(from).or_default().push_back((played.receives.len(), into));
                        played.receives.push((from, 0));
                    }
                }
                Step::Copy { data, into } => {
                    let bytes = memory.bytes(data).to_vec();
                    memory.bytes(into)[..bytes.len()].copy_from_slice(&bytes);
                }
                _ => unreachable!("these collectives neither reduce nor publish"),
            }
        }
        self.played.push(played);
        Ok(true)
    }
}

/// Plays one call, with a player for each rank. Says whether all ranks came to their end.
pub fn rehearse(players: &mut [Player]) -> Result<bool, OverlongBlock> {
    let mut woken: Vec<u32> = (0..players.len() as u32).collect();
    while let Some(rank) = woken.pop() {
        loop {
            let player = &mut players[rank as usize];
            if player.is_between_rounds() && player.open_next_round()? {
                woken.extend(player.played.last().into_iter().flat_map(|round| &round.receives).map(|&(from, _)| from));
                continue;
            }
            let Some(&(to, data, len)) = player.sends.front() else { break };
            let [sender, reader] =
                players.get_disjoint_mut([rank as usize, to as usize]).expect("a peer is another rank");
            let Some(queue) = reader.receives.get_mut(&rank) else { break };
            let (nth, into) = queue.pop_front().expect("no queue is empty");
            if queue.is_empty() {
                reader.receives.remove(&rank);
            }
            let into = reader.memory.bytes(into);
            let overflow = OverlongBlock { from: rank, len, room: into.len() };
            into.get_mut(..len).ok_or(overflow)?.copy_from_slice(&sender.memory.bytes(data)[..len]);
            reader.played.last_mut().expect("a round is open").receives[nth].1 = len as u64;
            sender.sends.pop_front();
            woken.push(to);
        }
    }
    Ok(players.iter().all(Player::is_between_rounds))
}

impl PlayerMemory {
    fn block_of(&self, region: Region) -> Option<usize> {
        Some(self.ends.get(region.buffer as usize)?.partition_point(|&end| end <= region.offset))
    }

    fn bytes(&mut self, region: Region) -> &mut [u8] {
        match self.block_of(region) {
            Some(block) => &mut self.blocks[region.buffer as usize][block],
            None => &mut self.scratch[region.offset as usize..region.end() as usize],
        }
    }
}

impl BundleMemory for PlayerMemory {
    fn read<const LEN: usize>(&self, at: usize) -> [u8; LEN] {
        self.scratch[at..at + LEN].try_into().expect("the lengths are equal")
    }

    fn write<const LEN: usize>(&mut self, at: usize, bytes: [u8; LEN]) {
        self.scratch[at..at + LEN].copy_from_slice(&bytes);
    }

    fn copy(&mut self, from: usize, to: usize, len: usize) {
        self.scratch.copy_within(from..from + len, to);
    }

    fn block_len(&self, buffer: Buffer, block: u32) -> usize {
        self.blocks[buffer as usize][block as usize].len()
    }

    fn take_block(&mut self, buffer: Buffer, block: u32, to: usize) {
        let block = &self.blocks[buffer as usize][block as usize];
        self.scratch[to..to + block.len()].copy_from_slice(block);
    }

    fn fill_block(&mut self, block: u32, from: usize, len: usize) {
        self.blocks[Buffer::Receive as usize][block as usize][..len].copy_from_slice(&self.scratch[from..from + len]);
    }
}
