//! The rules on lists of targets, which need no more than the file that holds them.

mod list;
mod names;
pub(crate) mod native;
mod separators;
mod site;

use std::ops::Range;

use hiparch_targets::Catalog;
use hiparch_targets::dialect::{self, KnownOption, Via};
use regex::bytes::Regex;

use super::{Finding, Rule};
use crate::cmake::Call;
use crate::source::{Language, Source, first_word};
use list::List;
use names::Purpose;
use site::Site;

/// The first code object version that has generic targets.
const GENERIC_SINCE: u32 = 6;

/// The targets and options that the catalog knows.
pub(crate) struct Vocabulary<'a> {
    catalog: &'a Catalog,
    options: Vec<KnownOption<'a>>,
    /// Finds the options' names.
    names: Regex,
}

impl<'a> Vocabulary<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let options = dialect::options(catalog.dialects());
        let names = any_of(options.iter().map(|option| option.name));
        Self {
            catalog,
            options,
            names,
        }
    }

    /// Finds the options' names and further words, with which a file may have something to check.
    pub fn keywords(&self, more: &[&'a str]) -> Regex {
        let words: Vec<_> = self
            .options
            .iter()
            .map(|option| option.name)
            .chain(more.iter().copied())
            .collect();
        any_of(
            words
                .iter()
                .copied()
                .filter(|word| !more.iter().any(|part| word != part && word.contains(part))),
        )
    }

    fn cmake(&self, name: &str) -> Option<&KnownOption<'a>> {
        self.options
            .iter()
            .find(|option| option.name == name && option.via == Via::Cmake)
    }

    fn other(&self, name: &str) -> Option<&KnownOption<'a>> {
        self.options
            .iter()
            .find(|option| option.name == name && option.via != Via::Cmake)
    }

    /// The option that a CMake assignment to `name` sets.
    fn assigned(&self, name: &str) -> Option<&KnownOption<'a>> {
        match name.strip_prefix("ENV{") {
            Some(variable) => self
                .other(first_word(variable))
                .filter(|option| self.cmake(option.name).is_none()),
            None => self.cmake(name),
        }
    }

    /// How much is asked of an option's items: less if a consumer has names of its own.
    fn purpose(&self, option: &KnownOption) -> Purpose {
        let mut rows = self
            .catalog
            .dialects()
            .iter()
            .filter(|row| option.consumers.contains(&&*row.consumer));
        let translates =
            |row: &dialect::Dialect| row.accepts.registry || !row.accepts.names.is_empty();
        if rows.all(translates) {
            Purpose::Build
        } else {
            Purpose::Compiler
        }
    }
}

/// Finds any of the words, the longest where several start at one place.
fn any_of<'a>(words: impl Iterator<Item = &'a str>) -> Regex {
    let mut words: Vec<_> = words.map(regex::escape).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    Regex::new(&words.join("|")).expect("escaped words are a valid pattern")
}

/// Checks every list of a file. `calls` are the file's if it is CMake code that parses.
pub(crate) fn check(
    vocabulary: &Vocabulary,
    source: &Source,
    calls: Option<&[Call]>,
) -> Vec<Finding> {
    let mut sites = site::sites(vocabulary, source);
    let mut others = Vec::new();
    if let Some(calls) = calls {
        sites.retain(|site| crate::cmake::argument_at(calls, site.name.start).is_some());
        for (name, place, list) in calls
            .iter()
            .filter_map(|call| site::assigned_list(source, call))
        {
            match vocabulary.assigned(name) {
                Some(option) => sites.push(Site {
                    option,
                    name: place,
                    list,
                    is_word: false,
                }),
                None => others.push((name, list)),
            }
        }
    } else if source.language != Language::Document {
        let is_taken = |run: &List| {
            let next = sites.partition_point(|site| site.list.span.end <= run.span.start);
            sites
                .get(next)
                .is_some_and(|site| site.list.span.start < run.span.end)
        };
        others.extend(
            list::runs(source)
                .into_iter()
                .filter(|(_, run)| !is_taken(run)),
        );
    }

    let mut findings = Vec::new();
    for site in &sites {
        findings.extend(separators::check(source, site, calls.unwrap_or_default()));
        findings.extend(native::check(source, site));
    }
    for command in sites.chunk_by(|a, b| are_flags_of_one_command(source, a, b)) {
        let items: Vec<_> = command
            .iter()
            .flat_map(|site| site.list.literals(&source.text))
            .collect();
        findings.extend(names::check(
            vocabulary.catalog,
            source,
            &items,
            vocabulary.purpose(command[0].option),
        ));
        findings.extend(generic_with_old_format(vocabulary.catalog, source, &items));
    }
    for (name, list) in &others {
        let items: Vec<_> = list
            .literals(&source.text)
            .filter(|(word, _)| list::looks_like_target(word))
            .collect();
        findings.extend(names::check(
            vocabulary.catalog,
            source,
            &items,
            purpose_of_variable(source, name),
        ));
    }
    findings
}

/// Data files and programs keep tables of targets for many ends, so there a name proves little.
fn purpose_of_variable(source: &Source, name: &str) -> Purpose {
    let is_data = matches!(
        source.language,
        Language::Yaml | Language::Json | Language::Python | Language::Script
    );
    let is_setting = name.contains("GPU_TARGETS") || name.to_lowercase().contains("default");
    if is_data && !is_setting {
        Purpose::Unknown
    } else {
        Purpose::of(name)
    }
}

fn are_flags_of_one_command(source: &Source, first: &Site, second: &Site) -> bool {
    let Some(gap) = source.text.get(first.list.span.end..second.name.start) else {
        return false;
    };
    let is_one_line = || {
        !gap.replace("\\\r\n", "")
            .replace("\\\n", "")
            .contains(['\n', '&', '|', ';', '`', ')'])
    };
    let is_one_list = || {
        source.language == Language::CMake
            && gap.trim_matches(['"', ' ', '\t', '\r', '\n']).is_empty()
    };
    first.option.via == Via::Repeated
        && second.option.via == Via::Repeated
        && (is_one_line() || is_one_list())
}

/// A generic target in a command that pins a code object version from before there were any.
fn generic_with_old_format(
    catalog: &Catalog,
    source: &Source,
    items: &[(&str, Range<usize>)],
) -> Option<Finding> {
    let is_generic = |word: &str| {
        catalog
            .processor(word.split(':').next()?)
            .map(|processor| processor.is_generic())
    };
    let (word, span) = items
        .iter()
        .find(|(word, _)| is_generic(word) == Some(true))?;
    let (_, pinned) =
        source.text[source.statement(span.start)].rsplit_once("-mcode-object-version=")?;
    let version = first_word(pinned)
        .parse()
        .ok()
        .filter(|&version: &u32| version < GENERIC_SINCE)?;
    let message = format!("{word} cannot be built with code object version {version}");
    let help = format!("use -mcode-object-version={GENERIC_SINCE}");
    Some(Finding::new(Rule::ClashingTargets, source, span.clone(), message).help(help))
}
