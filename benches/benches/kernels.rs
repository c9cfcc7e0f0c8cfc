//! The reduction kernels and the non-temporal copy beside `memcpy`, in GB/s of output on one core.
//!
//!     cargo bench -p colltune-benches --bench kernels
//!
//! A kernel reads twice as much as a copy does, so half of `memcpy`'s rate is its floor where reading is the limit.

use colltune_shm::{Element, InstructionSet, Kernel, Operator, Scratch, Span, stream};
use std::{hint::black_box, time::Instant};

/// Three buffers of each fit in the first, second and third level of cache, and in none.
const SIZES: [usize; 4] = [4 << 10, 128 << 10, 2 << 20, 64 << 20];
const BYTES_IN_A_TIMING: usize = 64 << 20;
const TIMINGS: usize = 9;

const KERNELS: [(&str, Operator, Element); 5] = [
    ("sum f64", Operator::Sum, Element::Float(8)),
    ("max f32", Operator::Max, Element::Float(4)),
    ("sum i32", Operator::Sum, Element::Signed(4)),
    ("product complex f64", Operator::Product, Element::Complex(16)),
    ("minloc f32 i32", Operator::MinLoc, Element::FloatAndIndex(4)),
];

fn print_row(name: &str, buffers: &[Scratch; 3], work: impl Fn([Span<'_>; 3])) {
    let rate = |bytes: usize| {
        let spans = buffers.each_ref().map(|buffer| buffer.span().slice(0, bytes));
        let timing = |_| {
            let start = Instant::now();
            for _ in 0..BYTES_IN_A_TIMING / bytes {
                work(black_box(spans));
            }
            start.elapsed()
        };
        let mut times: Vec<_> = (0..TIMINGS).map(timing).collect();
        times.sort();
        format!("{:9.1}", BYTES_IN_A_TIMING as f64 / times[TIMINGS / 2].as_nanos() as f64)
    };
    println!("{name:32}{}", SIZES.map(rate).concat());
}

fn main() {
    // Bytes of 0x3f are ordinary numbers in every floating-point type.
    let mut filling = vec![0x3f; SIZES[SIZES.len() - 1]];
    let buffers = std::array::from_fn(|_| {
        let mut buffer = Scratch::default();
        buffer.reserve(filling.len());
        buffer.span().copy_from(Span::of_bytes(&mut filling));
        buffer
    });
    println!("{:32}{}", "GB/s at KiB", SIZES.map(|bytes| format!("{:9}", bytes >> 10)).concat());
    print_row("memcpy", &buffers, |[from, _, into]| into.copy_from(from));
    print_row("non-temporal copy", &buffers, |[from, _, into]| stream(into, from));
    for (name, operator, element) in KERNELS {
        for set in [InstructionSet::Baseline, InstructionSet::Avx2, InstructionSet::Avx512] {
            let Some(kernel) = Kernel::find(operator, element, set) else { continue };
            print_row(&format!("{name}, {set:?}"), &buffers, |[left, right, into]| kernel.apply(left, right, into));
        }
    }
}
