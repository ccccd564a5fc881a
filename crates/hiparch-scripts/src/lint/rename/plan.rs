//! What to do with the old name in the CMake code of one project.
//!
//! A project that has the old name as its option is renamed whole or not at all. In any other,
//! only callers change.

use super::blocks::are_siblings;
use super::reason::{Reason, Verdict};
use super::template::fills_in_old_name;
use crate::cmake;
use crate::facts::{Command, Effect, Mode, NEW, OLD, Role, Script, Use};
use crate::lint::project::reader_before;
use crate::word::has_word;

/// The variable that shows that a project has the fallback.
const FALLBACK_MARK: &str = "_targets_found";

/// How a project relates the two names.
pub(super) struct Plan<'a> {
    script: &'a Script<'a>,
    /// The uses of the old and of the new variable in the project's own files.
    pub old: Vec<&'a Use<'a>>,
    pub new: Vec<&'a Use<'a>>,
    /// For uses of the old variable, but for those that [`Self::verdict`] sets apart.
    pub code: Verdict,
    /// For reads after the last write of the new variable.
    late: Verdict,
    /// A call of the code that has or gets the fallback.
    home: Option<&'a Command<'a>>,
    /// For commands that pass the old name to the project.
    pub callers: Verdict,
    /// Whether passing the new name misses something, as the project stands.
    pub ignores_new: bool,
    /// Whether the project takes the old name on purpose, beside another option.
    pub accepts_old: bool,
}

impl<'a> Plan<'a> {
    pub fn of(script: &'a Script<'a>, with_fallback: bool) -> Self {
        let own = |name| {
            variable_uses(script, name)
                .filter(|it| script.command(it).source.is_own())
                .collect()
        };
        let keep = Reason::Fallback.into();
        let mut plan = Self {
            script,
            old: own(OLD),
            new: own(NEW),
            code: keep,
            late: keep,
            home: None,
            callers: keep,
            ignores_new: false,
            accepts_old: false,
        };
        let is_forwarded = |at: &&Use| {
            let command = script.command(at);
            at.role == Role::Named
                && (command.effect == Effect::Calls { forwards: true } || command.is("set foreach"))
        };
        let is_cleared = |at: &&Use| script.command(at).is("unset mark_as_advanced");
        let (sets_old, sets_new) = (
            plan.writes(OLD).next().is_some(),
            plan.writes(NEW).next().is_some(),
        );
        let mark = script.named(FALLBACK_MARK).next();
        match () {
            _ if script
                .unparsed
                .iter()
                .any(|it| it.is_own() && has_word(&it.text, OLD)) =>
            {
                plan.set(Reason::Unparsed.into())
            }
            _ if plan.old.iter().any(is_forwarded) => plan.set(Reason::Forwarded.into()),
            _ if mark.is_some() => {
                (plan.home, plan.callers) = (mark.map(|it| script.command(it)), Verdict::RENAME)
            }
            _ if plan.old.iter().all(is_cleared) => plan.for_new_name(),
            // A toolchain file or module of no project has no place for a fallback.
            _ if !script.root.is_listfile() => plan.set(Reason::OtherProject.into()),
            _ if plan.old.iter().any(|it| plan.is_in_shim(it)) || plan.feeds(NEW, OLD) => {
                plan.for_both_names()
            }
            _ if plan.feeds(OLD, NEW) && sets_old => plan.for_derived_name(),
            _ if plan.feeds(OLD, NEW) || sets_old && sets_new => plan.for_both_names(),
            _ => plan.for_old_name(sets_old, sets_new),
        }
        plan.accepts_old = !(sets_old && plan.is_whole())
            && variable_uses(script, OLD).any(|it| script.command(it).chain.is_some());
        if with_fallback && plan.is_whole() {
            let first = script.command(plan.old[0]);
            // A module or script that nothing visibly runs has no place for a fallback.
            if entry(script, first).source.is_listfile() {
                plan.home = Some(first);
            } else {
                plan.withhold(Reason::Standalone);
            }
        }
        if let Some(mark) = mark {
            plan.check_callers(script.command(mark));
        }
        // A caller may configure a subproject alone.
        let mut calls = plan.old.iter().map(|it| script.command(it));
        if calls.any(|it| !it.position.is_unplaced && !plan.is_home(it)) {
            plan.callers = plan.callers.withhold(Reason::CalleeNeedsOld);
        }
        plan
    }

