//! A report as headings, sentences, tables and charts, and its form as text.

use super::{chart::Chart, heat_map::HeatMap};
use crate::output::{self, Tone, printable};
use std::fmt;

const LINE_CHARACTERS: usize = 100;

pub struct Document {
    pub title: String,
    pub blocks: Vec<PagePart>,
    /// The most rows of any table.
    pub most_rows: usize,
}

pub enum PagePart {
    Heading(&'static str),
    Text(String),
    /// What the reader came for.
    Verdict(String),
    /// Something that is wrong with the program.
    Finding(String),
    Command(String),
    Table(PageTable),
    /// These two are left out of the text.
    Charts(Vec<Chart>),
    Map(HeatMap),
}

pub struct PageTable {
    /// As for [`output::Table`].
    pub titles: &'static [&'static str],
    pub rows: Vec<PageRow>,
    pub left_out: usize,
}

pub struct PageRow {
    pub fields: Vec<String>,
    /// The length of a bar beside it from 0 to 1, and the part of that which is waiting.
    pub bar: Option<(f64, f64)>,
}

impl Document {
    pub fn push(&mut self, block: PagePart) {
        self.blocks.push(block);
    }

    pub fn table(&mut self, titles: &'static [&'static str], mut rows: impl Iterator<Item = PageRow>) {
        let shown: Vec<PageRow> = rows.by_ref().take(self.most_rows).collect();
        if !shown.is_empty() {
            self.push(PagePart::Table(PageTable { titles, rows: shown, left_out: rows.count() }));
        }
    }
}

impl PageTable {
    pub fn footer(&self) -> Option<String> {
        (self.left_out > 0).then(|| format!("and {} more; --top shows more rows", self.left_out))
    }
}

fn paragraph(f: &mut fmt::Formatter<'_>, tone: Tone, text: &str) -> fmt::Result {
    let mut line = String::new();
    for word in text.split(' ') {
        if !line.is_empty() && line.chars().count() + word.chars().count() > LINE_CHARACTERS {
            writeln!(f, "  {}", tone.on(std::mem::take(&mut line).trim_end()))?;
        }
        line.extend([word, " "]);
    }
    writeln!(f, "  {}", tone.on(line.trim_end()))
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", Tone::Heading.on(&self.title))?;
        for block in &self.blocks {
            match block {
                PagePart::Heading(text) => writeln!(f, "\n{}", Tone::Heading.on(text))?,
                PagePart::Text(text) | PagePart::Verdict(text) => paragraph(f, Tone::Plain, text)?,
                PagePart::Finding(text) => paragraph(f, Tone::Bad, text)?,
                PagePart::Command(line) => writeln!(f, "      {}", printable(line))?,
                PagePart::Table(table) => {
                    let mut columns = output::Table::new(table.titles).indented(2);
                    table.rows.iter().for_each(|row| columns.row(&row.fields));
                    write!(f, "{columns}")?;
                    table.footer().map_or(Ok(()), |footer| writeln!(f, "  {footer}"))?;
                }
                PagePart::Charts(_) | PagePart::Map(_) => {}
            }
        }
        Ok(())
    }
}
