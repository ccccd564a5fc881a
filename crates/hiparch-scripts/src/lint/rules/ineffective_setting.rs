//! CMake settings that have no effect because of where they stand.

use hiparch_targets::fixed::scripts::FOREIGN_PARTS;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Effect, LANGUAGE, LISTS, Mode, Role, Shape, Use};
use crate::lint::lists::names_targets;
use crate::lint::project::{gives_to_language, is_target_flag, label, reader_before, reading};
use crate::word::{has_part, looks_like_target};

pub(super) const RULE: Description = Description {
    rule: Rule::IneffectiveSetting,
    id: "ineffective-setting",
    severity: Severity::Error,
    summary: "A CMake setting has no effect where it stands",
    explanation: "find_package(hip), and every ROCm package that depends on it, turns \
        GPU_TARGETS into compiler flags once. Enabling the HIP language caches \
        CMAKE_HIP_ARCHITECTURES, and each target copies it when it is created. They never see a \
        value that comes later, or that stays inside a function. Move the setting up.",
    keywords: |_| vec![],
    checks: &[
        Check::Standard(check),
        Check::Standard(late_option),
        Check::Setting(malformed),
        Check::Command(early_test),
    ],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, write: &'a Use<'a>) -> Found<'a> {
    let (command, name) = (script.command(write), write.name.text);
    if !matches!(write.role, Role::Assign(_)) || command.position.is_unplaced {
        return None;
    }
    let fault = |message: String, help: String| Some(Fault::at(script, write, message).help(help));
    let is_default = write.mode() == Some(Mode::Default);
    if command.is("option") {
        return fault(
            format!("option() makes {name} a switch, which cannot hold a list"),
            format!("use set({name} ... CACHE STRING ...)"),
        );
    }
    if write.value.span.is_empty() || is_default && write.value.inputs.contains(&name) {
        return None;
    }
    let reader = reader_before(script, name, command);
    let too_late = |reader: &Command| {
        let message = format!(
            "this comes too late: {} has already read {name}",
            label(reader)
        );
        let project = context.project(script);
        let is_spare = name != LANGUAGE
            && project.enables_hip
            && !project.links_device
            && !project.is_open
            && script.writes(LANGUAGE).next().is_some()
            && !gives_to_language(script, name);
        let inputs = |it| script.flow(it).open;
        // A value that is set in time, or for the targets that follow, makes this one needless.
        let is_live = |it: &&Use| {
            it.command < reader.index
                || name == LANGUAGE
                    && it.index > write.index
                    && matches!(it.mode(), Some(Mode::Plain | Mode::Forced))
                    && !waits_for_unset(script, it)
        };
        let is_repeated = write.value.variable().is_some_and(|source| {
            let mut live = script.writes(name).filter(is_live);
            live.any(|it| it.value.variable() == Some(source) || inputs(it).contains(&source))
        });
        let is_users = |input: &&str| {
            !has_part(input, FOREIGN_PARTS)
                && script
                    .writes(input)
                    .all(|it| it.mode() == Some(Mode::Default))
        };
        fault(message, format!("move it above {}", reader.place()))?
            .unless(
                is_spare,
                "the HIP language builds all, and has its own list",
            )
            .unless(
                is_repeated && waits_for_unset(script, write),
                "another statement sets the same value",
            )
            // CMake has detected the GPUs by then, or stopped, so a last resort is only dead code.
            .note_if(
                name == LANGUAGE
                    && waits_for_unset(script, write)
                    && !write.value.inputs.iter().any(is_users),
            )
            .into()
    };
    match reader {
        Some(reader) if is_default || waits_for_unset(script, write) => too_late(reader),
        None if is_default
            || waits_for_unset(script, write)
                && name != LANGUAGE
                && earlier_default(script, write).is_some() =>
        {
            let first = earlier_default(script, write)?.place();
            fault(
                format!("this default never applies: {first} has already cached {name}"),
                "keep one default".into(),
            )
        }
        None if let Some(reader) = reader_left_behind(script, write) => fault(
            format!(
                "PARENT_SCOPE leaves {name} unset here, where {} reads it",
                label(reader)
            ),
            "set it in this scope too".into(),
        ),
        Some(reader) if is_only_way(context, script, write, reader) => too_late(reader),
        _ if is_used_later(script, write, reader.is_some()) => None,
        Some(_) if name == LANGUAGE => fault(
            format!("a target copies {name} when it is created, and none is created after this"),
            "move it above the first target".into(),
        ),
        Some(reader) => too_late(reader),
        None if command.position.depth > 0 && write.mode() == Some(Mode::Plain) => fault(
            format!("{name} is set only in this function or directory, where nothing reads it"),
            "set it where HIP is found, or add PARENT_SCOPE".into(),
        ),
        None => None,
    }
}

/// Whether a write is all that takes the project's own option to `hip::device`.
fn is_only_way<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    write: &Use<'a>,
    reader: &Command,
) -> bool {
    let (name, project) = (write.name.text, context.project(script));
    let is_own = || {
        let flow = script.flow(write);
        !flow.has_standard_list() && flow.open.iter().any(|it| names_targets(it))
    };
    let is_found_again = script
        .with_effect(Effect::FindsHip)
        .any(|it| it.index > write.command);
    let is_other_way =
        |it: &Use| is_target_flag(it) || LISTS.contains(&it.name.text) && it.command < reader.index;
    name != LANGUAGE
        && project.links_device
        && !project.enables_hip
        && !is_found_again
        && is_own()
        && !context.settings(script).any(is_other_way)
}

