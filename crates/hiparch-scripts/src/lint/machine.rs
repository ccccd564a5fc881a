//! On which kind of machine a command runs.

use hiparch_targets::fixed::scripts::{
    CONDA_RECIPES, GPU_DEVICE, IMAGE_HEADER, IMAGE_SECTION, PACKAGE_SCRIPTS, PUBLISHING_WORDS,
    RUNNER_KEYS,
};

use crate::facts::{Command, Script};
use crate::language::Language;
use crate::word::{has_part, is_among};

/// Whether a script builds an image or a package, or is a CI job.
pub(super) fn is_unattended(script: &Script) -> bool {
    script.root.language == Language::Yaml || what_it_builds(script).is_some()
}

fn what_it_builds(script: &Script) -> Option<&'static str> {
    let (root, name) = (script.root, script.root.file_name());
    let is_conda = || {
        CONDA_RECIPES
            .iter()
            .any(|it| root.directory().join(it).exists())
    };
    match root.language {
        Language::Docker => Some("an image build has no GPU"),
        Language::Shell if is_definition(script) => Some("an image build has no GPU"),
        language => (language == Language::Spec
            || root.ends_with(PACKAGE_SCRIPTS)
            || name == "build.sh" && is_conda())
        .then_some("a package is built for other machines"),
    }
}

/// Why the machine that runs a command has no GPU, or none that the build is meant for.
pub(super) fn without_gpu(script: &Script, command: &Command) -> Option<&'static str> {
    match script.root.language {
        _ if command.is_in_image => Some("an image build has no GPU"),
        _ if command.is_in_container => Some("the container has no /dev/kfd"),
        Language::Yaml => job_without_gpu(script, command),
        Language::Shell if is_definition(script) && is_run_later(script, command) => None,
        _ => what_it_builds(script),
    }
}

/// Whether a script is an Apptainer definition.
fn is_definition(script: &Script) -> bool {
    let first = script.commands.first();
    first.is_some_and(|it| is_among(&it.program, IMAGE_HEADER))
}

/// Whether a command of an Apptainer definition stands outside the section that builds the image.
fn is_run_later(script: &Script, command: &Command) -> bool {
    let mut earlier = script.commands[..command.index].iter();
    let section = earlier.rfind(|it| it.text().starts_with('%'));
    section.is_some_and(|it| !it.text().starts_with(IMAGE_SECTION))
}

/// The same for a job of a CI system.
fn job_without_gpu(script: &Script, command: &Command) -> Option<&'static str> {
    let job = script.section(command);
    let setting = |key| job.iter().find(|it| script.uses_name(it, key));
    // The labels of hosted runners are a system and a version, such as ubuntu-24.04.
    let is_hosted = |label: &str| {
        label.split_once('-').is_some_and(|(system, version)| {
            is_among(system, &script.conventions.hosted_runners)
                && (version == "latest" || version.parse::<f32>().is_ok())
        })
    };
    let runners = job.iter().flat_map(|it| script.uses_in(it));
    let runner = runners.rev().find(|it| is_among(it.name.text, RUNNER_KEYS));
    let labels = runner.map_or(Vec::new(), |it| script.flow(it).writes);
    let mut labels = labels.iter().flat_map(|it| &it.value.items).peekable();
    let is_hosted = labels.peek().is_some() && labels.all(|it| is_hosted(it.text));
    let shell = setting("shell").filter(|it| it.mentions("docker"));
    let has_container = setting("container").or(shell).is_some();
    let has_device = job.iter().any(|it| it.text().contains(GPU_DEVICE));
    match () {
        _ if is_hosted => Some("hosted runners have no AMD GPU"),
        _ if has_container && !has_device => Some("the job's container has no /dev/kfd"),
        _ if !has_device && job.iter().any(|it| it.is(&script.conventions.schedulers)) => {
            Some("the job runs its programs on other nodes")
        }
        _ if setting("artifacts").is_some() && !runs_programs(script, job) => {
            Some("the job builds for other jobs")
        }
        _ => None,
    }
}

/// Whether the CI job of a command neither keeps what it builds, nor runs it on other nodes.
pub(super) fn only_compiles(script: &Script, command: &Command) -> bool {
    let job = script.section(command);
    let keeps = |it: &Command| {
        it.is(&script.conventions.schedulers)
            || has_part(it.text(), PUBLISHING_WORDS)
            || script
                .uses_in(it)
                .iter()
                .any(|it| is_among(it.name.text, PUBLISHING_WORDS))
    };
    let is_thrown_away = command
        .after("-o")
        .is_some_and(|it| it.text.starts_with("/tmp/"));
    is_thrown_away && command.has("-c") || !command.is_in_image && !job.iter().any(keeps)
}

/// The commands that name the container image in which a command runs.
pub(super) fn image<'a>(script: &'a Script<'a>, command: &Command) -> Vec<&'a Command<'a>> {
    let names_image = |it: &&Command| {
        it.is("FROM From:")
            || script.root.language == Language::Yaml
                && ["image", "container"]
                    .iter()
                    .any(|key| script.uses_name(it, key))
    };
    let commands = script.scope(command).into_iter().flatten();
    commands
        .filter(names_image)
        .flat_map(|it| script.feeding(it))
        .collect()
}

/// Whether some commands run a program that they may have built.
pub(super) fn runs_programs(script: &Script, commands: &[Command]) -> bool {
    let is_built = |it: &Command| {
        let path = it
            .text()
            .split_whitespace()
            .find(|word| word.ends_with(&*it.program));
        path.is_some_and(|path| path.starts_with("./"))
            && !it.program.contains('.')
            && !it.is("configure")
    };
    let runs = |it: &Command| it.is(&script.conventions.launchers) || is_built(it);
    commands.iter().any(runs)
}
