//! `import`, `validate` and `export` on the vendors' text formats.

mod tuning;

use colltune::vendors::{Imported, MAX_VENDOR_BYTES};
use colltune_planner::DescribedJob;
use colltune_tunefmt::{Cell, Cores, Query, Shape};
use tuning::{Desk, cell, key, sample};

/// Each line of `calls` is `COLLECTIVE RANKS BYTES PRESET`. Each of `findings` is the start of one, then `...`, then
/// words from the rest of it.
#[track_caller]
fn check(text: &str, calls: &[&str], findings: &[&str]) {
    let source = Imported::parse(text, None);
    let found = Vec::from_iter(source.findings.iter().map(ToString::to_string));
    for call in calls {
        let [collective, ranks, bytes, preset] = Vec::from_iter(call.split(' ')).try_into().unwrap();
        let shape = Shape::one_node(ranks.parse().unwrap());
        let query = Query::new(collective.parse().unwrap(), shape, bytes.parse().unwrap());
        assert_eq!(DescribedJob::following(&source.file, shape).decide(&query).named(), preset, "{call}\n{found:#?}");
    }
    for (start, words) in findings.iter().map(|finding| finding.split_once("...").unwrap()) {
        assert!(found.iter().any(|one| one.starts_with(start) && one.contains(words)), "{start} {words}\n{found:#?}");
    }
    if findings.is_empty() {
        assert!(found.iter().all(|one| one.contains("note: ")), "{found:#?}");
    }
}

#[test]
fn intel_settings_are_found_however_a_script_sets_them() {
    let forms = [
        "export I_MPI_ADJUST_BCAST=8",
        "  export A=1 I_MPI_ADJUST_BCAST='8' # was 3",
        "I_MPI_ADJUST_BCAST=\"8\" srun ./app",
        "setenv I_MPI_ADJUST_BCAST 8",
        "mpirun -n 2 \\\n  -genv I_MPI_ADJUST_BCAST=8 ./app",
        "FLAGS=\"-ppn 2 -genv I_MPI_ADJUST_BCAST 8\"",
        "-genv I_MPI_ADJUST_BCAST 1:0-10;8:11-99",
        "#SBATCH --export=ALL,I_MPI_ADJUST_BCAST=8",
        "pushenv(\"I_MPI_ADJUST_BCAST\", \"8\")",
        "os.environ.update({\"A\": \"1\", \"I_MPI_ADJUST_BCAST\": \"8\", 'I_MPI_ADJUST_SCAN': 1})",
        "{\"env\": {\"I_MPI_ADJUST_BCAST\": \"8\"}}",
        "#SBATCH\t--export=I_MPI_ADJUST_BCAST=8",
        "env:\n  I_MPI_ADJUST_BCAST: 8",
        "os.environ['I_MPI_ADJUST_BCAST'] = '8'",
        "export I_MPI_ADJUST_BCAST=8\n# export I_MPI_ADJUST_BCAST=1\necho I_MPI_ADJUST_BCAST=1",
    ];
    forms.iter().for_each(|form| check(form, &["bcast 2 50 knomial"], &[]));
    check("export I_MPI_ADJUST_BCAST=8 I_MPI_ADJUST_SCAN=1\nunset I_MPI_ADJUST_BCAST", &["bcast 2 50 native"], &[]);
}

#[test]
fn intel_ranges_are_inclusive_and_outrank_a_bare_number() {
    let calls = ["reduce 2 70 binomial", "reduce 2 71 knomial", "reduce 9 80 rabenseifner", "reduce 10 80 knomial"];
    check("export I_MPI_ADJUST_REDUCE='2: 0-70;5:75,80-90@8-9;7;'", &calls, &["line 1: note...Intel MPI 2021"]);
}

#[test]
fn mistakes_in_a_script_are_named_and_the_rest_stands() {
    let script = "export I_MPI_ADJUST_SCAN=1:50-5\nexport I_MPI_ADJUST_GATHER=1-2\nexport I_MPI_ADJUST_BCAST=44\n\
        export I_MPI_ADJUST_REDUCE=$(pick)\nexport I_MPI_ADJUST_ALLTOALL=1:0-9;3\nexport I_MPI_ADJUST_ALREDUCE=1\n\
        if true; then export I_MPI_ADJUST_BARRIER=1; fi";
    let findings = [
        "line 1: error...reversed",
        "line 2: error..._LIST",
        "line 3: warning...no published meaning",
        "line 4: warning...without running",
        "line 5: warning...quote it",
        "line 6: warning...misspelt",
        "line 7: note...conditional",
    ];
    check(script, &["alltoall 2 9 bruck", "alltoall 2 10 native", "barrier 2 0 dissemination"], &findings);
}

