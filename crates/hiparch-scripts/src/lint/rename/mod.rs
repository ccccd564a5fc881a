//! The rename of `AMDGPU_TARGETS` to `GPU_TARGETS`: a decision for each place that has the name.

mod blocks;
mod fallback;
mod plan;
mod reason;
mod template;

use std::collections::HashMap;
use std::ops::Range;

use rayon::prelude::*;

pub(super) use reason::Verdict;
pub use reason::{Left, Reason};

use super::callee::{Callee, Callees};
use super::fault::Fault;
use super::silence::{RENAME_RULES, Silences};
use crate::facts::{Command, NEW, OLD, Role, Script, Use};
use crate::fix::Edit;
use crate::language::Language;
use crate::source::{Ownership, Source};
use crate::word::{find_all, first_word, has_word, is_among, is_word, last_word};
use plan::Plan;

/// One place, decided.
pub(super) struct Decision<'a> {
    pub source: &'a Source,
    pub span: Range<usize>,
    pub verdict: Verdict,
    /// Whether the place passes the option to a project.
    pub is_caller: bool,
    /// Whether the old name does no harm there: it is only text, or the project accepts it.
    pub is_harmless: bool,
    pub edits: Vec<Edit>,
    /// The vendored directory whose code needs the old name.
    blocker: Option<String>,
}

impl<'a> Decision<'a> {
    /// A fault at this place, which the place's edits repair.
    pub fn fault(&self, message: String) -> Fault<'a> {
        Fault::new(self.source, self.span.clone(), message).fix(self.edits.clone())
    }
}

struct Judge<'a> {
    callees: &'a Callees<'a>,
    silences: &'a Silences<'a>,
    /// The plan of each CMake project, by the index of its script.
    plans: HashMap<usize, Plan<'a>>,
}

/// The decisions for each script.
///
/// Vendored CMake files that nothing runs go with the first.
pub(super) fn decide<'a>(
    scripts: &'a [Script<'a>],
    sources: &'a [Source],
    callees: &'a Callees<'a>,
    silences: &'a Silences<'a>,
    with_fallback: bool,
) -> Vec<Vec<Decision<'a>>> {
    let projects = scripts.par_iter().filter(|it| it.is_cmake());
    let (plans, insertions): (_, HashMap<_, _>) = projects
        .map(|script| {
            let (plan, edits) = plan(script, silences, with_fallback);
            ((script.index, plan), (script.index, edits))
        })
        .unzip();
    let mut judge = Judge {
        callees,
        silences,
        plans,
    };
    // An option that is forwarded by name must go on overriding the presets of inner projects.
    let forwarding = judge
        .plans
        .iter()
        .filter(|(_, plan)| plan.code.kept == Some(Reason::Forwarded));
    let forwarding: Vec<_> = forwarding
        .map(|(&index, _)| scripts[index].root.directory())
        .collect();
    for (&index, plan) in &mut judge.plans {
        if forwarding
            .iter()
            .any(|it| scripts[index].root.path.starts_with(it))
        {
            plan.callers = plan.callers.withhold(Reason::Forwarded);
        }
    }
    // Several projects may run one file, and the first of them decides.
    let files = scripts
        .iter()
        .rev()
        .flat_map(|script| script.files.iter().map(|file| (&file.name, script.index)));
    let owners: foldhash::HashMap<_, _> = files.collect();
    let of_script = |script: &'a Script<'a>| {
        let files = script
            .files
            .iter()
            .filter(|file| owners[&file.name] == script.index);
        let mut decisions: Vec<_> = files.flat_map(|file| judge.file(script, file)).collect();
        if let Some(first) = decisions.iter_mut().find(|it| !it.edits.is_empty()) {
            let edits = insertions.get(&script.index).into_iter().flatten();
            first.edits.extend(edits.cloned());
        }
        decisions.extend(judge.early_callers(script));
        decisions
    };
    let mut all: Vec<_> = scripts.par_iter().map(of_script).collect();
    if let Some(first) = all.first_mut() {
        let unreached = sources
            .iter()
            .filter(|it| !it.is_own() && !owners.contains_key(&it.name));
        first.extend(unreached.flat_map(|file| judge.file(&scripts[0], file)));
    }
    all
}

