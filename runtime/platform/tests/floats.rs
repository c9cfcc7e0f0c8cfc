//! The floating-point state is the program's, as the C library sees it.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code)]

use colltune_platform::{spawn_without_signals, with_default_floats};
use std::hint::black_box;

const INVALID: i32 = 1;
const DIVIDE_BY_ZERO: i32 = 4;
const OVERFLOW: i32 = 8;
const ALL: i32 = 0x3d;
const UPWARD: i32 = 0x800;

unsafe extern "C" {
    safe fn feenableexcept(traps: i32) -> i32;
    safe fn fegetexcept() -> i32;
    safe fn feclearexcept(flags: i32) -> i32;
    safe fn feraiseexcept(flags: i32) -> i32;
    safe fn fetestexcept(flags: i32) -> i32;
    safe fn fesetround(mode: i32) -> i32;
    safe fn fegetround() -> i32;
}

/// glibc raises an overflow in the x87 unit, and Rust divides in SSE.
fn raise_in_both_units() -> f64 {
    feraiseexcept(OVERFLOW);
    black_box(0.0_f64) / black_box(0.0)
}

#[test]
fn traps_and_rounding_are_off_inside_and_back_afterwards() {
    feclearexcept(ALL);
    feenableexcept(INVALID | OVERFLOW);
    fesetround(UPWARD);
    let (is_nan, third) = with_default_floats(|| (raise_in_both_units().is_nan(), black_box(1.0_f64) / 3.0));
    assert_eq!((fegetexcept(), fegetround(), fetestexcept(ALL)), (INVALID | OVERFLOW, UPWARD, 0));
    assert!(is_nan);
    assert_eq!(third.to_bits(), 0x3fd5_5555_5555_5555);
}

#[test]
fn flags_are_neither_added_nor_lost() {
    feclearexcept(ALL);
    feraiseexcept(DIVIDE_BY_ZERO);
    with_default_floats(raise_in_both_units);
    assert_eq!(fetestexcept(ALL), DIVIDE_BY_ZERO);
    feraiseexcept(OVERFLOW);
    with_default_floats(|| feclearexcept(ALL));
    assert_eq!(fetestexcept(ALL), DIVIDE_BY_ZERO | OVERFLOW);
}

#[test]
fn our_threads_do_not_inherit_traps() {
    feclearexcept(ALL);
    feenableexcept(INVALID | OVERFLOW);
    spawn_without_signals("test", || assert!(raise_in_both_units().is_nan())).unwrap().join().unwrap();
}
