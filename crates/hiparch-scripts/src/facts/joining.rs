//! How the targets in a value are held together.

use hiparch_targets::fixed::gpu_tools::ENUMERATORS;
use hiparch_targets::fixed::scripts::{AMD_PARTS, TARGET_PARTS};

use super::LISTS;
use super::flow::STEP_LIMIT;
use super::script::{Mode, Role, Script, Use};
use super::value::Shape;
use crate::language::Language;
use crate::word::{base_name, has_part};

/// How the items of a list are held together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining<'a> {
    By(&'a str),
    /// They are a Python sequence.
    Not,
}

/// What precedes the old separator and the new one: in the shell, `sed`, Python and PowerShell.
const REPLACERS: [&str; 5] = ["tr ", "//", "s/", ".replace(", "-replace "];
/// What precedes the new separator alone: in the shell, PowerShell, Groovy and Nix.
const JOINERS: [&str; 4] = ["paste -sd", "-join ", ".join(", "concatStringsSep "];

impl<'a> Script<'a> {
    /// A use, and each assignment of which it may be a plain copy. The nearest come first.
    pub fn origins<'s>(&'s self, of: &'s Use<'a>) -> Vec<&'s Use<'a>> {
        if self.is_cmake() && of.gives_value() {
            return self.copies(of).collect();
        }
        let (mut origins, mut next) = (vec![of], 0);
        while let Some(&at) = origins.get(next).filter(|_| next < STEP_LIMIT) {
            next += 1;
            let Some(name) = at.copied() else { continue };
            let mut writes = self.reaching(name, at);
            // A function's parameter is mostly named like the variable of its caller.
            if writes.is_empty() && self.root.language.is_code() {
                writes.extend(self.writes(name).rev().take(STEP_LIMIT));
            }
            for write in writes.into_iter().filter(|it| it.mode().is_some()) {
                if origins.iter().all(|it| it.index != write.index) {
                    origins.push(write);
                }
                let is_rewritten = write.copied().is_none() && write.value.inputs.contains(&name);
                if is_rewritten || write.command == at.command {
                    break;
                }
            }
        }
        origins
    }

    /// How a value's targets are joined, if it is known to have several.
    pub fn joining(&self, of: &Use<'a>) -> Option<Joining<'a>> {
        let mut is_standard = false;
        for origin in self.origins(of) {
            let value = &origin.value;
            let is_loop = self.command(origin).is("for");
            let conversion = conversion(self.text(origin)).filter(|_| !self.is_cmake() && !is_loop);
            match value.shape {
                Shape::Joined(separator) => return Some(Joining::By(separator)),
                _ if let Some((_, new)) = conversion => {
                    return is_separator(new).then_some(Joining::By(new));
                }
                // Make turns the line ends into spaces.
                _ if !is_loop && self.enumerates(origin) => {
                    return Some(Joining::By(if self.root.language == Language::Make {
                        " "
                    } else {
                        "\n"
                    }));
                }
                Shape::Computed if self.is_cmake() => return None,
                Shape::Computed => continue,
                Shape::Sequence if self.root.language.is_code() => return Some(Joining::Not),
                // The shell joins an array with spaces, unless IFS says otherwise.
                Shape::Sequence => {
                    let is_usual = self.named("IFS").next().is_none();
                    return (is_usual && value.items.len() > 1).then_some(Joining::By(" "));
                }
                Shape::Text if is_standard => break,
                Shape::Text => {}
            }
            if let Some(separator) = value.separator() {
                return Some(Joining::By(separator));
            }
            is_standard = self.is_cmake() && value.variable().is_some_and(|it| self.holds_list(it));
        }
        is_standard.then_some(Joining::By(";"))
    }

    /// Whether a CMake variable is a standard list, or an option that its project treats as a list.
    pub fn holds_list(&self, name: &str) -> bool {
        let takes_list = |read: &Use| {
            let command = self.command(read);
            read.role == Role::Read
                && (command.is("foreach")
                    || command.is("list") && command.word(1) == name
                    || command.is("string") && command.word(1) == ";")
        };
        let uses = || self.named(name).take(STEP_LIMIT);
        LISTS.contains(&name)
            || has_part(name, TARGET_PARTS)
                && has_part(name, AMD_PARTS)
                && uses().all(|it| matches!(it.mode(), None | Some(Mode::Default)))
                && uses().any(takes_list)
                // A parameter may hold the name of a list.
                && !self.commands.iter().any(|it| it.is("macro function") && it.has(name))
    }

    /// Whether a value is all that a program prints which gives each GPU a line.
    fn enumerates(&self, write: &Use) -> bool {
        let (command, text) = (self.command(write), self.text(write));
        let is_enumerator = |word: &str| ENUMERATORS.contains(&base_name(word));
        match self.root.language {
            Language::CMake => {
                command.is("execute_process")
                    && command
                        .words
                        .iter()
                        .filter(|it| it.text == "COMMAND")
                        .count()
                        == 1
                    && command
                        .after("COMMAND")
                        .is_some_and(|it| is_enumerator(it.text))
            }
            Language::Document => false,
            _ => {
                (text.starts_with("$(") || text.starts_with('`'))
                    && text
                        .trim_end_matches([')', '`'])
                        .rsplit([' ', '(', '`'])
                        .next()
                        .is_some_and(is_enumerator)
                    && !text.contains('|')
                    && !text.contains("which")
                    && !text.contains("command ")
            }
        }
    }

    /// The separator that an assignment replaces, and so expects in its input.
    pub fn replaced(&self, write: &Use) -> Option<&'a str> {
        conversion(self.text(write))?
            .0
            .filter(|it| is_separator(it))
    }
}

fn is_separator(text: &str) -> bool {
    matches!(text, ";" | "," | " " | ", ")
}

/// The old and the new separator, if an expression ends by replacing one or by joining a list.
fn conversion(text: &str) -> Option<(Option<&str>, &str)> {
    let starts = REPLACERS
        .iter()
        .chain(&JOINERS)
        .filter_map(|it| Some((text.rfind(it)? + it.len(), it)));
    let (at, idiom) = starts.max()?;
    let mut operands: Vec<_> = match idiom.ends_with('/') {
        true => text[at..].split(['/', '}']).collect(),
        false => text[at..].split(['"', '\'']).skip(1).step_by(2).collect(),
    };
    for operand in &mut operands {
        *operand = operand
            .strip_prefix('\\')
            .filter(|it| is_separator(it))
            .unwrap_or(operand);
    }
    match operands[..] {
        _ if text[at..].contains('|') => None,
        [new, ..] if JOINERS.contains(idiom) => Some((None, new)),
        [old, new, ..] if is_separator(old) || old == "\\n" => Some((Some(old), new)),
        _ => None,
    }
}
