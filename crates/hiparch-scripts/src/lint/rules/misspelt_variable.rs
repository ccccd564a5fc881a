//! Variables that are one typing error away from a standard name.

use hiparch_targets::fixed::scripts::{CUDA_LIST, SPACK_CUDA_VARIANT, TARGET_FLAG_PARTS};
use hiparch_targets::flags::OFFLOAD_ARCH;
use hiparch_targets::overrides::VARIABLE;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, LANGUAGE, LISTS, Role, Use, VARIANT, Word};
use crate::language::Language;
use crate::lint::lists::{may_name_targets, names_targets};
use crate::lint::project::{gives_to_language, is_target_flag};
use crate::lint::tool::Tool;
use crate::word::{
    first_word, has_part, has_word, is_among, is_misspelling, is_name, looks_like_target,
};

pub(super) const RULE: Description = Description {
    rule: Rule::MisspeltVariable,
    id: "misspelt-variable",
    severity: Severity::Error,
    summary: "A variable is nearly, but not quite, a standard name",
    explanation: "A variable that is read and never set is empty, and one that is set and never \
        read does nothing. Neither CMake nor a shell says so, and the build goes on with its \
        default targets. Correct the name.",
    keywords: |_| {
        vec![
            "GPU_TAR",
            "_TARGETS",
            "ROCM_ARCH",
            "TORCH_ROCM",
            "HSA_OVER",
            "GFX_VERS",
            "load-arch",
            "load_arch",
        ]
    },
    checks: &[
        Check::Name(near_miss),
        Check::Name(own_name),
        Check::Setting(input),
        Check::Setting(cudas),
        Check::Item(bare_name),
        Check::Setting(foreign),
        Check::Command(property),
        Check::Command(defined),
        Check::Setting(flag),
    ],
};

/// One typing error in a standard name leaves at least one of these whole.
const STEMS: [&str; 7] = ["GPU", "TARG", "ARCH", "ROCM", "HIP", "HSA", "GFX"];

fn near_miss<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (name, options) = (at.name.text, &context.options.by_name);
    let is_candidate = name.len() >= 10
        && !name.contains(char::is_lowercase)
        && STEMS.iter().any(|it| name.contains(it))
        && !options.contains_key(name);
    let known = options
        .keys()
        .filter(|it| !it.starts_with('-') && it.len() > 12);
    let mut standard = LISTS.iter().chain(known).chain([&VARIABLE]);
    let meant = is_candidate.then(|| standard.find(|it| is_misspelling(name, it)))??;
    let fault = |what| {
        Fault::at(script, at, format!("{name} is {what}")).help(format!("did you mean {meant}?"))
    };
    let is_read = |it: &Use| it.role == Role::Read && script.command(it).chain.is_none();
    // An option of the project's own is tested and then used.
    let guards_meant = |it: &Use| {
        let is_guarded = |write: &Use| {
            script
                .branches(script.command(write))
                .any(|branch| branch.index == it.command)
        };
        script.is_cmake() && it.role == Role::Read && script.writes(meant).any(is_guarded)
    };
    // Any project may have a GPU_TARGET of its own, but none a variable named after another.
    let is_foreign = *meant == VARIABLE || context.is_projects_own(meant);
    let is_set = |it: &Use| match it.role {
        Role::Export(_) => is_foreign,
        // A sentence leaves `export` out.
        _ if script.root.language == Language::Document => it.mode().is_some() && is_foreign,
        _ => it.mode().is_some() && script.is_cmake(),
    };
    if name.starts_with("CMAKE_")
        && *meant == LANGUAGE
        && script.is_cmake()
        && script.writes(name).next().is_some()
        && !gives_to_language(script, name)
    {
        return Some(fault("no variable of CMake"));
    } else if is_foreign
        && script
            .named(name)
            .all(|it| it.role == Role::ReadEnvironment)
    {
        return Some(
            fault("read but never set").unless(context.is_passed(name), "a script passes it"),
        );
    } else if script.named(name).all(is_read) || script.named(name).all(guards_meant) {
        let is_beside_meant = script.named(meant).next().is_some()
            || at.within.is_some_and(|it| options.contains_key(it));
        let is_open =
            !is_beside_meant && !script.is_cmake() || script.root.language == Language::Document;

        let fault =
            fault("read but never set").unless(context.is_passed(name), "a script passes it");
        return Some(fault.unless(is_open, "it may come from the environment"));
    }
    let fault = script
        .named(name)
        .all(is_set)
        .then(|| fault("set but never read"))?;
    let is_shared = context.is_read_from_environment(name);
    let is_open =
        script.is_cmake() && context.project(script).is_open && name.len() + 3 < meant.len();
    let fault = fault.unless(is_shared, "another script reads it");
    Some(fault.unless(is_open, "code outside the tree may read it"))
}

