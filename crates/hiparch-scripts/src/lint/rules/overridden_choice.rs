//! A fixed list that replaces the user's.

use hiparch_targets::fixed::scripts::{
    BUILD_PROGRAMS, CUDA_WORDS, DETECTION_PARTS, FIND_MODULE_MACROS, SPACK_ROCM_CLASS, TARGET_PARTS,
};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, LANGUAGE, LISTS, Mode, NEW, Role, Use, Word};
use crate::language::Language;
use crate::lint::lists::{is_argument, may_name_targets, names_targets};
use crate::lint::project::is_target_flag;
use crate::lint::switches::is_off;
use crate::lint::ties::{is_chip, is_for_one_machine, is_trial};
use crate::lint::tool::Tool;
use crate::word::{has_part, is_among};

pub(super) const RULE: Description = Description {
    rule: Rule::OverriddenChoice,
    id: "overridden-choice",
    severity: Severity::Warning,
    summary: "A fixed list replaces the user's choice",
    explanation: "In CMake, a plain set() hides the cache entry that -D creates, and FORCE \
        overwrites it. Make's `override` and an assignment to os.environ do the same. Give the \
        list as a default, or set it only if the variable is unset. Expanding or filtering the \
        user's own value is not reported.",
    keywords: |_| vec![],
    checks: &[Check::Setting(check), Check::Standard(switched_off)],
};

/// How many uses of one name, or commands before another, are looked at.
const NEAR: usize = 128;

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (name, file) = (at.name.text, script.root.file_name());
    // The flags of one command make one list, which is judged at the first.
    let flags = || {
        script
            .uses_in(script.command(at))
            .iter()
            .filter(|it| is_target_flag(it))
    };
    if at.role == Role::Flag && !(is_target_flag(at) && flags().next()?.index == at.index) {
        return None;
    }
    let is_given_by_runner = || {
        let mut uses = context
            .runners(script)
            .iter()
            .flat_map(|(runner, call)| runner.uses_in_scope(call));
        uses.any(|it| it.name.text == name && (it.is_passed() || it.mode() == Some(Mode::Default)))
    };
    let replaces = match (script.root.language, at.role) {
        (Language::CMake, Role::Assign(Mode::Plain | Mode::Parent | Mode::Forced)) => {
            // A project's own variable is an option if the tree shows that people pass it.
            let is_passed = || {
                context
                    .everywhere(name)
                    .any(|(other, it)| it.role == Role::Define && !other.is_cmake())
            };
            context.options.is_cmake(name) || at.value.has_targets() && is_passed()
        }
        (Language::CMake, Role::Assign(Mode::Append)) => {
            context.options.is_cmake(name)
                && script.command(at).guard.is_none()
                && script.writes(name).next()?.index == at.index
        }
        (Language::CMake, Role::Assign(Mode::Default)) if context.options.is_cmake(name) => {
            let earlier = script.named(name).rfind(|it| it.index < at.index);
            earlier.map(|it| script.command(it)).is_some_and(|it| {
                it.is("unset") && it.has("CACHE") && script.always_precedes(it, script.command(at))
            })
        }
        (Language::CMake, Role::Export(_)) => context.options.is_given(script, at),
        (Language::CMake, Role::Property) => context.project(script).enables_hip,
        (Language::CMake, Role::Flag) => {
            let takes_flags = |it: &&Command| {
                has_part(&it.program, "options libraries properties")
                    || it.program.starts_with(FIND_MODULE_MACROS)
            };
            script.fed(script.command(at)).iter().any(takes_flags)
                || at.within.is_some_and(|it| has_part(it, "flags"))
        }
        // Make's own assignments outrank the environment.
        (Language::Make, Role::Assign(Mode::Plain)) if at.value.has_targets() => {
            let is_exported = |it: &Use| matches!(it.role, Role::Export(_));
            names_targets(name)
                && context
                    .everywhere(name)
                    .any(|(other, it)| other.index != script.index && is_exported(it))
                || follows_choice(script, at)
                || LISTS.contains(&name) && script.uses.iter().any(is_choice)
        }
        (Language::Make, Role::Assign(Mode::Forced) | Role::Export(Mode::Forced)) => {
            context.options.by_name.contains_key(name) || names_targets(name)
        }
        (Language::Python, Role::Export(Mode::Plain)) => {
            file == "setup.py" && context.options.is_given(script, at)
        }
        (Language::Python, Role::Define | Role::Flag) if file == "package.py" => {
            context.is_list(script, at) && script.commands.iter().any(|it| it.has(SPACK_ROCM_CLASS))
        }
        (_, Role::Flag | Role::Define) if is_among(file, BUILD_PROGRAMS) => {
            context.is_list(script, at)
        }
        // An image build or a CI job gives the script this variable.
        (Language::Shell, Role::Assign(Mode::Plain) | Role::Export(Mode::Plain))
            if at.value.has_targets() && is_given_by_runner() =>
        {
            script.command(at).guard.is_none()
        }

        (
            Language::Shell | Language::Docker,
            Role::Assign(Mode::Plain) | Role::Export(Mode::Plain),
        ) => at.value.has_targets() && follows_choice(script, at),
        (Language::Make | Language::Shell | Language::Docker, Role::Flag | Role::Define) => {
            at.value.has_targets()
                && context.is_list(script, at)
                && ignores_choice(context, script, at)
        }
        _ => false,
    };
    let fault = replaces.then(|| fixed(script, at))??;
    Some(fault.note_if(!offers_choice(context, script)))
}

