//! The rules on lists of targets, which need no more than the file that holds them.

mod list;
mod names;
pub(crate) mod native;
mod separators;
mod site;

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use hiparch_targets::Catalog;
use hiparch_targets::dialect::{self, KnownOption, Via};

use super::flow::assignment::Assignment;
use super::{Finding, Rule};
use crate::cmake::{Call, argument_at};
use crate::language::Language;
use crate::source::Source;
use crate::word::{first_word, has_any, is_word};
use list::List;
use names::Purpose;
use site::Site;

/// Flags that no dialect writes, but that also take a processor.
const PROCESSOR_FLAGS: [&str; 4] = [
    "-march=",
    "-mcpu=",
    "--cuda-gpu-arch=",
    "--no-offload-arch=",
];
/// The first code object version that has generic targets.
const GENERIC_SINCE: u32 = 6;

/// The targets and options that the catalog knows.
pub(crate) struct Vocabulary<'a> {
    catalog: &'a Catalog,
    options: Vec<KnownOption<'a>>,
    /// Finds the options' names.
    names: AhoCorasick,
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
    pub fn keywords(&self, more: &[&'a str]) -> AhoCorasick {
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
    fn purpose(&self, source: &Source, option: &KnownOption) -> Purpose {
        // In a recipe, a spec such as `amdgpu_target=...` is a condition.
        if source.language == Language::Python
            && option.via == Via::Word
            && !option.name.starts_with('-')
        {
            return Purpose::Unknown;
        }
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
fn any_of<'a>(words: impl Iterator<Item = &'a str>) -> AhoCorasick {
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(words);
    searcher.expect("a few short words fit any automaton")
}

/// Checks every list of a file. `calls` are the file's if it is CMake code that parses.
pub(crate) fn check(
    vocabulary: &Vocabulary,
    source: &Source,
    calls: Option<&[Call]>,
) -> Vec<Finding> {
    let is_code = |at| calls.is_none_or(|calls| argument_at(calls, at).is_some());
    let mut sites = site::sites(vocabulary, source);
    sites.retain(|site| is_code(site.name.start));
    let (mut others, mut findings) = (Vec::new(), Vec::new());
    for (name, run) in list::runs(source) {
        let next = sites.get(sites.partition_point(|site| site.list.span.end <= run.span.start));
        let is_site = next.is_some_and(|site| site.list.span.start < run.span.end);
        if !is_site && is_code(run.span.start) {
            findings.extend(separators::assignment(source, name, &run));
            others.extend(
                purpose_of_run(source, name, &run, calls.is_some()).map(|purpose| (purpose, run)),
            );
        }
    }
    if let Some(calls) = calls {
        let writes = calls.iter().filter_map(Assignment::of);
        let feeding = writes.filter(|write| vocabulary.cmake(write.name.text).is_some());
        let feeders: HashSet<_> = feeding.flat_map(|write| write.inputs()).collect();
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
                None if feeders.contains(name) => others.push((Purpose::Build, list)),
                None => others.push((Purpose::of(name), list)),
            }
        }
    }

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
            vocabulary.purpose(source, command[0].option),
        ));
        findings.extend(generic_with_old_format(vocabulary.catalog, source, &items));
    }
    for (purpose, list) in &others {
        let items: Vec<_> = list
            .literals(&source.text)
            .filter(|(word, _)| list::looks_like_target(word))
            .collect();
        findings.extend(names::check(vocabulary.catalog, source, &items, *purpose));
    }
    findings
}

/// What a run of names is for. `None` if it is prose, or is judged as a CMake assignment.
fn purpose_of_run(source: &Source, name: &str, run: &List, is_cmake: bool) -> Option<Purpose> {
    if PROCESSOR_FLAGS
        .iter()
        .any(|flag| source.text[..run.span.start].ends_with(flag))
    {
        return Some(Purpose::Compiler);
    }
    match source.language {
        _ if is_cmake => None,
        Language::Document => None,
        // Data and programs keep tables and job matrices of targets, so a name proves little.
        Language::Yaml | Language::Json | Language::Python | Language::Script => {
            let is_one_string = !source.text[run.span.clone()].contains(['"', '\'', '\n']);
            let is_setting =
                is_one_string && (name.contains("GPU_TARGETS") || has_any(name, &["default"]));
            Some(Purpose::of(name).min(if is_setting {
                Purpose::Build
            } else {
                Purpose::Named
            }))
        }
        _ => Some(Purpose::of(name)),
    }
}

/// The options whose value some CMake code splits itself, and so takes with other separators.
pub(crate) fn split_by_project(sources: &[Source]) -> HashSet<&str> {
    let scripts = sources
        .iter()
        .filter(|source| source.language == Language::CMake);
    let lines = scripts.flat_map(|source| source.text.lines());
    let splits = |line: &&str| line.contains("\" \";\"") || line.contains("separate_arguments");
    lines
        .filter(splits)
        .flat_map(|line| line.split(|c| !is_word(c)))
        .collect()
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
