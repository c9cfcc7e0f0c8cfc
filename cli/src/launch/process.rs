//! Runs the launcher and passes signals on to it.

use super::reach::Reach;
use super::system::signals::{self, CaughtSignal};
use anyhow::Context;
use std::{
    io::{BufRead, BufReader, ErrorKind, Read},
    process::{Command, ExitCode, ExitStatus, Stdio},
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, Instant},
};

/// How long a launcher gets to end its ranks, and its output to arrive.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Ended {
    pub status: ExitStatus,
    /// Whether this process was asked to end meanwhile.
    pub interrupted: bool,
    pub timed_out: bool,
    /// From the start of the launcher to its end.
    pub elapsed: Duration,
}

impl Ended {
    /// The status as a shell gives it.
    pub fn code(&self) -> u32 {
        signals::shell_code(self.status)
    }

    /// For `main` to return. Only Windows has codes too long for that, and with one this process ends at once.
    pub fn exit_code(&self) -> ExitCode {
        u8::try_from(self.code()).map_or_else(|_| std::process::exit(self.code() as i32), ExitCode::from)
    }

    pub fn success(&self) -> bool {
        self.status.success() && !self.interrupted && !self.timed_out
    }
}

enum ProcessEvent {
    Signal(CaughtSignal),
    Line(String),
    OutputClosed(u32),
}

/// Handlers cannot be taken back, so one queue serves all launches, and a signal between two ends the second.
static EVENTS: OnceLock<(Sender<ProcessEvent>, Mutex<Receiver<ProcessEvent>>)> = OnceLock::new();

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Whether this process has been asked to end.
pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// From here on, a signal leaves this process alive to clean up.
pub fn catch_signals() -> anyhow::Result<()> {
    events().map(drop)
}

fn events() -> anyhow::Result<&'static (Sender<ProcessEvent>, Mutex<Receiver<ProcessEvent>>)> {
    if let Some(events) = EVENTS.get() {
        return Ok(events);
    }
    let (sender, receiver) = mpsc::channel();
    let signal_sender = sender.clone();
    signals::catch(move |signal| {
        INTERRUPTED.fetch_or(signal.asks_to_end(), Relaxed);
        let _ = signal_sender.send(ProcessEvent::Signal(signal));
    })
    .context("cannot catch signals")?;
    Ok(EVENTS.get_or_init(|| (sender, Mutex::new(receiver))))
}

pub fn run(command: Command) -> anyhow::Result<Ended> {
    supervise(command, Reach::Launcher, None, |_| ())
}

pub fn run_reading(mut command: Command, limit: Duration, on_line: impl FnMut(&str)) -> anyhow::Result<Ended> {
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    supervise(command, Reach::Launcher, Instant::now().checked_add(limit), on_line)
}

/// Reads standard error too. Whatever the command has started ends with it, so that the next one has the machine.
pub fn run_apart(mut command: Command, limit: Duration, on_line: impl FnMut(&str)) -> anyhow::Result<Ended> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    signals::give_own_group(&mut command);
    supervise(command, Reach::Group, Instant::now().checked_add(limit), on_line)
}

fn supervise(
    mut command: Command,
    reach: Reach,
    mut deadline: Option<Instant>,
    mut on_line: impl FnMut(&str),
) -> anyhow::Result<Ended> {
    let (sender, receiver) = events()?;
    let receiver = receiver.lock().unwrap_or_else(PoisonError::into_inner);
    receiver.try_iter().for_each(drop);
    anyhow::ensure!(!was_interrupted(), "interrupted");
    let started = Instant::now();
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            crate::output::notice(format_args!("cannot start {}: {error}", command.get_program().display()));
            let as_a_shell = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
            let status = signals::exited_with(as_a_shell);
            return Ok(Ended { status, interrupted: false, timed_out: false, elapsed: Duration::ZERO });
        }
    };
    let (id, output, errors) = (child.id(), child.stdout.take(), child.stderr.take());
    let mut open_pipes = read_lines(id, output, sender.clone()) + read_lines(id, errors, sender.clone());
    let (mut status, mut timed_out, mut elapsed) = (None, false, Duration::ZERO);
    loop {
        if status.is_none() {
            (status, elapsed) = (child.try_wait()?, started.elapsed());
            // A rank that outlives its launcher may hold the pipe open.
            deadline = status.map_or(deadline, |_| Some(Instant::now() + GRACE));
        }
        let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        if let Some(status) = status.filter(|_| open_pipes == 0 || left.is_zero()) {
            if reach == Reach::Group && open_pipes > 0 {
                signals::kill(&mut child, reach);
            }
            return Ok(Ended { status, interrupted: was_interrupted(), timed_out, elapsed });
        }
        if left.is_zero() {
            if timed_out {
                signals::kill(&mut child, reach)
            } else {
                signals::ask_to_end(&mut child, reach)
            }
            (timed_out, deadline) = (true, Some(Instant::now() + GRACE));
        }
        match receiver.recv_timeout(left.min(signals::LONGEST_WAIT)) {
            Ok(ProcessEvent::Line(line)) => on_line(&line),
            Ok(ProcessEvent::OutputClosed(of)) => open_pipes -= usize::from(of == id),
            Ok(ProcessEvent::Signal(signal)) if status.is_none() => signal.pass_on(&child, reach),
            Ok(ProcessEvent::Signal(_)) | Err(_) => {}
        }
    }
}

/// Returns the number of pipes that it reads.
fn read_lines(id: u32, pipe: Option<impl Read + Send + 'static>, sender: Sender<ProcessEvent>) -> usize {
    let Some(output) = pipe else { return 0 };
    thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let _ = sender.send(ProcessEvent::Line(String::from_utf8_lossy(&line).into_owned()));
        }
        let _ = sender.send(ProcessEvent::OutputClosed(id));
    });
    1
}
