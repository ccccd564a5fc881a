//! A variable for targets that is read and has no value, or that has one and is never read.

use hiparch_targets::Severity;

use crate::facts::{LISTS, Mode, Role, Script, Use};
use crate::language::Language;
use crate::lint::check::Found;
use crate::lint::context::Context;
use crate::lint::fault::Fault;
use crate::lint::lists::{is_argument, may_name_targets, names_targets};
use crate::lint::machine::{image, is_unattended};
use crate::lint::project::is_target_flag;
use crate::lint::tool::Tool;
use crate::word::{find_word, has_part, has_word, is_misspelling};

/// A list from a variable that has no value, in a build that nobody attends to give it one.
pub(super) fn unset<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    at: &'a Use<'a>,
) -> Found<'a> {
    // An image also loses an argument that it cuts or converts first.
    let edited = match at.value.inputs[..] {
        [name]
            if script.root.language == Language::Docker
                && at.value.items.is_empty()
                && names_targets(name) =>
        {
            Some(name)
        }
        _ => None,
    };
    let name = at
        .value
        .variable()
        .or(edited)
        .filter(|_| is_unattended(script))?;
    let (command, text) = (script.command(at), script.text(at));
    let is_named = names_targets(name) || names_targets(at.name.text);
    if !is_named && !context.is_list(script, at)
        || !name.starts_with(char::is_alphabetic)
        || text.starts_with("$(") && edited.is_none()
    {
        return None;
    }
    let writes = || {
        script
            .writes(name)
            .filter(|it| !it.value.inputs.contains(&name))
    };
    let is_set = script.in_scope(command, writes()).next().is_some();
    let is_outside = writes().next().is_some();
    let is_computed = ["matrix", "include"]
        .iter()
        .any(|it| script.writes(it).next().is_some());
    let is_inherited = || {
        // Another Dockerfile of the tree may make the base image.
        let is_env = |(other, it): (&Script, &Use)| {
            other.root.language == Language::Docker && it.mode().is_some()
        };
        script.conventions.set_by_images.contains_key(name)
            || context.everywhere(name).any(is_env)
            || !script.is_whole()
    };
    // A step may write it to a file, and an input may be declared without a default.
    let is_only_read = || {
        find_word(&script.root.text, name).all(|at| script.root.text[..at].ends_with('.'))
            && !context.is_passed(name)
    };
    let (why, help) = match script.root.language {
        _ if is_set || script.depends_on(command, name) => return None,
        Language::Docker if is_outside => (
            "an ARG ends at FROM",
            format!("repeat `ARG {name}` in this stage"),
        ),
        Language::Docker if !is_inherited() => {
            ("the Dockerfile never sets it", format!("add `ARG {name}`"))
        }
        Language::Yaml
            if (text.contains(" env.") || text.contains(" inputs.")) && is_only_read() =>
        {
            ("the workflow never sets it", "correct the name".into())
        }
        Language::Yaml if has_word(text, "matrix") && !is_computed => (
            "no job of the matrix has it",
            "add a default with `||`; an empty value replaces that of a called workflow".into(),
        ),
        Language::Shell if at.role == Role::Define && !script.root.name.ends_with(".sh") => (
            "the recipe never sets it",
            format!("give it a default: ${{{name}:-...}}"),
        ),
        _ => return None,
    };
    Some(Fault::at(script, at, format!("{name} is empty here: {why}")).help(help))
}

/// An `ARG` with the name of a variable that the base image sets.
pub(super) fn shadowed<'a>(_: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (name, command) = (at.name.text, script.command(at));
    let setters = command
        .is("ARG")
        .then(|| script.conventions.set_by_images.get(name))??;
    let is_set = image(script, command)
        .iter()
        .any(|it| has_part(it.text(), setters));
    let message =
        format!("the base image may set {name}, which Docker's classic builder prefers to an ARG");
    is_set.then(|| {
        Fault::at(script, at, message)
            .help(format!(
                "give the argument another name, and copy it with ENV {name}="
            ))
            .weigh(Severity::Note)
    })
}

