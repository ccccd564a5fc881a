//! Unknown, retired and clashing targets, and illegal features.

use std::ops::Range;

use hiparch_targets::{Catalog, NameError, Suggestions, TargetId, TargetIdError, check_clashes};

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
        match catalog.target(word) {
            Ok(_) if word.contains(char::is_uppercase) && looks_like_target(word) => {
                if purpose == Purpose::Compiler {
                    let lower = word.to_lowercase();
                    let finding = finding(
                        Rule::UnknownTarget,
                        format!("the compiler does not know `{word}` in this letter case"),
                    );
                    findings.push(finding.help(format!("write {lower}")).fix([Edit::replace(
                        source,
                        span.clone(),
                        &lower,
                    )]));
                }
            }
            Ok(target) => targets.push((target, span)),
            Err(error) => match feature_fault(catalog, word, &error, purpose) {
                Some(message) => findings.push(finding(Rule::IllegalFeature, message)),
                None => unknown.extend(
                    name_fault(catalog, source, word, purpose)
                        .map(|(message, help)| finding(Rule::UnknownTarget, message).help(help)),
                ),
            },
        }
    }
    // Among names of no known use, only the odd one out is a slip.
    if purpose > Purpose::Unknown || targets.len() >= unknown.len() {
        findings.append(&mut unknown);
    }
    if purpose >= Purpose::Build {
        findings.extend(retired(catalog, source, &targets));
        findings.extend(clash(source, &targets));
    }
    findings
}

/// What is wrong with the features of a known processor.
fn feature_fault(
    catalog: &Catalog,
    word: &str,
    error: &NameError,
    purpose: Purpose,
) -> Option<String> {
    let (processor, features) = word.split_at(word.find([':', '+']).or(word.find("-xnack"))?);
    catalog.processor(processor)?;
    // File and job names spell features in their own ways.
    if purpose < Purpose::Compiler
        && !(features.starts_with(':') && has_any(features, &["nack", "ecc"]))
    {
        return None;
    }
    Some(match error {
        NameError::Feature(..)
        | NameError::Syntax(TargetIdError::Feature { .. } | TargetIdError::Repeated(..))
            if features.starts_with(':') =>
        {
            error.to_string()
        }
        _ => format!("`{word}` is no target ID; write a feature as in {processor}:xnack+"),
    })
}

/// Why a word is no target and what to write, unless it may be a keyword, prefix or placeholder.
fn name_fault(
    catalog: &Catalog,
    source: &Source,
    word: &str,
    purpose: Purpose,
) -> Option<(String, String)> {
    let name = word.split(':').next().unwrap_or(word);
    let known = || catalog.processors().iter().map(|processor| &processor.name);
    let is_placeholder = looks_like_target(name)
        && name[3..].contains(['x', 'X', 'n', 'N', '_'])
        && !name.contains("gen");
    let members = catalog.expand(name).unwrap_or_default();
    if purpose == Purpose::Compiler
        && name.contains(|c: char| c.is_ascii_digit())
        && !members.is_empty()
    {
        let is_example =
            source.language == Language::Document && is_placeholder && !name.contains('-');
        let message = format!("`{name}` is a family or product, which the compiler does not know");
        return (!is_example).then(|| {
            (
                message,
                format!("write {}", hiparch_targets::join(&members, ", ")),
            )
        });
    }
    let is_bare_number =
        purpose == Purpose::Compiler && catalog.processor(&format!("gfx{name}")).is_some();
    let is_prefix = known().any(|known| known.starts_with(name));
    let is_label = name.contains('-') && !name.contains("gen")
        || name.contains(char::is_uppercase) && name.starts_with("GFX")
        || name.ends_with("000");
    let is_excused = is_placeholder || purpose < Purpose::Compiler && (is_prefix || is_label);
    if !is_bare_number && (!looks_like_target(name) || is_excused) {
        return None;
    }
    let wanted = if is_bare_number {
        format!("gfx{name}")
    } else {
        name.to_owned()
    };
    let help = match Suggestions::new(&wanted, known()).0.as_slice() {
        [] => "`hiparch list targets` shows the names".to_owned(),
        [first, ..] if is_bare_number => format!("write {first}"),
        near => format!("did you mean {}?", near.join(" or ")),
    };
    Some((format!("`{name}` is no AMD GPU processor"), help))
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
