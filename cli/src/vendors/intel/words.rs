//! Splits one line into commands and words as a shell would, forgiving a quote that is never closed.

#[derive(Debug, Default)]
pub struct ShellWord {
    /// Without its quotes.
    pub text: String,
    pub offset: usize,
    /// Whether a shell would substitute something into it.
    pub expands: bool,
    /// How many quoted words it lies within.
    pub depth: usize,
}

#[derive(Debug, Default)]
pub struct ShellCommand {
    pub words: Vec<ShellWord>,
    /// Follows `&&` or `||`.
    pub guarded: bool,
    /// What follows a bare `;`, where that reads like the rest of a value and not like a command.
    pub cut_off: Option<String>,
}

pub fn commands(line: &str, semicolon_ends_command: bool) -> Vec<ShellCommand> {
    let mut done = Vec::new();
    let mut command = ShellCommand::default();
    let mut word: Option<ShellWord> = None;
    let mut quote = None;
    let mut characters = line.char_indices().peekable();
    while let Some((offset, c)) = characters.next() {
        if quote.is_none() {
            let separates = matches!(c, '&' | '|') || (c == ';' && semicolon_ends_command);
            if c == '#' && word.is_none() {
                break;
            }
            if separates || c.is_whitespace() {
                command.words.extend(word.take());
                if separates {
                    let doubled = characters.next_if(|&(_, next)| next == c).is_some();
                    let rest = line[offset + 1..].trim_start();
                    if c == ';' && rest.starts_with(|c: char| c.is_ascii_digit()) {
                        command.cut_off = Some(rest.chars().take(100).take_while(|c| !c.is_whitespace()).collect());
                    }
                    done.push(std::mem::replace(&mut command, ShellCommand { guarded: doubled, ..Default::default() }));
                }
                continue;
            }
        }
        let word = word.get_or_insert_with(|| ShellWord { offset, ..Default::default() });
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote == Some('\'') => word.text.push(c),
            '"' | '\'' if quote.is_none() => quote = Some(c),
            '\\' => word.text.extend(characters.next().map(|(_, escaped)| escaped)),
            _ => {
                word.expands |= matches!(c, '$' | '`');
                word.text.push(c);
            }
        }
    }
    command.words.extend(word);
    done.push(command);
    done
}
