//! Which files to read for the paths that a user names, and whose they are.

mod ownership;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder, WalkState};
use schemars::JsonSchema;
use serde::Serialize;

use crate::language::Language;
use crate::source::{Source, Standing};
use ownership::{Folder, top_of};

/// The largest script that is read.
const SIZE_LIMIT: u64 = 256 << 20;
/// Git and grep also call a file binary if a NUL byte stands this near its start.
const BINARY_PROBE: u64 = 8192;
const BOOKKEEPING: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    ".pc",
    "CMakeFiles",
    "node_modules",
    "site-packages",
];

/// Something to say about a whole file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, thiserror::Error)]
#[error("{path}: {message}")]
pub struct Remark {
    /// The file or folder.
    pub path: String,
    /// What there is to know.
    pub message: String,
}

impl Remark {
    pub(crate) fn new(path: &str, message: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            message: message.to_string(),
        }
    }
}

/// The paths that a user named, and the projects around them.
pub(crate) struct Tree {
    base: PathBuf,
    /// Each named path, with the top of the project that it lies in.
    selected: HashMap<PathBuf, PathBuf>,
    excluded: Gitignore,
    stray_links: Vec<Remark>,
}

/// What a walk kept, in path order, and what it could not read.
pub(crate) struct Walked<T> {
    pub kept: Vec<(Source, T)>,
    pub problems: Vec<Remark>,
    pub notes: Vec<Remark>,
}

impl Tree {
    pub fn new(base: &Path, paths: &[PathBuf], exclude: &[String]) -> Result<Self, Remark> {
        let real = |path: &Path| {
            let fault = |error| Remark::new(&path.to_string_lossy(), error);
            base.join(path).canonicalize().map_err(fault)
        };
        let home = real(Path::new("."))?;
        let (mut selected, mut stray_links) = (HashMap::new(), Vec::new());
        for given in paths {
            let path = real(given)?;
            // A hook names every tracked file, links too, so naming one does not mean its target.
            if path.is_file() && base.join(given).is_symlink() && !path.starts_with(&home) {
                let message = "this link leads out of the tree and was not followed";
                stray_links.push(Remark::new(&given.to_string_lossy(), message));
            } else {
                selected.insert(path.clone(), top_of(&path).to_owned());
            }
        }
        let mut excluded = GitignoreBuilder::new("");
        for pattern in exclude {
            excluded
                .add_line(None, pattern)
                .map_err(|error| Remark::new(pattern, error))?;
        }
        let excluded = excluded
            .build()
            .map_err(|error| Remark::new("--exclude", error))?;
        Ok(Self {
            base: home,
            stray_links,
            selected,
            excluded,
        })
    }

    /// The path relative to the working folder if it lies below it, with forward slashes.
    fn name(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.base).unwrap_or(path);
        path.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    fn top(&self, path: &Path) -> Option<&Path> {
        path.ancestors()
            .find_map(|above| self.selected.get(above))
            .map(PathBuf::as_path)
    }

    /// The path as a diff gives it: from the working folder, or else from its project's top.
    pub fn patch_name(&self, path: &Path) -> String {
        let top = self.top(path).filter(|_| !path.starts_with(&self.base));
        let folder = top.and_then(|top| if top == path { top.parent() } else { Some(top) });
        self.name(
            folder
                .and_then(|folder| path.strip_prefix(folder).ok())
                .unwrap_or(path),
        )
    }

    /// Reads every script in parallel. `wanted` sees the bytes, and `examine` says what to keep.
    pub fn walk<T: Send>(
        &self,
        wanted: impl Fn(Language, &[u8]) -> bool + Sync,
        examine: impl Fn(&Source) -> Option<T> + Sync,
    ) -> Walked<T> {
        let walked = Mutex::new(Walked {
            kept: Vec::new(),
            problems: Vec::new(),
            notes: self.stray_links.clone(),
        });
        let lock = || walked.lock().expect("no thread panics with the lock");
        let visit = |path: &Path, bytes: &mut Vec<u8>| {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let named = Language::of(&file_name);
            if named.is_none() && Language::rules_out(&file_name) {
                return;
            }
            let is_text = read_text(path, named.is_some(), bytes);
            match (is_text, named.or(Language::by_interpreter(bytes))) {
                (Ok(true), Some(language)) if wanted(language, bytes) => {
                    let source = self.source(path, language, bytes);
                    if let Some(result) = examine(&source) {
                        lock().kept.push((source, result));
                    }
                }
                (Ok(false), Some(_)) if is_utf16_script(bytes) && self.top(path).is_some() => {
                    let message = "this file is UTF-16 and was not checked; save it as UTF-8";
                    lock().notes.push(Remark::new(&self.name(path), message));
                }
                (Ok(_), _) => {}
                (Err(error), _) => lock().problems.push(Remark::new(&self.name(path), error)),
            }
        };
        for top in self.outermost_tops().into_iter().filter(|top| top.is_dir()) {
            walker(top).build_parallel().run(|| {
                let (visit, lock, mut bytes) = (&visit, &lock, Vec::new());
                Box::new(move |entry| {
                    match entry {
                        Ok(entry) if !entry.file_type().is_some_and(|kind| kind.is_file()) => {}
                        Ok(entry) if self.selected.contains_key(entry.path()) => {}
                        Ok(entry) => visit(entry.path(), &mut bytes),
                        Err(error) => lock().problems.push(Remark::new(&self.name(top), error)),
                    }
                    WalkState::Continue
                })
            });
        }
        // A file that is named is read even if an ignore file lists it.
        for path in self.selected.keys().filter(|path| path.is_file()) {
            visit(path, &mut Vec::new());
        }
        let mut walked = walked.into_inner().expect("no thread panics with the lock");
        walked.kept.sort_unstable_by(|a, b| a.0.name.cmp(&b.0.name));
        walked.kept.dedup_by(|a, b| a.0.name == b.0.name);
        self.mark_vendored(walked.kept.iter_mut().map(|(source, _)| source));
        walked
    }

