//! The coroutine that a rank runs on. The engine waits by polling deep inside its calls, so a rank needs a stack of its
//! own, and threads would leave the order of the ranks to the kernel.
#![allow(unsafe_code)]

use corosensei::{Coroutine, Yielder, stack::DefaultStack};
use std::{cell::Cell, ptr};

const STACK_BYTES: usize = 1 << 20;

thread_local! {
    /// That of the fiber that is running, or null.
    static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
}

struct Running;

impl Drop for Running {
    fn drop(&mut self) {
        YIELDER.set(ptr::null());
    }
}

pub struct Fiber(Coroutine<(), (), ()>);

impl Fiber {
    pub fn new(work: impl FnOnce() + 'static) -> Self {
        let stack = DefaultStack::new(STACK_BYTES).expect("the address space has room");
        Self(Coroutine::with_stack(stack, |yielder, ()| {
            let _running = Running;
            YIELDER.set(yielder);
            work();
        }))
    }

    /// Runs it until it suspends or ends, and says whether it has ended. Its panics come out here.
    pub fn resume(&mut self) -> bool {
        assert!(YIELDER.get().is_null(), "a fiber cannot resume another");
        self.0.resume(());
        self.0.done()
    }
}

/// Returns when the running fiber is next resumed.
pub fn suspend() {
    let yielder = YIELDER.replace(ptr::null());
    // SAFETY: the pointer is set only while its fiber runs, and the yielder lies on that fiber's stack.
    unsafe { yielder.as_ref() }.expect("only a rank can wait").suspend(());
    YIELDER.set(yielder);
}
