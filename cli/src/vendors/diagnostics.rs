//! What a reader has to say about a file.

use serde::Serialize;
use std::{collections::BTreeSet, fmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing is wrong, but the reading rests on an assumption.
    Note,
    /// Legal, and probably not what was meant.
    Warning,
    /// One rule is wrong. The others stand.
    Error,
    /// The file as a whole cannot be used.
    Fatal,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["note", "warning", "error", "fatal"][*self as usize])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub line: Option<usize>,
    pub severity: Severity,
    pub message: String,
}

impl Diagnostic {
    pub fn fatal(line: impl Into<Option<usize>>, message: impl Into<String>) -> Self {
        Self { line: line.into(), severity: Severity::Fatal, message: message.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}: {}", self.severity, self.message)
    }
}

/// Findings in order of line, each once.
#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Diagnostics {
    list: BTreeSet<Diagnostic>,
    #[serde(skip)]
    gravest: Option<Severity>,
}

impl Diagnostics {
    const MOST: usize = 1000;

    /// Once the list is full, only a finding that is graver than all before it gets in.
    pub fn push(&mut self, finding: Diagnostic) {
        if self.list.len() < Self::MOST || !self.reach(finding.severity) {
            self.gravest = self.gravest.max(Some(finding.severity));
            self.list.insert(finding);
        } else if self.list.len() == Self::MOST {
            let message = format!("only the first {} findings are listed", Self::MOST);
            self.list.insert(Diagnostic { line: None, severity: Severity::Note, message });
        }
    }

    pub fn add(&mut self, severity: Severity, line: impl Into<Option<usize>>, message: impl Into<String>) {
        self.push(Diagnostic { line: line.into(), severity, message: message.into() });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.list.iter()
    }

    pub fn reach(&self, severity: Severity) -> bool {
        self.gravest >= Some(severity)
    }
}

/// The start of a piece of input, quoted for a message.
pub fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 80;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
