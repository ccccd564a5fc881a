//! Lists that are joined or quoted wrongly for their consumer.

use std::ops::Range;

use hiparch_targets::dialect::Via;

use super::list::{List, definition, looks_like_target};
use super::site::Site;
use crate::cmake::{Call, Kind};
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::flow::LISTS;
use crate::lint::flow::assignment::{Assignment, Mode};
use crate::lint::{Finding, Rule};
use crate::source::Source;
use crate::word::{first_word, has_any, has_word};

/// Checks one site. `calls` are those of its file, if that is CMake code.
pub(super) fn check(source: &Source, site: &Site, calls: &[Call]) -> Option<Finding> {
    if site.option.via == Via::Repeated && !site.is_word {
        let message = format!("{} takes its value only after `=`", site.option.name);
        let finding = Finding::new(Rule::WrongSeparator, source, site.name.clone(), message);
        return Some(finding.fix([Edit::replace(
            source,
            site.name.end..site.list.span.start,
            "=",
        )]));
    }
    written(source, site).or_else(|| match source.language {
        Language::CMake => in_cmake(source, site, calls),
        Language::Python => in_python(source, site),
        Language::Document => None,
        _ => through_variable(source, site),
    })
}

/// Checks the list that a script gave to the variable which a site expands.
fn through_variable(source: &Source, site: &Site) -> Option<Finding> {
    let at = definition(source, site.list.variable(&source.text)?, site.name.start)?;
    // The shell joins an array with spaces, unless IFS says otherwise.
    let is_array =
        source.text[at..].starts_with('(') && !source.text[at..site.name.start].contains("IFS");
    let list = List::value(source, at + usize::from(is_array));
    if !holds_targets(source, &list) {
        return None;
    }
    if let Some(separator) = refused(source, site, &list).next() {
        return Some(wrong(source, site, &source.text[separator.clone()]));
    }
    // Make pastes the value into the command before a shell reads it.
    let is_cut = source.language == Language::Make
        && !list.is_quoted
        && list
            .separators
            .iter()
            .any(|gap| &source.text[gap.clone()] == ";")
        && is_bare(source, site)
        && site.is_word
        && is_run_by_shell(source, site);
    is_cut.then(|| cut(source, site.option.name, &site.list).fix(quotes(source, &site.list)))
}

/// Checks a run of names that a shell script gives to a variable of its own.
pub(super) fn assignment(source: &Source, name: &str, run: &List) -> Option<Finding> {
    let (before, list) = (
        source.before(run.span.start),
        &source.text[run.span.clone()],
    );
    let command = before.strip_suffix('=')?.strip_suffix(name)?.trim();
    let is_cut = source.language == Language::Shell
        && !is_environment_file(source)
        && matches!(command, "" | "export" | "local" | "readonly")
        && list.contains(';')
        && !list.contains(['\\', '"', '\'', '\n']);
    is_cut.then(|| cut(source, name, run).fix(quotes(source, run)))
}

/// Docker and systemd read these files without a shell.
fn is_environment_file(source: &Source) -> bool {
    source.name.ends_with(".env")
}

fn is_bare(source: &Source, site: &Site) -> bool {
    !site.list.is_quoted && source.quote_at(site.name.start).is_none()
}

fn quotes(source: &Source, list: &List) -> [Edit; 2] {
    [list.span.start, list.span.end].map(|at| Edit::insert(source, at, "\""))
}

fn cut(source: &Source, name: &str, list: &List) -> Finding {
    let message = format!("the shell cuts this list, so {name} gets only its first target");
    Finding::new(Rule::UnquotedList, source, list.span.clone(), message).help("put it in quotes")
}

fn holds_targets(source: &Source, list: &List) -> bool {
    list.items
        .iter()
        .any(|item| looks_like_target(&source.text[item.clone()]))
}

fn accepts(site: &Site, separator: &str) -> bool {
    let separator = separator.replace("$<SEMICOLON>", ";").replace('\\', "");
    let is_known = |part: char| {
        site.option
            .separators
            .iter()
            .any(|known| known.contains(part))
    };
    separator.replace('\t', " ").chars().all(is_known)
}

