//! Builds that give no list, where there is no GPU to detect.

use hiparch_targets::Version;
use hiparch_targets::dialect::Numbering;
use hiparch_targets::fixed::scripts::{
    FOREIGN_PARTS, IMAGE_SECTION, LAST_DEFAULT_LIST, OPTION_RECIPES, ROCM_WORDS, SPACK_ENVIRONMENT,
    TARGET_PARTS, TORCH_EXTENSION,
};
use hiparch_targets::flags::OFFLOAD_ARCH;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, LANGUAGE, NEW, Role, Use, VARIANT};
use crate::language::Language;
use crate::lint::build::{Build, is_switch};
use crate::lint::callee::Callees;
use crate::lint::lists::names_targets;
use crate::lint::machine::{is_unattended, only_compiles, without_gpu};
use crate::word::{base_name, has_part};

pub(super) const RULE: Description = Description {
    rule: Rule::NoTargets,
    id: "no-targets",
    severity: Severity::Warning,
    summary: "No targets are given where there is no GPU to detect",
    explanation: "Without a list, HIP builds for the GPUs of the machine that builds. An image \
        build, a package build and most CI runners have none, so the configure step fails, or \
        the binaries hold only the compiler's default, gfx906. Pass the targets, or give the \
        project a default list.",
    keywords: |_| {
        vec![
            "+rocm",
            "dockerfile_inline",
            IMAGE_SECTION,
            "_HIP_COMPILER",
            "_HIP=O",
            "_HIP\", \"O",
            "_HIPBLAS",
            TORCH_EXTENSION[0],
        ]
    },
    checks: &[
        Check::Command(build),
        Check::Command(spec),
        Check::Script(options),
    ],
};

fn build<'a>(context: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let may_lack_gpu =
        || command.is_in_container || is_unattended(script) || !context.runners(script).is_empty();
    let tool = command
        .is_shell
        .then(|| Build::tool(script, command))?
        .filter(|_| may_lack_gpu())?;
    let reason = why_no_gpu(context, script, command)?;
    let build = Build::new(context, script, command, tool);
    let lack = build.lack(context).filter(|it| !it.has_default)?;
    let is_check = script.root.language == Language::Yaml && only_compiles(script, command);
    let is_listed = |release| {
        LAST_DEFAULT_LIST
            .parse()
            .is_ok_and(|last: Version| release <= last)
    };
    let has_default =
        lack.option.ends_with(NEW) && context.release(script, command).is_some_and(is_listed);
    Fault::in_command(
        command,
        format!("this build names no targets, and {reason}"),
    )
    .help(format!("pass {}", lack.option))
    .unless(
        build.is_open(),
        "a variable, a preset or a file may give the list",
    )
    .unless(
        has_default,
        "the HIP package of that release has a default list",
    )
    // The compiler goes on with its default, and CMake does in most releases of ROCm.
    .unless(
        is_check && lack.option == OFFLOAD_ARCH,
        "the job only checks that the code compiles",
    )
    .note_if(is_check || build.is_unseen(context))
    .into()
}

/// Why a command runs without a GPU, unless what runs its script may give it a list.
fn why_no_gpu<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    command: &Command,
) -> Option<&'static str> {
    // A script runs where its runner does, and may get its list from there.
    let in_runner = |&(runner, call): &(&'a Script<'a>, &'a Command<'a>)| {
        let has_list = runner.uses_in_scope(call).any(|it| {
            it.value.has_targets() || it.role != Role::Read && names_targets(it.name.text)
        });
        without_gpu(runner, call).filter(|_| !has_list)
    };
    without_gpu(script, command).or_else(|| context.runners(script).iter().find_map(in_runner))
}

/// A script that turns HIP on among options whose way to CMake is not followed, and has no list.
fn options<'a>(context: &Context<'a>, script: &'a Script<'a>) -> Vec<Fault<'a>> {
    let settings = || context.settings(script);
    let is_recipe = script.root.ends_with(OPTION_RECIPES);
    let turns_on = |it: &&Use| {
        it.role == Role::Define && (it.name.text == "CMAKE_HIP_COMPILER" || is_switch(script, it))
    };
    let fault = |at: &'a Use<'a>| {
        let command = script.command(at);
        let reason = match is_recipe {
            true => "a package is built for other machines",
            false => why_no_gpu(context, script, command)?,
        };
        let is_followed = Callees::consumer(script, at).is_some()
            || script
                .fed(command)
                .iter()
                .any(|it| Build::tool(script, it).is_some());
        let mut runners = context.runners(script).iter();
        let is_reached =
            command.guard.is_none() || runners.any(|(_, call)| call.has_part(ROCM_WORDS));
        let has_default = || {
            context
                .scripts
                .iter()
                .any(|it| it.is_cmake() && it.uses.iter().any(|it| it.value.has_targets()))
        };
        let fault = Fault::at(
            script,
            at,
            format!("this build names no targets, and {reason}"),
        );
        (is_recipe || is_reached && !is_followed && !has_default())
            .then(|| fault.help(format!("pass -D{NEW} or -D{LANGUAGE}")))
    };
    let Some(switch) = settings().find(turns_on) else {
        return Vec::new();
    };
    // ROCm's own libraries have a default list.
    let package = base_name(script.root.directory().to_str().unwrap_or_default());
    let is_rocms = || {
        context
            .options
            .rows(package)
            .iter()
            .any(|it| it.numbering == Numbering::Rocm)
    };
    let has_list = settings().any(|it| {
        it.value.has_targets()
            || has_part(it.name.text, TARGET_PARTS)
                && !has_part(it.name.text, FOREIGN_PARTS)
                && (it.is_passed() || context.is_list(script, it) || names_targets(it.name.text))
    });
    Vec::from_iter((!has_list && !is_rocms()).then(|| fault(switch)).flatten())
}

/// A Spack spec that asks for ROCm. Spack then takes any target that the package allows.
fn spec<'a>(context: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let is_spec =
        || command.is("spack") && command.has("install") || script.uses_name(command, "SPEC");
    let mut words = (command.text().contains("+rocm") && is_spec() && is_unattended(script))
        .then(|| command.words.iter())?;
    let word = words.find(|it| it.text.contains("+rocm"));
    let word = word.filter(|_| !command.mentions(VARIANT))?;
    let is_preference = |it: &Command| it.mentions(VARIANT) && !it.text().contains("+rocm");
    let is_environment = |it: &&Script| it.root.file_name() == SPACK_ENVIRONMENT;
    let mut scripts = context
        .scripts
        .iter()
        .filter(is_environment)
        .chain([script]);
    let is_preferred = scripts.any(|it| it.commands.iter().any(is_preference));
    let message = "this spec names no targets, so Spack picks one";
    let fault = Fault::new(command.source, word.span(), message)
        .help("add amdgpu_target=...")
        .unless(
            command.text().contains('$'),
            "a variable may give the targets",
        )
        .unless(is_preferred, "the script or an environment gives them");
    Some(fault)
}
