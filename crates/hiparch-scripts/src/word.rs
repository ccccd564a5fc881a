//! Names within text.

/// Whether a character can be part of a variable's name.
pub(crate) fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The name with which `text` starts.
pub(crate) fn first_word(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_word).len()]
}

/// The name with which `text` ends.
pub(crate) fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}

/// The offsets at which `part` stands in `text`.
pub(crate) fn find_all<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), part)
}

/// The offsets at which `word` stands in `text` as a whole name.
pub(crate) fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    find_all(text, word).filter(move |&at| {
        !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
    })
}

/// Whether `word` stands in `text` as a whole name.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    find_word(text, word).next().is_some()
}

/// Whether `text` holds any of `parts`, which are in lower case, in any letter case.
pub(crate) fn has_any(text: &str, parts: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    parts.iter().any(|part| text.contains(part))
}
