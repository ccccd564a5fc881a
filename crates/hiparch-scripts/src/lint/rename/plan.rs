//! What to do with the old name in the CMake code of one project.

use std::ops::Range;

use super::layout::insert_above;
use super::mention::Role;
use super::usage::{Usage, Use};
use super::verdict::{Reason, Verdict, speaks_of_rename};
use crate::fix::Edit;
use crate::lint::Rule;
use crate::lint::flow::{NEW, OLD, Project};
use crate::source::{Source, Standing};
use crate::word::has_word;

const FALLBACK: &str = include_str!("fallback.cmake");
const BRIDGE: &str = include_str!("bridge.cmake");

/// A mention of the old name, decided.
pub(super) struct Decision<'a> {
    pub source: &'a Source,
    pub span: Range<usize>,
    pub role: Role,
    pub verdict: Verdict,
    /// The fallback and bridges, which go with a project's first rename.
    pub insertions: Vec<Edit>,
}

/// The decisions for one project.
pub(super) struct Plan<'a> {
    pub decisions: Vec<Decision<'a>>,
    /// What to do with a caller that passes the old name.
    pub callers: Verdict,
    /// What to do with a template that reads the old name.
    pub templates: Verdict,
    /// Whether passing the new name misses something, as the project stands.
    pub ignores_new: bool,
}

impl<'a> Plan<'a> {
    /// Decides for one project. `obstacle` gives a reason why a place may not change.
    pub fn new(project: &'a Project<'a>, obstacle: impl Fn(&Decision) -> Option<Reason>) -> Self {
        let usage = Usage::of(project);
        let is_unparsed = |source: &&Source| source.is_own() && has_word(&source.text, OLD);
        let sets_both = usage.has(OLD, Role::Write) && usage.has(NEW, Role::Write);
        let mut plan = if project.unparsed.iter().any(is_unparsed) {
            Self::held(&usage, Reason::Unparsed)
        } else if !usage.has_code(OLD) {
            Self::for_new_name(&usage)
        } else if !usage.shims.is_empty() || usage.copies(OLD, NEW) || sets_both {
            Self::for_both_names(&usage)
        } else {
            Self::for_old_name(&usage)
        };
        let renames = plan
            .decisions
            .iter()
            .filter(|decision| decision.renames_code());
        if let Some(reason) = renames.filter_map(obstacle).next() {
            plan.withhold(reason);
        }
        plan
    }

