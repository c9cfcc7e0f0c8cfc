//! Picks the integers out of a classic rules file as Open MPI's `fscanf("%li")` does.

use crate::vendors::{
    diagnostics::{Diagnostic, excerpt},
    reading::RuleCollector,
};

#[derive(Clone, Copy)]
pub struct PlacedNumber {
    pub value: u64,
    pub line: usize,
    /// Its place among the numbers of its line, and how many those are.
    pub column: usize,
    pub columns: usize,
}

impl PlacedNumber {
    pub fn ends_line(&self) -> bool {
        self.column + 1 == self.columns
    }
}

#[derive(Default)]
pub struct Numbers {
    pub all: Vec<PlacedNumber>,
    /// The first line that starts with a word and yet holds numbers.
    pub first_prose: Option<Diagnostic>,
}

pub fn scan(text: &str, reading: &mut RuleCollector) -> Result<Numbers, Diagnostic> {
    let mut numbers = Numbers::default();
    for (text, line) in text.lines().zip(1..) {
        let code = text.split('#').next().unwrap_or(text).trim();
        let values = scan_line(code, line, reading).map_err(|error| numbers.first_prose.take().unwrap_or(error))?;
        if !values.is_empty() && code.starts_with(char::is_alphabetic) && numbers.first_prose.is_none() {
            let message = format!(
                "not an Open MPI rules file: {} has words where only integers belong. Open MPI would skip the words \
                 and misread the numbers",
                excerpt(code)
            );
            numbers.first_prose = Some(Diagnostic::fatal(line, message));
        }
        let columns = values.len();
        numbers.all.extend(values.into_iter().enumerate().map(|(column, value)| PlacedNumber {
            value,
            line,
            column,
            columns,
        }));
    }
    Ok(numbers)
}

fn scan_line(code: &str, line: usize, reading: &mut RuleCollector) -> Result<Vec<u64>, Diagnostic> {
    let mut values = Vec::new();
    let mut stray = None;
    for word in code.split_whitespace() {
        let (mut rest, mut used) = (word, 0);
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (radix, prefix) = match rest.as_bytes()[start..] {
                [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => (16, 2),
                [b'0', ..] => (8, 0),
                _ => (10, 0),
            };
            let tail = &rest[start + prefix..];
            let (digits, after) = tail.split_at(tail.find(|c: char| !c.is_digit(radix)).unwrap_or(tail.len()));
            let Ok(value) = i64::from_str_radix(digits, radix) else {
                return Err(Diagnostic::fatal(line, format!("{} is too large", excerpt(word))));
            };
            if value > 0 && rest[..start].ends_with('-') {
                return Err(Diagnostic::fatal(
                    line,
                    format!("{} reads as a negative number, which voids the file", excerpt(word)),
                ));
            }
            if radix == 8 && (value > 7 || after.starts_with(['8', '9'])) {
                reading.warn(line, format!("{} has a leading 0, so it is octal and reads as {value}", excerpt(word)));
            }
            values.push(value as u64);
            used += prefix + digits.len();
            rest = after;
        }
        if used < word.len() {
            stray.get_or_insert(word);
        }
    }
    if let Some(word) = stray {
        reading
            .warn(line, format!("{} is outside a comment: digits there count, and all else is skipped", excerpt(word)));
    }
    Ok(values)
}
