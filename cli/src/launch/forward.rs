//! Makes each launcher and container carry the variables to the ranks.

use super::{
    executable::{base_name, find_program},
    job::LaunchJob,
    launcher::Launcher,
    library,
    lists::SLURM_LISTS,
    names::{ASAN_OPTIONS, PRELOAD},
    open_mpi,
    scratch::ScratchFolder,
    system::files::NEEDS_STARTER,
    wrappers::APPTAINER_COMMANDS,
};
use crate::output;
use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::PathBuf,
};

/// Intel MPI serves these options by setting the ranks' `LD_PRELOAD`, whatever it held.
const INTEL_PRELOADING_OPTIONS: [&str; 7] =
    ["check", "check_mpi", "ilp64", "t", "trace", "trace-collectives", "trace-pt2pt"];

/// Whether ranks need this variable: it is the library's, or sets the host's algorithms.
fn is_for_ranks(name: &str) -> bool {
    let families = ["COLLTUNE_", "I_MPI_TUNING", "I_MPI_ADJUST_", "I_MPI_ASYNC_PROGRESS", "MPIR_CVAR_"];
    families.iter().any(|family| name.starts_with(family))
        || [PRELOAD, ASAN_OPTIONS, "I_MPI_CBWR", "I_MPI_DEBUG"].contains(&name)
}

pub fn to_every_rank(job: &mut LaunchJob, scratch: &ScratchFolder) -> anyhow::Result<()> {
    let mut names = job.names();
    names.retain(|name| is_for_ranks(name) || job.is_chosen(name));
    let for_apptainer = apptainer(job, &names, scratch);
    names.retain(|name| job.environment(name).is_some_and(|value| !value.is_empty()));
    names.extend(for_apptainer);
    // A script may call srun, and so may a launcher.
    for list in SLURM_LISTS {
        job.edit(list, |exported| with_exports(exported, &names));
    }
    match job.line.launcher() {
        Some(Launcher::Hydra) => hydra(job, &names),
        Some(Launcher::Srun) => srun(job, &names),
        Some(Launcher::Microsoft) => {}
        None if NEEDS_STARTER => {}
        // Other launchers ignore what is set for a hidden Open MPI.
        Some(Launcher::OpenMpi) | None => open_mpi::forward(job, &names, scratch)?,
    }
    Ok(())
}

/// Apptainer may clean the environment, and shows only some of the node's files. Returns the variables that it needs.
fn apptainer(job: &mut LaunchJob, names: &[String], scratch: &ScratchFolder) -> Vec<String> {
    let Some(word) = job.line.words().iter().find(|word| APPTAINER_COMMANDS.contains(&base_name(word))) else {
        return Vec::new();
    };
    // `singularity` is often a link to its successor, which complains of the old names.
    let installed = find_program(word).and_then(|path| fs::canonicalize(path).ok());
    let is_apptainer = base_name(installed.as_ref().map_or(word, |path| path.as_os_str())) == "apptainer";
    // Apptainer also reads Singularity's names, but only where its own are unset.
    let families: &[&str] = if is_apptainer { &["APPTAINER", "SINGULARITY"] } else { &["SINGULARITY"] };
    let spellings = |ending: &str| Vec::from_iter(families.iter().map(|family| format!("{family}{ending}")));

    let mut added = Vec::new();
    for name in names {
        let (ours, library) = (job.get(name).unwrap_or_default(), job.library().map(PathBuf::from));
        let is_chosen = job.is_chosen(name);
        added.extend(extend_setting(job, spellings(&format!("ENV_{name}")), |users| match (users, name.as_str()) {
            (Some(users), PRELOAD) if !is_chosen => library::preload_list(&users, library.as_deref()),
            (Some(users), ASAN_OPTIONS) => library::sanitizer_options(&users),
            (Some(users), _) if !is_chosen => users,
            _ => ours,
        }));
    }
    let own_ranks = env::current_exe().ok().filter(|path| job.line.words().iter().any(|word| word == path));
    let needed = job.library().map(PathBuf::from).into_iter().chain(own_ranks).chain([scratch.path("")]);
    let nameable = needed.map(OsString::from).filter(|path| !path.to_string_lossy().contains([',', ':']));
    let nameable: Vec<_> = nameable.collect();
    let binds = |users: Option<OsString>| users.into_iter().chain(nameable).collect::<Vec<_>>().join(OsStr::new(","));
    added.extend(extend_setting(job, spellings("_BIND"), binds));
    added
}

