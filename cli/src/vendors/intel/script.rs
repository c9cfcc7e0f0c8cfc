//! Finds `I_MPI_ADJUST_*` settings in job scripts, module files and notes. Nothing is run or expanded.

use super::{
    mentions::{TUNING_PREFIX, is_mentioned, is_name, is_tuning_variable, mentions, other_vendors_setting, split_name},
    pairs::pairs,
    words::{ShellCommand, ShellWord, commands},
};
use crate::{
    launch::starts_ranks,
    shell::ShellScript,
    vendors::diagnostics::{Diagnostics, Severity, excerpt},
};
use std::collections::{BTreeMap, BTreeSet};

const COMMENT_MARKS: [&str; 8] = ["#", "-- ", "--set", "--push", "//", "REM ", "rem ", "::"];
/// These look like comments, and can set variables.
const READ_DIRECTIVES: [&str; 2] = ["#SBATCH", "#PBS"];
const OTHER_DIRECTIVES: [&str; 10] =
    ["#BSUB", "#$", "#PJM", "#COBALT", "#MSUB", "#FLUX", "# flux:", "#@", "#!", "#define"];

pub struct Setting {
    pub line: usize,
    pub value: String,
    /// Set inside an `if`, a loop or a function, or after `&&` or `||`.
    pub conditional: bool,
}

/// The last value of each variable, by name. One that is unset before any launch has seen it is left out.
pub fn settings(text: &str, findings: &mut Diagnostics) -> BTreeMap<String, Setting> {
    let mut scan = Scan {
        settings: BTreeMap::new(),
        read: BTreeSet::new(),
        harmless: BTreeSet::new(),
        findings,
        line: 0,
        latest_launch: None,
        open_blocks: 0,
        guarded: false,
        feeds_output: false,
    };
    for line in logical_lines(&without_here_documents(text, scan.findings)) {
        scan.read_line(&line);
        scan.name_the_unread(&line);
        scan.name_other_vendors(&line);
    }
    scan.settings
}

/// Their lines stay, empty. What becomes of such text is for the command that reads it to say.
fn without_here_documents(text: &str, findings: &mut Diagnostics) -> String {
    let mut documents = ShellScript::read(text).here_documents.into_iter().peekable();
    let (mut code, mut start) = (String::new(), 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        while documents.next_if(|document| document.end <= start).is_some() {}
        if documents.peek().is_some_and(|document| document.contains(&start)) {
            for (_, name) in mentions(line) {
                let message = format!(
                    "{} stands in a here-document, which is not read; if that is a script, import it as a file of its own",
                    excerpt(name)
                );
                findings.add(Severity::Warning, number, message);
            }
            code.push('\n');
        } else {
            code += line;
        }
        start += line.len();
    }
    code
}

/// A line with its continuations.
struct LogicalLine {
    text: String,
    /// Each physical line's offset in `text`, and its number.
    starts: Vec<(usize, usize)>,
}

impl LogicalLine {
    fn number_at(&self, offset: usize) -> usize {
        self.starts[self.starts.partition_point(|&(start, _)| start <= offset) - 1].1
    }
}

fn logical_lines(text: &str) -> impl Iterator<Item = LogicalLine> {
    let mut physical = text.lines().zip(1..).peekable();
    std::iter::from_fn(move || {
        physical.peek()?;
        let mut line = LogicalLine { text: String::new(), starts: Vec::new() };
        for (text, number) in physical.by_ref() {
            line.starts.push((line.text.len(), number));
            let continued = text.trim_end().strip_suffix('\\').filter(|_| !text.trim_start().starts_with('#'));
            line.text.push_str(continued.unwrap_or(text));
            if continued.is_none() {
                break;
            }
        }
        Some(line)
    })
}

struct Scan<'a> {
    settings: BTreeMap<String, Setting>,
    /// The names that the present line sets or unsets, and those that it only prints or exports.
    read: BTreeSet<String>,
    harmless: BTreeSet<String>,
    findings: &'a mut Diagnostics,
    line: usize,
    /// The last line of the latest command that started a job.
    latest_launch: Option<usize>,
    open_blocks: usize,
    guarded: bool,
    /// Whether what the present line prints may become a script.
    feeds_output: bool,
}

