//! Which variable a CMake call writes, and from what.

use crate::cmake::{Argument, Call};
use crate::word::first_word;

/// A call seen as the writing of one variable.
#[derive(Clone, Copy)]
pub(crate) struct Assignment<'a> {
    pub name: &'a Argument<'a>,
    /// The arguments that make up the value.
    pub values: &'a [Argument<'a>],
    pub mode: Mode,
}

/// How a variable is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A normal variable, from values as they are written.
    Plain,
    /// The same, in the caller's scope.
    Parent,
    /// A normal variable, with the values added to it.
    Append,
    /// A normal variable, by a command that computes it.
    Computed,
    /// A cache entry, unless it exists.
    Default,
    /// A cache entry, always.
    Forced,
}

impl<'a> Assignment<'a> {
    pub fn of(call: &'a Call<'a>) -> Option<Self> {
        let arguments = &call.arguments[..];
        let word = |index: usize| arguments.get(index).map_or("", |argument| argument.text);
        let position = |text| call.words().position(|word| word == text);
        let (all, last) = (arguments.len(), arguments.len().checked_sub(1)?);
        let (name, values, mode) = match (&*call.name, word(0)) {
            ("set", _) => match position("CACHE") {
                Some(end) if word(last) == "FORCE" || word(end + 1) == "INTERNAL" => {
                    (0, 1..end, Mode::Forced)
                }
                Some(end) => (0, 1..end, Mode::Default),
                None if word(last) == "PARENT_SCOPE" => (0, 1..last, Mode::Parent),
                None => (0, 1..all, Mode::Plain),
            },
            ("option", _) => (0, all.min(2)..all, Mode::Default),
            ("list" | "string", "APPEND" | "PREPEND") => (1, 2..all, Mode::Append),
            ("list", "GET" | "JOIN" | "SUBLIST") => (last, 1..last, Mode::Computed),
            ("string", "STRIP" | "TOLOWER" | "SUBSTRING") => (last, 1..last, Mode::Computed),
            ("cmake_path", "GET") => (last, 1..2, Mode::Computed),
            ("string", "JOIN") => (2, 3..all, Mode::Computed),
            ("string", "REGEX") if word(1) == "REPLACE" => (4, 5..all, Mode::Computed),
            ("string", "REGEX" | "REPLACE") => (3, 4..all, Mode::Computed),
            ("execute_process", _) => (position("OUTPUT_VARIABLE")? + 1, 0..all, Mode::Computed),
            ("rocm_check_target_ids", _) => (0, all.min(2)..all, Mode::Plain),
            ("foreach" | "find_program" | "get_filename_component" | "rocm_local_targets", _) => {
                (0, 1..all, Mode::Computed)
            }
            _ => return None,
        };
        Some(Self {
            name: arguments.get(name)?,
            values: arguments.get(values)?,
            mode,
        })
    }

    /// The variables that its value expands.
    pub fn inputs(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.values.iter().flat_map(|value| references(value.text))
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.inputs().any(|input| input == variable)
    }
}

/// The name and the values with which a call sets the property `HIP_ARCHITECTURES`.
pub(crate) fn architectures_property<'a>(
    call: &'a Call<'a>,
) -> Option<(&'a Argument<'a>, &'a [Argument<'a>])> {
    let at = call.words().position(|word| word == "HIP_ARCHITECTURES")?;
    let (name, rest) = call.arguments[at..].split_first()?;
    match &*call.name {
        "set_property" => Some((name, rest)),
        "set_target_properties" => Some((name, rest.get(..1)?)),
        _ => None,
    }
}

/// The variables that `text` expands. One from the environment comes as an empty name.
pub(crate) fn references(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).map(|rest| {
        let name = rest.strip_prefix("CACHE").unwrap_or(rest).strip_prefix('{');
        name.map_or("", first_word)
    })
}
