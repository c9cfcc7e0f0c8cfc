//! MPI's built-in reductions (MPI-4.1, 6.9.2 and 6.9.4), vectorised for the CPU at hand.

use crate::span::Span;
use std::sync::LazyLock;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Max,
    Min,
    Sum,
    Product,
    LogicalAnd,
    BitAnd,
    LogicalOr,
    BitOr,
    LogicalXor,
    BitXor,
    MinLoc,
    MaxLoc,
}

/// An element as it lies packed. Numbers are sizes in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    Complex(u8),
    /// A Fortran `LOGICAL`, whose true value differs from compiler to compiler.
    Logical(u8),
    /// A signed value of this size, then an `int`.
    SignedAndIndex(u8),
    FloatAndIndex(u8),
    /// A value and an index, both floats of this size.
    FloatPair(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What every CPU of the architecture has: SSE2 or NEON.
    Baseline,
    Avx2,
    Avx512,
}

impl InstructionSet {
    pub fn best() -> Self {
        static BEST: LazyLock<InstructionSet> = LazyLock::new(|| {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq") {
                return InstructionSet::Avx512;
            } else if is_x86_feature_detected!("avx2") {
                return InstructionSet::Avx2;
            }
            InstructionSet::Baseline
        });
        *BEST
    }
}

type Loop = unsafe fn(*const u8, *const u8, *mut u8, usize);

#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    run: Loop,
}

