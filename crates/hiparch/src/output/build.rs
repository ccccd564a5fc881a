//! The progress and the report of `build` and `exec`.

use std::io::Write;

use hiparch_build::{Error, Event, Outcome, Output, Report, Stage};
use hiparch_targets::join;

use super::printable;

pub fn event(event: Event) {
    match event {
        Event::Finding(finding) => super::finding(finding),
        Event::Note(text) => super::note(text),
        // With standard error gone there is nobody left to tell.
        Event::Output(bytes) => drop(std::io::stderr().write_all(bytes)),
    }
}

/// Unwraps a failed selection, which is explained and has an exit code of its own.
pub fn error(error: Error) -> anyhow::Error {
    match error {
        Error::Select(error) => {
            super::selection::explain_failure(&error);
            error.into()
        }
        other => other.into(),
    }
}

pub fn text(report: &Report) -> String {
    let line = |text: &str| vec![text.to_owned()];
    let lines = match (&report.verified, report.stage) {
        (Some(outcome), _) => verified(outcome, report),
        (None, Stage::Checked) if report.pass => {
            line("not built: the selection has nothing to build")
        }
        (None, Stage::Checked) if report.compiler.is_none() => {
            line("not built: there is no toolchain")
        }
        (None, Stage::Checked) => {
            line("not built: the toolchain failed a check; --no-check builds regardless")
        }
        (None, Stage::Configured) => line("configured: nothing was built, so nothing is verified"),
        (None, _) => line("built for the CPU: there is no device code to verify"),
    };
    join(lines.iter().map(|line| printable(line)), "\n") + "\n"
}

fn verified(outcome: &Outcome, report: &Report) -> Vec<String> {
    let mut lines: Vec<_> = outcome.problems.iter().map(ToString::to_string).collect();
    let wrong: Vec<_> = outcome.outputs.iter().filter(|it| !it.passes()).collect();
    lines.extend(wrong.iter().flat_map(|output| difference(output)));
    if !outcome.overrides.is_empty() {
        lines.push("these lines set targets of their own:".into());
        lines.extend(outcome.overrides.iter().map(|line| format!("  {line}")));
    }

    let wanted = match &report.targets[..] {
        [] => "SPIR-V".into(),
        targets => format!("exactly {}", join(targets, " ")),
    };
    let share = format!("{} of {} outputs", wrong.len(), outcome.outputs.len());
    lines.push(match outcome.outputs.len() {
        _ if !outcome.problems.is_empty() => "failed: some outputs cannot be read".into(),
        _ if report.stage == Stage::Configured => format!(
            "failed: the build files ignore the request for {wanted}, so nothing was compiled; \
             --no-check builds regardless"
        ),
        0 if report.pass => "built: no output holds device code, so there is none to verify".into(),
        0 => {
            "failed: no output holds device code; if that is expected, pass --allow-no-code".into()
        }
        1 if report.pass => format!("verified: 1 output holds {wanted}"),
        count if report.pass => format!("verified: {count} outputs hold {wanted}"),
        _ if wrong.iter().all(|it| it.untouched) => format!(
            "failed: the command did not rebuild {share} for {wanted}; \
             clean the build, or name its outputs with --verify"
        ),
        _ if wrong.iter().all(|it| it.is_exact()) => {
            format!("failed: this HIP installation cannot load {share}")
        }
        _ => format!("failed: the project ignored the request for {wanted} in {share}"),
    });
    lines
}

fn difference(output: &Output) -> Vec<String> {
    let parts = [("lacks", &output.missing), ("has unwanted", &output.extra)];
    let parts = parts.iter().filter(|(_, targets)| !targets.is_empty());
    let parts = parts.map(|(verb, targets)| format!("{verb} {}", join(*targets, " ")));
    let parts = (parts.chain(output.unloadable.clone()))
        .chain(output.untouched.then(|| "was not rebuilt".into()));
    let places = output.places.iter().map(|place| format!("  from {place}"));
    [format!("{}: {}", output.path, join(parts, "; "))]
        .into_iter()
        .chain(places)
        .collect()
}
