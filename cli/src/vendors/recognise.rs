//! Tells the formats apart. What a comment or a here-document says has no part in that.

use super::{dialect::Dialect, intel};
use crate::{json_dump, shell::ShellScript};

/// The format, and whether it is written in JSON.
pub fn recognise(text: &str) -> (Option<Dialect>, bool) {
    let json = without_json_comments(text);
    let is_braced = json.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
    if is_braced && !text.starts_with("#!") {
        return (json_dialect(&json), true);
    }
    // The JSON parser will name whatever stands before the brace.
    let brace = json.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('{')).map(str::len).sum();
    let (before, from_brace) = json.split_at(brace);
    let is_script = before.contains("I_MPI_") || !ShellScript::read(text).here_documents.is_empty();
    match json_dialect(from_brace) {
        Some(Dialect::Intel) if !from_brace.contains("\"coll=") => (Some(Dialect::Intel), false),
        Some(dialect) if !is_script => (Some(dialect), true),
        _ => (plain_dialect(text), before.trim().is_empty() && !text.starts_with("#!") && !intel::is_mentioned(text)),
    }
}

fn json_dialect(json: &str) -> Option<Dialect> {
    let marks: [(&[&str], Dialect); 4] = [
        (&[json_dump::FORMAT, "\"cells\""], Dialect::Colltune),
        (&["\"collectives\"", "rule_file_version"], Dialect::Openmpi),
        (&["\"coll=", "I_MPI_ADJUST_", "I_MPI_TUNING_"], Dialect::Intel),
        (&["\"collective", "algorithm=", "composition=", "\"name="], Dialect::Mpich),
    ];
    marks.into_iter().find(|(marks, _)| marks.iter().any(|mark| json.contains(mark))).map(|(_, dialect)| dialect)
}

fn plain_dialect(text: &str) -> Option<Dialect> {
    let code = || text.lines().filter_map(|line| line.split('#').next()).map(str::trim).filter(|code| !code.is_empty());
    let is_counted = |first: &str| first.split_whitespace().all(|word| word.parse::<u64>().is_ok());
    if code().next().is_some_and(|first| is_counted(first) || first.starts_with("rule-file-version-")) {
        return Some(Dialect::Openmpi);
    }
    // A batch system reads settings from what looks like a comment.
    let has_settings = intel::is_mentioned(text)
        || text.contains("I_MPI_")
        || code().any(|line| intel::other_vendors_setting(line).is_some());
    if has_settings || text.starts_with("#!") {
        return Some(Dialect::Intel);
    }
    code().any(|line| line.contains(|c: char| c.is_ascii_digit())).then_some(Dialect::Openmpi)
}

/// Takes out `//`, `/* */` and `#` comments, but not their likes in a string.
fn without_json_comments(mut rest: &str) -> String {
    let mut code = String::new();
    while let Some(at) = rest.find(['"', '/', '#']) {
        code += &rest[..at];
        rest = &rest[at..];
        let past = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| 1 + at + end.len());
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let (length, is_code) = match rest.as_bytes() {
            [b'"', ..] => (rest[1..].find(['"', '\n']).map_or(rest.len(), |at| at + 2), true),
            [b'/', b'*', ..] => (past("*/"), false),
            [b'/', b'/', ..] | [b'#', ..] => (line_end(), false),
            _ => (1, true),
        };
        code += if is_code { &rest[..length] } else { " " };
        rest = &rest[length..];
    }
    code + rest
}