    /// A plan in which `code` judges each use of the variable, and each label.
    fn with(usage: &Usage<'a>, callers: Verdict, code: impl Fn(&Use) -> Verdict) -> Self {
        let decide = |found: &Use<'a>| {
            let text = found.step.text();
            let verdict = match found.role {
                Role::Environment => Verdict::Keep(Reason::Environment),
                Role::Text => Verdict::Keep(Reason::Text),
                Role::Passed if text.contains(&format!("-D{NEW}")) => {
                    Verdict::Keep(Reason::BothNames)
                }
                Role::Passed => Verdict::Keep(Reason::OtherProject),
                Role::Label if speaks_of_rename(text) => Verdict::Keep(Reason::Fallback),
                Role::Label if text.contains(&format!("ENV{{{OLD}}}")) => {
                    Verdict::Keep(Reason::Environment)
                }
                _ => code(found),
            };
            let (source, span) = (found.step.source, found.mention.span.clone());
            Decision {
                source,
                span,
                role: found.role,
                verdict,
                insertions: Vec::new(),
            }
        };
        let decisions = usage
            .own
            .iter()
            .filter(|found| found.mention.is_old())
            .map(decide)
            .collect();
        Self {
            decisions,
            callers,
            templates: Verdict::Keep(Reason::Fallback),
            ignores_new: false,
        }
    }

    fn held(usage: &Usage<'a>, reason: Reason) -> Self {
        let report = Verdict::deprecated(reason);
        Self {
            templates: report,
            ..Self::with(usage, report, |_| report)
        }
    }

    /// Turns every rename into a report, since a rename is whole or nothing.
    pub fn withhold(&mut self, reason: Reason) {
        self.decisions
            .iter_mut()
            .for_each(|decision| decision.insertions.clear());
        let verdicts = self
            .decisions
            .iter_mut()
            .map(|decision| &mut decision.verdict);
        for verdict in verdicts.chain([&mut self.callers, &mut self.templates]) {
            if let Verdict::Rename(rule) = *verdict {
                *verdict = Verdict::Report(rule, reason);
            }
        }
    }

    /// The project's own code does not use the old name.
    fn for_new_name(usage: &Usage<'a>) -> Self {
        let (has_new, sets_new) = (usage.has_code(NEW), usage.has(NEW, Role::Write));
        let foreign_has_new = usage.foreign.iter().any(|found| found.mention.is_new());
        let runs_unseen = usage.project.steps.iter().any(|step| step.opaque);
        // HIP's package copies the old name to the new, unless the new is set already.
        let may_find_hip = usage
            .project
            .steps
            .iter()
            .any(|step| step.is(&["find_package"]));
        let callers = if usage.foreign_old().next().is_some() && !foreign_has_new {
            Verdict::deprecated(Reason::CalleeNeedsOld)
        } else if sets_new || has_new && !may_find_hip {
            Verdict::COMPLETE
        } else if has_new || foreign_has_new || usage.finds_hip && !runs_unseen {
            Verdict::RENAME
        } else {
            Verdict::deprecated(Reason::OtherProject)
        };
        let labels = if has_new {
            Verdict::RENAME
        } else {
            Verdict::Keep(Reason::Text)
        };
        let templates = if sets_new { Verdict::COMPLETE } else { labels };
        Self {
            templates,
            ..Self::with(usage, callers, |_| labels)
        }
    }

    /// The project knows both names. Only what reads the old one after the fallback is at fault.
    fn for_both_names(usage: &Usage<'a>) -> Self {
        let last_write = usage.all(NEW, Role::Write).last().map(|found| found.index);
        let is_early = |found: &Use| Some(found.index) <= last_write;
        let feeds_new = usage.all(OLD, Role::Read).any(is_early);
        let (sets_old, is_mirrored) = (usage.has(OLD, Role::Write), usage.copies(NEW, OLD));
        let is_set_apart = !feeds_new && usage.shims.is_empty() && !usage.sets_alike();
        let code = |found: &Use| match found.role {
            _ if usage.is_in_shim(found) || is_mirrored || feeds_new && is_early(found) => {
                Verdict::Keep(Reason::Fallback)
            }
            _ if is_set_apart => Verdict::Report(Rule::HalfRenamed, Reason::SetApart),
            _ if !feeds_new => Verdict::Keep(Reason::BothNames),
            Role::Read if sets_old => Verdict::Report(Rule::HalfRenamed, Reason::LaterRead),
            Role::Read => Verdict::COMPLETE,
            Role::Label if !sets_old => Verdict::RENAME,
            Role::Forwarded => Verdict::Keep(Reason::Forwarded),
            _ => Verdict::Keep(Reason::BothNames),
        };
        let has_later_read = usage
            .all(OLD, Role::Read)
            .any(|found| matches!(code(found), Verdict::Report(..)));
        // If the old list is filtered on its way into the new, passing the new skips the filter.
        let is_direct = usage.copies(OLD, NEW) || is_mirrored || !usage.shims.is_empty();
        let needs_old = has_later_read || !is_direct && usage.has(OLD, Role::Read);
        let callers = if needs_old {
            Verdict::deprecated(Reason::CalleeNeedsOld)
        } else {
            Verdict::RENAME
        };
        let mut plan = Self::with(usage, callers, code);
        if feeds_new && !sets_old {
            plan.templates = Verdict::COMPLETE;
        }
        plan
    }

    /// The old name is the project's option.
    fn for_old_name(usage: &Usage<'a>) -> Self {
        let has_new = usage.has_code(NEW);
        let runs_others = usage
            .project
            .steps
            .iter()
            .any(|step| step.opaque || !step.source.is_own());
        if usage.has(OLD, Role::Forwarded) {
            return Self::held(usage, Reason::Forwarded);
        }
        if !usage.has(OLD, Role::Read) && !has_new && !usage.finds_hip && runs_others {
            return Self::held(usage, Reason::OtherProject);
        }
        let is_half_done = usage.has(NEW, Role::Write)
            || has_new && usage.has(OLD, Role::Write) && !usage.finds_hip;
        let rename = if is_half_done {
            Verdict::COMPLETE
        } else {
            Verdict::RENAME
        };
        let mut plan = Self::with(usage, Verdict::RENAME, |_| rename);
        plan.templates = rename;
        let has_effect = |found: &Use| {
            !found.step.is(&["message", "if", "elseif", "set_property"])
                && found
                    .assignment()
                    .is_none_or(|write| write.name.text != OLD)
        };
        plan.ignores_new =
            !has_new && (!usage.finds_hip || usage.all(OLD, Role::Read).any(has_effect));

        let fallbacks = usage
            .fallback_sites()
            .into_iter()
            .map(|step| (step, FALLBACK));
        let sites: Vec<_> = fallbacks
            .chain(usage.bridge_sites().into_iter().map(|step| (step, BRIDGE)))
            .collect();
        if let Some(first) = plan
            .decisions
            .iter_mut()
            .find(|decision| decision.renames_code())
        {
            first.insertions = sites
                .iter()
                .map(|(step, lines)| insert_above(step, lines))
                .collect();
        }
        if sites
            .iter()
            .any(|(step, _)| step.source.standing != Standing::Selected)
        {
            plan.withhold(Reason::Partial);
        }
        plan
    }
}

impl Decision<'_> {
    fn renames_code(&self) -> bool {
        self.role != Role::Label && self.verdict.reason().is_none()
    }
}
