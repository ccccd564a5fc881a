//! From a log's messages to one cause: confirmed where that is possible, else inferred.

use std::cell::OnceCell;
use std::path::PathBuf;

use hiparch_host::Env;
use hiparch_host::gpu::Gpus;
use hiparch_targets::message::{Check, Match, Role};
use hiparch_targets::{Catalog, TargetId, Version};

use crate::confirm::Evidence;
use crate::fixes::{cheapest_first, for_windows};
use crate::infer::infer;
use crate::rank::rank;
use crate::tailor::{tailor, values};
use crate::text::Facts;
use crate::{Cause, Explanation, Log, Setup, devices, reasons};

/// What the user knows beside the log.
#[derive(Clone, Debug, Default)]
pub struct Request<'a> {
    /// This machine's GPUs. They are not used if the log is plainly from another machine.
    pub machine: Option<&'a Gpus>,
    /// The installed program. On this machine it defaults to its [`Setup`].
    pub paths: Vec<PathBuf>,
    /// The GPUs that the error occurred on, in place of those that the log names.
    pub gpus: Vec<TargetId>,
    /// The ROCm release, in place of the one that the log names.
    pub rocm: Option<Version>,
}

impl Log {
    /// Whether a message or a hint in it may be checked against this machine's GPUs.
    pub fn concerns_the_machine(&self) -> bool {
        let mut checks = self.matches.iter().filter_map(|it| it.check);
        checks.any(|it| it != Check::Toolchain)
    }
}

/// Explains the known messages of `log`.
pub fn explain(catalog: &Catalog, env: &Env, log: &Log, request: &Request) -> Explanation {
    if log.matches.is_empty() {
        return Explanation::default();
    }
    let mut facts = Facts::of(log, &request.gpus, catalog);
    facts.rocm = request.rocm.clone().or(facts.rocm);
    let local = request.machine.filter(|it| is_source(it, &facts));
    let local = local.map(|it| it.under(env, catalog, request.rocm.as_ref()));
    log::debug!(
        "the log is taken to be from {} machine",
        if local.is_some() { "this" } else { "another" }
    );
    // The environment that failed may not be the active one.
    let setup = || {
        let failed = facts.packages.as_deref().and_then(Setup::of_traceback);
        failed.or_else(|| Setup::find(env, catalog))
    };
    let evidence = Evidence {
        catalog,
        gpus: local.as_ref().unwrap_or(&facts.gpus),
        env: if local.is_some() { env } else { &facts.env },
        is_local: local.is_some(),
        paths: match request.paths.is_empty() {
            true if local.is_some() => setup().map(|it| it.paths).unwrap_or_default(),
            _ => request.paths.clone(),
        },
        rocm: request.rocm.as_ref(),
        verification: OnceCell::new(),
    };

    let mut matches = Vec::from_iter(log.matches.iter().map(|it| tailor(it, &facts, catalog)));
    rank(&mut matches, &facts, catalog);
    let mut causes: Vec<_> = matches.iter().map(Cause::from).collect();
    // A cause that the text names outright is not overruled by a check of its symptoms.
    let top = &matches[0];
    let is_settled = top.role == Role::Cause && matches!(top.check, None | Some(Check::Toolchain));
    let mut checkable = matches.iter().enumerate().filter(|_| !is_settled);
    let confirmed = checkable.find_map(|(at, found)| Some((at, evidence.confirm(found)?)));
    let gpus = (evidence.gpus.gpus.iter()).filter(|_| top.check != Some(Check::Toolchain));
    let mut explanation = Explanation {
        gpus: gpus.map(devices::processor).collect(),
        rocm: facts.rocm.clone(),
        ..Explanation::default()
    };
    if let Some((at, diagnosis)) = confirmed {
        causes[..=at].rotate_right(1);
        (causes[0].cause, causes[0].fixes) = (diagnosis.cause, diagnosis.fixes);
        causes[0].confirmed = true;
    } else {
        let is_ruled_out = top.check == Some(Check::Code) && evidence.has_verified();
        if let Some(diagnosis) = infer(top, &facts, catalog).filter(|_| !is_ruled_out) {
            // The row's advice is for its meaning, which the inferred cause may have replaced.
            let adds_to_meaning = match top.check {
                Some(Check::Code) if top.role == Role::Cause => true,
                Some(Check::Library) | None => false,
                Some(_) => diagnosis.cause.contains(&top.meaning),
            };
            let mut advice = std::mem::take(&mut causes[0].fixes);
            advice.retain(|_| adds_to_meaning || diagnosis.fixes.is_empty());
            causes[0].cause = diagnosis.cause;
            causes[0].fixes = cheapest_first([diagnosis.fixes, advice].concat());
        }
        if reasons::are_listed(top, catalog) {
            reasons::thin(&mut causes[0].fixes);
        }
        let values = values(top, &facts, catalog);
        reasons::add_others(&mut causes[0], top, &values, &facts, catalog);
        if !is_settled {
            explanation.checked = evidence.ruled_out();
        }
        explanation.next = next(top, &facts, &evidence);
        if facts.is_windows {
            causes.iter_mut().for_each(|it| for_windows(&mut it.fixes));
        }
    }
    Explanation {
        causes,
        ..explanation
    }
}

/// Whether the log can be from `machine`: that has AMD GPUs, or a fault that hides them, and every
/// target that the log blames is one that a program would see here.
fn is_source(machine: &Gpus, facts: &Facts) -> bool {
    let here: Vec<_> = machine.gpus.iter().filter(|gpu| gpu.is_amd()).collect();
    if here.is_empty() {
        return machine.gpus.is_empty() && machine.obstacle().is_some();
    }
    let named = &facts.gpus.gpus;
    let shares_one = named.iter().any(|gpu| {
        here.iter()
            .any(|it| [&it.target, &it.effective].contains(&&gpu.target))
    });
    let is_seen = |target: &String| here.iter().any(|it| it.effective == *target);
    (named.is_empty() || shares_one) && facts.failing.iter().all(is_seen)
}

/// The command that decides, unless its check has just run.
fn next(found: &Match, facts: &Facts, evidence: &Evidence) -> Option<String> {
    let of_message = || Some(found.values.get("path")?.rsplit_once(['/', '\\'])?.0);
    let directory = (facts.packages.as_deref().or_else(of_message))
        .and_then(|it| quoted(it, facts.is_windows))
        .map(|it| format!(" {it} --for native"))
        .unwrap_or_default();
    match found.check? {
        Check::Toolchain => Some("hiparch doctor".to_owned()),
        Check::Machine if evidence.is_local => None,
        Check::Machine if found.role == Role::Cause || found.role == Role::Undecided => {
            Some("hiparch gpus".to_owned())
        }
        Check::Code if evidence.has_verified() && evidence.is_local => {
            Some("hiparch explain LOG --in PROGRAM".to_owned())
        }
        Check::Library => Some("hiparch explain LOG --in /opt/rocm".to_owned()),
        Check::Code | Check::Machine => Some(format!("hiparch verify{directory}")),
    }
}

/// A path as one word of a command. A POSIX shell's quoting would double the backslashes of
/// Windows, whose shells expand `%`, `$` and `` ` `` even in quotes.
fn quoted(path: &str, is_windows: bool) -> Option<String> {
    if is_windows {
        (!path.contains(['"', '%', '$', '`'])).then(|| format!("\"{path}\""))
    } else {
        shlex::try_quote(path).ok().map(Into::into)
    }
}
