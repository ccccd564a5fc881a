//! The old name of the option, where it can be renamed.

use super::{Check, Description, Found, Rule, Severity};
use crate::facts::{NEW, OLD};
use crate::lint::rename::{Decision, Reason};

pub(super) const RULE: Description = Description {
    rule: Rule::DeprecatedName,
    id: "deprecated-name",
    severity: Severity::Warning,
    summary: "AMDGPU_TARGETS stands where GPU_TARGETS belongs",
    explanation: "HIP's CMake package has read GPU_TARGETS since ROCm 3.5, and warns about \
        AMDGPU_TARGETS from 6.4. `hiparch migrate` renames the option throughout a project and \
        keeps the old name working. A place that must keep the old name is not reported, and one \
        in a project that accepts it on purpose gets a note.",
    keywords: |_| vec![],
    checks: &[Check::Rename(check)],
};

fn check<'a>(decision: &Decision<'a>) -> Found<'a> {
    let fault = decision
        .fault(format!("{OLD} is deprecated"))
        .note_if(decision.is_harmless);
    (!decision.verdict.is_half_done).then(|| match decision.verdict.kept {
        None => fault.help(format!("rename it to {NEW}; `hiparch migrate` does that")),
        Some(Reason::Partial) => fault.help("run `hiparch migrate` on the project's top directory"),
        Some(reason) => fault.unless(true, reason.explanation()),
    })
}
