//! Takes Intel's `-tune FILE` off a launch line.

use super::{launcher::Launcher, line::Line};
use colltune_tunefmt::{Cause, TuningFile};
use std::ffi::{OsStr, OsString};

/// Open MPI has an option of that name too, and a hidden launcher's options cannot be told from the program's, so
/// there it must name a tuning file.
pub fn take(line: &mut Line) -> Option<OsString> {
    let mut file = None;
    if line.launcher().is_none() {
        for at in (1..line.words().len().saturating_sub(1)).rev() {
            let Some([option, value]) = line.words().get(at..at + 2) else { continue };
            if option == "-tune" && is_tuning_file(value, false) {
                file.get_or_insert(value.clone());
                line.splice(at..at + 2, None::<OsString>);
            }
        }
    }
    for option in line.options(&["tune"]) {
        let value = line.value_of(&option).to_owned();
        if line.launcher() == Some(Launcher::Hydra) || is_tuning_file(&value, true) {
            line.remove(&option);
            file.get_or_insert(value);
        }
    }
    file
}

fn is_tuning_file(path: &OsStr, may_be_missing: bool) -> bool {
    match TuningFile::read(path).map_err(|error| error.cause) {
        Err(Cause::Missing) => may_be_missing && path.as_encoded_bytes().ends_with(b".dat"),
        Err(Cause::Foreign { .. } | Cause::Empty | Cause::Io(_)) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launchers_option_is_taken_and_the_programs_is_left() {
        let mut line = Line::of(Launcher::Hydra, "mpiexec -bootstrap sh -l -tune ours.dat -ilp64 ./app -tune its.dat");
        assert_eq!(take(&mut line), Some("ours.dat".into()));
        assert_eq!(line.text(), "mpiexec -bootstrap sh -l -ilp64 ./app -tune its.dat");
        assert_eq!(take(&mut Line::of(Launcher::Hydra, "mpiexec -new ./app -tune its.dat")), None);
    }

    #[test]
    fn open_mpi_keeps_its_own_parameter_files() {
        assert_eq!(take(&mut Line::of(Launcher::OpenMpi, "mpirun --tune Cargo.toml -n 2 ./app")), None);
    }

    #[test]
    fn srun_loses_the_option_with_its_file() {
        let mut line = Line::of(Launcher::Srun, "srun -tune ours.dat -t 5 ./app");
        assert_eq!(take(&mut line), Some("ours.dat".into()));
        assert_eq!(line.text(), "srun -t 5 ./app");
    }
}
