//! Finds the launch lines in a job script, so that `doctor` can check one in the environment that the script prepares.

use crate::{
    launch::{Launcher, PRELOAD, base_name, is_prefix},
    shell::{ShellScript, is_assignment, line_number},
};

/// A command of a script that starts an MPI job.
#[derive(Debug, PartialEq, Eq)]
pub struct ScriptLaunch {
    /// The byte at which the command starts.
    pub start: usize,
    /// Its words as the script spells them, without redirections and without any `colltune run --`.
    pub words: Vec<String>,
}

pub fn launches(script: &str) -> Vec<ScriptLaunch> {
    let mut found = Vec::new();
    for command in ShellScript::read(script).commands {
        if let Some(words) = launch_line(&command.words) {
            found.push(ScriptLaunch { start: command.start, words });
        }
    }
    found
}

fn launch_line(words: &[&str]) -> Option<Vec<String>> {
    let (assignments, mut command) = words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
    if let ["exec", rest @ ..] = command {
        command = rest;
    }
    // One word alone is a pattern of a `case`, or the name of a function.
    let launcher = command.iter().position(|word| is_launcher(word)).filter(|&at| at + 1 < command.len())?;
    let mut before = &command[..launcher];
    if let Some(ours) = before.iter().position(|word| base_name(word.trim_matches('"').as_ref()) == "colltune") {
        before = &before[..ours];
    }
    if before.first().is_some_and(|word| !is_prefix(word.as_ref())) {
        return None;
    }
    let env = if assignments.is_empty() { &[][..] } else { &["env"] };
    Some([env, assignments, before, &command[launcher..]].concat().into_iter().map(String::from).collect())
}

/// Also takes a variable that is named after one, such as `$MPIRUN`.
fn is_launcher(word: &str) -> bool {
    let bare = word.replace(['"', '\'', '{', '}'], "");
    let variable = bare.strip_prefix('$').map(str::to_ascii_lowercase);
    Launcher::is_name(bare.as_ref()) || variable.is_some_and(|name| Launcher::is_name(name.as_ref()))
}

/// The first line on which a script throws away the `LD_PRELOAD` that it was given.
pub fn line_that_drops_the_preload(script: &str) -> Option<usize> {
    let drops = |words: &[&str]| {
        let replaces = |word: &&str| {
            let value = word.trim_matches('"').strip_prefix(PRELOAD).and_then(|rest| rest.strip_prefix('='));
            value.is_some_and(|value| !value.contains(PRELOAD))
        };
        let removes = |pair: &[&str]| matches!(pair, ["-u", PRELOAD] | ["env", "-i" | "-" | "--ignore-environment"]);
        match words {
            ["echo" | "printf", ..] => false,
            ["unset", names @ ..] => names.contains(&PRELOAD),
            _ => words.iter().any(replaces) || words.windows(2).any(removes),
        }
    };
    let command = ShellScript::read(script).commands.into_iter().find(|command| drops(&command.words))?;
    Some(line_number(script, command.start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(script: &str) -> Vec<String> {
        launches(script).iter().map(|launch| launch.words.join(" ")).collect()
    }

    #[test]
    fn a_launch_is_found_without_what_surrounds_it() {
        for (script, line) in [
            ("cd run && srun -n 2 \\\n\t./app 'a b' >log 2>&1 # last", "srun -n 2 ./app 'a b'"),
            ("if time \"$MPI\"/bin/mpirun -n $((2 * N)) app; then :; fi", "\"$MPI\"/bin/mpirun -n $((2 * N)) app"),
            ("A=1 timeout 5 ${MPIEXEC} app <in | tee log", "env A=1 timeout 5 ${MPIEXEC} app"),
            ("exec colltune run --dump a.dat -- srun app \"$(date \"+%F;\")\"\r\n", "srun app \"$(date \"+%F;\")\""),
            ("cat <<-'END' >in\n\tsrun it's\n\tEND\nsrun app &>log &", "srun app"),
        ] {
            assert_eq!(lines(script), [line]);
        }
    }

    #[test]
    fn a_mention_of_a_launcher_is_no_launch() {
        for script in [
            "# srun app",
            "echo srun app",
            "echo 'a\nsrun app'",
            "hosts=$(srun hostname | sort)",
            "line=(mpiexec -n 2)",
            "case $1 in srun) ;; esac",
            "echo \"unclosed srun app \\",
        ] {
            assert_eq!(lines(script), [""; 0], "{script}");
        }
    }

    #[test]
    fn a_script_may_add_to_the_preload_but_not_replace_it() {
        for line in ["export LD_PRELOAD=a.so", "unset A LD_PRELOAD", "exec env -i app", "env -u LD_PRELOAD app"] {
            assert_eq!(line_that_drops_the_preload(&format!("cd run\n{line}\n")), Some(2), "{line}");
        }
        for line in ["export LD_PRELOAD=a.so:$LD_PRELOAD", "# unset LD_PRELOAD", "cat <<E\nLD_PRELOAD=a.so\nE"] {
            assert_eq!(line_that_drops_the_preload(line), None, "{line}");
        }
    }
}