/// A variable that holds targets and is never read, in a script that builds something.
pub(super) fn unread<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    at: &'a Use<'a>,
) -> Found<'a> {
    let (name, mode) = (at.name.text, at.mode()?);
    let holds_targets = || {
        let is_users =
            |it| is_argument(it) && names_targets(name) && context.first_list(script).is_none();
        // An image's argument has no default where a fixed list has taken its place.
        let is_replaced = || {
            script.root.language == Language::Docker
                && names_targets(name)
                && context
                    .first_list(script)
                    .is_some_and(|it| it.value.inputs.is_empty())
        };
        let mut writes = script.writes(name);
        writes.any(|it| it.value.has_targets() || is_users(it)) || is_replaced()
    };
    let is_known = context.options.by_name.contains_key(name);
    let is_option = mode == Mode::Default && names_targets(name);
    if !matches!(at.role, Role::Assign(_)) || !is_option && !may_name_targets(name) {
        return None;
    }
    let is_used = |it: &Use| match it.role {
        Role::Read | Role::Named => {
            let is_own = script
                .uses_in(script.command(it))
                .iter()
                .any(|it| it.name.text == name && it.mode().is_some());
            !is_own && !script.command(it).is("message mark_as_advanced")
        }
        role => matches!(role, Role::Export(_)),
    };

    let is_field =
        |it: &Script| it.root.language == Language::Template && has_word(&it.root.text, name);
    let is_closed = || match script.root.language {
        Language::CMake => {
            let project = context.project(script);
            is_option
                && !is_known
                && !project.is_open
                && script.root.is_listfile()
                && !script.command(at).is("option")
                && !script.may_compute(name)
                && !context.scripts.iter().any(is_field)
                && !context
                    .everywhere(name)
                    .any(|(other, it)| other.index != script.index && it.role == Role::Read)
        }
        Language::Make => script.root.file_name() == "Makefile" && script.is_whole(),
        Language::Shell => script.is_whole(),
        // An input of a workflow, or a substitution of Cloud Build.
        Language::Yaml => {
            (is_option || name.starts_with('_')) && find_word(&script.root.text, name).count() == 1
        }
        Language::Docker if at.command < script.preamble().len() => {
            script.writes(name).count() == 1
        }
        Language::Docker => !is_known && !context.is_read_from_environment(name),
        _ => false,
    };
    let builds = || {
        let mut later = script.commands[at.command..].iter();
        script.is_cmake()
            || script.root.language == Language::Yaml
            || later.any(|it| {
                Tool::of(it).is_some()
                    || it
                        .uses
                        .clone()
                        .any(|it| context.is_list(script, &script.uses[it]))
            })
    };
    if script.named(name).any(is_used)
        || !holds_targets()
        || !is_closed()
        || !builds()
        || is_known && script.by_name.keys().any(|it| is_misspelling(it, name))
    {
        return None;
    }
    let help = if script.root.language == Language::Shell && is_known && !LISTS.contains(&name) {
        "export it"
    } else {
        "pass it to the build, or remove it"
    };
    Some(
        Fault::at(
            script,
            at,
            format!("{name} is never read, so the build does not get it"),
        )
        .help(help),
    )
}

/// A CMake loop that makes a flag for each target, and keeps only the last.
pub(super) fn overwritten<'a>(
    _: &Context<'a>,
    script: &'a Script<'a>,
    flag: &'a Use<'a>,
) -> Found<'a> {
    let command = (script.is_cmake() && is_target_flag(flag)).then(|| script.command(flag))?;
    let write = script
        .uses_in(command)
        .first()
        .filter(|it| it.role == Role::Assign(Mode::Plain))?;
    let head = script.command(script.reaching(flag.value.variable()?, flag).first()?);
    if !head.is("foreach") || head.guard != command.guard {
        return None;
    }
    let end = script.commands[head.index..]
        .iter()
        .find(|it| it.is("endforeach"))?;
    let read = script
        .named(write.name.text)
        .find(|it| it.role == Role::Read && it.command > head.index)?;
    (command.index < end.index && end.index < read.command).then(|| {
        Fault::at(
            script,
            write,
            format!(
                "{} keeps only the flag for the last target",
                write.name.text
            ),
        )
        .help("append to it")
    })
}

/// A variable that gets its targets only after the one option that takes them was made.
pub(super) fn late<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    write: &'a Use<'a>,
) -> Found<'a> {
    let name = write.name.text;
    let read = script
        .named(name)
        .next()
        .filter(|it| it.role == Role::Read)?;
    let command = script.command(read);
    // The body of a function or of a loop may run later, and Make expands `=` when it is used.
    let is_at_once = command.source.before(command.span.start).is_empty()
        && match script.root.language {
            Language::Shell => true,
            Language::Make => command.text().contains(":="),
            _ => false,
        };
    let is_option = |it: &Use| {
        it.value.inputs.contains(&name) && !it.value.has_targets() && context.is_list(script, it)
    };
    let is_late = is_at_once
        && write.mode().is_some()
        && read.command < write.command
        && script.writes(name).next()?.index == write.index
        && script.uses_in(command).iter().any(is_option)
        && script.is_whole();
    is_late.then(|| {
        Fault::at(
            script,
            write,
            format!("this comes too late: {name} has already been read"),
        )
        .help(format!("move it above {}", command.place()))
    })
}
