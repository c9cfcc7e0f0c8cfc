//! Finds the launcher, its options and the programs on a launch line, and edits them.
//!
//! An option that the grammar lacks may or may not take the next word. What follows such a guess is edited only if a
//! program turns up where the guess expects one, so that a program's own arguments are never taken for the launcher's.

use super::{
    executable::{base_name, find_program_from, is_bare_name, is_binary},
    grammar::{LineOption, read_options},
    launcher::Launcher,
    lists::with_part_replaced,
    system::files::os_str,
    wrappers::{Container, is_prefix, runs_its_arguments},
};
use std::{
    ffi::{OsStr, OsString},
    ops::Range,
    path::{Path, PathBuf},
};

/// The options that name the ranks' working directory.
const DIRECTORY_OPTIONS: [&str; 3] = ["chdir", "wd", "wdir"];

#[derive(Clone, Debug)]
pub struct Line {
    words: Vec<OsString>,
    /// With the index of its word, which follows any `timeout` or the like.
    launcher: Option<(Launcher, usize)>,
    /// The words that are known to name MPI programs.
    recognised: Vec<OsString>,
}

/// The words of one program of a launch: `-n 2 ./app input`.
pub(super) struct LineContext {
    pub start: usize,
    pub options: Vec<LineOption>,
    /// The words from here on may be the program's.
    pub sure_end: usize,
    /// The program with its arguments, past any `env` or container. It is empty if the line names none.
    pub command: Range<usize>,
    /// Where the ranks start.
    directory: PathBuf,
    is_contained: bool,
}

/// A program that the ranks would run.
pub struct LineProgram {
    pub path: PathBuf,
    /// The path is one inside a container.
    pub is_contained: bool,
}

impl Line {
    pub fn new(words: Vec<OsString>) -> Self {
        // A launcher inside a container is not the one that has its name here.
        let outside = words.iter().take_while(|word| Container::named(word).is_none());
        let launcher = outside.enumerate().find_map(|(at, word)| Some((Launcher::named(word)?, at)));
        Self { words, launcher, recognised: Vec::new() }
    }