    /// Whether a call is the project's own, and cannot run without the fallback.
    pub fn is_home(&self, call: &Command) -> bool {
        let realm = |it: &Command| {
            let start = entry(self.script, it).source;
            (
                it.position.project,
                it.position.is_unplaced,
                &raw const *start,
            )
        };
        call.source.is_own() && self.home.is_none_or(|home| realm(home) == realm(call))
    }

    /// What runs without the fallback at `start` gets no list from a caller with the new name.
    pub fn check_callers(&mut self, start: &Command) {
        let is_served =
            |it: &Command| self.script.always_precedes(start, it) || it.index == start.index;
        if !self.entries(Self::needs_old).all(is_served) {
            self.callers = self.callers.withhold(Reason::CalleeNeedsOld);
        }
    }

    /// The project's calls that lead to code of some kind.
    pub fn entries(
        &self,
        kind: fn(&Self, &Command) -> bool,
    ) -> impl Iterator<Item = &'a Command<'a>> {
        let calls = self.script.commands.iter().filter(move |it| kind(self, it));
        calls.filter_map(|it| self.script.callers(it).find(|it| self.is_home(it)))
    }

    /// Whether a call is not renamed, and may read the old name.
    fn needs_old(&self, call: &Command) -> bool {
        cmake::fetches(&call.program)
            || self.uses(call, OLD) && !self.is_home(call)
            || fills_in_old_name(call)
    }

    /// Whether a call must find both names as they were before the rename.
    pub fn sees_names(&self, call: &Command) -> bool {
        call.effect == Effect::FindsHip || self.uses(call, NEW) || self.needs_old(call)
    }

    fn uses(&self, call: &Command, name: &str) -> bool {
        let mut uses = self.script.uses_in(call).iter();
        !call.is("message") && uses.any(|it| it.name.text == name && is_variable(it))
    }

    /// The uses of the old variable that change.
    pub fn renamed(&self) -> impl Iterator<Item = &'a Use<'a>> {
        let uses = self.old.iter().copied();
        uses.filter(|it| self.verdict(it).kept.is_none())
    }

    /// The first use of the new variable that can change a build.
    pub fn first_new(&self) -> Option<&'a Use<'a>> {
        let mut uses = self.new.iter().copied();
        uses.find(|it| !self.script.command(it).is("message"))
    }

    /// Whether all of the project's code changes to the new name.
    pub fn is_whole(&self) -> bool {
        self.code.kept.is_none()
    }

    pub fn verdict(&self, at: &Use) -> Verdict {
        let command = self.script.command(at);
        let results = || self.writes(NEW).map(|it| it.command);
        let is_late = at.role == Role::Read
            && results().last().is_some_and(|it| it < at.command)
            && !command.has("DEFINED");
        match () {
            _ if !self.is_home(command) => Reason::Standalone.into(),
            // A result is made once the fallback has put the list back under the old name.
            _ if self.home.is_some() && results().any(|it| it == at.command) => {
                Reason::Fallback.into()
            }
            _ if is_late && !self.is_in_shim(at) => self.late,
            _ => self.code,
        }
    }

    /// Leaves all that was to change, since a rename is whole or nothing.
    pub fn withhold(&mut self, reason: Reason) {
        for verdict in [&mut self.code, &mut self.late, &mut self.callers] {
            *verdict = verdict.withhold(reason);
        }
    }

