//! Retired compiler flags, and compilers that are recognised by their file names.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::flow::assignment::{Assignment, Mode, references};
use super::{Finding, Rule};
use crate::cmake::{Call, argument_at};
use crate::fix::Edit;
use crate::language::Language;
use crate::source::Source;
use crate::word::{find_all, has_any, has_word, is_word};

const OLD_FLAG: &str = "--amdgpu-target=";
const NEW_FLAG: &str = "--offload-arch=";
/// The other retired flags, each with what took its place.
const RETIRED: [(&str, &str); 8] = [
    ("-msram-ecc", "the suffix :sramecc+"),
    ("-mno-sram-ecc", "the suffix :sramecc-"),
    ("-msramecc", "the suffix :sramecc+"),
    ("-mno-sramecc", "the suffix :sramecc-"),
    ("-mxnack", "the suffix :xnack+"),
    ("-mno-xnack", "the suffix :xnack-"),
    ("-mcode-object-v3", "-mcode-object-version"),
    ("-mno-code-object-v3", "-mcode-object-version"),
];
/// File names that only HIP's compilers have.
const HIP_COMPILERS: [&str; 3] = ["hipcc", "hcc", "amdclang"];
/// How many lines above one of its patterns a shell's `case` may stand.
const CASE_LINES: usize = 12;

/// Words of which one is in every file that these rules can fault.
pub(crate) fn keywords() -> impl Iterator<Item = &'static str> {
    let flags = RETIRED.into_iter().map(|(flag, _)| flag);
    flags.chain(HIP_COMPILERS).chain([OLD_FLAG, "CXX_COMPILER"])
}

pub(crate) fn check(source: &Source, calls: Option<&[Call]>) -> Vec<Finding> {
    let is_code = |at: usize| match calls {
        Some(calls) => argument_at(calls, at).is_some(),
        None => !source.is_comment(at),
    };
    let mut findings = retired_flags(source, is_code);
    match calls {
        Some(calls) => findings.extend(name_tests_in_cmake(source, calls)),
        None => findings.extend(name_tests_in_script(source)),
    }
    findings
}

fn retired_flags(source: &Source, is_code: impl Fn(usize) -> bool) -> Vec<Finding> {
    let places = |flag: &'static str| {
        let spans = find_all(&source.text, flag).map(move |at| at..at + flag.len());
        spans.filter(|span| {
            let line = &source.text[source.line_around(span.start)];
            // A document may tell of a flag's end, and a probe or filter may look for it.
            let is_about_it = has_any(
                line,
                &["deprecat", "replace", "removed", "check_cxx_", "startswith"],
            );
            is_code(span.start)
                && !source.text[..span.start].ends_with(|c| is_word(c) || c == '-')
                && !is_about_it
        })
    };
    let mut findings = Vec::new();
    for span in places(OLD_FLAG) {
        let finding = Finding::new(
            Rule::RetiredFlag,
            source,
            span.start..span.end - 1,
            "--amdgpu-target is retired",
        );
        let finding = finding.help("use --offload-arch");
        // With both flags near, one is for older compilers, or the line is about the change.
        let is_alone = !source.text[source.paragraph(span.start, 4)].contains("--offload-arch");
        let is_recipe = source.file_name() == "package.py";
        let fix = (is_alone && !is_recipe).then(|| Edit::replace(source, span, NEW_FLAG));
        findings.push(finding.fix(fix));
    }
    for (flag, successor) in RETIRED {
        for span in places(flag).filter(|span| !source.text[span.end..].starts_with(is_word)) {
            let finding = Finding::new(
                Rule::RetiredFlag,
                source,
                span,
                format!("{flag} is retired"),
            );
            findings.push(finding.help(format!("use {successor}")));
        }
    }

    findings
}

fn name_finding(source: &Source, span: std::ops::Range<usize>) -> Finding {
    let finding = Finding::new(
        Rule::CompilerName,
        source,
        span,
        "this recognises the compiler by its file name",
    );
    finding.help(match source.language {
        Language::CMake => "test CMAKE_CXX_COMPILER_ID or HIP_PLATFORM, or probe for the flag",
        _ => "test what the compiler prints for --version",
    })
}

