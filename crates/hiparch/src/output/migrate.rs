//! What `migrate` says beside its diff.

use std::fmt::Write;

use hiparch_scripts::lint::{Finding, Left, Reason};

use super::lint::counted;

/// Lists what is left and why, what stays wrong, and how many files change.
pub fn tell(left: &[Left], warnings: &[Finding], files: usize, written: bool) {
    for group in left.chunk_by(|a, b| a.reason == b.reason) {
        let mut text = format!("left alone, since {}:", group[0].reason.explanation());
        for Left {
            reason,
            path,
            line,
            name,
        } in group
        {
            let _ = write!(text, "\n  {}:{line}", super::printable(path));
            if *reason == Reason::LongerName {
                let _ = write!(text, " {name}");
            }
        }
        super::note(text);
    }
    for Finding {
        rule,
        path,
        line,
        message,
        ..
    } in warnings
    {
        super::warning(format_args!("{path}:{line}: {message} [{rule}]"));
    }
    super::note(match (files, written) {
        (0, _) => "nothing to rename".to_owned(),
        (_, true) => format!("changed {}", counted(files, "file")),
        (_, false) => format!("--write changes {}", counted(files, "file")),
    });
}
