//! What a source tree says about its own targets, for a tool that builds it.

use std::path::Path;

use hiparch_targets::{Catalog, Severity};

use super::finding::Finding;
use super::rules::Rule;
use super::{Request, check_and};
use crate::facts::{Command, Script};
use crate::language::Language;
use crate::source::Source;
use crate::tree::Remark;
use crate::word::looks_like_target;

/// The rules that find a line which overrules or ignores the user's targets.
const OVERRULING: [Rule; 5] = [
    Rule::OverriddenChoice,
    Rule::IneffectiveSetting,
    Rule::IgnoredOption,
    Rule::StaleCache,
    Rule::MisspeltVariable,
];
/// How deep below the top a sign of hipcc counts. Deeper files are mostly bundled dependencies.
const DEPTH: usize = 2;

/// The lines that decide which targets a source tree builds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The lines of build files that overrule or ignore the user's targets.
    pub overrules: Vec<Finding>,
    /// Each target that a build file gives to a variable or a flag, with its line.
    pub targets: Vec<(String, Line)>,
    /// The line that shows that the project is written for hipcc as its C++ compiler.
    pub expects_hipcc: Option<Line>,
}

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// The file, relative to the source directory.
    pub path: String,
    /// The line, from 1.
    pub line: usize,
    /// Its text, without the indentation.
    pub text: String,
}

impl Line {
    fn at(source: &Source, at: usize) -> Self {
        let line = source.line_of(at);
        let (path, text) = (source.name.clone(), source.line(line).trim().to_owned());
        Self { path, line, text }
    }
}

/// Reads the build files below `source`. Build directories, documents and CI files do not count.
pub fn survey(catalog: &Catalog, source: &Path) -> Result<Survey, Remark> {
    let request = Request {
        base: source,
        paths: &[".".into()],
        exclude: &[],
        rules: &OVERRULING,
        fallback: false,
    };
    let (mut survey, mut build_files) = (Survey::default(), Vec::new());
    let outcome = check_and(catalog, request, true, |scripts| {
        use Language::{CMake, Make, Meson, Python, Shell};
        let builds = |script: &&Script| {
            matches!(script.root.language, CMake | Make | Meson | Python | Shell)
        };
        for script in scripts.iter().filter(builds) {
            build_files.extend(script.files.iter().map(|file| file.name.clone()));
            for list in &script.uses {
                let targets = list
                    .value
                    .items
                    .iter()
                    .filter(|it| looks_like_target(it.text));
                let source = script.command(list).source;
                survey
                    .targets
                    .extend(targets.map(|it| (it.text.to_owned(), Line::at(source, it.at))));
            }
        }
        let projects = scripts.iter().filter(|it| it.is_cmake());
        let mut signs = projects.flat_map(|script| {
            script
                .commands
                .iter()
                .filter(|it| expects_hipcc(script, it))
        });

        survey.expects_hipcc = signs
            .find(|it| it.source.is_own() && it.source.name.matches('/').count() <= DEPTH)
            .map(|it| Line::at(it.source, it.span.start));
    })?;
    survey.overrules = outcome.findings;
    // A fixed list overrules whoever asks here, even if the project offers no choice.
    let matters = |it: &Finding| it.severity != Severity::Note || it.rule == Rule::OverriddenChoice;
    survey
        .overrules
        .retain(|it| matters(it) && build_files.contains(&it.path));
    Ok(survey)
}

/// ROCm's libraries are written for hipcc, and take GCC to mean NVIDIA.
fn expects_hipcc(script: &Script, command: &Command) -> bool {
    let mut drivers = script.conventions.hip_drivers.iter();
    // A filter tries `-x hip` on the C++ compiler, as a rule before the package is found.
    script.filters(command)
        || command.is("if elseif")
            && command.mentions("CMAKE_CXX_COMPILER")
            && drivers.any(|it| command.mentions(it))
}
