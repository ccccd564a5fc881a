//! A build that gets no list, in a script that gives one to other commands.

use crate::facts::{Command, Script};
use crate::language::Language;
use crate::lint::build::{Build, makes_device_code};
use crate::lint::check::Found;
use crate::lint::context::Context;
use crate::lint::fault::Fault;
use crate::lint::ties::is_trial;
use crate::lint::tool::Tool;

/// How many commands before a build are compared with it.
const NEAR: usize = 64;

pub(super) fn check<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    command: &'a Command<'a>,
) -> Found<'a> {
    let list = context
        .first_list(script)
        .filter(|_| script.root.language != Language::Document)?;
    let tool = Build::tool(script, command)?;
    let build = Build::new(context, script, command, tool);
    let lack = build.lack(context).filter(|it| !it.has_default)?;
    // A source that is not plainly HIP may hold only host code.
    if tool == Tool::Compiler && !makes_device_code(script, command) {
        return None;
    }
    let has_list = |it: &'a Command<'a>| {
        Build::tool(script, it) == Some(tool)
            && Build::new(context, script, it, tool).has_list(context)
    };
    let earlier = script.commands[..command.index].iter().rev().take(NEAR);
    let directory = |it: &Command<'a>| it.after("-B").map(|it| it.text);
    let mut here = earlier.take_while(|it| !it.is("# FROM cd"));
    let is_cached = tool == Tool::CMake
        && !script.is_cmake()
        && here.any(|it| directory(it) == directory(command) && has_list(it));
    let is_alternative = script.are_exclusive(command, script.command(list));
    Fault::in_command(
        command,
        "this gets no targets, and so builds for the builder's GPU",
    )
    .help(format!(
        "pass {}, with the list of {}",
        lack.option,
        script.command(list).place()
    ))
    // The GPU of a CI job is mostly the one that it tests.
    .note_if(script.root.language == Language::Yaml || build.is_unseen(context))
    .unless(
        build.is_open(),
        "a variable, a preset or a file may give the list",
    )
    .unless(
        is_alternative,
        "it is the branch for users who give no list",
    )
    .unless(
        is_trial(script, command),
        "a test or an example runs where it is built",
    )
    .unless(is_cached, "the cache keeps the list of an earlier run")
    .into()
}
