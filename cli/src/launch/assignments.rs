//! Finds and edits the values that a launch line gives to variables.

use super::{executable::base_name, line::Line, system::files::os_str};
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
    /// Finds `NAME=VALUE`, as `env`, `-x` and `-genv` take it, `-genv NAME VALUE`, and srun's `--export=NAME=VALUE,...`.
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
            let list_start = match exports.iter().find(|option| option.words.end == at + 1) {
                Some(option) => Some(option.value_start),
                None if text.starts_with(b"--export=") => Some("--export=".len()),
                None => (previous == b"--export").then_some(0),
            };
            let mut start = list_start.unwrap_or(0);
            for item in text[start..].split(|&byte| list_start.is_some() && byte == b',') {
                if let Some(equals) = item.iter().position(|&byte| byte == b'=') {
                    note(&item[..equals], at, start + equals + 1..start + item.len());
                }
                start += item.len() + 1;
            }
        }
        found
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
            (Srun, "srun wrapper env B=b A=a cat", "srun wrapper env B=b A=a! cat"),
        ] {
            let mut line = Line::of(launcher, before);
            line.edit_variable("A", |value| [value, "!".as_ref()].join(OsStr::new("")));
            assert_eq!(line.text(), after);
        }
    }
}
