//! A build argument that no Dockerfile declares.

use crate::facts::{Mode, Script, Use};
use crate::language::Language;
use crate::lint::context::Context;
use crate::lint::lists::names_targets;

pub(super) fn check(context: &Context, at: &Use) -> Option<(String, String)> {
    let name = Some(at.name.text).filter(|it| names_targets(it))?;
    let is_docker = |it: &Script| it.root.language == Language::Docker;
    let images = context.scripts.iter().filter(|it| is_docker(it));
    let wanted = images
        .flat_map(|it| &it.uses)
        .find(|it| it.mode() == Some(Mode::Default) && names_targets(it.name.text))?;
    let is_taken = context
        .everywhere(name)
        .any(|(script, _)| is_docker(script));
    (!is_taken).then(|| {
        (
            format!("no Dockerfile has the argument {name}"),
            format!("pass {}", wanted.name.text),
        )
    })
}
