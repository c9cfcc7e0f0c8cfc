//! Starts a job, and collects its summary.

use super::{
    forward,
    job::LaunchJob,
    library,
    line::Line,
    names::{ASAN_OPTIONS, BIN, DUMP, PRELOAD, PROFILE, STORE, SUMMARY},
    open_mpi,
    process::{self, Ended},
    scratch::ScratchFolder,
    system::files::NEEDS_STARTER,
};
use crate::output;
use anyhow::Context;
use colltune_tunefmt::{Cause, summary::RunSummary};
use std::{
    env,
    ffi::{OsStr, OsString},
    path::{self, Path},
    process::{Command, Stdio},
    time::Duration,
};

/// What to tell a user whose job left no summary.
pub const NO_MPI_CALL: &str = if NEEDS_STARTER { NO_MPI_CALL_WITH_STARTER } else { NO_MPI_CALL_WITH_PRELOAD };
const NO_MPI_CALL_WITH_STARTER: &str = "saw no MPI call. Check that the program is a 64-bit one that uses impi.dll or \
    msmpi.dll, though not through mpi_f08, that it reaches MPI_Finalize, and that rank 0's node sees this directory. \
    `colltune doctor` tests a launch line";
const NO_MPI_CALL_WITH_PRELOAD: &str = "saw no MPI call. Check that the program links MPI dynamically (`ldd`) and reaches \
    MPI_Finalize, that no script on the way clears LD_PRELOAD, and that rank 0's node sees this directory. \
    `colltune doctor` tests a launch line";

/// A job that has ended.
pub struct Outcome {
    pub ended: Ended,
    /// Absent unless the library saw rank 0 reach `MPI_Finalize`.
    pub summary: Option<RunSummary>,
}

impl LaunchJob {
    /// Runs the job on this process's standard streams, and passes signals on to it.
    pub fn run(self) -> anyhow::Result<Outcome> {
        self.launch(false, process::run)
    }

    /// As [`LaunchJob::run`], with the job's standard output on standard error.
    pub fn run_aside(self) -> anyhow::Result<Outcome> {
        self.launch(false, |mut command| {
            command.stdout(std::io::stderr());
            process::run(command)
        })
    }

    /// Runs the job for at most `limit`, and hands each line of its standard output to `on_line`.
    pub fn run_reading(self, limit: Duration, on_line: impl FnMut(&str)) -> anyhow::Result<Outcome> {
        self.launch(false, |command| process::run_reading(command, limit, on_line))
    }

    /// As [`LaunchJob::run_reading`], with standard error too, on which each [meter](super::meter) answers.
    pub fn run_metered(self, input: Stdio, limit: Duration, on_line: impl FnMut(&str)) -> anyhow::Result<Outcome> {
        self.launch(true, |mut command| {
            command.stdin(input);
            process::run_apart(command, limit, on_line)
        })
    }

    fn launch(
        mut self,
        is_metered: bool,
        run: impl FnOnce(Command) -> anyhow::Result<Ended>,
    ) -> anyhow::Result<Outcome> {
        process::catch_signals()?;
        let scratch = ScratchFolder::create()?;
        let (summary, copy) = (scratch.path("summary"), self.get(SUMMARY));
        open_mpi::adopt_list_from_files(&mut self);
        self.set(SUMMARY, &summary);
        self.make_paths_absolute();
        if !NEEDS_STARTER {
            self.preload();
        }
        forward::to_every_rank(&mut self, &scratch)?;
        if NEEDS_STARTER && self.library().is_some() {
            self.put_in_front(&["rank-start"])?;
        }
        if is_metered && !NEEDS_STARTER {
            self.put_in_front(&["meter", "--"])?;
        }

        let (program, arguments) = self.line.words().split_first().context("the launch line is empty")?;
        let mut command = self.command(program);
        command.args(arguments);
        let ended = run(command)?;
        let summary = RunSummary::read(summary).and_then(|summary| {
            copy.map_or(Ok(()), |copy| summary.write(copy))?;
            Ok(summary)
        });
        // The job's exit status matters more than its summary.
        if let Err(error) = &summary
            && !matches!(error.cause, Cause::Missing)
        {
            output::notice(format_args!("{SUMMARY}: {error}"));
        }
        Ok(Outcome { ended, summary: summary.ok() })
    }

    /// Ranks may start in another directory.
    fn make_paths_absolute(&mut self) {
        let absolute = |path: &OsStr| match path.as_encoded_bytes().trim_ascii() {
            [] => OsString::new(),
            _ => path::absolute(path).map_or_else(|_| path.into(), OsString::from),
        };
        for name in [DUMP, STORE, PROFILE] {
            self.edit(name, absolute);
        }
        // A comma in the directory's name would cut the absolute path in two.
        if !absolute(".".as_ref()).as_encoded_bytes().contains(&b',') {
            self.edit(BIN, |list| match list.to_str() {
                Some(files) if !Path::new(files).exists() => {
                    let files: Vec<_> = files.split(',').map(|file| absolute(file.trim().as_ref())).collect();
                    files.join(OsStr::new(","))
                }
                _ => absolute(list),
            });
        }
    }

    /// Has a subcommand start each program. It acts on all its descendants, so where the programs are not in sight it
    /// starts the line.
    fn put_in_front(&mut self, subcommand: &[&str]) -> anyhow::Result<()> {
        let mut starter = vec![env::current_exe().context("cannot find colltune's own path")?.into_os_string()];
        starter.extend(subcommand.iter().map(OsString::from));
        let are_found = self.line.launcher().is_some()
            && !self.line.has_option(&["app", "bcast", "configfile", "multi-prog", "preload-binary", "s"])
            && self.line.programs().iter().all(|found| found.path.is_file() && !found.is_contained);
        if !(are_found && self.line.wrap_programs(&starter)) {
            self.line = Line::new([&starter[..], self.line.words()].concat());
        }
        Ok(())
    }

    fn preload(&mut self) {
        let library = self.library().map(Path::to_owned);
        self.edit_or_set(PRELOAD, |existing| library::preload_list(existing, library.as_deref()));
        if library.is_some() {
            self.edit_or_set(ASAN_OPTIONS, library::sanitizer_options);
        }
    }

    fn edit_or_set(&mut self, name: &str, change: impl Fn(&OsStr) -> OsString) {
        if self.environment(name).is_none() && !self.srun_assigns(name) {
            self.set_environment(name, "");
        }
        self.edit(name, change);
    }
}
