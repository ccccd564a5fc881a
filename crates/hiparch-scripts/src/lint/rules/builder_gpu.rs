//! Values that make a build depend on the GPU of the machine that runs it.

use hiparch_targets::fixed::scripts::{
    CI_DIRECTORIES, DETECTION_PARTS, JOB_COMMENT, PATH_PARTS, SOURCE_RECIPES, TARGET_PARTS,
};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Mode, NEW, OLD, Role, Use};
use crate::language::Language;
use crate::lint::machine::{runs_programs, without_gpu};
use crate::lint::ties::is_trial;
use crate::word::has_part;

pub(super) const RULE: Description = Description {
    rule: Rule::BuilderGpu,
    id: "builder-gpu",
    severity: Severity::Warning,
    summary: "The targets depend on the GPU of the machine that builds",
    explanation: "`native`, an empty list and the output of rocm_agent_enumerator or amdgpu-arch \
        give different binaries on different machines, and a failure or the compiler's default \
        where there is no GPU. Name the targets, or let the user replace or request the \
        detection.",
    keywords: |_| vec![],
    checks: &[Check::Setting(check)],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let flow = context.is_list(script, at).then(|| script.flow(at))?;
    let (command, name, language) = (script.command(at), at.name.text, script.root.language);
    let writes = || flow.writes.iter().copied();
    let native = writes().find(|write| write.value.items.iter().any(|it| it.text == "native"));
    let is_empty = at.role == Role::Define
        && [OLD, NEW].contains(&name)
        && at.value.span.is_empty()
        && !command.source.after(at.value.span.end).starts_with('\\')
        && !script.is_cmake()
        && !language.is_code();
    let origin = native.or(is_empty.then_some(at));
    let origin = origin.or_else(|| writes().find(|it| context.detects(script, it)))?;
    let message = match native {
        Some(_) => format!("`native` makes {name} whatever GPU the machine that builds has"),
        None if is_empty => {
            format!("with an empty {name}, HIP takes the builder's GPU or the compiler's default")
        }
        None => format!("{name} gets the GPUs of the machine that builds"),
    };
    let depends_on =
        |parts: &[&str]| writes().any(|it| script.depends_on_part(script.command(it), parts));
    let replaces = |it: &Use| {
        it.name.text == origin.name.text
            && it.value.variable().is_some_and(|it| it != origin.name.text)
    };
    let is_default = native.is_some() && !flow.open.is_empty()
        || writes().any(|it| {
            it.mode() == Some(Mode::Default) && !has_part(it.name.text, PATH_PARTS) || replaces(it)
        })
        || depends_on(TARGET_PARTS)
        || language.is_code()
            && writes().any(|it| {
                script
                    .uses_in(script.command(it))
                    .iter()
                    .any(|it| it.role == Role::ReadEnvironment)
            })
            && native.is_none();
    let fault = Fault::at(script, origin, message)
        .unless(language == Language::Document, "a document may advise it")
        .unless(
            depends_on(DETECTION_PARTS)
                || origin
                    .within
                    .is_some_and(|it| has_part(it, DETECTION_PARTS)),
            "a condition asks for it",
        );
    Some(match without_gpu(script, command) {
        Some(why) => fault
            .help(format!("name the targets: {why}"))
            .note_if(script.root.ends_with(SOURCE_RECIPES)),
        None => fault
            .help("name the targets, or detect them only on request")
            .unless(is_default, "it is a default that the user can replace")
            .unless(
                is_trial(script, command) || stays_here(script),
                "the program runs where it is built",
            ),
    })
}

/// Whether what a script builds is for the machine that runs the script.
fn stays_here(script: &Script) -> bool {
    let root = script.root;
    match root.language {
        Language::Yaml | Language::Braces => true,
        Language::Python => {
            let mut modules = script.conventions.runtime_compilers.iter();
            // A module of a package compiles when the program runs.
            modules.any(|it| script.by_name.contains_key(&**it))
                || root.file_name() != "setup.py" && root.directory().join("__init__.py").exists()
        }
        Language::Shell => {
            root.is_below(CI_DIRECTORIES)
                || root.text.contains(JOB_COMMENT)
                || runs_programs(script, &script.commands)
        }
        _ => false,
    }
}
