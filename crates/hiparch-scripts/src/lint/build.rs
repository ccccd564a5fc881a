//! One command that builds something: what it is given, and whether it lacks a list of targets.

use hiparch_targets::dialect::{Dialect, Numbering, Via};
use hiparch_targets::fixed::scripts::{
    BUILD_NO_KERNELS, CMAKE_BACKENDS, CUDA_WORDS, DEVICE_ONLY, FOREIGN_PARTS, OPTION_PARTS,
    PATH_PARTS, PIP_COMMANDS, PIPS, PRESETS, PRETENDED_GPUS, PYPROJECT, ROCM_WORDS, SOURCE_ENDINGS,
    TARGET_PARTS, TOOLCHAIN_PARTS, TORCH_EXTENSION, TRUE_WORDS,
};
use hiparch_targets::flags::OFFLOAD_ARCH;

use super::callee::Callee;
use super::context::Context;
use super::lists::names_targets;
use super::machine::image;
use super::project::{Project, is_target_flag, list_uses, own_option, reader_before};
use super::switches::{Switches, is_off};
use super::tool::Tool;
use crate::facts::{Command, Effect, LANGUAGE, LISTS, Mode, NEW, Role, Script, Use, Word};
use crate::language::Language;
use crate::word::{has_part, is_among, is_word, looks_like_target, repository_name};

pub(super) struct Build<'a> {
    script: &'a Script<'a>,
    command: &'a Command<'a>,
    pub tool: Tool,
    callee: Callee<'a>,
    /// The uses of the command, and of the assignments that end up in it.
    own: Vec<&'a Use<'a>>,
    /// Its environment.
    inherited: Vec<&'a Use<'a>>,
}

/// The option that a build lacks.
pub(super) struct Lack {
    pub option: String,
    /// Whether the project then builds a list of its own, and not the builder's GPU.
    pub has_default: bool,
}

impl<'a> Build<'a> {
    /// The tool that a command runs. CMake code runs one through a few of its own commands.
    pub fn tool(script: &Script, command: &Command) -> Option<Tool> {
        if !script.is_cmake() {
            let tool = command.is_shell.then(|| Tool::of(command))?;
            return tool.filter(|&it| it != Tool::Compiler || compiles_hip(script, command));
        }
        let has_option = || {
            script
                .uses_in(command)
                .iter()
                .any(|it| it.role == Role::Define)
        };
        match &*command.program {
            "externalproject_add" | "execute_process" if has_option() && !command.has("-P") => {
                Some(Tool::CMake)
            }
            "add_custom_command" | "add_custom_target" if makes_device_code(script, command) => {
                Some(Tool::Compiler)
            }
            _ => None,
        }
    }

    pub fn new(
        context: &Context<'a>,
        script: &'a Script<'a>,
        command: &'a Command<'a>,
        tool: Tool,
    ) -> Self {
        let uses =
            |commands: Vec<&'a Command<'a>>| commands.into_iter().flat_map(|it| script.uses_in(it));

        let callee = match script.is_cmake() {
            true => {
                let places = ["GIT_REPOSITORY", "SOURCE_DIR", "WORKING_DIRECTORY"];
                let path = places
                    .iter()
                    .find_map(|it| command.after(it))
                    .map_or("", |it| it.text);
                Callee::Other(repository_name(path).to_owned())
            }
            false => match context.callees.of_command(script, command, tool) {
                // Without setup.py, pip builds a CMake project through scikit-build-core.
                Callee::Unknown if tool == Tool::Pip => {
                    context.callees.of_command(script, command, Tool::CMake)
                }
                callee => callee,
            },
        };
        Self {
            own: uses(script.feeding(command)).collect(),
            inherited: context.exports(script, command),
            script,
            command,
            tool,
            callee,
        }
    }

    /// The project of the tree that it builds.
    pub fn project(&self) -> Option<&'a Script<'a>> {
        self.callee.clone().own()
    }

    /// Whether the project that it builds is unseen, and may have a default list.
    pub fn is_unseen(&self, context: &Context<'a>) -> bool {
        let mut uses = self.own.iter().chain(&self.inherited);
        // The dialects know what a project does whose backend for ROCm is turned on by name.
        let is_known =
            |it: &&Use| is_switch(self.script, it) && context.is_projects_own(it.name.text);
        // The device code may be in a submodule.
        let is_wrapper = |it| {
            matches!(
                context.project(it),
                Project {
                    is_open: true,
                    finds_hip: false,
                    enables_hip: false,
                    ..
                }
            )
        };
        self.tool != Tool::Compiler && self.project().is_none_or(is_wrapper) && !uses.any(is_known)
    }

