//! Values that make a build depend on the GPU of the machine that runs it.

use hiparch_targets::dialect::Via;

use super::list::definition;
use super::site::Site;
use crate::lint::flow::LISTS;
use crate::lint::{Finding, Rule};
use crate::source::{Language, Source, first_word, has_any};

pub(crate) const ADVICE: &str = "name the targets, and detect them only on request";

/// Whether text names a program or command that lists the machine's GPUs.
pub(crate) fn names_detector(text: &str) -> bool {
    let text = text.replace("--offload-arch", "");
    has_any(
        &text,
        &[
            "rocm_agent_enumerator",
            "amdgpu-arch",
            "offload-arch",
            "rocminfo",
            "rocm_local_targets",
        ],
    )
}

/// Whether a condition is the user's request for detection.
pub(crate) fn is_opt_in(condition: &str) -> bool {
    has_any(
        condition,
        &["local", "native", "auto", "detect", "host_gpu", "this_gpu"],
    )
}

pub(super) fn check(source: &Source, site: &Site) -> Option<Finding> {
    // Telling readers how to build for their own GPU is advice, not a fault.
    if source.language == Language::Document {
        return None;
    }
    let (list, name) = (&site.list, site.option.name);
    let mut place = site.name.start;
    let command = |at| {
        Some(source.after(at).trim_start_matches('"'))
            .filter(|rest| rest.starts_with("$(") || rest.starts_with('`'))
    };
    let detects = |at| command(at).is_some_and(names_detector);
    let message = if list
        .literals(&source.text)
        .any(|(word, _)| word == "native")
    {
        format!("`native` makes {name} whatever GPU the machine that builds has")
    } else if is_empty(source, site) {
        format!("with an empty {name}, HIP takes the builder's GPU or the compiler's default")
    } else {
        if let Some(variable) = list
            .variable(&source.text)
            .filter(|_| !detects(list.span.start))
        {
            place = definition(source, variable, place).filter(|&value| detects(value))?;
        } else if !detects(list.span.start) {
            return None;
        }
        format!("{name} is set from the GPUs of the machine that builds")
    };
    let finding = Finding::new(
        Rule::BuilderGpu,
        source,
        site.name.start..list.span.end,
        message,
    );
    (!is_requested(source, place)).then(|| finding.help(ADVICE))
}

/// Whether an option for HIP's package is given with nothing as its value.
fn is_empty(source: &Source, site: &Site) -> bool {
    let next = source.after(site.list.span.end);
    let is_end = if site.list.is_quoted {
        next.starts_with(['"', '\''])
    } else {
        next.is_empty() || next.starts_with(' ')
    };
    let is_passed = site.option.via == Via::Cmake
        && LISTS[..2].contains(&site.option.name)
        && source.language != Language::CMake;
    site.list.items.is_empty()
        && is_end
        && is_passed
        && (site.is_word || site.list.is_quoted)
        && !next.contains(" + ")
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
