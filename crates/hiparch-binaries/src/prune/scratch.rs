//! Room for bytes that wait to be written, within a fixed amount of memory.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledData;

use super::error::{At, Error};
use crate::codec::Codec;
use crate::codec::encode::Effort;
use crate::extent::Extent;

/// What a whole run keeps in memory. The rest goes to one shared file.
const IN_MEMORY: usize = 48 << 20;

/// Larger output gets a file of its own. An archive of thousands of small members would
/// otherwise run out of file descriptors.
const OWN_FILE: usize = 4 << 20;

const BUFFER: usize = 64 << 10;

/// Unnamed temporary files in one directory.
pub(super) struct Scratch {
    directory: PathBuf,
    kept: AtomicUsize,
    overflow: Mutex<Option<Extent>>,
}

impl Scratch {
    pub fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            kept: AtomicUsize::new(0),
            overflow: Mutex::new(None),
        }
    }

    /// Keeps what `fill` writes, and passes on what it returns.
    pub fn keep<T>(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<(Extent, T)> {
        let spool = tempfile::spooled_tempfile_in(OWN_FILE, &self.directory);
        let mut out = BufWriter::with_capacity(BUFFER, spool);
        let value = fill(&mut out)?;
        let mut bytes = match out.into_inner()?.into_inner() {
            SpooledData::OnDisk(file) => return Ok((Extent::open(file)?, value)),
            SpooledData::InMemory(bytes) => bytes.into_inner(),
        };
        if self.kept.fetch_add(bytes.len(), Relaxed) < IN_MEMORY {
            bytes.shrink_to_fit();
            return Ok((bytes.into(), value));
        }
        let mut overflow = self.overflow.lock().unwrap_or_else(PoisonError::into_inner);
        let overflow = match &mut *overflow {
            Some(file) => file,
            None => overflow.insert(Extent::open(self.file()?)?),
        };
        Ok((overflow.append(&bytes)?, value))
    }

    /// Keeps the stream of `codec` that `compress` writes. One that loses little code could outgrow
    /// the `before` bytes that it replaces, and is then compressed again.
    pub fn keep_smaller<T>(
        &self,
        codec: Codec,
        before: u64,
        compress: impl Fn(Effort, &mut dyn Write) -> io::Result<T>,
    ) -> Result<(Extent, T), Error> {
        let keep = |effort| self.at_directory(self.keep(|out| compress(effort, out)));
        let quick = keep(Effort::Quick)?;
        if quick.0.len() < before || matches!(codec, Codec::Zlib | Codec::Bzip2) {
            return Ok(quick);
        }
        drop(quick);
        keep(Effort::Thorough)
    }

    /// Copies a stream to a file, for random access. The sorted `holes` will never be read, and
    /// are not written: most of a library is code that is dropped.
    pub fn spool(&self, mut plain: impl BufRead, holes: &[Range<u64>]) -> io::Result<Extent> {
        let mut out = BufWriter::with_capacity(BUFFER, self.file()?);
        let len = copy_around(&mut plain, &mut out, holes)?;
        let file = out.into_inner()?;
        file.set_len(len)?;
        Extent::open(file)
    }

    /// Names the directory in a failure to write there, which is most often a full disk.
    pub fn at_directory<T>(&self, outcome: io::Result<T>) -> Result<T, Error> {
        outcome.at(&self.directory)
    }

    fn file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.directory).map_err(|error| {
            let directory = self.directory.display();
            let text = format!("cannot make a temporary file in {directory}: {error}");
            io::Error::new(error.kind(), text)
        })
    }
}

/// Copies `plain`, seeks over `holes`, and returns the length.
fn copy_around(
    plain: &mut impl BufRead,
    out: &mut BufWriter<File>,
    mut holes: &[Range<u64>],
) -> io::Result<u64> {
    let (mut position, mut written) = (0, 0);
    loop {
        let chunk = plain.fill_buf()?;
        holes = &holes[holes.partition_point(|hole| hole.end <= position)..];
        let (is_hole, until) = match holes.first() {
            Some(hole) if hole.start <= position => (true, hole.end),
            next => (false, next.map_or(u64::MAX, |hole| hole.start)),
        };
        let count = (until - position).min(chunk.len() as u64) as usize;
        if count == 0 {
            return Ok(position);
        } else if !is_hole {
            if written < position {
                out.seek(io::SeekFrom::Start(position))?;
            }
            out.write_all(&chunk[..count])?;
            written = position + count as u64;
        }
        position += count as u64;
        plain.consume(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_past_the_memory_reads_back() {
        let scratch = Scratch::new(std::env::temp_dir());
        scratch.kept.store(IN_MEMORY, Relaxed);
        let contents = [b"first".to_vec(), vec![7; OWN_FILE + 1], b"third".to_vec()];
        let keep = |bytes: &Vec<u8>| scratch.keep(|out| out.write_all(bytes)).unwrap().0;
        for (kept, bytes) in contents.each_ref().map(keep).iter().zip(&contents) {
            assert!(kept.read_at(0, kept.len()).unwrap() == *bytes);
        }
    }
}
