//! Reads a file in any of the formats.

use super::{
    diagnostics::{Diagnostic, Diagnostics, Severity},
    dialect::Dialect,
    intel, mpich, openmpi,
    reading::RuleCollector,
    recognise::recognise,
};
use crate::{
    files::{self, Contents},
    json_dump,
    output::units,
    selection::{describe_shape, is_possible},
};
use colltune_algorithms::find;
use colltune_tunefmt::{Cores, TuningFile};
use std::{collections::BTreeSet, path::Path};

/// MPICH's own tree takes 60 KiB.
pub const MAX_VENDOR_BYTES: usize = 16 << 20;

/// What a file turned out to hold.
pub struct Imported {
    pub dialect: Option<Dialect>,
    pub file: TuningFile,
    pub findings: Diagnostics,
}

impl Imported {
    /// Fails only if the path cannot be read. Faults of the contents are findings.
    pub fn read(path: &Path, dialect: Option<Dialect>) -> anyhow::Result<Self> {
        Ok(match files::read(path)? {
            Contents::Tuning(file) => Self::own(file.map_err(|cause| Diagnostic::fatal(None, cause.to_string()))),
            Contents::OtherBinary => Self::refused(None, Diagnostic::fatal(None, Contents::other_binary_cause())),
            Contents::Text { text, byte_order_mark } => {
                let mut source = Self::parse(&text, dialect);
                if byte_order_mark && source.dialect != Some(Dialect::Colltune) {
                    let message = "the file starts with a byte order mark, which only colltune is sure to pass over";
                    source.findings.add(Severity::Warning, 1, message);
                }
                source
            }
        })
    }

    pub fn parse(text: &str, dialect: Option<Dialect>) -> Self {
        if text.trim().is_empty() {
            return Self::refused(dialect, Diagnostic::fatal(None, "the file is empty"));
        }
        let (found, is_json) = recognise(text);
        let Some(dialect) = dialect.or(found) else {
            let message = "not in any format that colltune knows: Intel MPI's settings, Open MPI's rules, MPICH's \
                selection JSON or colltune's own";
            return Self::refused(None, Diagnostic::fatal(None, message));
        };
        let read = match dialect {
            Dialect::Colltune => {
                return Self::own(json_dump::read(text).map_err(|slip| Diagnostic::fatal(slip.line, slip.cause)));
            }
            _ if text.len() > MAX_VENDOR_BYTES => {
                let message = format!("larger than the limit of {}", units::bytes(MAX_VENDOR_BYTES as u64));
                return Self::refused(Some(dialect), Diagnostic::fatal(None, message));
            }
            Dialect::Intel if is_json && text.contains("\"coll=") => intel::read_tree,
            Dialect::Intel => intel::read_script,
            Dialect::Openmpi if is_json => openmpi::read_json,
            Dialect::Openmpi => openmpi::read_classic,
            Dialect::Mpich => mpich::read,
        };
        let mut reading = RuleCollector::default();
        let outcome = read(text, &mut reading);
        let (rules, findings) = reading.finish(outcome);
        Self { dialect: Some(dialect), file: TuningFile { rules, ..TuningFile::default() }, findings }
    }

    fn refused(dialect: Option<Dialect>, finding: Diagnostic) -> Self {
        let mut findings = Diagnostics::default();
        findings.push(finding);
        Self { dialect, file: TuningFile::default(), findings }
    }

    fn own(file: Result<TuningFile, Diagnostic>) -> Self {
        match file {
            Ok(file) => Self { dialect: Some(Dialect::Colltune), findings: check(&file), file },
            Err(finding) => Self::refused(Some(Dialect::Colltune), finding),
        }
    }
}

/// The slips that editing a dump by hand can make, and names from another release.
fn check(file: &TuningFile) -> Diagnostics {
    let mut findings = Diagnostics::default();
    if file.cells.is_empty() && file.rules.is_empty() {
        findings.add(Severity::Warning, None, "it holds no cells and no rules");
    }
    let winners = file.all_cells().filter_map(|(key, cell)| Some((key.collective, cell.winner.as_ref()?)));
    let chosen: BTreeSet<_> = winners.chain(file.rules.iter().map(|rule| (rule.collective, &rule.preset))).collect();
    for (collective, name) in chosen.into_iter().filter(|(collective, name)| find(collective.kind, name).is_none()) {
        let message =
            format!("{collective} has no preset {name:?} in this build, so native runs; see `colltune presets`");
        findings.add(Severity::Warning, None, message);
    }
    for key in file.cells.keys() {
        if !is_possible(key.shape) {
            findings.add(Severity::Warning, None, format!("no communicator has {}", describe_shape(key.shape)));
        }
        if !key.collective.kind.has_size() && !key.collective.kind.is_neighborhood() && key.size.min_bytes() > 0 {
            findings.add(Severity::Warning, None, format!("{} has no size: only `bytes` 0 is used", key.collective));
        }
    }
    for (key, twin) in &file.oversubscribed_twins {
        if twin.cores != Cores::TooFew || file.cells.get(key).is_none_or(|cell| cell.cores == Cores::TooFew) {
            let message = format!("a twin of {} must be `too_few`, and its cell must not", key.collective);
            findings.add(Severity::Fatal, None, message);
        }
    }
    for (number, rule) in (1usize..).zip(&file.rules) {
        if rule.min_bytes > rule.max_bytes || rule.min_ranks > rule.max_ranks {
            findings.add(Severity::Warning, None, format!("rule {number} has a reversed range and never applies"));
        }
    }
    findings
}
