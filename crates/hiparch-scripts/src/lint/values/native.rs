//! Values that make a build depend on the GPU of the machine that runs it.

use hiparch_targets::dialect::Via;

use super::list::{default_of, definition};
use super::site::Site;
use crate::language::Language;
use crate::lint::flow::{NEW, OLD};
use crate::lint::{Finding, Rule};
use crate::source::Source;
use crate::word::{first_word, has_any};

pub(crate) const ADVICE: &str = "name the targets, and detect them only on request";
const DETECTORS: [&str; 6] = [
    "rocm_agent_enumerator",
    "amdgpu-arch",
    "offload-arch",
    "rocminfo",
    "rocm_local_targets",
    "gcnarchname",
];

/// Whether text names a program or command that lists the machine's GPUs.
pub(crate) fn names_detector(text: &str) -> bool {
    has_any(&text.replace("--offload-arch", ""), &DETECTORS)
}

/// Whether a condition is the user's request for detection.
pub(crate) fn is_opt_in(condition: &str) -> bool {
    has_any(
        &condition.replace("/local", ""),
        &["local", "native", "auto", "detect", "host_gpu", "this_gpu"],
    )
}

pub(super) fn check(source: &Source, site: &Site) -> Option<Finding> {
    let (list, name) = (&site.list, site.option.name);
    // Telling people how to build for their own GPU is advice, not a fault.
    let is_printed = has_any(
        first_word(source.before(site.name.start).trim_start()),
        &["echo", "print", "message", "help"],
    );
    let is_sed_pattern = source.before(site.name.start).ends_with("s/");
    if source.language == Language::Document || is_printed || is_sed_pattern {
        return None;
    }
    let mut span = site.name.start..list.span.end;
    let message = if list
        .literals(&source.text)
        .any(|(word, _)| word == "native")
    {
        format!("`native` makes {name} whatever GPU the machine that builds has")
    } else if is_empty(source, site) {
        format!("with an empty {name}, HIP takes the builder's GPU or the compiler's default")
    } else {
        // A variable is faulted where it is detected, once for all its uses.
        let value = source.after(list.span.start);
        // The list of Make's `addprefix`, or a field of an f-string.
        let embedded = value.strip_prefix(",$(").or(value.strip_prefix('{'));
        let embedded = embedded.map(first_word).filter(|name| !name.is_empty());
        let at = match list.variable(&source.text).or(embedded) {
            Some(variable) => {
                definition(source, variable, site.name.start).unwrap_or(list.span.start)
            }
            None => list.span.start,
        };
        if !detects(source, at, at != list.span.start) {
            return None;
        }
        span = at..source.line_around(at).end;
        format!("{name} gets the GPUs of the machine that builds")
    };
    (!is_requested(source, span.start))
        .then(|| Finding::new(Rule::BuilderGpu, source, span, message).help(ADVICE))
}

/// Whether the value at `at` comes from the machine's GPUs.
fn detects(source: &Source, at: usize, is_variable: bool) -> bool {
    let value = source.after(at).trim_start_matches(['"', '\'']);
    let value = default_of(value).unwrap_or(value);
    // A variable of Make runs to the end of its line.
    let value = value
        .find("$(shell")
        .filter(|_| is_variable)
        .map_or(value, |command| &value[command..]);
    match source.language {
        Language::CMake => false,
        Language::Python => is_variable && names_detector(value),
        _ if first_word(value) == "native" => true,
        _ => (value.starts_with("$(") || value.starts_with('`')) && names_detector(value),
    }
}

/// Whether an option for HIP's package is given with nothing as its value.
fn is_empty(source: &Source, site: &Site) -> bool {
    let after = source.after(site.list.span.end);
    let rest = if site.list.is_quoted {
        after.strip_prefix(['"', '\''])
    } else {
        Some(after).filter(|_| site.is_word)
    };
    let ends =
        |rest: &str| rest.is_empty() || rest.starts_with([' ', ',']) && !rest.contains(" + ");
    let is_passed = site.option.via == Via::Cmake && [OLD, NEW].contains(&site.option.name);
    site.list.items.is_empty()
        && is_passed
        && source.language != Language::CMake
        && rest.is_some_and(ends)
}

/// Whether the line, or a condition just above it, asks for detection.
fn is_requested(source: &Source, at: usize) -> bool {
    let line = source.line_of(at);
    let above = (line.saturating_sub(4)..line).map(|line| source.line(line));
    above.chain([source.before(at)]).any(|text| {
        let text = text.trim_start();
        let is_condition = has_any(first_word(text), &["if", "case"])
            || text.starts_with(['[', '-', '"']) && text.ends_with([')', ' ']);
        is_condition && is_opt_in(text)
    })
}
