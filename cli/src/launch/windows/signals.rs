//! Ctrl-C and exit statuses.

use crate::launch::reach::Reach;
use std::{
    io,
    os::windows::process::ExitStatusExt,
    process::{Child, Command, ExitStatus},
    time::Duration,
};

/// How long to wait between looks at a child, whose end sends no signal.
pub const LONGEST_WAIT: Duration = Duration::from_millis(20);

/// Ctrl-C or Ctrl-Break.
pub struct CaughtSignal;

impl CaughtSignal {
    pub fn asks_to_end(&self) -> bool {
        true
    }

    /// The console has told every process that is attached to it.
    pub fn pass_on(&self, _child: &Child, _reach: Reach) {}
}

/// From here on, Ctrl-C goes to `on_signal` and leaves this process alive.
pub fn catch(on_signal: impl Fn(CaughtSignal) + Send + Sync + 'static) -> io::Result<()> {
    colltune_platform::console::catch_interrupts(move || on_signal(CaughtSignal))
}

/// Windows has no gentler way to reach one process.
pub fn ask_to_end(child: &mut Child, reach: Reach) {
    kill(child, reach);
}

/// The launchers here end their ranks when they die, and no group is needed for that.
pub fn give_own_group(_command: &mut Command) {}

pub fn kill(child: &mut Child, _reach: Reach) {
    let _ = child.kill();
}

pub fn shell_code(status: ExitStatus) -> u32 {
    status.code().unwrap_or(1) as u32
}

pub fn exited_with(code: u8) -> ExitStatus {
    ExitStatus::from_raw(code.into())
}
