//! What `doctor` has found, and how it is shown.

use crate::output::{Table, Tone, printable, units};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: String,
    pub level: Level,
    pub found: String,
    /// What to change.
    advice: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Checkup {
    pub findings: Vec<CheckResult>,
}

impl Checkup {
    pub fn ok(&mut self, check: &str, found: impl Into<String>) {
        self.findings.push(CheckResult { check: check.into(), level: Level::Ok, found: found.into(), advice: None });
    }

    pub fn warning(&mut self, check: &str, found: impl Into<String>, advice: impl Into<String>) {
        self.findings.push(CheckResult {
            check: check.into(),
            level: Level::Warning,
            found: found.into(),
            advice: Some(advice.into()),
        });
    }

    pub fn problem(&mut self, check: &str, found: impl Into<String>, advice: impl Into<String>) {
        self.findings.push(CheckResult {
            check: check.into(),
            level: Level::Problem,
            found: found.into(),
            advice: Some(advice.into()),
        });
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    pub fn render(&self) -> String {
        let mut table = Table::new(&["check", "result", ""]);
        for CheckResult { check, level, found, advice } in &self.findings {
            let level = match level {
                Level::Ok => Tone::Good.on("ok"),
                Level::Warning => Tone::Doubtful.on("warning"),
                Level::Problem => Tone::Bad.on("problem"),
            };
            table.row([check.into(), level, found.into()]);
            if let Some(advice) = advice {
                table.row(["", "", &format!("-> {}", printable(advice))]);
            }
        }
        let (problems, warnings) = (self.count(Level::Problem), self.count(Level::Warning));
        format!("{table}\n{}, {}\n", units::count(problems, "problem"), units::count(warnings, "warning"))
    }
}
