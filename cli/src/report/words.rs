//! Shares and ranks as a report writes them.

/// Zero where there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// `3`, or `0-2`.
pub fn rank_range(first: u32, last: u32) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

/// `rank 3`, or `ranks 0-2, 7` for a list in order. A long list is cut short.
pub fn rank_list(ranks: &[u32]) -> String {
    const MOST_RUNS: usize = 8;
    let runs: Vec<&[u32]> = ranks.chunk_by(|a, b| a + 1 == *b).collect();
    let shown = runs.iter().take(MOST_RUNS).map(|run| rank_range(run[0], run[run.len() - 1]));
    let list = shown.collect::<Vec<_>>().join(", ");
    match runs.iter().skip(MOST_RUNS).map(|run| run.len()).sum::<usize>() {
        0 if ranks.len() == 1 => format!("rank {list}"),
        0 => format!("ranks {list}"),
        more => format!("ranks {list} and {more} more"),
    }
}
