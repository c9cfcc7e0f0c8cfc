//! Settings as languages other than the shells write them.

use super::mentions::{mentions, split_name};

const QUOTES: [char; 2] = ['"', '\''];

/// The names and values that a line sets.
pub fn pairs(line: &str) -> Vec<(&str, &str)> {
    let entries: Vec<_> = mentions(line).into_iter().filter_map(|(at, _)| dictionary_entry(line, at)).collect();
    if entries.is_empty() { Vec::from_iter(lone_pair(line)) } else { entries }
}

/// `"NAME": "3"` in Python or JSON, `"NAME" => 3` in Ruby or Perl. A value that is worked out is not taken.
fn dictionary_entry(line: &str, at: usize) -> Option<(&str, &str)> {
    let before = line[..at].strip_suffix(QUOTES).filter(|before| !before.contains('#') && !before.contains("//"))?;
    if !before.trim_end().is_empty() && !before.trim_end().ends_with(['{', ',', '(']) {
        return None;
    }
    let (name, after) = split_name(&line[at..])?;
    let after = after.strip_prefix(QUOTES)?.trim_start();
    let after = after.strip_prefix(':').or(after.strip_prefix("=>"))?.trim_start();
    let (value, rest) = match after.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split_once(QUOTES)?,
        None => after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len())),
    };
    let is_whole = rest.trim_start().chars().next().is_none_or(|next| ",})#".contains(next));
    (is_whole && !value.is_empty()).then_some((name, value))
}

/// `setenv("NAME", "3")` in Lua, `NAME: 3` in YAML, `os.environ["NAME"] = "3"` in Python.
fn lone_pair(line: &str) -> Option<(&str, &str)> {
    let (before, from_name) = line.split_at(mentions(line).first()?.0);
    let (name, after) = split_name(from_name)?;
    let after = after.trim_start_matches(QUOTES).trim_start_matches(']').trim_start();
    let value = match before.trim_end_matches(QUOTES).trim_end() {
        "" | "-" => after.strip_prefix(':')?,
        call if call.contains(['#', '/']) || call.contains("getenv") => return None,
        call if call.ends_with("env(") || call.ends_with("env (") => after.strip_prefix(',')?,
        index if index.ends_with('[') && !index.contains(' ') => {
            after.strip_prefix('=').filter(|v| !v.starts_with('='))?
        }
        _ => return None,
    };
    let value = value.trim_start();
    let value = match value.chars().next().filter(|c| QUOTES.contains(c)) {
        Some(quote) => value[1..].split(quote).next()?,
        None => value.split(['#', ')']).next()?,
    };
    Some((name, value))
}
