//! Unknown, retired and clashing targets, and illegal features.

use std::ops::Range;

use hiparch_targets::{Catalog, NameError, Suggestions, TargetId, check_clashes};

use super::list::looks_like_target;
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::{Finding, Rule};
use crate::source::Source;
use crate::word::has_any;

/// What a list is known to be for. Each asks more of its items than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// It may hold prefixes or patterns, or name targets only to test for them.
    Unknown,
    /// It is named like targets, of whatever use.
    Named,
    /// It is named like targets to build, and its project may translate them.
    Build,
    /// It goes to the compiler as it is.
    Compiler,
}

impl Purpose {
    /// The purpose that a variable's name suggests.
    pub fn of(name: &str) -> Self {
        let has = |parts: &str| has_any(name, &parts.split(' ').collect::<Vec<_>>());
        let is_test = has("support allow accept valid known exclu skip disab remov all_ avail");
        match (
            has("target arch gpu gfx"),
            has("default gpu rocm hip build offload"),
        ) {
            (true, true) if !is_test => Self::Build,
            (true, _) => Self::Named,
            (false, _) => Self::Unknown,
        }
    }
}

/// Checks the items of one list.
pub(super) fn check(
    catalog: &Catalog,
    source: &Source,
    items: &[(&str, Range<usize>)],
    purpose: Purpose,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut targets: Vec<(TargetId, &Range<usize>)> = Vec::new();
    let mut unknown = Vec::new();
    for (word, span) in items {
        let finding = |rule, message: String| Finding::new(rule, source, span.clone(), message);
        let processor = &word[..word
            .find([':', '+'])
            .or(word.find("-xnack"))
            .unwrap_or(word.len())];
        if catalog.processor(processor).is_none() {
            unknown.extend(
                is_wrong_name(catalog, source, processor, purpose).then_some((processor, span)),
            );
            continue;
        }
        match catalog.target(word) {
            Ok(target) if !word.contains(char::is_uppercase) => targets.push((target, span)),
            Ok(_) if purpose == Purpose::Compiler && looks_like_target(word) => {
                let lower = word.to_lowercase();
                let finding = finding(
                    Rule::UnknownTarget,
                    format!("the compiler knows `{word}` only in lower case"),
                );
                let edit = Edit::replace(source, span.clone(), &lower);
                findings.push(finding.help(format!("write {lower}")).fix([edit]));
            }
            Ok(_) => {}
            Err(error) => {
                let fault = feature_fault(word, processor, &error, purpose);
                findings.extend(fault.map(|message| finding(Rule::IllegalFeature, message)));
            }
        }
    }
    // Among names of no known use, only the odd one out is a slip.
    if purpose > Purpose::Unknown || targets.len() >= unknown.len() {
        findings.extend(
            unknown
                .iter()
                .map(|(name, span)| wrong_name(catalog, source, name, span)),
        );
    }
    if purpose >= Purpose::Build {
        findings.extend(retired(catalog, source, &targets));
        findings.extend(clash(source, &targets));
    }
    findings
}

/// What is wrong with the features of a known processor.
fn feature_fault(
    word: &str,
    processor: &str,
    error: &NameError,
    purpose: Purpose,
) -> Option<String> {
    let features = &word[processor.len()..];
    match features.starts_with(':') {
        true if purpose == Purpose::Compiler || has_any(features, &["nack", "ecc"]) => {
            Some(error.to_string())
        }
        false if purpose == Purpose::Compiler => Some(format!(
            "`{word}` is no target ID; write a feature as in {processor}:xnack+"
        )),
        // File and job names spell features in their own ways.
        _ => None,
    }
}

/// Whether a word that is no processor is a slip, and not a keyword, prefix or placeholder.
fn is_wrong_name(catalog: &Catalog, source: &Source, name: &str, purpose: Purpose) -> bool {
    let has_suffix = name.contains('-') && !name.contains("gen");
    let is_placeholder = || name[3..].contains(['x', 'X', 'n', 'N', '_']) && !name.contains("gen");
    if purpose < Purpose::Compiler {
        let is_prefix = || {
            catalog
                .processors()
                .iter()
                .any(|known| known.name.starts_with(name))
        };
        let is_label = has_suffix || name.starts_with('G') || name.ends_with("000");
        return looks_like_target(name) && !is_label && !is_placeholder() && !is_prefix();
    }
    if looks_like_target(name) {
        return has_suffix || !(is_placeholder() && source.language == Language::Document);
    }
    // Other words are NVIDIA's names or a project's own, unless the catalog knows better.
    let is_nvidia = name.starts_with("sm_") || name.starts_with("compute_");
    name.contains(|c: char| c.is_ascii_digit()) && !is_nvidia && !meant(catalog, name).is_empty()
}

/// The processors of a family, of a product, or of a name that lacks its `gfx`.
fn meant(catalog: &Catalog, name: &str) -> Vec<TargetId> {
    match catalog.processor(&format!("gfx{name}")) {
        Some(processor) => vec![TargetId::bare(&processor.name)],
        None if name.starts_with(|c: char| c.is_ascii_digit()) => Vec::new(),
        None => catalog.expand(name).unwrap_or_default(),
    }
}

fn wrong_name(catalog: &Catalog, source: &Source, name: &str, span: &Range<usize>) -> Finding {
    let known = catalog.processors().iter().map(|processor| &processor.name);
    let help = match &meant(catalog, name)[..] {
        [] => match &Suggestions::new(name, known).0[..] {
            [] => "`hiparch list targets` shows the names".to_owned(),
            near => format!("did you mean {}?", near.join(" or ")),
        },
        targets => format!("write {}", hiparch_targets::join(targets, ", ")),
    };
    Finding::new(
        Rule::UnknownTarget,
        source,
        span.clone(),
        format!("`{name}` is no AMD GPU processor"),
    )
    .help(help)
}

/// One finding for all the retired targets of a list.
fn retired(
    catalog: &Catalog,
    source: &Source,
    targets: &[(TargetId, &Range<usize>)],
) -> Option<Finding> {
    let last_release = |target: &TargetId| catalog.processor(&target.processor)?.llvm_last;
    let retired: Vec<_> = targets
        .iter()
        .filter_map(|(target, span)| Some((target, *span, last_release(target)?)))
        .collect();
    let (_, span, release) = retired.first()?;
    let mut names: Vec<_> = retired
        .iter()
        .map(|(target, ..)| &*target.processor)
        .collect();
    names.dedup();
    let message = format!(
        "compilers after LLVM {release} do not know {}",
        names.join(" and ")
    );
    Some(
        Finding::new(Rule::RetiredTarget, source, (*span).clone(), message)
            .help("remove what is retired"),
    )
}

fn clash(source: &Source, targets: &[(TargetId, &Range<usize>)]) -> Option<Finding> {
    let ids: Vec<_> = targets.iter().map(|(target, _)| target.clone()).collect();
    let clash = check_clashes(&ids).err()?;
    let (_, span) = targets.iter().find(|(target, _)| *target == clash.second)?;
    Some(Finding::new(
        Rule::ClashingTargets,
        source,
        (*span).clone(),
        clash.to_string(),
    ))
}
