//! A communicator's cells, and the points at which its ranks agree on their plans.

use super::{Cell, Choice, Repeats, Turn, plan::Plan, shortcut::Shortcut};
use crate::{
    Job,
    comm::Lane,
    execute::{Program, Spans},
    settings::Steering,
};
use colltune_algorithms::{Preset, presets_for};
use colltune_host::{Arguments, Operands};
use colltune_shm::cpu::now_ns;
use colltune_tunefmt::{Collective, SizeClass};
use std::sync::Arc;

/// About what a cell's race takes on rank 0, for `I_MPI_TUNING_AUTO_STORAGE_SIZE`.
const CELL_BYTES: u64 = 1 << 10;
/// A communicator with no room in shared memory asks again after this many blocking calls, then ever more rarely.
const FIRST_RETRY: u64 = 16;
/// For each collective.
const MOST_SHORTCUTS: usize = 8;

/// The exchange that is under way on the board, which has room for one.
struct Exchange {
    cell: usize,
    is_posted: bool,
}

pub struct Cells {
    list: Vec<Cell>,
    /// By collective and size class: one more than the position in the list, or 0.
    positions: [Option<Box<[u16; SizeClass::COUNT]>>; Collective::COUNT],
    /// By collective, the newest first. They differ from rank to rank, and change no choice.
    shortcuts: [Vec<Shortcut>; Collective::COUNT],
    exchange: Option<Exchange>,
    /// Non-blocking cells that have no board, and wait for a blocking call to bring their next plan.
    waiting: Vec<usize>,
    unconnected_calls: u64,
    /// By collective: how far the shuffle has got.
    shuffled: [u16; Collective::COUNT],
}

impl Default for Cells {
    fn default() -> Self {
        Self {
            list: Vec::new(),
            positions: [const { None }; Collective::COUNT],
            shortcuts: [const { Vec::new() }; Collective::COUNT],
            exchange: None,
            waiting: Vec::new(),
            unconnected_calls: 0,
            shuffled: [0; Collective::COUNT],
        }
    }
}

impl Cells {
    /// Takes the call's turn at once if it repeats an earlier call and nothing else is due.
    #[inline(always)]
    pub fn shortcut(
        &mut self,
        job: &Job,
        lane: &Lane,
        arguments: &Arguments,
        is_nonblocking: bool,
    ) -> Option<(&Shortcut, Spans)> {
        if if is_nonblocking { self.exchange.is_some() } else { self.has_to_catch_up(job, lane) } {
            return None;
        }
        for shortcut in &mut self.shortcuts[Collective { nonblocking: is_nonblocking, kind: arguments.kind() }.index()]
        {
            let Some(spans) = arguments.spans_if_like(job.host, &shortcut.pattern) else { continue };
            match shortcut.repeats {
                Repeats::Always => shortcut.calls += 1,
                _ => self.list[shortcut.cell].repeat(shortcut.preset).then_some(())?,
            }
            return Some((shortcut, spans));
        }
        None
    }

    /// Gives the program for a call's turn, None for `native`, and leaves a shortcut to it if it can.
    pub fn program(
        &mut self,
        lane: &Lane,
        position: usize,
        turn: &Turn,
        arguments: &Arguments,
        operands: &Operands<'_>,
    ) -> Option<Arc<Program>> {
        let (cell, preset) = (&mut self.list[position], turn.choice.preset);
        let program = (!preset.is_native())
            .then(|| cell.programs.get(preset, turn.choice.carriage, &lane.group, operands).clone());
        let is_plain = program
            .as_ref()
            .is_none_or(|program| preset.transport.has_schedule() && program.packed.iter().all(Option::is_none));
        let pattern =
            (is_plain && turn.repeats != Repeats::Never).then(|| arguments.pattern(operands, lane.group.ranks()));
        if let Some(pattern) = pattern.flatten() {
            let shortcuts = &mut self.shortcuts[cell.key.collective.index()];
            let twin = shortcuts.iter().position(|old| old.pattern == pattern);
            if let Some(old) = twin
                .or((shortcuts.len() == MOST_SHORTCUTS).then_some(MOST_SHORTCUTS - 1))
                .map(|at| shortcuts.remove(at))
            {
                self.list[old.cell].count(old.preset, old.calls);
            }
            let (repeats, reduction) = (turn.repeats, operands.reduction);
            shortcuts.insert(
                0,
                Shortcut { pattern, cell: position, preset, repeats, program: program.clone(), reduction, calls: 0 },
            );
        }
        program
    }

    /// The position of a call's cell.
    pub fn find(&mut self, job: &Job, lane: &Lane, collective: Collective, operands: &Operands<'_>) -> usize {
        let class = SizeClass::of(operands.size).index();
        match self.positions[collective.index()].as_ref().map_or(0, |positions| positions[class]) {
            0 => self.add(job, lane, collective, operands),
            position => usize::from(position) - 1,
        }
    }

    #[cold]
    fn add(&mut self, job: &Job, lane: &Lane, collective: Collective, operands: &Operands<'_>) -> usize {
        let has_room = (self.list.len() as u64 + 1) * CELL_BYTES <= job.settings.storage_bytes;
        self.list.push(Cell::new(job, lane, collective, operands, has_room));
        let positions = self.positions[collective.index()].get_or_insert_with(|| Box::new([0; SizeClass::COUNT]));
        positions[SizeClass::of(operands.size).index()] = self.list.len() as u16;
        self.list.len() - 1
    }

