//! Follows a script through `cd`, `git clone` and `WORKDIR`, to tell whose code a path holds.

mod content;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hiparch_targets::fixed::scripts::{
    CHANGE_DIRECTORY, DIRECTORY_OPTIONS, RESTORE_DIRECTORY, SAVE_DIRECTORY, STEP_DIRECTORY,
};

pub(super) use self::content::Holds;
use self::content::{filled, mounted, names_own};
use super::tool::{Tool, variables};
use crate::facts::{Command, Script, Use, Word};
use crate::language::Language;
use crate::word::{base_name, has_part, is_among};

/// How deep a working directory is followed.
const DEPTH_LIMIT: usize = 64;

/// A working directory: what each directory on the way to it holds.
pub(super) type Place = Arc<Vec<Holds>>;

/// The working directories of one script.
pub(super) struct Directories<'a> {
    script: &'a Script<'a>,
    /// That of each command.
    places: Vec<Place>,
    /// The directories that the script makes, by their last name.
    made: HashMap<&'a str, Holds>,
}

impl<'a> Directories<'a> {
    /// `is_own` says whether a repository of that name is the tree itself.
    pub fn of(script: &'a Script<'a>, is_own: impl Fn(&str) -> bool) -> Self {
        let (places, made) = Default::default();
        let mut this = Self {
            script,
            places,
            made,
        };
        // An image holds nothing of the tree until an instruction puts it there.
        let start: Place = Arc::new(vec![match script.root.language {
            Language::Docker => Holds::Scratch,
            _ => Holds::Tree(script.root.directory().to_owned()),
        }]);
        let checkout = |name: &str| match is_own(name) {
            true => Holds::Tree(script.root.top.clone()),
            false => Holds::Other(name.to_owned()),
        };
        let (mut place, mut saved, mut before) = (start.clone(), Vec::new(), start.clone());
        // The path by which the script entered its working directory, if that is absolute.
        let mut absolute = None;
        let (mut stages, mut stage, mut functions) = (HashMap::new(), "", HashMap::new());
        for command in &script.commands {
            this.places.push(place.clone());
            // cmd's `/d` also changes the drive.
            let operands: Vec<_> = command
                .operands()
                .filter(|it| !is_among(it.text, "/d"))
                .collect();
            let is = |programs: &[&str]| is_among(&command.program, programs);
            let saves = is(SAVE_DIRECTORY) || command.is("(");
            if let Some(path) = mounted(script, command) {
                this.made
                    .insert(base_name(path), Holds::Tree(script.root.top.clone()));
            }
            match () {
                _ if command.is("cd") && command.has("-") => place = before.clone(),
                _ if saves || is(CHANGE_DIRECTORY) => {
                    saved.extend(saves.then(|| place.clone()));
                    before = place.clone();
                    if let Some(&path) = operands.first() {
                        place = this.enter(&place, command, path);
                        absolute = Some(path.text.trim_end_matches('/'))
                            .filter(|it| it.starts_with(['/', '$']));
                    }
                }
                _ if is(RESTORE_DIRECTORY) || command.is(")") => {
                    place = saved.pop().unwrap_or(place)
                }
                _ if command.is("FROM #") => {
                    // A stage starts where the one that it is built on has ended.
                    stages.insert(stage, place);
                    let base = operands.first().and_then(|it| stages.get(it.text));
                    (place, absolute) = (base.unwrap_or(&start).clone(), None);
                    stage = operands.get(2).map_or("", |it| it.text);
                }
                _ if let Some(name) = defined(command) => _ = functions.insert(name, command),
                _ if let Some(head) = functions.get(&*command.program) => this.call(head, &place),
                _ => match filled(script, &this.made, command, &operands, checkout) {
                    Some((path, holds))
                        if is_among(path, ". ./")
                            || holds != Holds::Scratch
                                && absolute == Some(path.trim_end_matches('/')) =>
                    {
                        this.made
                            .extend(absolute.map(|it| (base_name(it), holds.clone())));
                        // The directory keeps its new content when a subshell ends.
                        let old = std::mem::replace(&mut place, Arc::new(vec![holds]));
                        let same = saved.iter_mut().filter(|it| Arc::ptr_eq(it, &old));
                        same.for_each(|it| *it = place.clone());
                    }
                    Some((path, Holds::Scratch)) if this.made.contains_key(base_name(path)) => {}
                    Some((path, holds)) => _ = this.made.insert(base_name(path), holds),
                    None => {}
                },
            }
        }
        this
    }

