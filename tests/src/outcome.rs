//! What a job left behind.

use colltune_tunefmt::{
    NATIVE, SizeClass, TuningFile,
    coverage::Reason,
    summary::{RunSummary, Usage},
};
use std::{collections::BTreeSet, fmt, path::PathBuf, process::ExitStatus};
use tempfile::TempDir;

/// A job that has ended. It prints as the command and all its output, for failure messages.
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub(crate) described: String,
    pub(crate) directory: TempDir,
}

impl Outcome {
    pub(crate) const SUMMARY: &str = "summary";

    /// Asserts that the job exited with 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }

    /// Asserts that a self-checking program reached its end.
    #[track_caller]
    pub fn passed(self) -> Self {
        assert!(self.stdout.lines().any(|line| line.trim() == "passed"), "{self}");
        self.succeeded()
    }

    /// Asserts that the program passed and that the library said nothing.
    #[track_caller]
    pub fn passed_silently(self) -> Self {
        assert!(self.notices().is_empty(), "{self}");
        self.passed()
    }

    /// Whether the job was ended at its time limit.
    pub fn timed_out(&self) -> bool {
        self.status.code() == Some(124)
    }

    /// The library's lines on stderr.
    pub fn notices(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("colltune: ")).collect()
    }

    /// Asserts that the library printed exactly one line, which holds all these words.
    #[track_caller]
    pub fn noticed_once(self, words: &[&str]) -> Self {
        let found = matches!(self.notices()[..], [line] if words.iter().all(|word| line.contains(word)));
        assert!(found, "expected one notice with {words:?}\n{self}");
        self
    }

    /// Asserts that the library ran some call itself, so that the job was a test of more than the host.
    #[track_caller]
    pub fn left_the_host(self) -> Self {
        assert!(self.calls_off_the_host() > 0, "only native ran\n{self}");
        self
    }

    /// Asserts that the library passed every call to the host.
    #[track_caller]
    pub fn stayed_native(self) -> Self {
        let usage = self.summary().usage;
        assert!(usage.iter().all(|usage| usage.preset == NATIVE), "{usage:?}\n{self}");
        self
    }

    /// Asserts that one preset ran all calls of this size class.
    #[track_caller]
    pub fn ran_only(self, collective: &str, bytes: u64, preset: &str) -> Self {
        let ran = self.presets_at(collective, bytes);
        assert!(ran.iter().eq([preset]), "{collective} of {bytes} bytes ran {ran:?}, not {preset}\n{self}");
        self
    }

    /// What the library says of a job with a bare preload.
    #[track_caller]
    pub fn summary(&self) -> RunSummary {
        RunSummary::read(self.path(Self::SUMMARY)).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// A tuning file that the job wrote.
    #[track_caller]
    pub fn dump(&self, name: &str) -> TuningFile {
        TuningFile::read(self.path(name)).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// How often a collective, such as `iallreduce`, was called.
    pub fn calls(&self, collective: &str) -> u64 {
        self.usage(collective).map(|usage| usage.calls).sum()
    }

    /// The calls that ran a preset of the library's own.
    #[track_caller]
    pub fn calls_off_the_host(&self) -> u64 {
        self.summary().usage.iter().filter(|usage| usage.preset != NATIVE).map(|usage| usage.calls).sum()
    }

    /// The calls that one reason accounts for, summed over the ranks.
    pub fn calls_for(&self, reason: Reason) -> u64 {
        self.summary().coverage.iter().filter(|row| row.reason == reason).map(|row| row.calls).sum()
    }

    /// The presets that ran a collective.
    pub fn presets(&self, collective: &str) -> BTreeSet<String> {
        self.usage(collective).map(|usage| usage.preset).collect()
    }

    /// The presets that ran a collective in one size class.
    pub fn presets_at(&self, collective: &str, bytes: u64) -> BTreeSet<String> {
        let in_class = self.usage(collective).filter(|usage| usage.cell.size == SizeClass::of(bytes));
        in_class.map(|usage| usage.preset).collect()
    }

    fn usage(&self, collective: &str) -> impl Iterator<Item = Usage> {
        let collective = collective.parse().expect("a collective's name");
        self.summary().usage.into_iter().filter(move |usage| usage.cell.collective == collective && usage.calls > 0)
    }

    /// A path in the job's working directory, which lasts as long as this value.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let late = if self.timed_out() { ", out of time" } else { "" };
        write!(f, "{}\n{}{late}\n--- stdout\n{}--- stderr\n{}", self.described, self.status, self.stdout, self.stderr)
    }
}