/// A variable that nothing sets, beside a nearly equal one that the script sets and never reads.
fn own_name<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (name, language) = (at.name.text, script.root.language);
    let is_known = |it: &str| context.options.by_name.contains_key(it);
    if at.role != Role::Read
        || language.is_code()
        || language == Language::Document
        || !may_name_targets(name)
        || is_known(name)
    {
        return None;
    }
    let read = script.named(name).find(|it| it.role == Role::Read)?;
    let is_near =
        |it: &&&str| **it != name && (is_misspelling(name, it) || name.eq_ignore_ascii_case(it));
    let others = script
        .by_name
        .keys()
        .filter(is_near)
        .filter(|it| script.is_only_set(it) && !is_known(it));
    let write = others
        .filter_map(|it| script.writes(it).next())
        .min_by_key(|it| it.index)?;
    let meant = write.name.text;
    let fault = Fault::at(
        script,
        read,
        format!("{name} is never set, and {meant} is never read"),
    )
    .help(format!(
        "use one name here and at {}",
        script.command(write).place()
    ))
    .unless(
        context.is_passed(name) || write.value.inputs.contains(&name),
        "it comes from outside",
    )
    .unless(
        script.may_compute(name) || meant.ends_with(char::is_numeric),
        "it may be one of a family of names",
    );
    script
        .named(name)
        .all(|it| {
            it.role == Role::Read || it.role == Role::Named && script.command(it).has("DEFINED")
        })
        .then_some(fault)
}

/// A list from a variable that only this place knows, beside a nearly equal one that the script uses.
fn input<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let is_list = !at.value.inputs.is_empty()
        && script.root.language != Language::Document
        && !script.root.language.is_code()
        && context.is_list(script, at);
    let judge = |name: &str| {
        let mut uses = script.named(name);
        let read = uses
            .next()
            .filter(|it| it.role == Role::Read && uses.next().is_none())?;
        // Names that differ only at the end, or in letter case, are mostly different things.
        let stem =
            |it: &'a str| it.trim_end_matches(|c: char| c.is_ascii_digit() || "sS_".contains(c));
        let is_near = |it: &&&'a str| {
            may_name_targets(it)
                && !stem(it).eq_ignore_ascii_case(stem(read.name.text))
                && is_misspelling(name, it)
                && name.trim_start_matches('_') != it.trim_start_matches('_')
        };
        let is_new = name.len() > 5
            && !context.options.by_name.contains_key(name)
            && context.everywhere(name).count() == 1;
        let meant = is_new.then(|| script.by_name.keys().filter(is_near).min())??;
        Some(
            Fault::at(script, read, format!("{name} is read but never set"))
                .help(format!("did you mean {meant}?")),
        )
    };
    is_list.then(|| script.flow(at).open.into_iter().find_map(judge))?
}

/// CUDA's variable where HIP's is meant: with AMD's targets, or as the test before their default.
fn cudas<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let comes_from = |variant| {
        script.root.language.is_code()
            && script
                .flow(at)
                .writes
                .iter()
                .any(|it| has_word(script.text(it), variant))
    };
    if LISTS.contains(&at.name.text) && comes_from(SPACK_CUDA_VARIANT) && !comes_from(VARIANT) {
        return Some(
            Fault::at(
                script,
                at,
                format!("{} gets the variant for NVIDIA's GPUs", at.name.text),
            )
            .help(format!("did you mean {VARIANT}?")),
        );
    }
    let wrong = match at.name.text {
        CUDA_LIST
            if at.value.has_targets() || comes_from(VARIANT) && !comes_from(SPACK_CUDA_VARIANT) =>
        {
            Some(at).filter(|_| {
                context
                    .everywhere(CUDA_LIST)
                    .all(|(_, it)| it.within != Some(LANGUAGE))
            })
        }
        LANGUAGE if at.value.has_targets() => {
            let test = script.branches(script.command(at)).next()?;
            let is_alone = test.has("NOT")
                && test.words.len() <= 3
                && !script.depends_on(script.command(at), LANGUAGE);
            script
                .uses_in(test)
                .iter()
                .find(|it| is_alone && it.name.text == CUDA_LIST)
        }
        _ => None,
    }?;
    Some(
        Fault::at(
            script,
            wrong,
            format!("{CUDA_LIST} is only for NVIDIA's GPUs"),
        )
        .help(format!("did you mean {LANGUAGE}?")),
    )
}

/// The name of a CMake variable where its value is meant.
fn bare_name<'a>(context: &Context<'a>, script: &Script<'a>, list: &Use, item: Word) -> Found<'a> {
    let (command, name) = script
        .is_cmake()
        .then(|| (script.command(list), item.text))?;
    if !is_name(name) || !names_targets(name) {
        return None;
    }
    let is_only = list
        .value
        .items
        .iter()
        .all(|it| *it == item || is_among(it.text, "in items"));
    let is_set = LISTS.contains(&name) || script.writes(name).next().is_some();
    let takes_targets = command.is("foreach") && is_set || context.is_list(script, list);
    let fault = Fault::new(
        command.source,
        item.span(),
        format!("this is the text {name}, and not the list"),
    );
    (is_only && takes_targets).then(|| fault.help(format!("write ${{{name}}}")))
}

