//! What the other scripts of a tree show about a variable that one script gets from outside.

use super::context::Context;
use super::lists::may_name_targets;
use crate::facts::{Joining, Mode, Role, Script, Shape, Use};
use crate::language::Language;

impl<'a> Context<'a> {
    /// How a value's targets are joined: by its own script, or else by those that hand it on.
    pub fn joining(&self, script: &'a Script<'a>, at: &'a Use<'a>) -> Option<Joining<'a>> {
        script.joining(at).or_else(|| {
            let origins = script.origins(at);
            let is_rewritten = |it: &&Use| {
                it.value.shape == Shape::Computed
                    || it.copied().is_none() && it.value.inputs.contains(&it.name.text)
            };
            let is_fixed = |it: &&Use| {
                it.mode() == Some(Mode::Plain)
                    && it.value.has_targets()
                    && script.command(it).guard.is_none()
            };
            if origins.iter().any(|it| is_rewritten(it) || is_fixed(it)) {
                return None;
            }
            let is_outside = |name: &&str| {
                !script.root.language.is_code()
                    || script
                        .named(name)
                        .any(|it| it.role == Role::ReadEnvironment)
            };
            let mut names = origins
                .iter()
                .filter_map(|it| it.copied())
                .filter(|it| may_name_targets(it))
                .filter(is_outside);
            names
                .find_map(|it| self.separator(script, it))
                .map(Joining::By)
        })
    }

    /// The one separator with which the tree gives a variable to `reader`, or expects it.
    fn separator(&self, reader: &'a Script<'a>, name: &str) -> Option<&'a str> {
        let of_use = |(script, at): (&'a Script<'a>, &'a Use<'a>)| match at.role {
            Role::Define if reader.is_cmake() => at.value.separator(),
            _ if reader.is_cmake() || script.is_cmake() => None,
            // That a document shows a list somewhere says little of each script with that variable.
            _ if script.root.language == Language::Document => None,
            Role::Read => {
                let mut writes = script.uses_in(script.command(at)).iter();
                script
                    .replaced(writes.find(|it| it.name.text != name && it.value.inputs == [name])?)
            }
            Role::Export(_) | Role::Argument => at.value.separator(),
            _ => at
                .value
                .separator()
                .filter(|_| script.root.language == Language::Docker),
        };
        let agreed = |uses: &mut dyn Iterator<Item = _>| {
            let mut separators = uses.filter_map(of_use);
            separators
                .next()
                .filter(|&first| separators.all(|it| it == first))
        };
        // No other script can give a workflow its variables.
        let mut all = self
            .everywhere(name)
            .filter(|_| reader.root.language != Language::Yaml);
        agreed(&mut reader.named(name).map(|it| (reader, it))).or_else(|| agreed(&mut all))
    }
}
