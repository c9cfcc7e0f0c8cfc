//! The SSE and x87 registers. Reading them is cheap and writing is not, so they are written only where they differ.

use std::arch::asm;

const SSE_FLAGS: u32 = 0x3f;
const SSE_DEFAULT: u32 = 0x1f80;
/// Flushing results to zero, the rounding, and taking denormal operands for zero.
const SSE_MODE: u32 = 0xe040;
const X87_TRAP_MASKS: u16 = 0x3f;
const X87_ROUNDING: u16 = 0x0c00;
/// The exceptions, the stack fault and the summary of unmasked ones.
const X87_FLAGS: u16 = 0x80ff;
const X87_TRAP_IS_PENDING: u16 = 0x80;

pub struct FloatState {
    sse: u32,
    x87_control: u16,
    x87_status: u16,
}

impl FloatState {
    #[inline]
    fn read() -> Self {
        let (mut sse, mut x87_control, x87_status): (u32, u16, u16);
        (sse, x87_control) = (0, 0);
        // SAFETY: it writes only to the two variables, and none of the instructions traps.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", "fnstsw ax",
                in(reg) &raw mut sse, in(reg) &raw mut x87_control, out("ax") x87_status, options(nostack));
        }
        Self { sse, x87_control, x87_status }
    }

    #[inline]
    pub fn replace_with_default() -> Self {
        let found = Self::read();
        if found.sse & !SSE_FLAGS != SSE_DEFAULT {
            write_sse(SSE_DEFAULT | found.sse & SSE_FLAGS);
        }
        let control = found.x87_control & !X87_ROUNDING | X87_TRAP_MASKS;
        if found.x87_status & X87_TRAP_IS_PENDING != 0 {
            write_x87(control, 0);
        } else if control != found.x87_control {
            write_x87_control(control);
        }
        found
    }

    #[inline]
    pub fn restore(&self) {
        let now = Self::read();
        if now.sse != self.sse {
            write_sse(self.sse);
        }
        if (now.x87_status ^ self.x87_status) & X87_FLAGS != 0 {
            write_x87(self.x87_control, self.x87_status);
        } else if now.x87_control != self.x87_control {
            write_x87_control(self.x87_control);
        }
    }
}

#[inline]
fn write_sse(state: u32) {
    // SAFETY: the state is the default, which Rust assumes, or the one that our caller came with.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
}

#[inline]
fn write_x87_control(control: u16) {
    // SAFETY: as for SSE.
    unsafe { asm!("fldcw [{}]", in(reg) &raw const control, options(nostack)) };
}

/// The flags can be written only with the whole environment. This also does not set off a pending trap.
#[cold]
fn write_x87(control: u16, status: u16) {
    let mut environment = [0_u16; 14];
    // SAFETY: the environment takes 28 bytes.
    unsafe { asm!("fnstenv [{}]", in(reg) &raw mut environment, options(nostack)) };
    environment[0] = control;
    environment[2] = environment[2] & !X87_FLAGS | status & X87_FLAGS;
    // SAFETY: the register stack is described as it was just now.
    unsafe { asm!("fldenv [{}]", in(reg) &raw const environment, options(nostack)) };
}

pub fn read_mode() -> u32 {
    FloatState::read().sse & SSE_MODE
}

pub fn write_mode(mode: u32) {
    write_sse(FloatState::read().sse & !SSE_MODE | mode);
}
