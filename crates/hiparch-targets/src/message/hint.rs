//! Finds the kind of fault in the words of a sentence, where no message is known.

use std::collections::{HashMap, HashSet};

use super::lexicon::{has_any, signs};
use super::pattern::Pattern;
use super::words::{Words, spaced};
use super::{Match, Message, Role};
use crate::join;

/// A longer sentence is a command or a dump, in which any words can meet.
const LONGEST_SENTENCE: usize = 600;

/// The word that stands for the name of an AMD product.
const CARD: &str = "amdcard";

/// The word that stands for a question mark.
const QUESTION: &str = "questionmark";

/// The word that marks a compiler's error with its place in a source.
const DIAGNOSTIC: &str = "compilerdiagnostic";

/// A log repeats its sentences with other numbers. This many of each are read.
const REPEATS: usize = 4;

/// Looking for a product is slow, and reporters name theirs early. This many sentences are tried.
const SENTENCES_WITH_CARDS: usize = 400;

impl Message {
    /// The first of `rows` whose `words` are in a sentence of `parts`, and that `replaces` every
    /// error in `known`. Each part of the log comes with the number of its first line. `names_card`
    /// tells whether a text names an AMD product.
    pub fn hint(
        rows: &[Self],
        parts: &[(u64, &str)],
        known: &[Match],
        names_card: impl Fn(&str) -> bool,
    ) -> Option<Match> {
        let errors = known.iter().filter(|it| it.role < Role::Hint);
        let is_open = |row: &&Self| {
            !row.words.is_empty() && errors.clone().all(|it| row.replaces.contains(&it.id))
        };
        rows.iter().find(is_open)?;
        let whole = String::from_iter(parts.iter().map(|it| it.1));
        let has_card = names_card(&whole);
        let lower = whole.to_ascii_lowercase() + if has_card { " radeon" } else { "" };
        // Many rows look for the same strings.
        let mut held = HashMap::new();
        let mut holds = |strings: &[String]| {
            strings.iter().any(|string| {
                let entry = held.entry(string.to_ascii_lowercase());
                *entry.or_insert_with_key(|it| lower.contains(it))
            })
        };

        let lines = parts
            .iter()
            .flat_map(|&(first, text)| statements(first, text));
        let found = rows
            .iter()
            .filter(|row| known.iter().any(|it| it.id == row.id));
        let replaced = Vec::from_iter(found.clone().flat_map(|it| &it.replaces));
        let found = Vec::from_iter(found.flat_map(|it| &it.text).map(|it| Pattern::new(it)));
        // The words of a known message have had their say, wherever it is repeated.
        let is_known = |(number, line): &(u64, String)| {
            let lower = line.to_ascii_lowercase();
            known.iter().any(|it| it.line == *number)
                || (found.iter()).any(|it| it.fixed().all(|text| lower.contains(text)))
        };
        let lines: Vec<_> = lines.filter(|it| !is_known(it)).collect();
        let (mut sentences, mut counts) = (Vec::new(), HashMap::<_, usize>::new());
        for (number, line) in &lines {
            for sentence in line.split(". ").filter(|it| it.len() <= LONGEST_SENTENCE) {
                let wording = Vec::from_iter(sentence.bytes().filter(|it| !it.is_ascii_digit()));
                let count = counts.entry(wording).or_default();
                *count += 1;
                if *count > REPEATS {
                    continue;
                }
                let mut words = spaced(sentence);
                if has_card && sentences.len() < SENTENCES_WITH_CARDS && names_card(sentence) {
                    words = format!("{words}{CARD} ");
                }
                if sentence.ends_with(['?', '？']) {
                    words = format!("{words}{QUESTION} ");
                }
                if is_diagnostic(sentence) {
                    words = format!("{words}{DIAGNOSTIC} ");
                }
                sentences.push((*number, line, sentence, words));
            }
        }
        let words = sentences.iter().flat_map(|it| it.3.split(' '));
        let words = words.filter(|it| !it.bytes().all(|it| it.is_ascii_digit()));
        let vocabulary = join(words.collect::<HashSet<_>>(), " ");

        let open = rows.iter().filter(is_open);
        open.filter(|it| !replaced.contains(&&it.id))
            .find_map(|row| {
                let forms = (row.words.iter()).filter_map(|it| Words::new(it, &vocabulary));
                let forms: Vec<_> = forms.collect();
                if forms.is_empty()
                    || !row.near.is_empty() && !holds(&row.near)
                    || holds(&row.absent)
                {
                    return None;
                }
                sentences
                    .iter()
                    .find_map(|&(number, line, sentence, ref words)| {
                        let values = forms.iter().find_map(|it| it.find(words))?;
                        // Letter case tells a log's INFO from rocminfo.
                        let is_excepted = |it: &String| line.contains(it);
                        let quoted = if line.len() > LONGEST_SENTENCE {
                            sentence
                        } else {
                            line
                        };
                        (!row.unless.iter().any(is_excepted)).then(|| {
                            Match::new(row, values, number, quoted.to_owned(), line.clone())
                        })
                    })
            })
    }
}

/// As in `a.cpp:12:3: error:`, or MSVC's `a.cpp(12): error`.
fn is_diagnostic(sentence: &str) -> bool {
    sentence.split_once(": error").is_some_and(|(place, _)| {
        let place = place.trim_end_matches(')');
        let file = place.trim_end_matches(|c: char| c.is_ascii_digit());
        file != place && file.ends_with([':', '(', ',']) && file.contains('.')
    })
}

/// The numbered lines, without a form's check boxes, a traceback's frames, quoted source and a
/// script's own messages. CMake's `Error at FILE (message):` takes in the line after it.
fn statements(first: u64, text: &str) -> impl Iterator<Item = (u64, String)> {
    let lines = (first..).zip(text.lines().map(str::trim));
    let is_source =
        |line: &str| (line.split_once(" | ")).is_some_and(|it| it.0.parse::<u32>().is_ok());
    let lines = lines.filter(move |(_, line)| {
        !line.is_empty() && !is_source(line) && !has_any(line, &signs().not_statements)
    });
    let mut lines = lines.peekable();
    std::iter::from_fn(move || {
        let (number, line) = lines.next()?;
        Some(match lines.peek().filter(|_| line.ends_with("):")) {
            Some((_, next)) => (number, format!("{line} {next}")),
            None => (number, line.to_owned()),
        })
    })
}
