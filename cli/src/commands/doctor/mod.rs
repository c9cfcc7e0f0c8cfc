mod machine;
mod variables;

use crate::{
    driver::{Driver, Event, Task, libmpi::Linkage},
    launch::{DUMP, Job, MODE, PROFILE, STORE, Scratch},
    output::{self, Format, Tone, printable, units},
};
use serde::Serialize;
use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

/// Check a launch line, and say what to change
///
/// A short probe runs in place of the program, with the same launcher, options and variables. It writes no tuning
/// file. The exit status is 1 if there is a problem, and 0 if there are at most warnings.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune doctor -- mpiexec -n 64 ./app
  colltune doctor -- srun --ntasks-per-node=32")]
pub struct Args {
    /// The host's MPI library [default: the program's, or else the launcher's]
    #[arg(long, value_name = "FILE")]
    libmpi: Option<PathBuf>,
    /// How long each of the two launches may take
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = super::bench::duration)]
    timeout: Duration,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// The command that starts the job, with or without its program
    #[arg(required = true, trailing_var_arg = true)]
    launch: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    found: String,
    /// What to change.
    advice: Option<String>,
}

#[derive(Default, Serialize)]
struct Findings {
    findings: Vec<Finding>,
}

impl Findings {
    fn ok(&mut self, check: &'static str, found: impl Into<String>) {
        self.findings.push(Finding { check, level: Level::Ok, found: found.into(), advice: None });
    }

    fn warning(&mut self, check: &'static str, found: impl Into<String>, advice: impl Into<String>) {
        self.findings.push(Finding { check, level: Level::Warning, found: found.into(), advice: Some(advice.into()) });
    }

    fn problem(&mut self, check: &'static str, found: impl Into<String>, advice: impl Into<String>) {
        self.findings.push(Finding { check, level: Level::Problem, found: found.into(), advice: Some(advice.into()) });
    }

    fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    fn render(&self) -> String {
        let mut table = output::Table::new(&["check", "result", ""]);
        for Finding { check, level, found, advice } in &self.findings {
            let level = match level {
                Level::Ok => Tone::Good.on("ok"),
                Level::Warning => Tone::Doubtful.on("warning"),
                Level::Problem => Tone::Bad.on("problem"),
            };
            table.row([check.into(), level, found.into()]);
            if let Some(advice) = advice {
                table.row(["", "", &format!("-> {}", printable(advice))]);
            }
        }
        let (problems, warnings) = (self.count(Level::Problem), self.count(Level::Warning));
        format!("{table}\n{}, {}\n", units::count(problems, "problem"), units::count(warnings, "warning"))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (job, mut findings) = (Job::new(args.launch)?, Findings::default());
    job.line.programs().iter().for_each(|program| check_program(&program.path, &mut findings));
    let library_notices = check_ranks(&Driver::new(job.clone(), args.libmpi)?, args.timeout, &mut findings)?;
    variables::check(&|name| job.get(name), &job.names(), &library_notices, &mut findings);
    anyhow::ensure!(!crate::launch::was_interrupted(), "interrupted");
    output::report(args.format, &findings, Findings::render)?;
    Ok(if findings.count(Level::Problem) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check_program(program: &std::path::Path, findings: &mut Findings) {
    let (check, name) = ("program", program.display());
    let Ok(file) = program.metadata() else {
        return findings.problem(check, format!("{name} was not found"), "correct its path, or leave it off the line");
    };
    match crate::driver::libmpi::linkage(program) {
        _ if crate::launch::changes_identity(&file) => findings.problem(
            check,
            format!("{name} is set-user-ID or set-group-ID, so the loader may ignore LD_PRELOAD"),
            "run a copy without that bit",
        ),
        Linkage::Static => findings.problem(
            check,
            format!("{name} is linked statically, so nothing can be preloaded"),
            "link it dynamically, or use `colltune bench --host-algorithms` and `colltune export`",
        ),
        Linkage::NoMpi => findings.warning(
            check,
            format!("{name} is linked to no shared MPI library"),
            "that is fine if it loads one later, as Python does; if MPI is linked in statically, link it dynamically",
        ),
        Linkage::Libmpi(libmpi) => findings.ok(check, format!("{name} is linked to {}", libmpi.display())),
        Linkage::Unknown => findings.ok(check, format!("{name} is a script, which must keep LD_PRELOAD as it is")),
    }
}

/// Returns what the library had to say.
fn check_ranks(driver: &Driver, limit: Duration, findings: &mut Findings) -> anyhow::Result<Vec<String>> {
    let (mut driver, scratch) = (driver.clone(), Scratch::create()?);
    [STORE, PROFILE].iter().for_each(|name| driver.job.unset(name));
    driver.job.set(DUMP, scratch.path("unused.dat"));
    if driver.job.get(MODE).is_none_or(|mode| mode.eq_ignore_ascii_case("none")) {
        driver.job.set(MODE, "auto");
    }

    // `MPI_Init` would hang if only some ranks had the library, so the first launch makes no MPI call.
    let mut processes = Vec::new();
    let finished = driver.run(&Task::Identify, limit, |event| {
        if let Event::Process(process) = event {
            processes.push(process);
        }
    })?;
    // A launcher may complain of ranks that end without `MPI_Init`.
    if let (Err(error), true) = (finished.checked(), processes.is_empty()) {
        findings.problem("launcher", error.to_string(), "make the launch line work without colltune first");
        return Ok(Vec::new());
    }
    let launcher = driver.job.line.launcher();
    findings.ok("launcher", launcher.map_or("not on the line, or not one whose options colltune reads", |l| l.name()));
    if !machine::check_reach(&processes, driver.job.library(), findings) {
        return Ok(Vec::new());
    }

    let (processes, summary) = match driver.probe(limit) {
        Ok((_, processes, outcome)) => (processes, outcome.summary),
        Err(error) => {
            findings.problem("host", error.to_string(), "check that the program and the launcher are of one MPI");
            return Ok(Vec::new());
        }
    };
    let Some(summary) = summary else {
        let found = "rank 0 left no summary, so it does not see this directory, or colltune does not know its MPI";
        findings.problem("host", found, "work in a directory that all nodes see");
        return Ok(Vec::new());
    };
    machine::check_host(&summary, &processes, findings);
    let threads = driver.job.get("OMP_NUM_THREADS").and_then(|count| count.to_str()?.trim().parse().ok());
    machine::check_cores(&summary, &processes, launcher, threads.unwrap_or(1), findings);
    Ok(summary.notices)
}