    /// From now on, whatever stands between the launcher's options and a program that `uses_mpi` is a wrapper.
    pub fn recognise_programs(&mut self, uses_mpi: impl Fn(&Path) -> bool) {
        for LineContext { command, directory, .. } in
            self.contexts().into_iter().filter(|context| !context.is_contained)
        {
            let is_program = |word: &&OsString| find_program_from(&directory, word).is_some_and(|path| uses_mpi(&path));
            self.recognised.extend(self.words[command].iter().find(is_program).cloned());
        }
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// `None` where a script hides the launcher, or there is none.
    pub fn launcher(&self) -> Option<Launcher> {
        self.launcher.map(|(launcher, _)| launcher)
    }

    pub(super) fn launcher_word(&self) -> Option<&OsStr> {
        self.launcher.map(|(_, at)| self.words[at].as_os_str())
    }

    pub(super) fn splice(&mut self, range: Range<usize>, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.words.splice(range, words.into_iter().map(Into::into));
    }

    /// Puts options right after the launcher, where they are surely its own.
    pub(super) fn add_options(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        if let Some((_, at)) = self.launcher {
            self.splice(at + 1..at + 1, words);
        }
    }

    /// One for each program between colons, and one in all if the launcher is out of sight.
    pub(super) fn contexts(&self) -> Vec<LineContext> {
        let Some((launcher, at)) = self.launcher else { return vec![self.context_without_launcher()] };
        let (mut contexts, mut start) = (Vec::<LineContext>::new(), at + 1);
        for words in self.words[at + 1..].split(|word| word == ":") {
            let directory = contexts.first().map(|first| first.directory.clone()).unwrap_or_default();
            contexts.push(self.context(launcher, start..start + words.len(), directory));
            start += words.len() + 1;
        }
        contexts
    }

    fn context(&self, launcher: Launcher, range: Range<usize>, mut directory: PathBuf) -> LineContext {
        let words = &self.words[..range.end];
        let is_option = |at: usize| words.get(at).is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
        let (mut options, mut first_guess, mut at) = (Vec::new(), None, range.start);
        while is_option(at) {
            if words[at] == "--" {
                at += 1;
                break;
            }
            options.extend(read_options(launcher, words, at));
            let option = options.last_mut().expect("a word holds an option");
            at = option.words.end;
            if DIRECTORY_OPTIONS.contains(&option.name.as_str()) {
                directory = self.value_of(option).into();
            }
            let may_be_value = at < range.end && !is_option(at);
            if !option.is_known && may_be_value && find_program_from(&directory, &words[at]).is_none() {
                first_guess.get_or_insert(at);
                at += 1;
            }
        }
        let has_program = at < range.end && find_program_from(&directory, &words[at]).is_some();
        let is_contained = options.iter().any(|option| option.name.starts_with("container"));
        let command = at..range.end;
        let mut context = LineContext { start: range.start, options, sure_end: at, command, directory, is_contained };
        self.skip_wrappers(&mut context);
        context.sure_end = first_guess.filter(|_| !has_program).unwrap_or(context.command.start);
        context
    }

    fn skip_wrappers(&self, context: &mut LineContext) {
        let command = &mut context.command;
        while command.start < command.end {
            let (word, rest) = (&self.words[command.start], command.start + 1..command.end);
            let is_wrapper = || {
                let script = find_program_from(&context.directory, word).filter(|_| !context.is_contained);
                is_prefix(word) || script.is_some_and(|path| runs_its_arguments(&path))
            };
            if let Some(container) = Container::named(word) {
                command.start = rest.start + container.words_before_program(&self.words[rest]);
                context.is_contained = true;
            } else if is_wrapper() {
                let runs = |word: &OsString| {
                    Container::named(word).is_some() || find_program_from(&context.directory, word).is_some()
                };
                match self.words[rest.clone()].iter().position(runs) {
                    Some(skipped) => command.start = rest.start + skipped,
                    // A shell with a script, or with `-c`, is itself the program.
                    None if matches!(base_name(word), "bash" | "sh") => return,
                    None => command.start = rest.end,
                }
            } else if let Some(skipped) =
                self.words[command.clone()].iter().position(|word| self.recognised.contains(word))
            {
                command.start += skipped;
                return;
            } else {
                return;
            }
        }
    }

    /// A script here is what hides the launcher, so only a binary is taken for the program.
    fn context_without_launcher(&self) -> LineContext {
        let (directory, end) = (PathBuf::new(), self.words.len());
        let is_program = |word: &OsString| {
            let is_found = find_program_from(&directory, word).is_some_and(|path| is_binary(&path));
            Container::named(word).is_some() || is_found && !is_prefix(word)
        };
        let command = self.words.iter().position(is_program).unwrap_or(end)..end;
        let options = Vec::new();
        let mut context = LineContext { start: 0, options, sure_end: end, command, directory, is_contained: false };
        self.skip_wrappers(&mut context);
        context
    }

    /// The launcher's options with one of these names, last first, so that each can be edited in turn.
    pub(super) fn options(&self, names: &[&str]) -> Vec<LineOption> {
        let mut options = Vec::new();
        for context in self.contexts() {
            options.extend(context.options.into_iter().filter(|option| option.words.start < context.sure_end));
        }
        options.retain(|option| names.contains(&option.name.as_str()));
        options.reverse();
        options
    }

    /// As [`Line::options`], with those that follow a guess. They suit a line that need not name a program.
    pub(super) fn likely_options(&self, names: &[&str]) -> Vec<LineOption> {
        let options = self.contexts().into_iter().flat_map(|context| context.options);
        options.filter(|option| names.contains(&option.name.as_str())).rev().collect()
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        !self.likely_options(names).is_empty()
    }

    /// The value of the last option that has one of these names.
    pub fn option_value(&self, names: &[&str]) -> Option<&OsStr> {
        self.likely_options(names).first().map(|option| self.value_of(option))
    }

    pub(super) fn value_of(&self, option: &LineOption) -> &OsStr {
        os_str(&self.words[option.words.end - 1].as_encoded_bytes()[option.value_start..])
    }

    pub(super) fn set_value(&mut self, option: &LineOption, value: OsString) {
        let word = option.words.end - 1;
        self.replace_bytes(word, option.value_start..self.words[word].len(), value);
    }

    pub(super) fn replace_bytes(&mut self, word: usize, range: Range<usize>, text: OsString) {
        self.words[word] = with_part_replaced(&self.words[word], range, &text);
    }

    pub(super) fn remove(&mut self, option: &LineOption) {
        let others = os_str(&self.words[option.words.start].as_encoded_bytes()[..option.shared_bytes]).to_owned();
        self.splice(option.words.clone(), Some(others).filter(|others| !others.is_empty()));
    }

    /// For a line whose programs will be replaced.
    pub fn remove_options(&mut self, names: &[&str]) {
        for option in self.likely_options(names) {
            self.remove(&option);
        }
    }

    pub fn programs(&self) -> Vec<LineProgram> {
        let mut programs = Vec::new();
        for LineContext { mut command, directory, is_contained, .. } in self.contexts() {
            let Some(word) = command.next().map(|at| &self.words[at]) else { continue };
            let found = if is_contained { None } else { find_program_from(&directory, word) };
            programs.push(LineProgram { path: found.unwrap_or_else(|| word.into()), is_contained });
        }
        programs
    }

    /// Runs `command` in place of each program, or as the program if the line has none.
    pub fn replace_programs(&mut self, command: &[OsString]) {
        for context in self.contexts().into_iter().rev() {
            self.splice(context.command, command);
        }
    }

    /// Has `wrapper` start each program. Returns false, and changes nothing, unless all of them are in plain sight.
    pub(super) fn wrap_programs(&mut self, wrapper: &[OsString]) -> bool {
        let mut edits = Vec::new();
        for LineContext { command, sure_end, directory, .. } in self.contexts().into_iter().rev() {
            if command.is_empty() || sure_end < command.start {
                return false;
            }
            // The wrapper would not find a bare name in the working directory, as the launcher does.
            let word = &self.words[command.start];
            let path = find_program_from(&directory, word).and_then(|path| std::path::absolute(path).ok());
            let is_bare = is_bare_name(word);
            edits.push((command.start, path.filter(|_| is_bare).map_or_else(|| word.clone(), OsString::from)));
        }
        for (at, program) in edits {
            self.splice(at..at + 1, wrapper.iter().cloned().chain([program]));
        }
        true
    }
}

#[cfg(test)]
impl Line {
    /// A line whose first word is taken for this launcher, installed or not.
    pub(super) fn of(launcher: Launcher, text: &str) -> Self {
        Self { words: text.split(' ').map(Into::into).collect(), launcher: Some((launcher, 0)), recognised: Vec::new() }
    }

