//! How the CMake code of one project uses the two names.

use std::collections::{HashMap, HashSet};

use super::mention::{Mention, Role, names_with, role_in_call};
use super::template::expands_old_name;
use crate::lint::flow::assignment::{Assignment, Mode};
use crate::lint::flow::{NEW, OLD, Project, Step};
use crate::source::Source;
use crate::word::has_word;

/// A mention of either name in a call.
pub(super) struct Use<'a> {
    /// The step's place in the run.
    pub index: usize,
    pub step: &'a Step<'a>,
    pub mention: Mention<'a>,
    pub role: Role,
}

impl<'a> Use<'a> {
    /// Whether it is about the CMake variable itself.
    pub fn is_code(&self) -> bool {
        matches!(self.role, Role::Read | Role::Write | Role::Forwarded)
    }

    pub fn assignment(&self) -> Option<Assignment<'a>> {
        Assignment::of(self.step.call)
    }
}

pub(super) struct Usage<'a> {
    pub project: &'a Project<'a>,
    /// The uses in the project's own files.
    pub own: Vec<Use<'a>>,
    /// The uses in vendored or excluded files that it runs.
    pub foreign: Vec<Use<'a>>,
    /// The `if` of each chain that chooses between the two names.
    pub shims: HashSet<usize>,
    pub finds_hip: bool,
}

impl<'a> Usage<'a> {
    pub fn of(project: &'a Project<'a>) -> Self {
        let mut uses = Vec::new();
        for (index, step) in project
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.text().contains(NEW))
        {
            let helper = project
                .bodies
                .get(&*step.call.name)
                .copied()
                .unwrap_or_default();
            let write = Assignment::of(step.call);
            for (position, argument) in step.call.arguments.iter().enumerate() {
                let found = names_with(NEW, &step.source.text, argument.span.clone());
                for mention in found.filter(|mention| mention.is_old() || mention.is_new()) {
                    let role = match role_in_call(step.call, write, helper, position, &mention) {
                        // The script's variable changes with the project's, and so must this.
                        Role::Passed if runs_own_script(project, step) => Role::Read,
                        role => role,
                    };
                    uses.push(Use {
                        index,
                        step,
                        mention,
                        role,
                    });
                }
            }
        }
        let (own, foreign): (Vec<_>, _) = uses
            .into_iter()
            .partition(|found| found.step.source.is_own());
        let finds_hip = project.steps.iter().any(|step| project.finds_hip(step));
        Self {
            project,
            shims: shims(project, &own),
            own,
            foreign,
            finds_hip,
        }
    }

    pub fn all(&self, name: &'static str, role: Role) -> impl Iterator<Item = &Use<'a>> {
        self.own
            .iter()
            .filter(move |found| found.mention.name == name && found.role == role)
    }

    pub fn has(&self, name: &'static str, role: Role) -> bool {
        self.all(name, role).next().is_some()
    }

    pub fn has_code(&self, name: &str) -> bool {
        self.own
            .iter()
            .any(|found| found.mention.name == name && found.is_code())
    }

    /// Whether one name is set straight from the other.
    pub fn copies(&self, from: &str, to: &'static str) -> bool {
        self.all(to, Role::Write)
            .filter_map(Use::assignment)
            .any(|write| write.reads(from))
    }

    /// Whether the two names are given the same value, side by side.
    pub fn sets_alike(&self) -> bool {
        let value = |found: &Use<'a>| {
            found.assignment().map(|write| {
                write
                    .values
                    .iter()
                    .map(|value| value.text)
                    .collect::<Vec<_>>()
            })
        };
        let new: HashMap<_, _> = self
            .all(NEW, Role::Write)
            .map(|found| (found.index, value(found)))
            .collect();
        self.all(OLD, Role::Write).any(|old| {
            (old.index.saturating_sub(4)..=old.index + 4)
                .any(|index| new.get(&index) == Some(&value(old)))
        })
    }

    pub fn is_in_shim(&self, found: &Use) -> bool {
        self.project
            .arms(found.step)
            .any(|arm| self.shims.contains(&arm.chain))
    }

    /// The uses of the old name in code that is not the project's to change.
    pub fn foreign_old(&self) -> impl Iterator<Item = &Use<'a>> {
        self.foreign
            .iter()
            .filter(|found| found.mention.is_old() && found.is_code())
    }

    /// The statement before which each file that users configure needs the fallback.
    pub fn fallback_sites(&self) -> Vec<&'a Step<'a>> {
        let (project, steps) = (self.project, &self.project.steps);
        // A toolchain or cache file has no option of its own to keep working.
        if !project.root.is_listfile() && !self.has(OLD, Role::Read) && !self.finds_hip {
            return Vec::new();
        }
        let uses = self
            .own
            .iter()
            .chain(&self.foreign)
            .filter(|found| found.is_code());
        let searches = (0..steps.len()).filter(|&step| project.finds_hip(&steps[step]));
        let mut needs: Vec<_> = uses.map(|found| found.index).chain(searches).collect();
        needs.sort_unstable();
        let first_need = |file: &Source| {
            let is_in_file =
                |&step: &usize| std::ptr::eq(steps[step].source, file) && steps[step].ordered;
            needs
                .iter()
                .find_map(|&need| project.callers(need).filter(is_in_file).last())
        };
        // Code that nothing visibly runs may run as soon as there is a project.
        let is_open = needs.iter().any(|&need| !steps[need].ordered);
        let first = first_need(project.root)
            .into_iter()
            .chain(is_open.then(|| self.start()))
            .min();
        // A subproject with a default of its own is also configured alone.
        let is_default = |found: &&Use| {
            found
                .assignment()
                .is_some_and(|write| write.mode == Mode::Default)
        };
        let mut nested: Vec<_> = self
            .all(OLD, Role::Write)
            .filter(is_default)
            .map(|found| found.step.scope)
            .collect();
        nested.retain(|&scope| !std::ptr::eq(scope, project.root));
        nested.dedup_by_key(|scope| &scope.name);
        let sites = first
            .into_iter()
            .chain(nested.into_iter().filter_map(first_need));
        sites.map(|step| &steps[steps[step].statement]).collect()
    }

    /// The first statement of the top file that follows `project()`.
    fn start(&self) -> usize {
        let steps = &self.project.steps;
        let is_top = |&step: &usize| self.project.callers(step).count() == 1 && steps[step].ordered;
        let mut later = (0..steps.len())
            .filter(is_top)
            .skip_while(|&step| !steps[step].is(&["project"]));
        later.next();
        later
            .find(|&step| steps[step].statement == step)
            .unwrap_or(0)
    }

    /// The project's own calls that lead into foreign code or text which uses the old name.
    pub fn bridge_sites(&self) -> Vec<&'a Step<'a>> {
        let steps = &self.project.steps;
        let entry = |found: &Use| {
            self.project
                .callers(found.index)
                .find(|&step| steps[step].source.is_own())
        };
        let mut sites: Vec<_> = self.foreign_old().filter_map(entry).collect();
        let evaluates = |step: &Step| step.source.is_own() && expands_old_name(step);
        sites.extend((0..steps.len()).filter(|&step| evaluates(&steps[step])));
        sites.dedup();
        sites.into_iter().map(|step| &steps[step]).collect()
    }
}

