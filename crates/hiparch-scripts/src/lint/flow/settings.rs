//! Settings that override the user, go stale, or come from the builder's GPU.

use std::collections::{HashMap, HashSet};

use super::assignment::{Assignment, Mode, architectures_property, references};
use super::{LANGUAGE, LISTS, Project, Step, placement};
use crate::lint::values::native::{ADVICE, is_opt_in, names_detector};
use crate::lint::{Finding, Rule};
use crate::word::{has_any, has_word, is_word};

/// Where a variable's value comes from. A value made of several has the last of their origins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// Fixed text without targets.
    Text,
    /// Targets that are written in the project.
    Fixed,
    /// Something that the user may set.
    Open,
    /// One of the standard lists of targets.
    Choice,
    /// The GPUs of the machine.
    Machine,
}

/// One finding at most for each setting of a project.
pub(crate) fn check(project: &Project) -> Vec<Finding> {
    let mut findings = placement::check(project);
    let dead: HashSet<_> = findings
        .iter()
        .map(|finding| (finding.path.clone(), finding.line))
        .collect();
    let (origins, saved, cleared) = Default::default();
    let mut run = Run {
        project,
        origins,
        saved,
        cleared,
        has_language: project.steps.iter().any(Step::enables_hip_language),
    };
    let others = project.steps.iter().filter_map(|step| run.step(step));
    // One detection feeds many flags, so a file is faulted for it once.
    let mut detecting = HashSet::new();
    findings.extend(others.filter(|finding| match finding.rule {
        Rule::BuilderGpu => detecting.insert(finding.path.clone()),
        _ => !dead.contains(&(finding.path.clone(), finding.line)),
    }));
    findings
}

/// What is known at one point of a configure run.
struct Run<'a> {
    project: &'a Project<'a>,
    origins: HashMap<&'a str, Origin>,
    /// Lists that were copied to another variable, and so may be restored.
    saved: HashSet<&'a str>,
    /// Cache entries that are removed on every run.
    cleared: HashSet<&'a str>,
    /// Whether the project enables the HIP language, which alone reads a target's property.
    has_language: bool,
}

impl<'a> Run<'a> {
    fn step(&mut self, step: &'a Step<'a>) -> Option<Finding> {
        let Some(write) = Assignment::of(step.call) else {
            self.note_other_call(step);
            return self
                .detected_flag(step)
                .or_else(|| self.fixed_property(step));
        };
        let origin = self.origin_of(step, write);
        let finding = self
            .judge(step, write, origin)
            .or_else(|| self.detected_flag(step));
        self.record(step, write, origin);
        finding
    }

    fn known(&self, variable: &str) -> Option<Origin> {
        if LISTS.contains(&variable) {
            Some(Origin::Choice)
        } else {
            self.origins.get(variable).copied()
        }
    }

    fn origin_of(&self, step: &Step, write: Assignment) -> Origin {
        let words = || write.values.iter().map(|value| value.text);
        let expanded = write
            .inputs()
            .map(|variable| self.known(variable).unwrap_or(Origin::Open));
        let by_name = words()
            .filter(|_| write.mode == Mode::Computed)
            .filter_map(|word| self.known(word));
        let own = match step.is(&["execute_process", "find_program", "rocm_local_targets"]) {
            true if names_detector(step.text()) => Origin::Machine,
            true => Origin::Open,
            false if words().any(|word| word.contains("gfx")) => Origin::Fixed,
            false => Origin::Text,
        };
        match expanded.chain(by_name).fold(own, Origin::max) {
            Origin::Machine if self.project.is_guarded(step, is_opt_in) => Origin::Open,
            origin => origin,
        }
    }

    fn record(&mut self, step: &Step, write: Assignment<'a>, mut origin: Origin) {
        let name = write.name.text;
        // A default, or a value for when the variable is unset, leaves the last word to the user.
        let tests_it = |condition: &str| has_word(condition, name);
        if origin <= Origin::Fixed
            && (write.mode == Mode::Default || self.project.is_guarded(step, tests_it))
        {
            origin = Origin::Open;
        }
        let known = self.origins.entry(name).or_insert(origin);
        let replaces = step.branch.is_none() && write.mode != Mode::Append;
        *known = if replaces { origin } else { origin.max(*known) };
        if write.mode == Mode::Plain {
            self.saved.extend(
                write
                    .inputs()
                    .filter(|&input| input != name && LISTS.contains(&input)),
            );
        }
    }