fn refused<'a>(
    source: &'a Source,
    site: &'a Site,
    list: &'a List,
) -> impl Iterator<Item = &'a Range<usize>> {
    list.separators
        .iter()
        .filter(|&span| !accepts(site, &source.text[span.clone()]))
}

fn wrong(source: &Source, site: &Site, separator: &str) -> Finding {
    let message = format!(
        "{} is not split at {separator:?}, so this list is one item",
        site.option.name
    );
    let help = match site.option.separators.first() {
        Some(usual) if separator == "," => {
            format!("join with {usual:?}; commas work only until something but clang reads them")
        }
        Some(usual) => format!("join the targets with {usual:?}"),
        None => "give the option once for each target".to_owned(),
    };
    Finding::new(
        Rule::WrongSeparator,
        source,
        site.name.start..site.list.span.end,
        message,
    )
    .help(help)
}

/// Checks the separators and quotes of a list that is written out.
fn written(source: &Source, site: &Site) -> Option<Finding> {
    let list = &site.list;
    let gaps = || {
        list.separators
            .iter()
            .map(|span| &source.text[span.clone()])
    };
    let is_bare = is_bare(source, site);
    let in_shell = site.is_word && is_run_by_shell(source, site);
    // In a sentence, the names after a space are alternatives.
    if !holds_targets(source, list)
        || source.language == Language::Document && is_bare && gaps().any(|gap| gap.contains(' '))
    {
        return None;
    }
    // Inside a string of another language, a new quote would need escaping.
    let can_quote = !matches!(
        source.language,
        Language::Script | Language::Python | Language::Json
    );
    if let Some(first) = refused(source, site, list).next() {
        let finding = wrong(source, site, &source.text[first.clone()]);
        let Some(usual) = site.option.separators.first() else {
            return Some(finding);
        };
        let joins =
            refused(source, site, list).map(|span| Edit::replace(source, span.clone(), usual));
        let is_literal = list.literals(&source.text).count() == list.items.len();
        return Some(match () {
            _ if !is_literal => finding,
            _ if *usual == ","
                || list.is_quoted
                || !site.is_word && source.language == Language::CMake =>
            {
                finding.fix(joins)
            }
            _ if is_bare && in_shell && can_quote => finding.fix(joins.chain(quotes(source, list))),
            _ => finding,
        });
    }
    let breaks = |gap: &str| gap.contains(' ') || gap.contains(';') && !gap.contains('\\');
    (is_bare && in_shell && gaps().any(breaks)).then(|| {
        let finding = cut(source, site.option.name, list);
        if can_quote {
            finding.fix(quotes(source, list))
        } else {
            finding
        }
    })
}

/// Whether a POSIX shell or PowerShell reads the word.
fn is_run_by_shell(source: &Source, site: &Site) -> bool {
    let statement = &source.text[source.statement(site.name.start)];
    let line = source.before(site.name.start).trim_start();
    let is_option = site.option.via == Via::Cmake || site.option.name.starts_with('-');
    let is_command = has_any(
        statement,
        &[
            "cmake ", "export ", "python", "pip ", "hipcc ", "clang++ ", "make ",
        ],
    );
    match source.language {
        Language::Shell | Language::PowerShell => !is_environment_file(source),
        Language::Make => is_option || statement.starts_with('\t'),
        Language::Spec => is_option || line.starts_with("export "),
        Language::Docker => !["ENV ", "ARG ", "LABEL "]
            .iter()
            .any(|verb| statement.trim_start().starts_with(verb)),
        Language::Yaml | Language::Document | Language::Script => {
            is_command && !line.starts_with("set ") && !line.starts_with("- -")
        }
        _ => false,
    }
}

