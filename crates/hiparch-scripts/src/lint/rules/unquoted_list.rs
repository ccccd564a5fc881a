//! Lists that fall apart on the way to their consumer.

use hiparch_targets::fixed::scripts::REREADERS;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Joining, Mode, Quoting, Role, Shape, Use, Word};
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::lists::names_targets;
use crate::lint::tool::Tool;
use crate::word::{braced, is_name};

pub(super) const RULE: Description = Description {
    rule: Rule::UnquotedList,
    id: "unquoted-list",
    severity: Severity::Error,
    summary: "A list falls apart before it reaches its consumer",
    explanation: "A shell ends a command at an unquoted semicolon and a word at a space. CMake \
        splits a command's argument and a compile definition at a semicolon. Only the first \
        target arrives. Quote the list. For ExternalProject_Add, use CMAKE_CACHE_ARGS or \
        LIST_SEPARATOR. For a definition, join the list with commas.",
    keywords: |_| vec![],
    checks: &[
        Check::Setting(in_shell),
        Check::Setting(in_cmake),
        Check::Setting(literal_quotes),
        Check::Command(joined),
        Check::Command(pasted),
        Check::Command(expansion),
    ],
};

/// How many variables of a command are looked at.
const NEAR: usize = 64;

/// Several of CMake's options in one pair of quotes, which makes them the value of the first.
fn joined<'a>(_: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let is_run = command.is_shell
        && !script.root.language.is_code()
        && Tool::of(command) == Some(Tool::CMake);
    let options = Vec::from_iter(
        is_run
            .then(|| script.uses_in(command))?
            .iter()
            .filter(|it| it.role == Role::Define),
    );
    let are_joined = |pair: &&[&Use]| {
        let gap = command
            .source
            .text
            .get(pair[0].value.span.end..pair[1].name.at);
        gap == Some(" -D")
            && pair
                .iter()
                .all(|it| it.value.quoting == Quoting::Outer && it.within.is_none())
            && pair
                .iter()
                .any(|it| it.value.has_targets() || names_targets(it.name.text))
    };
    let pair = options.windows(2).find(are_joined)?;
    let message = format!(
        "the quotes make this option part of the value of {}",
        pair[0].name.text
    );
    Some(Fault::at(script, pair[1], message).help("quote each option alone"))
}

/// Quotes inside a variable or a string, which only a shell that reads the text again would remove.
fn literal_quotes<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (command, root) = (script.command(at), script.root);
    if at.role != Role::Define
        || at.value.quoting != Quoting::Own
        || !at.is_word
        || !context.is_list(script, at)
    {
        return None;
    }
    let before = command.source.before(at.value.span.start);
    let is_kept = match root.language {
        Language::Shell => {
            let is_held = |it: &Use| {
                Some(it.name.text) == at.within
                    && matches!(it.role, Role::Assign(_))
                    && it.value.shape == Shape::Text
            };
            let is_run = || {
                script
                    .commands
                    .iter()
                    .any(|it| Tool::of(it) == Some(Tool::CMake))
            };
            before.ends_with("=\\\"")
                && script.uses_in(command).iter().any(is_held)
                && is_run()
                && !script.commands.iter().any(|it| {
                    it.is(REREADERS) || it.is_pasted || it.has("-c") || it.text().contains("<<")
                })
        }
        // Spack starts CMake without a shell.
        _ => root.file_name() == "package.py" && before.ends_with('"') && !command.is_shell,
    };
    is_kept.then(|| {
        Fault::at(
            script,
            at,
            format!("the quotes become part of {}", at.name.text),
        )
        .help("leave them out, and keep the options in an array or a list")
    })
}