    fn outermost_tops(&self) -> Vec<&Path> {
        let mut tops: Vec<_> = self.selected.values().map(PathBuf::as_path).collect();
        tops.sort_unstable();
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        tops
    }

    fn source(&self, path: &Path, language: Language, bytes: &[u8]) -> Source {
        let name = self.name(path);
        let inside = self.top(path).map(|_| self.patch_name(path));
        let standing = match inside {
            None => Standing::Context,
            Some(inside) if self.is_excluded(&inside) => Standing::Excluded,
            Some(inside) if language == Language::Patch || inside.contains("debian/patches/") => {
                Standing::Patch
            }
            Some(inside) if language == Language::Document && is_changelog(&inside) => {
                Standing::Changelog
            }
            Some(_) => Standing::Selected,
        };
        Source::new(path.to_owned(), name, language, standing, bytes)
    }

    fn is_excluded(&self, name: &str) -> bool {
        !self.excluded.is_empty()
            && self
                .excluded
                .matched_path_or_any_parents(name, false)
                .is_ignore()
    }

    fn mark_vendored<'a>(&self, sources: impl Iterator<Item = &'a mut Source>) {
        let tops = self.outermost_tops();
        let mut known = HashMap::new();
        for source in sources {
            let outer = || {
                tops.iter()
                    .copied()
                    .find(|top| source.path.starts_with(top))
            };
            let top = self
                .top(&source.path)
                .or_else(outer)
                .unwrap_or(&source.path);
            if source.path != top && Folder::at(source.folder(), top, &mut known).vendored {
                source.standing = Standing::Vendored;
            }
        }
    }
}

fn walker(top: &Path) -> WalkBuilder {
    let in_repository = top.ancestors().any(|folder| folder.join(".git").exists());
    let mut walker = WalkBuilder::new(top);
    walker
        .hidden(false)
        .git_global(false)
        .require_git(in_repository)
        .parents(in_repository)
        .add_custom_ignore_filename(".hiparchignore")
        .filter_entry(|entry| !is_generated(entry));
    walker
}

fn is_generated(entry: &DirEntry) -> bool {
    let has = |file| entry.path().join(file).exists();
    if entry.file_type().is_some_and(|kind| kind.is_dir()) {
        BOOKKEEPING.iter().any(|name| entry.file_name() == *name)
            || has("CMakeCache.txt") && !has("CMakeLists.txt")
    } else {
        entry.file_name() == "CMakeCache.txt" || entry.file_name() == "compile_commands.json"
    }
}

/// Reads a file into `bytes`, or only its start if it is binary or no script. Says if it is text.
fn read_text(path: &Path, is_script: bool, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    bytes.reserve(BINARY_PROBE as usize);
    let file = File::open(path)?;
    let start = (&file).take(BINARY_PROBE).read_to_end(bytes)?;
    if memchr::memchr(0, bytes).is_some() {
        return Ok(false);
    }
    if start as u64 == BINARY_PROBE && (is_script || Language::by_interpreter(bytes).is_some()) {
        if file.metadata()?.len() > SIZE_LIMIT {
            let limit = SIZE_LIMIT >> 20;
            return Err(io::Error::other(format!(
                "larger than {limit} MiB; list it in .hiparchignore"
            )));
        }
        (&file).read_to_end(bytes)?;
    }
    Ok(true)
}

fn is_utf16_script(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, 1..0x7f, 0, ..] | [0xfe, 0xff, 0, 1..0x7f, ..]
    )
}

fn is_changelog(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let starts = [
        "changelog",
        "changes",
        "news",
        "history",
        "releasenotes",
        "whatsnew",
    ];
    name.split('/')
        .any(|part| starts.iter().any(|start| part.starts_with(start)))
}
