//! `colltune replay`.

use serde_json::Value;
use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

const HEADER: &str = "run,collective,nodes,ranks,bytes,algorithm,times_ns\n";

fn replay(flags: &[&str], timings: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_colltune")).arg("replay").args(flags).arg(timings).output().unwrap()
}

fn replay_text(format: &str, timings: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, timings).unwrap();
    replay(&["--format", format], file.path())
}

/// A row of 400 times, of which `time` gives each by its position.
fn row(algorithm: &str, time: impl Fn(usize) -> u64) -> String {
    let times: Vec<_> = (0..400).map(|call| time(call).to_string()).collect();
    format!("job,bcast,4,8,64,{algorithm},{}\n", times.join(" "))
}

fn timings(slow_row: impl Fn(usize) -> u64) -> String {
    [HEADER.into(), row("default_x", |_| 2000), row("quick", |_| 1000), row("slow", slow_row)].concat()
}

#[test]
fn the_recorded_machines_are_tuned_within_their_bounds() {
    for (machine, flags, cases, regret, cost) in [
        ("leonardo", &["--format=json"][..], 137, 1.04, 1.19),
        ("lumi", &["--format=json"], 57, 1.03, 1.11),
        ("leonardo", &["--format=json", "--unseen"], 118, 1.07, 1.17),
        ("lumi", &["--format=json", "--unseen"], 51, 1.06, 1.08),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../datasets/timings/{machine}.csv"));
        let total = &serde_json::from_slice::<Value>(&replay(flags, &path).stdout).unwrap()["total"];
        assert_eq!(total["cases"], cases);
        assert!(total["regret"].as_f64().unwrap() <= regret && total["cost"].as_f64().unwrap() <= cost, "{total}");
    }
}

#[test]
fn times_that_were_not_drawn_change_nothing_but_the_score() {
    let (steady, hidden) = (timings(|_| 90_000), timings(|call| if call < 3 { 90_000 } else { 10 }));
    let picks = String::from_utf8(replay_text("csv", &steady).stdout).unwrap();
    assert!(picks.starts_with("run,collective,nodes,ranks,bytes,algorithm,drawn,winner\n"), "{picks}");
    assert!(picks.contains("job,bcast,4,8,64,slow,2,false\n") && picks.matches(",true").count() == 1, "{picks}");
    assert_eq!(replay_text("csv", &hidden).stdout, picks.as_bytes());

    let report: Value = serde_json::from_slice(&replay_text("json", &hidden).stdout).unwrap();
    assert_eq!((&report["cases"][0]["winner"], &report["cases"][0]["regret"]), (&"quick".into(), &100.0.into()));
}

#[test]
fn an_unseen_shape_learns_from_other_shapes_and_not_from_its_own_other_sizes() {
    let drawn_of_slow = |other_case: &str| {
        let other = timings(|_| 90_000).replace(HEADER, "").replace("bcast,4,8,64", other_case);
        let far = timings(|_| 1000).replace(HEADER, "").replace("bcast,4,8,64", "bcast,512,512,64");
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, timings(|_| 90_000) + &other + &far).unwrap();
        let report: Value =
            serde_json::from_slice(&replay(&["--unseen", "--format=json"], file.path()).stdout).unwrap();
        let is_wanted = |case: &&Value| case["ranks"] == 8 && case["bytes"] == 64;
        report["cases"].as_array().unwrap().iter().find(is_wanted).unwrap()["drawn"]["slow"].as_u64().unwrap()
    };
    assert_eq!((drawn_of_slow("bcast,8,16,64"), drawn_of_slow("bcast,4,8,128")), (0, 2));
    let alone = tempfile::NamedTempFile::new().unwrap();
    fs::write(&alone, timings(|_| 5000)).unwrap();
    assert!(String::from_utf8_lossy(&replay(&["--unseen"], alone.path()).stderr).contains("two shapes"));
}

#[test]
fn an_algorithm_that_the_library_would_not_race_is_not_drawn() {
    // At a thousand ranks, a short message's ring is never among the candidates.
    let rows = [row("default_x", |_| 2000), row("recursive_doubling", |_| 1500), row("ring", |_| 1000)].concat();
    let text = HEADER.to_owned() + &rows.replace("bcast,4,8,64", "allreduce,1024,1024,64");
    let picks = String::from_utf8(replay_text("csv", &text).stdout).unwrap();
    assert!(picks.contains(",ring,0,false"), "{picks}");
}

#[test]
fn a_file_saved_by_a_spreadsheet_reads_the_same() {
    let clean = timings(|_| 5000);
    let saved = format!("\u{feff}{},,,,,,\r\n\r\n", clean.replace("run,", "Run, ").replace('\n', "\r\n"));
    let expected = replay_text("text", &clean);
    assert!(expected.status.success());
    assert_eq!(replay_text("text", &saved).stdout, expected.stdout);
}

#[test]
fn bad_timings_are_refused_with_the_line_and_the_cause() {
    let good = timings(|_| 5000);
    for (text, complaint) in [
        (String::new(), "no column \"run\""),
        (HEADER.into(), "no case has 3 algorithms"),
        (good.replacen("1000", "fast", 1), "line 3: \"fast\" under times_ns"),
        (good.replacen(",4,", ",0,", 1), "line 2: nodes and ranks"),
        (good.replacen("bcast", "send", 1), "line 2: \"send\" is no collective"),
        (good.clone() + &row("slow", |_| 1), "line 5: an earlier row"),
    ] {
        let output = replay_text("text", &text);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(complaint),
            "{message}"
        );
    }
}
