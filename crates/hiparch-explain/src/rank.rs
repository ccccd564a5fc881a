//! Puts a message before a hint or a vague error that says less about this text.

use hiparch_targets::Catalog;
use hiparch_targets::message::{Check, Match, Role};

use crate::coverage::Coverage;
use crate::reasons::list_of;
use crate::text::Facts;

/// A shorter word is in any line.
const SHORTEST_WORD: usize = 4;

/// A crash follows from an error that is at most this many lines away.
const NEARBY: u64 = 50;

/// `matches` are in the order of their roles, after any hint.
pub(crate) fn rank(matches: &mut [Match], facts: &Facts, catalog: &Catalog) {
    let [first, rest @ ..] = &*matches else {
        return;
    };
    let title = facts.lower.lines().next().unwrap_or_default();
    let list = list_of(first, catalog);
    let is_weak = first.role == Role::Hint || list == Some("failure");
    // Reporters blame a card that AMD no longer lists for any crash.
    let is_doubtful = (first.role, first.check) == (Role::Hint, Some(Check::Code))
        && (first.targets.iter())
            .any(|it| Coverage::of_target(it, facts, catalog) == Coverage::Usual);
    let better = rest.iter().position(|it| match it.role {
        Role::Warning => is_weak && (it.line == 1 || quotes(title, &it.text)),
        Role::Undecided => is_doubtful,
        Role::Unrelated => list == Some("crash") && it.line.abs_diff(first.line) <= NEARBY,
        _ => false,
    });
    if let Some(at) = better {
        matches[..=at + 1].rotate_right(1);
    }
}

/// Whether most words of a report's `title` are from `line`.
fn quotes(title: &str, line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|it| it.len() >= SHORTEST_WORD));
    let shared = words.iter().filter(|it| line.contains(*it)).count();
    shared > 1 && 2 * shared > words.len()
}
