//! Reads the commands of a POSIX shell script without running it, and quotes words for one.

use std::ops::Range;

/// A command may follow each of these directly.
const KEYWORDS: [&str; 10] = ["!", "{", "do", "elif", "else", "if", "then", "time", "until", "while"];

/// Comments, redirections and what is inside `$(...)` are left out.
pub struct ShellScript<'a> {
    pub commands: Vec<SimpleCommand<'a>>,
    /// The bytes of each one that has its closing line.
    pub here_documents: Vec<Range<usize>>,
}

pub struct SimpleCommand<'a> {
    /// The byte at which it starts, after any keyword.
    pub start: usize,
    /// As the script spells them.
    pub words: Vec<&'a str>,
}

impl<'a> ShellScript<'a> {
    pub fn read(text: &'a str) -> Self {
        let (commands, here_documents) = scan(text.as_bytes());
        let command = |words: Vec<Range<usize>>| {
            let mut words = words.into_iter().skip_while(|word| KEYWORDS.contains(&&text[word.clone()])).peekable();
            Some(SimpleCommand { start: words.peek()?.start, words: words.map(|word| &text[word]).collect() })
        };
        Self { commands: commands.into_iter().filter_map(command).collect(), here_documents }
    }
}

pub fn line_number(text: &str, byte: usize) -> usize {
    1 + text[..byte].matches('\n').count()
}

pub fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

/// Words as a POSIX shell reads them back.
pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = |word: &str| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+=:,./@%".contains(c));
        if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// The words of each command, and the here-documents.
fn scan(text: &[u8]) -> (Vec<Vec<Range<usize>>>, Vec<Range<usize>>) {
    let (mut commands, mut words) = (Vec::new(), Vec::<Range<usize>>::new());
    let (mut markers, mut here_documents) = (Vec::new(), Vec::new());
    let skip = |from: usize, bytes: &[u8]| from + text[from..].iter().take_while(|byte| bytes.contains(byte)).count();
    let mut at = 0;
    while at < text.len() {
        match &text[at..] {
            [b' ' | b'\t' | b'\r', ..] => at += 1,
            [b'\\', b'\n', ..] => at += 2,
            [b'#', ..] => at = line_end(text, at),
            [b'<' | b'>', ..] | [b'&', b'>', ..] => {
                // The number in `2>` is no word.
                words.pop_if(|word| word.end == at && text[word.clone()].iter().all(u8::is_ascii_digit));
                let operator = at..skip(at, b"<>&-");
                let target = skip(operator.end, b" \t");
                at = word_end(text, target);
                if matches!(&text[operator], b"<<" | b"<<-") {
                    markers.push(target..at);
                }
            }
            [byte @ (b'\n' | b';' | b'&' | b'|' | b'(' | b')'), ..] => {
                commands.push(std::mem::take(&mut words));
                at += 1;
                if *byte == b'\n' {
                    for marker in markers.drain(..) {
                        let end = here_document_end(text, at, &text[marker]);
                        here_documents.extend(end.map(|end| at..end));
                        at = end.unwrap_or(text.len());
                    }
                }
            }
            _ => {
                let end = word_end(text, at);
                words.push(at..end);
                at = end;
            }
        }
    }
    commands.push(words);
    (commands, here_documents)
}

fn line_end(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|&&byte| byte != b'\n').count()
}

fn here_document_end(text: &[u8], mut at: usize, marker: &[u8]) -> Option<usize> {
    let marker: Vec<u8> = marker.iter().copied().filter(|byte| !b"\"'\\".contains(byte)).collect();
    while at < text.len() {
        let line = &text[at..line_end(text, at)];
        at += line.len() + 1;
        if line.trim_ascii() == marker {
            return Some(at.min(text.len()));
        }
    }
    None
}

fn word_end(text: &[u8], mut at: usize) -> usize {
    // The bytes that will close the open quotes and brackets, innermost last.
    let mut closers = Vec::new();
    while let Some(&byte) = text.get(at) {
        let (innermost, previous) = (closers.last().copied(), at.checked_sub(1).map(|before| text[before]));
        match (byte, innermost) {
            _ if Some(byte) == innermost => drop(closers.pop()),
            (_, Some(b'\'')) => {}
            (b'\\', _) => at += 1,
            (b'{', _) if previous == Some(b'$') => closers.push(b'}'),
            (b'(', _) if previous == Some(b'$') => closers.push(b')'),
            (_, Some(b'"')) => {}
            (b'(', _) if previous == Some(b'=') || innermost == Some(b')') => closers.push(b')'),
            (b'\'' | b'"' | b'`', _) => closers.push(byte),
            (_, None) if b" \t\r\n;&|()<>".contains(&byte) => break,
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}
