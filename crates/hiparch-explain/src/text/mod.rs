//! Reads a log: its known messages, and what it says about the machine.

mod asides;
mod facts;
mod framework;
mod gpus;
mod part;
mod products;
mod releases;
mod settings;

use std::io::{self, Read};
use std::path::Path;

use hiparch_targets::message::{Match, Message, Role, without_colours};
use hiparch_targets::{Catalog, join};

use self::asides::Parts;
pub(crate) use self::facts::Facts;
pub(crate) use self::framework::framework_program;
pub(crate) use self::gpus::{is_of_desktop, processors};
use self::part::Part;
use self::products::products;

/// What is kept of a log of any size.
#[derive(Clone, Debug)]
pub struct Log {
    /// The known messages or a hint, with the root cause first.
    pub(crate) matches: Vec<Match>,
    /// The start of the log, the lines around each later message, and its end.
    pub(crate) excerpt: String,
}

impl Log {
    /// Reads UTF-8, or UTF-16 with a byte order mark, in constant memory.
    pub fn read(input: impl Read, catalog: &Catalog) -> io::Result<Self> {
        Ok(Self::new(Part::read(input, catalog)?, catalog))
    }

    /// The same for a file. A large one is searched on all cores.
    pub fn open(path: &Path, catalog: &Catalog) -> io::Result<Self> {
        Ok(Self::new(Part::open(path, catalog)?, catalog))
    }

    fn new(Part { search, head, tail }: Part, catalog: &Catalog) -> Self {
        let is_whole = tail.is_empty();
        let [head, tail] = [head, tail].map(|it| without_colours(&String::from_utf8_lossy(&it)));
        let line_ends = |text: &str| text.matches('\n').count() as u64;
        let tail_line = search.line_ends() + 1 - line_ends(&tail);
        let mut matches = search.finish();
        let (rows, parts) = (catalog.messages(), [(tail_line, &*tail), (1, &*head)]);
        let is_past = asides::put_last(&mut matches, rows, &parts);

        let head_lines = line_ends(&head);
        let later = matches
            .iter()
            .filter(|it| !is_whole && it.line > head_lines);
        let later = without_colours(&join(later.map(|it| &it.context), "\n"));
        let names_card = |text: &str| {
            products(text, catalog)
                .iter()
                .any(|it| it.nvidia().is_none())
        };
        let hint = |parts: &Parts, known: &[Match]| Message::hint(rows, parts, known, names_card);
        let has_error = matches.iter().any(|it| it.role < Role::Hint);
        let went_well = has_error && is_past && asides::ends_well(&matches, &parts, hint);
        let hint = asides::best_hint(&matches, rows, &parts, hint);
        if went_well {
            matches.iter_mut().for_each(|it| it.role = Role::Warning);
        }
        matches.splice(..0, hint);
        Self {
            matches,
            excerpt: [head, later, tail].join("\n"),
        }
    }
}