#[test]
fn a_setting_counts_if_a_launch_had_it() {
    for launch in ["mpirun -n 2 \\\n ./app", "time $MPIEXEC ./app", "/opt/bin/aprun ./app"] {
        let script = format!("export I_MPI_ADJUST_BCAST=8\n{launch}\nunset I_MPI_ADJUST_BCAST");
        check(&script, &["bcast 2 50 knomial"], &["line...is kept"]);
    }
    let script = "srun ./mesh\nexport I_MPI_ADJUST_BCAST=8\nunset I_MPI_ADJUST_BCAST\nsrun ./app";
    check(script, &["bcast 2 50 native"], &["line 3: note...line 2 gives no rule"]);
}

#[test]
fn what_a_script_holds_beside_intels_settings_is_named_and_not_read() {
    let script = "export I_MPI_ADJUST_BCAST=8\ncat >notes <<'END'\nexport I_MPI_ADJUST_BCAST=1\n{\"collectives\": {}}\nEND\n\
        mpirun --mca coll_tuned_bcast_algorithm 4 ./app\nexport MPIR_CVAR_BCAST_INTRA_ALGORITHM=binomial";
    let findings = ["line 3: warning...here-document", "line 6: warning...Open MPI", "line 7: warning...MPICH"];
    check(script, &["bcast 2 50 knomial"], &findings);
}

#[test]
fn a_comment_does_not_decide_the_format() {
    let leaf = mpich(r#""any": A"#);
    for (comment, rules, call) in [
        ("# was I_MPI_ADJUST_BCAST=1\n", "1 7 1 2 1\n0 6 0 0", "bcast 2 8 binomial"),
        ("// was I_MPI_ADJUST_REDUCE=1\n", &leaf, "reduce 2 8 binomial"),
        ("/* from a colltune-tuning file */", &leaf, "reduce 2 8 binomial"),
    ] {
        check(&format!("{comment}{rules}"), &[call], &["..."][..usize::from(rules == leaf)]);
    }
    let dump =
        "{\n\"format\": \"colltune-tuning\", \"version\": 1,\n\"rules\": [{\"origin\": \"I_MPI_ADJUST_BCAST=1\"}]}";
    for before in ["# for the large partition\n", "```json\n", "Here it is:\n"] {
        check(&format!("{before}{dump}"), &[], &["line 1: fatal...not valid JSON"]);
    }
}

#[test]
fn rules_for_han_are_refused_by_name() {
    for rows in ["0 han\n4096 tuned @simple", "0 6\n4096 3"] {
        check(&format!("1\n2 # allreduce\n1\n2\n1\n1\n2\n{rows}\n"), &[], &["fatal...component `han`"]);
    }
}

#[test]
fn a_condition_that_a_rule_cannot_ask_is_assumed_or_named() {
    let tree = r#"{"name=bcast-intra-auto": {"KEY": {"algorithm=MPIR_Bcast_intra_scatter_ring_allgather": {}},
        "any": {"algorithm=MPIR_Bcast_intra_binomial": {}}}}"#;
    check(&tree.replace("KEY", "node_regular"), &["bcast 4 8 scatter-ring-allgather"], &["note...node_regular"]);
    check(&tree.replace("KEY", "moonlit"), &["bcast 4 8 binomial"], &["line 1: error...moonlit"]);
}

#[test]
fn mpitunes_tree_gives_upper_bounds() {
    let tree = r#"{"coll=Bcast": {"ppn=2": {"comm_size=2": {"comm_id=-1":
        {"msg_size=300": {"BCAST=1": {}}, "msg_size=-1": {"BCAST=8": {}}}}}}}"#;
    check(tree, &["bcast 2 300 binomial", "bcast 2 301 knomial", "bcast 3 300 native"], &[]);
}

