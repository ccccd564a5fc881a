//! The CMake files of a tree, parsed and indexed.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::cmake::{self, Call, SyntaxError};
use crate::language::Language;
use crate::source::Source;

/// One CMake file.
pub(super) struct Script<'a> {
    pub source: &'a Source,
    pub calls: Result<Vec<Call<'a>>, SyntaxError>,
}

/// Every CMake file of a tree, parsed.
pub(crate) struct Scripts<'a> {
    /// The `CMakeLists.txt` files and then the others, each from the top down.
    pub(super) files: Vec<Script<'a>>,
    by_path: HashMap<&'a Path, usize>,
    /// The files of each name, in path order.
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Scripts<'a> {
    pub fn parse(sources: &'a [Source]) -> Self {
        let mut files: Vec<_> = sources
            .iter()
            .filter(|source| source.language == Language::CMake)
            .map(|source| Script {
                source,
                calls: cmake::parse(&source.text),
            })
            .collect();
        files.sort_by_cached_key(|file| {
            (
                !file.source.is_listfile(),
                file.source.path.components().count(),
            )
        });
        let (mut by_path, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, file) in files.iter().enumerate() {
            by_path.insert(file.source.path.as_path(), index);
            by_name
                .entry(file.source.file_name())
                .or_default()
                .push(index);
        }
        for namesakes in by_name.values_mut() {
            namesakes.sort_by_key(|&index| &files[index].source.path);
        }
        Self {
            files,
            by_path,
            by_name,
        }
    }

    /// The file at a path below `folder`.
    pub(super) fn below(&self, folder: &Path, relative: &str) -> Option<usize> {
        self.by_path.get(join(folder, relative).as_path()).copied()
    }

    /// The file of that name that shares most of its path with `near`.
    pub(super) fn module(&self, name: &str, near: &Path) -> Option<usize> {
        let shared = |&index: &usize| {
            let parts = self.files[index]
                .source
                .path
                .components()
                .zip(near.components());
            parts.take_while(|(a, b)| a == b).count()
        };
        let namesakes = self.by_name.get(name)?;
        let next =
            namesakes.partition_point(|&index| self.files[index].source.path.as_path() < near);
        namesakes[next.saturating_sub(1)..]
            .iter()
            .copied()
            .take(2)
            .max_by_key(shared)
    }
}

impl Script<'_> {
    pub fn is_project(&self) -> bool {
        let declares = |calls: &Vec<Call>| calls.iter().any(|call| call.name == "project");
        self.source.is_listfile() && self.calls.as_ref().is_ok_and(declares)
    }
}

fn join(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for part in Path::new(relative).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::Normal(name) => path.push(name),
            _ => {}
        }
    }
    path
}
