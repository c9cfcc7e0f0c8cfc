//! A communicator's cells, and the points at which its ranks agree on their plans.
//!
//! A blocking collective waits for all ranks anyway, so its cell exchanges times and plans by messages, straight after a
//! plan's last call. A non-blocking or neighbourhood collective may not wait for them. On one node its cell exchanges on the
//! board, a step at each call. Across nodes it waits for the communicator's next blocking collective.

use super::cell::{CallDecision, LiveCell};
use super::choice::BoundPreset;
use super::planning::may_wait_for_all;
use crate::peers::Peers;
use crate::settings::Steering;
use colltune_algorithms::presets_for;
use colltune_host::{Invocation, Reduction};
use colltune_tunefmt::{CellKey, Collective, SizeClass, summary::Source};

/// About what a cell's trials take on rank 0, for `I_MPI_TUNING_AUTO_STORAGE_SIZE`.
const CELL_BYTES: u64 = 1 << 10;

/// The exchange that is under way on the board, which has room for one.
struct BoardExchange {
    cell: usize,
    is_posted: bool,
}

pub struct CellTable {
    list: Vec<LiveCell>,
    /// By collective and size class: one more than the position in the list, or 0.
    positions: [Option<Box<[u16; SizeClass::COUNT]>>; Collective::COUNT],
    on_board: Option<BoardExchange>,
    /// The cells that wait for a blocking collective to bring their next plan.
    waiting: Vec<usize>,
    /// By collective: how far the shuffle has got.
    shuffled: [u16; Collective::COUNT],
}

impl Default for CellTable {
    fn default() -> Self {
        let (positions, shuffled) = ([const { None }; Collective::COUNT], [0; Collective::COUNT]);
        Self { list: Vec::new(), positions, on_board: None, waiting: Vec::new(), shuffled }
    }
}

impl CellTable {
    /// The position of a call's cell.
    #[inline(always)]
    pub fn find(&mut self, peers: &Peers, collective: Collective, size: u64) -> usize {
        let bytes = peers.lineage.class_amount(collective.kind, size);
        match self.positions[collective.index()].as_ref().map_or(0, |positions| positions[SizeClass::of(bytes).index()])
        {
            0 => self.add(peers, collective, bytes),
            position => usize::from(position) - 1,
        }
    }

    #[cold]
    fn add(&mut self, peers: &Peers, collective: Collective, bytes: u64) -> usize {
        let key = CellKey::new(collective, peers.group.topology.shape(), SizeClass::of(bytes));
        let has_room = (self.list.len() as u64 + 1) * CELL_BYTES <= peers.job.settings.storage_bytes;
        self.list.push(LiveCell::new(peers, key, bytes, has_room));
        let positions = self.positions[collective.index()].get_or_insert_with(|| Box::new([0; SizeClass::COUNT]));
        positions[key.size.index()] = self.list.len() as u16;
        self.list.len() - 1
    }

    #[inline(always)]
    pub fn cell(&mut self, position: usize) -> &mut LiveCell {
        &mut self.list[position]
    }

    /// Whether a call has to take the long way for another cell's sake.
    #[inline(always)]
    pub fn has_pending_exchange(&self, collective: Collective) -> bool {
        if may_wait_for_all(collective) { !self.waiting.is_empty() } else { self.on_board.is_some() }
    }

    /// The long way to a call's preset. It never waits, and [`CellTable::after_call`] must follow it.
    pub fn decide(&mut self, peers: &mut Peers, position: usize, call: &dyn Invocation, size: u64) -> CallDecision {
        if !may_wait_for_all(self.list[position].key.collective)
            && let Some(exchange) = &mut self.on_board
            && self.list[exchange.cell].exchange_on_board(peers, &mut exchange.is_posted)
        {
            self.on_board = None;
        }
        let reduction = call.reduction();
        match self.imposed_choice(peers, position, size, reduction.as_ref()) {
            Some(choice) => self.list[position].untimed(choice, size, reduction.as_ref()),
            None => self.list[position].next_call(peers, call, size, reduction.as_ref()),
        }
    }

    /// A blocking collective may wait here for its peers.
    pub fn after_call(&mut self, peers: &mut Peers, position: usize) {
        let needs_a_plan = self.list[position].needs_a_plan();
        if may_wait_for_all(self.list[position].key.collective) {
            for waiting in std::mem::take(&mut self.waiting) {
                self.list[waiting].exchange_by_messages(peers);
            }
            if needs_a_plan {
                self.list[position].exchange_by_messages(peers);
            }
        } else if needs_a_plan {
            match &mut peers.log.board {
                Some(board) if peers.group.is_on_one_node() => {
                    if self.on_board.is_none() {
                        board.open();
                        self.on_board = Some(BoardExchange { cell: position, is_posted: false });
                    }
                }
                _ if self.waiting.contains(&position) => {}
                _ => self.waiting.push(position),
            }
        }
    }

    /// The choice for a persistent request, which keeps it and is never timed.
    pub fn lasting_choice(
        &mut self,
        peers: &Peers,
        position: usize,
        size: u64,
        reduction: Option<&Reduction>,
    ) -> (BoundPreset, Source) {
        self.imposed_choice(peers, position, size, reduction)
            .unwrap_or_else(|| self.list[position].steady_choice(reduction))
    }

    /// What a rule or the shuffle makes of a call, whatever its cell's plan says.
    fn imposed_choice(
        &mut self,
        peers: &Peers,
        position: usize,
        size: u64,
        reduction: Option<&Reduction>,
    ) -> Option<(BoundPreset, Source)> {
        let (cell, settings) = (&mut self.list[position], &peers.job.settings);
        if let Some(ruling) = cell.ruling(peers, size, reduction) {
            return Some(ruling);
        }
        let (key, kind) = (cell.key, cell.key.collective.kind);
        let Steering::Shuffle(seed) = settings.steering else { return None };
        if !settings.shuffles(kind) || cell.is_left_to_host() {
            return None;
        }
        let (presets, shuffled) = (presets_for(kind), &mut self.shuffled[key.collective.index()]);
        for _ in presets {
            *shuffled = (*shuffled + 1) % presets.len() as u16;
            let preset = &presets[(usize::from(*shuffled) + (seed % presets.len() as u64) as usize) % presets.len()];
            if let Some(choice) = BoundPreset::of(peers.job, &peers.group.topology, key, preset)
                && !preset.is_native()
                && choice.allows(reduction, size, key.collective.nonblocking)
            {
                return Some((choice, Source::Shuffled));
            }
        }
        Some(self.list[position].steady_choice(reduction))
    }

    pub fn leave_reductions_to_host(&mut self) {
        for cell in self.list.iter_mut().filter(|cell| cell.key.collective.kind.reduces()) {
            cell.leave_to_host();
        }
    }

    /// Collective and blocking, at the end of the run.
    pub fn report_unfinished_batches(&mut self, peers: &mut Peers) {
        for cell in &mut self.list {
            cell.report_unfinished_batch(peers);
        }
    }

    /// Hands what they have learnt to the job.
    pub fn retire(self, peers: &Peers) {
        for cell in self.list {
            cell.retire(peers);
        }
    }
}