#[test]
fn classic_rules_use_open_mpis_sizes_and_the_first_block_serves_fewer_ranks() {
    let rules = "1\n3 # alltoall\n2\n6 2\n0 3 0 0\n1200 2 0 0 # 9 is no number here\n16 1\n0 0 0 0\n";
    let calls = ["alltoall 2 599 bruck", "alltoall 2 600 pairwise", "alltoall 15 80 pairwise", "alltoall 16 1 native"];
    check(rules, &calls, &[]);
    check(&rules.replace("9 is", "").replace("# alltoall\n", "").replace('\n', " "), &[], &["...declares 2 blocks"]);
}

#[test]
fn slips_that_open_mpi_swallows_are_named() {
    let cases: [(&str, &[&str], &str); 11] = [
        ("1 9 1\n2\n2\n0 1 0 0\n", &[], "line 3: fatal...declares 2 rows and 1 follows"),
        ("1 9 1 2 1\n64 1 0 0\n", &[], "line 2: fatal...size 0"),
        ("gather 2 0 64 1\n", &[], "line 1: fatal...not an Open MPI rules file"),
        ("1 7 1 2 1\n0 -6 0 0", &[], "line 2: fatal...negative"),
        ("1 7 1 2 2\n0 6 0 0\n0100 1 0 0", &["bcast 2 63 binomial", "bcast 2 64 linear"], "line 3: warning...octal"),
        ("1 7 1 2 3\n0 6 0 0\n90 7 0 0\n50 1 0 0", &["bcast 2 89 binomial", "bcast 2 90 linear"], "line 4...ascend"),
        ("2\n7 1 2 1 0 6 0 0\n7 1 2 1 0 1 0 0", &["bcast 2 1 linear"], "line 3: warning...repeated"),
        ("1\n7 1 2 1 0 6 0 0\n9 1 2 1 0 1 0 0", &["gather 2 1 native"], "line 3: warning...never read"),
        ("rule-file-version-2\n1 7 1 2 2\n0 6 0 0 4\n9 77 0 0", &["bcast 2 8 binomial"], "line 4: error...unknown"),
        ("1 6 1 2 1\n0 5 0 0", &[], "line 2: error...two_proc"),
        ("1 0 1 2 1\n0 7 0 0", &[], "line 2: warning...MPI_IN_PLACE"),
    ];
    cases.iter().for_each(|(text, calls, finding)| check(text, calls, &[finding]));
}

#[test]
fn open_mpis_json_takes_the_first_match_and_never_goes_back() {
    let rules = r#"{"rule_file_version": 3, "module": "tuned", "collectives": {"reduce": [
        {"comm_size_max": 4, "rules": [{"alg": "guesswork"}, {"msg_size_max": 32, "alg": "linear"},]},
        {"rules": [{"msg_size_max": "inf", "alg": 7}]}]}}"#;
    let calls = ["reduce 4 32 linear", "reduce 4 33 native", "reduce 5 33 rabenseifner"];
    check(rules, &calls, &["line 2: warning...guesswork"]);
    check(&rules.replace("\"reduce\"", "\"reducescatter\""), &[], &["line 1: fatal...drops the whole file"]);
}

