//! All that rules may know: the facts of a tree, and what follows from them.

use std::collections::HashMap;
use std::sync::OnceLock;

use hiparch_targets::dialect::Dialect;
use hiparch_targets::{Catalog, Version};

use super::callee::Callees;
use super::lists::{Options, names_targets};
use super::machine::is_unattended;
use super::project::{Project, is_target_flag};
use super::purpose::{Purpose, purposes};
use super::rename::Decision;
use super::ties::releases;
use super::tool::file_run;
use crate::facts::{Command, Role, Script, Use};
use crate::language::Language;
use crate::source::Source;
use crate::word::{find_word, has_part};

pub(super) struct Context<'a> {
    pub catalog: &'a Catalog,
    pub options: &'a Options<'a>,
    pub callees: &'a Callees<'a>,
    /// What the rename does with each place, by script.
    pub decisions: &'a [Vec<Decision<'a>>],
    pub scripts: &'a [Script<'a>],
    memos: Vec<Memo<'a>>,
    by_path: OnceLock<Vec<&'a Script<'a>>>,
    runners: OnceLock<HashMap<&'a str, Vec<(&'a Script<'a>, &'a Command<'a>)>>>,
}

/// What has been worked out about one script.
#[derive(Default)]
struct Memo<'a> {
    settings: OnceLock<Vec<&'a Use<'a>>>,
    exports: OnceLock<Vec<&'a Use<'a>>>,
    first_list: OnceLock<Option<&'a Use<'a>>>,
    purposes: OnceLock<Vec<Purpose>>,
    project: OnceLock<Project>,
    releases: OnceLock<HashMap<&'a str, Version>>,
}

