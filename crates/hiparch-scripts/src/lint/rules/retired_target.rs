//! Processors that LLVM has dropped, in a list that is built.

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Effect, Use};
use crate::language::Language;
use crate::lint::lists::processor_of;
use crate::lint::purpose::Purpose;
use crate::lint::ties;

pub(super) const RULE: Description = Description {
    rule: Rule::RetiredTarget,
    id: "retired-target",
    severity: Severity::Warning,
    summary: "Current compilers no longer know a target",
    explanation: "A list that holds a retired processor fails to build with a newer compiler. \
        Remove the processor. A list that is only tested against, or that rocm_check_target_ids \
        filters, is not reported.",
    keywords: |_| vec!["ROCM_VERSION:"],
    checks: &[Check::List(check)],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let retired = at.value.items.iter().filter_map(|item| {
        let processor = context.catalog.processor(processor_of(item.text))?;
        Some((item, &*processor.name, processor.llvm_last?))
    });
    let (first, _, release) = retired.clone().next()?;
    let mut names: Vec<_> = retired.map(|(_, name, _)| name).collect();
    names.dedup();
    let command = script.command(at);
    // A project may also build its kernels itself, in a loop over the list.
    let is_looped = || {
        let fed = script.fed(command);
        let builds = |it: &&Command| {
            it.is("add_custom_command") || matches!(it.effect, Effect::Calls { .. })
        };
        fed.iter().any(|it| it.is("foreach")) && fed.iter().any(builds)
    };
    let is_unbuilt = match context.purpose(script, at) {
        Purpose::Named => !is_looped(),
        purpose => purpose < Purpose::Build,
    };
    let is_for_old = script.depends_on_part(command, "version");
    let rocm = (!is_unbuilt)
        .then(|| context.release(script, command))
        .flatten();
    let is_pinned = rocm
        .as_ref()
        .is_some_and(|it| context.catalog.release(it).llvm <= Some(release));
    let names = names.join(" and ");
    let message = format!("compilers after LLVM {release} do not know {names}");
    Fault::new(command.source, first.span(), message)
        .help(format!("remove {names}"))
        // Images, CI jobs and their presets have one compiler, and would fail in plain sight.
        .note_if(
            rocm.is_none()
                && matches!(
                    script.root.language,
                    Language::Docker | Language::Yaml | Language::Json
                ),
        )
        .unless(is_unbuilt, "the list is not built as it stands")
        .unless(
            ties::is_for_one_machine(script, command),
            "it is for one machine",
        )
        .unless(is_for_old, "it depends on a version")
        .unless(is_pinned, "the script names a ROCm release that knows it")
        .into()
}
