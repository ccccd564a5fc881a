//! The rename of `AMDGPU_TARGETS`: which places change, which stay, and why.
//!
//! A project's CMake code is judged first, as a whole. Callers and documents follow what the
//! project will then read, and comments follow the code beside them.

pub(crate) mod callee;
mod layout;
pub(crate) mod mention;
mod plan;
mod template;
pub(crate) mod twins;
mod usage;
mod verdict;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use callee::Callees;
use mention::{Mention, Role, json_object, mentions, names_with, role_in_text};
use plan::{Decision, Plan};
pub use verdict::{Left, Reason};
use verdict::{Verdict, speaks_of_rename};

use super::flow::{NEW, OLD, Project};
use super::silence::Silences;
use super::{Finding, Rule};
use crate::language::Language;
use crate::source::{Source, Standing};
use crate::word::{has_any, has_word};

/// How many lines away the other name may stand and still belong to the same thought.
const NEARBY: usize = 4;

/// Judges every mention of the two names in the selected files.
pub(crate) fn check<'a>(
    sources: &'a [Source],
    projects: &'a [Project<'a>],
    callees: &'a Callees<'a>,
) -> (Vec<Finding>, Vec<Left>) {
    let sources: Vec<_> = sources
        .iter()
        .filter(|source| mentions(&source.text).next().is_some())
        .collect();
    let unparsed = projects.iter().flat_map(|project| &project.unparsed);
    let mut judge = Judge {
        callees,
        plans: Vec::new(),
        code: HashMap::new(),
        silences: sources
            .iter()
            .map(|source| (&*source.name, Silences::of(source)))
            .collect(),
        unparsed: unparsed.map(|source| &*source.name).collect(),
    };
    let (context, selected): (Vec<&Source>, _) = sources
        .into_iter()
        .partition(|source| source.standing == Standing::Context);
    let templates = context
        .iter()
        .filter(|source| source.text.contains(&format!("@{OLD}@")));
    let with_unseen_template: HashSet<_> = templates
        .filter_map(|source| Some(callees.owner(&source.path)?.0))
        .collect();
    for (index, project) in projects.iter().enumerate() {
        judge.add(project, with_unseen_template.contains(&index));
    }
    let (mut findings, mut left) = (Vec::new(), Vec::new());
    for source in selected {
        let decisions = judge.decide(source);
        left.extend(leave(source, &decisions));
        findings.extend(report(decisions));
        findings.extend(judge.unread_new_names(source));
    }
    (findings, left)
}

struct Judge<'a> {
    callees: &'a Callees<'a>,
    plans: Vec<Plan<'a>>,
    /// The decisions on CMake code, by file and offset.
    code: HashMap<(&'a str, usize), Decision<'a>>,
    silences: HashMap<&'a str, Silences>,
    unparsed: HashSet<&'a str>,
}

impl<'a> Judge<'a> {
    fn add(&mut self, project: &'a Project<'a>, has_unseen_template: bool) {
        let mut plan = Plan::new(project, |decision| {
            if decision.source.standing == Standing::Context || has_unseen_template {
                return Some(Reason::Partial);
            }
            // Two projects can share a file, and then the outer one has decided on it.
            let earlier = self
                .code
                .get(&(&*decision.source.name, decision.span.start));
            earlier
                .and_then(|earlier| earlier.verdict.reason())
                .or(self.untouchable(decision))
        });
        // An outer project that passes the name on may be configuring this one.
        let outer = project
            .folder()
            .parent()
            .and_then(|above| self.callees.owner(above));
        let outer_reason = outer.and_then(|(outer, _)| self.plans.get(outer)?.callers.reason());
        if outer_reason == Some(Reason::Forwarded) {
            plan.withhold(Reason::Forwarded);
        }
        for mut decision in plan.decisions.drain(..) {
            let insertions = std::mem::take(&mut decision.insertions);
            let place = (&*decision.source.name, decision.span.start);
            self.code
                .entry(place)
                .or_insert(decision)
                .insertions
                .extend(insertions);
        }
        self.plans.push(plan);
    }