    pub(super) fn text(&self) -> String {
        self.words.join(OsStr::new(" ")).to_string_lossy().into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::{Launcher::*, *};

    #[test]
    fn every_program_is_replaced_and_what_runs_it_stays() {
        for (launcher, before, after) in [
            (
                OpenMpi,
                "mpirun --mca agent sh -q cat -n : -n 1 env A=1 cat x : -c 1",
                "mpirun --mca agent sh -q P : -n 1 env A=1 P : -c 1 P",
            ),
            (Srun, "srun -q test -ln 2 cat -n 3", "srun -q test -ln 2 P"),
            (Srun, "srun --part test -K1 -l missing x", "srun --part test -K1 -l P"),
            (Srun, "srun --exclusive -- cat", "srun --exclusive -- P"),
            (Srun, "srun --new value -n2", "srun --new value -n2 P"),
            (Srun, "srun --new cat -n2", "srun --new P"),
            (Srun, "srun apptainer exec -B /a --nv a.sif /opt/app x", "srun apptainer exec -B /a --nv a.sif P"),
            (Srun, "srun env A=1 ch-run -b /a image -- app", "srun env A=1 ch-run -b /a image -- P"),
            (Srun, "srun shifter --image=a app", "srun shifter --image=a P"),
            (Hydra, "mpiexec -ilp64 missing -n 3", "mpiexec -ilp64 P"),
            (Hydra, "mpiexec -genv A=1 -env B cat bash job.sh", "mpiexec -genv A=1 -env B cat P"),
        ] {
            let mut line = Line::of(launcher, before);
            line.replace_programs(&["P".into()]);
            assert_eq!(line.text(), after);
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_wrapper_stays_but_a_script_with_a_program_of_its_own_is_replaced() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("script");
        for (text, stays) in [("exec \"$@\"", true), ("A=1 numactl -N $B $*", true), ("exec ./app \"$@\"", false)] {
            std::fs::write(&script, format!("#!/bin/sh\n{text}\n")).unwrap();
            std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
            let mut line = Line::of(Hydra, &format!("mpiexec {} -q cat", script.display()));
            line.replace_programs(&["P".into()]);
            assert_eq!(line.text().ends_with("script -q P"), stays, "{text}");
        }
        let mut line = Line::of(Hydra, "mpiexec ls -l cat input");
        line.recognise_programs(|path| path.ends_with("cat"));
        line.replace_programs(&["P".into()]);
        assert_eq!(line.text(), "mpiexec ls -l P");
    }

    #[test]
    fn a_program_is_looked_for_where_the_ranks_start() {
        for (launcher, text) in
            [(Srun, "srun -D/bin ./cat"), (Srun, "srun --chd /bin ./cat"), (Hydra, "mpiexec -wdir /bin ./cat")]
        {
            assert_eq!(Line::of(launcher, text).programs()[0].path, PathBuf::from("/bin/cat"));
        }
    }

    #[test]
    fn what_follows_an_unknown_option_counts_only_if_a_program_comes_next() {
        let exports = |text| Line::of(Srun, text).options(&["export"]).len();
        assert_eq!(exports("srun --new value --export=NONE cat"), 1);
        assert_eq!(exports("srun --new missing --export=NONE"), 0);
        assert_eq!(exports("srun --new cat --export=NONE cat"), 0);
    }

    #[test]
    fn a_line_that_ends_in_the_middle_of_an_option_is_read() {
        for text in ["srun -n", "srun -", "srun --", "srun --export", "srun --=", "srun -é", "srun :", "srun env"] {
            for launcher in [Srun, Hydra, OpenMpi] {
                let line = Line::of(launcher, text);
                assert!(line.programs().is_empty(), "{text}");
                assert!(line.option_value(&["n", "ntasks", "export"]).is_none_or(OsStr::is_empty), "{text}");
            }
        }
    }
}
