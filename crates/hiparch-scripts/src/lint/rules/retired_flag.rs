//! Compiler flags that have been dropped.

use hiparch_targets::dialect::Numbering;
use hiparch_targets::fixed::scripts::RECENT_ROCM;
use hiparch_targets::flags::OFFLOAD_ARCH;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Role, Use};
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::recipe::{newest_version, package};
use crate::lint::ties::is_for_one_machine;
use crate::lint::tool::Tool;
use crate::word::has_part;

pub(super) const RULE: Description = Description {
    rule: Rule::RetiredFlag,
    id: "retired-flag",
    severity: Severity::Warning,
    summary: "A compiler flag has been retired",
    explanation: "clang refuses --amdgpu-target, which hipcc only translates, with a warning \
        from ROCm 5.4. -msram-ecc, -mxnack and their negations became the suffixes :sramecc and :xnack of a \
        target ID in ROCm 4.1.",
    keywords: |catalog| {
        let flags = catalog.conventions().retired_flags.keys();
        flags.map(|it| &**it).collect()
    },
    checks: &[Check::Setting(check)],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (flag, conventions) = (
        (at.role == Role::Flag).then_some(at.name.text)?,
        script.conventions,
    );
    let successor = conventions.retired_flags.get(flag)?;
    let (command, is_renamed) = (script.command(at), successor == OFFLOAD_ARCH);
    let is_foreign = is_renamed && !at.is_word && at.within.is_none_or(|it| !has_part(it, "flag"));
    let is_prose = command.source.language == Language::Document
        && !at.value.has_targets()
        && Tool::of(command).is_none();
    let is_tested =
        command.chain.is_some() || has_part(&command.program, "check") || command.has("REPLACE");
    let is_for_old = script.depends_on_part(command, "version");
    // A ROCm library is built by the hipcc of its own release.
    let rows = package(script).map_or(Vec::new(), |it| context.options.rows(it));
    let is_rocms = rows.iter().any(|it| it.numbering == Numbering::Rocm);
    let release = match package(script) {
        Some(_) if !is_rocms => None,
        Some(_) => [newest_version(script), context.release(script, command)]
            .into_iter()
            .flatten()
            .min(),
        None => context.release(script, command),
    };
    let is_old = release.is_some_and(|it| RECENT_ROCM.parse().is_ok_and(|recent| it < recent));
    Fault::at(script, at, format!("{flag} is retired"))
        .help(format!("use {successor}"))
        .fix(is_renamed.then(|| Edit::replace(command.source, at.name.span(), successor)))
        // hipcc still translates it, so a script for one site goes on working.
        .note_if(script.root.language == Language::Plain || is_for_one_machine(script, command))
        .unless(is_foreign, "without `=` it is another program's option")
        .unless(is_prose, "a sentence only names it")
        .unless(is_tested, "the flag is only tested or edited")
        .unless(is_for_old, "it depends on a version")
        .unless(is_old, "the script is for an old ROCm release")
        .into()
}
