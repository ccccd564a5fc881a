//! Settings that have no effect because of where they stand.

use std::collections::HashMap;

use super::assignment::{Assignment, Mode};
use super::{LANGUAGE, LISTS, Project, Step};
use crate::lint::{Finding, Rule};
use crate::word::has_word;

pub(super) fn check(project: &Project) -> Vec<Finding> {
    let mut run = Run {
        project,
        defaults: HashMap::new(),
        searches: Vec::new(),
        enablings: Vec::new(),
    };
    let mut findings = Vec::new();
    for (index, step) in project
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| step.ordered)
    {
        if project.finds_hip(step) {
            run.searches.push(step);
        } else if step.enables_hip_language() {
            run.enablings.push(step);
        } else if step.is(&["unset"]) {
            run.defaults
                .remove(step.call.words().next().unwrap_or_default());
        } else if let Some(write) =
            Assignment::of(step.call).filter(|write| LISTS.contains(&write.name.text))
        {
            if let Some((message, help)) = run.without_effect(index, write) {
                let span = write.name.span.clone();
                findings.push(
                    Finding::new(Rule::IneffectiveSetting, step.source, span, message).help(help),
                );
            }
            if write.mode == Mode::Default && step.branch.is_none() {
                run.defaults.insert(write.name.text, step);
            }
        }
    }
    findings
}

/// What has happened up to one point of a configure run.
struct Run<'a> {
    project: &'a Project<'a>,
    /// The latest unconditional cache default of each list.
    defaults: HashMap<&'a str, &'a Step<'a>>,
    searches: Vec<&'a Step<'a>>,
    enablings: Vec<&'a Step<'a>>,
}

impl Run<'_> {
    /// Why a write of a standard list has no effect, and what to do.
    fn without_effect(&self, index: usize, write: Assignment) -> Option<(String, String)> {
        let (step, name) = (&self.project.steps[index], write.name.text);
        let is_default = write.mode == Mode::Default;
        if step.is(&["option"]) {
            let message = format!("option() makes {name} a switch, which cannot hold a list");
            return Some((message, format!("use set({name} ... CACHE STRING ...)")));
        }
        if write.values.is_empty() || is_default && write.reads(name) {
            return None;
        }
        let precedes = |earlier: &&&Step| {
            std::ptr::eq(earlier.scope, step.scope) && !self.project.are_exclusive(earlier, step)
        };
        let readers = if name == LANGUAGE {
            &self.enablings
        } else {
            &self.searches
        };
        let reader = readers.iter().find(precedes);
        let too_late = |reader: &Step| {
            let message = format!(
                "this comes too late: {} has already read {name}",
                label(reader)
            );
            (message, format!("move it above {}", place(reader)))
        };
        if let Some(reader) = reader
            && (is_default || self.waits_for_unset(step, name))
        {
            return Some(too_late(reader));
        }
        if is_default {
            let first = place(self.defaults.get(name).filter(precedes)?);
            let message = format!("this default never applies: {first} has already cached {name}");
            return Some((message, "keep one default".into()));
        }
        match reader {
            _ if self.is_used_later(index, write, reader.is_some()) => None,
            Some(_) if name == LANGUAGE => Some((
                format!("a target copies {name} when it is created, and none is after this"),
                "move it above the first target".into(),
            )),
            Some(reader) => Some(too_late(reader)),
            None if step.depth > 0 && write.mode == Mode::Plain => Some((
                format!("{name} is set only in this function or folder, where nothing reads it"),
                "set it where HIP is found, or add PARENT_SCOPE".into(),
            )),
            None => None,
        }
    }

    /// Whether the step runs only if the variable is unset, which a reader's caching rules out.
    fn waits_for_unset(&self, step: &Step, name: &str) -> bool {
        self.project.arms(step).any(|arm| {
            let words: Vec<_> = self.project.steps[arm.condition].call.words().collect();
            words == ["NOT", "DEFINED", name] || name == LANGUAGE && words == ["NOT", name]
        })
    }

    fn is_used_later(&self, index: usize, write: Assignment, was_read: bool) -> bool {
        let (steps, name) = (&self.project.steps, write.name.text);
        let is_global = matches!(write.mode, Mode::Forced | Mode::Parent);
        let depth = if is_global { 0 } else { steps[index].depth };
        let uses = |step: &Step| match &*step.call.name {
            "message" | "endif" | "else" => false,
            "find_package" if !was_read => true,
            "try_compile" | "try_run" | "configure_file" => true,
            command if name == LANGUAGE && command.contains("add_") => true,
            // Only the first call of a function is followed.
            command if self.project.bodies.contains_key(command) => true,
            _ => {
                step.opaque
                    || step.enables_hip_language()
                    || self.project.finds_hip(step)
                    || has_word(step.text(), name)
            }
        };
        !self.project.unparsed.is_empty()
            || steps[index + 1..]
                .iter()
                .take_while(|step| step.depth >= depth)
                .any(uses)
    }
}

/// A call that reads a list, in short.
fn label(step: &Step) -> String {
    let subject = if step.enables_hip_language() {
        "HIP"
    } else {
        step.call.arguments[0].text
    };
    format!("{}({subject})", step.call.name)
}

fn place(step: &Step) -> String {
    format!("{}:{}", step.source.name, step.call.line)
}
