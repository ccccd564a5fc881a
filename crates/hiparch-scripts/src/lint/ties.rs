//! What a file is written for: one ROCm release, one machine, or a trial.

use std::collections::HashMap;

use hiparch_targets::fixed::scripts::{
    HCC, HCC_LAST_ROCM, INSTALLER, MACHINE_WORDS, SPACK_REPOSITORY,
};
use hiparch_targets::{Catalog, Version};

use super::recipe::package;
use crate::facts::{Command, Script};
use crate::language::Language;
use crate::source::Source;
use crate::word::{has_part, has_word, is_among};

/// The newest ROCm release that each file of a script names, in its path or its commands.
pub(super) fn releases<'a>(catalog: &Catalog, script: &Script<'a>) -> HashMap<&'a str, Version> {
    // A test or a message about a version ties nothing to it.
    let commands = script.commands.iter();
    let settings = commands.filter(|it| it.chain.is_none() && !it.handles_text());
    let paths = script.files.iter().map(|&it| (it, &*it.name));
    let is_release = |it: &Version| {
        catalog
            .releases()
            .iter()
            .any(|row| row.since.part(0) == it.part(0))
    };
    let mut named = Vec::new();
    for (source, text) in settings.map(|it| (it.source, it.text())).chain(paths) {
        named.extend(
            versions(text)
                .into_iter()
                .filter(is_release)
                .map(|it| (&*source.name, it)),
        );
    }
    named.sort();
    named.into_iter().collect()
}

/// The versions in `/opt/rocm-5.7`, `rocm/5.7.1`, `ROCM_VERSION=5.7` or `rocm/dev-ubuntu-22.04:5.7`.
fn versions(text: &str) -> Vec<Version> {
    let version = |rest: &str| {
        let word = rest.split(char::is_whitespace).next()?;
        let key = rest.trim_start_matches(['_', '-']).strip_prefix("ver");
        let rest = match (
            key,
            word.strip_prefix('/').and_then(|it| it.split_once(':')),
        ) {
            (Some(key), _) => key.trim_start_matches("sion"),
            (_, Some((_, tag))) if !word[1..].starts_with(char::is_numeric) => tag,
            _ => word.trim_start_matches("/apt"),
        };
        // A tag may leave the dots out, as in `rocm630`.
        if let [major @ b'1'..=b'9', minor @ b'0'..=b'9', ..] = word.as_bytes()
            && word.get(2..3) != Some(".")
        {
            return Some(Version::new([major, minor].map(|it| u32::from(it - b'0'))));
        }
        let rest = rest.trim_start_matches(|c| " =:\"'/-_".contains(c));
        let mut numbers = rest.split(|c: char| !c.is_ascii_digit());
        let (major, minor) = (numbers.next()?, numbers.next()?);
        let parts = [major.parse().ok()?, minor.parse().ok()?];
        rest[major.len()..]
            .starts_with('.')
            .then(|| Version::new(parts))
    };
    let lower = text.to_ascii_lowercase().replace(INSTALLER, "rocm");
    let of_hcc = has_word(text, HCC).then(|| HCC_LAST_ROCM.parse().ok());
    let named = lower.split("rocm").skip(1).filter_map(version);
    named.chain(of_hcc.flatten()).collect()
}

/// Whether a word is a chip's name, as gfx90a and MI300X are.
pub(super) fn is_chip(script: &Script, word: &str) -> bool {
    let digit = word.find(|c: char| c.is_ascii_digit());
    digit.is_some_and(|at| is_among(&word[..at], &script.conventions.chip_prefixes))
}

/// Whether a command's file, or a condition on it, is named for a chip or a machine.
pub(super) fn is_for_one_machine(script: &Script, command: &Command) -> bool {
    let source = command.source;
    let path = source.path.strip_prefix(&source.top).ok();
    let conditions = script.branches(command).flat_map(|it| &it.words);
    let mut names = conditions
        .map(|it| it.text)
        .chain(path.and_then(|it| it.to_str()));
    names.any(|name| {
        let mut parts = name.split(|c: char| !c.is_ascii_alphanumeric());
        has_part(name, MACHINE_WORDS)
            || parts.any(|it| {
                is_chip(script, it)
                    || script
                        .conventions
                        .machines
                        .contains_key(&it.to_ascii_lowercase())
            })
    })
}

/// Whether a command belongs to a test or an example, which is built to be tried on the spot.
pub(super) fn is_trial(script: &Script, command: &Command) -> bool {
    command
        .source
        .is_below(&script.conventions.trial_directories)
}

/// Whether a file builds nothing that its project ships: a document, or a copy of another's recipe.
pub(super) fn is_aside(source: &Source, script: &Script) -> bool {
    let is_copy = |name| {
        let top = source.top.file_name().unwrap_or_default();
        source.file_name() == "package.py"
            && !source.is_below(SPACK_REPOSITORY)
            && !has_part(&top.to_string_lossy(), name)
    };
    source.language == Language::Document || package(script).is_some_and(is_copy)
}
