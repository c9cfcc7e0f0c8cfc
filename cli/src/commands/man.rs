use anyhow::Context;
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};
use std::{
    fs, io,
    path::{Path, PathBuf},
    process::ExitCode,
};

/// The pages take their variables from the manual's tables, so that the two cannot differ.
const VARIABLES_PAGE: &str = include_str!("../../../docs/variables.md");

/// The manual gives each of these a section in place of a row.
const OTHER_VARIABLES: [(&str, &str); 3] = [
    (
        "I_MPI_ADJUST_<op>",
        "Forces a preset for a collective, by its name or Intel's number, over ranges of sizes and ranks.",
    ),
    ("I_MPI_ADJUST_<op>_LIST", "Tunes only among these presets and native."),
    ("I_MPI_CBWR", "With 1, reductions are not tuned, so that sums repeat bit for bit. With 2, they are all native."),
];

const FILES: [(&str, &str); 5] = [
    ("tuning-results.dat", "The tuning file that `colltune run` goes on from and writes, if no other is named."),
    ("FILE.old", "A copy of a tuning file that was replaced while it held other measurements."),
    ("colltune.profile", "The profile that `colltune profile` writes, if no other is named."),
    ("libcolltune.so", "The library, beside the command or in the lib directory of its prefix."),
    ("~/.cache/colltune", "Holds a copy of the library where it cannot be preloaded from its own place."),
];

const STATUSES: [(&str, &str); 3] = [
    ("0", "The command did its work."),
    ("1", "The answer is no: diff found a difference, validate an error, or doctor a problem, for example."),
    ("2", "The command could not do its work, and says why on standard error."),
];

/// These hand their environment to a job.
const LAUNCHING: [&str; 7] = ["colltune", "run", "profile", "verify", "compare", "bench", "doctor"];

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  colltune man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Where the pages go; created if missing
    dir: PathBuf,
}

pub fn run(args: ManArgs, definition: clap::Command) -> anyhow::Result<ExitCode> {
    let mut definition = definition.disable_help_subcommand(true);
    definition.build();
    fs::create_dir_all(&args.dir)
        .and_then(|()| write_pages(&definition, &args.dir))
        .with_context(|| format!("cannot write to {}", args.dir.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write_pages(command: &clap::Command, directory: &Path) -> io::Result<()> {
    let (man, mut page, mut more) = (Man::new(command.clone()), Vec::new(), Roff::new());
    man.render(&mut page)?;
    let owned =
        |entries: &[(&str, &str)]| Vec::from_iter(entries.iter().map(|&(term, text)| (term.into(), text.into())));
    if LAUNCHING.contains(&command.get_name()) {
        section(&mut more, "ENVIRONMENT", [variables(VARIABLES_PAGE), owned(&OTHER_VARIABLES)].concat());
        section(&mut more, "FILES", owned(&FILES));
    }
    section(&mut more, "EXIT STATUS", owned(&STATUSES));
    if ["colltune", "run", "profile", "verify"].contains(&command.get_name()) {
        more.control("PP", [])
            .text([roman("Once their job has started, run, profile and verify exit with its status.")]);
    }
    page.extend(more.to_roff().bytes());
    fs::write(directory.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_for_each(|command| write_pages(command, directory))
}

fn section(page: &mut Roff, title: &str, entries: Vec<(String, String)>) {
    page.control("SH", [title]);
    for (term, text) in entries {
        page.control("TP", []).text([bold(term)]).text([roman(text.replace('`', ""))]);
    }
}

/// The rows of each table that has the columns `Default` and `Meaning`. Its first heading may be a prefix of the names.
fn variables(markdown: &str) -> Vec<(String, String)> {
    let (mut found, mut prefix) = (Vec::new(), None);
    for line in markdown.lines() {
        match Vec::from_iter(line.split('|').map(|field| field.trim().trim_matches('`')))[..] {
            ["", heading, "Default", "Meaning", ..] => prefix = Some(if heading.ends_with('_') { heading } else { "" }),
            ["", "---", ..] => {}
            ["", name, default, meaning, ..] => found.extend(prefix.map(|prefix| {
                let default = if default.is_empty() { String::new() } else { format!(" Default: {default}.") };
                (format!("{prefix}{name}"), without_links(&format!("{meaning}.{default}")))
            })),
            _ => prefix = None,
        }
    }
    found
}

/// `text` for `[text](target)`.
fn without_links(markdown: &str) -> String {
    let mut parts = markdown.split("](");
    let first = parts.next().unwrap_or_default();
    let others = parts.map(|part| part.split_once(')').map_or(part, |(_, after)| after));
    [first].into_iter().chain(others).collect::<String>().replace('[', "")
}