/// The plan of a CMake project, and the edits that add its fallback.
fn plan<'a>(
    script: &'a Script<'a>,
    silences: &Silences,
    with_fallback: bool,
) -> (Plan<'a>, Vec<Edit>) {
    let mut plan = Plan::of(script, with_fallback);
    let edits = match (plan.is_whole(), with_fallback) {
        (false, _) => Ok(Vec::new()),
        (true, true) => fallback::add(script, &mut plan),
        (true, false) => fallback::omit(script, &plan),
    };
    let edits = edits
        .inspect_err(|&it| plan.withhold(it))
        .unwrap_or_default();
    let places: Vec<_> = plan
        .renamed()
        .map(|it| (script.command(it).source, it.name.at))
        .collect();
    let mut files = places
        .iter()
        .map(|(source, _)| *source)
        .chain(edits.iter().map(|(source, _)| *source));
    if files.any(|it| it.ownership != Ownership::Selected) {
        plan.withhold(Reason::Partial);
    } else if places
        .iter()
        .any(|(source, at)| silences.cover(RENAME_RULES[0], source, *at))
    {
        plan.withhold(Reason::Silenced);
    } else {
        return (plan, edits.into_iter().map(|(_, edit)| edit).collect());
    }
    (plan, Vec::new())
}

/// The places that keep the old name.
pub(super) fn left(decisions: &[Vec<Decision>]) -> Vec<Left> {
    let left = |decision: &Decision| {
        let (source, span) = (decision.source, decision.span.clone());
        let name = Some(&source.text[span.clone()]).filter(|it| it.contains(OLD))?;
        let reason = decision.verdict.kept?;
        let include = |it| {
            format!(
                "{it} is vendored and reads only {OLD}; to rename it too, \
                 name it: hiparch migrate . {it}"
            )
        };
        Some(Left {
            reason,
            help: decision
                .blocker
                .as_ref()
                .map(include)
                .or(reason.help().map(Into::into)),
            path: source.name.clone(),
            line: source.line_of(span.start),
            name: name.to_owned(),
        })
    };
    decisions.iter().flatten().filter_map(left).collect()
}

impl<'a> Judge<'a> {
    fn file(&self, script: &'a Script<'a>, source: &'a Source) -> Vec<Decision<'a>> {
        let text = &source.text;
        let mut places = find_all(text, OLD).peekable();
        if source.ownership == Ownership::Context || places.peek().is_none() {
            return Vec::new();
        }
        let own = script.named(OLD).filter(|it| {
            std::ptr::eq(script.command(it).source, source) && source.language != Language::Template
        });
        let uses: HashMap<_, _> = own.map(|it| (it.name.at, it)).collect();
        let verdicts: HashMap<_, _> = uses
            .iter()
            .map(|(&at, it)| (at, self.of_use(script, it)))
            .collect();
        let decide = |at: usize| {
            let is_option = text[..at].ends_with("-D");
            let start = if is_option {
                at
            } else {
                at - last_word(&text[..at]).len()
            };
            let span = start..at + first_word(&text[at..]).len();
            let mut verdict = match source.ownership {
                Ownership::Vendored => Reason::Vendored.into(),
                Ownership::Excluded => Reason::Excluded.into(),
                Ownership::Patch => Reason::Patch.into(),
                Ownership::Changelog => Reason::Changelog.into(),
                _ if span.len() > OLD.len() => Reason::LongerName.into(),
                _ => verdicts
                    .get(&at)
                    .copied()
                    .unwrap_or_else(|| self.of_text(script, source, at, &verdicts)),
            };
            let is_open = verdict.kept.is_none_or(|reason| reason.help().is_some());
            if is_open && self.silences.cover(RENAME_RULES[0], source, at) {
                verdict = Reason::Silenced.into();
            }
            let edits = verdict
                .kept
                .is_none()
                .then(|| renaming(source, span.clone()));
            Decision {
                blocker: self
                    .blocker(source)
                    .filter(|_| verdict.kept == Some(Reason::CalleeNeedsOld)),
                is_caller: uses.get(&at).is_some_and(|it| it.role == Role::Define),
                is_harmless: uses
                    .get(&at)
                    .is_none_or(|it| script.command(it).handles_text())
                    || self
                        .plan_around(script, source)
                        .is_some_and(|it| it.accepts_old),
                edits: edits.into_iter().flatten().collect(),
                source,
                span,
                verdict,
            }
        };
        let is_use = |it: &Decision| uses.contains_key(&it.span.start);
        with_code(places.map(decide).collect(), is_use)
    }

    /// The plan of the CMake project that runs a file, or else holds it.
    fn plan_around(&self, script: &Script, source: &Source) -> Option<&Plan<'a>> {
        let above = || {
            self.plans
                .get(&self.callees.project_above(source.directory())?.index)
        };
        self.plans.get(&script.index).or_else(above)
    }

