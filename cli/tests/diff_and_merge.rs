//! `diff` and `merge`.

mod tuning;

use tuning::{Desk, cell, key, sample};

#[test]
fn diff_lists_changes_largest_first_and_exits_as_diff_does() {
    let (desk, mut later) = (Desk::new(), sample(2));
    later.cells.insert(key("allreduce", 4, 8), cell(20, &[("native", 1000), ("shm-split", 400)]));
    later.cells.insert(key("allreduce", 4, 16), cell(20, &[("native", 1000), ("shm-split", 2500)]));
    later.cells.insert(key("barrier", 4, 0), cell(20, &[("native", 700)]));
    later.cells.remove(&key("bcast", 2, 64));
    desk.save("b.dat", &later);

    let ran =
        desk.run("diff a.dat b.dat").exits(1).prints("winner changed").prints("added barrier").prints("lost bcast");
    let place = |label| ran.stdout.find(label).unwrap();
    assert!(place("4.00x slower") < place("1.60x slower") && place("1.60x slower") < place("added"), "{ran}");
    assert_eq!(desk.run("diff a.dat a.dat").exits(0).stdout, "");
    assert_eq!(desk.run("diff -q a.dat b.dat").exits(1).stdout, "");
    assert_eq!(desk.run("diff a.dat b.dat --format json").json()["same"], false);
    desk.run("diff a.dat gone.dat").refuses("gone.dat");
}

#[test]
fn near_equal_presets_that_swap_places_are_no_real_change() {
    let (desk, mut later) = (Desk::new(), sample(2));
    let swapped = cell(20, &[("native", 8000), ("ring", 4150), ("rabenseifner", 3900)]);
    assert_ne!(later.cells.insert(key("allreduce", 4, 4096), swapped.clone()).unwrap().winner, swapped.winner);
    desk.save("b.dat", &later);
    desk.run("diff a.dat b.dat").exits(0).prints("No real change");
}

#[test]
fn merge_pools_evidence_in_any_order_and_may_overwrite_an_input() {
    let (desk, mut other) = (Desk::new(), sample(2));
    other.cells.insert(key("allreduce", 4, 1 << 20), cell(9, &[("native", 900_000), ("ring", 800_000)]));
    other.cells.insert(key("allreduce", 8, 8), cell(20, &[("native", 900)]));
    desk.save("b.dat", &other);
    desk.run("merge b.dat a.dat -o backward.dat").exits(0).prints("7 cells from 2 runs");
    assert_eq!(desk.run("merge a.dat b.dat -o a.dat").exits(0).stderr, "");
    assert_eq!(desk.load("a.dat"), desk.load("backward.dat"));
    let pooled = &desk.load("a.dat").cells[&key("allreduce", 4, 1 << 20)];
    assert_eq!((pooled.calls(), pooled.preset()), (20, "ring"));
}

#[test]
fn a_repeated_file_counts_once_and_so_does_a_run_in_several_files() {
    let desk = Desk::new();
    desk.run("merge a.dat ./a.dat -o once.dat").exits(0).notices("counts once");
    assert_eq!(desk.load("once.dat"), sample(1));
    desk.save("b.dat", &sample(2));
    desk.run("merge a.dat b.dat -o both.dat").exits(0);
    desk.run("merge both.dat a.dat -o again.dat").exits(0);
    assert_eq!(desk.load("again.dat"), desk.load("both.dat"));
}

#[test]
fn other_platforms_are_refused_unless_asked_for_and_the_output_stays_whole() {
    let (desk, mut other) = (Desk::new(), sample(2));
    other.platform.cpu = "Other CPU".into();
    desk.save("b.dat", &other);
    desk.run("merge a.dat b.dat -o a.dat").refuses("--mix-platforms").notices("Other CPU");
    assert_eq!(desk.load("a.dat"), sample(1));
    desk.run("merge a.dat b.dat -o a.dat --mix-platforms").exits(0).prints("2 runs");
}

#[test]
fn no_command_replaces_measurements_without_keeping_a_copy() {
    for line in ["merge b.dat", "import job.sh", "dump a.dat", "export --to intel a.dat"] {
        let desk = Desk::new();
        let mut other = sample(2);
        other.cells.remove(&key("bcast", 2, 64));
        desk.save("b.dat", &other);
        desk.write("job.sh", "export I_MPI_ADJUST_BCAST=1");
        desk.run(&format!("{line} -o a.dat")).exits(0).notices("kept as a.dat.old");
        assert_eq!(desk.load("a.dat.old"), sample(1), "{line}");
    }
}

#[test]
fn no_command_replaces_a_profile_without_keeping_a_copy_and_a_dash_is_standard_output() {
    let profile = include_bytes!("../../datasets/formats/profile-v2.dat");
    for line in ["merge a.dat", "import job.sh", "dump a.dat", "export --to intel a.dat", "report p"] {
        let desk = Desk::new();
        desk.write("p", profile);
        desk.write("job.sh", "export I_MPI_ADJUST_BCAST=1");
        assert!(!desk.run(&format!("{line} -o -")).exits(0).stdout.is_empty() && !desk.path("-").exists(), "{line}");
        desk.run(&format!("{line} -o p"));
        let is_kept = |name| std::fs::read(desk.path(name)).is_ok_and(|bytes| bytes == profile);
        assert!(is_kept("p") || is_kept("p.old"), "{line}");
    }
}
