//! Which project a script or document configures.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::language::Language;
use crate::lint::flow::Project;
use crate::source::Source;

/// How many lines above a command to look for the checkout that it builds.
const LOOK_BACK: usize = 60;

/// The projects of a tree, by the folder of their `CMakeLists.txt`.
pub(crate) struct Callees<'a> {
    by_folder: HashMap<&'a Path, usize>,
    names: Vec<Option<&'a str>>,
    /// Folders of vendored or excluded projects.
    foreign: HashSet<&'a Path>,
}

impl<'a> Callees<'a> {
    pub fn new(projects: &[Project<'a>], sources: &'a [Source]) -> Self {
        let roots = projects
            .iter()
            .enumerate()
            .filter(|(_, project)| project.root.is_listfile());
        let foreign = sources
            .iter()
            .filter(|source| !source.is_own() && source.is_listfile());
        Self {
            by_folder: roots
                .map(|(index, project)| (project.folder(), index))
                .collect(),
            names: projects.iter().map(Project::name).collect(),
            foreign: foreign.map(Source::folder).collect(),
        }
    }

    /// The project whose folder holds the path, and that folder.
    pub fn owner(&self, path: &Path) -> Option<(usize, &'a Path)> {
        let (folder, project) = path
            .ancestors()
            .find_map(|folder| self.by_folder.get_key_value(folder))?;
        Some((*project, folder))
    }

    /// The project that the command at `at` configures, if it is one of the tree's.
    pub fn of(&self, source: &Source, at: usize) -> Option<usize> {
        let (owner, home) = self.owner(&source.path)?;
        // A recipe builds released versions, whatever tree it lies in.
        if ["package.py", ".ebuild", ".eb"]
            .iter()
            .any(|end| source.name.ends_with(end))
        {
            return None;
        }
        let block = block_before(source, at);
        let mut folder = working_folder(block);
        folder.extend(source_folder(&source.text[source.statement(at)]).split(['/', '\\']));
        let own_names = [
            self.names[owner],
            home.file_name().and_then(|name| name.to_str()),
        ];
        let is_own = |project: &str| {
            own_names
                .iter()
                .flatten()
                .any(|own| plain(project).starts_with(&plain(own)))
        };
        let is_entered = |checkout: &str| folder.iter().any(|part| part.starts_with(checkout));
        if downloads(block)
            .iter()
            .any(|(project, checkout)| !is_own(project) && is_entered(checkout))
        {
            return None;
        }
        let named = folder
            .iter()
            .filter(|part| part.starts_with(char::is_alphanumeric));
        let path = named.fold(home.to_owned(), |path, part| path.join(part));
        let is_foreign = path.ancestors().any(|folder| self.foreign.contains(folder));
        Some(self.owner(&path)?.0).filter(|_| !is_foreign)
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', '.'], "")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "\"'`;(),&|".contains(c);
    text.split(is_gap)
        .filter(|word| !word.is_empty() && *word != "\\")
}

/// The lines that run before the command in the same shell, and the command up to `at`.
fn block_before(source: &Source, at: usize) -> &str {
    let line = source.line_of(at);
    let ends_block = |&line: &usize| {
        let text = source.line(line);
        match source.language {
            Language::Document => {
                text.starts_with("##") || text.starts_with("===") || text.starts_with("---")
            }
            Language::Docker => text.starts_with("FROM "),
            Language::Yaml => {
                text.ends_with(':') && !text.starts_with("   ") && !text.contains("script")
            }
            Language::Python => text.trim_start().starts_with("def "),
            _ => text.starts_with('}'),
        }
    };
    let first = line.saturating_sub(LOOK_BACK).max(1);
    let start = source
        .line_span((first..line).rev().find(ends_block).unwrap_or(first))
        .start;
    &source.text[source
        .text
        .ceil_char_boundary(start.max(at.saturating_sub(LOOK_BACK * 200)))..at]
}

/// The folder that a `cmake` command names with `-S` or as a path of its own, or nothing.
fn source_folder(command: &str) -> &str {
    let mut previous = "";
    for word in words(command)
        .skip_while(|word| !word.ends_with("cmake"))
        .skip(1)
    {
        let is_value = matches!(previous, "-B" | "-D" | "-G" | "-C" | "--toolchain")
            || previous.ends_with('=');
        match word.strip_prefix("-S") {
            Some(folder) if !folder.is_empty() => return folder,
            _ if previous == "-S" => return word,
            _ if word.contains('/')
                && !word.contains('=')
                && !word.starts_with('-')
                && !is_value =>
            {
                return word;
            }
            _ => previous = word,
        }
    }
    ""
}

/// The parts of the path to which `cd`, `pushd` and `WORKDIR` have led by the end of a block.
fn working_folder(block: &str) -> Vec<&str> {
    let (mut folder, mut stack) = (Vec::new(), Vec::new());
    let mut words = words(block).peekable();
    while let Some(word) = words.next() {
        match (word, words.peek().copied().unwrap_or_default()) {
            ("popd", _) | ("cd", "-") => folder = stack.pop().unwrap_or_default(),
            ("cd" | "pushd" | "WORKDIR" | "working-directory:", target) => {
                stack.push(folder.clone());
                if target.starts_with(['/', '$', '~', '%']) {
                    folder.clear();
                }
                for part in target.split('/') {
                    match part {
                        ".." => _ = folder.pop(),
                        _ => folder.push(part),
                    }
                }
            }
            _ => {}
        }
    }
    folder
}

/// The projects that a block clones or downloads, each with a folder that it may get.
fn downloads(block: &str) -> Vec<(&str, &str)> {
    fn before<'a>(text: &'a str, ends: &[&str]) -> &'a str {
        ends.iter()
            .fold(text, |text, end| text.split(end).next().unwrap_or(text))
    }
    let mut downloads = Vec::new();
    for line in block.lines() {
        let mut words =
            words(line).skip_while(|word| !word.contains("://") && !word.starts_with("git@"));
        let Some(address) = words.next() else {
            continue;
        };
        // A forge's archive is named for its version, so the project's name comes earlier.
        let address = before(address, &["/-/", "/archive/", "/releases/"]).trim_end_matches('/');
        let last = address.rsplit('/').next().unwrap_or_default();
        let project = before(last, &[".git", ".tar", ".tgz", ".zip"]);
        let destination = words.next().filter(|_| line.contains("clone"));
        // A checkout into the working folder is entered already.
        downloads.extend((destination == Some(".")).then_some((project, "")));
        let folders = destination
            .and_then(|path| path.rsplit('/').next())
            .into_iter()
            .chain([project]);
        downloads.extend(
            folders
                .filter(|folder| folder.len() > 1)
                .map(|folder| (project, folder)),
        );
    }
    downloads
}
