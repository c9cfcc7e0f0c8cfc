//! `inspect`, `explain`, `dump` and `presets`.

mod tuning;

use colltune_algorithms::presets;
use colltune_tunefmt::{Cell, Cores};
use tuning::{Desk, Ran, cell, key, sample};

#[test]
fn inspect_folds_neighbours_and_marks_undecided_cells() {
    let ran = Desk::new().run("inspect a.dat").exits(0).prints("Platform: MPICH 4.0 on Test CPU");
    let ran =
        ran.prints("6 cells (1 undecided)").prints("allreduce, 4 ranks on 1 node").prints("8 B to <64 B shm-split");
    ran.prints("4 KiB to <8 KiB ring").prints("1 MiB to <2 MiB undecided").prints("64 B to <128 B native");
}

#[test]
fn inspect_reports_gain_margin_and_confidence() {
    let report = Desk::new().run("inspect a.dat --format json").json();
    let range = &report["groups"][0]["ranges"][0];
    assert_eq!([&range["min_bytes"], &range["max_bytes"], &range["cells"], &range["calls"]], [8, 63, 3, 180]);
    for (field, expected) in [("gain", 4.0), ("margin", 1.0), ("confidence", 1.0)] {
        assert!((range[field].as_f64().unwrap() / expected - 1.0).abs() < 0.03, "{range}");
    }
}

#[test]
fn sizes_that_a_winner_does_not_reach_end_its_range() {
    let (desk, mut file) = (Desk::new(), sample(1));
    file.cells.insert(key("allreduce", 4, 2048), cell(20, &[("native", 900), ("shm-split", 300)]));
    desk.save("gap.dat", &file);
    desk.run("inspect gap.dat").prints("8 B to <64 B shm-split").prints("2 KiB to <4 KiB shm-split");
}

#[test]
fn filters_narrow_the_cells_and_finding_none_is_an_error() {
    let desk = Desk::new();
    for (filter, cells) in [("-c MPI_Bcast", 1), ("--ranks 3-8", 5), ("--size 16-4K -n 4", 3), ("-s 5000,1M-", 2)] {
        assert_eq!(desk.run(&format!("inspect a.dat --format json {filter}")).json()["cells"], cells, "{filter}");
    }
    desk.run("inspect a.dat --ranks 7").refuses("a.dat: nothing in it matches");
    desk.run("inspect a.dat --size 4K-8").refuses("reversed");
}

#[test]
fn explain_names_each_step_of_precedence() {
    let desk = Desk::new();
    let cases = [
        ("-s 20", None, "shm-split", "measured"),
        ("-s 16K", None, "ring", "nearest"),
        ("-s 64K", None, "native", "default"),
        ("-s 1M", Some(("COLLTUNE_GUARD", "off")), "native", "undecided"),
        ("-s 20", Some(("I_MPI_CBWR", "2")), "native", "environment"),
        ("-s 4K --non-commutative", None, "native", "default"),
        ("-s 20", Some(("I_MPI_TUNING_MODE", "auto")), "shm-split", "tuning"),
        ("-s 20", Some(("I_MPI_ADJUST_ALLREDUCE", "2:0-20")), "rabenseifner", "environment"),
        ("-s 21", Some(("I_MPI_ADJUST_ALLREDUCE", "2:0-20")), "shm-split", "measured"),
    ];
    for (call, variable, preset, source) in cases {
        let line = format!("explain a.dat -c allreduce -n 4 --format json {call}");
        let report = Ran::of(desk.command(&line).envs(variable)).json();
        assert_eq!([&report["preset"], &report["source"]], [preset, source], "{call} {variable:?}");
    }
}

#[test]
fn explain_shows_the_runners_up_and_how_the_winner_works() {
    let desk = Desk::new();
    let report = desk.run("explain a.dat -c allreduce -n 4 -s 8 --format json").json();
    let order = Vec::from_iter(report["timings"].as_array().unwrap().iter().map(|timing| &timing["preset"]));
    assert_eq!(order, ["shm-split", "recursive-doubling", "native"]);
    let description = report["description"].as_str().unwrap();
    assert!(description.len() > 20);
    desk.run("explain a.dat -c allreduce -n 4 -s 8").prints("95% interval").prints(description);
    desk.run("explain a.dat -c allreduce -n 4").refuses("give --size");
}

#[test]
fn the_csv_has_a_row_for_each_cell_and_preset() {
    let csv = Desk::new().run("dump --format csv a.dat").exits(0).stdout;
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let wanted = ["collective", "ranks", "nodes", "bytes", "preset", "calls", "median_ns", "winner"];
    let columns = wanted.map(|name| rows[0].iter().position(|title| *title == name).unwrap());
    let rows = Vec::from_iter(rows[1..].iter().map(|row| columns.map(|column| row[column]).join(" ")));
    assert_eq!(rows.len(), 16);
    assert_eq!(rows[2], "allreduce 4 1 8 shm-split 20 251 true");
    assert_eq!(rows.iter().filter(|row| row.ends_with("true")).count(), 5);
}

