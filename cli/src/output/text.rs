//! Keeps text from a file mere text.

use std::borrow::Cow;

/// Spells out the characters with which text from a file could steer a terminal or start a new line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(super::printable("é\x1b[2J\nb"), "é\\u{1b}[2J\\nb");
    }
}