/// Whether a value is given only if the variable is unset, which it never is once HIP has read it.
fn waits_for_unset(script: &Script, write: &Use) -> bool {
    let name = write.name.text;
    let tests_unset = |condition: &Command| {
        let words: Vec<_> = condition.words.iter().map(|word| word.text).collect();
        words.windows(3).any(|it| it == ["NOT", "DEFINED", name])
            || name == LANGUAGE
                && (words.windows(2).any(|it| it == ["NOT", name])
                    || words == [name, "STREQUAL", ""])
    };
    let is_certain = |condition: &Command| tests_unset(condition) && !condition.has("OR");
    write.value.shape == Shape::Text && script.branches(script.command(write)).any(is_certain)
}

/// The reader that follows a write to the parent's scope, and has no other value to read.
fn reader_left_behind<'a>(script: &'a Script<'a>, write: &Use) -> Option<&'a Command<'a>> {
    let (command, name) = (script.command(write), write.name.text);
    let later = script.commands[command.index + 1..].iter();
    let mut scope = later.take_while(|it| it.position.depth >= command.position.depth);
    let reader = (write.mode() == Some(Mode::Parent))
        .then(|| scope.find(|it| it.effect == reading(name)))??;
    let mut earlier = script.writes(name).filter(|it| it.command < reader.index);
    earlier
        .all(|it| {
            it.mode() == Some(Mode::Parent)
                && script.command(it).position.depth == command.position.depth
        })
        .then_some(reader)
}

fn earlier_default<'a>(script: &'a Script<'a>, write: &Use) -> Option<&'a Command<'a>> {
    let earlier = script
        .named(write.name.text)
        .rev()
        .filter(|it| it.index < write.index);
    let mut uncleared = earlier.take_while(|it| !script.command(it).is("unset"));
    let is_default =
        |it: &&Use| it.role == Role::Assign(Mode::Default) && script.command(it).guard.is_none();
    let first = script.command(uncleared.find(is_default)?);
    (first.position.project == script.command(write).position.project).then_some(first)
}

fn is_used_later(script: &Script, write: &Use, was_read: bool) -> bool {
    let (command, name) = (script.command(write), write.name.text);
    let is_global = matches!(write.mode(), Some(Mode::Forced | Mode::Parent));
    let depth = if is_global { 0 } else { command.position.depth };
    let uses = |later: &Command| match &*later.program {
        "message" | "endif" | "else" | "mark_as_advanced" => false,
        "find_package" if !was_read => true,
        "try_compile" | "try_run" | "configure_file" => true,
        program
            if name == LANGUAGE && (program.starts_with("add_") || program.contains("_add_")) =>
        {
            true
        }
        // Only the first call of a function is followed.
        _ => later.effect != Effect::None || script.uses_name(later, name),
    };
    let later = script.commands[command.index + 1..].iter();
    !script.unparsed.is_empty() || later.take_while(|it| it.position.depth >= depth).any(uses)
}

/// A cache entry whose arguments are not in their places.
fn malformed<'a>(_: &Context<'a>, script: &'a Script<'a>, write: &'a Use<'a>) -> Found<'a> {
    let (command, name) = (script.command(write), write.name.text);
    if !script.is_cmake()
        || write.role != Role::Assign(Mode::Default)
        || !command.is("set")
        || !names_targets(name)
    {
        return None;
    }
    let at = command.words.iter().position(|it| it.text == "CACHE")?;
    let message = match &command.words[at + 1..] {
        [_, help]
            if write.value.span.is_empty()
                && looks_like_target(help.text)
                && !help.text.contains(' ') =>
        {
            format!("the targets are the help text of {name}, and its value is empty")
        }
        [_, _] => return None,
        rest if rest
            .iter()
            .any(|it| !it.is_quoted && it.text.starts_with('$')) =>
        {
            return None;
        }
        _ => format!(
            "this does not cache {name}: CACHE takes a type and a help text, and nothing else"
        ),
    };
    Some(
        Fault::at(script, write, message)
            .help(format!("write set({name} VALUE CACHE STRING \"help\")")),
    )
}

/// The default of a project's own option, after a standard list has taken its value.
fn late_option<'a>(_: &Context<'a>, script: &'a Script<'a>, copy: &'a Use<'a>) -> Found<'a> {
    let name = copy
        .value
        .variable()
        .filter(|it| copy.mode().is_some() && !LISTS.contains(it))?;
    let first = script
        .named(name)
        .find(|it| !matches!(it.role, Role::Read | Role::ReadEnvironment))?;
    let [early, late] = [copy, first].map(|it| script.command(it));
    let is_late = first.mode().is_some()
        && early.index < late.index
        && script
            .flow(first)
            .writes
            .iter()
            .any(|it| it.value.has_targets())
        && !early.position.is_unplaced
        && !late.position.is_unplaced
        && !script.are_exclusive(early, late)
        && script
            .writes(copy.name.text)
            .all(|it| it.command < late.index);
    is_late.then(|| {
        Fault::at(
            script,
            first,
            format!(
                "this comes too late: {} has already taken {name}",
                copy.name.text
            ),
        )
        .help(format!("move it above {}", early.place()))
    })
}

/// A test for the command that filters targets, before the module that defines it is included.
fn early_test<'a>(_: &Context<'a>, script: &'a Script<'a>, test: &'a Command<'a>) -> Found<'a> {
    let name = test.chain.and_then(|_| test.after("COMMAND"))?;
    let module = script.conventions.filters.get(name.text)?;
    let mut includes = script.commands.iter().filter(|it| it.is("include"));
    let module = includes.find(|it| it.word(0) == module)?;
    let fault = Fault::new(
        test.source,
        name.span(),
        format!("{} is not defined yet, so this is always false", name.text),
    );
    (module.index > test.index && !module.position.is_unplaced)
        .then(|| fault.help(format!("move it below {}", module.place())))
}
