//! A cell's programs, kept so that a call like an earlier one builds nothing.

use super::compile::{self, Target};
use super::program::Program;
use colltune_algorithms::PresetId;
use colltune_host::{Buffers, DenseCall, RECEIVE, Reduction, SEND, lists_blocks};
use colltune_tunefmt::SizeClass;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Of one signature, where each size needs a program of its own.
const MOST_SIZES: usize = 8;
/// Beyond this many steps and blocks in all, the cache starts again.
const MOST_STEPS: usize = 16 << 10;

/// All that a program depends on besides its communicator and the call's counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Signature {
    /// The bytes of a reduction's element, or 0.
    unit: u64,
    /// The rest in one word, which is quick to compare.
    rest: u64,
}

impl Signature {
    /// `flags` say whether the call is in place, has a built-in operation, and lists blocks that its kind does not.
    #[inline(always)]
    fn new(preset: PresetId, size: u64, root: u32, unit: u64, flags: [bool; 3]) -> Self {
        let flags = u64::from(flags[0]) | u64::from(flags[1]) << 1 | u64::from(flags[2]) << 2;
        let class = SizeClass::of(size).index() as u64;
        Self { unit, rest: u64::from(root) << 32 | u64::from(preset.0) << 16 | class << 8 | flags }
    }
}

struct Fitted {
    size: u64,
    lens: [Vec<u64>; 2],
    program: Arc<Program>,
}

struct ProgramFamily {
    signature: Signature,
    for_any_sizes: Option<Arc<Program>>,
    /// The most recently used comes first.
    fitted: Vec<Fitted>,
}

#[derive(Default)]
pub struct Programs {
    families: Vec<ProgramFamily>,
    positions: FxHashMap<Signature, usize>,
    latest: usize,
    /// The last answer of [`Programs::near_program`], with a short form of its signature.
    latest_near: (u64, Option<Arc<Program>>),
    steps: usize,
}

impl Programs {
    #[inline]
    pub fn get(&mut self, target: Target<'_>, buffers: &Buffers) -> &Arc<Program> {
        let operands = buffers.operands();
        let (unit, is_builtin) = match &operands.reduction {
            Some(reduction) => (reduction.unit(), reduction.is_builtin()),
            None => (0, false),
        };
        let flags = [operands.in_place, is_builtin, operands.is_listed && !lists_blocks(operands.kind)];
        let signature = Signature::new(target.preset.id, operands.size, operands.root, unit, flags);
        if self.families.get(self.latest).is_none_or(|family| family.signature != signature) {
            self.find_family(signature, target, buffers);
        }
        let family = &mut self.families[self.latest];
        match &family.for_any_sizes {
            Some(program) => program,
            None => fitted(&mut family.fitted, &mut self.steps, target, buffers),
        }
    }

    /// The program for any sizes that an earlier call like this one has left, if it stays on this node.
    /// All the calls that are asked about must be of one cell.
    #[inline(always)]
    pub fn near_program(&mut self, preset: PresetId, call: &DenseCall<'_>) -> Option<&Program> {
        let unit = call.reduction().map_or(0, Reduction::unit);
        let key = u64::from(call.root()) << 32 | u64::from(preset.0) << 16 | unit << 1 | u64::from(call.is_in_place());
        if self.latest_near.0 != key {
            self.find_near_program(key, preset, unit, call)?;
        }
        self.latest_near.1.as_deref()
    }

    #[inline(never)]
    fn find_near_program(&mut self, key: u64, preset: PresetId, unit: u64, call: &DenseCall<'_>) -> Option<()> {
        let flags = [call.is_in_place(), call.reduction().is_some_and(Reduction::is_builtin), false];
        let signature = Signature::new(preset, call.size(), call.root(), unit, flags);
        let is_allowed = call.reduction().is_none_or(Reduction::is_commutative) || !preset.preset()?.commutative_only;
        let program = self.families[*self.positions.get(&signature)?].for_any_sizes.clone();
        self.latest_near = (key, program.filter(|program| program.is_near && is_allowed));
        Some(())
    }

    #[inline(never)]
    fn find_family(&mut self, signature: Signature, target: Target<'_>, buffers: &Buffers) {
        if let Some(&position) = self.positions.get(&signature) {
            self.latest = position;
            return;
        }
        if self.steps > MOST_STEPS {
            *self = Self::default();
        }
        let for_any_sizes = compile::for_any_sizes(target, buffers).map(Arc::new);
        self.steps += 1 + for_any_sizes.as_ref().map_or(0, |program| program.steps);
        self.latest = self.families.len();
        self.positions.insert(signature, self.latest);
        self.families.push(ProgramFamily { signature, for_any_sizes, fitted: Vec::new() });
    }
}

#[inline(never)]
fn fitted<'a>(list: &'a mut Vec<Fitted>, steps: &mut usize, target: Target<'_>, buffers: &Buffers) -> &'a Arc<Program> {
    let (size, lens) = (buffers.operands().size, [SEND, RECEIVE].map(|buffer| buffers.nominal_lens(buffer)));
    // Not `==`, whose `memcmp` can take 100 ns to find that two empty lists are equal.
    let fits = |old: &Fitted| {
        old.size == size && old.lens[SEND].iter().eq(lens[SEND]) && old.lens[RECEIVE].iter().eq(lens[RECEIVE])
    };
    if let Some(at) = list.iter().position(fits) {
        list[..=at].rotate_right(1);
        return &list[0].program;
    }
    let weight = |fitted: &Fitted| fitted.program.steps + fitted.lens[RECEIVE].len();
    while list.len() >= MOST_SIZES || *steps > MOST_STEPS && !list.is_empty() {
        *steps -= list.pop().as_ref().map_or(0, weight);
    }
    let program = Arc::new(compile::for_these_sizes(target, buffers));
    list.insert(0, Fitted { size, lens: lens.map(<[u64]>::to_vec), program });
    *steps += weight(&list[0]);
    &list[0].program
}