    /// A shell function that is called in another project does not work on the tree alone.
    fn call(&mut self, head: &Command, from: &Place) {
        if matches!(source(from), Holds::Other(_)) {
            let length = head.source.text[head.span.end..].find("\n}").unwrap_or(0);
            let commands = self.script.commands[head.index..].iter();
            let body = commands.take_while(|it| it.span.start < head.span.end + length);
            for (_, place) in body.zip(&mut self.places[head.index..]) {
                if matches!(source(place), Holds::Tree(_)) {
                    *place = Arc::new(vec![Holds::Unknown]);
                }
            }
        }
    }

    /// The working directory of a command, which a wrapper, a CI step or a Python call may set.
    pub fn of_command(&self, command: &Command<'a>) -> Place {
        let (script, place) = (self.script, &self.places[command.index]);
        let mut options = DIRECTORY_OPTIONS
            .iter()
            .filter(|_| Tool::of(command).is_none());
        if let Some(path) = options.find_map(|it| command.after(it)) {
            return self.enter(place, command, path);
        }
        // The call may have the command in a string.
        let holds =
            |it: &&Use| it.gives_value() && script.command(it).span.contains(&command.span.start);
        let of_job = || {
            let settings = script.in_scope(command, script.named(STEP_DIRECTORY));
            settings
                .filter(|it| script.is_step_default(it.name.at))
                .last()
        };
        let setting = script
            .around("cwd", command)
            .find(holds)
            .or_else(|| script.in_step(command, STEP_DIRECTORY))
            .or_else(of_job);
        match setting {
            Some(setting) => {
                let is_quoted = setting.value.variable().is_none();
                let path = Word::new(&command.source.text, setting.value.span.clone());
                self.enter(place, script.command(setting), Word { is_quoted, ..path })
            }
            None => place.clone(),
        }
    }

    /// The place to which a path leads.
    pub fn enter(&self, from: &Place, command: &Command, path: Word<'a>) -> Place {
        let mut place = Vec::clone(from);
        let is_name = command.is_variable(path);
        let variable = variables(path).next();
        let mut text = path.text.trim_start_matches(['"', '\'']);
        if is_name || text.starts_with(['$', '`', '%', '{']) {
            let variable = if is_name { Some(text) } else { variable };
            let value = variable.and_then(|name| self.script.writes(name).next_back());
            let flow = value.map_or(Vec::new(), |write| self.script.flow(write).writes);
            let mut texts = flow.iter().map(|it| self.script.text(it));
            let names_own = |text: &str| names_own(self.script, text);
            // A program may name a member, as in `${paths.build_prefix}`.
            let is_member_for_build = || {
                command.source.language.is_code()
                    && self.is_for_build(text.split('}').next().unwrap_or(text))
            };
            let filled = self.made.get(text.split('/').next().unwrap_or(text));
            match flow[..] {
                _ if let Some(holds @ Holds::Tree(_)) = filled => place.push(holds.clone()),
                [write]
                    if write.value.inputs.is_empty()
                        && !names_own(texts.clone().collect::<String>().as_str()) =>
                {
                    self.descend(&mut place, texts.next().unwrap_or_default());
                }
                _ if variable.is_some_and(|it| {
                    (self.is_for_build(it) || is_member_for_build()) && !names_own(it)
                }) =>
                {
                    place.push(Holds::Scratch)
                }
                _ if names_own(text) || texts.any(names_own) => {
                    place = vec![Holds::Tree(self.script.root.directory().to_owned())];
                    // The variable may hold a directory below, as in `${CI_PROJECT_DIR}/other`.
                    let below = value.and_then(|it| self.script.text(it).rsplit_once("}/"));
                    self.descend(&mut place, below.map_or("", |it| it.1));
                }
                _ => place.push(
                    self.made
                        .get(base_name(text))
                        .cloned()
                        .unwrap_or(Holds::Unknown),
                ),
            }
            text = text
                .rsplit_once([')', '}', '`'])
                .or(text.split_once('/'))
                .map_or("", |(_, rest)| rest);
            text = text.trim_start_matches(['"', '/']);
        }
        self.descend(&mut place, text);
        Arc::new(place)
    }

