//! Tar archives.

use std::collections::HashMap;
use std::io;

use tar::{EntryType, Header};

use super::CONDA;
use crate::container::Names;
use crate::extent::Extent;
use crate::prune::draft::{Draft, Edits};
use crate::prune::report::{At, Error};
use crate::prune::rewrite::{Fate, Log, Rewriter, Rewritten};
use crate::verify::place::resolve;

const BLOCK: u64 = 512;

struct Member {
    name: String,
    header: Header,
    /// Where its first header starts, be that a long name or a pax header.
    start: u64,
    content: u64,
    size: u64,
    /// The member that it is a link to.
    target: Option<String>,
}

impl Member {
    fn end(&self) -> u64 {
        self.content + self.size.next_multiple_of(BLOCK)
    }
}

pub(in crate::prune) fn rewrite(
    rewriter: &Rewriter,
    path: &str,
    archive: &Extent,
) -> Result<Rewritten, Error> {
    let sealed = |kind| Error::Sealed {
        path: path.into(),
        kind,
    };
    let members = list(archive)
        .at(path)?
        .ok_or_else(|| sealed("a tarball with sparse files"))?;
    if members
        .iter()
        .any(|member| member.name == "info/paths.json")
    {
        return Err(sealed(CONDA));
    }
    let inside = |name: &str| format!("{path}!{name}");
    let link = |member: &Member| Some((inside(&member.name), inside(member.target.as_ref()?)));
    let linked = rewriter
        .plan
        .needed_by(&HashMap::from_iter(members.iter().filter_map(link)));

    let (mut edits, mut log) = (Edits::default(), Log::default());
    for member in &members {
        let (path, range) = (inside(&member.name), member.start..member.end());
        match rewriter.fate(&path, &linked, &mut log) {
            Fate::Stays => {}
            Fate::Goes => edits.replace(range, Draft::default()),
            Fate::Changes => {
                let rewritten =
                    rewriter.file(&path, &archive.slice(member.content, member.size))?;
                log.add(rewritten.log);
                if let Some(content) = rewritten.draft {
                    let mut whole = Draft::from(headers(archive, member, content.len()).at(&path)?);
                    whole.push(content);
                    whole.pad_to(whole.len().next_multiple_of(BLOCK));
                    edits.replace(range, whole);
                }
            }
        }
    }
    Ok(Rewritten::new(edits.apply(archive).at(path)?, log))
}

/// The files and links, unless one is sparse.
fn list(archive: &Extent) -> io::Result<Option<Vec<Member>>> {
    let mut reader = tar::Archive::new(archive.clone());
    reader.set_ignore_zeros(true);
    let (mut names, mut members, mut start) = (Names::default(), Vec::new(), 0);
    for entry in reader.entries_with_seek()? {
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
        if kind.is_gnu_sparse() || records.any(|it| it.key_bytes().starts_with(b"GNU.sparse.")) {
            return Ok(None);
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target =
            String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let mut member = Member {
            target: match kind {
                EntryType::Link => Some(resolve("", &target)),
                EntryType::Symlink => Some(resolve(&name, &target)),
                _ => None,
            },
            name,
            header: entry.header().clone(),
            start,
            content: entry.raw_file_position(),
            size: entry.size(),
        };
        start = member.end();
        use EntryType::{Block, Char, Directory, Fifo, XGlobalHeader};
        if !matches!(kind, Directory | Char | Block | Fifo | XGlobalHeader) {
            member.name = names.unique(&member.name);
            members.push(member);
        }
    }
    Ok(Some(members))
}

/// The member's headers, for a content of `size` bytes.
fn headers(archive: &Extent, member: &Member, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = archive.read_at(member.start, member.content - BLOCK - member.start)?;
    // A pax record states its own length, so the new size takes as many digits as the old.
    let record = format!(" size={}\n", member.size);
    if let Some(at) = memchr::memmem::find(&bytes, record.as_bytes()) {
        let new = format!(
            " size={size:0width$}\n",
            width = member.size.to_string().len()
        );
        bytes[at..at + record.len()].copy_from_slice(&new.as_bytes()[..record.len()]);
    }
    let mut header = member.header.clone();
    header.set_size(size);
    header.set_cksum();
    bytes.extend(header.as_bytes());
    Ok(bytes)
}