/// Whether a project has an option for targets, or one of its scripts or documents gives it a list.
fn offers_choice<'a>(context: &Context<'a>, project: &'a Script<'a>) -> bool {
    let is_option = |it: &Use| {
        (is_choice(it) || it.role == Role::ReadEnvironment)
            && may_name_targets(it.name.text)
            && (it.value.has_targets() || names_targets(it.name.text))
    };
    let gives_list = |other: &'a Script<'a>| {
        let mut given = context.settings(other).filter(|it| it.is_passed());
        other.index != project.index && given.any(|it| names_targets(it.name.text))
    };
    // Only in these is a fixed list a finding without a sign of the user's.
    !project.is_cmake() && !is_among(project.root.file_name(), BUILD_PROGRAMS)
        || project.uses.iter().any(is_option)
        || context.below(project).iter().copied().any(gives_list)
}

fn is_choice(write: &Use) -> bool {
    write.mode() == Some(Mode::Default) || is_argument(write)
}

/// Whether a script takes a list from its user, and then sets that variable.
fn follows_choice(script: &Script, at: &Use) -> bool {
    let earlier = script.writes(at.name.text).rfind(|it| it.index < at.index);
    script.command(at).guard.is_none() && earlier.is_some_and(is_choice)
}

/// Whether a script takes a list from its user, and yet writes out the targets of an option.
fn ignores_choice(context: &Context, script: &Script, at: &Use) -> bool {
    let command = script.command(at);
    // A variable that nothing reads is another rule's, but Docker exports each ARG.
    let is_offered = |it: &Use| {
        let name = it.name.text;
        it.role == Role::Read
            || script.command(it).is("ARG") && context.options.by_name.contains_key(name)
    };
    let names = script
        .by_name
        .keys()
        .filter(|it| names_targets(it) && script.writes(it).take(NEAR).all(is_choice));
    let offers = names.flat_map(|it| script.named(it).take(NEAR));
    let offers = Vec::from_iter(offers.filter(|it| is_offered(it)));
    if offers.is_empty() {
        return false;
    }
    let is_offer = |it: &Command| offers.iter().any(|offer| offer.command == it.index);
    // An output or a rule that is named for a chip is meant to have only that.
    let mut earlier = script.commands[..=command.index]
        .iter()
        .rev()
        .take(NEAR)
        .map(|it| it.text());
    let rule =
        earlier.find_map(|it| Some(it.split_once(':')?.0).filter(|it| !it.contains([' ', '='])));
    let is_named = command.text().matches(script.text(at)).count() > 1
        || script.root.language == Language::Make
            && rule.is_some_and(|it| it.split(['-', '_']).any(|it| is_chip(script, it)));
    let is_default = script.uses_in(command).iter().any(is_choice);
    let is_probe = command.has("-") || command.has("/dev/null");
    let fed = script.fed(command);
    // Make has implicit rules, but a shell script must start its build itself.
    let is_built =
        script.root.language != Language::Shell || fed.iter().any(|it| Tool::of(it).is_some());
    let mut receivers = fed.into_iter().flat_map(|it| script.feeding(it));
    command.guard.is_none()
        && is_built
        && !is_named
        && !is_default
        && !is_probe
        && script
            .in_scope(command, offers.iter().copied())
            .next()
            .is_some()
        && !receivers.any(is_offer)
}