impl Scan<'_> {
    fn read_line(&mut self, line: &LogicalLine) {
        self.line = line.number_at(0);
        let trimmed = line.text.trim_start();
        let text = READ_DIRECTIVES.iter().find_map(|word| trimmed.strip_prefix(word)).unwrap_or(trimmed);
        if COMMENT_MARKS.iter().any(|mark| text.starts_with(mark)) {
            if !OTHER_DIRECTIVES.iter().any(|word| text.starts_with(word)) {
                self.pass_over(text);
            }
            return;
        }
        if let Some(comment) = [" #", "\t#"].iter().filter_map(|mark| text.rfind(mark)).max().map(|at| &text[at..])
            && comment.matches('"').count().is_multiple_of(2)
        {
            self.pass_over(comment);
        }
        let pairs = pairs(text);
        if !pairs.is_empty() {
            self.guarded = false;
            for (name, value) in pairs {
                self.set(name, value, value.contains('$'));
            }
            return;
        }
        self.feeds_output = text.contains(['>', '|', '`']) || text.contains("$(");
        // No shell reads a launcher's option file, so a semicolon there is part of the value.
        let option_file = text.starts_with("-genv") || text.starts_with("-env");
        let skipped = line.text.len() - text.len();
        for command in commands(text, !option_file) {
            self.read_command(&command, &|word| line.number_at(skipped + word.offset));
        }
    }

    fn pass_over(&mut self, text: &str) {
        self.harmless.extend(mentions(text).into_iter().map(|(_, name)| name.to_owned()));
    }

    /// Every mention that was not read as a setting gets a finding with its line.
    fn name_the_unread(&mut self, line: &LogicalLine) {
        let (read, harmless) = (std::mem::take(&mut self.read), std::mem::take(&mut self.harmless));
        for (at, name) in mentions(&line.text).into_iter().filter(|(_, name)| !read.contains(*name)) {
            self.line = line.number_at(at);
            let (before, after) = (&line.text[..at], &line.text[at + name.len()..]);
            if harmless.contains(name) || before.ends_with('$') || (before.ends_with("${") && after.starts_with('}')) {
                self.findings.add(Severity::Note, self.line, format!("this mention of {} sets nothing", excerpt(name)));
            } else if name.contains(|c: char| c.is_ascii_lowercase()) {
                self.warn(format!("{} is not read: Intel MPI's variables are in upper case", excerpt(name)));
            } else {
                self.warn(format!(
                    "{} is not set in any way that colltune knows; write `export NAME=value`",
                    excerpt(name)
                ));
            }
        }
    }

    fn name_other_vendors(&mut self, line: &LogicalLine) {
        let code = line.text.split('#').next().unwrap_or_default();
        if let Some((name, vendor)) = other_vendors_setting(code) {
            self.line = line.number_at(code.find(name).unwrap_or(0));
            self.warn(format!("{} is a setting of {vendor}, and gives no rule here", excerpt(name)));
        }
    }

    fn read_command(&mut self, command: &ShellCommand, line_of: &dyn Fn(&ShellWord) -> usize) {
        self.guarded = command.guarded;
        let words = self.skip_keywords(&command.words);
        let Some(first) = words.first() else { return };
        self.line = line_of(first);
        match first.text.as_str() {
            "echo" | "printf" | "print" if self.feeds_output => {}
            "echo" | "printf" | "print" | "grep" | "printenv" | "test" | "[" | "[[" => {
                for word in words {
                    self.pass_over(&word.text);
                }
            }
            "unset" | "unsetenv" => words.iter().for_each(|word| self.unset(&word.text)),
            _ => {
                self.read_words(words, line_of);
                let starts_a_job = |word: &ShellWord| {
                    starts_ranks(word.text.trim_matches(['$', '{', '}']).to_ascii_lowercase().as_ref())
                };
                if words.iter().any(starts_a_job) {
                    self.latest_launch = words.last().map(line_of);
                }
            }
        }
        if let Some(rest) = &command.cut_off
            && words.last().is_some_and(|last| self.was_set_from(last, line_of(last)))
        {
            let rest = excerpt(rest);
            self.warn(format!("the shell ends the command at `;`, so {rest} is not part of the value: quote it"));
        }
    }

    fn was_set_from(&self, word: &ShellWord, line: usize) -> bool {
        self.line == line && self.settings.values().any(|set| set.line == line && word.text.ends_with(&set.value))
    }

    /// Tracks the blocks of sh and csh.
    fn skip_keywords<'w>(&mut self, mut words: &'w [ShellWord]) -> &'w [ShellWord] {
        while let Some((first, rest)) = words.split_first() {
            let has = |text: &str| rest.iter().any(|word| word.text == text);
            match first.text.as_str() {
                "if" if rest.first().is_some_and(|word| word.text.starts_with('(')) && has("setenv") => {
                    self.guarded = true;
                    return rest;
                }
                "if" if has("{") => {}
                "if" | "case" | "for" | "foreach" | "while" | "until" | "switch" => self.open_blocks += 1,
                "fi" | "endif" | "esac" | "done" | "end" | "endsw" | "}" => {
                    self.open_blocks = self.open_blocks.saturating_sub(1);
                }
                "else" if has("if") => return &[],
                "then" | "else" | "do" => {}
                "{" => self.open_blocks += 1,
                _ => {
                    self.open_blocks += usize::from(has("{"));
                    break;
                }
            }
            words = rest;
        }
        words
    }

    fn read_words(&mut self, words: &[ShellWord], line_of: &dyn Fn(&ShellWord) -> usize) {
        let exports = words.iter().any(|word| word.text == "export");
        for (index, word) in words.iter().enumerate().filter(|(_, word)| is_mentioned(&word.text)) {
            self.line = line_of(word);
            let before = index.checked_sub(1).map_or("", |index| words[index].text.as_str());
            match split_name(&word.text) {
                Some((name, "")) if matches!(before, "-genv" | "-env" | "--genv" | "setenv" | "ENV" | "-gx") => {
                    let value = words.get(index + 1);
                    self.set(name, value.map_or("", |word| &word.text), value.is_some_and(|word| word.expands));
                }
                Some((name, "")) if matches!(before, "-u" | "-n") => self.unset(name),
                Some((name, ""))
                    if exports
                        && words.get(index + 1).is_none_or(|next| next.text.starts_with(char::is_alphabetic)) =>
                {
                    self.pass_over(name)
                }
                Some((name, rest)) if rest.starts_with('=') && before != "-v" => {
                    self.set(name, &rest[1..], word.expands)
                }
                _ if word.text.starts_with("--export=") || matches!(before, "--export" | "-v") => self.read_list(word),
                _ => self.read_inside(word),
            }
        }
    }

    /// `--export=ALL,NAME=value`.
    fn read_list(&mut self, word: &ShellWord) {
        for item in word.text.trim_start_matches("--export=").split(',') {
            if let Some((name, value)) = item.split_once('=').filter(|(name, _)| split_name(name).is_some()) {
                self.set(name, value, value.contains('$'));
            }
        }
    }

    /// Options kept in a variable, or a quoted command.
    fn read_inside(&mut self, word: &ShellWord) {
        let text = word.text.split_once('=').filter(|(name, _)| is_name(name)).map_or(&*word.text, |(_, value)| value);
        let inner = commands(text, false);
        let splits = inner.iter().map(|command| command.words.len()).sum::<usize>() > 1;
        if splits && word.depth < 3 {
            let line = self.line;
            for mut command in inner {
                command.words.iter_mut().for_each(|inner| inner.depth = word.depth + 1);
                self.read_words(&command.words, &|_| line);
            }
        }
    }

    fn set(&mut self, name: &str, value: &str, expands: bool) {
        self.read.insert(name.into());
        if is_tuning_variable(name) {
            let message = format!("{name} holds no rule. Keep it in the job script, where colltune obeys it");
            return self.findings.add(Severity::Note, self.line, message);
        }
        if name.starts_with(TUNING_PREFIX) {
            return self.warn(format!("{} is no variable of the autotuner; is it misspelt?", excerpt(name)));
        }
        if expands {
            self.settings.remove(name);
            return self.warn(format!("{name}={}: the value is unknown without running the script", excerpt(value)));
        }
        let value = value.trim();
        if value.is_empty() {
            self.findings.add(Severity::Note, self.line, format!("{name} is empty, which counts as not set"));
            return self.unset(name);
        }
        let setting = Setting { line: self.line, value: value.into(), conditional: self.is_conditional() };
        if let Some(earlier) = self.settings.insert(name.into(), setting).filter(|earlier| earlier.value != value) {
            self.warn(format!("{name} was set on line {} too; this later value is the one taken", earlier.line));
        }
    }

    fn unset(&mut self, name: &str) {
        self.read.insert(name.into());
        let Some(set_on) = self.settings.get(name).map(|setting| setting.line) else { return };
        if let Some(launch) = self.latest_launch.filter(|&launch| launch >= set_on) {
            let message = format!("{name} is unset here, but its rule is kept: the launch on line {launch} had it");
            return self.findings.add(Severity::Note, self.line, message);
        }
        self.settings.remove(name);
        let condition = if self.is_conditional() { " under a condition, taken as true" } else { "" };
        self.findings.add(
            Severity::Note,
            self.line,
            format!("{name} is unset{condition}, so line {set_on} gives no rule"),
        );
    }

    fn is_conditional(&self) -> bool {
        self.open_blocks > 0 || self.guarded
    }

    fn warn(&mut self, message: String) {
        self.findings.add(Severity::Warning, self.line, message);
    }
}