impl Kernel {
    /// None where the standard does not define the operator on the element, or the CPU lacks the instructions.
    pub fn find(operator: Operator, element: Element, set: InstructionSet) -> Option<Self> {
        macro_rules! kernels {
            ($type:ty: $($operator:ident($a:ident, $b:ident) = $result:expr),+) => {
                match operator {
                    $(Operator::$operator => Some(compile(set, |$a: $type, $b: $type| $result)),)+
                    _ => None,
                }
            };
        }
        macro_rules! integer {
            ($signed:ty, $unsigned:ty, $is_signed:expr) => {
                match operator {
                    Operator::Max | Operator::Min if $is_signed => kernels!($signed: Max(a, b) = a.max(b), Min(a, b) = a.min(b)),
                    // Two's complement makes the rest the same for both.
                    _ => kernels!($unsigned:
                        Max(a, b) = a.max(b), Min(a, b) = a.min(b),
                        Sum(a, b) = a.wrapping_add(b), Product(a, b) = a.wrapping_mul(b),
                        BitAnd(a, b) = a & b, BitOr(a, b) = a | b, BitXor(a, b) = a ^ b,
                        LogicalAnd(a, b) = ((a != 0) & (b != 0)).into(), LogicalOr(a, b) = (a | b != 0).into(),
                        LogicalXor(a, b) = ((a != 0) != (b != 0)).into()),
                }
            };
        }
        macro_rules! float {
            ($type:ty) => {
                kernels!($type: Sum(a, b) = a + b, Product(a, b) = a * b,
                    Max(a, b) = if a > b { a } else { b }, Min(a, b) = if a < b { a } else { b })
            };
        }
        macro_rules! complex {
            ($type:ty) => {
                kernels!([$type; 2]: Sum(a, b) = [a[0] + b[0], a[1] + b[1]],
                    Product(a, b) = [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
                        .map(|part| <$type>::from_bits(keep_scalar(part.to_bits().into()) as _)))
            };
        }
        // A true result is always one of the operands, so its representation need not be known.
        macro_rules! logical {
            ($type:ty) => {
                kernels!($type: LogicalAnd(a, b) = if a != 0 { b } else { 0 }, LogicalOr(a, b) = if a != 0 { a } else { b },
                    LogicalXor(a, b) = if a == 0 { b } else if b == 0 { a } else { 0 })
            };
        }
        macro_rules! located {
            ($value:ty, $index:ty) => {
                kernels!(Located<$value, $index>: MinLoc(a, b) = a.or(b, |a, b| a < b), MaxLoc(a, b) = a.or(b, |a, b| a > b))
            };
        }
        macro_rules! float_and_index {
            ($type:ty) => {{
                #[inline(always)]
                fn scalar(pair: Located<$type, i32>) -> Located<$type, i32> {
                    Located { value: <$type>::from_bits(keep_scalar({ pair.value }.to_bits().into()) as _), ..pair }
                }
                kernels!(Located<$type, i32>: MinLoc(a, b) = scalar(a).or(scalar(b), |a, b| a < b),
                    MaxLoc(a, b) = scalar(a).or(scalar(b), |a, b| a > b))
            }};
        }
        if set > InstructionSet::best() {
            return None;
        }
        let is_signed = matches!(element, Element::Signed(_));
        let run = match element {
            Element::Signed(1) | Element::Unsigned(1) => integer!(i8, u8, is_signed),
            Element::Signed(2) | Element::Unsigned(2) => integer!(i16, u16, is_signed),
            Element::Signed(4) | Element::Unsigned(4) => integer!(i32, u32, is_signed),
            Element::Signed(8) | Element::Unsigned(8) => integer!(i64, u64, is_signed),
            Element::Float(4) => float!(f32),
            Element::Float(8) => float!(f64),
            Element::Complex(8) => complex!(f32),
            Element::Complex(16) => complex!(f64),
            Element::Logical(4) => logical!(u32),
            Element::Logical(8) => logical!(u64),
            Element::SignedAndIndex(2) => located!(i16, i32),
            Element::SignedAndIndex(4) => located!(i32, i32),
            Element::SignedAndIndex(8) => located!(i64, i32),
            Element::FloatAndIndex(4) => float_and_index!(f32),
            Element::FloatAndIndex(8) => float_and_index!(f64),
            Element::FloatPair(4) => located!(f32, f32),
            Element::FloatPair(8) => located!(f64, f64),
            _ => None,
        };
        run.map(|run| Self { run })
    }

    /// `into = left op right`, element by element. `into` may be either operand.
    #[inline]
    pub fn apply(self, left: Span<'_>, right: Span<'_>, into: Span<'_>) {
        assert!(left.len() == into.len() && right.len() == into.len());
        // SAFETY: all three spans have this length, and `find` checked the CPU.
        unsafe { (self.run)(left.as_ptr(), right.as_ptr(), into.as_ptr(), into.len()) }
    }
}

/// Keeps the compiler from vectorising across these bits. It would compute in lanes whose results it then drops, and those
/// could raise exceptions that the program's own data does not: a complex product would both add and subtract in all
/// lanes, and an index of -1 would be compared as a NaN.
#[inline(always)]
fn keep_scalar(bits: u64) -> u64 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut bits = bits;
        // SAFETY: it is only a comment.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) bits, options(pure, nomem, nostack, preserves_flags)) };
        bits
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    std::hint::black_box(bits)
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Located<V, I> {
    value: V,
    index: I,
}

impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Located<V, I> {
    #[inline(always)]
    fn or(self, other: Self, beats: impl Fn(V, V) -> bool) -> Self {
        let is_first_of_a_tie = { self.value } == { other.value } && { self.index } < { other.index };
        if beats(self.value, other.value) || is_first_of_a_tie { self } else { other }
    }
}

/// Picks the loop over `_combine`, a closure that captures nothing and so is wholly described by its type.
fn compile<T: Copy, F: Fn(T, T) -> T + Copy>(set: InstructionSet, _combine: F) -> Loop {
    const { assert!(size_of::<F>() == 0) };
    match set {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => run_avx512::<T, F>,
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => run_avx2::<T, F>,
        _ => run::<T, F>,
    }
}

/// # Safety
/// The pointers are valid for `bytes`, and `F` is an inhabited type of size zero.
#[inline(always)]
unsafe fn run<T: Copy, F: Fn(T, T) -> T>(left: *const u8, right: *const u8, into: *mut u8, bytes: usize) {
    /// Loading a whole block before storing any of it lets the compiler vectorise although the pointers may alias.
    #[inline(always)]
    unsafe fn blocks<T: Copy, F: Fn(T, T) -> T, const N: usize>(
        at: [*mut T; 3],
        mut done: usize,
        count: usize,
    ) -> usize {
        // SAFETY: the caller's promises; every access is unaligned and below `count` elements.
        unsafe {
            let combine: F = std::mem::zeroed();
            while count - done >= N {
                let [left, right, into] = at.map(|start| start.add(done).cast::<[T; N]>());
                let (mut block, right) = (left.read_unaligned(), right.read_unaligned());
                for i in 0..N {
                    block[i] = combine(block[i], right[i]);
                }
                into.write_unaligned(block);
                done += N;
                // Keeps the compiler from vectorising across blocks, which with AVX-512 it does by slow gathers.
                compiler_fence(SeqCst);
            }
        }
        done
    }
    let (at, count) = ([left as *mut T, right as *mut T, into.cast()], bytes / size_of::<T>());
    // SAFETY: the caller's promises.
    unsafe {
        let done = match size_of::<T>() {
            1 => blocks::<T, F, 32>(at, blocks::<T, F, 128>(at, 0, count), count),
            2 => blocks::<T, F, 16>(at, blocks::<T, F, 64>(at, 0, count), count),
            4 => blocks::<T, F, 8>(at, blocks::<T, F, 32>(at, 0, count), count),
            8 => blocks::<T, F, 4>(at, blocks::<T, F, 16>(at, 0, count), count),
            16 => blocks::<T, F, 8>(at, 0, count),
            _ => 0,
        };
        blocks::<T, F, 1>(at, done, count);
    }
}

macro_rules! run_with {
    ($name:ident, $features:literal) => {
        /// # Safety
        /// As for [`run`], on a CPU with these features.
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = $features)]
        unsafe fn $name<T: Copy, F: Fn(T, T) -> T>(left: *const u8, right: *const u8, into: *mut u8, bytes: usize) {
            // SAFETY: the caller's promises.
            unsafe { run::<T, F>(left, right, into, bytes) }
        }
    };
}

run_with!(run_avx2, "avx2");
run_with!(run_avx512, "avx512f,avx512bw,avx512dq");
