//! Links of relocatable device code that lack the targets.

use hiparch_targets::fixed::scripts::{
    HIP_LINK, LINK_PARTS, MARCH, NOT_RELOCATABLE, OBJECT_PARTS, OPENMP, RELOCATABLE, ROCM_WORDS,
    TARGET_PARTS, TRIPLE, TRIPLE_FLAGS,
};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Role, Use};
use crate::language::Language;
use crate::lint::lists::names_targets;
use crate::lint::project::is_target_flag;
use crate::lint::tool::Tool;
use crate::word::has_part;

pub(super) const RULE: Description = Description {
    rule: Rule::RdcLink,
    id: "rdc-link",
    severity: Severity::Error,
    summary: "A link with -fgpu-rdc lacks the targets",
    explanation: "With -fgpu-rdc the link step makes the device code, for the targets that the \
        link command names. Without them it links for the builder's GPU or the compiler's \
        default, and the code that was compiled for other targets is lost. Give the link the \
        same --offload-arch flags as the compile. Without -fgpu-rdc the compile makes the device \
        code, and flags that only the link gets do nothing.",
    keywords: |_| vec![RELOCATABLE, TRIPLE],
    checks: &[Check::Script(check), Check::Setting(link_only)],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>) -> Vec<Fault<'a>> {
    let offloads = TRIPLE_FLAGS.iter().flat_map(|it| script.named(it));
    let offloads = offloads.filter(|it| script.text(it) == TRIPLE);
    // Without HIP's compiler, -fopenmp beside targets means OpenMP's offloading.
    let is_openmp = {
        let offloads = |it: &Use| {
            script
                .uses_in(script.command(it))
                .iter()
                .any(is_target_flag)
        };
        matches!(script.root.language, Language::Make | Language::Shell)
            && script.named(OPENMP).any(offloads)
            && !has_part(&script.root.text, ROCM_WORDS)
            && !has_part(&script.root.text, &script.conventions.hip_drivers)
    };
    let openmp = script.named(OPENMP).filter(|_| is_openmp);
    let flags = script
        .named(RELOCATABLE)
        .chain(offloads)
        .chain(openmp)
        .filter(|it| it.role == Role::Flag);
    let mut links: Vec<_> = flags.flat_map(|flag| links(script, flag)).collect();
    links.sort_by_key(|(link, _)| link.index);
    links.dedup_by_key(|(link, _)| link.index);
    links
        .into_iter()
        .filter_map(|(link, parts)| fault(context, script, link, &parts))
        .collect()
}

fn is_link_variable(at: &Use) -> bool {
    at.mode().is_some() && has_part(at.name.text, LINK_PARTS)
}

/// The opposite: without relocatable code the compile makes the device code, and only the link has targets.
fn link_only<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let is_link = |flag: &Use| {
        let command = script.command(flag);
        script.is_cmake() && has_part(&command.program, "link")
            || script
                .uses_in(command)
                .iter()
                .any(|it| Some(it.name.text) == flag.within && is_link_variable(it))
    };
    if !is_target_flag(at)
        || !is_link(at)
        || script
            .named(RELOCATABLE)
            .chain(TRIPLE_FLAGS.iter().flat_map(|it| script.named(it)))
            .next()
            .is_some()
    {
        return None;
    }
    let is_here = |it: &&Use| std::ptr::eq(script.command(it).source, script.command(at).source);
    let is_stated = script.named(NOT_RELOCATABLE).any(|it| is_here(&it));
    let project = context.project(script);
    let is_added = match script.is_cmake() {
        true => project.finds_hip || project.enables_hip || project.is_open,
        false => !script.is_whole(),
    };
    let mut flags = context
        .settings(script)
        .filter(|it| is_target_flag(it) && (!is_stated || is_here(it)));
    let is_first = flags.next()?.index == at.index && flags.all(is_link);
    is_first.then(|| {
        Fault::at(
            script,
            at,
            "only the link gets the targets, and the compile makes the device code",
        )
        .help("give the flags to the compile")
        .unless(
            is_added && !is_stated,
            "the compile may get them in another way",
        )
    })
}

/// The links that get a flag, each with the commands that make up its arguments.
fn links<'a>(script: &'a Script<'a>, flag: &Use) -> Vec<(&'a Command<'a>, Vec<&'a Command<'a>>)> {
    let own = script.command(flag);
    let has = |parts: &[&Command], flag: &str| {
        parts
            .iter()
            .any(|it| it.has(flag) || script.uses_name(it, flag))
    };

    let compilers: Vec<_> = script
        .fed(own)
        .into_iter()
        .filter(|it| Tool::of(it) == Some(Tool::Compiler))
        .collect();
    if compilers.is_empty() {
        // A build system takes the variable or the call, with all that is added to it.
        let variables = script.uses_in(own).iter().filter(|it| it.mode().is_some());
        let additions = variables
            .flat_map(|it| script.writes(it.name.text))
            .map(|it| script.command(it));
        let siblings = script.commands.iter().filter(|it| {
            script.is_cmake() && has_part(&it.program, "link") && may_share_link(script, it, own)
        });
        // One statement of a program may hold the flags of the compile too.
        let is_for_link = |it: &&Command| {
            !script.root.language.is_code()
                || script.uses_in(it).first().is_some_and(is_link_variable)
        };
        let all = script
            .fed(own)
            .into_iter()
            .filter(is_for_link)
            .chain([own])
            .chain(additions)
            .chain(siblings);
        let feeding = |command: &'a Command<'a>| match script.root.language.is_code() {
            true => {
                let writes = script
                    .uses_in(command)
                    .iter()
                    .filter(|it| is_link_variable(it));
                let inputs = writes.flat_map(|at| {
                    at.value
                        .inputs
                        .iter()
                        .flat_map(|it| script.reaching(it, at))
                });
                inputs
                    .map(|it| script.command(it))
                    .chain([command])
                    .collect()
            }
            false => script.feeding(command),
        };
        let parts: Vec<_> = all.flat_map(feeding).collect();
        let is_link = has(&[own], HIP_LINK)
            || has_part(&own.program, "link")
            || script.is_cmake() && own.has_part(LINK_PARTS)
            || script.uses_in(own).iter().any(is_link_variable);
        return Vec::from_iter(is_link.then_some((own, parts)));
    }
    let with_parts = compilers.into_iter().map(|it| (it, script.feeding(it)));
    let takes_objects = |it: &Command| {
        it.words.iter().any(|word| {
            [".o", ".obj", ".a", "$^", "$+"]
                .iter()
                .any(|it| word.text.ends_with(it))
                || has_part(word.text, OBJECT_PARTS)
        })
    };
    with_parts
        .filter(|(link, parts)| !has(parts, "-c") && (has(parts, HIP_LINK) || takes_objects(link)))
        .collect()
}