/// A CMake command that takes one text or several items, and gets a list in the other way.
fn expansion<'a>(_: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let words =
        (script.is_cmake() && command.is("if elseif string foreach")).then_some(&command.words)?;
    let judge = |(index, word): (usize, &Word)| {
        let name = braced(word.text).filter(|it| is_name(it))?;
        let read = script
            .uses_in(command)
            .iter()
            .find(|it| it.name.text == name && it.role == Role::Read)?;
        let mut writes = script.reaching(name, read).into_iter();
        let write = writes.find(|it| it.mode().is_some() && it.command < command.index);
        let is_list = script.holds_list(name)
            && write.is_none_or(|it| it.value.shape == Shape::Text)
            || write.is_some_and(|it| {
                it.value.has_targets() && script.joining(it) == Some(Joining::By(";"))
            });
        let counts = |test: &Command| {
            let mut writes = script
                .uses_in(test)
                .iter()
                .flat_map(|it| script.reaching(it.name.text, it));
            writes.any(|it| script.command(it).has("LENGTH") && it.value.inputs == [name])
        };
        let (message, help) = match (&*command.program, word.is_quoted) {
            ("foreach", true) if is_list && words.len() == 2 => {
                ("the loop runs once, for all of", "remove the quotes")
            }
            ("foreach", _) if is_list && command.has("LISTS") && !command.has("ITEMS") => (
                "the loop takes as names of lists the targets in",
                "write the bare name",
            ),
            ("foreach", _) | (_, true) => return None,
            _ if command.after("DEFINED") == Some(*word) => return None,
            ("string", _) if !command.has("REPLACE") || index + 1 < words.len() => return None,
            ("string", _) if script.conditions(command).any(counts) => return None,
            ("string", _) if (is_list || names_targets(name)) && command.word(1) == ";" => {
                ("this runs together the targets in", "put it in quotes")
            }
            ("string", _) => return None,
            _ if is_list => (
                "this test is an error with several targets in",
                "write the bare name",
            ),
            _ => return None,
        };
        Some(Fault::new(command.source, word.span(), format!("{message} {name}")).help(help))
    };
    words.iter().enumerate().find_map(judge)
}

fn in_shell<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (command, value) = (script.command(at), &at.value);
    let (source, language) = (command.source, command.source.language);
    // Make, GitHub and the strings of other languages expand a variable before a shell reads it.
    let is_string = source.name.ends_with(".eb")
        || language == Language::Braces && !source.name.ends_with(".rs");
    let is_pasted = match language {
        Language::Make => matches!(
            at.role,
            Role::Define | Role::Macro | Role::Flag | Role::Argument
        ),
        _ => {
            is_string || command.is_pasted || command.is_shell && script.text(at).starts_with("${{")
        }
    };
    let is_evaluated = command.is_shell
        && at.role == Role::Define
        && script.fed(command).iter().any(|it| it.is("eval"));
    let is_pasted = is_pasted || is_evaluated;
    let is_instruction = command.is("ARG ENV") && !value.is_copy;
    let is_bare = match value.quoting {
        Quoting::Outer => is_string || is_evaluated,
        quoting => quoting == Quoting::Bare,
    };
    if value.span.is_empty()
        || !at.is_word
        || !is_bare
        || !command.is_shell && !is_pasted && !is_instruction
    {
        return None;
    }
    let option = context.options.of(script, at);
    let is_taken =
        |gap: &str| option.is_none_or(|it| it.separators.iter().any(|known| gap.contains(known)));
    let cuts = |gap: &str| {
        gap.starts_with(';') && !is_instruction
            || gap.starts_with(' ')
                && language != Language::Document
                && (option.is_some() || at.mode().is_some() && value.inputs.is_empty())
    };
    let is_cut = if value.is_copy || value.shape != Shape::Text {
        // Make keeps the quotes of a value.
        let is_quoted = |it: &Use| language == Language::Make && it.value.quoting == Quoting::Own;
        let is_split = !matches!(at.role, Role::Assign(_) | Role::Export(_))
            && value.is_copy
            && language != Language::PowerShell;
        let is_cut = match context.joining(script, at) {
            Some(Joining::By(";")) => is_pasted && is_taken(";"),
            Some(Joining::By(" ")) => is_split && is_taken(" "),
            _ => false,
        };
        is_cut && !script.copies(at).any(is_quoted)
    } else {
        // No semicolon ends a command inside `${NAME:-...}`, and an assignment takes its spaces too.
        let is_kept = |gap: &str| {
            script.text(at).ends_with('}') && (gap == ";" || at.mode() == Some(Mode::Default))
        };
        let mut gaps = value.separators.iter().map(|it| it.text);
        value.has_targets() && gaps.any(|it| cuts(it) && is_taken(it) && !is_kept(it))
    };
    let message = format!(
        "the shell cuts this list, so {} gets only its first target",
        at.name.text
    );
    // Inside a string of another language, a new quote would need escaping.
    let quotes = Edit::quotes(source, &value.span)
        .filter(|_| !language.is_code() && !command.is_pasted && value.quoting == Quoting::Bare);
    is_cut.then(|| {
        Fault::new(source, value.span.clone(), message)
            .help("put it in quotes")
            .fix(quotes)
    })
}

