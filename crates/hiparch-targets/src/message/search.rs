//! Searches a log of any size for messages, in constant memory.

use std::mem::take;
use std::ops::Range;

use memchr::{memchr_iter, memrchr_iter};

use super::filter::{Extent, Filter};
use super::lines::{clean, unwrap};
use super::pattern::{Pattern, Values};
use super::{Match, Message};

/// How much of the log on each side of a message is looked at.
const MARGIN: usize = 4096;

/// The start of a piece that is searched together with the end of the piece before.
const SEAM: usize = 2 * MARGIN;

/// How much of the start of the log counts as near every message. A report names its system there.
const HEAD: usize = 64 << 10;

/// How many lines before and after a hit a wrapped message can take.
const WRAPPED_LINES: usize = 3;

/// How many lines one of CMake's messages about a package can take.
const HEADING_LINES: usize = 12;

/// A message is no longer looked for after this many matches, so that repeats cost nothing.
const MOST_MATCHES: usize = 64;

/// After this many false alarms, a form counts only where it is neither wrapped nor coloured. Words
/// such as "No such file or directory" can fill a log.
const MOST_MISSES: usize = 1000;

/// How much of a long line is quoted, before the start of the message and in all.
const QUOTED: (usize, usize) = (120, 360);

/// A search that takes the log in pieces.
pub struct Search<'a> {
    rows: Vec<Row<'a>>,
    forms: Vec<Form>,
    filter: Filter,
    buffer: Vec<u8>,
    /// How much of the buffer has been searched.
    searched: usize,
    /// How many bytes and line ends came before the buffer.
    bytes_before: u64,
    lines_before: u64,
    /// The start of the log in lower case, once it is all there.
    head: Option<String>,
    /// The first bytes, which [`Search::join`] needs.
    seam: Vec<u8>,
}

/// A message, and what has been found of it.
struct Row<'a> {
    message: &'a Message,
    best: Option<Match>,
    matches: usize,
    /// None of its `near` strings is near any place before this offset.
    far_until: u64,
    /// Whether one of them is in the head of the log, once that has been looked at.
    is_in_head: Option<bool>,
}

impl<'a> Row<'a> {
    fn new(message: &'a Message) -> Self {
        Self {
            message,
            best: None,
            matches: 0,
            far_until: 0,
            is_in_head: None,
        }
    }

    /// Notes a match with this many `values`. Of several, the first that captures most tells most.
    fn keep(
        &mut self,
        values: usize,
        targets: impl IntoIterator<Item = String>,
        found: impl FnOnce() -> Match,
    ) {
        let best = match &mut self.best {
            Some(best) if best.values.len() >= values => best,
            best => best.insert(found()),
        };
        for target in targets {
            if !best.targets.contains(&target) {
                best.targets.push(target);
            }
        }
    }
}

/// One form of a row's message.
#[derive(Clone)]
struct Form {
    row: usize,
    pattern: Pattern,
    misses: usize,
}

impl<'a> Search<'a> {
    /// Starts a search for the messages of [`Catalog::messages`](crate::Catalog::messages).
    pub fn new(messages: &'a [Message]) -> Self {
        let (mut rows, mut forms) = (Vec::new(), Vec::new());
        for (row, message) in messages.iter().enumerate() {
            rows.push(Row::new(message));
            let patterns = message.text.iter().map(|text| Pattern::new(text));
            forms.extend(patterns.map(|pattern| Form {
                row,
                pattern,
                misses: 0,
            }));
        }
        Self {
            rows,
            filter: Filter::new(forms.iter().map(|form| form.pattern.anchor())),
            forms,
            buffer: Vec::new(),
            searched: 0,
            bytes_before: 0,
            lines_before: 0,
            head: None,
            seam: Vec::new(),
        }
    }

    /// Starts a search of a later part of the same log, for another thread. This search has taken
    /// at least 64 KiB, and the part has at least 8 KiB.
    pub fn fork(&self) -> Self {
        Self {
            rows: self.rows.iter().map(|row| Row::new(row.message)).collect(),
            forms: self.forms.clone(),
            filter: self.filter.clone(),
            head: self.head.clone(),
            searched: MARGIN,
            buffer: Vec::new(),
            seam: Vec::new(),
            bytes_before: 0,
            lines_before: 0,
        }
    }

