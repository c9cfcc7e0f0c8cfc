//! Keeps our arithmetic apart from the program's floating-point traps, flags and rounding.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "fenv.rs")]
mod registers;

use std::hint::black_box;
use std::marker::PhantomData;

/// While it lives, this thread has no floating-point traps, rounds to nearest and keeps denormal numbers. Dropping it
/// puts back the state that it found, flags included.
///
/// No access to memory moves across either end. Arithmetic on values in registers may, since the compiler takes it to
/// have no side effect, so prefer [`with_default_floats`].
pub struct FloatGuard {
    saved: registers::FloatState,
    /// The state is the thread's.
    not_send: PhantomData<*const ()>,
}

impl FloatGuard {
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { saved: registers::FloatState::replace_with_default(), not_send: PhantomData }
    }
}

impl Drop for FloatGuard {
    #[inline]
    fn drop(&mut self) {
        self.saved.restore();
    }
}

/// Runs `work` under a [`FloatGuard`], with all of its arithmetic kept inside.
#[inline]
pub fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let _guard = FloatGuard::new();
    // To the compiler, the inputs come into being after the guard, and the result is read before its end.
    black_box(apart(black_box(work)))
}

/// What decides the bits of a thread's results: its rounding, and what it does with denormal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(u32);

impl FloatMode {
    #[inline]
    pub fn of_this_thread() -> Self {
        Self(registers::read_mode())
    }

    /// This thread has the mode until the result is dropped. Its traps and flags stay its own.
    #[inline]
    pub fn adopt(self) -> Option<AdoptedFloatMode> {
        let own = Self::of_this_thread();
        if own == self {
            return None;
        }
        registers::write_mode(self.0);
        Some(AdoptedFloatMode { own, not_send: PhantomData })
    }
}

pub struct AdoptedFloatMode {
    own: FloatMode,
    not_send: PhantomData<*const ()>,
}

impl Drop for AdoptedFloatMode {
    fn drop(&mut self) {
        registers::write_mode(self.own.0);
    }
}
