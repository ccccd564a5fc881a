//! The places that spell either name, and what each does there.

use std::ops::Range;

use crate::cmake::{Call, Kind};
use crate::language::Language;
use crate::lint::flow::assignment::{Assignment, Mode};
use crate::lint::flow::{NEW, OLD};
use crate::source::Source;
use crate::word::{find_all, first_word, has_any, last_word};

/// A whole name at one place.
#[derive(Debug, Clone)]
pub(crate) struct Mention<'a> {
    pub name: &'a str,
    pub span: Range<usize>,
}

impl Mention<'_> {
    pub fn is_old(&self) -> bool {
        self.name == OLD
    }

    pub fn is_new(&self) -> bool {
        self.name == NEW
    }
}

/// The names that contain `stem` within a span of `text`. The `D` of `-DNAME` is no part of one.
pub(crate) fn names_with<'a>(
    stem: &'a str,
    text: &'a str,
    span: Range<usize>,
) -> impl Iterator<Item = Mention<'a>> {
    let mut done = span.start;
    let hits = find_all(&text[span.clone()], stem);
    hits.filter_map(move |offset| {
        let at = Some(span.start + offset).filter(|&at| at >= done)?;
        let mut start = at - last_word(&text[done..at]).len();
        done = at + first_word(&text[at..span.end]).len();
        let is_option = text[..start].ends_with('-') && text[start..].starts_with(['D', 'U']);
        let is_escape = text[..start].ends_with('\\') && text[start..].starts_with(['n', 't']);
        start += usize::from(is_option || is_escape);
        Some(Mention {
            name: &text[start..done],
            span: start..done,
        })
    })
}

/// The names in `text` that contain `GPU_TARGETS`.
pub(crate) fn mentions(text: &str) -> impl Iterator<Item = Mention<'_>> {
    names_with(NEW, text, 0..text.len())
}

/// What a mention does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Reads the CMake variable.
    Read,
    /// Writes the CMake variable.
    Write,
    /// Is data for CMake code that passes options on by name.
    Forwarded,
    /// Stands in a CMake message or help text.
    Label,
    /// Stands in any other string.
    Text,
    /// Gives the option to a CMake run.
    Passed,
    /// Names a variable of a script or of the environment.
    Environment,
    Comment,
    /// Stands in a document's text.
    Prose,
}

/// The role of a mention in the argument at `index`.
///
/// `write` is what the call assigns, and `helper` the body of the function that it calls.
pub(crate) fn role_in_call(
    call: &Call,
    write: Option<Assignment>,
    helper: &[Call],
    index: usize,
    mention: &Mention,
) -> Role {
    let argument = &call.arguments[index];
    let before = &argument.text[..mention.span.start - argument.span.start];
    let after = &argument.text[mention.span.end - argument.span.start..];

    let has_mode = |modes: &[Mode]| write.is_some_and(|write| modes.contains(&write.mode));
    let is_value = write.is_some_and(|write| {
        write
            .values
            .as_ptr_range()
            .contains(&std::ptr::from_ref(argument))
    });
    let opener = before.strip_suffix("${").or(before.strip_suffix("CACHE{"));
    let is_expanded =
        opener.is_some_and(|rest| !rest.ends_with('\\')) && argument.kind != Kind::Bracket;
    if before.ends_with("ENV{") {
        Role::Environment
    } else if is_expanded && after.starts_with('}')
        || before.ends_with('@') && after.starts_with('@')
    {
        Role::Read
    } else if call.name == "message" {
        Role::Label
    } else if is_option(before)
        || before.is_empty() && call.words().take(index).next_back() == Some("-D")
    {
        Role::Passed
    } else if argument.text != mention.name || is_no_variable(call, index) {
        let is_help = has_mode(&[Mode::Default, Mode::Forced]) && !is_value && index > 0;
        if is_help { Role::Label } else { Role::Text }
    } else if call.name == "unset" || write.is_some_and(|write| write.name.span == argument.span) {
        Role::Write
    } else {
        let is_data = match &*call.name {
            "foreach" => !call.words().take(index).any(|word| word == "LISTS"),
            "cmake_parse_arguments" => true,
            _ => is_value && !has_mode(&[Mode::Computed]),
        };
        if is_data || helper.iter().any(|call| takes_names(call, mention.name)) {
            Role::Forwarded
        } else {
            Role::Read
        }
    }
}

/// Whether a bare name is that of a preprocessor macro or of a property.
fn is_no_variable(call: &Call, index: usize) -> bool {
    call.name.ends_with("_definitions")
        || call.name.starts_with("set_")
            && call
                .words()
                .take(index)
                .any(|word| matches!(word, "PROPERTY" | "PROPERTIES"))
        || call.name.starts_with("get_")
            && call.name.ends_with("_property")
            && index > 0
            && index + 1 == call.arguments.len()
}

