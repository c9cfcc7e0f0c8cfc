//! Makes Open MPI carry variables to other nodes, where ranks get only those that are named.
//!
//! They can be named with `-x` or in the parameter `mca_base_env_list`, and version 4 refuses a job that uses both.

use super::{
    executable::find_program,
    job::LaunchJob,
    launcher::Launcher,
    lists::{self, OPEN_MPI_DELIMITER, OPEN_MPI_LIST},
    names::PRELOAD,
    scratch::ScratchFolder,
};
use anyhow::Context;
use std::{
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

const OPTION_FILES: &str = "OMPI_MCA_mca_base_envar_file_prefix";
const PARAMETER_OPTIONS: [&str; 3] = ["mca", "gmca", "omca"];

/// Moves a list that only Open MPI's files hold into the environment, where its values can be seen and added to.
pub fn adopt_list_from_files(job: &mut LaunchJob) {
    let may_be_open_mpi = matches!(job.line.launcher(), None | Some(Launcher::OpenMpi));
    let Some(ompi_info) = find_ompi_info(job).filter(|_| may_be_open_mpi) else { return };
    let listing = parameters_in_force(job, &ompi_info);
    let in_force = |name: &str| {
        let label = format!("mca:mca:base:param:{name}:value:");
        let value = listing.lines().find_map(|line| line.strip_prefix(&label))?;
        // A value with a colon comes in quotes.
        Some(value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value))
            .filter(|value| !value.is_empty())
    };
    for name in [OPEN_MPI_LIST, OPEN_MPI_DELIMITER].into_iter().filter(|_| in_force(OPEN_MPI_LIST).is_some()) {
        if let (None, Some(value)) = (parameter(job, name), in_force(name)) {
            job.set_environment(&format!("OMPI_MCA_{name}"), value);
        }
    }
}

pub fn forward(job: &mut LaunchJob, names: &[String], scratch: &ScratchFolder) -> anyhow::Result<()> {
    let is_in_sight = job.line.launcher().is_some() && !job.line.has_option(&["app"]);
    if !is_in_sight {
        // Version 5 has its PMIx collect variables by name.
        append(job, "PMIX_MCA_pmdl_ompi_include_envars", Some("OMPI_*,OPAL_*"), names.join(",").as_ref());
    }
    let is_version_5 = find_ompi_info(job).is_some_and(|path| !path.with_file_name("orted").exists());
    let (list, delimiter) = (parameter(job, OPEN_MPI_LIST), job.open_mpi_delimiter());
    // A second mention would take the place of a value in the list.
    let is_listed = |name: &str| list.as_ref().is_some_and(|list| lists::has_item(list, delimiter, name));
    let names = &Vec::from_iter(names.iter().filter(|name| !is_listed(name)).cloned());
    if let Some(list) = list.filter(|_| !is_version_5) {
        let items: Vec<&OsStr> = [&*list].into_iter().chain(names.iter().map(OsStr::new)).collect();
        set_parameter(job, OPEN_MPI_LIST, items.join(OsStr::new(&char::from(delimiter).to_string())));
    } else if is_in_sight {
        export_for_each_program(job, names);
    } else {
        export_through_a_file(job, names, scratch)?;
    }
    Ok(())
}

fn export_for_each_program(job: &mut LaunchJob, names: &[String]) {
    for context in job.line.contexts().into_iter().rev() {
        let exports = context.options.iter().filter(|option| option.name == "x");
        let exported: Vec<_> = exports.map(|option| job.line.value_of(option).to_string_lossy()).collect();
        let is_exported = |name: &str| exported.iter().any(|export| export.split('=').next() == Some(name));
        let words: Vec<_> = names.iter().filter(|name| !is_exported(name)).flat_map(|name| ["-x", name]).collect();
        job.line.splice(context.start..context.start, words);
    }
}

