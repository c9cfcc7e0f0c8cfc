//! Tuning files for the tests of the commands that read them, and a place to run those commands.
#![allow(dead_code, reason = "each test file uses a part")]

use colltune_tunefmt::{Cell, CellKey, Evidence, Platform, RunId, Shape, SizeClass, TuningFile};
use serde_json::Value;
use std::{fmt, fs, path::PathBuf, process::Command};

pub fn key(collective: &str, ranks: u32, bytes: u64) -> CellKey {
    CellKey::new(collective.parse().unwrap(), Shape::one_node(ranks), SizeClass::of(bytes))
}

/// Each preset's times lie within 2% of its median.
pub fn cell(calls: u64, medians: &[(&str, u64)]) -> Cell {
    let times = |ns: u64| Evidence::from_iter((0..calls).map(|call| ns * (98 + call % 5) / 100));
    Cell::from_evidence(medians.iter().map(|&(preset, ns)| (preset.into(), times(ns))))
}

/// On 4 ranks, allreduce goes to `shm-split` from 8 to 63 bytes, to `ring` at 4 KiB, and is undecided at 1 MiB.
/// On 2 ranks, bcast stays `native`.
pub fn sample(run: u64) -> TuningFile {
    let small = cell(20, &[("native", 1000), ("shm-split", 250), ("recursive-doubling", 500)]);
    let mut file = TuningFile::new(Platform::new("Test CPU", "MPICH", "4.0"));
    file.runs.insert(RunId(run));
    file.cells.extend([8, 16, 32].map(|bytes| (key("allreduce", 4, bytes), small.clone())));
    file.cells.extend([
        (key("allreduce", 4, 4096), cell(20, &[("native", 8000), ("ring", 4000), ("rabenseifner", 4030)])),
        (key("allreduce", 4, 1 << 20), cell(1, &[("native", 900_000), ("ring", 800_000)])),
        (key("bcast", 2, 64), cell(20, &[("native", 300), ("binomial", 600)])),
    ]);
    file
}

/// A working directory in which `a.dat` holds [`sample`].
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.save("a.dat", &sample(1));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn save(&self, name: &str, file: &TuningFile) {
        self.write(name, file.to_bytes());
    }

    pub fn load(&self, name: &str) -> TuningFile {
        TuningFile::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// The words of `line` are the arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_colltune"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_clear();
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    /// Asserts that standard output holds `words`, however they are spaced.
    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(Vec::from_iter(self.stdout.split_whitespace()).join(" ").contains(words), "no {words:?} in {self}");
        self
    }

    #[track_caller]
    pub fn notices(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self}");
        self
    }

    #[track_caller]
    pub fn refuses(self, words: &str) -> Self {
        assert_eq!(self.stdout, "");
        self.exits(2).notices(words)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {:?}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
