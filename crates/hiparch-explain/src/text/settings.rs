//! The variables, options and paths that a log or a report quotes.

use hiparch_host::Env;
use hiparch_targets::message::{has_any, signs};
use indexmap::{IndexMap, IndexSet};

/// The variables that start with one of `prefixes` and are set to a number: `NAME=value` as a shell
/// shows it, `NAME: value` as ollama and YAML do, or `NAME to value`. The first value counts.
pub(super) fn numbers(text: &str, prefixes: &[&str]) -> Env {
    let mut found = IndexMap::new();
    for (at, _) in prefixes.iter().flat_map(|it| text.match_indices(it)) {
        let is_padding = |c| " \"'`\\]".contains(c);
        let rest = text[at..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &text[at..text.len() - rest.len()];
        let rest = rest.trim_start_matches(is_padding);
        let Some(value) = ["=", ":", "to "]
            .iter()
            .find_map(|it| rest.strip_prefix(it))
        else {
            continue;
        };
        let value = value.trim_start_matches(is_padding);
        let value = value
            .split(|c: char| !c.is_ascii_alphanumeric() && !".,-".contains(c))
            .next();
        let value = value.unwrap_or_default().trim_end_matches(['.', ',', '-']);
        if value.contains(char::is_numeric) {
            found.entry(name).or_insert(value);
        }
    }
    found.into_iter().collect()
}

/// The targets and families that build options are set to.
pub(super) fn targets(lower: &str) -> Vec<String> {
    let values = signs()
        .target_options
        .iter()
        .flat_map(|it| lower.split(it).skip(1));
    let lists = values.flat_map(|value| {
        let line = value.lines().next().unwrap_or_default();
        let words = line.split([' ', ';', ',', '"', '\'', '`', '\\']);
        let words = words.filter(|it| !it.is_empty());
        words.take_while(|it| it.starts_with("gfx"))
    });
    let names = lists.filter_map(|it| it.split([':', '.']).next());
    Vec::from_iter(names.map(str::to_owned).collect::<IndexSet<_>>())
}

/// The targets and families in names such as `app-rocm-7.1-gfx1150-gfx1151.zip`.
pub(super) fn packaged(lower: &str) -> Vec<String> {
    let words = lower.split([' ', '\n', '"', '\'', '`']);
    let packages = words.filter(|it| it.contains("gfx") && has_any(it, &signs().package_names));
    let parts = packages.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
    let names = parts.filter(|it| it.starts_with("gfx") && it.len() > "gfx10".len());
    Vec::from_iter(names.map(str::to_owned).collect::<IndexSet<_>>())
}

/// The Python environment of a traceback.
pub(super) fn packages(text: &str) -> Option<String> {
    ["site-packages", "dist-packages"]
        .into_iter()
        .find_map(|name| {
            let end = text.find(name)? + name.len();
            let path = text[..end]
                .rsplit(['"', '\'', ' ', '\n', '(', '='])
                .next()?;
            // A compiler's option, such as -I, has its path attached.
            let path = match path.starts_with('-') {
                true => &path[path.find('/')?..],
                false => path,
            };
            (path.len() > name.len() && !path.starts_with("...")).then(|| path.to_owned())
        })
}

/// Whether the text has a command that starts a container, with no part of it cut off or left out.
pub(super) fn starts_container(lower: &str) -> bool {
    let starts = signs().container_starts.iter();
    let mut commands = starts.flat_map(|it| lower.trim_end().split(it).skip(1));
    commands.any(|rest| {
        let lines = Vec::from_iter(rest.lines().map(str::trim_end));
        let Some(last) = lines.iter().position(|it| !it.ends_with(['\\', '^'])) else {
            return false;
        };
        let ends_text = last + 1 == lines.len();
        let word = lines[last].rsplit(' ').next().unwrap_or_default();
        let is_cut = word.is_empty() || ends_text && (last > 0 || word.starts_with('-'));
        let is_prose = |it: &&str| it.contains("...") || it.contains(" error");
        !is_cut && !lines[..=last].iter().any(is_prose)
    })
}
