//! An option that the Meson project or script which gets it does not declare.

use crate::facts::{Script, Use};
use crate::language::Language;
use crate::lint::context::Context;
use crate::lint::lists::names_targets;
use crate::lint::tool::file_run;
use crate::word::{find_all, has_word, is_word};

pub(super) fn by_meson(context: &Context, at: &Use) -> Option<(String, String)> {
    let name = Some(at.name.text).filter(|it| names_targets(it))?;
    let files = context
        .scripts
        .iter()
        .filter(|it| it.root.language == Language::Meson);
    let options = files
        .flat_map(|it| &it.commands)
        .filter(|it| it.is("option"));
    let declared: Vec<_> = options.map(|it| it.word(0)).collect();
    let wanted = declared.iter().find(|it| names_targets(it))?;
    (!declared.contains(&name)).then(|| {
        (
            format!("the Meson project has no option {name}"),
            format!("pass -D{wanted}"),
        )
    })
}

pub(super) fn by_script(context: &Context, script: &Script, at: &Use) -> Option<(String, String)> {
    let name = at
        .name
        .text
        .strip_prefix("--")
        .filter(|it| names_targets(it))?;
    let file = file_run(script.command(at));
    let mut named = context
        .scripts
        .iter()
        .filter(|it| it.root.file_name() == file);
    let callee = named
        .next()
        .filter(|_| at.within.is_none() && named.next().is_none())?
        .root;
    let flags = find_all(&callee.text, "--").map(|at| &callee.text[at + 2..]);
    let flags = flags.filter_map(|it| it.split(|c| !is_word(c) && c != '-').next());
    let bare = |flag: &str| flag.replace(['-', '_'], "");
    let is_near = |flag: &str| strsim::osa_distance(&bare(flag), &bare(name)) <= 1;
    // A script may hand the options that it does not know to another.
    let forwards = callee.text.contains("$@") || has_word(&callee.text, "parse_known_args");
    let wanted = flags
        .filter(|it| names_targets(it))
        .find(|it| !forwards || is_near(it))?;
    (!callee.text.contains(name)).then(|| {
        (
            format!("{} has no option --{name}", callee.name),
            format!("pass --{wanted}"),
        )
    })
}
