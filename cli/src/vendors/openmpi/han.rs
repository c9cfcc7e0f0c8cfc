//! Knows the rules file of Open MPI's component `han`, which looks much like that of `tuned`.
//!
//! It has counted lists of collectives, of topological levels, of configuration sizes and of rows. A row is a size, a
//! component and perhaps `@algorithm` (Open MPI's `coll_han_dynamic_file.h`).

const LISTS_ABOVE_ROWS: usize = 3;

pub fn is_for_han(text: &str) -> bool {
    let mut words = Vec::new();
    for code in text.lines().filter_map(|line| line.split('#').next()) {
        let line = Vec::from_iter(code.split_whitespace().filter(|word| !word.starts_with('@')));
        // The rows of `tuned` have four numbers.
        words.extend(line.iter().enumerate().map(|(column, &word)| (word, column == 0 && line.len() == 2)));
    }
    let mut rest = words.into_iter();
    count_rows(&mut rest, LISTS_ABOVE_ROWS).is_some_and(|rows| rows > 0) && rest.next().is_none()
}

/// Takes a list off `words`, each of which says whether it could start a row.
fn count_rows<'a>(words: &mut impl Iterator<Item = (&'a str, bool)>, depth: usize) -> Option<usize> {
    let mut rows = 0;
    for _ in 0..words.next()?.0.parse::<u32>().ok()? {
        let (_, starts_row) = words.next()?;
        rows +=
            if depth > 0 { count_rows(words, depth - 1)? } else { words.next().filter(|_| starts_row).map(|_| 1)? };
    }
    Some(rows)
}
