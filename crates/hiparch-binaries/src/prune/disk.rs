//! The file system calls of pruning, and all that differs between platforms.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use super::draft::Draft;
use super::report::{At, Error};
use crate::extent::Extent;

pub(super) fn open(path: &Path) -> Result<Extent, Error> {
    fs::File::open(path).and_then(Extent::open).at(path)
}

/// Writes a new file with the owner, mode and time of `like`.
pub(super) fn write(path: &Path, content: Draft, like: &Metadata) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    content.write_to(&mut file)?;
    imitate(&file, like)
}

/// The same for an unchanged file, which the kernel can copy or share by itself.
pub(super) fn copy(from: &Path, to: &Path, like: &Metadata) -> io::Result<()> {
    let mut file = fs::File::create_new(to)?;
    io::copy(&mut fs::File::open(from)?, &mut file)?;
    imitate(&file, like)
}

fn imitate(file: &fs::File, like: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // Only root may give files away. Like `cp -p`, drop set-ID bits under another owner.
        let is_owned = fchown(file, Some(like.uid()), Some(like.gid())).is_ok();
        let mode = if is_owned {
            like.mode()
        } else {
            like.mode() & !0o6000
        };
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    file.set_modified(like.modified()?)
}

/// Makes a folder that nobody else can look into until it gets its real mode.
pub(super) fn create_private(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path)
}

pub(super) fn imitate_folder(path: &Path, like: &Metadata) -> io::Result<()> {
    match cfg!(unix) {
        true => imitate(&fs::File::open(path)?, like),
        false => Ok(()),
    }
}

/// Removes what it can of a folder, even where that holds read-only ones.
pub(super) fn remove_tree(root: &Path) {
    if fs::remove_dir_all(root).is_err() {
        #[cfg(unix)]
        for entry in walkdir::WalkDir::new(root).into_iter().flatten() {
            if entry.file_type().is_dir() {
                let _ = fs::set_permissions(
                    entry.path(),
                    std::os::unix::fs::PermissionsExt::from_mode(0o700),
                );
            }
        }
        let _ = fs::remove_dir_all(root);
    }
}

/// Waits until a file is on the disk, before it replaces the only other copy.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    fs::File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)?
        .sync_all()
}

/// What the names of a file with several hard links have in common.
#[cfg(unix)]
pub(super) fn shared_identity(metadata: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub(super) fn shared_identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}

#[cfg(unix)]
pub(super) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
pub(super) fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::other(
        "symbolic links are not copied on this platform",
    ))
}