/// Whether a step runs `cmake -P` on one of the project's own files.
fn runs_own_script(project: &Project, step: &Step) -> bool {
    let script = step.call.words().skip_while(|&word| word != "-P").nth(1);
    let name = script.and_then(|path| path.rsplit('/').next());
    name.is_some_and(|name| {
        let is_script = |file: &&Source| file.is_own() && file.file_name() == name;
        project.files().iter().any(is_script)
    })
}

/// The chains that test one name and use the other.
fn shims(project: &Project, uses: &[Use]) -> HashSet<usize> {
    let mut tests = HashMap::<_, Vec<_>>::new();
    for test in uses.iter().filter(|found| found.step.is(&["if", "elseif"])) {
        if let Some(arm) = project
            .arms(test.step)
            .next()
            .filter(|_| test.role == Role::Read)
        {
            tests
                .entry((arm.chain, test.mention.is_old()))
                .or_default()
                .push(test);
        }
    }
    let mut shims = HashSet::new();
    for found in uses
        .iter()
        .filter(|found| found.is_code() || found.role == Role::Label)
    {
        for arm in project.arms(found.step) {
            let chooses = |test: &&Use| {
                // Right under a plain test of the new name, a read of the old one is a slip.
                let is_under = test.index == arm.condition && test.index != found.index;
                let is_slip =
                    is_under && test.mention.is_new() && !has_word(test.step.text(), "NOT");
                !is_slip
            };
            if tests
                .get(&(arm.chain, found.mention.is_new()))
                .is_some_and(|tests| tests.iter().any(chooses))
            {
                shims.insert(arm.chain);
            }
        }
    }
    shims
}
