//! Finds mistakes with GPU targets in build scripts, and plans their repair.
//!
//! A reader for each language turns the files into facts, and rules see only those facts. Each
//! CMake project is read whole, even if only some of its files are asked for.

mod baseline;
mod build;
mod callee;
mod check;
mod context;
mod directory;
mod fault;
mod finding;
mod keywords;
mod lists;
mod machine;
mod outcome;
mod passed;
mod project;
mod purpose;
mod recipe;
mod rename;
mod rules;
mod silence;
mod survey;
mod switches;
mod ties;
mod tool;

use std::path::{Path, PathBuf};

use hiparch_targets::fixed::scripts::ARCHIVES;
use hiparch_targets::{Catalog, Severity};
use rayon::prelude::*;

pub use baseline::Baseline;
pub use finding::Finding;
pub use outcome::Outcome;
pub use rename::{Left, Reason};
pub use rules::{Description, Rule};
pub use survey::{Line, Survey, survey};

use crate::facts::Script;
use crate::source::{Ownership, Source};
pub use crate::tree::Remark;
use crate::tree::{Tree, Walked};
use callee::Callees;
use context::Context;
use keywords::Keywords;
use lists::Options;
use silence::Silences;

/// What to check.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The directory that relative paths start from, in the request and in the findings.
    pub base: &'a Path,
    /// Files and directories.
    pub paths: &'a [PathBuf],
    /// Files to leave out: patterns as in `.gitignore`, with the directory that they start from.
    pub exclude: &'a [(&'a Path, &'a [String])],
    /// The rules to apply.
    pub rules: &'a [Rule],
    /// Whether a rename adds the CMake code that keeps the old name working.
    pub fallback: bool,
}

/// Checks the paths of a request. It fails only if one of them, or a pattern, is wrong.
pub fn check(catalog: &Catalog, request: Request) -> Result<Outcome, Remark> {
    check_and(catalog, request, false, |_| {})
}

/// The same, and shows the facts to `inspect`.
fn check_and(
    catalog: &Catalog,
    request: Request,
    wants_all_targets: bool,
    inspect: impl FnOnce(&[Script]),
) -> Result<Outcome, Remark> {
    hiparch_files::start_threads();
    let conventions = catalog.conventions();
    let tree = Tree::new(request.base, request.paths, request.exclude, conventions)?;
    let options = Options::new(catalog);
    let keywords = Keywords::new(catalog, &options, request.rules, wants_all_targets);
    let Walked {
        sources,
        mut problems,
    } = tree.walk(conventions, |path, language, bytes| {
        keywords.wants(path, language, bytes)
    });
    let scripts = crate::read::scripts(&sources, conventions);
    log::debug!("{} files mention targets", sources.len());
    inspect(&scripts);

    let silences = Silences::of(&sources);
    let (mut findings, mut left) = {
        let callees = Callees::new(&scripts);
        let decisions = rename::decide(&scripts, &sources, &callees, &silences, request.fallback);
        let context = Context::new(catalog, &options, &scripts, &callees, &decisions);
        let findings = scripts
            .par_iter()
            .flat_map_iter(|script| apply(request.rules, &context, script, &silences));
        (findings.collect::<Vec<_>>(), rename::left(&decisions))
    };
    findings.sort_by(|a, b| {
        let rank = |it: &Finding| {
            (
                it.line,
                it.column,
                !it.rule.is_rename(),
                it.severity != Severity::Error,
                it.rule,
            )
        };
        (&a.path, rank(a)).cmp(&(&b.path, rank(b)))
    });
    // One place gets one finding, beside those that change its spelling.
    findings.dedup_by(|a, b| {
        let key = |it: &Finding| {
            (
                it.line,
                it.column,
                it.rule.is_rename(),
                it.rule == Rule::RetiredFlag,
            )
        };
        a.path == b.path && key(a) == key(b)
    });
    findings.dedup_by(|later, first| first.absorb(later));
    baseline::add_fingerprints(&mut findings, tree.base());

    let mut notes = unknown_rules(&silences);
    for (source, remark) in partly_read(&scripts) {
        let remarks = if tree.is_named(&source.path) {
            &mut problems
        } else {
            &mut notes
        };
        remarks.push(Remark::new(&source.name, remark));
    }
    for remarks in [&mut problems, &mut notes] {
        remarks.sort();
        remarks.dedup();
    }
    // On one thread, freeing the facts of a large tree would take a twentieth of the run.
    scripts.into_par_iter().for_each(drop);
    left.sort();
    left.dedup();
    Ok(Outcome {
        findings,
        left,
        problems,
        notes,
        tree,
        sources,
    })
}

/// The findings of one script that are neither excused nor silenced.
fn apply<'a>(
    rules: &[Rule],
    context: &Context<'a>,
    script: &'a Script<'a>,
    silences: &Silences,
) -> Vec<Finding> {
    // Half of a rename would do harm.
    let is_whole = rules.contains(&Rule::DeprecatedName) && rules.contains(&Rule::HalfRenamed);
    let mut findings = Vec::new();
    for &rule in rules {
        let checks = rule.description().checks.iter();
        for mut fault in checks.flat_map(|check| check.run(context, script)) {
            let (source, at) = (fault.source, fault.span.start);
            if rule.is_rename() && !is_whole {
                fault.edits.clear();
            }
            let is_warning =
                fault.severity.unwrap_or(rule.description().severity) == Severity::Warning;
            let fault = fault
                .note_if(is_warning && ties::is_aside(source, script) || source.is_below(ARCHIVES))
                .unless(
                    is_unit_test(source) && !rule.is_rename(),
                    "unit tests give wrong values on purpose",
                )
                .unless(
                    silences.cover(rule.id(), source, at),
                    "a comment silences it",
                );
            match fault.excuse {
                _ if source.ownership != Ownership::Selected => {}
                None => findings.push(Finding::new(rule, fault)),
                Some(excuse) => log::debug!(
                    "{}:{}: {rule} is excused, because {excuse} ({})",
                    source.name,
                    source.line_of(at),
                    fault.message
                ),
            }
        }
    }
    findings
}

fn is_unit_test(source: &Source) -> bool {
    let stem = source.file_name().strip_suffix(".py").unwrap_or_default();
    stem.starts_with("test_") || stem.ends_with("_test") || stem.ends_with("_tests")
}

/// The silencing comments that name no rule.
fn unknown_rules(silences: &Silences) -> Vec<Remark> {
    let all = silences
        .0
        .iter()
        .flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
    all.filter_map(|(name, silence)| {
        let error = silence.rule?.parse::<Rule>().err()?;
        Some(Remark::new(name, format!("line {}: {error}", silence.line)))
    })
    .collect()
}

/// The selected files whose syntax could not be followed, each with the reason.
fn partly_read<'a>(scripts: &[Script<'a>]) -> impl Iterator<Item = (&'a Source, String)> {
    let unparsed = scripts
        .iter()
        .flat_map(|script| &script.unparsed)
        .filter_map(|&source| {
            let error = crate::cmake::parse(&source.text).err()?;
            Some((
                source,
                format!("checked as text only, since it does not parse ({error})"),
            ))
        });
    let files = scripts.iter().flat_map(|script| &script.files);
    let unsplit = files.filter(|it| !it.text.contains('\n') && it.text.contains('\r'));
    let unsplit = unsplit.map(|&it| {
        (
            it,
            "read as one line, since its lines end in CR alone".into(),
        )
    });
    unparsed
        .chain(unsplit)
        .filter(|(it, _)| it.ownership == Ownership::Selected)
}
