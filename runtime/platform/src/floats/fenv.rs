//! Any other processor, through the C library's `fenv.h`.

use std::ffi::c_int;

/// `FE_TONEAREST` on POWER, RISC-V and LoongArch.
const TO_NEAREST: c_int = 0;

/// More room than any `fenv_t` takes.
#[repr(C, align(16))]
pub struct FloatState([u8; 64]);

unsafe extern "C" {
    fn feholdexcept(saved: *mut FloatState) -> c_int;
    safe fn fegetround() -> c_int;
    fn fesetround(mode: c_int) -> c_int;
    fn fesetenv(saved: *const FloatState) -> c_int;
}

impl FloatState {
    pub fn replace_with_default() -> Self {
        let mut found = Self([0; 64]);
        // SAFETY: there is room for the state, and the new one is the default, which Rust assumes.
        unsafe {
            feholdexcept(&mut found);
            fesetround(TO_NEAREST);
        }
        found
    }

    pub fn restore(&self) {
        // SAFETY: `feholdexcept` wrote the state.
        unsafe { fesetenv(self) };
    }
}

pub fn read_mode() -> u32 {
    fegetround() as u32
}

pub fn write_mode(mode: u32) {
    // SAFETY: the mode is one that a thread of the program has had.
    unsafe { fesetround(mode as c_int) };
}