/// A CMake list that lands in one flag, or that a command's argument cannot carry.
fn in_cmake(source: &Source, site: &Site, calls: &[Call]) -> Option<Finding> {
    let index = calls.partition_point(|call| call.span.end <= site.name.start);
    let is_property = |call: &Call| call.name == "set_target_properties";
    let call = calls
        .get(index)
        .filter(|call| site.is_word && call.name != "message" || is_property(call))?;
    let is_list = match site.list.variable(&source.text) {
        Some(name) => is_cmake_list(name, &calls[..index]),
        None => site
            .list
            .separators
            .iter()
            .any(|gap| &source.text[gap.clone()] == ";"),
    };
    if !is_list {
        return None;
    }
    if !accepts(site, ";") {
        return Some(wrong(source, site, ";"));
    }
    let position = call
        .arguments
        .partition_point(|argument| argument.span.end <= site.name.start);
    let section = call
        .words()
        .take(position)
        .rfind(|word| word.ends_with("_ARGS") || word.ends_with("COMMAND"));
    let is_split = match &*call.name {
        "externalproject_add" => !section?.contains("CACHE"),
        "set_target_properties" => !site.is_word && !site.list.is_quoted,
        "execute_process" | "add_test" | "add_custom_command" | "add_custom_target" => {
            call.arguments.get(position)?.kind == Kind::Unquoted
        }
        _ => false,
    };
    let message = format!(
        "CMake splits this argument, so {} gets only its first target",
        site.option.name
    );
    let help = match &*call.name {
        "externalproject_add" => "pass it under CMAKE_CACHE_ARGS, or use LIST_SEPARATOR",
        _ => "put the whole argument in quotes",
    };
    is_split.then(|| {
        Finding::new(
            Rule::UnquotedList,
            source,
            site.name.start..site.list.span.end,
            message,
        )
        .help(help)
    })
}

/// Whether a variable can hold several targets, to judge by the calls just before its use.
fn is_cmake_list(name: &str, earlier: &[Call]) -> bool {
    let mut writes = earlier.iter().rev().take(500).filter_map(Assignment::of);
    match writes.find(|write| write.name.text == name) {
        Some(write) if write.mode == Mode::Computed => false,
        Some(write) if !LISTS.contains(&name) => {
            let items = write.values.iter().flat_map(|value| value.text.split(';'));
            items.filter(|item| looks_like_target(item)).count() > 1
                || LISTS.iter().any(|list| write.reads(list))
        }
        _ => LISTS.contains(&name),
    }
}

/// A Python sequence that is joined with the wrong text, or not at all.
fn in_python(source: &Source, site: &Site) -> Option<Finding> {
    let (at, value) = (site.list.span.start, &source.text[site.list.span.clone()]);
    let rest = source.after(at);
    let after_string = rest.trim_start_matches(['"', '\'', '\\', ' ']);
    let is_first = !source.before(at).contains(['{', '%']);
    let mut expression = match value {
        _ if !site.is_word => source.after(at - usize::from(site.list.is_quoted)),
        "" => after_string.strip_prefix('+')?,
        "{}" | "{0}" if is_first => rest.split_once(".format(")?.1,
        "%s" if is_first => rest.split_once(" % ")?.1,
        _ => rest.strip_prefix('{')?,
    }
    .trim_start();
    let name = first_word(expression);
    if !name.is_empty() && !expression[name.len()..].starts_with(['.', '[', '(']) {
        expression = source.after(definition(source, name, at)?);
    }
    if let Some((glue, _)) = expression
        .split_once(".join(")
        .filter(|(glue, _)| glue.starts_with(['"', '\'']) && glue.len() <= 4)
    {
        let separator = glue.trim_matches(['"', '\'']);
        return (!accepts(site, separator)).then(|| wrong(source, site, separator));
    }
    // Spack's target variant takes several values, and so is a tuple.
    let variant = expression
        .split_once("\"amdgpu_target\"].value")
        .filter(|(lead, _)| !lead.contains(['(', ' ']));
    let is_sequence = variant.is_some_and(|(_, rest)| !rest.starts_with(['[', '.']))
        || expression.starts_with(['[', '('])
            && expression.contains("gfx")
            && !has_word(expression, "join")
            && (expression.starts_with('[') || expression.contains(',') && value != "%s");
    let message = format!(
        "a Python sequence is printed into {}, brackets and all",
        site.option.name
    );
    (is_sequence && site.is_word && value != "%s").then(|| Finding {
        message,
        ..wrong(source, site, "")
    })
}