    /// Why nothing at this place may change.
    fn untouchable(&self, Decision { source, span, .. }: &Decision) -> Option<Reason> {
        let is_history = || {
            source.language == Language::Spec && source.text[..span.start].contains("\n%changelog")
        };
        let is_silenced =
            || self.silences[&*source.name].cover(Rule::DeprecatedName, source.line_of(span.start));
        match source.standing {
            Standing::Vendored => Some(Reason::Vendored),
            Standing::Excluded => Some(Reason::Excluded),
            Standing::Patch => Some(Reason::Patch),
            Standing::Changelog => Some(Reason::Changelog),
            _ if is_history() => Some(Reason::Changelog),
            _ => is_silenced().then_some(Reason::Silenced),
        }
    }

    fn decide(&mut self, source: &'a Source) -> Vec<Decision<'a>> {
        let mut decisions = Vec::new();
        for Mention { span, .. } in mentions(&source.text).filter(Mention::is_old) {
            let mut decision = self
                .code
                .remove(&(&*source.name, span.start))
                .unwrap_or_else(|| {
                    // In parsed CMake code, what no call holds is a comment.
                    let is_parsed = source.language == Language::CMake
                        && !self.unparsed.contains(&*source.name);
                    let role = if is_parsed {
                        Role::Comment
                    } else {
                        role_in_text(source, &span)
                    };
                    let verdict = self.verdict(source, span.start, role);
                    Decision {
                        source,
                        span,
                        role,
                        verdict,
                        insertions: Vec::new(),
                    }
                });
            if let Some(reason) = self.untouchable(&decision) {
                decision.verdict = Verdict::Keep(reason);
            }
            decisions.push(decision);
        }
        follow_code(source, &mut decisions);
        decisions
    }

    /// The verdict outside parsed CMake code.
    fn verdict(&self, source: &Source, at: usize, role: Role) -> Verdict {
        let elsewhere = Verdict::deprecated(Reason::OtherProject);
        let callers = || {
            self.callees
                .of(source, at)
                .map_or(elsewhere, |project| self.plans[project].callers)
        };
        let paragraph = || &source.text[source.paragraph(at, NEARBY)];
        let line = &source.text[source.line_around(at)];
        match (role, source.language) {
            (Role::Comment, _) => Verdict::Keep(Reason::Comment),
            (Role::Environment, _) => Verdict::Keep(Reason::Environment),
            (_, Language::CMake) => Verdict::deprecated(Reason::Unparsed),
            (Role::Read, _) => self
                .callees
                .owner(&source.path)
                .map_or(elsewhere, |(project, _)| self.plans[project].templates),
            (Role::Passed, _) if passes_too(source, at, NEW) => Verdict::Keep(Reason::BothNames),
            (Role::Passed, Language::Document) if speaks_of_rename(line) => {
                Verdict::Keep(Reason::Fallback)
            }
            (Role::Passed, Language::Template) => elsewhere,
            (Role::Passed, _) => callers(),
            (Role::Prose, _) if speaks_of_rename(line) => Verdict::Keep(Reason::Fallback),
            (Role::Prose, _) if has_word(paragraph(), NEW) => Verdict::Keep(Reason::BothNames),
            (Role::Prose, _) if speaks_of_environment(line) => Verdict::Keep(Reason::Environment),
            (Role::Prose, _) => callers().reason().map_or_else(callers, Verdict::Keep),
            _ => Verdict::Keep(Reason::Text),
        }
    }

    /// Callers that pass the new name to a project that reads only the old.
    fn unread_new_names(&self, source: &Source) -> impl Iterator<Item = Finding> {
        let is_unread = move |mention: &Mention| {
            let at = mention.span.start;
            mention.is_new()
                && source.language != Language::CMake
                && role_in_text(source, &mention.span) == Role::Passed
                && self
                    .callees
                    .of(source, at)
                    .is_some_and(|project| self.plans[project].ignores_new)
                && !passes_too(source, at, OLD)
        };
        mentions(&source.text).filter(is_unread).map(|mention| {
            let message = format!("this passes {NEW}, but the project's code reads only {OLD}");
            let help = "rename the reader too, with `hiparch migrate`";
            Finding::new(Rule::HalfRenamed, source, mention.span, message).help(help)
        })
    }
}

fn speaks_of_environment(text: &str) -> bool {
    has_any(text, &["environment", "env var", "env{", "export"])
}

/// Whether the same command, or another branch beside it, also passes `other`.
fn passes_too(source: &Source, at: usize, other: &str) -> bool {
    let statement = source.statement(at);
    let around = match source.language {
        Language::Json => json_object(&source.text, at),
        _ => source.paragraph(at, NEARBY),
    };
    let around = around.start.min(statement.start)..around.end.max(statement.end);
    let runs_cmake = |span: Range<usize>| source.text[span].contains("cmake ");
    let is_separate_run = |there: usize| {
        !statement.contains(&there)
            && runs_cmake(statement.clone())
            && runs_cmake(source.statement(there))
            && !has_word(&source.text[at.min(there)..at.max(there)], "else")
    };
    names_with(NEW, &source.text, around).any(|mention| {
        mention.name == other
            && role_in_text(source, &mention.span) == Role::Passed
            && !is_separate_run(mention.span.start)
    })
}

/// Renames each comment whose nearest code is renamed, unless it explains the two names.
fn follow_code(source: &Source, decisions: &mut [Decision]) {
    let line_of = |decision: &Decision| source.line_of(decision.span.start);
    let code = decisions
        .iter()
        .filter(|decision| decision.role != Role::Comment);
    let code: Vec<_> = code
        .map(|decision| (line_of(decision), decision.verdict))
        .collect();
    for comment in decisions
        .iter_mut()
        .filter(|decision| decision.verdict == Verdict::Keep(Reason::Comment))
    {
        let line = line_of(comment);
        let next = code.partition_point(|&(other, _)| other < line);
        let neighbours = code[next.saturating_sub(1)..].iter().take(2).rev();
        let nearest = neighbours.min_by_key(|(other, _)| other.abs_diff(line));
        let text = source.line(line);
        let explains = speaks_of_rename(text)
            || speaks_of_environment(text)
            || mentions(text).any(|other| other.is_new());
        if !explains && nearest.is_some_and(|(_, verdict)| verdict.reason().is_none()) {
            comment.verdict = Verdict::RENAME;
        }
    }
}

/// The places of a file that keep the old name, and the first of each longer name.
fn leave(source: &Source, decisions: &[Decision]) -> Vec<Left> {
    let kept = decisions
        .iter()
        .filter_map(|decision| Some((decision.verdict.reason()?, decision.span.start, OLD)));
    let mut seen = HashSet::from([OLD]);
    let longer = mentions(&source.text)
        .filter(|mention| mention.name.contains(OLD) && seen.insert(mention.name));
    let longer = longer.map(|mention| (Reason::LongerName, mention.span.start, mention.name));
    let place = |(reason, at, name): (_, _, &str)| Left {
        reason,
        path: source.name.clone(),
        line: source.line_of(at),
        name: name.to_owned(),
    };
    kept.chain(longer).map(place).collect()
}

/// One finding for each line at fault. The edits of comments go with the file's first.
fn report(decisions: Vec<Decision>) -> Vec<Finding> {
    let (mut findings, mut comments) = (Vec::<Finding>::new(), Vec::new());
    for Decision {
        source,
        span,
        role,
        verdict,
        insertions: mut edits,
    } in decisions
    {
        let (rule, help) = match verdict {
            Verdict::Keep(_) => continue,
            Verdict::Report(rule, reason) => {
                (rule, format!("not renamed: {}", reason.explanation()))
            }
            Verdict::Rename(rule) => {
                edits.extend(layout::rename(source, span.clone(), role == Role::Label));
                (rule, format!("rename it to {NEW}"))
            }
        };
        let is_alike = |last: &mut Finding| {
            last.line == source.line_of(span.start) && last.fixable != edits.is_empty()
        };
        if role == Role::Comment {
            comments.extend(edits);
        } else if let Some(last) = findings.pop_if(is_alike) {
            findings.push(last.fix(edits));
        } else {
            findings.push(
                Finding::new(rule, source, span, message(rule, role))
                    .help(help)
                    .fix(edits),
            );
        }
    }
    if let Some(first) = findings.iter_mut().find(|finding| finding.fixable) {
        first.edits.extend(comments);
    }
    findings
}

fn message(rule: Rule, role: Role) -> String {
    match (rule, role) {
        (Rule::HalfRenamed, Role::Passed | Role::Prose) => {
            format!("{OLD} has no effect: the project reads only {NEW}")
        }
        (Rule::HalfRenamed, _) => format!("this still uses {OLD}, while other code uses {NEW}"),
        _ => format!("{OLD} is the deprecated name of {NEW}"),
    }
}