    #[inline(always)]
    fn has_to_catch_up(&self, job: &Job, lane: &Lane) -> bool {
        !self.waiting.is_empty() || !lane.is_connected && job.machine.has_shared_memory
    }

    /// Every blocking call starts with this, or with a shortcut. It may move the cells.
    pub fn before_blocking_call(&mut self, job: &Job, lane: &mut Lane) {
        if !self.has_to_catch_up(job, lane) {
            return;
        }
        std::mem::take(&mut self.waiting).into_iter().for_each(|position| self.list[position].exchange(job, lane));
        self.unconnected_calls += 1;
        let is_due = self.unconnected_calls >= FIRST_RETRY && self.unconnected_calls.is_power_of_two();
        if is_due && !lane.is_connected && job.machine.has_shared_memory {
            lane.drain(job);
            lane.try_to_connect(job);
            if lane.is_connected {
                // They were set up without the presets that can run now.
                self.list.iter_mut().for_each(|cell| cell.contest = None);
                std::mem::take(self).retire(job, lane);
            }
        }
    }

    /// Every non-blocking call starts with this, or with a shortcut. It never waits.
    pub fn before_nonblocking_call(&mut self, job: &Job, lane: &mut Lane) {
        let (Some(exchange), Some(board)) = (&mut self.exchange, &lane.board) else { return };
        let cell = &mut self.list[exchange.cell];
        let contest = cell.contest.as_mut().expect("only a contested cell needs plans");
        exchange.is_posted = exchange.is_posted || contest.post(board);
        if exchange.is_posted && lane.group.rank == 0 {
            contest.seal(job, lane, board);
        }
        if let Some(words) = lane.board.as_mut().and_then(|board| board.pass_gate()) {
            cell.adopt(job, lane, Plan::decode(&words));
            self.exchange = None;
        }
    }

    /// A blocking call may wait here for its peers.
    pub fn turn(&mut self, job: &Job, lane: &mut Lane, position: usize, operands: &Operands<'_>) -> Turn {
        if let Some(choice) = self.list[position].ruling(job, lane, operands) {
            return self.list[position].untimed(choice, operands, Repeats::Always);
        }
        if let Some(choice) = self.shuffle(job, lane, position, operands) {
            return self.list[position].untimed(choice, operands, Repeats::Never);
        }
        let cell = &mut self.list[position];
        let is_nonblocking = cell.key.collective.nonblocking;
        if !is_nonblocking && cell.needs_a_plan() {
            cell.exchange(job, lane);
        }
        let turn = cell.follow_plan(job, lane, operands);
        if is_nonblocking && cell.needs_a_plan() {
            match &mut lane.board {
                Some(board) if self.exchange.is_none() => {
                    board.open();
                    self.exchange = Some(Exchange { cell: position, is_posted: false });
                }
                None if !self.waiting.contains(&position) => self.waiting.push(position),
                _ => {}
            }
        }
        turn
    }

    /// Gives the time of entry.
    #[cold]
    pub fn before_blocking_trial(&self, job: &Job, lane: &mut Lane, position: usize) -> u64 {
        lane.drain(job);
        if self.list[position].contest.as_ref().is_some_and(|contest| contest.lines_up(job, lane)) {
            lane.line_up(job);
        }
        now_ns()
    }

    /// Reports a batch as soon as it is over, since the cell may never be called again.
    pub fn after_blocking_trial(&mut self, job: &Job, lane: &mut Lane, position: usize) {
        if self.list[position].needs_a_plan() {
            self.list[position].exchange(job, lane);
        }
    }

    /// The choice for a persistent request, which keeps it and is never timed.
    pub fn lasting_choice(&mut self, job: &Job, lane: &Lane, position: usize, operands: &Operands<'_>) -> Choice {
        let ruling = self.list[position].ruling(job, lane, operands);
        ruling.or_else(|| self.shuffle(job, lane, position, operands)).unwrap_or_else(|| self.list[position].steady())
    }

    fn shuffle(&mut self, job: &Job, lane: &Lane, position: usize, operands: &Operands<'_>) -> Option<Choice> {
        let collective = self.list[position].key.collective;
        let Steering::Shuffle(seed) = job.settings.steering_of(collective) else { return None };
        let (presets, turns) = (presets_for(collective.kind), &mut self.shuffled[collective.index()]);
        let mut next = || {
            *turns = (*turns + 1) % presets.len() as u16;
            let preset = &presets[(usize::from(*turns) + (seed % presets.len() as u64) as usize) % presets.len()];
            Choice::of(job, lane, collective, preset)
                .filter(|choice| !preset.is_native() && choice.allows(operands, collective.nonblocking))
        };
        Some((0..presets.len()).find_map(|_| next()).unwrap_or_else(|| Choice::native(collective.kind)))
    }

    pub fn count(&mut self, position: usize, preset: &Preset) {
        self.list[position].count(preset, 1);
    }

    /// Collective and blocking, at the end of the run.
    pub fn report_unfinished_batches(&mut self, job: &Job, lane: &mut Lane) {
        self.list.iter_mut().filter_map(|cell| cell.contest.as_mut()).for_each(|contest| contest.pool_times(job, lane));
    }

    pub fn retire(mut self, job: &Job, lane: &Lane) {
        self.shortcuts
            .iter()
            .flatten()
            .for_each(|shortcut| self.list[shortcut.cell].count(shortcut.preset, shortcut.calls));
        self.list.into_iter().for_each(|cell| cell.retire(job, lane));
    }
}
