//! Reads a list of targets as it is written, in whatever language and quoting.

use std::ops::Range;

use crate::language::Language;
use crate::source::Source;
use crate::word::{find_all, find_word, is_word, last_word};

/// How far to look for the bracket that closes a reference.
const LONGEST_REFERENCE: usize = 512;

/// A list in a file.
#[derive(Debug, Default)]
pub(super) struct List {
    /// The whole value, inside any quotes.
    pub span: Range<usize>,
    /// The items, computed ones too.
    pub items: Vec<Range<usize>>,
    /// What stands between the items.
    pub separators: Vec<Range<usize>>,
    /// Whether it has quotes of its own.
    pub is_quoted: bool,
}

impl List {
    /// Reads the value that starts at `at`, perhaps with a quote.
    pub fn value(source: &Source, at: usize) -> Self {
        let rest = &source.text[at..];
        let escapes = rest.len() - rest.trim_start_matches('\\').len();
        // A quote that is open already ends a string here, and the value is added to that.
        let opens = |quote: &char| {
            "\"'".contains(*quote) && (escapes > 0 || source.quote_at(at) != Some(*quote))
        };
        match rest[escapes..].chars().next().filter(opens) {
            Some(_) => Self::within(&source.text, at + escapes + 1..source.text.len(), true),
            None => Self::within(&source.text, at..source.text.len(), false),
        }
    }

    /// Reads from the start of `span`. Without quotes, only a likely target continues the list.
    pub fn within(text: &str, span: Range<usize>, is_quoted: bool) -> Self {
        let mut list = Self {
            span: span.start..span.start,
            is_quoted,
            ..Self::default()
        };
        let mut gap = span.start..span.start;
        loop {
            let word = &text[gap.end..gap.end + word_length(&text[gap.end..span.end])];
            let continues = looks_like_target(word) || is_quoted && !word.starts_with('-');
            if word.is_empty() || !list.items.is_empty() && !continues {
                return list;
            }
            list.span.end = gap.end + word.len();
            // A sentence may end with the value.
            list.items
                .push(gap.end..gap.end + word.trim_end_matches(['.', ':']).len());
            list.separators
                .extend(Some(gap).filter(|gap| !gap.is_empty()));
            gap = list.span.end..list.span.end + gap_length(&text[list.span.end..span.end]);
        }
    }

    /// The items that are written out in full, also as the default in `${NAME:-gfx90a}`.
    pub fn literals<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        let is_literal = |word: &str| word.chars().all(|c| is_word(c) || ":+-".contains(c));
        let written = |item: &Range<usize>| match default_of(&text[item.clone()]) {
            Some(default) => Self::within(text, item.end - default.len()..item.end, true).items,
            None => vec![item.clone()],
        };
        self.items
            .iter()
            .flat_map(written)
            .map(|span| (&text[span.clone()], span))
            .filter(move |(word, _)| is_literal(word))
    }

    /// The name of the one variable that makes up the whole value.
    pub fn variable<'a>(&self, text: &'a str) -> Option<&'a str> {
        let reference = text[self.span.clone()].strip_prefix('$')?;
        let name = reference
            .trim_start_matches(['{', '('])
            .trim_end_matches(['}', ')', ']', '*', '@', '[']);
        (!name.is_empty() && name.chars().all(is_word)).then_some(name)
    }
}

/// The text from the default on, if `text` starts with `${NAME:-` or `${NAME:=`.
pub(super) fn default_of(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("${")?.trim_start_matches(is_word);
    rest.strip_prefix(":-").or(rest.strip_prefix(":="))
}

/// Whether a word has the shape of an AMD processor's name, typing slips included.
pub(super) fn looks_like_target(word: &str) -> bool {
    let letters = word.bytes().take_while(u8::is_ascii_alphabetic).count();
    let is_stem = |letter: u8| b"gfx".contains(&letter.to_ascii_lowercase());
    (2..=4).contains(&letters)
        && word
            .bytes()
            .take(letters)
            .filter(|&letter| is_stem(letter))
            .count()
            >= letters.max(3) - 1
        && word.starts_with(['g', 'G', 'f'])
        && word[letters..].starts_with(|c: char| c.is_ascii_digit())
}

/// The length of one item. References and placeholders in brackets are taken whole.
fn word_length(text: &str) -> usize {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '\n' => return at,
            _ if depth > 0 && at > LONGEST_REFERENCE => return at,
            '$' if depth == 0 && text[at..].starts_with("$<SEMICOLON>") => return at,
            '{' | '<' => depth += 1,
            '(' if depth > 0 || text[..at].ends_with('$') => depth += 1,
            '}' | '>' | ')' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if character.is_whitespace() || ";,\"'`\\|&()]}>".contains(character) => return at,
            _ => {}
        }
    }
    text.len()
}

fn gap_length(text: &str) -> usize {
    let mut rest = text;
    let parts = [";", ",", " ", "\t", "\\\\;", "\\;", "$<SEMICOLON>"];
    while let Some(shorter) = parts.iter().find_map(|part| rest.strip_prefix(part)) {
        rest = shorter;
    }
    text.len() - rest.len()
}

/// Each run of names that start with `gfx`, with the variable or key that it is given to.
pub(super) fn runs(source: &Source) -> Vec<(&str, List)> {
    let text = &source.text;
    let mut runs: Vec<(&str, List)> = Vec::new();
    let mut done = 0;
    for at in find_all(text, "gfx") {
        let before = &text[..at];
        let is_inside =
            before.ends_with(|c| is_word(c) || "-/.@".contains(c)) && !before.ends_with(":-");
        if at < done || is_inside {
            continue;
        }
        done = at + word_length(&text[at..]);
        let item = at..at + text[at..done].trim_end_matches(':').len();
        if !looks_like_target(&text[item.clone()]) || source.is_comment(at) {
            continue;
        }
        match runs
            .last_mut()
            .filter(|(_, run)| is_filler(&text[run.span.end..at], source.language))
        {
            Some((_, run)) => {
                run.span.end = item.end;
                run.items.push(item);
            }
            None => runs.push((
                owner(before),
                List {
                    span: item.clone(),
                    items: vec![item],
                    ..List::default()
                },
            )),
        }
    }
    runs
}

/// Whether only the punctuation of one list stands between two names.
fn is_filler(gap: &str, language: Language) -> bool {
    gap.chars().all(|c| {
        c.is_whitespace() || ";,\"'\\".contains(c) || c == '-' && language == Language::Yaml
    })
}

/// The name that is assigned the value which follows `before`.
fn owner(before: &str) -> &str {
    let lead = before.trim_end_matches(|c: char| c.is_whitespace() || "\"'[({\\-".contains(c));
    let Some(lead) = lead
        .strip_suffix(['=', ':'])
        .filter(|lead| !lead.ends_with(['=', '!']))
    else {
        return "";
    };
    last_word(lead.trim_end_matches([':', '+', '?', ' ', '\t', '"', '\'', ']']))
}

/// Where the value starts that a script last gave to `name` before `at`.
pub(super) fn definition(source: &Source, name: &str, at: usize) -> Option<usize> {
    let start = source.text.ceil_char_boundary(at.saturating_sub(1 << 14));
    let window = &source.text[start..at];
    let value = |offset: usize| {
        let rest = window[offset + name.len()..]
            .trim_start_matches([' ', ':', '?'])
            .strip_prefix('=')?;
        let is_assignment = !rest.starts_with('=') && !source.is_comment(start + offset);
        is_assignment.then(|| at - rest.trim_start_matches(' ').len())
    };
    find_word(window, name).filter_map(value).last()
}