    fn set(&mut self, verdict: Verdict) {
        (self.code, self.late, self.callers) = (verdict, verdict, verdict);
    }

    pub fn writes(&self, name: &str) -> impl Iterator<Item = &'a Use<'a>> {
        let uses = if name == OLD { &self.old } else { &self.new };
        uses.iter().copied().filter(|it| it.mode().is_some())
    }

    /// The first use of the old variable in code that is vendored or excluded.
    pub fn foreign_uses(&self, name: &'a str) -> impl Iterator<Item = &'a Command<'a>> {
        let commands = variable_uses(self.script, name).map(|it| self.script.command(it));
        commands.filter(|it| !it.source.is_own())
    }

    fn is_made_from(&self, write: &'a Use<'a>, name: &str) -> bool {
        self.script
            .flow(write)
            .writes
            .iter()
            .any(|it| it.value.inputs.contains(&name))
    }

    fn feeds(&self, from: &str, to: &str) -> bool {
        self.writes(to).any(|write| self.is_made_from(write, from))
    }

    /// Whether a use is part of code that chooses between the two names.
    fn is_in_shim(&self, at: &Use) -> bool {
        let (script, command) = (self.script, self.script.command(at));
        let tests = |condition: &Command, name| script.uses_name(condition, name);
        let is_for_unset_new = |condition: &Command| {
            let is_passed_over = script
                .branches(command)
                .all(|it| it.index != condition.index);
            tests(condition, NEW) && (is_passed_over || condition.has("NOT"))
        };
        // The body of `if(OLD)` copies it to the new name, or says that it is deprecated.
        let is_about_new = |condition: &Command| {
            let body = script.commands[condition.index + 1..]
                .iter()
                .take_while(|it| it.guard >= condition.chain);
            let mut direct = body.filter(|it| {
                it.guard
                    .is_some_and(|guard| script.commands[guard].chain == condition.chain)
            });
            let copies = |it: &Use| it.name.text == NEW && it.value.variable() == Some(OLD);
            let warns = |it: &Command| it.is("message") && it.mentions(NEW);
            tests(condition, OLD)
                && (tests(condition, NEW)
                    || direct.any(|it| warns(it) || script.uses_in(it).iter().any(copies)))
        };
        let returns_for_new = |it: &Command| {
            it.is("return")
                && are_siblings(it, command)
                && script
                    .branches(it)
                    .any(|it| tests(it, NEW) && it.word(0) != "NOT")
        };
        let own = Some(command).filter(|it| it.chain.is_some());
        script.conditions(command).any(is_for_unset_new)
            || script.commands[..command.index].iter().any(returns_for_new)
            || own
                .into_iter()
                .chain(script.conditions(command))
                .any(is_about_new)
    }

    fn has(&self, effect: Effect) -> bool {
        self.script.with_effect(effect).next().is_some()
    }

    fn for_new_name(&mut self) {
        let (has_new, foreign_has_new) = (
            !self.new.is_empty(),
            self.foreign_uses(NEW).next().is_some(),
        );
        // HIP's package copies the old name to the new, unless the new is set already.
        let may_find_hip = self.script.commands.iter().any(|it| it.is("find_package"));
        let sets_new = self
            .writes(NEW)
            .any(|it| it.mode() == Some(Mode::Default) || it.value.has_targets());
        self.set(Reason::BothNames.into());
        self.callers = match () {
            _ if self.foreign_uses(OLD).next().is_some() && !foreign_has_new => {
                Reason::CalleeNeedsOld.into()
            }
            _ if sets_new || has_new && !may_find_hip => Verdict::rename(true),
            _ if has_new || foreign_has_new => Verdict::RENAME,
            _ if self.has(Effect::Opaque) => Reason::CalleeNeedsOld.into(),
            _ if self.has(Effect::FindsHip) => Verdict::RENAME,
            _ => Reason::OtherProject.into(),
        };
    }

