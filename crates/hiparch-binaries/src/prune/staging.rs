//! Where the result goes. It gets its final name by a rename, after it has been checked.

use std::fs;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use super::report::{At, Error};
use super::{Destination, disk, folder};

/// A hidden folder beside the final place, which is removed unless the process is killed.
pub(super) struct Staging {
    folder: TempDir,
    /// Where the result is built.
    pub draft: PathBuf,
    /// Where it ends up.
    pub target: PathBuf,
    may_replace: bool,
}

pub(super) struct Target {
    /// As the user spelled it.
    pub shown: PathBuf,
    /// With links resolved, so that a link to the file stays one.
    pub real: PathBuf,
}

/// The output's path, checked before any work is done. A dry run has none.
pub(super) fn target(input: &Path, destination: &Destination) -> Result<Option<Target>, Error> {
    let real_input = input.canonicalize().at(input)?;
    let (mut path, overwrite) = match destination {
        Destination::Nowhere => return Ok(None),
        Destination::InPlace => {
            return Ok(Some(Target {
                shown: input.into(),
                real: real_input,
            }));
        }
        Destination::Path { path, overwrite } => (path.clone(), *overwrite),
    };
    let names_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    if real_input.is_file() && names_folder {
        path.push(input.file_name().unwrap_or_default());
    }
    // Folders that do not exist yet cannot be links, so the nearest one that does decides.
    let absolute = std::path::absolute(&path).at(&path)?;
    let real = |above: &Path| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(absolute.strip_prefix(above).ok()?),
        )
    };
    let real: PathBuf = absolute
        .ancestors()
        .find_map(real)
        .unwrap_or_default()
        .components()
        .collect();
    if real.components().any(|part| part == Component::ParentDir) {
        return Err("it leads through a folder that does not exist").at(path);
    }
    if real.starts_with(&real_input) || real_input.starts_with(&real) {
        return Err(Error::Overlaps(path));
    }
    let is_empty_folder =
        real_input.is_dir() && fs::read_dir(&real).is_ok_and(|mut it| it.next().is_none());
    match real.symlink_metadata() {
        Ok(_) if !overwrite && !is_empty_folder => Err(Error::Exists(path)),
        Ok(found) if !found.is_file() && !found.is_dir() => {
            Err("only a file or a folder is replaced").at(path)
        }
        _ => Ok(Some(Target { shown: path, real })),
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        disk::remove_tree(self.folder.path());
    }
}

impl Staging {
    pub fn new(target: PathBuf, destination: &Destination) -> Result<Self, Error> {
        // A folder that is pruned in place may be a mount, or have a parent that is not ours.
        let beside = match target.parent() {
            Some(parent) if !(*destination == Destination::InPlace && target.is_dir()) => parent,
            _ => &target,
        };
        fs::create_dir_all(beside).at(beside)?;
        let folder = tempfile::Builder::new()
            .prefix(".hiparch-prune-")
            .tempdir_in(beside)
            .at(beside)?;
        let private = folder.path().join("private");
        disk::create_private(&private).at(beside)?;
        Ok(Self {
            draft: private.join("new"),
            folder,
            may_replace: !matches!(
                destination,
                Destination::Path {
                    overwrite: false,
                    ..
                }
            ),
            target,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }

    /// Gives a file, or a whole new folder, its final name.
    pub fn commit(self) -> Result<(), Error> {
        let (draft, target) = (&self.draft, &self.target);
        let is_taken = self.may_replace && target.exists();
        if draft.is_file() && !self.may_replace {
            // Unlike a rename, this fails if something has taken the name meanwhile.
            let draft = tempfile::TempPath::try_from_path(draft).at(draft)?;
            return draft
                .persist_noclobber(target)
                .map_err(|it| it.error)
                .at(target);
        }
        if draft.is_file() && is_taken {
            disk::sync(draft).at(target)?;
        }
        if !(is_taken && (draft.is_dir() || target.is_dir())) {
            return fs::rename(draft, target).at(target);
        }
        let old = self.folder.path().join("old");
        fs::rename(target, &old).at(target)?;
        let renamed = fs::rename(draft, target);
        renamed
            .or_else(|error| fs::rename(&old, target).and(Err(error)))
            .at(target)
    }

    /// Moves the changed files of a folder over the input's, one by one. Each is whole and runs
    /// on the kept GPUs both before and after, so an interruption loses nothing.
    pub fn commit_into_input(self, outcome: &folder::Outcome) -> Result<(), Error> {
        for file in &outcome.changed {
            disk::sync(&self.draft.join(file)).at(file)?;
        }
        for file in &outcome.changed {
            let target = self.target.join(file);
            fs::rename(self.draft.join(file), &target).at(&target)?;
        }
        for file in outcome.removed.iter().map(|file| self.target.join(file)) {
            fs::remove_file(&file).at(&file)?;
        }
        folder::remove_emptied(&self.target, &outcome.removed);
        Ok(())
    }
}