/// A tree for reduce, in which `A` and `B` stand for two leaves.
fn mpich(branches: &str) -> String {
    let leaf = |name| format!(r#"{{"algorithm=MPIR_Reduce_intra_{name}": {{}}}}"#);
    let branches = branches.replace(": A", &format!(": {}", leaf("binomial")));
    let branches = branches.replace(": B", &format!(": {}", leaf("reduce_scatter_gather")));
    format!("{{\"collective=reduce\": {{\n{branches}}}}}")
}

#[test]
fn mpichs_keys_are_tried_in_file_order_with_its_quirks() {
    let (small, large) = ("reduce 5 60 binomial", "reduce 5 61 rabenseifner");
    let cases: [(&str, &[&str], &str); 9] = [
        (r#""total_msg_size<=300": A, "total_msg_size=any": B"#, &[small, large], "warning...lacks 43"),
        (r#""comm_size<5": B, "comm_size=any": A"#, &[small], "line 2: warning...does not check"),
        (r#""avg_msg_size<61": {"comm_size<5": A, "any": B}, "any": B"#, &[small, large], "line 2...as <=5"),
        (r#"/* c */ "avg_msg_size <= 60k": A, "avg_msg_size=any": B,"#, &[small, large], "line 2...read as 60"),
        (r#""avg_msg_size<=60": B, "any": B, "avg_msg_size<=60": A"#, &[small, large], "line 2...repeated"),
        (r#""avg_msg_size<=60": A"#, &[], "line 2: fatal...no branch above 60"),
        (r#""colour=red": A"#, &[], "line 2: fatal...unknown key"),
        (r#""algorithm=MPIR_Reduce_intra_mine": {}"#, &[], "line 2: fatal...unknown algorithm"),
        (r#""composition=MPIDI_Reduce_intra_composition_gamma": {}"#, &[], "line 2: warning...names no algorithm"),
    ];
    cases.iter().for_each(|(branches, calls, finding)| check(&mpich(branches), calls, &[finding]));
}

#[test]
fn named_subtrees_are_followed_but_not_for_ever() {
    let tree = r#"{"name=main": {"collective=bcast-intra": "call=spread"}, "name=spread":
        {"!pof2": {"algorithm=MPIR_Bcast_intra_binomial": {}},
         "any": {"algorithm=MPIR_Bcast_intra_scatter_ring_allgather": {}}}}"#;
    check(tree, &["bcast 3 1 binomial", "bcast 4 1 scatter-ring-allgather"], &["warning...newer dialect"]);
    check(
        &tree.replace(r#"{"algorithm=MPIR_Bcast_intra_binomial": {}}"#, r#""call=spread""#),
        &[],
        &["...call itself"],
    );
}

#[test]
fn files_past_a_limit_or_of_no_known_kind_are_refused() {
    check(&r#"{"collective=bcast":"#.repeat(200_000), &[], &["line 1: fatal...JSON"]);
    check(&format!("1 {}", " ".repeat(MAX_VENDOR_BYTES)), &[], &["fatal...limit of 16 MiB"]);
    check("1 7 1 2 9000000000000000000\n0 1 0 0", &[], &["line 1: fatal...declares"]);
    check("Dear reader", &[], &["fatal...not in any format"]);
    check(&format!("```json\n{}\n```", mpich(r#""any": A"#)), &[], &["line 1: fatal...Markdown fence"]);
    let noisy = format!("1 7 1 2 1\n{}5 1 0 0", "noise\n".repeat(5000));
    check(&noisy, &[], &["note...only the first 1000", "line 5002: fatal...size 0"]);
}

#[test]
fn line_ends_and_byte_order_marks_change_no_rule() {
    let desk = Desk::new();
    let script = "mpirun \\\n -genv I_MPI_ADJUST_BCAST 8\nexport I_MPI_ADJUST_SCAN=1\n";
    for text in [script, "1\n7 # bcast\n1 2 1\n0 7 0 0\n", &mpich(r#""any": A"#)] {
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let saved = [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{}", text.trim_end())];
        for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
            desk.write("saved", bytes);
            desk.run("import saved -o saved.dat").exits(0);
            assert_eq!(desk.load("saved.dat"), Imported::parse(text, None).file);
        }
    }
}

#[test]
fn exit_statuses_tell_sound_doubtful_faulty_and_unusable_apart() {
    let desk = Desk::new();
    let cases = [("1", [0, 0, 0]), ("44", [0, 0, 1]), ("1 I_MPI_ADJUST_SCAN=1:9-1", [1, 1, 1]), ("1:9-1", [2, 1, 1])];
    for (value, statuses) in cases {
        desk.write("job.sh", format!("touch ran\nexport I_MPI_ADJUST_BCAST={value}\n"));
        let lines = ["import job.sh -o job.dat", "validate job.sh", "validate --strict job.sh"];
        assert_eq!(lines.map(|line| desk.run(line).status.unwrap()), statuses, "{value}");
    }
    assert_eq!(desk.run("validate job.sh --format json").json()["findings"][1]["line"], 2);
    assert!(!desk.path("ran").exists());
}

#[test]
fn an_export_takes_the_best_preset_that_the_vendor_has_and_says_so() {
    let desk = Desk::new();
    let ran = desk.run("export --to openmpi a.dat").exits(0).prints("2 3 0 0 # recursive_doubling");
    let ran = ran.notices("shm-split has no counterpart in Open MPI; the best measured there is recursive-doubling");
    ran.prints("1024 6 0 0 # rabenseifner").notices("--assume-commutative").notices("use_dynamic_rules=1");
    desk.run("export --to openmpi a.dat --assume-commutative").prints("1024 4 0 0 # ring");
    desk.run("export --to mpich a.dat -o tree.json").notices("ring needs `--release 4.1`").notices("tree.json");
    desk.run("validate --strict tree.json").exits(0);
}

#[test]
fn intel_settings_ascend_without_gaps_and_leave_untuned_collectives_unset() {
    let script = Desk::new().run("export --to intel a.dat").notices("4 ranks serve every count").stdout;
    let settings = Vec::from_iter(script.lines().filter(|line| !line.starts_with('#')));
    let value = "0:0-1;1:2-255;0:256-1023;8:1024-32767;0:32768-2147483647";
    assert_eq!(settings, [format!("export I_MPI_ADJUST_ALLREDUCE='{value}'")]);
}

#[test]
fn where_ranks_could_disagree_on_size_one_algorithm_serves_all() {
    let (desk, mut file) = (Desk::new(), sample(1));
    file.cells.insert(key("gather", 4, 8), cell(20, &[("native", 900), ("linear", 300), ("binomial", 400)]));
    file.cells.insert(key("gather", 4, 4096), cell(20, &[("native", 900), ("linear", 2000), ("binomial", 500)]));
    desk.save("b.dat", &file);
    desk.run("export --to openmpi b.dat -c gather").prints("4 # ranks and up 1 # rows 0 2 0 0").notices("serves all");
}

#[test]
fn a_line_that_mentions_a_variable_is_read_or_named() {
    let unread = [
        r#"#BSUB -env "all, NAME=8""#,
        "#$ -v NAME=8",
        "echo 'export NAME=8' >> env.sh",
        "export NAME 8",
        "export NAME := 8",
        ": ${NAME:=8}",
        "set -x NAME 8",
        "set env(NAME) 8",
        "$ENV{NAME} = 8;",
        "$env:NAME = '8'",
        "export APPTAINERENV_NAME=8",
        r#"run(["mpiexec", "-genv", "NAME", "8"])"#,
        r#"os.getenv("NAME", "8")"#,
        r#"<env name="NAME">8</env>"#,
        r#"if (fast) setenv("I_MPI_ADJUST_GATHER", "1", 1); else setenv("NAME", "8", 1);"#,
    ];
    for name in ["I_MPI_ADJUST_BCAST", "I_MPI_TUNING_MODE"] {
        let script = |line: &str| format!("export I_MPI_ADJUST_SCAN=1\n{}\n", line.replace("NAME", name));
        for line in unread {
            check(&script(line), &["bcast 2 8 native"], &[&format!("line 2: warning...{name}")]);
        }
        for line in ["# export NAME=8", "true # NAME=8", "echo $NAME", "export NAME"] {
            check(&script(line), &["bcast 2 8 native"], &["line 2: note...sets nothing"]);
        }
    }
    check("export i_mpi_adjust_bcast=8", &[], &["line 1: warning...upper case"]);
    check("export I_MPI_ADJUST_BCAST_KN_RADIX=8", &[], &["line 1: warning...skipped"]);
    let tuning = "export I_MPI_TUNING_MODE=auto\nexport I_MPI_TUNING_DUMP=f";
    check(tuning, &[], &["line 1: note...holds no rule", "line 2: warning...misspelt"]);
}

#[test]
fn a_subtree_may_take_the_place_of_a_built_in_one_or_call_it() {
    let tree = r#"{"name=bcast-intra-auto": {"pof2": {"algorithm=MPIR_Bcast_intra_binomial": {}}, "any": "call=odd"},
        "name=odd": {"algorithm=MPIR_Bcast_intra_scatter_ring_allgather": {}},
        "name=spare": {"algorithm=MPIR_Bcast_intra_smp": {}}}"#;
    let calls = ["bcast 4 1 binomial", "bcast 3 1 scatter-ring-allgather", "barrier 4 0 native"];
    check(tree, &calls, &["line 3: warning...nothing in this file calls"]);
    check(&tree.replace("bcast-intra-auto", "mine"), &[], &["line 1: fatal...name=main"]);
    let main = r#"{"name=main": {"collective=bcast-intra":
        {"pof2": "call=bcast-intra-auto", "any": {"algorithm=MPIR_Bcast_intra_binomial": {}}}}}"#;
    check(main, &["bcast 4 1 native", "bcast 3 1 binomial"], &["line 2: note...own choice"]);
}

#[test]
fn a_parameter_that_a_leaf_leaves_out_is_mpichs_default() {
    let cases = [
        ("tree", "", "binary"),
        ("tree", r#""k=4": {}, "tree_type=knomial_1": {}"#, "knomial"),
        ("tree", r#""k=8": {}, "tree_type=1": {}"#, "knomial-8"),
        ("pipelined_tree", "", "binary-32k"),
    ];
    for (algorithm, parameters, preset) in cases {
        let tree = format!(r#"{{"collective=bcast": {{"algorithm=MPIR_Bcast_intra_{algorithm}": {{{parameters}}}}}}}"#);
        check(&tree, &[&format!("bcast 4 1 {preset}")], &["warning...lacks 43"]);
    }
}

#[test]
fn only_the_generic_layer_aborts_on_a_call_that_it_lacks() {
    let tree = |leaf| format!(r#"{{"collective=bcast": {{"is_multi_threaded=no": {{"algorithm={leaf}": {{}}}}}}}}"#);
    check(&tree("MPIR_Bcast_intra_binomial"), &[], &["line 1: warning...aborts on one"]);
    let device = Imported::parse(&tree("MPIDI_POSIX_mpi_bcast_release_gather"), None);
    assert!(device.findings.iter().all(|finding| !finding.message.contains("abort")), "{:#?}", device.findings);
}

#[test]
fn the_ways_in_which_mpich_itself_guards_a_leaf_draw_no_warning() {
    let tree = r#"{"collective=scan": {"is_node_consecutive=yes": {"algorithm=MPIR_Scan_intra_smp": {}}},
        "collective=iscan": {"comm_hierarchy=parent": {"algorithm=MPIR_Iscan_intra_sched_smp": {}}},
        "collective=reduce": {"avg_msg_size<=0": {"algorithm=MPIR_Reduce_intra_smp": {}},
            "any": {"algorithm=MPIR_Reduce_intra_binomial": {}}}}"#;
    let warns = |tree: &str| Imported::parse(tree, None).findings.iter().any(|one| one.message.contains("safe only"));
    assert!(!warns(tree) && warns(&tree.replace("<=0", "<=8")));
}

#[test]
fn an_export_gives_back_parameters_and_large_sizes_or_names_the_change() {
    let desk = Desk::new();
    desk.write("in.rules", "1 7 1 2 3\n0 2 3 0\n50000 5 0 1024\n3000000000 6 0 0\n");
    desk.run("import in.rules -o b.dat").exits(0).notices("1024-byte segments becomes its nearest preset");
    let ran = desk.run("export --to openmpi b.dat").prints("0 2 3 0 # chain 50000 5 0 1024 # binary_tree 3000000000 6");
    let ran = ran.notices("OMPI_MCA_coll=^han,hcoll,ucc").notices("take priority");
    assert!(!ran.stderr.contains("not expressed"), "{ran}");
    let ran = desk.run("export --to mpich --release 4.3 b.dat").prints("tree_type=kary");
    ran.notices("1024-byte segments is written as its nearest preset").notices("does not change at 3000000000");
    desk.run("export --to mpich --release 4.1 b.dat").prints("tree_type=0");
}

#[test]
fn an_export_holds_cells_of_jobs_with_enough_cores_or_of_the_others() {
    let (desk, mut file) = (Desk::new(), sample(1));
    let shared = Cell { cores: Cores::TooFew, ..cell(20, &[("native", 900), ("linear", 300)]) };
    *file.cell_mut(key("allreduce", 4, 8), Cores::TooFew) = shared;
    desk.save("b.dat", &file);
    let ran = desk.run("export --to openmpi b.dat").notices("left out");
    assert!(ran.stdout.contains("recursive_doubling") && !ran.stdout.contains("basic_linear"), "{ran}");
    desk.run("export --to openmpi b.dat --oversubscribed").prints("basic_linear").notices("only for such jobs");
}
