//! Each reduction kernel, for each instruction set that this processor has, against arithmetic on one element at a time.

use colltune_shm::{Element, InstructionSet, Kernel, Operator, Operator::*, Span};
use fastrand::Rng;

/// Enough for every kernel's blocks and tails.
const COUNTS: [usize; 9] = [0, 1, 3, 7, 8, 17, 45, 128, 171];

/// `draw` makes an element's bytes, and `expect` combines two elements.
fn check(
    operator: Operator,
    element: Element,
    draw: impl Fn(&mut Rng) -> Vec<u8>,
    expect: impl Fn(&[u8], &[u8]) -> Vec<u8>,
) {
    let mut random = Rng::with_seed(1);
    let sets = [InstructionSet::Baseline, InstructionSet::Avx2, InstructionSet::Avx512];
    for set in sets.into_iter().filter(|&set| set <= InstructionSet::best()) {
        let kernel = Kernel::find(operator, element, set).expect("the standard defines it");
        for count in COUNTS {
            // The first byte puts the elements off their alignment, and the last must not be written.
            let (mut left, mut right, mut expected) = (vec![7], vec![7], vec![7]);
            for _ in 0..count {
                let (one, other) = (draw(&mut random), draw(&mut random));
                expected.extend(expect(&one, &other));
                left.extend(one);
                right.extend(other);
            }
            let len = left.len() - 1;
            for bytes in [&mut left, &mut right, &mut expected] {
                bytes.push(7);
            }
            let into = Span::of_bytes(&mut right).slice(1, len);
            kernel.apply(Span::of_bytes(&mut left).slice(1, len), into, into);
            assert!(right == expected, "{operator:?} of {count} {element:?} with {set:?}");
        }
    }
}

fn integer_bytes(value: i128, size: u8) -> Vec<u8> {
    value.to_le_bytes()[..size.into()].to_vec()
}

fn integer(bytes: &[u8], is_signed: bool) -> i128 {
    let is_negative = is_signed && bytes[bytes.len() - 1] >= 0x80;
    let mut wide = [if is_negative { 0xFF } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    i128::from_le_bytes(wide)
}

/// Floats hold small whole numbers here, so that no result is rounded.
fn float_bytes(value: i128, size: u8) -> Vec<u8> {
    if size == 4 { (value as f32).to_le_bytes().into() } else { (value as f64).to_le_bytes().into() }
}

fn float(bytes: &[u8]) -> i128 {
    match bytes.try_into() {
        Ok(single) => f32::from_le_bytes(single) as i128,
        Err(_) => f64::from_le_bytes(bytes.try_into().unwrap()) as i128,
    }
}

/// Never 0, since a product could then be the zero with a minus sign.
fn small_number(random: &mut Rng) -> i128 {
    2 * random.i128(-20..20) + 1
}

fn combine(operator: Operator, a: i128, b: i128) -> i128 {
    match operator {
        Max => a.max(b),
        Min => a.min(b),
        Sum => a + b,
        Product => a.wrapping_mul(b),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        LogicalAnd => (a != 0 && b != 0).into(),
        LogicalOr => (a != 0 || b != 0).into(),
        LogicalXor => ((a != 0) != (b != 0)).into(),
        MinLoc | MaxLoc => unreachable!("they take pairs"),
    }
}

#[test]
fn integers_wrap_around_and_compare_by_their_signedness() {
    for operator in [Max, Min, Sum, Product, BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor] {
        for size in [1, 2, 4, 8] {
            for (element, is_signed) in [(Element::Signed(size), true), (Element::Unsigned(size), false)] {
                let draw =
                    |random: &mut Rng| integer_bytes(if random.u8(..4) == 0 { 0 } else { random.i128(..) }, size);
                check(operator, element, draw, |a, b| {
                    integer_bytes(combine(operator, integer(a, is_signed), integer(b, is_signed)), size)
                });
            }
        }
    }
}

#[test]
fn real_and_complex_numbers_follow_their_arithmetic() {
    for size in [4, 8] {
        let real = |random: &mut Rng| float_bytes(small_number(random), size);
        for operator in [Max, Min, Sum, Product] {
            check(operator, Element::Float(size), real, |a, b| {
                float_bytes(combine(operator, float(a), float(b)), size)
            });
        }
        let draw = |random: &mut Rng| [real(random), real(random)].concat();
        let parts = |bytes: &[u8]| (float(&bytes[..size.into()]), float(&bytes[size.into()..]));
        for operator in [Sum, Product] {
            check(operator, Element::Complex(2 * size), draw, |left, right| {
                let ((a, b), (c, d)) = (parts(left), parts(right));
                let result = if operator == Sum { [a + c, b + d] } else { [a * c - b * d, a * d + b * c] };
                result.map(|part| float_bytes(part, size)).concat()
            });
        }
    }
}

#[test]
fn a_fortran_logical_keeps_its_compilers_value_for_true() {
    for operator in [LogicalAnd, LogicalOr, LogicalXor] {
        for (size, truth) in [(4, 1), (4, -1), (8, 1), (8, -1)] {
            let draw = |random: &mut Rng| integer_bytes(truth * random.i128(0..2), size);
            check(operator, Element::Logical(size), draw, |a, b| {
                integer_bytes(truth * combine(operator, integer(a, true), integer(b, true)), size)
            });
        }
    }
}

#[test]
fn of_two_equal_values_the_lower_index_is_kept() {
    use Element::{FloatAndIndex, FloatPair, SignedAndIndex};
    let signed = [2, 4, 8].map(|size| (SignedAndIndex(size), size));
    let floats = [4, 8].map(|size| [(FloatAndIndex(size), size), (FloatPair(size), size)]);
    for (element, size) in signed.into_iter().chain(floats.concat()) {
        let draw = |random: &mut Rng| {
            let (value, index) = (random.i128(-2..3), small_number(random));
            match element {
                SignedAndIndex(_) => [integer_bytes(value, size), integer_bytes(index, 4)].concat(),
                FloatAndIndex(_) => [float_bytes(value, size), integer_bytes(index, 4)].concat(),
                _ => [float_bytes(value, size), float_bytes(index, size)].concat(),
            }
        };
        for (operator, sign) in [(MinLoc, 1), (MaxLoc, -1)] {
            let order = |pair: &[u8]| {
                let (value, index) = pair.split_at(size.into());
                match element {
                    SignedAndIndex(_) => (sign * integer(value, true), integer(index, true)),
                    FloatAndIndex(_) => (sign * float(value), integer(index, true)),
                    _ => (sign * float(value), float(index)),
                }
            };
            check(operator, element, draw, |a, b| if order(a) < order(b) { a.into() } else { b.into() });
        }
    }
}
