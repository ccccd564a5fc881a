//! What all readers share: adding commands, conditions, and the options inside a word.

use std::borrow::Cow;
use std::ops::Range;

use hiparch_targets::Conventions;
use hiparch_targets::fixed::scripts::FLAG_VARIABLES;

use crate::facts::{Command, Mode, Role, Script, Use, Value, Word, references};
use crate::source::Source;
use crate::word::{first_word, has_part, is_among, is_word, looks_like_target};

/// How many uses back to look for the one in whose value another stands.
const NESTING_REACH: usize = 64;

pub(super) struct Builder<'a> {
    pub script: Script<'a>,
    /// The file that is being read.
    pub source: &'a Source,
    /// The condition that new commands stand under.
    guard: Option<usize>,
    /// The condition around the current file or string, which nothing inside it can close.
    floor: Option<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(root: &'a Source, conventions: &'a Conventions) -> Self {
        let (unparsed, commands, uses, by_name, sections) = Default::default();
        Self {
            script: Script {
                index: 0,
                conventions,
                root,
                files: vec![root],
                unparsed,
                commands,
                uses,
                by_name,
                sections,
            },
            source: root,
            guard: None,
            floor: None,
        }
    }

    /// Starts a command. The uses that follow belong to it.
    pub fn command(
        &mut self,
        span: Range<usize>,
        program: impl Into<Cow<'a, str>>,
        words: Vec<Word<'a>>,
    ) -> &mut Command<'a> {
        let (is_shell, chain, previous, effect, position) = Default::default();
        let program = program.into();
        if program == "FROM" || program == "#" {
            self.script.sections.push(self.script.commands.len());
        }
        self.script.commands.push(Command {
            index: self.script.commands.len(),
            source: self.source,
            span,
            is_compiler: has_part(&program, &self.script.conventions.compilers),
            program,
            words,
            uses: self.script.uses.len()..self.script.uses.len(),
            is_shell,
            is_pasted: false,
            is_in_image: false,
            is_in_container: false,
            guard: self.guard,
            chain,
            previous,
            effect,
            position,
        });
        self.current()
    }

    pub fn current(&mut self) -> &mut Command<'a> {
        let last = self.script.commands.last_mut();
        last.expect("a reader starts a command before it adds to one")
    }

    /// Makes the current command the condition of those that follow.
    pub fn open_if(&mut self) {
        self.guard = Some(self.current().index);
        self.current().chain = self.guard;
    }

    /// Makes the current command the next branch of the open condition.
    pub fn open_else(&mut self) {
        if let Some(previous) = self.guard.filter(|_| self.guard != self.floor) {
            let Command { guard, chain, .. } = self.script.commands[previous];
            let command = self.current();
            (command.guard, command.chain, command.previous) = (guard, chain, Some(previous));
            self.guard = Some(command.index);
        }
    }

    pub fn close_if(&mut self) {
        if let Some(open) = self.guard.filter(|_| self.guard != self.floor) {
            self.guard = self.script.commands[open].guard;
        }
    }

    /// Starts a part whose conditions end with it. Give the result to [`Self::leave`].
    pub fn enter(&mut self) -> Option<usize> {
        std::mem::replace(&mut self.floor, self.guard)
    }

    pub fn leave(&mut self, floor: Option<usize>) {
        self.guard = std::mem::replace(&mut self.floor, floor);
    }

    /// Adds a use to the current command.
    pub fn add(&mut self, name: Word<'a>, role: Role, value: Value<'a>) -> &mut Use<'a> {
        let (index, within) = (self.script.uses.len(), self.within(name));
        let command = self.current();
        command.uses.end = index + 1;
        let command = command.index;
        self.script
            .by_name
            .entry(name.text)
            .or_default()
            .push(index);
        self.script.uses.push(Use {
            index,
            command,
            name,
            role,
            value,
            within,
            is_word: false,
        });
        &mut self.script.uses[index]
    }

    /// Adds a use that has no value.
    pub fn mention(&mut self, name: Word<'a>, role: Role) {
        self.add(name, role, Value::default());
    }

    fn within(&self, name: Word) -> Option<&'a str> {
        let earlier = self.script.uses_in(self.script.commands.last()?).iter();
        let mut near = earlier.rev().take(NESTING_REACH);
        Some(near.find(|it| it.value.span.contains(&name.at))?.name.text)
    }

    /// Adds the variables that a word expands.
    pub fn reads(&mut self, word: Word<'a>) {
        for (name, is_environment) in references(word) {
            let role = [Role::Read, Role::ReadEnvironment][usize::from(is_environment)];
            self.mention(name, role);
        }
    }

    /// Adds the options in a word, however deep in quotes, and the variables that it expands.
    pub fn options(&mut self, word: Word<'a>) {
        let (text, mut open) = (word.text, None);
        for at in memchr::memchr3_iter(b'-', b'"', b'\'', text.as_bytes()) {
            let (before, rest) = text.split_at(at);
            let character = char::from(text.as_bytes()[at]);
            if character == '-' {
                // The first dash of `${NAME:---flag}` is the shell's.
                let opens = |end| {
                    before
                        .strip_suffix(end)
                        .is_some_and(|it| it.trim_end_matches(is_word).ends_with("${"))
                };
                if !before.ends_with(|c| is_word(c) || "-/.$".contains(c)) && !opens(":")
                    || opens(":-")
                {
                    self.option(word.part(rest), open);
                }
            } else if before.ends_with('\\') || is_in_triple_quote(text, at) {
            } else if open.is_none_or(|open| open == character) {
                open = open.xor(Some(character));
            }
        }
        self.reads(word);
    }

    /// Adds the option with which `rest` starts.
    fn option(&mut self, rest: Word<'a>, open: Option<char>) {
        if let Some(definition) = rest.text.strip_prefix("-D") {
            let definition = definition.trim_start_matches(' ');
            let name = definition.trim_start_matches(['"', '\'']);
            let open = open.or(definition.chars().next().filter(|_| name != definition));
            return self.definition(rest.part(name), open);
        }
        let after = rest.text.trim_start_matches(|c| is_word(c) || c == '-');
        let name = rest.part(&rest.text[..rest.text.len() - after.len()]);
        // pip's way to pass an option to scikit-build-core.
        let setting = after.trim_start_matches('=').trim_start_matches("cmake");
        if let Some(definition) = setting.strip_prefix(".define.") {
            return self.definition(rest.part(definition), open);
        }
        let passed = after.strip_prefix(' ').map(|it| rest.part(it));
        if let Some(passed) = passed.filter(|_| name.text == "--build-arg") {
            return self.argument(passed, name.text, open);
        }
        let next = after.strip_prefix(' ').filter(|it| looks_like_target(it));
        if name.text.len() > 2 {
            let value = after.strip_prefix('=').or(next);
            let value = value.map(|value| Value::at_start(rest.part(value), open));
            self.add(name, Role::Flag, value.unwrap_or_default())
                .is_word = after.starts_with('=');
        }
    }

    /// Adds `NAME=value` or `NAME:TYPE=value`, which follows `-D`.
    pub fn definition(&mut self, rest: Word<'a>, open: Option<char>) {
        let name = rest.part(first_word(rest.text));
        let after = &rest.text[name.text.len()..];
        let typed = after
            .strip_prefix(':')
            .map(|it| it.trim_start_matches(is_word));
        if let Some(value) = typed.unwrap_or(after).strip_prefix('=') {
            let holds_compiler_flags = |name: &str| {
                is_among(name, FLAG_VARIABLES)
                    || has_part(name, "flags") && has_part(name, "c cxx cpp hip hipcc")
            };
            let command = self.current();
            let is_macro = command.is_compiler
                || has_part(&command.program, "compile definitions")
                || self.within(name).is_some_and(holds_compiler_flags);
            let role = if is_macro { Role::Macro } else { Role::Define };
            self.add(name, role, Value::at_start(rest.part(value), open))
                .is_word = true;
        }
    }

    /// Adds a word that follows `option`, if it is `NAME=value`.
    pub fn argument(&mut self, word: Word<'a>, option: &'a str, open: Option<char>) {
        // A line for a profile, or an option of a container, may hold it too.
        let inner = ["export ", "--env="]
            .iter()
            .find_map(|it| word.text.strip_prefix(it));
        if let Some((name, value)) = assignment(inner.map_or(word, |it| word.part(it))) {
            let is_exported = matches!(option, "-e" | "--env") || word.text.starts_with('-');
            let role = [Role::Argument, Role::Export(Mode::Plain)][usize::from(is_exported)];
            let added = self.add(name, role, Value::at_start(value, open));
            added.is_word = true;
            added.within = added.within.or((option == "--build-arg").then_some(option));
        }
    }

    /// Adds the options of a command's words, of which `-D` and a flag may take the next.
    pub fn arguments(&mut self, words: &[Word<'a>]) {
        let mut previous: Option<Word> = None;
        for &word in words {
            match previous.replace(word) {
                Some(Word { text: "-D", .. }) => self.definition(word, None),
                Some(flag) if flag.text.starts_with("--") && looks_like_target(word.text) => {
                    let last = self.script.uses.last_mut();
                    if let Some(last) = last.filter(|last| last.name.text == flag.text) {
                        last.value = Value::of(word);
                    }
                }
                _ if word.text.starts_with("cmake.define.") => {
                    self.definition(word.part(&word.text["cmake.define.".len()..]), None);
                }
                option => self.argument(word, option.map_or("", |it| it.text), None),
            }
            self.options(word);
        }
    }
}

fn is_in_triple_quote(text: &str, at: usize) -> bool {
    let quotes = &text.as_bytes()[at.saturating_sub(2)..text.len().min(at + 3)];
    quotes.windows(3).any(|three| three == b"\"\"\"")
}

/// The name and the value of `NAME=value` or `NAME+=value`.
pub(super) fn assignment(word: Word) -> Option<(Word, Word)> {
    let name = Some(first_word(word.text)).filter(|name| !name.is_empty())?;
    let rest = &word.text[name.len()..];
    let value = rest.strip_prefix('+').unwrap_or(rest).strip_prefix('=')?;
    (!value.starts_with('=')).then(|| (word.part(name), word.part(value)))
}
