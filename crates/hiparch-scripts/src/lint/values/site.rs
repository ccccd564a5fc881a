//! The places where a list goes to an option that the dialects know.

use std::ops::Range;

use hiparch_targets::dialect::{KnownOption, Via};

use super::Vocabulary;
use super::list::List;
use crate::cmake::{Call, Kind};
use crate::language::Language;
use crate::lint::flow::LANGUAGE;
use crate::lint::flow::assignment::{Assignment, Mode, architectures_property};
use crate::lint::rename::mention::{Role, is_option, role_in_text};
use crate::source::Source;
use crate::word::{has_any, is_word, last_word};

/// A list that is given to a known option.
pub(super) struct Site<'a> {
    pub option: &'a KnownOption<'a>,
    pub name: Range<usize>,
    pub list: List,
    /// Whether name and value are one word, as on a command line.
    pub is_word: bool,
}

/// The sites of a file, but for those in comments and CMake's own assignments.
pub(super) fn sites<'a>(vocabulary: &'a Vocabulary, source: &Source) -> Vec<Site<'a>> {
    let names = vocabulary.names.find_iter(source.text.as_bytes());
    names
        .filter_map(|name| site(vocabulary, source, name.range()))
        .collect()
}

fn site<'a>(vocabulary: &'a Vocabulary, source: &Source, name: Range<usize>) -> Option<Site<'a>> {
    let (before, after) = (source.before(name.start), source.after(name.end));
    let is_whole =
        matches!(last_word(before), "" | "D") && !after.starts_with(|c| is_word(c) || c == '-');
    if !is_whole || before.ends_with(['$', '{', '%']) || source.is_comment(name.start) {
        return None;
    }
    let text = &source.text[name.clone()];
    let (option, value, is_word) = if is_option(before) {
        let typed = after
            .strip_prefix(':')
            .map_or(after, |rest| rest.trim_start_matches(is_word));
        (vocabulary.cmake(text)?, typed.strip_prefix('=')?, true)
    } else if role_in_text(source, &name) == Role::Passed {
        (vocabulary.cmake(text)?, assigned(after)?, false)
    } else {
        // A script's own variable may share its name with a CMake option, and be split at will.
        let option = vocabulary
            .other(text)
            .filter(|_| vocabulary.cmake(text).is_none() && !before.ends_with('D'))?;
        let is_cut_flag = option.via == Via::Repeated
            && after.starts_with(" gfx")
            && has_any(before, &["hipcc", "clang"]);
        let takes_next_word = is_cut_flag
            || matches!(option.via, Via::Words | Via::Rpm)
            || before.trim_start() == "ENV ";
        match after.strip_prefix('=') {
            // In Python, a keyword argument is only named like the option.
            Some(_)
                if source.language == Language::Python
                    && source.quote_at(name.start).is_none()
                    && option.via != Via::Env =>
            {
                return None;
            }
            Some(value) if !value.starts_with('=') => (option, value, true),
            _ if takes_next_word => (
                option,
                after.strip_prefix(' ')?.trim_start(),
                option.via == Via::Words,
            ),
            _ if option.via == Via::Env
                && !before.ends_with("get(\"")
                && !before.ends_with("getenv(\"") =>
            {
                (option, assigned(after)?, false)
            }
            _ => return None,
        }
    };
    let at = preset_value(source, name.end + after.len() - value.len());
    Some(Site {
        option,
        name,
        list: List::value(source, at),
        is_word,
    })
}

/// The value after a key or a first argument: `": v`, `"] = v`, `", v` or ` ?= v`.
fn assigned(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches(['"', '\'', ']', ' ', '?', '+']);
    let is_argument = rest.starts_with(',') && after.starts_with(['"', '\'']);
    let value = rest
        .strip_prefix(":=")
        .or(rest.strip_prefix([':', '=']))
        .or(rest.get(1..).filter(|_| is_argument))?;
    Some(value.trim_start()).filter(|value| !value.starts_with('='))
}

/// Presets may give a variable as an object with a type and a value.
fn preset_value(source: &Source, at: usize) -> usize {
    let text = &source.text[at..];
    if source.language != Language::Json || !text.starts_with('{') {
        return at;
    }
    let object = text.split('}').next().unwrap_or_default();
    let value = object
        .split_once("\"value")
        .and_then(|(_, rest)| assigned(rest));
    value.map_or(at, |value| at + object.len() - value.len())
}

/// The variable or property to which a CMake call gives a written-out list, and that list.
pub(super) fn assigned_list<'a>(
    source: &Source,
    call: &'a Call<'a>,
) -> Option<(&'a str, Range<usize>, List)> {
    let (name, place, values) = match architectures_property(call) {
        Some((place, values)) => (LANGUAGE, place, values),
        None => {
            let write = Assignment::of(call)
                .filter(|write| write.mode != Mode::Computed && call.name != "string")?;
            (write.name.text, write.name, write.values)
        }
    };
    let mut list = List {
        span: values.first()?.span.start..values.last()?.span.end,
        is_quoted: true,
        ..List::default()
    };
    for value in values {
        let part = List::within(&source.text, value.span.clone(), true);
        list.items.extend(part.items);
        list.separators.extend(part.separators);
        list.is_quoted &= value.kind != Kind::Unquoted;
    }
    Some((name, place.span.clone(), list))
}