    fn of_use(&self, script: &'a Script<'a>, at: &'a Use<'a>) -> Verdict {
        match at.role {
            Role::Define if passes_both(script, at) => Reason::BothNames.into(),
            Role::Define => match self.callees.of_option(script, at) {
                // A `cmake -P` script does not run the fallback, and so is renamed only without one.
                Callee::Own(_) if script.is_cmake() => {
                    let plan = &self.plans[&script.index];
                    let mut verdicts = plan.old.iter().map(|it| plan.verdict(it));
                    let alone = verdicts.find(|it| it.kept == Some(Reason::Standalone));
                    alone.unwrap_or(plan.code)
                }
                Callee::Own(project) => self.plans[&project.index].callers,
                Callee::Other(_) => Reason::OtherProject.into(),
                Callee::Unknown => Reason::UnknownCallee.into(),
            },
            Role::Read | Role::Named | Role::Assign(_) if script.is_cmake() => {
                self.plans[&script.index].verdict(at)
            }
            Role::Macro => Reason::Text.into(),
            _ => Reason::Environment.into(),
        }
    }

    /// For a place that is no use: a template's field, a message, a comment or prose.
    fn of_text(
        &self,
        script: &'a Script<'a>,
        source: &Source,
        at: usize,
        uses: &HashMap<usize, Verdict>,
    ) -> Verdict {
        let (before, line) = (source.before(at), source.line(source.line_of(at)));
        let is_here = |it: &&Command| {
            std::ptr::eq(it.source, source) && it.words.iter().any(|word| word.span().contains(&at))
        };
        let command = script.commands.iter().find(is_here);
        let plan = self.plan_around(script, source);
        let is_field = before.ends_with('@') && source.after(at + OLD.len()).starts_with('@');
        let follows_code = |otherwise: Reason| match uses.values().all(|it| it.kept.is_none())
            && !uses.is_empty()
        {
            true => Verdict::RENAME,
            false => otherwise.into(),
        };
        let is_label = |it: &Command| {
            // A project may print through a function of its own, and other commands may make a file.
            let has_colon = source.after(at + OLD.len()).trim_start().starts_with(": ");
            it.is("message option")
                || it.has("CACHE")
                || has_colon && !it.is("set string file list")
        };
        match plan {
            _ if source.language == Language::Spec
                && source.text[..at].contains("\n%changelog") =>
            {
                Reason::Changelog.into()
            }
            Some(plan) if script.unparsed.iter().any(|it| std::ptr::eq(*it, source)) => plan.code,
            Some(plan) if is_field && !script.is_cmake() => match plan.old.is_empty() {
                true => Reason::Text.into(),
                false => plan.code,
            },
            _ if speaks_of_rename(line) => Reason::Fallback.into(),
            Some(plan) if source.language == Language::Document => {
                match uses.values().find_map(|it| it.kept) {
                    Some(reason) => reason.into(),
                    None => Verdict {
                        is_half_done: false,
                        ..plan.callers
                    },
                }
            }
            None if source.language == Language::Document => Reason::OtherProject.into(),
            Some(plan)
                if script.is_cmake()
                    && plan.is_whole()
                    && uses.values().all(|it| it.kept != Some(Reason::Standalone))
                    && command.is_none_or(is_label)
                    && !line.contains("ENV")
                    && !before.ends_with("${") =>
            {
                Verdict::RENAME
            }
            _ if command.is_some()
                || source.language == Language::Template
                || !before.contains(['#', '/']) =>
            {
                Reason::Text.into()
            }
            _ => follows_code(Reason::Comment),
        }
    }

