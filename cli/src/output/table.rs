use super::text::printable;
use anstyle::{AnsiColor, Style};
use std::{fmt, io, sync::LazyLock};

static COLOUR: LazyLock<bool> =
    LazyLock::new(|| anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    pub fn on(self, text: impl AsRef<str>) -> Styled {
        Styled { text: printable(text.as_ref()).into_owned(), tone: self }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Doubtful => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

/// Printable text for stdout, coloured when that is a terminal and `NO_COLOR` is unset.
#[derive(Clone, Debug)]
pub struct Styled {
    text: String,
    tone: Tone,
}

impl<T: AsRef<str>> From<T> for Styled {
    fn from(text: T) -> Self {
        Tone::Plain.on(text)
    }
}

impl fmt::Display for Styled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = if *COLOUR { self.tone.style() } else { Style::new() };
        write!(f, "{style}{}{style:#}", self.text)
    }
}

/// Aligned columns under a header.
pub struct Table {
    right_aligned: Vec<bool>,
    rows: Vec<Vec<Styled>>,
    indent: usize,
}

impl Table {
    /// A title that starts with `>` heads a right-aligned column.
    pub fn new(titles: &[&str]) -> Self {
        let header = titles.iter().map(|title| Tone::Heading.on(title.trim_start_matches('>'))).collect();
        let right_aligned = titles.iter().map(|title| title.starts_with('>')).collect();
        Self { right_aligned, rows: vec![header], indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub fn row(&mut self, fields: impl IntoIterator<Item = impl Into<Styled>>) {
        self.rows.push(fields.into_iter().map(Into::into).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |field: &Styled| field.text.chars().count();
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.right_aligned.len()).map(widest).collect();
        for row in &self.rows {
            // Spaces are written only in front of text, so that no line ends in them.
            let mut gap = self.indent;
            for ((field, column_width), &right) in row.iter().zip(&widths).zip(&self.right_aligned) {
                let padding = column_width - width(field);
                let (before, after) = if right { (padding, 0) } else { (0, padding) };
                gap += before;
                if !field.text.is_empty() {
                    write!(f, "{}{field}", " ".repeat(std::mem::take(&mut gap)))?;
                }
                gap += after + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