/// Gives a setting what `extend` makes of the user's value, under its first spelling and any other that is in use.
fn extend_setting(
    job: &mut LaunchJob,
    mut spellings: Vec<String>,
    extend: impl FnOnce(Option<OsString>) -> OsString,
) -> Vec<String> {
    let value = extend(spellings.iter().find_map(|name| job.get(name)));
    let first = spellings[0].clone();
    spellings.retain(|name| *name == first || job.get(name).is_some());
    spellings.iter().for_each(|name| job.set(name, &value));
    spellings
}

/// Hydra passes the whole environment on unless it is told not to.
fn hydra(job: &mut LaunchJob, names: &[String]) {
    if let Some(library) = job.library().filter(|_| !NEEDS_STARTER && job.line.has_option(&INTEL_PRELOADING_OPTIONS)) {
        let script = r#"export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$0"; exec "$@""#;
        let wrapper = ["/bin/sh".into(), "-c".into(), script.into(), library.into()];
        if !job.line.wrap_programs(&wrapper) {
            output::notice(
                "an option on the line replaces LD_PRELOAD and the program is not in sight: no rank is tuned",
            );
        }
    }
    let is_restricted = job.line.has_option(&["genvnone", "envnone", "genvlist", "envlist", "genvexcl", "envexcl"])
        || ["HYDRA_ENV", "I_MPI_HYDRA_ENV"].iter().any(|name| job.get(name).is_some_and(|value| value != "all"));
    if is_restricted {
        // These come first, so the line's own values win.
        for name in names {
            let value = job.environment(name).unwrap_or_default();
            job.line.add_options([OsStr::new("-genv"), name.as_ref(), &value]);
        }
    }
}

fn srun(job: &mut LaunchJob, names: &[String]) {
    for option in job.line.options(&["export"]) {
        let list = with_exports(job.line.value_of(&option), names);
        job.line.set_value(&option, list);
    }
}

/// Extends one of Slurm's lists of variables to export.
fn with_exports(list: &OsStr, names: &[String]) -> OsString {
    let text = list.to_string_lossy();
    let has =
        |name: &str| text.split(',').any(|item| item.split('=').next().is_some_and(|n| n.eq_ignore_ascii_case(name)));
    if list.is_empty() || has("ALL") {
        return list.into();
    }
    let kept = Some(list).filter(|_| !has("NONE") && !has("NIL"));
    let added = names.iter().filter(|name| !has(name)).map(OsStr::new);
    kept.into_iter().chain(added).collect::<Vec<_>>().join(OsStr::new(","))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::Line;

    fn forwarded(launcher: Launcher, text: &str) -> String {
        let mut job = LaunchJob::host_alone(Vec::new());
        job.set("A", "a");
        job.line = Line::of(launcher, text);
        let tell = if launcher == Launcher::Hydra { hydra } else { srun };
        tell(&mut job, &["A".to_owned()]);
        job.line.text()
    }

    #[test]
    fn each_launcher_is_told_in_its_own_way() {
        for (launcher, before, after) in [
            (Launcher::Hydra, "mpiexec -n 2 sh", "mpiexec -n 2 sh"),
            (Launcher::Hydra, "mpiexec -genvnone sh", "mpiexec -genv A a -genvnone sh"),
            (Launcher::Srun, "srun --export=ALL,B=1 sh", "srun --export=ALL,B=1 sh"),
            (Launcher::Srun, "srun -q test --export none sh", "srun -q test --export A sh"),
            (Launcher::Srun, "srun -ln 2 --exp=NONE sh", "srun -ln 2 --exp=A sh"),
            (Launcher::Srun, "srun --export=B=1 sh --export=C", "srun --export=B=1,A sh --export=C"),
            (Launcher::Srun, "srun --new missing --export=C", "srun --new missing --export=C"),
        ] {
            assert_eq!(forwarded(launcher, before), after);
        }
    }
}
