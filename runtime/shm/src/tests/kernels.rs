//! The kernels' side effects on the floating-point flags, which a program may have turned into traps.

use crate::{Element, InstructionSet, Kernel, Operator, Span};
use std::arch::asm;

/// Invalid operation, division by zero, overflow and underflow in `MXCSR`.
const TRAPPED_FLAGS: u32 = 0b1_1101;
const INVALID: u32 = 1;

fn take_flags() -> u32 {
    let mut status = 0_u32;
    // SAFETY: it reads the register into `status`, and writes it back with only the flags cleared.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) &raw mut status);
        asm!("ldmxcsr [{}]", in(reg) &(status & !0x3f));
    }
    status & TRAPPED_FLAGS
}

/// The flags raised over all instruction sets, and all counts that make blocks and tails, of one pair of elements.
fn flags(operator: Operator, element: Element, left: &[u8], right: &[u8]) -> u32 {
    let mut raised = 0;
    for set in [InstructionSet::Baseline, InstructionSet::Avx2, InstructionSet::Avx512] {
        let Some(kernel) = Kernel::find(operator, element, set) else { continue };
        for count in 0..=75 {
            // A signalling NaN of either width lies just beyond the operands.
            let padded =
                |element: &[u8]| [element.repeat(count), 0x7ff0_0001_7f80_0001_u64.to_le_bytes().repeat(8)].concat();
            let (len, mut left, mut right) = (count * left.len(), padded(left), padded(right));
            let (left, right) = (Span::of_bytes(&mut left).slice(0, len), Span::of_bytes(&mut right).slice(0, len));
            take_flags();
            kernel.apply(left, right, left);
            raised |= take_flags();
        }
    }
    raised
}

macro_rules! cases {
    ($name:ident, $float:ty) => {
        #[test]
        fn $name() {
            const SIZE: u8 = size_of::<$float>() as u8;
            let (infinity, nan, most) = (<$float>::INFINITY, <$float>::NAN, <$float>::MAX);
            let bytes = |values: &[$float]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
            let raised = |operator, element, left: &[$float], right: &[$float]| {
                flags(operator, element, &bytes(left), &bytes(right))
            };
            let (real, complex) = (Element::Float(SIZE), Element::Complex(2 * SIZE));
            assert_eq!(raised(Operator::Sum, real, &[infinity], &[-infinity]), INVALID);
            for operator in [Operator::Sum, Operator::Product, Operator::Max, Operator::Min] {
                assert_eq!(raised(operator, real, &[infinity], &[2.0]), 0, "{operator:?}");
                // C's `a > b` raises this flag on a quiet NaN, and nothing else does.
                let allowed = if matches!(operator, Operator::Max | Operator::Min) { INVALID } else { 0 };
                assert_eq!(raised(operator, real, &[nan], &[2.0]) & !allowed, 0, "{operator:?}");
            }
            // Adding where the product subtracts would overflow in the first, and the other way round in the second.
            assert_eq!(raised(Operator::Product, complex, &[most, 0.4 * most], &[0.95, 0.25]), 0, "product");
            assert_eq!(raised(Operator::Product, complex, &[0.4 * most, most], &[0.95, -0.25]), 0, "product");
            assert_eq!(raised(Operator::Sum, complex, &[infinity, -infinity], &[infinity, -infinity]), 0, "sum");
            // The index has the bits of a signalling NaN, or of half of one.
            let located = |value: $float| [&value.to_le_bytes()[..], &0x7fa0_0001_u32.to_le_bytes()].concat();
            for operator in [Operator::MinLoc, Operator::MaxLoc] {
                assert_eq!(
                    flags(operator, Element::FloatAndIndex(SIZE), &located(1.0), &located(2.0)),
                    0,
                    "{operator:?}"
                );
            }
        }
    };
}

cases!(single_precision_raises_only_the_flags_of_a_scalar_loop, f32);
cases!(double_precision_raises_only_the_flags_of_a_scalar_loop, f64);