    fn descend(&self, place: &mut Vec<Holds>, path: &str) {
        let is_absolute = path.starts_with(['/', '~']) || path.get(1..3) == Some(":\\");
        if is_absolute {
            *place = vec![Holds::Other(String::new())];
        }
        for name in path
            .split(['/', '\\'])
            .map(|name| name.trim_matches(['"', '\'']))
        {
            let next = match (name, place.last()) {
                ("" | ".", _) => continue,
                // A script may be run from a build directory, so the dots say little about depth.
                ("..", _) => {
                    place.truncate(1.max(place.len() - 1));
                    continue;
                }
                // In a script, this may be the checkout of a CI job, or another copy.
                (_, Some(Holds::Other(_)))
                    if is_absolute
                        && self.script.root.top.ends_with(name)
                        && !self.made.contains_key(name) =>
                {
                    match self.script.root.language {
                        Language::Document => Holds::Tree(self.script.root.top.clone()),
                        _ => Holds::Unknown,
                    }
                }
                (_, Some(Holds::Other(outer)))
                    if !outer.is_empty()
                        && !self.made.get(name).is_some_and(|it| *it != Holds::Scratch) =>
                {
                    Holds::Other(outer.clone())
                }
                (_, Some(Holds::Unknown)) if !self.made.contains_key(name) => Holds::Unknown,
                _ => self.look_up(place, name),
            };
            if place.len() < DEPTH_LIMIT {
                place.push(next);
            }
        }
    }

    fn is_for_build(&self, name: &str) -> bool {
        has_part(name, &self.script.conventions.build_directories)
    }

    fn look_up(&self, place: &[Holds], name: &str) -> Holds {
        let top = &self.script.root.top;
        let in_tree = match source(place) {
            Holds::Tree(path) => {
                let above = path.ancestors().take_while(|it| it.starts_with(top));
                above.map(|it: &Path| it.join(name)).find(|it| it.is_dir())
            }
            _ => None,
        };
        match (self.made.get(name), in_tree) {
            // A build directory may have a subdirectory of the same name.
            (Some(Holds::Scratch), Some(path))
                if matches!(place.last(), Some(Holds::Tree(_)))
                    && path.join("CMakeLists.txt").exists() =>
            {
                Holds::Tree(path)
            }
            (Some(holds), _) => holds.clone(),
            (None, Some(path))
                if !self.is_for_build(name) || path.join("CMakeLists.txt").exists() =>
            {
                Holds::Tree(path)
            }
            _ if self.is_for_build(name) => Holds::Scratch,
            _ if name.contains('$') => Holds::Unknown,
            _ if top.ends_with(name) => Holds::Tree(top.clone()),
            _ => Holds::Other(name.to_owned()),
        }
    }
}

/// The name of the shell function that a command starts.
fn defined<'c>(command: &'c Command) -> Option<&'c str> {
    let rest = &command.source.text[command.span.end..];
    match &*command.program {
        "function" => Some(command.word(0)),
        name => {
            (command.is_shell && !name.is_empty() && rest.trim_start_matches(' ').starts_with("()"))
                .then_some(name)
        }
    }
}

/// The code that a place holds, or that it is a build directory of.
pub(super) fn source(place: &[Holds]) -> &Holds {
    place
        .iter()
        .rfind(|it| **it != Holds::Scratch)
        .unwrap_or(&Holds::Unknown)
}