    /// Takes over from the forked search of the part that comes next.
    pub fn join(&mut self, later: Self) {
        self.cross(&later.seam);
        for (row, later) in self.rows.iter_mut().zip(later.rows) {
            if let Some(mut found) = later.best {
                found.line += self.lines_before;
                row.keep(found.values.len(), found.targets.clone(), || found);
            }
        }
        self.bytes_before += later.bytes_before;
        self.lines_before += later.lines_before;
        (self.buffer, self.searched) = (later.buffer, later.searched);
    }

    /// Takes the next bytes of the log.
    pub fn feed(&mut self, bytes: &[u8]) {
        let wanted = bytes.len().min(SEAM - self.seam.len());
        self.seam.extend_from_slice(&bytes[..wanted]);
        // A large piece is searched where it lies.
        if self.head.is_some() && bytes.len() >= SEAM {
            self.cross(&bytes[..SEAM]);
            return self.search_most(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        if self.head.is_some() || self.buffer.len() >= HEAD {
            let text = take(&mut self.buffer);
            self.search_most(&text);
        }
    }

    /// Searches the rest of the buffer and the first half of the `seam` that follows it. Positions
    /// then count from the start of the seam.
    fn cross(&mut self, seam: &[u8]) {
        let text = take(&mut self.buffer);
        self.search_to(&[&text, seam].concat(), text.len() + MARGIN);
        self.pass(&text);
    }

    /// Searches `text` up to its last margin, and keeps that and the margin before in the buffer.
    fn search_most(&mut self, text: &[u8]) {
        self.search_to(text, self.searched.max(text.len().saturating_sub(MARGIN)));
        let (done, kept) = text.split_at(self.searched.saturating_sub(MARGIN));
        self.pass(done);
        self.buffer = kept.into();
    }

    fn pass(&mut self, done: &[u8]) {
        self.bytes_before += done.len() as u64;
        self.lines_before += count_lines(done);
        self.searched -= done.len();
    }

    /// How many line ends it has taken.
    pub fn line_ends(&self) -> u64 {
        self.lines_before + count_lines(&self.buffer)
    }

    /// The messages that were found: causes before symptoms, then in the catalog's order.
    pub fn finish(mut self) -> Vec<Match> {
        let text = take(&mut self.buffer);
        self.search_to(&[&text[..], &[b'\n'; 8]].concat(), text.len());
        let rows = self.rows.iter().filter(|row| row.best.is_some());
        let replaced: Vec<_> = rows.flat_map(|row| &row.message.replaces).collect();
        let found = self.rows.into_iter().filter_map(|row| row.best);
        let mut found: Vec<_> = found.filter(|it| !replaced.contains(&&it.id)).collect();
        found.sort_by_key(|it| it.role);
        found
    }

    fn search_to(&mut self, text: &[u8], end: usize) {
        let head = (self.head).get_or_insert_with(|| lower(&text[..text.len().min(HEAD)]));
        self.filter
            .scan(text, self.searched, end, |index, at, extent| {
                let form = &mut self.forms[index];
                let row = &mut self.rows[form.row];
                let (message, offset) = (row.message, self.bytes_before + at as u64);
                if row.matches == MOST_MATCHES || offset < row.far_until {
                    return;
                }
                let start = at.saturating_sub(MARGIN);
                let window = &text[start..text.len().min(at + MARGIN)];
                if form.misses > MOST_MISSES
                    && (extent == Extent::Part
                        || !is_plainly_at(message, &form.pattern, window, at - start))
                {
                    return;
                }
                let Some(hit) = confirm(message, &form.pattern, window, at - start) else {
                    form.misses += 1;
                    return;
                };
                let is_near = |text: &str| holds(text, &message.near);
                let is_in_head = || message.near.is_empty() || is_near(head);
                if !*row.is_in_head.get_or_insert_with(is_in_head) && !is_near(&lower(window)) {
                    row.far_until = offset + MARGIN as u64 / 2;
                    return;
                }
                row.matches += 1;
                row.keep(hit.values.len(), hit.values.get("target").cloned(), || {
                    let line = self.lines_before + count_lines(&text[..start + hit.line_start]) + 1;
                    let context = String::from_utf8_lossy(window).into_owned();
                    Match::new(message, hit.values, line, hit.text, context)
                });
            });
        self.searched = end;
    }
}

fn lower(text: &[u8]) -> String {
    String::from_utf8_lossy(text).to_ascii_lowercase()
}

/// Whether `text`, which is in lower case, has one of `strings`.
fn holds(text: &str, strings: &[String]) -> bool {
    strings
        .iter()
        .any(|it| text.contains(&it.to_ascii_lowercase()))
}

/// The lines around `at`: its own, and `around` more on each side.
fn lines_at(window: &[u8], at: usize, around: usize) -> Range<usize> {
    let start = memrchr_iter(b'\n', &window[..at]).nth(around);
    let end = memchr_iter(b'\n', &window[at..]).nth(around);
    start.map_or(0, |newline| newline + 1)..end.map_or(window.len(), |it| at + it)
}

/// A cheap test that the line at `at` could match, if it is neither wrapped nor coloured.
fn is_plainly_at(message: &Message, pattern: &Pattern, window: &[u8], at: usize) -> bool {
    let line = lower(&window[lines_at(window, at, 0)]);
    let is_on_line = |it: &String| line.contains(&it.trim_start_matches('^').to_ascii_lowercase());
    pattern.fixed().all(|text| line.contains(text))
        && (message.only.is_empty() || message.only.iter().any(is_on_line))
        && !holds(&line, &message.unless)
}

fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

/// A match in a window of the log.
struct Hit {
    /// The offset in the window of the line on which it starts.
    line_start: usize,
    text: String,
    values: Values,
}

/// Matches the line at `at`, and failing that the lines around it as one wrapped line.
fn confirm(message: &Message, pattern: &Pattern, window: &[u8], at: usize) -> Option<Hit> {
    let attempt = |around: usize, glues: &[&str]| {
        let Range { start, end } = lines_at(window, at, around);
        let raw = window[start..end].split(|&it| it == b'\n');
        let lines: Vec<_> = raw.clone().map(clean).collect();
        glues.iter().find_map(|glue| {
            let (text, starts) = unwrap(&lines, glue);
            let (offset, values) = pattern.find(&text)?;
            let index = starts.partition_point(|&start| start <= offset) - 1;
            let skipped: usize = raw.clone().take(index).map(|line| line.len() + 1).sum();
            let from = starts[index].max(offset.saturating_sub(QUOTED.0));
            let to = starts.get(index + 2).copied().unwrap_or(text.len());
            let quoted = text[text.ceil_char_boundary(from)..to]
                .chars()
                .take(QUOTED.1);
            let hit = Hit {
                line_start: start + skipped,
                text: quoted.collect::<String>().trim().to_owned(),
                values,
            };
            Some((
                hit,
                holds(&lines[index].to_ascii_lowercase(), &message.unless),
            ))
        })
    };
    // Word wrapping drops a space at the break, and a terminal's wrapping drops nothing.
    let (hit, is_excepted) = attempt(0, &[""]).or_else(|| attempt(WRAPPED_LINES, &[" ", ""]))?;
    let mut values = (hit.values.values()).map(|it| format!("^{}", it.to_ascii_lowercase()));
    let is_meant = message.only.is_empty() || values.any(|it| holds(&it, &message.only));
    let is_under_exception =
        || !message.unless.is_empty() && holds(&heading(window, at), &message.unless);
    (!is_excepted && is_meant && !is_under_exception()).then_some(hit)
}

/// The line of CMake's that starts the message at `at`, in lower case. It tells an error from a warning.
fn heading(window: &[u8], at: usize) -> String {
    let before = lower(&window[..at]);
    let mut lines = before.lines().rev().take(HEADING_LINES);
    let heading = lines.find(|it| it.contains("cmake error") || it.contains("cmake warning"));
    heading.unwrap_or_default().into()
}