/// A list that refers to a variable in the way of another language.
fn foreign<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let is_list = context.is_list(script, at) && (at.within.is_none() || at.role == Role::Flag);
    is_list.then(|| script.copies(at).find_map(|it| unexpanded(script, it)))?
}

fn unexpanded<'a>(script: &'a Script<'a>, origin: &Use) -> Found<'a> {
    let rest = script.text(origin).strip_prefix('$')?;
    let is_bare = first_word(rest).len() > 1 && !rest[first_word(rest).len()..].starts_with('{');
    let command = script.command(origin);
    let is_in_single_quotes = command.is_shell
        && !command.is_pasted
        && !command.is("eval")
        && origin.within.is_none()
        && command
            .source
            .before(origin.value.span.start)
            .ends_with("='");
    let (tool, right) = match script.root.language {
        Language::CMake if is_bare || rest.starts_with('(') => {
            ("CMake", "${NAME}, or execute_process()")
        }
        Language::Make if is_bare => ("Make", "$(NAME)"),
        Language::Shell | Language::Docker if is_in_single_quotes => ("the shell", "double quotes"),
        _ => return None,
    };
    let fault = Fault::at(
        script,
        origin,
        format!("{tool} does not expand this value of {}", origin.name.text),
    );
    Some(fault.help(format!("write {right}")))
}

/// A variable's value where CMake takes its name.
fn defined<'a>(_: &Context<'a>, script: &'a Script<'a>, test: &'a Command<'a>) -> Found<'a> {
    let word = test
        .after("DEFINED")
        .filter(|_| script.is_cmake() && test.chain.is_some())?;
    let (kind, name) = word
        .text
        .strip_prefix('$')?
        .strip_suffix('}')?
        .split_once('{')?;
    let right = if kind.is_empty() {
        name
    } else {
        &word.text[1..]
    };
    let fault = Fault::new(
        test.source,
        word.span(),
        format!("this tests for a variable that is named after the value of {name}"),
    );
    let holds_name = has_part(name, "var variable name option");
    (is_name(name) && names_targets(name) && !holds_name)
        .then(|| fault.help(format!("write DEFINED {right}")))
}

/// A variable's name, or a near miss, as the property of a CMake target.
fn property<'a>(_: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let sets = script.is_cmake()
        && (command.is("set_target_properties")
            || command.is("set_property") && command.word(0) == "TARGET");
    let cudas = sets.then(|| command.after("CUDA_ARCHITECTURES")).flatten();
    if let Some(word) = cudas.filter(|it| looks_like_target(it.text) || has_word(it.text, LANGUAGE))
    {
        let fault = Fault::new(
            command.source,
            word.span(),
            "CUDA_ARCHITECTURES takes only NVIDIA's GPUs",
        );
        return Some(fault.help("did you mean HIP_ARCHITECTURES?"));
    }
    let is_wrong = |it: &&Word| {
        it.text != "HIP_ARCHITECTURES" && (it.text == LANGUAGE || is_misspelling(it.text, LANGUAGE))
    };
    let word = command.words.iter().filter(|_| sets).find(is_wrong)?;
    let fault = Fault::new(
        command.source,
        word.span(),
        format!("a target has no property {}", word.text),
    );
    Some(fault.help("did you mean HIP_ARCHITECTURES?"))
}

fn flag<'a>(_: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let name = Some(at.name.text).filter(|_| at.role == Role::Flag && at.is_word)?;
    let bare = name.trim_start_matches('-');
    if let Some(list) = LISTS.iter().find(|&&it| bare.trim_start_matches('D') == it)
        && Tool::of(script.command(at)) == Some(Tool::CMake)
    {
        return Some(
            Fault::at(script, at, format!("cmake has no option {name}"))
                .help(format!("write -D{list}")),
        );
    }
    // With an underscore or an `s`, it is also a common option of build scripts.
    let is_for_compiler = || {
        at.within.is_some() && script.root.language == Language::Make
            || Tool::of(script.command(at)) == Some(Tool::Compiler)
    };
    let is_made_up = || {
        at.value.has_targets()
            && has_part(name, TARGET_FLAG_PARTS)
            && !is_target_flag(at)
            && !name.starts_with("--no-")
            && at.within.is_none()
            && is_for_compiler()
    };
    let is_near = is_misspelling(name, OFFLOAD_ARCH)
        && (!name.contains('_') && !name.ends_with('s') || is_for_compiler())
        || is_made_up();
    let fault = || Fault::at(script, at, format!("no compiler has the flag {name}"));
    is_near.then(|| fault().help(format!("did you mean {OFFLOAD_ARCH}?")))
}
