//! An environment variable that never reaches the program for which it is set.

use hiparch_targets::fixed::scripts::{READ_NO_TARGETS, RUNNER_KEYS};
use hiparch_targets::overrides::VARIABLE;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Mode, Role, Use};
use crate::language::Language;
use crate::lint::lists::names_targets;
use crate::lint::tool::Tool;
use crate::word::{find_word, has_word};

pub(super) const RULE: Description = Description {
    rule: Rule::LostVariable,
    id: "lost-variable",
    severity: Severity::Error,
    summary: "An environment variable never reaches its program",
    explanation: "Each RUN of a Dockerfile, each step of a CI job and each line of a Make recipe \
        has its own shell, and an export ends with that shell. NAME=value before a command holds \
        for that command alone, and not for its arguments. sudo starts a program with a clean \
        environment. The program then goes on with its default targets.",
    keywords: |_| vec![],
    checks: &[Check::Setting(check), Check::Setting(unexported)],
};

/// How many commands after an export are looked at.
const NEAR: usize = 256;

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (name, own) = (at.name.text, script.command(at));
    if !matches!(at.role, Role::Export(_)) || !own.is_shell {
        return None;
    }
    let is_about_targets = name == VARIABLE
        || names_targets(name)
        || at.value.has_targets()
        || context.options.is_given(script, at);
    let (message, help) = match is_about_targets.then(|| own.exports())? {
        true => ended(script, at).or_else(|| before_sudo(script, at)),
        false => prefix(script, at),
    }?;
    Some(Fault::at(script, at, format!("{name} {message}")).help(help))
}

type Loss = Option<(String, &'static str)>;

const AFTER_SUDO: &str = "write NAME=value after sudo, or use sudo -E";

/// An export after which its shell runs nothing that could read it.
fn ended(script: &Script, at: &Use) -> Loss {
    let has_steps = || RUNNER_KEYS.iter().any(|it| script.by_name.contains_key(it));
    let (what, help) = match script.root.language {
        Language::Docker => ("RUN", "set it with ENV"),
        Language::Yaml if has_steps() => ("step", "set it in the job's environment"),
        Language::Make if !has_word(&script.root.text, "ONESHELL") => {
            ("line", "export it outside the recipe")
        }
        _ => return None,
    };
    let is_idle = |it: &&Command| {
        (it.exports() || it.is(READ_NO_TARGETS)) && it.is_shell && !it.text().contains(at.name.text)
    };
    let mut later = script.commands[at.command + 1..]
        .iter()
        .take(NEAR)
        .skip_while(is_idle);
    // A function ends in the same way, and then its shell goes on.
    let has_ended = later.next()?.is(")") && later.next().is_none_or(|it| !it.is_shell);
    has_ended.then(|| (format!("ends with this {what}"), help))
}

/// An export that only a build under `sudo` follows.
fn before_sudo(script: &Script, at: &Use) -> Loss {
    let is_from_source = |it: &Command| {
        it.has("setup.py") || it.operands().any(|it| it.text == "." || it.text == "..")
    };
    let later = script.commands[at.command + 1..].iter().take(NEAR);
    let mut builds = later
        .take_while(|it| !it.is("# FROM"))
        .filter(|it| Tool::of(it).is_some());
    let build = builds.next().filter(|it| is_from_source(it))?;
    let is_lost = clean_sudo(build).is_some() && script.named(at.name.text).count() == 1;
    (is_lost && builds.all(|it| clean_sudo(it).is_some())).then(|| {
        (
            format!("is dropped by sudo at {}", build.place()),
            AFTER_SUDO,
        )
    })
}

/// `NAME=value` before a command.
fn prefix(script: &Script, at: &Use) -> Loss {
    let (name, own) = (at.name.text, script.command(at));
    let is_argument = |it: &Use| {
        it.role == Role::Read
            && own.words.first().is_some_and(|word| word.at <= it.name.at)
            && own.source.text[own.span.start..it.name.at]
                .matches('\'')
                .count()
                % 2
                == 0
    };
    // Make and CI systems fill their own variables in before the shell runs.
    let is_unset = matches!(script.root.language, Language::Shell | Language::Docker)
        && at.value.inputs.is_empty()
        && script.writes(name).count() == 1;
    let is_prefix = own.words.iter().all(|it| it.at > at.name.at);
    match () {
        _ if !is_prefix => None,
        _ if own.is(READ_NO_TARGETS) => {
            Some((format!("holds only for {}", own.program), "export it"))
        }
        _ if clean_sudo(own).is_some_and(|sudo| sudo > at.name.at) => {
            Some(("is dropped by sudo".into(), AFTER_SUDO))
        }
        _ if is_unset
            && script
                .named(name)
                .any(|it| it.command == own.index && is_argument(it)) =>
        {
            let help = "set it in a command of its own";
            Some(("is not yet set in this command's arguments".into(), help))
        }
        _ => None,
    }
}

/// The offset of the `sudo` that runs a command, unless it is told to keep the environment.
fn clean_sudo(command: &Command) -> Option<usize> {
    let at = find_word(command.text(), "sudo").next()?;
    let (start, rest) = (command.span.start + at, &command.text()[at + 4..]);
    let is_wrapper = command.words.iter().all(|it| it.at > start);
    (is_wrapper && rest.starts_with(' ') && !rest.trim_start().starts_with('-')).then_some(start)
}

/// The override as a plain variable of a script that then starts a program.
fn unexported<'a>(_: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let is_plain = at.name.text == VARIABLE
        && at.role == Role::Assign(Mode::Plain)
        && script.root.language == Language::Shell
        && script.root.text.starts_with("#!");
    let starts = |it: &Command| {
        Tool::of(it).is_some() || it.text().starts_with("./") || it.program.starts_with("python")
    };
    let exports_all = |it: &Command| it.is("set") && (it.has("-a") || it.has("allexport"));
    let is_lost = is_plain
        && script.is_only_set(VARIABLE)
        && script.commands[at.command..].iter().any(starts);
    let fault = is_lost.then(|| Fault::at(script, at, format!("{VARIABLE} is not exported")))?;
    let is_exported = script.commands.iter().any(exports_all);
    Some(
        fault
            .help("export it")
            .unless(is_exported, "the script exports every variable"),
    )
}
