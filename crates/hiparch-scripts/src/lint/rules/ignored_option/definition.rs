//! A `-D` option that the CMake project does not read.

use hiparch_targets::dialect::Via;
use hiparch_targets::fixed::scripts::{TARGET_PARTS, TRUE_WORDS};

use super::other_project::{self, project_name};
use crate::facts::{Effect, LANGUAGE, LISTS, Mode, NEW, OLD, Role, Script, Use};
use crate::lint::callee::{Callee, Callees};
use crate::lint::context::Context;
use crate::lint::lists::names_targets;
use crate::lint::project::{enables_in_sight, gives_to_language, is_local_name, own_option};
use crate::lint::switches::Switches;
use crate::word::{has_part, has_word, is_among, is_misspelling};

pub(super) fn check<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    at: &Use,
) -> Option<(String, String)> {
    let name = at.name.text;
    let is_misspelt = LISTS.iter().any(|list| is_misspelling(name, list));
    let is_known = context.options.is_cmake(name);
    let is_named = names_targets(name) || has_part(name, TARGET_PARTS) && at.value.has_targets();
    let is_other = !is_known && is_named && !name.starts_with("CMAKE_");
    if !is_misspelt && !is_known && !is_other {
        return None;
    }
    let passed = Callees::passed(script, at);
    let callee = match context.callees.of_option(script, at) {
        Callee::Own(callee) => callee,
        // Some projects have an option for one target, but CMake's names are its own.
        _ if is_misspelt
            && !name.ends_with("GPU_TARGET")
            && name != "HIP_ARCHITECTURES"
            && !context.options.is_cmake(name) =>
        {
            let meant = LISTS.iter().find(|it| is_misspelling(name, it))?;
            return Some((
                format!("{name} is no option of HIP or CMake"),
                format!("pass {meant}"),
            ));
        }

        callee => {
            let project = project_name(context, script, callee, &passed)?;
            return other_project::check(context, script, &project, name, &passed, Via::Cmake);
        }
    };
    // Passing several names covers every kind of project, on purpose.
    let passes = |names: &[&str]| names.iter().any(|it| *it != name && passed.contains(it));
    let project = context.project(callee);
    let [has_old, has_new] = [OLD, NEW].map(|it| callee.named(it).next().is_some());
    let reads_list = project.finds_hip || has_old || has_new;
    let given: Vec<_> = script
        .feeding(script.command(at))
        .into_iter()
        .flat_map(|it| script.uses_in(it))
        .collect();
    let switches = Switches {
        project: callee,
        given: &given,
        is_for_rocm: true,
    };
    let enables = || {
        callee
            .with_effect(Effect::EnablesHip)
            .any(|it| switches.reach(it) && it.position.project == 0)
    };
    let option = own_option(callee);
    let takes_list = option.is_some() || reads_list || project.enables_hip;
    // A name that only the project could have made up is read there or nowhere.
    let is_stray = is_named
        && !LISTS.contains(&name)
        && !is_among(script.text(at), TRUE_WORDS)
        && is_local_name(callee, name)
        && !may_spell(callee, name);
    let message = match name {
        OLD | NEW
            if !passes(&[LANGUAGE])
                && (!project.is_open || enables_in_sight(callee))
                && (reads_list || !project.finds_others)
                && enables()
                && !gives_to_language(callee, name) =>
        {
            return Some((
                format!("{name} does not reach the HIP language"),
                format!("pass {LANGUAGE}"),
            ));
        }
        _ if project.is_open && !is_misspelt && !is_stray => return None,
        _ if passes(&LISTS) || option.is_some_and(|it| passes(&[it])) => return None,
        LANGUAGE if let Some(write) = callee.writes(name).find(|it| hides(callee, it)) => {
            let message = format!("{} replaces this {name}", callee.command(write).place());
            return Some((message, format!("pass {}", option?)));
        }
        _ if callee.named(name).next().is_some() => return None,
        _ if (takes_list || is_stray && at.value.has_targets() && !project.is_open)
            && (is_stray
                || (is_other || [OLD, NEW].contains(&name) && !project.finds_hip)
                    && !project.finds_others
                    && !project.is_open) =>
        {
            format!("nothing in the project reads {name}")
        }
        LANGUAGE if reads_list && !project.enables_hip => {
            format!("{name} has no effect: the project does not enable the HIP language")
        }
        _ if is_misspelt && (reads_list || project.enables_hip) => {
            format!("nothing in the project reads {name}")
        }
        _ => return None,
    };
    let wanted = match (reads_list, has_old && !has_new) {
        (true, true) => OLD,
        (true, false) => NEW,
        (false, _) => LANGUAGE,
    };
    Some((message, format!("pass {}", option.unwrap_or(wanted))))
}

/// Whether a project may put a name together, or have it in text that is not followed.
fn may_spell(project: &Script, name: &str) -> bool {
    let rest = name
        .split_once('_')
        .map(|it| it.1)
        .filter(|it| it.contains('_'));
    let has = |text: &str| {
        has_word(text, name)
            || rest.is_some_and(|it| has_word(text, it) || text.contains(&format!("}}_{it}")))
    };
    project.may_compute(name) || project.files.iter().any(|it| has(&it.text))
}

/// Whether a project's assignment hides the user's value, whatever that is.
fn hides(project: &Script, write: &Use) -> bool {
    let mut earlier = project
        .named(write.name.text)
        .take_while(|it| it.command <= write.command);
    let command = project.command(write);
    matches!(write.mode(), Some(Mode::Plain | Mode::Forced))
        && command.guard.is_none()
        && command.position.depth == 0
        && !command.position.is_unplaced
        && earlier.all(|it| it.index == write.index)
}

/// Targets in the flags of a language, to which CMake adds a list of its own.
pub(super) fn flag<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    at: &Use,
) -> Option<(String, String)> {
    let flags = at
        .within
        .filter(|it| ["CMAKE_CXX_FLAGS", "CMAKE_HIP_FLAGS"].contains(it))?;
    let project = context.project(context.callees.of_option(script, at).own()?);
    let (adds, what, list) = match flags {
        "CMAKE_CXX_FLAGS" => (project.links_device, "hip::device", NEW),
        _ => (project.enables_hip, "the HIP language", LANGUAGE),
    };
    let commands = script.feeding(Callees::consumer(script, at).unwrap_or(script.command(at)));
    let mut uses = commands.into_iter().flat_map(|it| script.uses_in(it));
    let gives_list = uses.any(|it| it.role == Role::Define && LISTS.contains(&it.name.text));
    let message = format!("this flag does not choose the targets: {what} adds those of {list}");
    (adds && !gives_list).then(|| (message, format!("pass -D{list} instead")))
}
