//! Runs a copy of a job script in which `colltune doctor` stands before each launch, and ends the script.

use super::{
    findings::Checkup,
    job_script::{self, ScriptLaunch},
};
use crate::{
    launch::{self, ScratchFolder, base_name, find_program, is_binary},
    shell::{self, shell_words},
};
use anyhow::{Context, ensure};
use std::{
    env,
    ffi::OsString,
    fs,
    io::Write,
    path::{self, Path, PathBuf},
    process::Command,
    time::Duration,
};

const SHELLS: [&str; 5] = ["bash", "dash", "ksh", "sh", "zsh"];

pub struct Rehearsal {
    words: Vec<OsString>,
    /// The script's place among the words.
    at: usize,
    path: PathBuf,
    text: String,
    launches: Vec<ScriptLaunch>,
}

impl Rehearsal {
    /// `None` unless the line runs a job script. One that only passes its arguments on is a launcher in its own right.
    pub fn of(words: &[OsString]) -> anyhow::Result<Option<Self>> {
        for (at, word) in words.iter().enumerate() {
            let is_read =
                words[..at].iter().map(|word| base_name(word)).any(|name| name == "sbatch" || SHELLS.contains(&name));
            let path = if is_read { Some(PathBuf::from(word)) } else { find_program(word) };
            let Some(path) = path.filter(|path| path.is_file()) else { continue };
            if is_binary(&path) {
                let name = base_name(word);
                if name == "sbatch" || SHELLS.contains(&name) || launch::is_prefix(word) {
                    continue;
                }
                break;
            }
            let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let follows_shell = at > 0 && SHELLS.contains(&base_name(&words[at - 1]));
            if !follows_shell && !names_a_shell(&text) {
                continue;
            }
            let launches = job_script::launches(&text);
            if !launches.is_empty() {
                return Ok(Some(Self { words: words.into(), at, path, text, launches }));
            }
            ensure!(
                ["$@", "${@", "$*"].iter().any(|arguments| text.contains(arguments)),
                "found no srun, mpiexec or mpirun in {}; put `colltune doctor --` before the launch line itself",
                path.display()
            );
            break;
        }
        ensure!(
            words.iter().all(|word| base_name(word) != "sbatch"),
            "found no sh or bash script with a launch line after sbatch; put `colltune doctor --` before the launch line itself"
        );
        Ok(None)
    }

    pub fn run(mut self, libmpi: Option<PathBuf>, limit: Duration) -> anyhow::Result<Checkup> {
        let scratch = ScratchFolder::create()?;
        let (report, line_number, log) = (scratch.path("report"), scratch.path("line"), scratch.path("log"));
        let doctor = doctor_command(libmpi, limit)?;
        let [to_report, to_line_number] = [&report, &line_number].map(|path| shell_words([path.to_string_lossy()]));
        for ScriptLaunch { start, words } in self.launches.iter().rev() {
            let (number, words) = (shell::line_number(&self.text, *start), words.join(" "));
            let check = format!("echo {number} >{to_line_number}; {doctor} -- {words} >{to_report} </dev/null || :");
            // In a subshell, `exit` alone would let the script go on.
            let end = r#"[ "$(exec sh -c 'echo $PPID')" = $$ ] || kill $$; exit 0"#;
            self.text.insert_str(*start, &format!("{{ {check}; {end}; }}; "));
        }
        // A script may find other files from its own place.
        let copy = self.write_copy(path::absolute(&self.path)?.parent().unwrap_or(Path::new("/")));
        let copy = copy.or_else(|_| self.write_copy(&scratch.path(""))).context("cannot copy the script")?;
        self.words[self.at] = copy.as_os_str().into();
        if self.words[..self.at].iter().any(|word| base_name(word) == "sbatch") {
            let options =
                ["--wait".into(), "--output".into(), log.clone().into(), "--error".into(), log.clone().into()];
            self.words.splice(self.at..self.at, options);
        }

        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        let ended = launch::run_reading(command, Duration::MAX, |line| eprintln!("{line}"))?;
        eprint!("{}", String::from_utf8_lossy(&fs::read(log).unwrap_or_default()));

        let (mut findings, script) = (Checkup::default(), self.path.display());
        let checked = fs::read(report).ok().and_then(|json| serde_json::from_slice::<Checkup>(&json).ok());
        match (fs::read_to_string(line_number), checked) {
            (Ok(number), Some(checked)) => {
                findings.ok("script", format!("{script} launches on line {}", number.trim()));
                findings.findings.extend(checked.findings);
            }
            (Ok(number), None) => findings.problem(
                "script",
                format!("the launch on line {} of {script} could not be checked", number.trim()),
                "see the messages above",
            ),
            (Err(_), _) => findings.problem(
                "script",
                format!("{script} ended with status {} before any launch", ended.code()),
                "make the script work without colltune first, in a directory that all nodes see",
            ),
        }
        Ok(findings)
    }

    fn write_copy(&self, directory: &Path) -> std::io::Result<tempfile::TempPath> {
        let mut file = tempfile::Builder::new().prefix(".colltune-").tempfile_in(directory)?;
        file.write_all(self.text.as_bytes())?;
        file.as_file().set_permissions(self.path.metadata()?.permissions())?;
        Ok(file.into_temp_path())
    }
}

fn names_a_shell(script: &str) -> bool {
    let interpreter = script.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    interpreter.split_whitespace().any(|word| SHELLS.contains(&base_name(word.as_ref())))
}

fn doctor_command(libmpi: Option<PathBuf>, limit: Duration) -> anyhow::Result<String> {
    let own_path = env::current_exe().context("cannot find colltune's own path")?;
    let mut words = vec![own_path.display().to_string(), "doctor".into(), "--format=json".into()];
    words.push(format!("--timeout={}", limit.as_secs_f64()));
    if let Some(libmpi) = libmpi {
        words.push(format!("--libmpi={}", if libmpi.exists() { path::absolute(libmpi)? } else { libmpi }.display()));
    }
    Ok(shell_words(&words))
}
