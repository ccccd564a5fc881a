//! The headers of an RPM package. A compressed cpio archive follows them.
//!
//! See <https://rpm-software-management.github.io/rpm/manual/format_v4.html>.

use super::{align, load};
use crate::format::{Flaw, Parse};
use crate::input::Input;

const LEAD_SIZE: u64 = 96;
const HEADER_MAGIC: &[u8] = b"\x8e\xad\xe8\x01";

/// Passes the lead, the signature and the header.
pub(crate) fn pass_headers(input: &mut Input) -> Parse<()> {
    const PART: &str = "the RPM header";
    input.advance(LEAD_SIZE);
    for _ in ["signature", "header"] {
        align(input, 8);
        let intro = load(input, 16, u64::MAX, PART)?;
        let [magic, _, tags, data] = intro.as_chunks::<4>().0 else {
            return Err(Flaw::Short(PART));
        };
        if magic != HEADER_MAGIC {
            return Err(Flaw::Damaged(format!("{PART} is garbled")));
        }
        let [tags, data] = [tags, data].map(|field| u64::from(u32::from_be_bytes(*field)));
        if !input.advance(16 * tags + data) {
            return Err(Flaw::Short(PART));
        }
    }
    Ok(())
}