    /// The commands that pass the new name to a project which does not read it yet.
    fn early_callers(&self, script: &'a Script<'a>) -> impl Iterator<Item = Decision<'a>> {
        let options = script.named(NEW).filter(|it| {
            it.role == Role::Define
                && !matches!(script.root.language, Language::CMake | Language::Template)
        });
        options.filter_map(move |option| {
            let project = self.callees.of_option(script, option).own()?;
            (self.plans[&project.index].ignores_new && !passes_both(script, option)).then(|| {
                Decision {
                    source: script.root,
                    span: option.name.span(),
                    verdict: Verdict::rename(true),
                    is_caller: true,
                    is_harmless: false,
                    edits: Vec::new(),
                    blocker: None,
                }
            })
        })
    }

    /// The outermost vendored directory through which the project around a file reads the old name.
    fn blocker(&self, source: &Source) -> Option<String> {
        let project = self.callees.project_above(source.directory())?;
        let reader = self.plans[&project.index].foreign_uses(OLD).next()?;
        let entry = project
            .callers(reader)
            .take_while(|it| it.source.ownership == Ownership::Vendored)
            .last()?;
        Some(entry.source.name.rsplit_once('/')?.0.to_owned())
    }
}

/// Comments and labels are no mistakes of their own, so their edits go with those of the code.
fn with_code<'a>(
    mut all: Vec<Decision<'a>>,
    is_use: impl Fn(&Decision) -> bool,
) -> Vec<Decision<'a>> {
    let is_code = |it: &Decision| {
        is_use(it) && !it.edits.is_empty() && it.source.language != Language::Document
    };
    if all.iter().any(is_code) {
        let texts = all.extract_if(.., |it| !is_use(it) && !it.edits.is_empty());
        let edits: Vec<_> = texts.flat_map(|it| it.edits).collect();
        if let Some(first) = all.iter_mut().find(|it| is_code(it)) {
            first.edits.extend(edits);
        }
    }
    all
}

/// Whether the other name goes to the same command, or is passed in another branch instead.
fn passes_both(script: &Script, option: &Use) -> bool {
    let command = script.command(option);
    let receivers = |it: &Command| {
        let variables = script.uses_in(it).iter().filter(|it| it.mode().is_some());
        variables.map(|it| it.name.text).collect::<Vec<_>>()
    };
    let other = if option.name.text == OLD { NEW } else { OLD };
    script
        .named(other)
        .filter(|it| it.role == Role::Define)
        .any(|other| {
            let other = script.command(other);
            script
                .fed(command)
                .iter()
                .any(|a| script.fed(other).iter().any(|b| a.index == b.index))
                || receivers(command)
                    .iter()
                    .any(|it| receivers(other).contains(it))
                || script.are_exclusive(command, other)
        })
}

/// Whether a line of prose is about the change of name, and so needs the old one.
fn speaks_of_rename(line: &str) -> bool {
    let signs = "deprecated deprecation legacy renamed formerly obsolete";
    has_word(line, NEW)
        || line
            .split(|c| !is_word(c))
            .any(|word| is_among(word, signs))
}

/// Renames one place. A table's cell or a padded label keeps its width.
fn renaming(source: &Source, span: Range<usize>) -> impl Iterator<Item = Edit> {
    let (line, after) = (
        source.line(source.line_of(span.start)),
        source.after(span.end),
    );
    let is_cell = source.language == Language::Document && line.starts_with("| ");
    let gap = match is_cell {
        true => after.find(" |").or(after.rfind('|')),
        false => Some(after.len() - after.trim_start_matches('`').len())
            .filter(|&at| after[at..].starts_with("  ")),
    };
    let padding =
        gap.map(|gap| Edit::insert(source, span.end + gap, &" ".repeat(OLD.len() - NEW.len())));
    [Edit::replace(source, span, NEW)]
        .into_iter()
        .chain(padding)
}
