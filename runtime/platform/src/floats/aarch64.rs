//! Arm's control and status registers. They are written only where they differ, since a write may stall the core.

use std::arch::asm;

/// No traps, rounding to nearest, denormal numbers kept.
const DEFAULT_CONTROL: u64 = 0;
const TRAPS: u64 = 0x9f00;

pub struct FloatState {
    control: u64,
    status: u64,
}

impl FloatState {
    #[inline]
    fn read() -> Self {
        let (control, status);
        // SAFETY: it only reads the two registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        Self { control, status }
    }

    #[inline]
    pub fn replace_with_default() -> Self {
        let found = Self::read();
        if found.control != DEFAULT_CONTROL {
            write_control(DEFAULT_CONTROL);
        }
        found
    }

    #[inline]
    pub fn restore(&self) {
        let now = Self::read();
        if now.status != self.status {
            // SAFETY: the register holds only flags.
            unsafe { asm!("msr fpsr, {}", in(reg) self.status, options(nostack)) };
        }
        if now.control != self.control {
            write_control(self.control);
        }
    }
}

#[inline]
fn write_control(control: u64) {
    // SAFETY: the state is the default, which Rust assumes, or the one that our caller came with.
    unsafe { asm!("msr fpcr, {}", in(reg) control, options(nostack)) };
}

pub fn read_mode() -> u32 {
    (FloatState::read().control & !TRAPS) as u32
}

pub fn write_mode(mode: u32) {
    write_control(FloatState::read().control & TRAPS | u64::from(mode));
}
