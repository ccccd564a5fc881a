//! The tables that a dynamic loader reads in ELF and PE files.
//!
//! They are found through the segments, as the loader finds them: a file need have no section
//! table, and in a stream that table would come last.

use std::borrow::Cow;
use std::collections::HashMap;

use object::{elf, pe};

use super::host::Outline;
use super::segment::Segment;
use super::{Fields, ReadError, ReadResult};
use crate::inventory::Host;
use crate::limits;
use crate::tree::{Interest, Linkage};

const DYNAMIC_SIZE: usize = 16;
const SYMBOL_SIZE: usize = 24;
const RELOCATION_SIZE: usize = 24;
/// Linkers put a few symbols into each bucket of a hash table.
const LONGEST_CHAIN: u64 = 1024;
const PART: &str = "a table of the dynamic loader";

/// Random access to a file, or to the parts of a stream that were kept.
pub(crate) trait Source {
    /// Up to `len` bytes at `offset`. Fewer if the file or the kept part ends first.
    fn read(&self, offset: u64, len: u64) -> ReadResult<Cow<'_, [u8]>>;
}

/// A linked host file, read by address.
pub(crate) struct Loaded<'a> {
    pub outline: &'a Outline,
    pub source: &'a dyn Source,
}

impl Loaded<'_> {
    /// Up to `len` bytes at `address`, and none if the file has nothing there.
    fn read(&self, address: u64, len: u64) -> ReadResult<Cow<'_, [u8]>> {
        match self.outline.offset_of(address) {
            Some(offset) => self.source.read(offset, len.min(limits::LOADER_TABLES)),
            None => Ok(Cow::default()),
        }
    }

    fn text(&self, address: u64) -> ReadResult<String> {
        let mut len = 256;
        loop {
            let bytes = self.read(address, len)?;
            match memchr::memchr(0, &bytes) {
                Some(end) => return Ok(String::from_utf8_lossy(&bytes[..end]).into()),
                // Spack and Nix write run paths of many kilobytes.
                None if bytes.len() as u64 == len && len < limits::RUN_PATH => len *= 16,
                None => return Err(ReadError::Truncated(PART)),
            }
        }
    }

    /// The tags and values of the dynamic section.
    fn dynamic(&self) -> ReadResult<Vec<(i64, u64)>> {
        let Some(Segment { offset, size, .. }) = self.outline.dynamic else {
            return Ok(Vec::new());
        };
        let most = limits::ENTRIES * DYNAMIC_SIZE as u64;
        let bytes = self.source.read(offset, size.min(most))?;
        let row = |row| {
            let row = Fields::new(row, PART);
            Some((row.u64(0).ok()? as i64, row.u64(8).ok()?)).filter(|(tag, _)| *tag != 0)
        };
        Ok(bytes.chunks(DYNAMIC_SIZE).map_while(row).collect())
    }

    /// What the file needs and where it looks for it, unless it is linked statically.
    pub fn linkage(&self, interest: &dyn Interest) -> ReadResult<Option<Linkage>> {
        let mut linkage = Linkage::default();
        if self.outline.host == Host::Pe {
            linkage.needed = self.imported_libraries()?;
            return Ok(Some(linkage));
        }
        let rows = self.dynamic()?;
        let Some(strings) = value(&rows, elf::DT_STRTAB) else {
            return Ok(None);
        };
        let directories = |text: String| text.split(':').map(String::from).collect();
        for &(tag, offset) in &rows {
            let text = || self.text(strings.saturating_add(offset));
            match elf::DynamicTag(tag) {
                elf::DT_NEEDED => linkage.needed.push(text()?),
                elf::DT_SONAME => linkage.soname = Some(text()?),
                elf::DT_RPATH => linkage.rpath = directories(text()?),
                elf::DT_RUNPATH => linkage.runpath = directories(text()?),
                _ => {}
            }
        }
        linkage.imports = self.imported_symbols(&rows, strings, interest)?;
        Ok(Some(linkage))
    }

    fn imported_symbols(
        &self,
        rows: &[(i64, u64)],
        strings: u64,
        interest: &dyn Interest,
    ) -> ReadResult<Vec<String>> {
        // The second word of a GNU hash table counts the symbols that it leaves out, which
        // include all undefined ones. That of the older table counts all symbols.
        let hashes = value(rows, elf::DT_GNU_HASH).or(value(rows, elf::DT_HASH));
        let (Some(hashes), Some(symbols)) = (hashes, value(rows, elf::DT_SYMTAB)) else {
            return Ok(Vec::new());
        };
        let count = Fields::new(&self.read(hashes, 8)?, PART).u32(4)?;
        let symbols = self.read(symbols, u64::from(count) * SYMBOL_SIZE as u64)?;
        let mut offsets = Vec::new();
        for symbol in symbols.chunks_exact(SYMBOL_SIZE).skip(1) {
            let symbol = Fields::new(symbol, PART);
            offsets.extend((symbol.u16(6)? == 0).then_some(u64::from(symbol.u32(0)?)));
        }
        offsets.sort_unstable();
        let mut names = Vec::new();
        // Neighbouring names are read at once.
        for near in offsets.chunk_by(|a, b| b - a < limits::NAME) {
            let (first, last) = (near[0], near[near.len() - 1]);
            let bytes = self.read(strings.saturating_add(first), last - first + limits::NAME)?;
            let name = |at: &u64| Fields::new(&bytes, PART).terminated(at - first).ok();
            let texts = near.iter().filter_map(|at| str::from_utf8(name(at)?).ok());
            names.extend(texts.filter(|name| interest.symbol(name)).map(String::from));
        }
        names.sort();
        Ok(names)
    }

    /// The hashes of the exported symbols, which a GNU hash table lists after its buckets. The
    /// lowest bit of each marks the end of a bucket's chain, and the true one follows from the bucket.
    pub fn exports(&self) -> ReadResult<Vec<u32>> {
        let Some(table) = value(&self.dynamic()?, elf::DT_GNU_HASH) else {
            return Ok(Vec::new());
        };
        let words = |start: u64, count: u64| -> ReadResult<Vec<u32>> {
            let bytes = self.read(table.saturating_add(4 * start), 4 * count)?;
            let words = bytes.as_chunks().0.iter();
            Ok(words.copied().map(u32::from_le_bytes).collect())
        };
        let [buckets, first, filters] = words(0, 3)?[..] else {
            return Ok(Vec::new());
        };
        let start = 4 + 2 * u64::from(filters);
        let chains = words(start, buckets.into())?;
        let last = chains.iter().max().map_or(0, |it| it.saturating_sub(first));
        let listed = words(start + u64::from(buckets), u64::from(last) + LONGEST_CHAIN)?;
        let mut hashes = Vec::new();
        for (bucket, chain) in (0..).zip(chains).filter(|(_, it)| *it >= first.max(1)) {
            for word in listed.iter().skip((chain - first) as usize) {
                let even = word & !1;
                hashes.push(even | u32::from(even % buckets != bucket));
                // Sound chains do not overlap.
                if word & 1 == 1 || hashes.len() >= listed.len() {
                    break;
                }
            }
        }
        Ok(hashes)
    }

    /// See "The .idata Section" and "Delay-Load Import Tables" in Microsoft's PE format.
    fn imported_libraries(&self) -> ReadResult<Vec<String>> {
        let tables = [
            (size_of::<pe::ImageImportDescriptor>(), 12),
            (size_of::<pe::ImageDelayloadDescriptor>(), 4),
        ];
        let mut names = Vec::new();
        for (address, (row_size, name_field)) in self.outline.imports.into_iter().zip(tables) {
            let Some(address) = address else { continue };
            let table = self.read(address, limits::ENTRIES * row_size as u64)?;
            for row in table.chunks_exact(row_size) {
                match Fields::new(row, PART).u32(name_field)? {
                    0 => break,
                    name => names.push(self.text(self.outline.base.saturating_add(name.into()))?),
                }
            }
        }
        Ok(names)
    }

    /// Sets each of the `pointers`, which are keyed by their own addresses, that a relocation
    /// without a symbol fills in. lld leaves those zero in the file.
    pub fn relocate(&self, pointers: &mut HashMap<u64, u64>) -> ReadResult<()> {
        let rows = self.dynamic()?;
        let (Some(address), Some(size)) =
            (value(&rows, elf::DT_RELA), value(&rows, elf::DT_RELASZ))
        else {
            return Ok(());
        };
        let range = pointers.keys().min().copied()..=pointers.keys().max().copied();
        for row in self.read(address, size)?.chunks_exact(RELOCATION_SIZE) {
            let row = Fields::new(row, PART);
            let address = row.u64(0)?;
            if range.contains(&Some(address))
                && row.u32(12)? == 0
                && let Some(pointer) = pointers.get_mut(&address)
            {
                *pointer = row.u64(16)?;
            }
        }
        Ok(())
    }
}

fn value(rows: &[(i64, u64)], wanted: elf::DynamicTag) -> Option<u64> {
    (rows.iter()).find_map(|&(tag, value)| (tag == wanted.0).then_some(value))
}