fn name_tests_in_cmake(source: &Source, calls: &[Call]) -> Vec<Finding> {
    let is_hip_file = LazyCell::new(|| {
        has_any(
            &source.text,
            &["hipcc", "amdclang", "hip::", "(hip", "( hip"],
        )
    });
    let names_compiler = |text: &str| {
        has_any(text, &HIP_COMPILERS) || has_any(text, &["clang", "nvcc"]) && *is_hip_file
    };
    let mut copies = HashSet::new();
    let mut findings = Vec::new();
    for call in calls {
        let is_variable = |name: &str| {
            name.starts_with("CMAKE_") && name.ends_with("_COMPILER")
                || name == "HIP_CXX_COMPILER"
                || copies.contains(name)
        };
        let is_path = |word: &str| {
            is_variable(word) || word == "$ENV{CXX}" || references(word).any(is_variable)
        };
        let words: Vec<_> = call.words().collect();
        let test = match (&*call.name, &words[..]) {
            ("if" | "elseif", _) => words.windows(3).position(|test| {
                let compares = |path, name| is_path(path) && names_compiler(name);
                matches!(test[1], "MATCHES" | "STREQUAL")
                    && (compares(test[0], test[2]) || compares(test[2], test[0]))
            }),
            ("string", ["REGEX", "MATCH", name, _, path, ..])
                if is_path(path) && names_compiler(name) =>
            {
                Some(2)
            }
            ("string", ["FIND", path, name, ..]) if is_path(path) && names_compiler(name) => {
                Some(0)
            }
            _ => None,
        };
        if let Some(first) = test {
            let span = call.arguments[first].span.start..call.arguments[first + 2].span.end;
            findings.push(name_finding(source, span));
        } else if let Some(write) = Assignment::of(call)
            && matches!(write.mode, Mode::Plain | Mode::Computed)
            && !matches!(&*call.name, "find_program" | "execute_process")
            && write
                .values
                .first()
                .is_some_and(|value| is_path(value.text))
        {
            copies.insert(write.name.text);
        }
    }
    findings
}

fn name_tests_in_script(source: &Source) -> Vec<Finding> {
    if !matches!(
        source.language,
        Language::Shell | Language::Make | Language::CMake | Language::Python
    ) {
        return Vec::new();
    }
    let mut lines: Vec<_> = HIP_COMPILERS
        .iter()
        .flat_map(|name| find_all(&source.text, name).map(|at| (at, *name)))
        .collect();
    lines.sort_unstable();
    lines.dedup_by_key(|(at, _)| source.line_of(*at));
    lines
        .into_iter()
        .filter(|&(at, _)| tests_name(source, at))
        .map(|(at, name)| name_finding(source, at..at + name.len()))
        .collect()
}

/// Whether the line that names a compiler at `at` compares a path with that name.
fn tests_name(source: &Source, at: usize) -> bool {
    let has_path = |text: &str| {
        ["CXX", "CC", "CMAKE_CXX_COMPILER"]
            .iter()
            .any(|name| has_word(text, name))
    };
    let line = source.text[source.line_around(at)].trim_start();
    let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
    let is_test = match source.language {
        Language::Python => {
            let cuts_path =
                has(&["basename(", ".endswith("]) && has_any(line, &["cxx", "compiler"]);
            (cuts_path || has_path(line)) && has(&["==", "!=", "\" in ", "' in ", ".endswith("])
        }
        Language::Shell if line.starts_with('*') => {
            let above = &source.text[source.paragraph(at, CASE_LINES).start..at];
            let head = above.lines().rfind(|line| has_word(line, "case"));
            head.is_some_and(|head| has_path(head) && !head.contains("--version"))
        }
        Language::Shell => {
            has_path(line)
                && (has(&["==", "=~", "!="])
                    || has(&["[ ", "test "]) && has(&[" = "])
                    || has(&["echo ", "basename "]) && has(&["grep "]))
        }
        _ => {
            has_path(line)
                && has(&[
                    "==",
                    "!=",
                    "findstring",
                    "filter",
                    "ifeq",
                    "ifneq",
                    " MATCHES ",
                ])
        }
    };
    is_test && !line.contains("--version") && !source.is_comment(at)
}