/// Whether a helper's call turns a name into an option, or has `name` as a keyword.
fn takes_names(call: &Call, name: &str) -> bool {
    call.words().any(|word| word.contains("-D${"))
        || call.name == "cmake_parse_arguments"
            && call
                .words()
                .any(|word| word.split(';').any(|keyword| keyword == name))
}

/// Whether the text before a name makes it a CMake option.
pub(crate) fn is_option(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '"', '\'', '\\']);
    let flag = before.strip_suffix("-D").or(before.strip_suffix("-U"));
    // An argument list splits the option in two: "-D", "NAME=...".
    let split = || {
        before
            .trim_end_matches(['f', ' '])
            .strip_suffix(',')?
            .trim_end_matches(['"', '\''])
            .strip_suffix("-D")
    };
    flag.or_else(split)
        .is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
}

/// The role of a name outside parsed CMake code.
pub(crate) fn role_in_text(source: &Source, span: &Range<usize>) -> Role {
    let (before, after) = (source.before(span.start), source.after(span.end));
    let follows = |signs: &[&str]| signs.iter().any(|sign| before.ends_with(sign));
    match source.language {
        _ if before.ends_with('@') && after.starts_with('@') => Role::Read,
        _ if source.is_comment(span.start) => Role::Comment,
        _ if is_option(before) && is_for_compiler(source, span.start) => Role::Text,
        _ if is_option(before) || is_definition(source, span) => Role::Passed,
        Language::CMake | Language::Template if !before.ends_with("ENV{") => Role::Text,
        Language::Document => {
            let command = before.trim_start_matches([' ', '\t', '$', '>', '`']);
            let is_command = command.is_empty()
                || command.contains('=')
                || follows(&["export ", "set ", "ARG ", "ENV ", "-e ", "--build-arg "]);
            let is_reference = follows(&["$", "${", "$(", "%", "env:", "Env:", "ENV{"]);
            if is_reference || is_command && after.starts_with('=') {
                Role::Environment
            } else {
                Role::Prose
            }
        }
        _ => Role::Environment,
    }
}

/// Whether a `-D` defines a macro for the compiler, and not an option for CMake.
fn is_for_compiler(source: &Source, at: usize) -> bool {
    let lead = &source.text[source.statement(at).start..at];
    let first = lead
        .split([' ', '\t', '='])
        .find(|word| !word.is_empty())
        .unwrap_or_default();
    let ends = [
        "++",
        "hipcc",
        "gcc",
        "CXX)",
        "CXX}",
        "CFLAGS",
        "CXXFLAGS",
        "CPPFLAGS",
        "HIPCC_FLAGS",
    ];
    ends.iter().any(|end| first.ends_with(end)) && !has_any(lead, &["cmake"])
}

/// Whether a name is a key in presets, or in a build tool's table of CMake definitions.
fn is_definition(source: &Source, span: &Range<usize>) -> bool {
    let (before, line) = (source.before(span.start), source.line_of(span.start));
    match source.language {
        Language::Json => {
            let after = source.after(span.end).strip_prefix('"').unwrap_or_default();
            after.trim_start().starts_with(':')
                && has_any(
                    json_key(&source.text, span.start),
                    &["cachevariables", "configuresettings"],
                )
        }
        Language::Script if before.is_empty() => {
            let mut lines = (1..line)
                .rev()
                .take(100)
                .map(|line| source.line(line).trim());
            lines
                .find(|line| line.starts_with('['))
                .is_some_and(|table| table.ends_with("cmake.define]"))
        }
        Language::Python | Language::Script => {
            let lead = match before.trim_end_matches(['"', '\'', ' ']) {
                // A call that wraps has its first argument on the next line.
                "" => source.line(line - 1).trim_end(),
                lead => lead,
            };
            let callee = lead.strip_suffix(['(', '[', '.']).map(last_word);
            callee.is_some_and(|name| has_any(name, &["defin", "variables", "cmake"]))
        }
        _ => false,
    }
}

/// The JSON object around `at`, up to 16 KiB each way.
pub(crate) fn json_object(text: &str, at: usize) -> Range<usize> {
    fn inside(bytes: impl Iterator<Item = u8>, open: u8, close: u8) -> usize {
        let mut depth = 0;
        let is_inside = |&byte: &u8| {
            depth += i32::from(byte == open) - i32::from(byte == close);
            depth >= 0
        };
        bytes.take(1 << 14).take_while(is_inside).count()
    }
    let start = at - inside(text[..at].bytes().rev(), b'}', b'{');
    let end = at + inside(text[at..].bytes(), b'{', b'}');
    text.ceil_char_boundary(start)..text.floor_char_boundary(end)
}

/// The key whose value is the JSON object around `at`.
fn json_key(text: &str, at: usize) -> &str {
    let lead = &text[..json_object(text, at).start];
    last_word(lead.trim_end_matches(['{', ':', '"', ' ', '\t', '\r', '\n']))
}