/// A variable with semicolons that Make, Groovy or a CI system pastes among a command's words.
fn pasted<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    command: &'a Command<'a>,
) -> Found<'a> {
    let is_make = script.root.language == Language::Make;
    let is_cut = |read: &&'a Use<'a>| {
        let word = command.words.iter().rfind(|it| it.at <= read.name.at);
        let before = &command.source.text[command.span.start.min(read.name.at)..read.name.at];
        let is_pasted = is_make && !before.ends_with("$${")
            || command.is_pasted
            || word.is_some_and(|it| it.text.starts_with("${{"));
        let is_bare = ['"', '\'']
            .iter()
            .all(|&it| before.matches(it).count() % 2 == 0);
        let origins = || script.origins(read).into_iter();
        let has_bare_list = |write: &Use| {
            let mut options = script.uses_in(script.command(write)).iter();
            options.any(|it| {
                it.within == Some(write.name.text)
                    && it.value.quoting != Quoting::Own
                    && it.value.separator() == Some(";")
            })
        };
        is_pasted
            && is_bare
            && (context.joining(script, read) == Some(Joining::By(";"))
                && !origins().any(|it| is_make && it.value.quoting == Quoting::Own)
                || !is_make && origins().any(has_bare_list))
    };
    let reads = script
        .uses_in(command)
        .iter()
        .filter(|it| command.is_shell && it.role == Role::Read && it.within.is_none());
    let read = reads.take(NEAR).find(is_cut)?;
    let message = format!(
        "the shell ends this command at the first semicolon of {}",
        read.name.text
    );
    Some(Fault::at(script, read, message).help("put the list in quotes"))
}

fn in_cmake<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let command = (script.is_cmake() && !at.value.span.is_empty()).then(|| script.command(at))?;
    let is_given = matches!(at.role, Role::Define | Role::Property | Role::Macro);
    if !is_given || context.joining(script, at) != Some(Joining::By(";")) {
        return None;
    }
    let position = command
        .words
        .iter()
        .rposition(|word| word.at <= at.value.span.start)?;
    let mut sections = command.words[..position].iter().map(|word| word.text);
    let section = sections.rfind(|it| it.ends_with("_ARGS") || it.ends_with("COMMAND"));
    // A variable of arguments is a list itself, so quotes do not keep a list together in it.
    let splits_arguments = |it: &&Command| {
        it.is("execute_process") || it.is("externalproject_add") && !it.has("CMAKE_CACHE_ARGS")
    };
    let help = match &*command.program {
        _ if at.role == Role::Macro => "join the list first: list(JOIN ... \",\" ...)",
        "externalproject_add" if !section?.contains("CACHE") => {
            "pass it under CMAKE_CACHE_ARGS, or use LIST_SEPARATOR"
        }
        "set_target_properties"
        | "execute_process"
        | "add_test"
        | "add_custom_command"
        | "add_custom_target"
            if !command.words[position].is_quoted =>
        {
            "put the whole argument in quotes"
        }
        "set" | "list" if script.fed(command).iter().any(splits_arguments) => {
            "use LIST_SEPARATOR, or pass the list in a cache file"
        }
        _ => return None,
    };
    let message = format!(
        "CMake splits this argument, so {} gets only its first target",
        at.name.text
    );
    Some(Fault::new(command.source, at.name.at..at.value.span.end, message).help(help))
}
