//! Starts a job under a host's real launcher.

use crate::{Host, Outcome, compile, compile_library, paths};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// A job to run. By default it has `libcolltune.so` preloaded, none of the caller's MPI settings, a fresh working
/// directory and 120 seconds.
#[derive(Clone)]
pub struct Launch {
    host: Host,
    ranks: u32,
    verb: &'static str,
    emulated_nodes: Option<u32>,
    wrapper: Vec<OsString>,
    command: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    rank_variables: Vec<OsString>,
    files: Vec<(PathBuf, String)>,
    preloaded: bool,
    shim: Option<PathBuf>,
    seconds: u32,
}

impl Launch {
    /// Runs a program of `tests/programs/`; see [`compile`].
    pub fn new(host: Host, ranks: u32, source: &str) -> Self {
        Self::executable(host, ranks, compile(host, source))
    }

    pub fn executable(host: Host, ranks: u32, program: impl AsRef<OsStr>) -> Self {
        Self {
            host,
            ranks,
            verb: "run",
            emulated_nodes: None,
            wrapper: Vec::new(),
            command: vec![program.as_ref().into()],
            variables: Vec::new(),
            rank_variables: Vec::new(),
            files: Vec::new(),
            preloaded: true,
            shim: None,
            seconds: 120,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets a variable for the launcher, and so for every rank.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Sets a variable on one rank only.
    pub fn rank_env(self, rank: u32, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.late_env(&rank.to_string(), name, value.as_ref())
    }

    /// Sets a variable on every rank, out of the launcher's sight.
    pub fn ranks_env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.late_env("*", name, value.as_ref())
    }

    fn late_env(mut self, ranks: &str, name: &str, value: &OsStr) -> Self {
        let mut word = OsString::from(format!("{ranks}:{name}="));
        word.push(value);
        self.rank_variables.push(word);
        self
    }

    /// Puts a file into the job's working directory.
    pub fn file(mut self, name: impl Into<PathBuf>, contents: String) -> Self {
        self.files.push((name.into(), contents));
        self
    }

    pub fn tuning(self) -> Self {
        self.env("I_MPI_TUNING_MODE", "auto")
    }

    /// Tunes with trials from the first call on, however short the job, and dumps to `raced.dat`.
    pub fn racing(self) -> Self {
        self.tuning().env("I_MPI_TUNING_BIN_DUMP", "raced.dat").env("COLLTUNE_TRIAL_SHARE", "100")
    }

    /// Makes successive calls cycle through all presets.
    pub fn shuffled(self, seed: u64) -> Self {
        self.env("COLLTUNE_SHUFFLE", seed.to_string())
    }

    pub fn asynchronous(self) -> Self {
        self.env("I_MPI_ASYNC_PROGRESS", "1")
    }

    /// Leaves the library out.
    pub fn host_alone(mut self) -> Self {
        self.preloaded = false;
        self
    }

    /// Makes idle ranks give up their core, for jobs with more ranks than cores.
    pub fn yielding(mut self) -> Self {
        self.shim = Some(compile_library(None, "shims/yielding.c"));
        if self.host == Host::Intel { self.env("I_MPI_THREAD_YIELD", "2").env("I_MPI_SPIN_COUNT", "1") } else { self }
    }

    /// Puts the ranks on two loopback nodes, the larger half first.
    pub fn two_nodes(mut self) -> Self {
        self.verb = "run-two-nodes";
        self
    }

    /// Spreads the ranks evenly over the emulated cluster, with a network ten times as fast as the benchmark's.
    pub fn on_cluster(mut self, nodes: u32) -> Self {
        self.emulated_nodes = Some(nodes);
        self.env("NETWORK", "100 10 125")
    }

    /// Runs `colltune ARGS... -- mpiexec ...` in place of a bare preload.
    pub fn under_colltune(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.verb = "under";
        self.wrapper = vec![paths::colltune().into()];
        self.wrapper.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self.wrapper.push("--".into());
        self.host_alone()
    }

    pub fn time_limit(mut self, seconds: u32) -> Self {
        self.seconds = seconds;
        self
    }

    /// Waits for the machine, then runs the job to its end or its time limit.
    pub fn run(&self) -> Outcome {
        let _turn = paths::take_turn();
        self.run_out_of_turn()
    }

    /// For jobs that must overlap; the caller holds [`paths::take_turn`].
    pub fn run_out_of_turn(&self) -> Outcome {
        let directory = tempfile::tempdir().expect("a temporary directory");
        for (name, contents) in &self.files {
            fs::write(directory.path().join(name), contents).expect("room for a file");
        }
        let mut command = self.command(directory.path());
        let described = format!("{command:?}");
        // Files, since a rank that outlives its launcher would hold a pipe open.
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| directory.path().join(name));
        command.stdout(File::create(&stdout).expect("a log")).stderr(File::create(&stderr).expect("a log"));
        let status = command.stdin(Stdio::null()).status().expect("the timeout command");
        let read = |log| String::from_utf8_lossy(&fs::read(log).expect("a log")).into_owned();
        Outcome { status, stdout: read(stdout), stderr: read(stderr), described, directory }
    }

    fn command(&self, directory: &Path) -> Command {
        let mut command = Command::new("timeout");
        command.args(["-k", "5", &self.seconds.to_string()]);
        if let Some(nodes) = self.emulated_nodes {
            command.arg(paths::repository("benches/cluster/run")).arg(self.host.name());
            command.args([nodes, self.ranks / nodes].map(|count| count.to_string()));
        } else {
            command.arg(paths::repository("scripts/mpi"));
            command.args([self.verb, self.host.name(), &self.ranks.to_string()]).args(&self.wrapper);
        }
        if !self.rank_variables.is_empty() {
            command.arg(paths::repository("tests/programs/rank-env.sh")).args(&self.rank_variables).arg("--");
        }
        command.args(&self.command).current_dir(directory);

        for (name, _) in env::vars_os() {
            if ["I_MPI_", "COLLTUNE_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
                command.env_remove(name);
            }
        }
        let preloads: Vec<_> = self.preloaded.then(paths::library).into_iter().chain(self.shim.clone()).collect();
        if !preloads.is_empty() {
            command.env("LD_PRELOAD", env::join_paths(preloads).expect("paths without colons"));
        }
        if self.preloaded {
            command.env("COLLTUNE_SUMMARY", directory.join(Outcome::SUMMARY));
        }
        command.envs(self.variables.iter().cloned());
        command
    }
}
