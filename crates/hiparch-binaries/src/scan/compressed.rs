//! Reads a compressed bundle as far as the scan's depth asks.

use std::io::{self, BufRead, Read};

use md5::{Digest, Md5};

use super::Depth;
use super::bundles::{device_entries, new_bundle, pass_to};
use super::payloads::Payloads;
use super::place::Place;
use crate::codec::Codec;
use crate::format::bundle::Table;
use crate::format::compressed::Header;
use crate::format::{Flaw, Parse, ahead};
use crate::input::Input;
use crate::inventory::{Bundle, Format};
use crate::limits;

/// Up to this size the MD5 of a compressed bundle costs too little to leave unchecked.
const CHEAP_TO_HASH: u64 = 8 << 20;

/// Enough for the table of a bundle with dozens of targets.
const TABLE_SIZE: u64 = 4 << 10;

pub(super) fn read(place: &Place, input: &mut Input, payloads: &mut Payloads) -> Parse<Bundle> {
    let offset = input.position();
    let header = ahead(input, Header::parse)?;
    let end = header.total_size.map(|size| offset.saturating_add(size));
    input.advance(header.size as u64);
    let stream_size = end.map_or(u64::MAX, |end| end - input.position());
    let outcome = decode(place, input.take(stream_size), &header, offset, payloads);
    pass_to(input, end.unwrap_or(0), "the compressed bundle")?;
    outcome
}

fn decode(
    place: &Place,
    stream: impl BufRead,
    header: &Header,
    offset: u64,
    payloads: &mut Payloads,
) -> Parse<Bundle> {
    let damaged = |what: &str| Flaw::Damaged(format!("the compressed bundle {what}"));
    let (depth, size) = (place.scanner.depth, header.plain_size);
    if !place.budget.covers(size) {
        return Err(damaged(&format!(
            "claims {size} bytes: {}",
            limits::TOO_LARGE
        )));
    }
    // Nothing but its stream tells where a version 1 bundle ends.
    let is_whole = depth > Depth::Tables || header.total_size.is_none();
    let is_hashed =
        header.hash != [0; 8] && (depth == Depth::Checksums || is_whole && size <= CHEAP_TO_HASH);
    let decoder = Codec::from(header.method).decoder(stream)?.single();
    let mut hasher = is_hashed.then(Md5::new);
    let decoder = Hashing {
        inner: decoder.expecting(if is_whole { size } else { TABLE_SIZE }),
        hasher: hasher.as_mut(),
    };
    let mut plain = place.expanded(decoder, Some(size));
    let mut read = || {
        let table = ahead(&mut plain, Table::parse).map_err(|flaw| match flaw {
            Flaw::Stray => damaged("holds no bundle"),
            flaw => Flaw::Damaged(flaw.to_string()),
        })?;
        if table.size() > size {
            return Err(damaged("has an entry that runs past the end of its data"));
        }
        let format = Format::Compressed {
            version: header.version,
            method: header.method,
        };
        let mut bundle = new_bundle(format, offset, device_entries(table.records)?);
        if is_whole {
            payloads.read_all(&mut plain, 0, &mut bundle);
            if !plain.advance_to(size) || plain.advance(1) {
                return Err(damaged(&format!(
                    "does not hold the {size} bytes that it claims"
                )));
            }
        }
        Ok(bundle)
    };
    let outcome = read();
    if let Some(error) = plain.take_error() {
        return Err(damaged(&format!("is damaged: {error}")));
    }
    drop(plain);
    let bundle = outcome?;
    if hasher.is_some_and(|hasher| hasher.finalize()[..8] != header.hash) {
        place.problem(offset, damaged("does not match its MD5"));
    }
    Ok(bundle)
}

/// Hashes the bytes that are taken from a stream.
struct Hashing<'a, R> {
    inner: R,
    hasher: Option<&'a mut Md5>,
}

impl<R: BufRead> BufRead for Hashing<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.inner.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        if let Some(hasher) = self.hasher.as_mut().filter(|_| count > 0)
            && let Ok(buffered) = self.inner.fill_buf()
        {
            hasher.update(&buffered[..count]);
        }
        self.inner.consume(count);
    }
}

read_through_buffer!(impl<R> Read for Hashing<'_, R>);
