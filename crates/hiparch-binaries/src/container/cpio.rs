//! The "new ASCII" cpio format, which RPM packages hold.

use super::{Member, Members, align, load, load_name, number};
use crate::format::{Flaw, Parse};
use crate::input::Input;

const HEADER_SIZE: usize = 110;
const FILE_TYPE: u64 = 0o170_000;
const REGULAR: u64 = 0o100_000;
const SYMLINK: u64 = 0o120_000;

pub(super) fn is_header(head: &[u8]) -> bool {
    matches!(head, [b'0', b'7', b'0', b'7', b'0', b'1' | b'2', ..])
        && head
            .get(..HEADER_SIZE)
            .is_some_and(|header| header.iter().all(u8::is_ascii_hexdigit))
}

pub(super) struct Reader;

impl Members for Reader {
    fn next(&mut self, input: &mut Input) -> Parse<Option<Member>> {
        loop {
            align(input, 4);
            let header = load(input, HEADER_SIZE as u64, u64::MAX, "the cpio archive")?;
            let field = |index: usize| {
                (number(&header[6 + 8 * index..][..8], 16).filter(|_| is_header(&header)))
                    .ok_or_else(|| Flaw::Damaged("a cpio header is garbled".into()))
            };
            let (mode, size) = (field(1)?, field(6)?);
            let name = load_name(input, field(11)?)?;
            align(input, 4);
            if name == "TRAILER!!!" {
                return Ok(None);
            }
            if mode & FILE_TYPE == REGULAR {
                return Ok(Some(Member { name, size }));
            }
            input.advance(size);
            if mode & FILE_TYPE == SYMLINK {
                return Ok(Some(Member { name, size: 0 }));
            }
        }
    }
}
