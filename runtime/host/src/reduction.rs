//! Applies a call's operation to packed elements.

use crate::abi::{OPERATORS, TypeFamily};
use crate::comm::Combine;
use crate::functions::must;
use crate::host::Host;
use crate::pool::SpareMemory;
use crate::predefined::Predefined;
use crate::typemap::{Description, Placement};
use colltune_shm::{Data, Element, InstructionSet, Kernel, Operator, Span};
use std::mem::MaybeUninit;

/// Working copies up to this length lie on the stack.
const SHORT_ROOM_BYTES: usize = 1 << 10;

/// Memory for one operand of a user's operation.
struct OperandRoom {
    short: MaybeUninit<[u8; SHORT_ROOM_BYTES]>,
    long: SpareMemory,
}

impl OperandRoom {
    #[inline(always)]
    fn new() -> Self {
        Self { short: MaybeUninit::uninit(), long: SpareMemory::default() }
    }

    /// The address of `len` bytes.
    #[inline(always)]
    fn reserve(&mut self, len: usize) -> usize {
        if len <= SHORT_ROOM_BYTES {
            self.short.as_mut_ptr().expose_provenance()
        } else {
            self.long.reserve(len).address()
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub(crate) op: usize,
    pub(crate) datatype: usize,
    unit: u64,
    /// `None` for a user's operation.
    kernel: Option<Kernel>,
    is_commutative: bool,
    rounds: bool,
    is_right_on_every_host: bool,
}

/// A built-in operation's position among the [`OPERATORS`].
#[inline(always)]
fn operator_of(host: &Host, op: usize) -> Option<usize> {
    host.operators.iter().position(|&handle| handle == op)
}

#[inline(always)]
pub(crate) fn is_users(host: &Host, op: usize) -> bool {
    let constants = &host.constants;
    host.is_object(op, constants.op_null)
        && ![constants.replace, constants.no_op].contains(&op)
        && operator_of(host, op).is_none()
}

impl Reduction {
    /// For signed 64-bit words. It needs no host.
    pub fn of_words(combine: Combine) -> Self {
        Self::without_host(match combine {
            Combine::Max => Operator::Max,
            Combine::Min => Operator::Min,
            Combine::Sum => Operator::Sum,
        })
    }

    /// Joins sets of bits.
    pub fn of_bits() -> Self {
        Self::without_host(Operator::BitOr)
    }

    fn without_host(operator: Operator) -> Self {
        let kernel = Kernel::find(operator, Element::Signed(8), InstructionSet::best());
        Self { op: 0, datatype: 0, unit: 8, kernel, is_commutative: true, rounds: false, is_right_on_every_host: false }
    }

    /// `None` where only the host can judge or apply the operation. All ranks pass the same, so they agree on that.
    #[inline(always)]
    pub(crate) fn of(host: &Host, op: usize, datatype: usize) -> Option<Self> {
        match operator_of(host, op) {
            Some(operator) => Self::builtin(host, op, operator, host.predefined(datatype)?),
            None => Self::of_user(host, op, datatype),
        }
    }

    /// The same with no question to the host, so it does not know that a user's operation commutes.
    #[inline(always)]
    pub(crate) fn of_predefined(host: &Host, op: usize, predefined: &Predefined) -> Option<Self> {
        match operator_of(host, op) {
            Some(operator) => Self::builtin(host, op, operator, predefined),
            None => is_users(host, op).then(|| Self::in_order(op, predefined.handle, predefined.size)),
        }
    }

    fn in_order(op: usize, datatype: usize, unit: u64) -> Self {
        Self { op, datatype, unit, kernel: None, is_commutative: false, rounds: true, is_right_on_every_host: false }
    }

    #[inline(always)]
    fn builtin(host: &Host, op: usize, operator: usize, named: &Predefined) -> Option<Self> {
        let predefined = host.predefined_types.get()?.operand(named, operator);
        let (datatype, family, unit) = (predefined.handle, predefined.family, predefined.size);
        let compares = matches!(OPERATORS[operator].0, Operator::Max | Operator::Min);
        // Ranks may name one integer differently, as C and Fortran do, so all integers count alike.
        let is_integer = matches!(family, TypeFamily::CInteger(_) | TypeFamily::OtherInteger | TypeFamily::Logical);
        let is_right_on_every_host = unit >= 4 && (family == TypeFamily::Float || is_integer && !compares);
        let rounds = matches!(family, TypeFamily::Float | TypeFamily::Complex) && !compares;
        let kernel = Some(predefined.kernels[operator]?);
        Some(Self { op, datatype, unit, kernel, is_commutative: true, rounds, is_right_on_every_host })
    }

    #[inline(never)]
    fn of_user(host: &Host, op: usize, datatype: usize) -> Option<Self> {
        let mut commutes = 0i32;
        if !is_users(host, op) {
            return None;
        }
        // SAFETY: it takes a place for a flag.
        unsafe { must!(host, Op_commutative, op, &raw mut commutes) };
        Some(Self { is_commutative: commutes != 0, ..Self::in_order(op, datatype, host.size_of_type(datatype)?) })
    }

    /// The bytes of one packed element.
    #[inline(always)]
    pub fn unit(&self) -> u64 {
        self.unit
    }

    #[inline(always)]
    pub fn is_builtin(&self) -> bool {
        self.kernel.is_some()
    }

    #[inline(always)]
    pub fn is_commutative(&self) -> bool {
        self.is_commutative
    }

    /// Whether the order of the operands may show in the result, as in a floating-point sum.
    pub fn rounds(&self) -> bool {
        self.rounds
    }

    /// Hosts have faults in their reductions of narrow and derived types, and in comparing unsigned ones.
    #[inline(always)]
    pub fn is_right_on_every_host(&self) -> bool {
        self.is_right_on_every_host
    }

    /// The kernel, if it can reduce a message fragment by fragment.
    #[inline(always)]
    pub fn streaming_kernel(&self) -> Option<Kernel> {
        if self.unit.is_power_of_two() { self.kernel } else { None }
    }

    /// `into = left op right`, where `into` may be either operand. Only a user's operation calls MPI.
    #[inline]
    pub fn apply(&self, left: Span<'_>, right: Span<'_>, into: Span<'_>) {
        match self.kernel {
            Some(kernel) => kernel.apply(left, right, into),
            None => self.apply_user_operation(Host::found(), left, right, into),
        }
    }

    /// The user's function expects the caller's datatype, laid out as the caller's buffers are. It gets all the elements at
    /// once, which may be one record, unless they are more than an `int` counts.
    fn apply_user_operation(&self, host: &Host, left: Span<'_>, right: Span<'_>, into: Span<'_>) {
        assert!(left.len() == into.len() && right.len() == into.len());
        let description = host.description_of(self.datatype).or_else(|| host.describe_uncommitted(self.datatype));
        let description = description.expect("the call's buffers were described by it");
        let is_dense = matches!(description.placement, Placement::Dense { offset: 0 });
        let (mut input_room, mut output_room) = (OperandRoom::new(), OperandRoom::new());
        let (mut done, most) = (0, (self.unit as usize).saturating_mul(i32::MAX as usize));
        while done < into.len() {
            let len = most.min(into.len() - done);
            let [left, right, into] = [left, right, into].map(|span| span.slice(done, len));
            // A copy, since the function may write to its input too.
            let input = self.lay_out(host, &description, left, &mut input_room).0;
            let (output, result) = if is_dense {
                into.copy_from(right);
                (into.address(), None)
            } else {
                let (output, result) = self.lay_out(host, &description, right, &mut output_room);
                (output, Some(result))
            };
            // SAFETY: each address holds this many elements.
            unsafe { must!(host, Reduce_local, input, output, len / self.unit as usize, self.datatype, self.op) };
            if let Some(result) = result {
                Data::from(into).copy_from(result);
            }
            done += len;
        }
    }

    /// Unpacks into `room`. Gives the address to pass with the datatype, and the elements there.
    fn lay_out<'a>(
        &self,
        host: &Host,
        description: &'a Description,
        packed: Span<'_>,
        room: &'a mut OperandRoom,
    ) -> (usize, Data<'a>) {
        let (first_byte, reach) = match description.placement {
            Placement::Dense { offset } => (offset, self.unit),
            _ => host.true_bounds(self.datatype),
        };
        let last = (packed.len() as i64 / self.unit as i64 - 1) * description.extent;
        // A C function may copy whole structures, padding included, and expects their alignment.
        let margin = description.extent.abs().min(4096) + 64;
        let start = room.reserve((last.abs() + reach as i64 + 2 * margin) as usize);
        let address = start.wrapping_add_signed((margin - first_byte - last.min(0)) as isize) & !63;
        // SAFETY: the room covers every element's true bounds from this address.
        let elements = unsafe {
            match &description.placement {
                Placement::Dense { offset } => {
                    Span::from_raw(address.wrapping_add_signed(*offset as isize), packed.len()).into()
                }
                Placement::Described(layout) | Placement::Opaque(layout) => {
                    Data::laid_out(address, &**layout, packed.len())
                }
            }
        };
        elements.copy_from(packed.into());
        (address, elements)
    }
}
