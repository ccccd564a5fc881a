//! Finds mistakes with GPU targets in build scripts, and plans their repair.
//!
//! Rules on values see one file at a time, in parallel. Rules on settings and on the rename see
//! each CMake project whole, even if only some of its files are asked for.

mod compiler;
mod finding;
mod flow;
mod ignored;
mod rename;
mod rule;
mod silence;
mod values;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use hiparch_targets::Catalog;

pub use finding::Finding;
pub use rename::{Left, Reason};
pub use rule::{Description, RULES, Rule, Severity};

use crate::cmake;
use crate::fix::Change;
use crate::language::Language;
use crate::source::{Source, Standing};
pub use crate::tree::Remark;
use crate::tree::{Tree, Walked};
use crate::word::{first_word, has_any};
use rename::callee::Callees;
use silence::Silences;
use values::Vocabulary;

/// What to check.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The folder that relative paths start from, in the request and in the findings.
    pub base: &'a Path,
    /// Files and folders.
    pub paths: &'a [PathBuf],
    /// Patterns of files to leave out, as in `.gitignore`.
    pub exclude: &'a [String],
    /// The rules to apply.
    pub rules: &'a [Rule],
}

/// What a check found.
pub struct Outcome {
    /// The mistakes, by file and line.
    pub findings: Vec<Finding>,
    /// The places where `AMDGPU_TARGETS` stays, by reason.
    pub left: Vec<Left>,
    /// Files that could not be read.
    pub problems: Vec<Remark>,
    /// Files that were checked only in part.
    pub notes: Vec<Remark>,
    tree: Tree,
    sources: Vec<Source>,
}

/// Checks the paths of a request. It fails only if one of them, or a pattern, is wrong.
pub fn check(catalog: &Catalog, request: Request) -> Result<Outcome, Remark> {
    let tree = Tree::new(request.base, request.paths, request.exclude)?;
    let vocabulary = Vocabulary::new(catalog);
    let stems = ignored::STEMS.into_iter().chain(["gfx", "gpu_targets"]);
    let keywords = vocabulary.keywords(&stems.chain(compiler::keywords()).collect::<Vec<_>>());
    let Walked {
        kept,
        mut problems,
        mut notes,
    } = tree.walk(
        |language, bytes| language == Language::CMake || keywords.is_match(bytes),
        |source| {
            let review = keywords
                .is_match(source.text.as_bytes())
                .then(|| review(&vocabulary, source));
            let has_news = review
                .as_ref()
                .is_some_and(|review| !review.findings.is_empty() || review.note.is_some());
            (has_news || source.language == Language::CMake || names_a_list(source))
                .then_some(review)
        },
    );
    let (sources, reviews): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
    let (mut findings, mut left) = across_files(&sources);
    for (source, review) in sources.iter().zip(reviews) {
        if let Some(review) = review.filter(|_| source.standing == Standing::Selected) {
            findings.extend(review.findings);
            notes.extend(review.note);
        }
    }

    sift(&mut findings, &sources, request.rules, &mut notes);
    for remarks in [&mut problems, &mut notes] {
        remarks.sort();
        remarks.dedup();
    }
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

/// Keeps the findings that are asked for, and not silenced or excused, each once and in order.
fn sift(findings: &mut Vec<Finding>, sources: &[Source], rules: &[Rule], notes: &mut Vec<Remark>) {
    let mut silences = HashMap::new();
    for source in sources
        .iter()
        .filter(|source| source.standing == Standing::Selected)
    {
        let own = Silences::of(source);
        notes.extend(
            own.faults
                .iter()
                .map(|fault| Remark::new(&source.name, fault)),
        );
        silences.insert(&source.name, own);
    }
    let split = LazyCell::new(|| values::split_by_project(sources));
    findings.retain(|finding| {
        let option = first_word(&finding.excerpt[finding.highlight.clone()]);
        let is_excused =
            finding.rule == Rule::WrongSeparator && !option.is_empty() && split.contains(option);
        let is_heard = |silences: &Silences| !silences.cover(finding.rule, finding.line);
        rules.contains(&finding.rule)
            && !is_excused
            && silences.get(&finding.path).is_some_and(is_heard)
    });
    // Half of a rename would do harm.
    let is_whole = rules.contains(&Rule::DeprecatedName) && rules.contains(&Rule::HalfRenamed);
    for finding in findings.iter_mut() {
        if finding.rule.is_rename() && !is_whole {
            (finding.edits, finding.fixable) = (Vec::new(), false);
        }
    }
    let place = |it: &Finding| (it.path.clone(), it.line, it.column, it.rule);
    findings.sort_by_cached_key(place);
    findings.dedup_by_key(|finding| place(finding));
}

impl Outcome {
    /// What the findings' edits make of each file. Nothing is written.
    pub fn changes(&self) -> Result<Vec<Change>, Remark> {
        let mut edits = BTreeMap::<_, Vec<_>>::new();
        for edit in self.findings.iter().flat_map(|finding| &finding.edits) {
            edits.entry(&edit.path).or_default().push(edit);
        }
        let change = |source: &Source| {
            Some(Change::new(
                source,
                self.tree.patch_name(&source.path),
                edits.remove(&source.path)?,
            ))
        };
        self.sources.iter().filter_map(change).collect()
    }
}

/// What one file shows by itself.
#[derive(Default)]
struct Review {
    findings: Vec<Finding>,
    note: Option<Remark>,
}

fn review(vocabulary: &Vocabulary, source: &Source) -> Review {
    // Unit tests feed wrong values on purpose.
    let is_unit_test = source.language == Language::Python
        && has_any(
            &format!("/{}", source.file_name()),
            &["/test_", "_test.py", "_tests.py"],
        );
    if source.standing != Standing::Selected || is_unit_test {
        return Review::default();
    }
    let parsed = (source.language == Language::CMake).then(|| cmake::parse(&source.text));
    let calls = parsed.as_ref().and_then(|parsed| parsed.as_deref().ok());
    let mut findings = values::check(vocabulary, source, calls);
    findings.extend(compiler::check(source, calls));
    findings.retain(|finding| !source.is_log(finding.line));
    if !matches!(source.language, Language::CMake | Language::Document) {
        findings.extend(rename::twins::check(&[source]));
    }
    let note = match parsed {
        _ if source.text.contains('\r') && !source.text.contains('\n') => {
            Some("read as one line, since its lines end in CR alone".to_owned())
        }
        Some(Err(error)) => Some(format!(
            "checked as text only, since it does not parse ({error})"
        )),
        _ => None,
    };
    Review {
        findings,
        note: note.map(|note| Remark::new(&source.name, note)),
    }
}

fn names_a_list(source: &Source) -> bool {
    ignored::STEMS.iter().any(|stem| source.text.contains(stem))
}

/// The rules that need whole projects.
fn across_files(sources: &[Source]) -> (Vec<Finding>, Vec<Left>) {
    if !sources
        .iter()
        .any(|source| names_a_list(source) || source.text.contains("--offload-arch"))
    {
        return Default::default();
    }
    let scripts = flow::Scripts::parse(sources);
    let projects = flow::projects(&scripts);
    let callees = Callees::new(&projects, sources);
    let (mut findings, left) = rename::check(sources, &projects, &callees);
    findings.extend(ignored::check(sources, &projects, &callees));
    for project in &projects {
        findings.extend(flow::settings::check(project));
        findings.extend(rename::twins::check(&project.files()));
    }
    (findings, left)
}
