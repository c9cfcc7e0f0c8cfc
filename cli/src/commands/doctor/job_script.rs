//! Finds the launch lines in a job script, so that `doctor` can check one in the environment that the script prepares.

use crate::launch::{Launcher, base_name, is_prefix};
use std::ops::Range;

/// A command may follow each of these directly.
const KEYWORDS: [&str; 10] = ["!", "{", "do", "elif", "else", "if", "then", "time", "until", "while"];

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
    for command in simple_commands(script.as_bytes()) {
        let keywords = command.iter().take_while(|&word| KEYWORDS.contains(&&script[word.clone()])).count();
        let words: Vec<&str> = command[keywords..].iter().map(|word| &script[word.clone()]).collect();
        if let Some(words) = launch_line(&words) {
            found.push(ScriptLaunch { start: command[keywords].start, words });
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

fn is_assignment(word: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

/// Also takes a variable that is named after one, such as `$MPIRUN`.
fn is_launcher(word: &str) -> bool {
    let bare = word.replace(['"', '\'', '{', '}'], "");
    let variable = bare.strip_prefix('$').map(str::to_ascii_lowercase);
    Launcher::is_name(bare.as_ref()) || variable.is_some_and(|name| Launcher::is_name(name.as_ref()))
}

/// The words of each command. Comments, redirections, here-documents and what is inside `$(...)` are left out.
fn simple_commands(text: &[u8]) -> Vec<Vec<Range<usize>>> {
    let (mut commands, mut words, mut here_documents) = (Vec::new(), Vec::<Range<usize>>::new(), Vec::new());
    let skip = |from: usize, bytes: &[u8]| from + text[from..].iter().take_while(|byte| bytes.contains(byte)).count();
    let mut at = 0;
    while at < text.len() {
        match &text[at..] {
            [b' ' | b'\t' | b'\r', ..] => at += 1,
            [b'\\', b'\n', ..] => at += 2,
            [b'#', ..] => at = line_end(text, at),
            [b'<' | b'>', ..] | [b'&', b'>', ..] => {
                // The number in `2>` is no word.
                words.pop_if(|word| word.end == at && text[word.clone()].iter().all(u8::is_ascii_digit));
                let operator = at..skip(at, b"<>&-");
                let target = skip(operator.end, b" \t");
                at = word_end(text, target);
                if matches!(&text[operator], b"<<" | b"<<-") {
                    here_documents.push(target..at);
                }
            }
            [byte @ (b'\n' | b';' | b'&' | b'|' | b'(' | b')'), ..] => {
                commands.push(std::mem::take(&mut words));
                at += 1;
                if *byte == b'\n' {
                    for marker in here_documents.drain(..) {
                        at = here_document_end(text, at, &text[marker]);
                    }
                }
            }
            _ => {
                let end = word_end(text, at);
                words.push(at..end);
                at = end;
            }
        }
    }
    commands.push(words);
    commands
}

fn line_end(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|&&byte| byte != b'\n').count()
}

fn here_document_end(text: &[u8], mut at: usize, marker: &[u8]) -> usize {
    let marker: Vec<u8> = marker.iter().copied().filter(|byte| !b"\"'\\".contains(byte)).collect();
    while at < text.len() {
        let line = &text[at..line_end(text, at)];
        at += line.len() + 1;
        if line.trim_ascii() == marker {
            break;
        }
    }
    at.min(text.len())
}

fn word_end(text: &[u8], mut at: usize) -> usize {
    // The bytes that will close the open quotes and brackets, innermost last.
    let mut closers = Vec::new();
    while let Some(&byte) = text.get(at) {
        let (innermost, previous) = (closers.last().copied(), at.checked_sub(1).map(|before| text[before]));
        match (byte, innermost) {
            _ if Some(byte) == innermost => drop(closers.pop()),
            (_, Some(b'\'')) => {}
            (b'\\', _) => at += 1,
            (b'{', _) if previous == Some(b'$') => closers.push(b'}'),
            (b'(', _) if previous == Some(b'$') => closers.push(b')'),
            (_, Some(b'"')) => {}
            (b'(', _) if previous == Some(b'=') || innermost == Some(b')') => closers.push(b')'),
            (b'\'' | b'"' | b'`', _) => closers.push(byte),
            (_, None) if b" \t\r\n;&|()<>".contains(&byte) => break,
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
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
}
