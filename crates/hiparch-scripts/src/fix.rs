//! Edits to files: planned in full, shown as a diff, and written all or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use similar::{Algorithm, DiffTag};
use tempfile::TempPath;

use crate::source::{Source, same_length_text};
use crate::tree::Remark;

/// The replacement of some bytes of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub path: PathBuf,
    pub span: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(source: &Source, span: Range<usize>, text: &str) -> Self {
        Self {
            path: source.path.clone(),
            span,
            text: text.to_owned(),
        }
    }

    pub fn insert(source: &Source, at: usize, text: &str) -> Self {
        Self::replace(source, at..at, text)
    }
}

/// One file, before and after its edits.
#[derive(Debug)]
pub struct Change {
    /// The path as the diff gives it.
    pub name: String,
    path: PathBuf,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Change {
    /// Applies edits to the file's bytes. Of two that overlap, the first counts.
    pub(crate) fn new(
        source: &Source,
        name: String,
        mut edits: Vec<&Edit>,
    ) -> Result<Self, Remark> {
        let before = fs::read(&source.path).map_err(|error| Remark::new(&name, error))?;
        if same_length_text(&before) != source.text {
            return Err(Remark::new(
                &name,
                "the file changed while it was being checked",
            ));
        }
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        let (mut after, mut done) = (Vec::with_capacity(before.len()), 0);
        for edit in edits {
            if let Some(untouched) = before.get(done..edit.span.start) {
                after.extend(untouched);
                after.extend(edit.text.as_bytes());
                done = edit.span.end;
            }
        }
        after.extend(&before[done..]);
        Ok(Self {
            name,
            path: source.path.clone(),
            before,
            after,
        })
    }

    /// The unified diff, in the file's own encoding and line ends.
    pub fn diff(&self) -> Vec<u8> {
        let (old, new) = (lines(&self.before), lines(&self.after));
        let mut diff = format!("--- {}\n+++ {}\n", self.label("a"), self.label("b")).into_bytes();
        let operations = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
        for hunk in similar::group_diff_ops(operations, 3) {
            diff.extend(format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&hunk)).bytes());
            for (tag, old_lines, new_lines) in hunk.iter().map(|operation| operation.as_tag_tuple())
            {
                if tag == DiffTag::Equal {
                    push_lines(&mut diff, b' ', &old[old_lines]);
                } else {
                    push_lines(&mut diff, b'-', &old[old_lines]);
                    push_lines(&mut diff, b'+', &new[new_lines]);
                }
            }
        }
        diff
    }

    /// The name in a diff's header, quoted or ended with a tab as git does it.
    fn label(&self, side: &str) -> String {
        let name = format!("{side}/{}", self.name);
        let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
        if name.contains(is_special) {
            let escape = |c| {
                if is_special(c) {
                    format!("\\{:03o}", c as u8)
                } else {
                    c.into()
                }
            };
            format!("\"{}\"", name.chars().map(escape).collect::<String>())
        } else if name.contains(' ') {
            name + "\t"
        } else {
            name
        }
    }
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn push_lines(diff: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        diff.push(sign);
        diff.extend(*line);
        if !line.ends_with(b"\n") {
            diff.extend(b"\n\\ No newline at end of file\n");
        }
    }
}

/// Replaces each file atomically. If one cannot be written, none is changed.
pub fn write(changes: &[Change]) -> Result<(), Remark> {
    let fault =
        |change: &Change, error| Remark::new(&change.name, format!("cannot write: {error}"));
    let staged = changes
        .iter()
        .map(|change| stage(&change.path, &change.after).map_err(|error| fault(change, error)))
        .collect::<Result<Vec<_>, _>>()?;
    for (index, (change, file)) in changes.iter().zip(staged).enumerate() {
        if let Err(refusal) = file.persist(&change.path) {
            for done in &changes[..index] {
                let restored = stage(&done.path, &done.before)
                    .and_then(|file| file.persist(&done.path).map_err(|refusal| refusal.error));
                restored
                    .map_err(|error| Remark::new(&done.name, format!("cannot undo: {error}")))?;
            }
            return Err(fault(change, refusal.error));
        }
    }
    Ok(())
}

/// Writes `bytes` to a new file beside `path`, with the same permissions and owner.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    // Renaming needs no right to the file itself, so ask for that right here.
    let metadata = OpenOptions::new().write(true).open(path)?.metadata()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away; anyone else keeps the group if they are in it.
        let _ = fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(file.as_file(), None, Some(metadata.gid())));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}
