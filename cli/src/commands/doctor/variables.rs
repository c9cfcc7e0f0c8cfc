//! Finds variables that work against each other. Bad values are the library's to find.

use super::findings::Checkup;
use crate::launch::{BIN, DUMP, MODE, PROFILE, SHUFFLE, STORE, VERIFY};
use colltune_tunefmt::check_writable;
use std::{ffi::OsString, path::Path};

const CHECK: &str = "variables";

/// `names` are the variables that are set.
pub fn check(get: &dyn Fn(&str) -> Option<OsString>, names: &[String], notices: &[String], findings: &mut Checkup) {
    for notice in notices {
        findings.warning(CHECK, notice.trim_start_matches("colltune: "), "correct it, or unset it");
    }
    for name in [DUMP, PROFILE] {
        if let Some((Err(error), path)) = get(name).map(|path| (check_writable(Path::new(&path)), path)) {
            findings.problem(CHECK, format!("{name}: cannot write {}: {error}", path.display()), "name another file");
        }
    }
    conflicts(get, names, findings);
    if findings.findings.iter().all(|finding| finding.check != CHECK) {
        findings.ok(CHECK, "no conflict");
    }
}

fn conflicts(get: &dyn Fn(&str) -> Option<OsString>, names: &[String], findings: &mut Checkup) {
    let text = |name| get(name).map(|value| value.to_string_lossy().trim().to_ascii_lowercase());
    let is_set = |name| get(name).is_some();
    let is_on = |name| text(name).is_some_and(|value| !["0", "no", "off", "false", "disable"].contains(&&*value));
    let such = |wanted: &dyn Fn(&str) -> bool| {
        let found: Vec<_> = names.iter().map(String::as_str).filter(|name| wanted(name)).collect();
        (!found.is_empty()).then(|| found.join(", "))
    };
    let asks_to_tune = text(MODE).is_some_and(|mode| mode.starts_with("auto"));
    let tunes = asks_to_tune || !is_set(MODE) && !is_set(BIN);
    let mut warn = |found: String, advice: &str| findings.warning(CHECK, found, advice);

    if let Some(forced) = such(&|name| name.starts_with("I_MPI_ADJUST_") && !name.ends_with("_LIST")) {
        warn(
            format!("{forced}: a forced preset overrides both tuning and the tuning file"),
            "unset it to let colltune choose",
        );
    }
    if asks_to_tune && !is_set(DUMP) && !is_set(STORE) {
        warn(format!("{MODE} tunes, but the result is written nowhere"), "set I_MPI_TUNING_BIN_DUMP or COLLTUNE_STORE");
    }
    if let Some(idle) = such(&|name| !tunes && (name == DUMP || name.starts_with("I_MPI_TUNING_AUTO_"))) {
        warn(format!("{idle}: of no effect, since the job does not tune"), "set I_MPI_TUNING_MODE=auto");
    }
    if let Some(trial) = such(&|name| name == SHUFFLE || name == VERIFY && is_on(VERIFY)) {
        warn(
            format!("{trial}: the job tries presets for a test, and neither tunes nor runs at full speed"),
            "unset it",
        );
    }
    if is_on("I_MPI_CBWR") && tunes {
        warn(
            "I_MPI_CBWR fixes the order of sums, which limits the tuning of reductions".into(),
            "unset it unless results must repeat bit for bit",
        );
    }
    let steers_host = |name: &str| {
        name.starts_with("OMPI_MCA_coll_tuned_") && (name.ends_with("_algorithm") || name.ends_with("_filename"))
            || name.starts_with("MPIR_CVAR_") && (name.ends_with("_ALGORITHM") || name.ends_with("_TUNING_JSON_FILE"))
    };
    if let Some(steering) = such(&steers_host) {
        warn(
            format!("{steering}: this changes what native is"),
            "keep it the same when tuning and when using the file",
        );
    }
    let hosts_thread = ["MPICH_ASYNC_PROGRESS", "MPIR_CVAR_ASYNC_PROGRESS"].into_iter().find(|name| is_on(name));
    if let Some(name) = hosts_thread.filter(|_| is_on("I_MPI_ASYNC_PROGRESS")) {
        warn(format!("{name} and I_MPI_ASYNC_PROGRESS each start a progress thread"), "unset the first");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(settings: &[(&str, &str)]) -> Vec<String> {
        let get = |name: &str| settings.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into());
        let (names, mut findings) =
            (Vec::from_iter(settings.iter().map(|(name, _)| name.to_string())), Checkup::default());
        conflicts(&get, &names, &mut findings);
        findings.findings.into_iter().map(|finding| finding.found).collect()
    }

    #[test]
    fn the_two_usual_recipes_draw_no_warning() {
        assert!(found(&[(MODE, "auto"), (DUMP, "a.dat"), ("I_MPI_TUNING_AUTO_SYNC", "1")]).is_empty());
        assert!(found(&[(BIN, "a.dat"), (VERIFY, "0")]).is_empty());
    }

    #[test]
    fn each_conflict_is_named_once() {
        for (settings, named) in [
            (&[(MODE, "Auto")][..], "written nowhere"),
            (&[(BIN, "a.dat"), (DUMP, "b.dat")], DUMP),
            (&[(BIN, "a.dat"), ("I_MPI_ADJUST_BCAST", "1")], "I_MPI_ADJUST_BCAST"),
            (&[(SHUFFLE, "0")], SHUFFLE),
            (&[("OMPI_MCA_coll_tuned_bcast_algorithm", "3")], "what native is"),
            (&[("I_MPI_ASYNC_PROGRESS", "1"), ("MPICH_ASYNC_PROGRESS", "1")], "progress thread"),
        ] {
            assert!(matches!(&found(settings)[..], [line] if line.contains(named)), "{settings:?}");
        }
    }
}