/// Version 4 reads a file of options, which may stand beside a script's own `-x`.
fn export_through_a_file(job: &mut LaunchJob, names: &[String], scratch: &ScratchFolder) -> anyhow::Result<()> {
    let file = scratch.path("exports");
    let exports: String = names.iter().map(|name| format!("-x {name}\n")).collect();
    fs::write(&file, exports).with_context(|| format!("cannot write {}", file.display()))?;
    if !file.to_string_lossy().contains([',', ':']) {
        append(job, OPTION_FILES, None, file.as_ref());
    }
    Ok(())
}

fn append(job: &mut LaunchJob, list: &str, default: Option<&str>, more: &OsStr) {
    let old = job.get(list).or(default.map(Into::into));
    job.set(list, old.as_deref().into_iter().chain([more]).collect::<Vec<_>>().join(OsStr::new(",")));
}

/// Each `--mca NAME VALUE` on the line, last first.
fn line_parameters(job: &LaunchJob) -> Vec<(String, super::grammar::LineOption)> {
    let options = job.line.options(&PARAMETER_OPTIONS).into_iter().filter(|option| option.words.len() == 3);
    options.map(|option| (job.line.words()[option.words.start + 1].to_string_lossy().into_owned(), option)).collect()
}

/// A parameter's value, from the line or else the environment.
fn parameter(job: &LaunchJob, name: &str) -> Option<OsString> {
    match line_parameters(job).iter().find(|(found, _)| found == name) {
        Some((_, option)) => Some(job.line.value_of(option).into()),
        None => job.get(&format!("OMPI_MCA_{name}")),
    }
}

fn set_parameter(job: &mut LaunchJob, name: &str, value: OsString) {
    match line_parameters(job).into_iter().find(|(found, _)| found == name) {
        Some((_, option)) => job.line.set_value(&option, value),
        None => job.set(&format!("OMPI_MCA_{name}"), value),
    }
}

fn find_ompi_info(job: &LaunchJob) -> Option<PathBuf> {
    let command = find_program(job.line.launcher_word().unwrap_or("ompi_info".as_ref()))?;
    Some(fs::canonicalize(command).ok()?.with_file_name("ompi_info")).filter(|path| path.exists())
}

/// What `ompi_info` lists, since only Open MPI knows where its site's and user's files are.
fn parameters_in_force(job: &LaunchJob, ompi_info: &Path) -> String {
    let mut command = job.command(ompi_info);
    command.args(["--param", "mca", "base", "--level", "9", "--parsable"]).env_remove(PRELOAD).stdin(Stdio::null());
    for (name, option) in line_parameters(job).iter().rev() {
        command.env(format!("OMPI_MCA_{name}"), job.line.value_of(option));
    }
    for (option, variable) in [("am", "OMPI_MCA_mca_base_param_file_prefix"), ("tune", OPTION_FILES)] {
        command.envs(job.line.option_value(&[option]).map(|files| (variable, files)));
    }
    // Opening the components would take most of its time.
    command.env("OMPI_MCA_mca_base_component_path", "/dev/null");
    command.output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::{Launcher, Line};

    #[test]
    fn the_variables_are_named_in_the_way_that_the_line_already_uses() {
        let delimiter = "-mca mca_base_env_list_delimiter +";
        for (before, after) in [
            ("sh : -x A=b sh : sh".into(), "-x A sh : -x A=b sh : -x A sh".into()),
            ("--mca mca_base_env_list B sh".into(), "--mca mca_base_env_list B;A sh".into()),
            (format!("--gmca {OPEN_MPI_LIST} B {delimiter} sh"), format!("--gmca {OPEN_MPI_LIST} B+A {delimiter} sh")),
        ] {
            let mut job = LaunchJob::host_alone(Vec::new());
            job.line = Line::of(Launcher::OpenMpi, &format!("mpirun {before}"));
            forward(&mut job, &["A".to_owned()], &ScratchFolder::create().unwrap()).unwrap();
            assert_eq!(job.line.text(), format!("mpirun {after}"));
        }
    }
}
