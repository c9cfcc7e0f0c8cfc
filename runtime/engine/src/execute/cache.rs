//! A cell's programs, kept so that a call like an earlier one builds nothing.

use super::compile::{self, Target};
use super::program::Program;
use colltune_algorithms::PresetId;
use colltune_host::{Buffers, RECEIVE, SEND};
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
    unit: u64,
    root: u32,
    preset: PresetId,
    class: SizeClass,
    in_place: bool,
    is_builtin: bool,
    is_listed: bool,
}

struct Fitted {
    size: u64,
    lens: [Vec<u64>; 2],
    program: Arc<Program>,
}

struct Family {
    signature: Signature,
    for_any_sizes: Option<Arc<Program>>,
    /// The most recently used comes first.
    fitted: Vec<Fitted>,
}

#[derive(Default)]
pub struct Programs {
    families: Vec<Family>,
    positions: FxHashMap<Signature, usize>,
    latest: usize,
    steps: usize,
}

impl Programs {
    #[inline(always)]
    pub fn get(&mut self, target: Target<'_>, buffers: &Buffers) -> &Arc<Program> {
        let operands = buffers.operands();
        let signature = Signature {
            unit: operands.reduction.map_or(1, |reduction| reduction.unit()),
            root: operands.root,
            preset: target.preset.id,
            class: SizeClass::of(operands.size),
            in_place: operands.in_place,
            is_builtin: operands.reduction.is_some_and(|reduction| reduction.is_builtin()),
            is_listed: operands.is_listed,
        };
        if self.families.get(self.latest).is_none_or(|family| family.signature != signature) {
            self.find_family(signature, target, buffers);
        }
        let family = &mut self.families[self.latest];
        match &family.for_any_sizes {
            Some(program) => program,
            None => fitted(&mut family.fitted, &mut self.steps, target, buffers),
        }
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
        self.families.push(Family { signature, for_any_sizes, fitted: Vec::new() });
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
