//! The lossless JSON form of a tuning file.

use colltune_tunefmt::{Cells, Origins, Platform, Rule, RunId, TuningFile, cell_list};
use serde::{Deserialize, Serialize};
use serde_json::ser::Formatter;
use std::{collections::BTreeSet, io};

pub const FORMAT: &str = "colltune-tuning";
const VERSION: u32 = TuningFile::ENVELOPE.version;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct DumpDocument {
    format: String,
    version: u32,
    #[serde(default)]
    platform: Platform,
    #[serde(default)]
    runs: BTreeSet<RunId>,
    #[serde(default, skip_serializing_if = "Origins::is_empty")]
    origins: Origins,
    #[serde(default)]
    rules: Vec<Rule>,
    #[serde(default, with = "cell_list")]
    cells: Cells,
    #[serde(default, with = "cell_list", skip_serializing_if = "Cells::is_empty")]
    oversubscribed_twins: Cells,
}

/// What every version will have.
#[derive(Deserialize)]
struct DumpHeader {
    format: String,
    version: u32,
}

pub fn write(file: TuningFile) -> anyhow::Result<Vec<u8>> {
    let TuningFile { platform, runs, origins, cells, oversubscribed_twins, rules } = file;
    let document = DumpDocument {
        format: FORMAT.into(),
        version: VERSION,
        platform,
        runs,
        origins,
        rules,
        cells,
        oversubscribed_twins,
    };
    let mut bytes = Vec::new();
    document.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, LinePerPreset::default()))?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Why a dump was refused.
pub struct Slip {
    pub line: Option<usize>,
    pub cause: String,
}

pub fn read(text: &str) -> Result<TuningFile, Slip> {
    let located = |error: serde_json::Error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let cause = if error.is_syntax() { not_json(text, error.line(), error.column(), cause) } else { cause.into() };
        Slip { line: Some(error.line()), cause }
    };
    let DumpHeader { format, version } = serde_json::from_str(text).map_err(located)?;
    if format != FORMAT {
        return Err(Slip { line: None, cause: format!("its format is {format:?}, not {FORMAT:?}") });
    }
    if version > VERSION {
        let cause = format!("format version {version} is newer than this colltune reads ({VERSION}); upgrade colltune");
        return Err(Slip { line: None, cause });
    }
    let DumpDocument { platform, runs, origins, rules, cells, oversubscribed_twins, .. } =
        serde_json::from_str(text).map_err(located)?;
    Ok(TuningFile { platform, runs, origins, cells, oversubscribed_twins, rules })
}

/// Names what stands at the place of a syntax error.
pub(crate) fn not_json(text: &str, line: usize, column: usize, cause: &str) -> String {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let start = if line.len() > 80 { column.saturating_sub(20) } else { 0 };
    let found: String = line.chars().skip(start).take(80).collect();
    let hint = match found.trim_start() {
        found if found.starts_with("```") => "; take away the Markdown fence",
        found if found.starts_with(['#', '/']) => "; take away the comment",
        found if found.contains(['“', '”']) => "; use straight quotes",
        _ => "",
    };
    format!("not valid JSON at {:?}: {cause}{hint}", found.trim())
}

/// Indents down to a cell's presets and keeps each one's times on a line, which suits an editor and a line diff.
#[derive(Default)]
struct LinePerPreset {
    depth: usize,
    has_items: bool,
}

impl LinePerPreset {
    const INDENTED_LEVELS: usize = 4;

    fn open<W: ?Sized + io::Write>(&mut self, writer: &mut W, bracket: &str) -> io::Result<()> {
        (self.depth, self.has_items) = (self.depth + 1, false);
        write!(writer, "{bracket}")
    }

    fn close<W: ?Sized + io::Write>(&mut self, writer: &mut W, bracket: &str) -> io::Result<()> {
        self.depth -= 1;
        if std::mem::replace(&mut self.has_items, true) && self.depth < Self::INDENTED_LEVELS {
            write!(writer, "\n{:1$}", "", 2 * self.depth)?;
        }
        write!(writer, "{bracket}")
    }

    fn item<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.has_items = true;
        writer.write_all(if first { b"" } else { b"," })?;
        if self.depth <= Self::INDENTED_LEVELS { write!(writer, "\n{:1$}", "", 2 * self.depth) } else { Ok(()) }
    }
}

impl Formatter for LinePerPreset {
    fn begin_array<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, "[")
    }

    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.item(writer, first)
    }

    fn end_array<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, "]")
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, "{")
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.item(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, "}")
    }
}
