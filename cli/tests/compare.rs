//! `compare` on real processes. The verdicts of made-up times are tested beside its code.
#![cfg(target_os = "linux")]

mod tuning;

use std::fs;
use tuning::{Desk, Ran};

fn compare(desk: &Desk, script: &str, options: &str) -> Ran {
    desk.write("job", script);
    Ran::of(desk.command(&format!("compare --runs 3 {options} -- sh job")).env("PATH", "/usr/bin:/bin"))
}

fn journals(desk: &Desk) -> usize {
    let names = fs::read_dir(desk.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().contains("colltune-")).count()
}

#[test]
fn a_variant_that_fails_hangs_or_miscounts_is_dropped_and_leaves_no_process() {
    let desk = Desk::new();
    desk.write("sum", "42\n");
    let script =
        "[ -z $FAIL ] || exit 3; [ -z $HANG ] || { sleep 600 & echo $! >sleeper; wait; }; echo sum $(cat)$WRONG";
    let tries = "--try SAME=1 --try FAIL=1 --try HANG=1 --try WRONG=1";
    let report =
        compare(&desk, script, &format!("{tries} --answer sum --input sum --timeout 3s --format json")).exits(0).json();
    let variants = report["variants"].as_array().unwrap();
    let causes = Vec::from_iter(variants.iter().map(|variant| variant["cause"].as_str().unwrap_or("")));
    assert_eq!(
        causes,
        ["", "", "it ended with status 3", "it did not end within 3 s", "it answered `sum 421`, not `sum 42`"]
    );
    assert!(variants[1]["page_faults"].as_f64() > Some(0.0) && variants[1]["peak_bytes"].as_f64() > Some(1e5));

    let sleeper = fs::read_to_string(desk.path("sleeper")).unwrap();
    let state = fs::read_to_string(format!("/proc/{}/stat", sleeper.trim())).unwrap_or_default();
    assert!(!state.contains("(sleep) S"), "{state}");
    assert_eq!(journals(&desk), 0);
}

#[test]
fn the_same_command_goes_on_after_a_signal() {
    let desk = Desk::new();
    // The sixth run signals the parent of its meter.
    let script = "echo >>runs; [ $(wc -l <runs) != 6 ] || { kill $(cut -d' ' -f4 /proc/$PPID/stat); sleep 600; }";
    compare(&desk, script, "--try A=1").exits(1).prints("too few runs").notices("goes on from");
    compare(&desk, script, "--try A=1 -o out.csv").exits(0).notices("going on from the 2 rounds");
    assert_eq!(fs::read(desk.path("runs")).unwrap().len(), 6 + 1 + 2);
    assert!(fs::read_to_string(desk.path("out.csv")).unwrap().contains("\nsingly,A=1,3,"));
    assert_eq!(journals(&desk), 0);
}

#[test]
fn a_comparison_that_could_show_nothing_is_refused_with_the_cause() {
    let desk = Desk::new();
    compare(&desk, "echo no such input >&2; exit 9", "--try A=1").refuses("status 9").notices("no such input");
    compare(&desk, "echo sum 1", "--try A=1 --answer energy").refuses("--answer");
    compare(&desk, "echo >>runs; echo sum $(wc -l <runs)", "--try A=1 --answer sum").refuses("host alone disagree");
    compare(&desk, "", "--try A").refuses("NAME=VALUE");
    compare(&desk, "", "--tune missing.dat").refuses("missing");
    compare(&desk, "", "--tune a.dat -o ./a.dat").refuses("one of the inputs");
}
