//! Signals and exit statuses.

use crate::launch::reach::Reach;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::{
    consts::signal::*,
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};
use std::{
    fs, io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus},
    thread,
    time::Duration,
};

const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// Batch systems warn of a time limit with these.
const WARNING: [i32; 4] = [SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
/// How long to wait between looks at a child. Its end is itself a signal.
pub const LONGEST_WAIT: Duration = Duration::MAX;

pub struct CaughtSignal {
    number: i32,
    from_keyboard: bool,
}

impl CaughtSignal {
    pub fn asks_to_end(&self) -> bool {
        ENDING.contains(&self.number)
    }

    pub fn pass_on(&self, child: &Child, reach: Reach) {
        // The terminal has told the launcher too, which takes a second Ctrl-C as an order to skip its cleanup.
        if self.number != SIGCHLD && (!self.from_keyboard || reach == Reach::Group) {
            signal(child, self.number, if self.asks_to_end() { reach } else { Reach::Launcher });
        }
    }
}

/// From here on, signals go to `on_signal` and leave this process alive.
pub fn catch(on_signal: impl Fn(CaughtSignal) + Send + 'static) -> io::Result<()> {
    let ignored = ignored_signals();
    let wanted = ENDING.into_iter().chain(WARNING).filter(|number| ignored >> (number - 1) & 1 == 0);
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(wanted.chain([SIGCHLD]))?;
    thread::spawn(move || {
        for signal in signals.forever() {
            // A positive code means that the kernel sent it.
            let from_keyboard = matches!(signal.si_signo, SIGINT | SIGQUIT) && signal.si_code > 0;
            on_signal(CaughtSignal { number: signal.si_signo, from_keyboard });
        }
    });
    Ok(())
}

/// What `nohup` or a shell told this process to ignore; the job must inherit that.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

pub fn give_own_group(command: &mut Command) {
    command.process_group(0);
}

pub fn ask_to_end(child: &mut Child, reach: Reach) {
    signal(child, SIGTERM, reach);
}

pub fn kill(child: &mut Child, reach: Reach) {
    signal(child, SIGKILL, reach);
}

/// The child is not yet reaped, or its group still has members, so its id is still its own.
fn signal(child: &Child, number: i32, reach: Reach) {
    let send = if reach == Reach::Group { kill_process_group } else { kill_process };
    if let Some(signal) = Signal::from_named_raw(number) {
        let _ = send(Pid::from_child(child), signal);
    }
}

/// A fatal signal counts as 128 plus its number.
pub fn shell_code(status: ExitStatus) -> u32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u32
}

pub fn exited_with(code: u8) -> ExitStatus {
    ExitStatus::from_raw(i32::from(code) << 8)
}
