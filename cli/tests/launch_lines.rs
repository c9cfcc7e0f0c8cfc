//! What `run` hands to launchers that the end-to-end tests lack. Scripts stand in for them, and print what they get.
#![cfg(target_os = "linux")]

mod tuning;

use std::{fs, os::unix::fs::PermissionsExt};
use tuning::{Desk, Ran};

fn handed(launcher: &str, words: &str, variables: &[(&str, &str)]) -> String {
    let desk = Desk::new();
    desk.write("libcolltune.so", "");
    desk.write(launcher, "#!/bin/sh\necho \"$@\"; env\n");
    fs::set_permissions(desk.path(launcher), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = desk.command(&format!("run -- ./{launcher} {words}"));
    command.env("PATH", "/usr/bin:/bin").env("COLLTUNE_LIBRARY", "libcolltune.so").envs(variables.iter().copied());
    let folder = fs::canonicalize(desk.path("")).unwrap();
    Ran::of(&mut command).exits(0).stdout.replace(&format!("{}/", folder.display()), "")
}

/// With `ALL`, srun prefers its own environment to a value in the list.
#[test]
fn a_preload_in_sruns_list_is_added_to_and_not_overshadowed() {
    let list = "ALL,LD_PRELOAD=libm.so.6,A=1";
    for handed in
        [handed("srun", &format!("--export={list} cat"), &[]), handed("srun", "cat", &[("SLURM_EXPORT_ENV", list)])]
    {
        assert!(
            handed.contains("ALL,LD_PRELOAD=libm.so.6:libcolltune.so,A=1") && !handed.contains("\nLD_PRELOAD="),
            "{handed}"
        );
    }
}

#[test]
fn apptainer_keeps_what_was_set_under_either_of_its_names() {
    for family in ["APPTAINER", "SINGULARITY"] {
        let [bind, preload] = ["_BIND", "ENV_LD_PRELOAD"].map(|ending| format!("{family}{ending}"));
        let handed = handed("apptainer", "exec image app", &[(&bind, "/site"), (&preload, "libm.so.6")]);
        for line in ["APPTAINER_BIND=/site,libcolltune.so,", "APPTAINERENV_LD_PRELOAD=libm.so.6:libcolltune.so\n"] {
            assert!(handed.contains(line), "{handed}");
        }
    }
}

#[test]
fn a_dump_that_another_tuner_writes_over_is_kept() {
    let desk = Desk::new();
    desk.write("libcolltune.so", "");
    desk.write("job", "echo theirs >$I_MPI_TUNING_BIN_DUMP");
    let before = desk.load("a.dat");
    Ran::of(desk.command("run --dump a.dat -- /bin/sh job").env("COLLTUNE_LIBRARY", "libcolltune.so"))
        .notices("a.dat.~1~");
    assert_eq!(desk.load("a.dat.~1~"), before);
}
