//! Regular expressions for processors that cut some of them short.

use hiparch_targets::fixed::scripts::EXTRACTORS;

use crate::facts::{Command, Script};
use crate::lint::check::Found;
use crate::lint::context::Context;
use crate::lint::fault::Fault;
use crate::word::{find_all, has_word};

/// A class of characters, and how often it may stand.
struct Atom {
    has_letters: bool,
    least: usize,
    most: usize,
}

pub(super) fn check<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    command: &'a Command<'a>,
) -> Found<'a> {
    let text = Some(command.text()).filter(|it| it.contains("gfx"))?;
    let cut = |at: usize| {
        let atoms = atoms(&text[at + 3..])?;
        let processors = context.catalog.processors().iter();
        let plain = processors.filter(|it| it.llvm_last.is_none() && !it.name.contains('-'));
        let mut names = plain.filter_map(|it| it.name.strip_prefix("gfx"));
        Some((
            command.span.start + at,
            names.find(|it| !takes(&atoms, it))?,
        ))
    };
    let (at, name) = find_all(text, "gfx").find_map(cut)?;
    let mut detectors = script.conventions.detectors.iter();
    let detects = detectors.any(|name| script.commands.iter().any(|it| has_word(it.text(), name)));
    let is_built = || {
        let mut uses = script
            .fed(command)
            .into_iter()
            .flat_map(|it| script.uses_in(it));
        uses.any(|it| context.is_list(script, it))
    };
    Fault::new(
        command.source,
        at..at + 3,
        format!("this pattern does not match all of gfx{name}"),
    )
    .help("match gfx[0-9a-f]+")
    .note_if(!script.is_cmake() && !is_built())
    .unless(
        command.source.before(at).trim_start().starts_with('#'),
        "it is a comment",
    )
    .unless(
        !EXTRACTORS.iter().any(|it| has_word(text, it)),
        "the pattern may only test for a GPU",
    )
    .unless(
        !detects && !script.is_cmake(),
        "the script neither builds nor asks for the machine's GPUs",
    )
    .into()
}

/// The atoms of a pattern, if it has nothing else before it ends.
fn atoms(pattern: &str) -> Option<Vec<Atom>> {
    let (mut atoms, mut rest) = (Vec::<Atom>::new(), pattern);
    loop {
        rest = rest.trim_start_matches(['(', ')', '\\']);
        let (length, has_letters) = match rest.as_bytes().first() {
            None | Some(b'"' | b'\'' | b'$' | b' ' | b']') => {
                return Some(atoms).filter(|it| it.iter().map(|it| it.most).sum::<usize>() > 1);
            }
            _ if rest.starts_with("[[:digit:]]") => (11, false),
            Some(b'd') if pattern.contains("\\d") => (1, false),
            Some(b'[') if !rest.starts_with("[^") => {
                let end = rest.find(']')?;
                (end + 1, rest[..end].contains(char::is_alphabetic))
            }
            _ => return None,
        };
        rest = rest[length..].trim_start_matches('\\');
        let least = rest
            .strip_prefix('{')
            .and_then(|it| it.get(..1)?.parse().ok());
        let (most, after) = match rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some((bounds, after)) => (
                bounds
                    .trim_end_matches('\\')
                    .rsplit(',')
                    .next()?
                    .parse()
                    .ok(),
                after,
            ),
            None if rest.starts_with(['+', '*']) => (None, &rest[1..]),
            None => (Some(1), rest.trim_start_matches('?')),
        };
        atoms.push(Atom {
            has_letters,
            least: least.unwrap_or(0),
            most: most.map_or(usize::from(u8::MAX), |it: u8| it.into()),
        });
        rest = after;
    }
}

/// Whether the atoms can take all of a processor's number.
fn takes(atoms: &[Atom], mut number: &str) -> bool {
    for atom in atoms {
        let fits = |it: &u8| it.is_ascii_digit() || atom.has_letters;
        let count = number.bytes().take(atom.most).take_while(fits).count();
        if count < atom.least {
            return false;
        }
        number = &number[count..];
    }
    number.is_empty()
}