    fn row(&self, context: &Context<'a>) -> Option<&'a Dialect> {
        match &self.callee {
            Callee::Other(name) => context.compiled(name),
            _ => None,
        }
    }

    /// Whether it is given anything that may be a list of targets.
    pub fn has_list(&self, context: &Context<'a>) -> bool {
        let (script, project) = (self.script, self.project());
        let is_list = |it: &&Use| {
            let name = it.name.text;
            let is_named = it.gives_value()
                && has_part(name, TARGET_PARTS)
                && !has_part(name, FOREIGN_PARTS)
                && !is_off(script.text(it));
            // What a CMake project does with an option of its own is seen in its code.
            let is_own = it.role == Role::Define
                && !context.is_list(script, it)
                && project.is_some_and(|it| it.is_cmake() && it.named(name).next().is_some());
            (is_named || it.value.has_targets()) && !is_own
        };
        let is_read = |it: &&Use| {
            let name = it.name.text;
            let reads = |it: &Use| {
                it.role == Role::ReadEnvironment || !matches!(self.tool, Tool::CMake | Tool::Meson)
            };
            // A standard list that no command passes on is the fault of its own line.
            let is_passed_on =
                LISTS.contains(&name) && script.named(name).any(|it| it.role == Role::Read);
            // Nor does a CMake build take the variable of another project, such as PyTorch's.
            let is_anothers = context.is_projects_own(name)
                && self
                    .own
                    .iter()
                    .any(|it| it.role == Role::Define && is_switch(script, it))
                && self.row(context).is_some_and(|row| {
                    row.settings
                        .iter()
                        .all(|it| it.name != name && it.via != Via::CmakeSwitch)
                });
            it.within.is_some()
                || context.options.is_given(script, it) && !is_passed_on && !is_anothers
                || project.map_or(self.row(context).is_none(), |it| it.named(name).any(reads))
        };
        self.own.iter().any(is_list) || self.inherited.iter().any(|it| is_list(it) && is_read(it))
    }

    /// Whether a variable, a preset or a file that is not followed may give it a list.
    pub fn is_open(&self) -> bool {
        let (script, words) = (self.script, &self.command.words);
        let is_variable = |word: &Word| {
            word.text.starts_with(['$', '%'])
                && !word.text.contains('/')
                && !has_part(word.text, PATH_PARTS)
        };
        let is_unset = |it: &&Use| {
            let (name, mut writes) = (it.name.text, script.writes(it.name.text));
            let may_be_options = match script.root.language {
                Language::Make if script.is_whole() => false,
                Language::Make | Language::CMake => {
                    has_part(name, OPTION_PARTS) || has_part(name, TARGET_PARTS)
                }
                _ => {
                    !name.starts_with("CI_")
                        && !has_part(name, PATH_PARTS)
                        && !has_part(name, "version jobs")
                }
            };
            it.role == Role::Read
                && may_be_options
                && writes.all(|it| it.mode() == Some(Mode::Default))
        };
        let may_choose = |text: &str| {
            let mut words = text.split(|c| !is_word(c));
            text.contains("\"include\"")
                || has_part(text, TOOLCHAIN_PARTS)
                || words.any(|it| names_targets(it) || looks_like_target(it))
        };
        // Only some backends run CMake.
        let is_packaged = self.tool == Tool::Pip
            && self.project().is_some_and(Script::is_cmake)
            && self
                .settings(PYPROJECT)
                .is_some_and(|it| !has_part(&it, CMAKE_BACKENDS) || may_choose(&it));
        let is_file = |word: &Word| {
            word.text.starts_with("--preset")
                && self.settings(PRESETS).is_none_or(|it| may_choose(&it))
                || word.text.starts_with("-C") && self.tool == Tool::CMake
                || has_part(word.text, TOOLCHAIN_PARTS)
                || word.text.starts_with('{')
        };
        let forwards = script
            .feeding(self.command)
            .iter()
            .any(|it| it.text().contains("-D${"));
        words.iter().any(is_variable) && self.own.iter().any(is_unset)
            || words.iter().any(is_file)
            || forwards
            || PRETENDED_GPUS
                .iter()
                .any(|it| script.root.text.contains(it))
            || is_packaged
    }

    /// The text of a file at the top of its project, without comments.
    fn settings(&self, name: &str) -> Option<String> {
        let text = hiparch_files::read_text(self.project()?.root.directory().join(name)).ok()?;
        let lines = text.lines().filter_map(|it| it.split('#').next());
        Some(Vec::from_iter(lines).join("\n"))
    }

    /// What it needs in order to build for chosen targets, if it compiles device code.
    pub fn lack(&self, context: &Context<'a>) -> Option<Lack> {
        let (script, command) = (self.script, self.command);
        let is_cuda = |it: &&Use| {
            let is_named = has_part(it.name.text, CUDA_WORDS) && !is_off(script.text(it));
            it.gives_value() && (is_named || has_part(script.text(it), CUDA_WORDS))
        };
        let is_switched = self.own.iter().any(|it| is_switch(script, it));
        if self.has_list(context) || self.own.iter().any(is_cuda) && !is_switched {
            return None;
        }
        let lack = |option: &str, has_default| {
            Some(Lack {
                option: option.to_owned(),
                has_default,
            })
        };
        let image = image(script, command);
        let names_compiler = |it: &&Use| {
            let value = script.text(it);
            it.gives_value()
                && (has_part(value, &script.conventions.rocm_compilers) || has_part(value, "rocm"))
        };
        let is_for_rocm = is_switched
            || image.iter().any(|it| has_part(it.text(), "rocm"))
            || self.own.iter().any(names_compiler);
        let has_rocm = || {
            let mut near = script.scope(command).into_iter().flatten();
            near.any(|it| has_part(it.text(), "rocm"))
        };
        // pip finds a wheel for most names.
        let is_path = |it: Word| {
            it.text.starts_with('.') && !it.text.ends_with(".whl") || it.text.starts_with("git+")
        };
        let is_source = self.tool == Tool::Pip
            && !command.has("sdist")
            && (command.has("setup.py") || command.has("build") || command.operands().any(is_path));
        if self.tool == Tool::Pip
            && !is_source
            && !command.operands().any(|it| {
                !is_among(it.text, PIPS)
                    && !is_among(it.text, PIP_COMMANDS)
                    && !it.text.ends_with(".txt")
            })
        {
            return None;
        }
        let is_preset = |names: &Vec<String>| image.iter().any(|it| has_part(it.text(), names));
        let unnamed = lack("the project's option for targets", false).filter(|_| is_switched);
        let given = [&self.inherited[..], &self.own].concat();
        if given
            .iter()
            .any(|it| BUILD_NO_KERNELS.contains(&it.name.text) && !is_off(script.text(it)))
        {
            return None;
        }
        let [class, dialect] = TORCH_EXTENSION else {
            return None;
        };
        let is_extension = |it: &Script| {
            self.tool == Tool::Pip
                && it.root.text.contains(class)
                && !it.uses.iter().any(is_target_flag)
        };
        let (project, row) = match self.project() {
            Some(project) if is_extension(project) => (None, context.compiled(dialect)),
            project => (project, self.row(context)),
        };
        match (self.tool, project, row) {
            (Tool::Compiler, ..) => lack(OFFLOAD_ARCH, false),
            (Tool::Pip, Some(_), _) if !is_source => None,
            // A project for several vendors asks what is installed, and not a switch.
            (tool, Some(project), _)
                if !project.is_cmake() && !is_for_rocm && (tool == Tool::Pip || !has_rocm()) =>
            {
                None
            }
            (_, Some(project), _) => {
                let switches = Switches {
                    project,
                    given: &given,
                    is_for_rocm,
                };
                if !project.is_cmake() {
                    let compiles = |it: &Command| {
                        // Meson only looks the compiler up by name.
                        let finds_driver =
                            self.tool == Tool::Meson && it.is(&script.conventions.hip_drivers);
                        (it.is_shell && compiles_hip(project, it) || finds_driver)
                            && switches.reach(it)
                    };
                    let has_no_flag = project.is_whole()
                        && !project.commands.iter().any(|it| it.is("subdir"))
                        && !project.uses.iter().any(is_target_flag)
                        && project.commands.iter().any(compiles);
                    return lack(
                        detected_variable(context, &switches)
                            .or(has_no_flag.then_some(OFFLOAD_ARCH))?,
                        false,
                    );
                }
                // The device code may be in a submodule.
                let whole = context.project(project);
                let is_outside = whole.is_open
                    && !whole.finds_hip
                    && list_uses(project).next().is_none()
                    && own_option(project).is_none();
                let may_be_preset =
                    whole.finds_others && script.conventions.set_by_images.values().any(is_preset);
                cmake_option(context, &switches)
                    .or(unnamed.filter(|_| is_outside && !may_be_preset))
            }
            (tool, None, Some(row)) => {
                let is_cmake = |via| matches!(via, Via::Cmake | Via::CmakeSwitch);
                let mut settings = row.settings.iter();
                let Some(setting) = settings.find(|it| is_cmake(it.via) == (tool == Tool::CMake))
                else {
                    return unnamed;
                };
                let is_rocms_own = row.numbering == Numbering::Rocm;
                let is_switched = given.iter().any(|it| is_switch(script, it));
                let is_compiled = is_source && is_for_rocm;
                let setters = script.conventions.set_by_images.get(&setting.name);
                let is_preset = setters.is_some_and(is_preset);
                let option = format!(
                    "{}{}",
                    if tool == Tool::CMake { "-D" } else { "" },
                    setting.name
                );
                lack(&option, is_rocms_own).filter(|_| {
                    (is_rocms_own || is_switched && !command.has("--index-url") || is_compiled)
                        && !is_preset
                })
            }
            (_, None, None) => unnamed,
        }
    }
}

/// Whether a command compiles device code, by an option or by the name of its source.
pub(super) fn makes_device_code(script: &Script, command: &Command) -> bool {
    let has_source = || command.words.iter().any(|it| it.text.ends_with(".hip"));
    DEVICE_ONLY.iter().any(|it| command.has(it))
        || command.after("-x").is_some_and(|it| it.text == "hip") && !command.has("/dev/null")
        || has_source() && has_part(&command.program, &script.conventions.hip_compilers)
}

/// Whether a command compiles a source as HIP, which may hold only host code.
fn compiles_hip(script: &Script, command: &Command) -> bool {
    let mut extensions = command
        .words
        .iter()
        .filter_map(|it| it.text.rsplit_once('.'));
    let has_source = command.has("-c")
        || command.has("$<")
        || extensions.any(|(_, it)| is_among(it, SOURCE_ENDINGS));
    let is_driver = |name: &str| has_part(name, &script.conventions.hip_drivers);
    let variable = command.program.trim_matches(['$', '(', ')', '{', '}']);
    let mut values = script.writes(variable).map(|it| script.text(it)).peekable();
    let holds_driver = values.peek().is_some() && values.all(is_driver);
    makes_device_code(script, command)
        || has_source && (is_driver(&command.program) || holds_driver)
}

/// Whether a use turns a project's backend for ROCm on.
pub(super) fn is_switch(script: &Script, at: &Use) -> bool {
    let (name, value) = (at.name.text, script.text(at));
    matches!(at.role, Role::Define | Role::Argument | Role::Export(_))
        && (has_part(name, ROCM_WORDS) && is_among(value, TRUE_WORDS)
            || is_among(value, ROCM_WORDS))
}

/// The option that a CMake project needs, if it builds device code.
fn cmake_option(context: &Context, switches: &Switches) -> Option<Lack> {
    let project = switches.project;
    let is_default = |it: &Use| {
        let is_late = it.mode() == Some(Mode::Default)
            && reader_before(project, it.name.text, project.command(it)).is_some();
        it.mode().is_some()
            && !is_late
            && !it.value.span.is_empty()
            && !it.value.variable().is_some_and(|it| LISTS.contains(&it))
    };
    let chooses = |it: &Use| {
        let is_flag = is_target_flag(it) && (it.value.is_copy || it.value.has_targets());
        (is_flag || it.role == Role::Property) && !project.flow(it).has_standard_list()
    };
    let has_device_code =
        context.project(project).links_device || project.uses.iter().any(is_target_flag);
    // An optional search finds nothing on a machine without ROCm.
    let is_found = |it: &Command| {
        switches.is_for_rocm
            || match it.effect {
                // A variable that names the languages may hold others.
                Effect::EnablesHip => it.has("HIP"),
                _ => it.guard.is_none() || it.has("REQUIRED"),
            }
    };
    let runs = |effect| {
        project
            .with_effect(effect)
            .any(|it| switches.reach(it) && is_found(it))
    };
    let name = match runs(Effect::EnablesHip) {
        true => LANGUAGE,
        false => (runs(Effect::FindsHip) && has_device_code).then_some(NEW)?,
    };
    Some(Lack {
        option: format!("-D{name}"),
        has_default: list_uses(project).any(is_default) || project.uses.iter().any(chooses),
    })
}

/// The variable that a Makefile or `setup.py` needs, if its default is to detect the GPUs.
fn detected_variable<'a>(context: &Context, switches: &Switches<'_, 'a>) -> Option<&'a str> {
    let project = switches.project;
    let is_detected = |it: &&Use| {
        let is_native = it.value.items.iter().any(|it| it.text == "native");
        it.mode().is_some() && (is_native || context.detects(project, it))
    };
    let mut detected = project.uses.iter().filter(is_detected);
    let detected = detected.find(|it| switches.reach(project.command(it)))?;
    let command = project.command(detected);
    let mut uses = project
        .fed(command)
        .into_iter()
        .flat_map(|it| project.uses_in(it));
    let outside = project
        .uses_in(command)
        .iter()
        .find(|it| it.role == Role::ReadEnvironment);
    let name = outside.unwrap_or(detected).name.text;
    (uses.any(is_target_flag) && switches.given.iter().all(|it| it.name.text != name))
        .then_some(name)
}