#[test]
fn a_winner_edited_in_the_dump_holds_and_a_slip_is_named_by_line() {
    let desk = Desk::new();
    let dump = desk.run("dump a.dat").stdout;
    desk.write("edited.json", dump.replace(r#""winner": "ring""#, r#""winner": "rabenseifner""#));
    desk.run("import edited.json -o b.dat").exits(0);
    assert_eq!(desk.load("b.dat").cells[&key("allreduce", 4, 4096)].preset(), "rabenseifner");

    let line = 1 + dump.lines().position(|line| line.contains("winner")).unwrap();
    desk.write("slip.json", dump.replacen("winner", "winer", 1));
    desk.run("import slip.json -o b.dat").refuses(&format!("slip.json: line {line}: fatal: unknown field `winer`"));
    desk.write("remark.json", format!("// tuned in May\n{dump}"));
    desk.run("import remark.json -o b.dat").refuses("line 1: fatal: not valid JSON").notices("the comment");
    desk.write("newer.json", dump.replacen(r#""version": 3"#, r#""version": 4"#, 1));
    desk.run("import newer.json -o b.dat").refuses("version 4 is newer");
}

#[test]
fn the_sample_dumps_hold_the_sample_tuning_files() {
    let desk = Desk::new();
    for version in [1, 2, 3] {
        let read = |name| std::fs::read(format!("{}/../datasets/formats/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        desk.write("sample.json", read(format!("dump-v{version}.json")));
        desk.write("sample.dat", read(format!("tuning-v{version}.dat")));
        desk.run("import sample.json -o imported.dat").exits(0);
        assert_eq!(desk.load("imported.dat"), desk.load("sample.dat"));
    }
}

#[test]
fn presets_lists_the_whole_table_with_the_vendors_names() {
    let desk = Desk::new();
    assert_eq!(desk.run("presets --format json").json().as_array().unwrap().len(), presets().len());
    desk.run("presets -c allreduce").prints("allreduce ring point-to-point commutative 8 4 ring ring");
}

#[test]
fn a_gain_is_shown_with_its_interval_or_not_at_all() {
    let (desk, mut file) = (Desk::new(), sample(1));
    file.cells.insert(key("allreduce", 4, 64), cell(3, &[("native", 37_000_000), ("shm-split", 1000)]));
    *file.cell_mut(key("allreduce", 4, 8), Cores::TooFew) =
        Cell { cores: Cores::TooFew, ..cell(20, &[("native", 4_717_000), ("ring", 1000)]) };
    desk.save("b.dat", &file);
    let ran =
        desk.run("inspect b.dat").prints("not known too few warm calls").prints("not known more ranks than cores");
    let ran = ran.prints("8 cells").prints("4 ranks on 1 node, oversubscribed");
    let shown = ran.stdout.split_whitespace().filter_map(|word| word.strip_suffix(['x', '%'])?.parse::<f64>().ok());
    assert!(shown.fold(0.0, f64::max) < 200.0, "{ran}");

    let ranges = desk.run("inspect b.dat --format json").json()["groups"][0]["ranges"].clone();
    let [low, gain, high] = ["gain_low", "gain", "gain_high"].map(|field| ranges[0][field].as_f64().unwrap());
    assert!(3.7 < low && low < gain && gain < high && high < 4.3);
    assert!(ranges[1]["gain"].is_null() && ranges[1]["gain_unknown"] == "too_few_calls");
    assert_eq!(desk.run("inspect b.dat --oversubscribed --format json").json()["cells"], 1);
    assert_eq!(
        desk.run("dump --format csv b.dat").stdout.lines().filter(|row| row.ends_with(",true,false,false")).count(),
        2
    );
}

#[test]
fn unlike_calls_have_sections_of_their_own() {
    let (desk, mut file) = (Desk::new(), sample(1));
    let variant = colltune_tunefmt::Variant { user_operation: true, gpu_memory: false };
    let unlike = colltune_tunefmt::CellKey { variant, ..key("allreduce", 4, 4096) };
    file.cells.insert(unlike, cell(20, &[("native", 900), ("split", 300)]));
    desk.save("b.dat", &file);
    let shown = desk.run("inspect b.dat").prints("4 KiB to <8 KiB ring").stdout;
    assert!(shown.split_once("allreduce (user op), 4 ranks").unwrap().1.contains(" split "), "{shown}");
}

#[test]
fn a_neighbourhood_cell_is_named_by_its_neighbours() {
    let (desk, mut file) = (Desk::new(), sample(1));
    file.cells.insert(key("neighbor_alltoallv", 4, 6), cell(20, &[("native", 900), ("direct", 1800)]));
    file.cells.insert(key("alltoallw", 4, 0), cell(20, &[("native", 900), ("direct", 1800)]));
    desk.save("b.dat", &file);
    desk.run("inspect b.dat").prints("4-7 neighbours native").prints("any size native");
    desk.run("validate --strict b.dat").exits(0);
}
