//! A project's own variable, such as `build_amdgpu_targets`, that is renamed in one place only.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::mention::{Mention, names_with};
use crate::language::Language;
use crate::lint::flow::{NEW, OLD};
use crate::lint::{Finding, Rule};
use crate::source::Source;

/// Each spelling, and what it is on the other side of the rename.
const SWAPS: [(&str, &str); 4] = [
    (OLD, NEW),
    (NEW, OLD),
    ("amdgpu_targets", "gpu_targets"),
    ("gpu_targets", "amdgpu_targets"),
];

/// Checks files that share their variables: one script, or the CMake files of one project.
pub(crate) fn check(files: &[&Source]) -> Vec<Finding> {
    let mut reads = BTreeMap::<&str, (&Source, Range<usize>)>::new();
    let mut written = HashSet::new();
    for &source in files {
        let is_cmake = source.language == Language::CMake;
        let names =
            [NEW, "gpu_targets"].map(|stem| names_with(stem, &source.text, 0..source.text.len()));
        for Mention { name, span } in names.into_iter().flatten() {
            let (before, after) = (source.before(span.start), source.after(span.end));
            // The standard names are judged with the whole project in view.
            if is_cmake && (name == OLD || name == NEW)
                || before.ends_with("ENV{")
                || source.is_comment(span.start)
            {
                continue;
            }
            let is_read = ["$", "${", "$(", "%", "!"]
                .iter()
                .any(|sign| before.ends_with(sign));
            let is_assigned = after
                .trim_start_matches([' ', '+', ':', '?'])
                .starts_with('=')
                && !before.ends_with(['-', 'D']);
            // A default such as `${NAME:-...}` shows that the name may come from outside.
            let has_default = before.ends_with('{') && after.starts_with([':', '-', '=']);
            if has_default || !is_read && (is_cmake || is_assigned) {
                written.insert(name);
            }
            if is_read {
                reads.entry(name).or_insert((source, span));
            }
        }
    }
    let finding = |(&name, (source, span)): (&&str, &(&Source, Range<usize>))| {
        let (from, to) = SWAPS.iter().find(|(from, _)| name.contains(from))?;
        let twin = name.replacen(from, to, 1);
        // An upper-case name may come from outside, so there the twin must also lie unused.
        let is_suspect = name.contains(char::is_lowercase) || !reads.contains_key(&*twin);
        let is_copy = source.before(span.start).contains(&twin);
        let is_slip = is_suspect && !is_copy && !written.contains(name) && written.contains(&*twin);
        let message = format!("`{name}` is read but never set, while `{twin}` is set");
        is_slip.then(|| {
            Finding::new(Rule::HalfRenamed, source, span.clone(), message)
                .help("use one name in both places")
        })
    };
    reads.iter().filter_map(finding).collect()
}
