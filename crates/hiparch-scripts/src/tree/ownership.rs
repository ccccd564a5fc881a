//! Which project a folder belongs to.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::word::has_any;

const VENDOR_FOLDERS: &[&str] = &[
    "thirdparty",
    "3rdparty",
    "vendor",
    "vendored",
    "extern",
    "external",
    "externals",
    "submodules",
    "subprojects",
];

/// What a folder inherits from those above it.
#[derive(Clone, Default)]
pub(super) struct Folder {
    pub vendored: bool,
    in_project: bool,
    submodules: Vec<PathBuf>,
}

impl Folder {
    pub fn at(path: &Path, top: &Path, known: &mut HashMap<PathBuf, Folder>) -> Folder {
        if let Some(folder) = known.get(path) {
            return folder.clone();
        }
        let mut folder = Folder::default();
        let builds = path.join("CMakeLists.txt").exists();
        if let Some(parent) = path.parent().filter(|_| path != top) {
            folder = Folder::at(parent, top, known);
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            folder.vendored |= VENDOR_FOLDERS.contains(&name.replace(['_', '-'], "").as_str())
                || name == "_deps"
                || folder.submodules.iter().any(|submodule| submodule == path)
                || folder.in_project && builds && is_copied_project(path, parent, &name);
            folder
                .submodules
                .retain(|submodule| submodule.starts_with(path));
        }
        if builds || path == top {
            let listed = fs::read_to_string(path.join(".gitmodules")).unwrap_or_default();
            let values = listed
                .lines()
                .filter_map(|line| line.trim().strip_prefix("path"));
            let paths = values.map(|value| path.join(value.trim_start_matches([' ', '='])));
            folder.submodules.extend(paths);
        }
        folder.in_project |= builds;
        known.insert(path.to_owned(), folder.clone());
        folder
    }
}

/// Whether a CMake folder inside a project has a history, licence or sync script of its own.
fn is_copied_project(path: &Path, parent: &Path, name: &str) -> bool {
    let has = |file: &&str| path.join(file).exists();
    // The members of a monorepo carry their own licences too.
    let is_member = parent.ends_with("projects") || parent.ends_with("shared");
    has(&".git")
        || parent.join(format!("scripts/sync-{name}.sh")).exists()
        || !is_member
            && ["LICENSE", "LICENSE.txt", "LICENSE.md", "COPYING"]
                .iter()
                .any(has)
}

/// The folder to read in order to understand `path`: the outermost CMake project that owns it.
pub(super) fn top_of(path: &Path) -> &Path {
    let builds = |folder: &&Path| folder.join("CMakeLists.txt").is_file();
    let top = match path.ancestors().find(|folder| folder.join(".git").exists()) {
        Some(repository) => path
            .ancestors()
            .take_while(|folder| folder.starts_with(repository))
            .filter(builds)
            .last(),
        None => path.ancestors().find(|folder| {
            let lists = fs::read(folder.join("CMakeLists.txt")).unwrap_or_default();
            has_any(&String::from_utf8_lossy(&lists), &["project(", "project ("])
        }),
    };
    match top {
        // Naming a vendored folder asks for it to be treated as a project of its own.
        Some(top) if !(path.is_dir() && Folder::at(path, top, &mut HashMap::new()).vendored) => top,
        _ => path,
    }
}