    fn note_other_call(&mut self, step: &'a Step<'a>) {
        if step.is(&["unset"]) && step.call.arguments.len() == 2 {
            self.cleared.extend(step.call.words().next());
        } else if !step.is(&[
            "if",
            "elseif",
            "else",
            "endif",
            "endforeach",
            "list",
            "message",
        ]) {
            // Any other command may write a variable that it is given by name.
            for word in step.call.words() {
                if let Some(origin) = self.origins.get_mut(word) {
                    *origin = Origin::Open.max(*origin);
                }
            }
        }
    }

    fn judge(&self, step: &Step, write: Assignment, origin: Origin) -> Option<Finding> {
        let name = write.name.text;
        let (rule, message, help) = match origin {
            Origin::Machine if LISTS.contains(&name) => (
                Rule::BuilderGpu,
                format!("{name} is set from the GPUs of the machine that builds"),
                ADVICE,
            ),
            Origin::Fixed if LISTS.contains(&name) && self.overrides(step, write) => (
                Rule::OverriddenChoice,
                format!("this fixed list replaces whatever the user gives with -D{name}"),
                "make it a default: set(... CACHE STRING ...) without FORCE",
            ),
            Origin::Choice if self.goes_stale(write) => (
                Rule::StaleCache,
                format!("{name} keeps its first value when the targets change on a reconfigure"),
                "set a normal variable instead",
            ),
            _ => return None,
        };
        Some(Finding::new(rule, step.source, write.name.span.clone(), message).help(help))
    }

    fn overrides(&self, step: &Step, write: Assignment) -> bool {
        matches!(write.mode, Mode::Plain | Mode::Parent | Mode::Forced)
            && !self.saved.contains(write.name.text)
            && self.ignores_user(step)
    }

    /// Whether a step runs whatever targets the user gives.
    fn ignores_user(&self, step: &Step) -> bool {
        let is_about_gpus = |word: &str| {
            has_any(word, &["target", "arch", "gfx", "gpus"])
                && word != "TARGET"
                && !has_any(word, &["arch64", "search"])
        };
        let chooses = |condition: &str| condition.split(|c| !is_word(c)).any(is_about_gpus);
        // A file that nothing includes is a toolchain or cache file, and so is the user's choice.
        step.ordered && step.scope.is_listfile() && !self.project.is_guarded(step, chooses)
    }

    /// A target's own list of architectures, written out.
    fn fixed_property(&self, step: &Step) -> Option<Finding> {
        let (name, values) = architectures_property(step.call)?;
        let is_fixed = values.iter().any(|value| value.text.contains("gfx"))
            && !values.iter().any(|value| value.text.contains('$'));
        (is_fixed && self.has_language && self.ignores_user(step)).then(|| {
            let message =
                format!("this fixed list replaces whatever the user gives with -D{LANGUAGE}");
            Finding::new(
                Rule::OverriddenChoice,
                step.source,
                name.span.clone(),
                message,
            )
            .help(format!("remove it, and give {LANGUAGE} a cache default"))
        })
    }

    fn goes_stale(&self, write: Assignment) -> bool {
        let name = write.name.text;
        // A list that is set from itself, or from a copy of itself, only gets its type.
        let is_itself = write.reads(name)
            || self.saved.contains(name) && !LISTS.iter().any(|list| write.reads(list));
        write.mode == Mode::Default && !is_itself && !self.cleared.contains(name)
    }

    /// An architecture flag whose value was detected.
    fn detected_flag(&self, step: &Step) -> Option<Finding> {
        let flag = step.call.arguments.iter().find(|argument| {
            let value = argument
                .text
                .split_once("--offload-arch=$")
                .map_or("", |_| argument.text);
            references(value).any(|name| self.known(name) == Some(Origin::Machine))
        })?;
        let message = "this flag names the GPUs of the machine that builds";
        let finding = Finding::new(Rule::BuilderGpu, step.source, flag.span.clone(), message);
        (!self.project.is_guarded(step, is_opt_in)).then(|| finding.help(ADVICE))
    }
}
