//! Finds the names of Intel's tuning variables in text of any language, so that none is passed over in silence.

use colltune_tunefmt::adjust::PREFIX;

pub const TUNING_PREFIX: &str = "I_MPI_TUNING_";

/// Each name, in any letter case, with its offset.
pub fn mentions(text: &str) -> Vec<(usize, &str)> {
    let upper = text.to_ascii_uppercase();
    let mut found = Vec::new();
    let mut end = 0;
    for (at, _) in upper.match_indices("I_MPI_") {
        if at >= end && starts_with_variable(&upper[at..]) {
            end = at + name_length(&text[at..]);
            found.push((at, &text[at..end]));
        }
    }
    found
}

pub fn is_mentioned(text: &str) -> bool {
    !mentions(text).is_empty()
}

/// The first word of a line that chooses a collective's algorithm for another MPI, and that MPI.
pub fn other_vendors_setting(line: &str) -> Option<(&str, &'static str)> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').find_map(|word| {
        let is_open_mpis = word.trim_start_matches("OMPI_MCA_").starts_with("coll_")
            && (word.contains("_algorithm") || word.ends_with("_rules_filename"));
        let is_mpichs = ["MPIR_CVAR_", "MPICH_", "MVP_", "MV2_"].iter().any(|prefix| word.starts_with(prefix))
            && ["_ALGORITHM", "_ALGO", "_JSON_FILE", "_TUNING"].iter().any(|ending| word.ends_with(ending));
        (is_open_mpis || is_mpichs).then_some((word, if is_open_mpis { "Open MPI" } else { "MPICH's family" }))
    })
}

/// The variable at the start of `text`, and what follows it.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    starts_with_variable(text).then(|| text.split_at(name_length(text)))
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// Whether Intel MPI has this `I_MPI_TUNING_*` variable.
pub fn is_tuning_variable(name: &str) -> bool {
    const KNOWN: &str = "MODE BIN BIN_DUMP AUTO_STORAGE_SIZE AUTO_ITER_NUM AUTO_WARMUP_ITER_NUM AUTO_SYNC AUTO_POLICY \
        AUTO_COMM_LIST AUTO_COMM_USER AUTO_COMM_DEFAULT AUTO_ITER_POLICY AUTO_ITER_POLICY_THRESHOLD";
    KNOWN.split(' ').any(|known| name.strip_prefix(TUNING_PREFIX) == Some(known))
}

fn starts_with_variable(text: &str) -> bool {
    text.starts_with(PREFIX) || text.starts_with(TUNING_PREFIX)
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}
