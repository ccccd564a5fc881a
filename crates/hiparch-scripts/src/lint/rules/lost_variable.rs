//! An environment variable that never reaches the program for which it is set.

use hiparch_targets::fixed::scripts::{READ_NO_TARGETS, RUNNER_KEYS};
use hiparch_targets::overrides::VARIABLE;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Role, Use};
use crate::language::Language;
use crate::lint::lists::names_targets;
use crate::word::has_word;

pub(super) const RULE: Description = Description {
    rule: Rule::LostVariable,
    id: "lost-variable",
    severity: Severity::Error,
    summary: "An environment variable never reaches its program",
    explanation: "Each RUN of a Dockerfile, each step of a CI job and each line of a Make recipe \
        has its own shell, and an export ends with that shell. NAME=value before a command holds \
        for that command alone, and not for its arguments. The \
        program then goes on with its default targets.",
    keywords: |_| vec![],
    checks: &[Check::Setting(check)],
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
        true => ended(script, at),
        false => prefix(script, at),
    }?;
    Some(Fault::at(script, at, format!("{name} {message}")).help(help))
}

type Loss = Option<(String, &'static str)>;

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
