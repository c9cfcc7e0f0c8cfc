//! Where a reader collects its rules and findings.

use super::diagnostics::{Diagnostic, Diagnostics, Severity};
use colltune_algorithms::vendor::Lookup;
use colltune_tunefmt::{NATIVE, Rule};

/// The library tries rules in turn, and the vendors' own tables make under 1,000.
pub const MAX_RULES: usize = 20_000;

/// What is assumed where a vendor counts elements and colltune counts bytes.
pub const ASSUMED_ELEMENT_BYTES: u64 = 8;

#[derive(Default)]
pub struct RuleCollector {
    rules: Vec<Rule>,
    pub findings: Diagnostics,
}

impl RuleCollector {
    /// Keeps a rule, unless no call can meet it.
    pub fn push(&mut self, rule: Rule) -> Result<(), Diagnostic> {
        if self.rules.len() == MAX_RULES {
            return Err(Diagnostic::fatal(None, format!("it makes more than the limit of {MAX_RULES} rules")));
        }
        if rule.min_bytes <= rule.max_bytes && rule.min_ranks <= rule.max_ranks {
            self.rules.push(rule);
        }
        Ok(())
    }

    /// The preset for the vendor's `algorithm`, with a finding unless it is the very same.
    pub fn preset(&mut self, line: usize, algorithm: &str, found: Lookup) -> &'static str {
        match found {
            Lookup::Same(_) => {}
            Lookup::Nearest(preset) => {
                self.note(line, format!("{algorithm} becomes its nearest preset, {}", preset.name))
            }
            Lookup::NoCounterpart => {
                self.note(line, format!("{algorithm} has no counterpart in colltune, and becomes native"))
            }
            Lookup::NoSuchAlgorithm => {
                self.warn(
                    line,
                    format!("{algorithm} has no published meaning: the rule is kept, and colltune runs native there"),
                );
            }
        }
        found.preset().map_or(NATIVE, |preset| preset.name)
    }

    pub fn note(&mut self, line: impl Into<Option<usize>>, message: impl Into<String>) {
        self.findings.add(Severity::Note, line, message);
    }

    pub fn warn(&mut self, line: impl Into<Option<usize>>, message: impl Into<String>) {
        self.findings.add(Severity::Warning, line, message);
    }

    pub fn error(&mut self, line: usize, message: impl Into<String>) {
        self.findings.add(Severity::Error, line, message);
    }

    pub fn finish(mut self, outcome: Result<(), Diagnostic>) -> (Vec<Rule>, Diagnostics) {
        if let Err(finding) = outcome {
            self.findings.push(finding);
        }
        if self.findings.reach(Severity::Fatal) {
            self.rules.clear();
        } else if self.rules.is_empty() {
            self.warn(None, "it holds no rules that colltune can use");
        }
        (self.rules, self.findings)
    }
}

pub fn saturating_ranks(ranks: u64) -> u32 {
    ranks.try_into().unwrap_or(u32::MAX)
}