/// Whether two CMake commands may add to one link. Offloading takes its target beside its triple.
fn may_share_link(script: &Script, a: &Command, b: &Command) -> bool {
    let is_for_all = |it: &Command| !it.program.starts_with("target_") || it.word(0).contains('$');
    let is_near = std::ptr::eq(a.source, b.source) || script.uses_name(b, RELOCATABLE);
    is_near
        && !script.are_exclusive(a, b)
        && (a.word(0) == b.word(0)
            || is_for_all(a)
            || is_for_all(b)
            || a.has("INTERFACE")
            || a.has("PUBLIC"))
}

/// A link whose written-out targets lack one of the compile's.
fn shorter<'s, 'a: 's>(
    script: &Script,
    link: &Command<'a>,
    uses: impl Iterator<Item = &'s Use<'s>>,
) -> Found<'a> {
    let given = Vec::from_iter(uses.filter(|it| is_target_flag(it)));
    let is_written = |it: &&Use| it.value.inputs.is_empty() && it.value.has_targets();
    let is_linked = |id: &&str| {
        given
            .iter()
            .flat_map(|it| &it.value.items)
            .any(|it| it.text == *id)
    };
    // The compile directly before the link is sure to be for it.
    let compile = script.commands[..link.index]
        .iter()
        .rfind(|it| it.is_compiler)?;
    let is_certain = !given.is_empty()
        && given.iter().all(is_written)
        && link.is_compiler
        && compile.has("-c")
        && compile.has(RELOCATABLE)
        && compile.guard == link.guard;
    let flags = script
        .uses_in(compile)
        .iter()
        .filter(|it| is_certain && is_target_flag(it));
    let lost = flags
        .flat_map(|it| &it.value.items)
        .map(|it| it.text)
        .find(|it| !is_linked(it))?;
    let fault = Fault::in_command(
        link,
        format!("this link makes the device code, and leaves out {lost}"),
    );
    Some(fault.help("add the --offload-arch flags of the compile step"))
}

fn fault<'a>(
    context: &Context,
    script: &Script,
    link: &Command<'a>,
    parts: &[&Command],
) -> Found<'a> {
    // One statement of a program may hold the flags of the compile too.
    let holders = || {
        script
            .uses_in(link)
            .iter()
            .filter(|it| is_link_variable(it))
    };
    let is_shared = script.root.language.is_code() && holders().next().is_some();
    let is_linked = |at: &&Use| {
        !is_shared
            || at.command != link.index
            || holders().any(|it| it.value.span.contains(&at.name.at))
    };
    let mut uses = parts
        .iter()
        .flat_map(|it| script.uses_in(it))
        .filter(is_linked);
    if uses
        .clone()
        .any(|it| is_target_flag(it) || it.name.text == MARCH)
    {
        return shorter(script, link, uses);
    }
    let is_in_path = |it: &Use| {
        script
            .command(it)
            .source
            .before(it.name.at)
            .trim_end_matches(['$', '{', '('])
            .ends_with('/')
    };
    // In CMake, a target is mostly a program or a library.
    let may_be_list = |name: &str| match script.is_cmake() && has_part(name, "target targets") {
        true => names_targets(name),
        false => has_part(name, TARGET_PARTS),
    };
    let is_unknown = |it: &Use| {
        it.role == Role::Read && may_be_list(it.name.text) && !is_in_path(it)
            || it.name.text == "@" && script.root.language != Language::Make
    };
    let is_chosen = script.uses.iter().any(|it| {
        is_target_flag(it) || it.gives_value() && context.options.by_name.contains_key(it.name.text)
    }) || script.root.file_name() == "setup.py";
    let project = script.is_cmake().then(|| context.project(script));
    let is_exported = script
        .conventions
        .driver_variables
        .iter()
        .any(|it| script.by_name.contains_key(&**it));
    // A file that writes the flags of the compile itself expects none from unseen code.
    let is_by_hand = || {
        let mut flags = script.uses.iter().filter(|it| is_target_flag(it));
        flags.any(|it| std::ptr::eq(script.command(it).source, link.source))
    };
    let is_added =
        project.is_some_and(|it| it.links_device || it.enables_hip || it.is_open && !is_by_hand());
    let is_open = is_exported || uses.any(is_unknown);
    let is_prose = script.root.language == Language::Document && !link.is_shell;
    Fault::in_command(
        link,
        "this link makes the device code, and names no targets",
    )
    .help("add the --offload-arch flags of the compile step")
    .unless(is_added, "CMake adds the targets to the link")
    .unless(is_open, "a variable may give the targets")
    .unless(!is_chosen, "the compile step names no targets either")
    .unless(is_prose, "a sentence only names the flag")
    .into()
}
