//! Finds and edits the values that a launch line gives to variables.

use super::{
    executable::base_name,
    line::Line,
    lists::{self, OPEN_MPI_DELIMITER, OPEN_MPI_LIST},
    system::files::os_str,
    wrappers::APPTAINER_COMMANDS,
};
use std::{
    ffi::{OsStr, OsString},
    ops::Range,
};

/// Where the line gives a variable its value.
struct LineAssignment {
    name: String,
    word: usize,
    value: Range<usize>,
}

impl Line {
    /// Finds `NAME=VALUE`, as `env`, `-x` and `-genv` take it, `-genv NAME VALUE`, and the items of lists.
    fn assignments(&self) -> Vec<LineAssignment> {
        let mut found = Vec::new();
        let mut note = |name: &[u8], word, value| {
            let is_name = name.first().is_some_and(u8::is_ascii_uppercase)
                && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if is_name {
                found.push(LineAssignment { name: String::from_utf8_lossy(name).into_owned(), word, value });
            }
        };
        let (words, contexts, exports) = (self.words(), self.contexts(), self.options(&["export"]));
        let has_apptainer = words.iter().any(|word| APPTAINER_COMMANDS.contains(&base_name(word)));
        let word = |at: Option<usize>| at.map_or(&[][..], |at| words[at].as_encoded_bytes());
        for at in 0..words.len() {
            // Among a program's arguments only `env` sets variables.
            let is_argument = contexts.iter().any(|context| (context.sure_end..context.command.end).contains(&at));
            let command = words[..at].iter().rfind(|word| !word.as_encoded_bytes().contains(&b'='));
            if is_argument && command.is_none_or(|command| base_name(command) != "env") {
                continue;
            }
            let (text, previous) = (word(Some(at)), word(at.checked_sub(1)));
            if matches!(word(at.checked_sub(2)), b"-genv" | b"-env" | b"--genv" | b"--env") && !previous.contains(&b'=')
            {
                note(previous, at, 0..text.len());
                continue;
            }
            let in_container_option = has_apptainer.then_some(b',');
            let (start, separator) = match exports.iter().find(|option| option.words.end == at + 1) {
                Some(option) => (option.value_start, Some(b',')),
                None if text.starts_with(b"--export=") => ("--export=".len(), Some(b',')),
                None if text.starts_with(b"--env=") => ("--env=".len(), in_container_option),
                None if previous == b"--export" => (0, Some(b',')),
                None if previous == b"--env" => (0, in_container_option),
                None if previous == OPEN_MPI_LIST.as_bytes() => (0, Some(self.open_mpi_delimiter().unwrap_or(b';'))),
                None => (0, None),
            };
            for (name, value) in lists::items(&text[start..], separator) {
                if let Some(value) = value {
                    note(name, at, start + value.start..start + value.end);
                }
            }
        }
        found
    }

    pub(super) fn open_mpi_delimiter(&self) -> Option<u8> {
        self.words().windows(2).rfind(|pair| pair[0] == OPEN_MPI_DELIMITER)?[1].as_encoded_bytes().first().copied()
    }

    pub(super) fn assigned_names(&self) -> Vec<String> {
        self.assignments().into_iter().map(|assignment| assignment.name).collect()
    }

    /// The value that the line gives a variable of the first program, which has rank 0.
    pub(super) fn assigned_value(&self, name: &str) -> Option<OsString> {
        let end = self.contexts()[0].command.end;
        let found = self.assignments().into_iter().rfind(|found| found.name == name && found.word < end)?;
        Some(os_str(&self.words()[found.word].as_encoded_bytes()[found.value]).into())
    }

    pub(super) fn edit_variable(&mut self, name: &str, change: impl Fn(&OsStr) -> OsString) {
        for found in self.assignments().into_iter().rev().filter(|found| found.name == name) {
            let value = change(os_str(&self.words()[found.word].as_encoded_bytes()[found.value.clone()]));
            self.replace_bytes(found.word, found.value, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::Launcher::*;

    #[test]
    fn a_variable_is_edited_in_every_spelling_but_not_among_a_programs_arguments() {
        for (launcher, before, after) in [
            (Hydra, "mpiexec -genv A a -env A=b -genv B A=c sh", "mpiexec -genv A a! -env A=b! -genv B A=c sh"),
            (OpenMpi, "mpirun -x A=a,b -x A env A= cat A=c", "mpirun -x A=a,b! -x A env A=! cat A=c"),
            (Srun, "srun --export=ALL,A=a,AA=b sh", "srun --export=ALL,A=a!,AA=b sh"),
            (Srun, "srun --exp=ALL,A=a cat --export=A=b", "srun --exp=ALL,A=a! cat --export=A=b"),
            (OpenMpi, "mpirun --mca mca_base_env_list A=a;B=b;C sh", "mpirun --mca mca_base_env_list A=a!;B=b;C sh"),
            (Srun, "srun apptainer exec --env=A=a,B=b i sh", "srun apptainer exec --env=A=a!,B=b i sh"),
            (Srun, "srun podman run --env A=a,b i sh", "srun podman run --env A=a,b! i sh"),
            (Srun, "srun wrapper env B=b A=a cat", "srun wrapper env B=b A=a! cat"),
        ] {
            let mut line = Line::of(launcher, before);
            line.edit_variable("A", |value| [value, "!".as_ref()].join(OsStr::new("")));
            assert_eq!(line.text(), after);
        }
    }
}