fn fixed<'a>(script: &'a Script<'a>, write: &'a Use<'a>) -> Found<'a> {
    let (command, flow) = (script.command(write), script.flow(write));
    let lists: Vec<_> = flow
        .writes
        .iter()
        .filter(|it| it.value.has_targets())
        .map(|it| script.command(it))
        .collect();
    if lists.is_empty() || !flow.open.is_empty() || flow.has_standard_list() {
        return None;
    }
    let is_about_targets = |condition: &Command| {
        // In CMake, a target is mostly a program or a library.
        let is_cmakes =
            |it: &Word| script.is_cmake() && has_part(it.text, "target") && !names_targets(it.text);
        // A switch for detection leaves the user no way to name targets.
        let is_other = |it: &Word| {
            it.text.contains('/')
                || has_part(it.text, CUDA_WORDS)
                || has_part(it.text, DETECTION_PARTS)
        };
        condition
            .words
            .iter()
            .any(|it| has_part(it.text, TARGET_PARTS) && !is_other(it) && !is_cmakes(it))
            || condition
                .words
                .iter()
                .any(|it| it.text.to_lowercase().contains("gfx"))
    };
    let is_chosen = lists
        .iter()
        .chain([&command])
        .any(|it| script.conditions(it).any(is_about_targets));
    let is_copy = |it: &Use| {
        it.index < write.index
            && it.role == Role::Assign(Mode::Plain)
            && it.value.variable() == Some(write.name.text)
    };
    let is_users_file =
        script.is_cmake() && (command.position.is_unplaced || !script.root.is_listfile());
    let (name, help) = match write.role {
        Role::Flag | Role::Define if !script.is_cmake() => (
            "targets",
            "take the list from a variable that the user can set".into(),
        ),
        Role::Flag => (
            NEW,
            format!("remove the flag, and give {NEW} a cache default"),
        ),
        Role::Property => (
            LANGUAGE,
            format!("remove it, and give {LANGUAGE} a cache default"),
        ),
        _ if script.is_cmake() => (
            write.name.text,
            "make it a default: set(... CACHE STRING ...) without FORCE".into(),
        ),
        _ => (write.name.text, "set it only if it is unset".into()),
    };
    let message = format!("this fixed list is built whatever the user gives as {name}");
    let uses = || script.named(write.name.text);
    let is_saved =
        (uses().take(NEAR)).any(|it| script.uses_in(script.command(it)).iter().any(is_copy));
    let is_replaced = write.role == Role::Define
        && uses()
            .rev()
            .take(NEAR)
            .any(|it| it.index > write.index && it.role == Role::Define && !it.value.has_targets());
    Fault::at(script, write, message)
        .help(help)
        .unless(is_chosen, "it depends on a choice of targets")
        .unless(
            is_users_file,
            "a toolchain or cache file is the user's choice",
        )
        .unless(is_saved, "the user's list is saved first")
        .unless(
            is_trial(script, command),
            "a test or an example may be written for one GPU",
        )
        .unless(is_for_one_machine(script, command), "it is for one machine")
        .unless(is_replaced, "a later option gives the user's list")
        .into()
}

/// `OFF` is for a project that gives the compiler its targets in another way.
fn switched_off<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let is_hidden =
        at.name.text == LANGUAGE && at.role == Role::Assign(Mode::Plain) && is_off(script.text(at));
    let project = Some(context.project(script)).filter(|it| is_hidden && it.enables_hip)?;
    let has_other_way =
        project.links_device || project.is_open || script.uses.iter().any(is_target_flag);
    let is_chosen = script.depends_on_part(script.command(at), TARGET_PARTS);
    Fault::at(
        script,
        at,
        format!("this hides the user's {LANGUAGE}, so the compiler's default is built"),
    )
    .help("remove it")
    .unless(has_other_way, "the project may give the flags itself")
    .unless(is_chosen, "it depends on a choice of targets")
    .into()
}
