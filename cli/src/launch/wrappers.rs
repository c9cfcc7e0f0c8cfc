//! Commands that run the rest of their line: `env`, `timeout`, containers and the like.

use super::{
    executable::{base_name, read_script},
    launcher::Launcher,
};
use crate::shell::{ShellScript, is_assignment};
use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

/// Their options are not read: the program is the first later word that is one.
const PREFIXES: &str = "bash bwrap chrt env nice nohup numactl setsid sh stdbuf taskset time timeout unshare";
/// Launchers whose options colltune does not read.
const OTHER_LAUNCHERS: &str = "aprun flux ibrun jsrun lrun mpiexec mpirun salloc";

pub fn is_prefix(word: &OsStr) -> bool {
    PREFIXES.split(' ').chain(OTHER_LAUNCHERS.split(' ')).any(|name| name == base_name(word))
}

/// Whether a word names a launcher of any kind.
pub fn starts_ranks(word: &OsStr) -> bool {
    Launcher::is_name(word) || OTHER_LAUNCHERS.split(' ').any(|name| name == base_name(word))
}

/// Whether a file is a script that runs its arguments as a command, as one that binds each rank to a GPU does.
pub fn runs_its_arguments(path: &Path) -> bool {
    let runs_them = |words: &[&str]| {
        let are_they = |word: &str| ["$@", "${@}", "$*"].contains(&word.trim_matches('"'));
        let first = words.iter().find(|&&word| word != "exec" && !is_assignment(word));
        first.is_some_and(|first| {
            are_they(first) || is_prefix(first.as_ref()) && words.last().is_some_and(|last| are_they(last))
        })
    };
    read_script(path)
        .is_some_and(|text| ShellScript::read(&text).commands.iter().any(|command| runs_them(&command.words)))
}

/// A command that starts a program inside an image, where this process cannot look for it.
pub struct Container {
    commands: &'static [&'static str],
    /// The words before the program that are no options: the verb and the image.
    operands: usize,
    options_with_value: &'static str,
}

pub const APPTAINER_COMMANDS: &[&str] = &["apptainer", "singularity"];

const CONTAINERS: [Container; 5] = [
    Container {
        commands: APPTAINER_COMMANDS,
        operands: 2,
        options_with_value: "-B -H -S -W -o --add-caps --app --bind --cwd --dns --drop-caps --env --env-file \
            --fusemount --home --hostname --mount --network --no-mount --overlay --pwd --scratch --security --workdir",
    },
    Container {
        commands: &["docker", "podman", "podman-hpc", "sarus"],
        operands: 2,
        options_with_value: "-e -u -v -w --cap-add --device --env --env-file --gpus --ipc --mount --name --net \
            --network --pid --user --userns --volume --workdir",
    },
    Container { commands: &["enroot"], operands: 2, options_with_value: "-c -e -m --conf --env --mount --rc" },
    Container { commands: &["ch-run"], operands: 1, options_with_value: "-b -c -g -u --bind --cd --gid --uid" },
    Container {
        commands: &["shifter"],
        operands: 0,
        options_with_value: "-V -e -i -m -w --env --image --module --volume --workdir",
    },
];

impl Container {
    pub fn named(word: &OsStr) -> Option<&'static Self> {
        CONTAINERS.iter().find(|container| container.commands.contains(&base_name(word)))
    }

    /// How many of the words after the command come before the program.
    pub fn words_before_program(&self, words: &[OsString]) -> usize {
        let (mut at, mut operands) = (0, 0);
        while let Some(word) = words.get(at) {
            if word.as_encoded_bytes().starts_with(b"-") {
                at += usize::from(self.options_with_value.split(' ').any(|option| word == option));
            } else if operands == self.operands {
                break;
            } else {
                operands += 1;
            }
            at += 1;
        }
        at.min(words.len())
    }
}
