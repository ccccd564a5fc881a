//! The comments that silence rules: `hiparch: ignore[RULE, ...]` and `hiparch: ignore-file`.

use std::ops::RangeInclusive;

use super::Rule;
use crate::source::Source;
use crate::word::find_all;

const MARKER: &str = "hiparch:";

/// The longest statement that one comment covers, in lines.
const LONGEST_STATEMENT: usize = 200;

/// The lines of one file on which rules are silenced.
#[derive(Default)]
pub(crate) struct Silences {
    /// The lines, and the rule or `None` for all.
    ranges: Vec<(RangeInclusive<usize>, Option<Rule>)>,
    /// What is wrong with the comments themselves.
    pub faults: Vec<String>,
}

impl Silences {
    pub fn of(source: &Source) -> Self {
        let mut silences = Self::default();
        for at in find_all(&source.text, MARKER) {
            let Some(rest) = source
                .after(at + MARKER.len())
                .trim_start()
                .strip_prefix("ignore")
            else {
                continue;
            };
            let line = source.line_of(at);
            let stands_alone = !source
                .before(at)
                .trim_start()
                .trim_start_matches("REM")
                .contains(char::is_alphanumeric);
            let (lines, rest) = match rest.strip_prefix("-file") {
                Some(rest) => (0..=usize::MAX, rest),
                None if stands_alone => (line..=statement_end(source, line + 1), rest),
                None => (line..=line, rest),
            };
            let Some(ids) = rest.trim_start().strip_prefix('[') else {
                silences.ranges.push((lines, None));
                continue;
            };
            for id in ids.split(']').next().unwrap_or_default().split(',') {
                match id.parse() {
                    Ok(rule) => silences.ranges.push((lines.clone(), Some(rule))),
                    Err(fault) => silences.faults.push(format!("line {line}: {fault}")),
                }
            }
        }
        silences
    }

    pub fn cover(&self, rule: Rule, line: usize) -> bool {
        // The two rules of the rename judge the same places, so either silences both.
        let names = |named: Rule| named == rule || named.is_rename() && rule.is_rename();
        self.ranges
            .iter()
            .any(|(lines, named)| lines.contains(&line) && named.is_none_or(names))
    }
}

/// The last line of the statement that starts on `first`, by its brackets and backslashes.
fn statement_end(source: &Source, first: usize) -> usize {
    let mut depth = 0;
    let ends = |&line: &usize| {
        let text = source.line(line);
        depth +=
            text.matches(['(', '[']).count() as isize - text.matches([')', ']']).count() as isize;
        depth <= 0 && !text.ends_with('\\')
    };
    (first..first + LONGEST_STATEMENT)
        .find(ends)
        .unwrap_or(first)
}
