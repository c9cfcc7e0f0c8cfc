//! The table of predefined datatypes, which spares a call every question to the host.

use crate::abi::{OPERATORS, TypeFamily};
use colltune_shm::{Element, InstructionSet, Kernel, Operator};

const SLOTS: usize = 256;

pub struct Predefined {
    pub handle: usize,
    pub size: u64,
    /// False for the pairs that have a hole, such as `MPI_DOUBLE_INT`.
    pub is_dense: bool,
    /// Whether one element has no hole but at its end.
    pub is_one_run: bool,
    pub family: TypeFamily,
    /// In the order of [`OPERATORS`].
    pub kernels: [Option<Kernel>; OPERATORS.len()],
}

pub struct PredefinedTypes {
    /// An open-addressed table of positions in `list`. An empty slot points past its end.
    slots: [u8; SLOTS],
    list: Vec<Predefined>,
    /// The positions of a real type of 4 bytes and of one of 8.
    reals: [Option<u8>; 2],
}

#[inline(always)]
fn home_slot(handle: usize) -> usize {
    handle.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56
}

impl PredefinedTypes {
    pub fn new() -> Self {
        Self { slots: [u8::MAX; SLOTS], list: Vec::new(), reals: [None; 2] }
    }

    pub fn add(&mut self, handle: usize, family: TypeFamily, size: u64, extent: u64, true_extent: u64) {
        let mut slot = home_slot(handle);
        while self.slots[slot] != u8::MAX {
            slot = (slot + 1) % SLOTS;
        }
        self.slots[slot] = self.list.len() as u8;
        if family == TypeFamily::Float && matches!(size, 4 | 8) {
            self.reals[usize::from(size == 8)].get_or_insert(self.list.len() as u8);
        }
        let kernels = OPERATORS.map(|(operator, _)| kernel(operator, family, size));
        self.list.push(Predefined {
            handle,
            size,
            is_dense: extent == size,
            is_one_run: true_extent == size,
            family,
            kernels,
        });
    }

    /// What an operator takes a type's elements for. A complex sum is that of two reals, as other ranks may name it.
    #[inline(always)]
    pub fn operand<'a>(&'a self, named: &'a Predefined, operator: usize) -> &'a Predefined {
        let real = match (named.family, OPERATORS[operator].0, named.size) {
            (TypeFamily::Complex, Operator::Sum, 8 | 16) => self.reals[usize::from(named.size == 16)],
            _ => None,
        };
        real.map_or(named, |at| &self.list[usize::from(at)])
    }

    #[inline(always)]
    pub fn get(&self, handle: usize) -> Option<&Predefined> {
        let mut slot = home_slot(handle);
        loop {
            let entry = self.list.get(usize::from(self.slots[slot]))?;
            if entry.handle == handle {
                return Some(entry);
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}

/// The kernel for a pair that the standard allows.
fn kernel(operator: Operator, family: TypeFamily, size: u64) -> Option<Kernel> {
    use Operator::*;
    let (is_logical, size) = (matches!(operator, LogicalAnd | LogicalOr | LogicalXor), u8::try_from(size).ok()?);
    let element = match family {
        TypeFamily::CInteger(true) => Element::Signed(size),
        TypeFamily::CInteger(false) => Element::Unsigned(size),
        TypeFamily::OtherInteger if !is_logical => Element::Signed(size),
        TypeFamily::Bool if is_logical => Element::Unsigned(size),
        TypeFamily::Byte if matches!(operator, BitAnd | BitOr | BitXor) => Element::Unsigned(size),
        TypeFamily::Float => Element::Float(size),
        TypeFamily::Complex => Element::Complex(size),
        TypeFamily::Logical => Element::Logical(size),
        TypeFamily::IntegerAndIndex => Element::SignedAndIndex(size.checked_sub(4)?),
        TypeFamily::FloatAndIndex => Element::FloatAndIndex(size.checked_sub(4)?),
        TypeFamily::FloatPair => Element::FloatPair(size / 2),
        _ => return None,
    };
    Kernel::find(operator, element, InstructionSet::best())
}