impl<'a> Context<'a> {
    pub fn new(
        catalog: &'a Catalog,
        options: &'a Options<'a>,
        scripts: &'a [Script<'a>],
        callees: &'a Callees<'a>,
        decisions: &'a [Vec<Decision<'a>>],
    ) -> Self {
        Self {
            catalog,
            options,
            callees,
            decisions,
            scripts,
            memos: scripts.iter().map(|_| Memo::default()).collect(),
            by_path: OnceLock::new(),
            runners: OnceLock::new(),
        }
    }

    /// The scripts in and below the directory of `script`.
    pub fn below(&self, script: &Script) -> &[&'a Script<'a>] {
        let all = self.by_path.get_or_init(|| {
            let mut all = Vec::from_iter(self.scripts);
            all.sort_by_key(|it| &it.root.path);
            all
        });
        let directory = script.root.directory();
        let rest = &all[all.partition_point(|it| it.root.path < directory)..];
        &rest[..rest.partition_point(|it| it.root.path.starts_with(directory))]
    }

    /// The uses that give a value to a name.
    pub fn settings(&self, script: &'a Script<'a>) -> impl Iterator<Item = &'a Use<'a>> {
        let all = || script.uses.iter().filter(|it| it.gives_value()).collect();
        self.memos[script.index]
            .settings
            .get_or_init(all)
            .iter()
            .copied()
    }

    /// The uses that put a value into the environment of a command's stage or job.
    pub fn exports(&self, script: &'a Script<'a>, command: &Command) -> Vec<&'a Use<'a>> {
        let is_exported = |it: &&Use| {
            // Docker gives each ARG to the commands of its stage.
            matches!(it.role, Role::Export(_))
                || it.mode().is_some() && script.command(it).is("ARG")
                || it.within.is_some_and(|it| has_part(it, "flags args"))
                    && !matches!(script.root.language, Language::Make | Language::CMake)
        };
        let all = || script.uses.iter().filter(is_exported).collect();
        let all = self.memos[script.index].exports.get_or_init(all);
        let from = |index: usize| all.partition_point(|it| it.command < index);
        let inside =
            |part: &[Command]| Some(&all[from(part.first()?.index)..from(part.last()?.index + 1)]);
        script
            .scope(command)
            .into_iter()
            .filter_map(inside)
            .flatten()
            .copied()
            .collect()
    }

    /// What the items of a use are for.
    pub fn purpose(&self, script: &Script, list: &Use) -> Purpose {
        let memo = &self.memos[script.index].purposes;
        memo.get_or_init(|| purposes(self.options, script, |it| self.is_built(it)))[list.index]
    }

    /// Whether a use gives a list to a build, as a known option or as the compiler's flag.
    pub fn is_list(&self, script: &Script, at: &Use) -> bool {
        is_target_flag(at) || self.options.is_given(script, at)
    }

    /// The first use with which a script gives a list to a build, or gets one from its user.
    pub fn first_list(&self, script: &'a Script<'a>) -> Option<&'a Use<'a>> {
        let is_list = |it: &&Use| {
            let name = it.name.text;
            let is_held = it.mode().is_some()
                && names_targets(name)
                && self.has_targets(script, it)
                && !script.is_only_set(name);
            (is_held || self.is_list(script, it)) && !script.command(it).handles_text()
        };
        *self.memos[script.index]
            .first_list
            .get_or_init(|| self.settings(script).find(is_list))
    }

    /// Whether a value is the output of a program that lists the machine's GPUs.
    pub fn detects(&self, script: &Script, write: &Use) -> bool {
        let (program, text) = (&script.command(write).program, script.text(write));
        let is_run = |name: &String| find_word(text, name).any(|at| !text[..at].ends_with('-'));
        let mut detectors = script.conventions.detectors.iter();
        detectors.any(|it| it == program || is_run(it))
    }

    /// Whether a value has targets that are written out or detected.
    pub fn has_targets(&self, script: &Script, write: &Use) -> bool {
        write.value.has_targets() || self.detects(script, write)
    }

    /// Whether a project is known to compile no device code.
    pub fn needs_no_list(&self, project: &str) -> bool {
        self.catalog
            .conventions()
            .need_no_list
            .iter()
            .any(|it| it == project)
    }

    /// The newest row of a project that compiles device code for each target.
    pub fn compiled(&self, project: &str) -> Option<&'a Dialect> {
        self.options
            .rows(project)
            .pop()
            .filter(|it| !self.needs_no_list(&it.consumer))
    }

    /// Whether a variable is named after a known project, as PYTORCH_ROCM_ARCH is.
    pub fn is_projects_own(&self, name: &str) -> bool {
        name.split('_')
            .next()
            .is_some_and(|it| self.compiled(it).is_some())
    }

    pub fn project(&self, script: &Script) -> Project {
        *self.memos[script.index]
            .project
            .get_or_init(|| Project::of(script))
    }

    /// The ROCm release that a command's file is tied to, or else its runners or its helpers.
    pub fn release(&self, script: &Script<'a>, command: &Command) -> Option<Version> {
        let named_in = |script: &Script<'a>, source: &Source| {
            let memo = &self.memos[script.index].releases;
            let all = memo.get_or_init(|| releases(self.catalog, script));
            all.get(&*source.name).cloned()
        };
        let runners = || {
            self.runners(script)
                .iter()
                .map(|(it, _)| named_in(it, it.root))
        };
        // What a script sources is not followed, and mostly lies beside it.
        let helpers = || {
            let is_helper = |it: &&Script| {
                it.root.language == Language::Shell
                    && it.root.directory() == script.root.directory()
            };
            let all = (script.root.language == Language::Shell && !script.is_whole())
                .then(|| self.below(script))?;
            all.iter()
                .copied()
                .filter(is_helper)
                .filter_map(|it| named_in(it, it.root))
                .max()
        };
        named_in(script, command.source)
            .or_else(|| runners().max()?)
            .or_else(helpers)
    }

    /// The uses of a name in all scripts and documents of the tree.
    pub fn everywhere(&self, name: &str) -> impl Iterator<Item = (&'a Script<'a>, &'a Use<'a>)> {
        let scripts = self.scripts.iter();
        scripts.flat_map(move |script| script.named(name).map(move |it| (script, it)))
    }

    /// Whether any script or document hands a value for this name to a program.
    pub fn is_passed(&self, name: &str) -> bool {
        self.everywhere(name).any(|(_, it)| it.is_passed())
    }

    /// Whether any script puts this variable into an option for targets.
    pub fn is_built(&self, name: &str) -> bool {
        let is_option = |it: &str| self.options.by_name.contains_key(it);
        self.everywhere(name)
            .any(|(_, it)| !it.gives_value() && it.within.is_some_and(is_option))
    }

    /// The scripts of the tree that may read this environment variable.
    pub fn environment_readers(&self, name: &str) -> impl Iterator<Item = &'a Script<'a>> {
        self.everywhere(name).filter_map(|(script, it)| {
            (it.role == Role::ReadEnvironment || it.role == Role::Read && !script.is_cmake())
                .then_some(script)
        })
    }

    pub fn is_read_from_environment(&self, name: &str) -> bool {
        self.environment_readers(name).next().is_some()
    }

    /// The commands of image builds and CI jobs that run a shell script.
    pub fn runners(&self, script: &Script) -> &[(&'a Script<'a>, &'a Command<'a>)] {
        let all = self.runners.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            for script in self.scripts.iter().filter(|it| is_unattended(it)) {
                for command in script.commands.iter().filter(|it| it.is_shell) {
                    all.entry(file_run(command))
                        .or_default()
                        .push((script, command));
                }
            }
            all
        });
        let name = script.root.file_name();
        let found = all.get(name).filter(|_| name.ends_with(".sh"));
        found.map_or(&[], Vec::as_slice)
    }
}
