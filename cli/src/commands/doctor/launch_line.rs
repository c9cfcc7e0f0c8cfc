//! Checks a launch line by running a probe in place of its programs.

use super::{findings::Checkup, job_script, machine, variables};
use crate::{
    driver::{
        Driver, RankEvent, RankTask,
        libmpi::{self, Linkage},
    },
    launch::{
        DUMP, LaunchJob, LineProgram, MODE, PROFILE, STORE, SWITCHES, ScratchFolder, changes_identity, read_script,
    },
};
use std::{path::PathBuf, time::Duration};

pub fn check(job: &LaunchJob, libmpi: Option<PathBuf>, limit: Duration) -> anyhow::Result<Checkup> {
    let mut findings = Checkup::default();
    let driver = Driver::new(job.clone(), libmpi)?;
    for program in driver.job.line.programs() {
        check_program(&program, &mut findings);
    }
    let library_notices = check_ranks(&driver, limit, &mut findings)?;
    variables::check(&|name| job.get(name), &job.names(), &library_notices, &mut findings);
    Ok(findings)
}

fn check_program(LineProgram { path: program, is_contained }: &LineProgram, findings: &mut Checkup) {
    let (check, name) = ("program", program.display());
    if *is_contained {
        return findings.ok(check, format!("{name} is inside a container, where the probe looks for its MPI"));
    }
    let Ok(file) = program.metadata() else {
        return findings.problem(check, format!("{name} was not found"), "correct its path, or leave it off the line");
    };
    match libmpi::linkage(program) {
        _ if changes_identity(&file) => findings.problem(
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
        Linkage::Unknown => match read_script(program).as_deref().and_then(job_script::line_that_drops_the_preload) {
            Some(line) => findings.problem(
                check,
                format!("line {line} of {name} replaces LD_PRELOAD, so what it starts runs without the library"),
                "add to the variable instead: export LD_PRELOAD=other.so:$LD_PRELOAD",
            ),
            None => findings.ok(check, format!("{name} is a script, which must keep LD_PRELOAD as it is")),
        },
    }
}

/// Returns what the library had to say.
fn check_ranks(driver: &Driver, limit: Duration, findings: &mut Checkup) -> anyhow::Result<Vec<String>> {
    let (mut driver, scratch) = (driver.clone(), ScratchFolder::create()?);
    for name in SWITCHES {
        let Some(value) = driver.job.get(name) else { continue };
        let found = format!("{name}={} can switch the library off; the probe runs without it", value.display());
        findings.warning("variables", found, "unset it, if it applies to this program");
    }
    [STORE, PROFILE, "COLLTUNE_JOB_LOG"].iter().chain(&SWITCHES).for_each(|name| driver.job.unset(name));
    driver.job.set(DUMP, scratch.path("unused.dat"));
    if driver.job.get(MODE).is_none_or(|mode| mode.eq_ignore_ascii_case("none")) {
        driver.job.set(MODE, "auto");
    }

    // `MPI_Init` would hang if only some ranks had the library, so the first launch makes no MPI call.
    let mut processes = Vec::new();
    let finished = driver.run(&RankTask::Identify, limit, |event| {
        if let RankEvent::Process(process) = event {
            processes.push(process);
        }
    })?;
    // A launcher may complain of ranks that end without `MPI_Init`.
    if let (Err(error), true) = (finished.checked(), processes.is_empty()) {
        let advice = if driver.job.line.programs().iter().any(|program| program.is_contained) {
            "mount colltune's installation and this directory in the container, at the same paths"
        } else {
            "make the launch line work without colltune first"
        };
        findings.problem("launcher", error.to_string(), advice);
        return Ok(Vec::new());
    }
    let launcher = driver.job.line.launcher();
    findings.ok("launcher", launcher.map_or("not on the line, or not one whose options colltune reads", |l| l.name()));
    let replaces_a_script = driver.job.line.programs().iter().any(|program| read_script(&program.path).is_some());
    if !machine::check_reach(&processes, driver.job.library(), replaces_a_script, findings) {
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
