//! Text as one word of a shell or one scalar of YAML.

use std::borrow::Cow;

/// One word for a POSIX shell.
///
/// In `NAME=value` only the value is quoted. CMake strips such quotes itself, so `-DNAME='a;b'`
/// is right even where no shell reads it again, as in `cmake $(hiparch args ...)`.
pub fn posix(word: &str) -> Cow<'_, str> {
    let plain = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./:,+=@".contains(&byte))
    };
    // zsh expands a leading `=`.
    if plain(word) && !word.is_empty() && !word.starts_with('=') {
        return word.into();
    }
    let name = word.find('=').filter(|&at| at > 0 && plain(&word[..at]));
    let (name, value) = word.split_at(name.map_or(0, |at| at + 1));
    format!("{name}'{}'", value.replace('\'', r"'\''")).into()
}

/// One word for PowerShell, which splits bare options at dots, colons and commas.
pub fn powershell(word: &str) -> String {
    let mut quoted = String::from('\'');
    for c in word.chars() {
        // Typographic quotes end a string too.
        let times = if matches!(c, '\'' | '\u{2018}'..='\u{201b}') {
            2
        } else {
            1
        };
        quoted.extend(std::iter::repeat_n(c, times));
    }
    quoted + "'"
}

/// A double-quoted YAML scalar, in ASCII, since parsers disagree on Unicode's line breaks.
pub fn yaml(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
