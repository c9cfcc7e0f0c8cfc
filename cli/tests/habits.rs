//! What all the commands on tuning files have in common.

mod tuning;

use clap::CommandFactory;
use colltune_tunefmt::{TuningFile, store};
use std::{fs, io};
use tuning::{Desk, Ran, cell, key, sample};

const READERS: [&str; 10] = [
    "inspect FILE",
    "explain FILE -c allreduce -n 4 -s 8",
    "dump FILE",
    "dump FILE --format csv",
    "diff FILE a.dat",
    "merge FILE -o out.dat",
    "plot FILE -o out.svg",
    "import FILE -o out.dat",
    "export FILE --to openmpi",
    "validate FILE",
];

#[test]
fn a_store_reads_as_the_file_that_was_added_to_it() {
    let desk = Desk::new();
    fs::create_dir(desk.path("site")).unwrap();
    store::add(desk.path("site"), &sample(1)).unwrap();
    for line in READERS {
        let [file, store] = ["a.dat", "site"].map(|name| desk.run(&line.replace("FILE", name)).exits(0).stdout);
        assert_eq!(file.replace("a.dat", "site"), store, "{line}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_name_and_the_cause() {
    let desk = Desk::new();
    let whole = sample(1).to_bytes();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    let newer = colltune_tunefmt::Envelope { version: 99, ..TuningFile::ENVELOPE }.to_bytes(&sample(1));
    desk.write("cut.dat", &whole[..whole.len() - 9]);
    desk.write("flipped.dat", flipped);
    desk.write("newer.dat", newer);
    desk.write("empty.dat", "");
    desk.write("foreign.dat", [7, 0, 0, 0, 200, 1].repeat(50));
    fs::create_dir(desk.path("bare")).unwrap();
    let causes = [
        ("cut.dat", "cut"),
        ("flipped.dat", "damaged"),
        ("newer.dat", "newer"),
        ("empty.dat", "empty"),
        ("foreign.dat", "Intel MPI's binary .dat"),
        ("missing.dat", "is missing"),
        ("bare", "not a store"),
    ];
    for (name, cause) in causes {
        for line in READERS {
            let ran = desk.run(&line.replace("FILE", name));
            let said = format!("{}{}", ran.stdout, ran.stderr);
            let named = said.split_once(name).is_some_and(|(_, rest)| rest.contains(cause));
            assert!(matches!(ran.status, Some(1 | 2)) && named, "{line} on {name}: {ran}");
        }
    }
    assert!(!desk.path("out.dat").exists() && !desk.path("out.svg").exists());
}

#[test]
fn names_from_a_file_stay_text() {
    const NAME: &str = "=<b>&\x1b[2J\nrm $(x)";
    let (desk, mut file) = (Desk::new(), sample(1));
    file.platform.cpu = NAME.into();
    file.cells.insert(key("allreduce", 4, 8), cell(20, &[("native", 900), (NAME, 100), ("ring", 300)]));
    desk.save("odd.dat", &file);
    for line in READERS {
        let ran = desk.run(&line.replace("FILE", "odd.dat"));
        assert!(!format!("{ran}").contains('\x1b') && !format!("{ran}").contains("\nrm"), "{line}: {ran}");
    }
    desk.run("dump --format csv odd.dat").prints(",'=<b>");
    let svg = fs::read_to_string(desk.path("out.svg")).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains('\x1b'));
    let script = desk.run("export --to intel odd.dat").prints("$(x)").stdout;
    assert!(script.lines().all(|line| line.starts_with('#') || !line.contains('$')), "{script}");
}

#[test]
fn colour_needs_a_terminal_and_yields_to_no_color() {
    let desk = Desk::new();
    let coloured = |variables: &[(&str, &str)]| {
        Ran::of(desk.command("inspect a.dat").envs(variables.iter().copied())).stdout.contains('\x1b')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    for line in ["inspect a.dat", "dump a.dat", "presets", "completions bash"] {
        let (_, writer) = io::pipe().unwrap();
        assert_eq!(Ran::of(desk.command(line).stdout(writer)).exits(0).stderr, "", "{line}");
    }
}

#[test]
fn every_command_has_examples_a_man_page_and_completions() {
    let desk = Desk::new();
    desk.run("man pages").exits(0);
    let completions = desk.run("completions zsh").exits(0).stdout;
    for command in colltune::Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        desk.run(&format!("{name} --help")).exits(0).prints("Examples:");
        assert!(desk.path(&format!("pages/colltune-{name}.1")).is_file(), "{name}");
        assert!(completions.contains(&format!("({name})")), "{name}");
    }
}

#[test]
fn man_pages_have_the_variables_files_and_statuses() {
    let desk = Desk::new();
    desk.run("man pages").exits(0);
    let page = |name: &str| fs::read_to_string(desk.path(&format!("pages/{name}.1"))).unwrap().replace('\\', "");
    let run = page("colltune-run");
    for words in
        ["I_MPI_TUNING_BIN_DUMP", "I_MPI_ASYNC_PROGRESS", "COLLTUNE_GUARD", "tuning-results.dat", "EXIT STATUS"]
    {
        assert!(run.contains(words), "{words}");
    }
    assert!(!run.contains("](") && page("colltune-store-status").contains("EXIT STATUS"));
}
