//! One build script or document, and the lines around a place in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::language::Language;

/// How far to look along a line or statement, so that minified files take linear time.
const REACH: usize = 4096;

/// What compilers and build tools print, and people do not type.
const LOG_SIGNS: [&str; 6] = [
    ": error: ",
    ": warning: ",
    "FAILED: ",
    "CMake Error",
    ": *** ",
    " -o CMakeFiles/",
];
/// How many lines away such a sign may stand.
const LOG_LINES: usize = 8;

/// Whose a file is to change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The project's own, and among the paths that were asked for.
    Selected,
    /// The project's own, read only to understand the selected files.
    Context,
    Excluded,
    Vendored,
    Patch,
    Changelog,
}

/// A text file.
#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// The path as findings give it.
    pub name: String,
    pub language: Language,
    pub standing: Standing,
    /// The contents, with `?` for each byte that is not UTF-8, so that offsets fit the file.
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters precede each block of [`REACH`] bytes.
    block_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(
        path: PathBuf,
        name: String,
        language: Language,
        standing: Standing,
        bytes: &[u8],
    ) -> Self {
        let (line_starts, block_starts) = Default::default();
        Self {
            path,
            name,
            language,
            standing,
            text: same_length_text(bytes),
            line_starts,
            block_starts,
        }
    }

    /// Whether the file is the project's own code, and not vendored or excluded.
    pub fn is_own(&self) -> bool {
        matches!(self.standing, Standing::Selected | Standing::Context)
    }

    pub fn is_listfile(&self) -> bool {
        self.file_name() == "CMakeLists.txt"
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let first = if self.text.starts_with('\u{feff}') {
                3
            } else {
                0
            };
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(first)
                .chain(breaks.map(|at| at + 1))
                .collect()
        })
    }

    /// The number of the line that holds `at`, from 1.
    pub fn line_of(&self, at: usize) -> usize {
        self.line_starts()
            .partition_point(|&start| start <= at)
            .max(1)
    }

    pub fn characters_before(&self, at: usize) -> usize {
        let bytes = self.text.as_bytes();
        let count = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        let starts = self.block_starts.get_or_init(|| {
            let mut starts = vec![0];
            for block in bytes.chunks(REACH) {
                starts.push(starts[starts.len() - 1] + count(block));
            }
            starts
        });
        starts[at / REACH] + count(&bytes[at - at % REACH..at])
    }

    /// The bytes of a line, without its line end. Empty past either end of the file.
    pub fn line_span(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        let Some(&start) = line.checked_sub(1).and_then(|index| starts.get(index)) else {
            return 0..0;
        };
        let end = starts.get(line).map_or(self.text.len(), |next| next - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    pub fn line(&self, line: usize) -> &str {
        let span = self.line_span(line);
        &self.text[self.near(span.start, span)]
    }

    /// The part of `span` within reach of `at`.
    fn near(&self, at: usize, span: Range<usize>) -> Range<usize> {
        let start = self
            .text
            .ceil_char_boundary(span.start.max(at.saturating_sub(REACH)));
        start.min(at)
            ..self
                .text
                .floor_char_boundary(span.end.min(at + REACH))
                .max(at)
    }

    /// The line that holds `at`.
    pub fn line_around(&self, at: usize) -> Range<usize> {
        self.near(at, self.line_span(self.line_of(at)))
    }

    /// The text of the line before `at`.
    pub fn before(&self, at: usize) -> &str {
        &self.text[self.line_around(at).start..at]
    }

    /// The text of the line from `at` on.
    pub fn after(&self, at: usize) -> &str {
        &self.text[at..self.line_around(at).end]
    }

    /// The line that holds `at`, with those that continue it or that it continues.
    pub fn statement(&self, at: usize) -> Range<usize> {
        // Folded YAML and argument lists continue a command with a line that starts with an option.
        let continues = |line: usize| {
            let next = self.line(line + 1).trim_start();
            self.line(line).ends_with(['\\', '^'])
                || self.line(line).ends_with(" `")
                || next.starts_with("-D")
                || self.language == Language::Yaml
                    && next.starts_with('-')
                    && !next.starts_with("- ")
        };
        self.lines_while(at, continues)
    }

    /// The lines around `at`, up to a blank line either way and at most `limit` each way.
    pub fn paragraph(&self, at: usize, limit: usize) -> Range<usize> {
        let home = self.line_of(at);
        let filled =
            |line: usize| line.abs_diff(home) <= limit && !self.line(line).trim().is_empty();
        self.lines_while(at, |line| filled(line) && filled(line + 1))
    }

    /// Widens the line of `at` while `joined` says that a line belongs with the next.
    fn lines_while(&self, at: usize, joined: impl Fn(usize) -> bool) -> Range<usize> {
        let (mut first, mut last) = (self.line_of(at), self.line_of(at));
        while first > 1 && at - self.line_span(first).start.min(at) < REACH && joined(first - 1) {
            first -= 1;
        }
        while last < self.line_starts().len()
            && self.line_span(last).end < at + REACH
            && joined(last)
        {
            last += 1;
        }
        self.near(at, self.line_span(first).start..self.line_span(last).end)
    }

    /// The quote that is open at `at` on its line, or `#` inside a comment.
    fn open_at(&self, at: usize) -> Option<char> {
        let before = self.before(at);
        let (mut open, mut previous) = (None, ' ');
        for next in before.chars() {
            match (open, next) {
                (_, '"' | '\'') if previous == '\\' => {}
                (None, '"' | '\'') => open = Some(next),
                (None, '#') if previous.is_whitespace() => return Some('#'),
                (Some(quote), _) if quote == next => open = None,
                _ => {}
            }
            previous = next;
        }
        open
    }

    /// The quote around `at`, if it opens on the same line.
    pub fn quote_at(&self, at: usize) -> Option<char> {
        self.open_at(at).filter(|&open| open != '#')
    }

    /// Whether `at` is in a line comment. Documents have none.
    pub fn is_comment(&self, at: usize) -> bool {
        let start = self.before(at).trim_start();
        match self.language {
            Language::Document | Language::Patch => false,
            Language::Batch => {
                let word = start
                    .trim_start_matches('@')
                    .split(' ')
                    .next()
                    .unwrap_or_default();
                start.starts_with("::") || word.eq_ignore_ascii_case("rem")
            }
            Language::Template if start.starts_with("#define") || start.starts_with("#cmake") => {
                false
            }
            Language::Script | Language::Json if start.starts_with("//") => true,
            _ => self.open_at(at) == Some('#'),
        }
    }

    /// Whether a line of a document is the pasted output of a build, and so instructs nobody.
    pub fn is_log(&self, line: usize) -> bool {
        let is_output = |line: &str| {
            let progress = line.trim_start().strip_prefix('[').unwrap_or_default();
            let after_count = progress.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
            after_count.len() < progress.len() && after_count.starts_with(['%', '/'])
                || LOG_SIGNS.iter().any(|sign| line.contains(sign))
        };
        let around = || self.paragraph(self.line_span(line).start, LOG_LINES);
        self.language == Language::Document && self.text[around()].lines().any(is_output)
    }

    /// The line end that the file uses.
    pub fn newline(&self) -> &'static str {
        if self.text[self.line_span(1).end..].starts_with('\r') {
            "\r\n"
        } else {
            "\n"
        }
    }
}

/// Decodes UTF-8, with `?` for each byte that is not.
pub(crate) fn same_length_text(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}