    fn for_old_name(&mut self, sets_old: bool, sets_new: bool) {
        let (script, finds_hip, has_new) = (
            self.script,
            self.has(Effect::FindsHip),
            !self.new.is_empty(),
        );
        let has_effect = |at: &&Use| {
            let command = script.command(at);
            at.role == Role::Read
                && at.within != Some(OLD)
                && !command.is("message if elseif set_property")
        };
        let runs_others = self.has(Effect::Opaque) || script.files.iter().any(|it| !it.is_own());
        let is_read = self.old.iter().any(|it| it.role == Role::Read);
        if !is_read && !has_new && !finds_hip && runs_others {
            return self.set(Reason::OtherProject.into());
        }
        // Only HIP's copy of the old name is sure to be the same list.
        let is_apart = sets_new || self.first_new().is_some_and(|it| !self.follows_hip(it));
        if is_apart || has_new && sets_old && self.follows_hip(self.old[0]) {
            let is_half_done = sets_new || sets_old && !finds_hip;
            return self.set(Verdict::rename(is_half_done).withhold(Reason::SetApart));
        }
        self.set(Verdict::RENAME);
        self.ignores_new = !has_new && (!finds_hip || self.old.iter().any(has_effect));
    }

    pub fn follows_hip(&self, at: &Use) -> bool {
        reader_before(self.script, OLD, self.script.command(at)).is_some()
    }

    /// The old name is the option, and the new name only the result of working on it.
    fn for_derived_name(&mut self) {
        let is_result = |write: &'a Use<'a>| {
            let position = self.script.command(write).position;
            self.is_made_from(write, OLD) && position.depth == 0 && !position.is_unplaced
        };
        let is_safe = self.first_new().is_some_and(|it| it.mode().is_some())
            && self.writes(OLD).any(|it| it.mode() == Some(Mode::Default))
            && self.writes(NEW).all(is_result);
        self.set(match is_safe {
            true => Verdict::RENAME,
            false => Reason::SetApart.into(),
        });
    }

    fn for_both_names(&mut self) {
        let has_shim = self.old.iter().any(|it| self.is_in_shim(it));
        let (is_mirrored, is_fed) = (self.feeds(NEW, OLD), self.feeds(OLD, NEW));
        let text = |at| self.script.text(at);
        let is_alike = self
            .writes(OLD)
            .all(|old| self.writes(NEW).any(|new| text(old) == text(new)));
        if !has_shim && !is_mirrored && !is_fed {
            let apart = Verdict::rename(true).withhold(Reason::SetApart);
            return self.set(if is_alike {
                Reason::BothNames.into()
            } else {
                apart
            });
        }
        let is_copied = self.writes(NEW).any(|it| it.value.variable() == Some(OLD));
        if is_fed && !is_mirrored {
            self.late = Verdict::rename(true).withhold(Reason::LaterRead);
        }
        // Passing the new name would skip whatever the project does to the old list.
        let is_changed = !is_mirrored
            && (is_fed && !is_copied || self.writes(OLD).any(|it| it.value.inputs.contains(&OLD)));
        let is_stuck = self
            .old
            .iter()
            .any(|it| self.verdict(it).kept == Some(Reason::LaterRead));
        self.callers = if is_changed || is_stuck {
            Reason::CalleeNeedsOld.into()
        } else {
            Verdict::RENAME
        };
    }
}

fn variable_uses<'a>(
    script: &'a Script<'a>,
    name: &str,
) -> impl Iterator<Item = &'a Use<'a>> + use<'a> {
    script.named(name).filter(|it| is_variable(it))
}

fn is_variable(at: &Use) -> bool {
    matches!(at.role, Role::Read | Role::Named | Role::Assign(_))
}

/// The outermost call on the way to a call.
fn entry<'a>(script: &'a Script<'a>, call: &Command) -> &'a Command<'a> {
    let outermost = script.callers(call).last();
    &script.commands[outermost.map_or(call.index, |it| it.index)]
}
