//! Edits that leave the text around them in shape.

use std::ops::Range;

use crate::fix::Edit;
use crate::language::Language;
use crate::lint::flow::{NEW, OLD, Step};
use crate::source::Source;

/// Renames one mention, and pads a table cell or an aligned label by what the name loses.
pub(super) fn rename(source: &Source, span: Range<usize>, is_label: bool) -> Vec<Edit> {
    let has_columns = is_label || source.language == Language::Document;
    let column = next_column(source, span.end).filter(|_| has_columns);
    let padding = column.map(|at| Edit::insert(source, at, &" ".repeat(OLD.len() - NEW.len())));
    [Edit::replace(source, span, NEW)]
        .into_iter()
        .chain(padding)
        .collect()
}

/// Where the column that holds `at` ends, if the line is laid out in columns.
fn next_column(source: &Source, at: usize) -> Option<usize> {
    let (line, after) = (source.line_of(at), source.after(at));
    let width = |line| source.line(line).chars().count();
    if source.line(line).trim_start().starts_with('|') {
        let is_aligned = width(line - 1) == width(line) || width(line + 1) == width(line);
        return after
            .find('|')
            .filter(|_| is_aligned)
            .map(|offset| at + offset);
    }
    let rest = after.trim_start_matches(|c: char| !c.is_whitespace());
    (rest.starts_with("  ") && !rest.trim().is_empty()).then(|| at + after.len() - rest.len())
}

/// Inserts lines above a step and the comment that introduces it, at the step's indentation.
pub(super) fn insert_above(step: &Step, lines: &str) -> Edit {
    let source = step.source;
    let is_comment = |line: &usize| {
        let text = source.line(*line).trim_start();
        text.starts_with('#') && !text.contains("]]") && !text.contains("=]")
    };
    let comments = (1..step.call.line).rev().take_while(is_comment).count();
    // A comment at the very top is the file's header.
    let line = Some(step.call.line - comments)
        .filter(|&line| line > 1)
        .unwrap_or(step.call.line);
    let (indent, newline) = (source.before(step.call.span.start), source.newline());
    let text: String = lines
        .lines()
        .flat_map(|line| [indent, line, newline])
        .collect();
    Edit::insert(source, source.line_span(line).start, &(text + newline))
}
