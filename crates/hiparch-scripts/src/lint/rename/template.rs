//! Text in which CMake expands the old name, in a form that is not safe to rename.

use std::fs;
use std::path::PathBuf;

use crate::language::Language;
use crate::lint::flow::{OLD, Step};
use crate::word::{find_word, last_word};

/// Whether a step needs the old variable for its template.
pub(super) fn expands_old_name(step: &Step) -> bool {
    let has = |wanted| step.call.words().any(|word| word == wanted);
    let expands_braces = !has("@ONLY");
    if step.is(&["string", "file"]) && has("CONFIGURE") {
        let is_deferred = step.text().contains(&format!("\\${{{OLD}}}"))
            || step.text().contains("[[") && step.text().contains(&format!("${{{OLD}}}"));
        return is_deferred && expands_braces;
    }
    let Some(path) = template(step) else {
        return false;
    };
    // In a file that is read as a script, `@NAME@` is renamed.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_renamed = Language::of(&name).is_some();
    let bytes = fs::read(&path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    find_word(&text, OLD).map(|at| &text[..at]).any(|before| {
        before.ends_with("${") && expands_braces
            || before.ends_with('@') && !is_renamed
            || last_word(before.trim_end()).starts_with("cmakedefine")
    })
}

/// The input of a `configure_file`. A variable at its start is taken for a folder above.
fn template(step: &Step) -> Option<PathBuf> {
    let is_copy = step.call.words().any(|word| word == "COPYONLY");
    let word = step.call.words().next();
    let word = word.filter(|_| step.is(&["configure_file"]) && !is_copy)?;
    let relative = word.rsplit_once("}/").map_or(word, |(_, rest)| rest);
    let folders = step.source.folder().ancestors();
    folders
        .map(|folder| folder.join(relative))
        .find(|path| path.is_file())
}
