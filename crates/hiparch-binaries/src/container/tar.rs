//! Tar archives. The `tar` crate decodes headers; its own iteration would copy every byte of
//! a member and load names of any length.

use tar::{EntryType, Header, PaxExtensions};

use super::{Member, Members, align, load, load_name, number};
use crate::format::{Flaw, Parse};
use crate::input::Input;
use crate::limits;

const BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;

pub(super) fn has_magic(head: &[u8]) -> bool {
    matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}

/// Whether `head` starts with an intact header. The oldest format has no other mark.
pub(super) fn is_checksummed(head: &[u8]) -> bool {
    let Some(block) = head.get(..BLOCK) else {
        return false;
    };
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>();
    matches!(block[CHECKSUM.start], b'0'..=b'7' | b' ')
        && (Header::from_byte_slice(block).cksum())
            .is_ok_and(|stored| stored == sum(block) - sum(&block[CHECKSUM]) + sum(&[b' '; 8]))
}

pub(super) struct Reader;

impl Members for Reader {
    fn next(&mut self, input: &mut Input) -> Parse<Option<Member>> {
        let (mut long_name, mut long_size, mut is_sparse) = (None, None, false);
        loop {
            let Some(header) = next_header(input)? else {
                return Ok(None);
            };
            let size = header.entry_size()?;
            match header.entry_type() {
                EntryType::GNULongName => long_name = Some(load_name(input, size)?),
                EntryType::XHeader => {
                    let bytes = load(input, size, limits::TABLE as u64, "a pax header")?;
                    for extension in PaxExtensions::new(&bytes).flatten() {
                        let value = extension.value_bytes();
                        match extension.key_bytes() {
                            b"path" | b"GNU.sparse.name" => {
                                let name = &value[..value.len().min(limits::NAME as usize)];
                                long_name = Some(String::from_utf8_lossy(name).into_owned());
                            }
                            b"size" => long_size = number(value, 10),
                            key => is_sparse |= key.starts_with(b"GNU.sparse."),
                        }
                    }
                }
                EntryType::GNULongLink | EntryType::XGlobalHeader => drop(input.advance(size)),
                kind => {
                    let short_name = || String::from_utf8_lossy(&header.path_bytes()).into_owned();
                    let name = long_name.take().unwrap_or_else(short_name);
                    let size = long_size.take().unwrap_or(size);
                    if is_sparse || kind.is_gnu_sparse() {
                        return Err(Flaw::Damaged(format!(
                            "`{name}` is stored as a sparse file, which is not read; unpack the archive first"
                        )));
                    }
                    match kind {
                        EntryType::Link | EntryType::Symlink => {
                            return Ok(Some(Member { name, size: 0 }));
                        }
                        EntryType::Directory
                        | EntryType::Char
                        | EntryType::Block
                        | EntryType::Fifo => {}
                        // POSIX says to read a member of an unknown type as a regular file.
                        _ => return Ok(Some(Member { name, size })),
                    }
                }
            }
        }
    }
}

/// The next header. Zero blocks end an archive, unless another archive follows them.
fn next_header(input: &mut Input) -> Parse<Option<Header>> {
    align(input, BLOCK as u64);
    let mut has_ended = false;
    loop {
        match input.peek(BLOCK).get(..BLOCK) {
            Some(block) if block == [0; BLOCK] => has_ended = input.advance(BLOCK as u64),
            Some(block) if is_checksummed(block) => {
                let header = Header::from_byte_slice(block).clone();
                input.advance(BLOCK as u64);
                return Ok(Some(header));
            }
            _ if has_ended => return Ok(None),
            Some(_) => return Err(Flaw::Damaged("a tar header has a bad checksum".into())),
            None => return Err(Flaw::Short("the tar archive")),
        }
    }
}
