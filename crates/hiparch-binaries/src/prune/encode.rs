//! Compression. The bytes depend on the input alone, not on the number of threads.

use std::io::{self, Read, Write};

use rayon::prelude::*;
use sirocco::deflate::{Level, Writer};

use super::draft::Draft;
use crate::codec::Codec;

/// Deflate works on pieces of this size side by side. Each starts with no history, which costs
/// a few tenths of a percent.
const PIECE: u64 = 1 << 20;
const PIECES_AT_ONCE: usize = 16;
/// Deflating is most of a wheel's time, and the usual 6 gains about one percent over this.
const DEFLATE_LEVEL: Level = Level::new(5);
const LAST_EMPTY_BLOCK: [u8; 2] = [0x03, 0x00];
/// No name, no time, and an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const XZ_PRESET: u32 = 6;
/// Each takes about 160 MB.
const XZ_THREADS: usize = 4;
const ZSTD_LEVEL: i32 = 9;

/// Writes `plain` as one stream of `codec`.
pub(super) fn stream(codec: Codec, plain: Draft, out: &mut impl Write) -> io::Result<()> {
    match codec {
        Codec::Deflate => deflate(plain, out).map(drop),
        Codec::Gzip => {
            let size = plain.len() as u32;
            out.write_all(&GZIP_HEADER)?;
            let crc = deflate(plain, out)?;
            out.write_all([crc, size].map(u32::to_le_bytes).as_flattened())
        }
        Codec::Zlib => {
            let mut encoder = Writer::new(sirocco::Format::Zlib, Level::DEFAULT, out);
            plain.write_to(&mut encoder)?;
            encoder.finish().map(drop)
        }
        Codec::Zstd => {
            let mut encoder = zstd(out, ZSTD_LEVEL, plain.len())?;
            encoder.include_checksum(true)?;
            plain.write_to(&mut encoder)?;
            encoder.finish().map(drop)
        }
        Codec::Xz => {
            let threads = rayon::current_num_threads().min(XZ_THREADS);
            let stream = liblzma::stream::MtStreamBuilder::new()
                .preset(XZ_PRESET)
                .threads(threads as u32)
                .check(liblzma::stream::Check::Crc64)
                .encoder()?;
            let mut encoder = liblzma::write::XzEncoder::new_stream(out, stream);
            plain.write_to(&mut encoder)?;
            encoder.finish().map(drop)
        }
        Codec::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::best());
            plain.write_to(&mut encoder)?;
            encoder.finish().map(drop)
        }
    }
}

/// A zstd encoder for exactly `size` bytes. Targets share most of their bytes, far apart, so it
/// looks far back, as clang's does.
pub(super) fn zstd<W: Write>(
    out: W,
    level: i32,
    size: u64,
) -> io::Result<zstd::Encoder<'static, W>> {
    let mut encoder = zstd::Encoder::new(out, level)?;
    encoder.long_distance_matching(true)?;
    encoder.set_pledged_src_size(Some(size))?;
    Ok(encoder)
}

/// Writes a raw deflate stream on all threads, and returns the CRC-32 of `plain`.
pub(super) fn deflate(mut plain: Draft, out: &mut impl Write) -> io::Result<u32> {
    let mut crc = crc32fast::Hasher::new();
    let mut left = plain.len();
    let mut buffer = vec![0; left.min(PIECE * PIECES_AT_ONCE as u64) as usize];
    while left > 0 {
        buffer.truncate(left.min(buffer.len() as u64) as usize);
        plain.read_exact(&mut buffer)?;
        left -= buffer.len() as u64;
        let pieces = buffer.par_chunks(PIECE as usize).with_max_len(1);
        for (packed, piece_crc) in pieces.map(deflate_piece).collect::<io::Result<Vec<_>>>()? {
            out.write_all(&packed)?;
            crc.combine(&piece_crc);
        }
    }
    out.write_all(&LAST_EMPTY_BLOCK)?;
    Ok(crc.finalize())
}

/// Blocks that end on a byte boundary and do not end the stream, so that more can follow.
fn deflate_piece(piece: &[u8]) -> io::Result<(Vec<u8>, crc32fast::Hasher)> {
    let mut writer = Writer::new(sirocco::Format::Deflate, DEFLATE_LEVEL, Vec::new());
    writer.write_all(piece)?;
    writer.flush()?;
    let mut crc = crc32fast::Hasher::new();
    crc.update(piece);
    Ok((std::mem::take(writer.get_mut()), crc))
}

/// A writer that shows all bytes to a hash as well.
pub(super) struct Hashing<D, W>(pub D, pub W);

impl<D: sha2::Digest, W: Write> Write for Hashing<D, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.1.write(bytes)?;
        self.0.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_codec_reads_back() {
        let long: Vec<u8> = (0..PIECE as u32 / 3)
            .flat_map(|n| (n / 7).to_le_bytes())
            .collect();
        let codecs = [
            Codec::Deflate,
            Codec::Gzip,
            Codec::Zlib,
            Codec::Zstd,
            Codec::Xz,
            Codec::Bzip2,
        ];
        for codec in codecs {
            let size = if codec == Codec::Gzip {
                long.len()
            } else {
                5000
            };
            for plain in [&long[..size], &[]] {
                let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
                stream(codec, plain.to_vec().into(), &mut packed).unwrap();
                let mut decoder = codec.decoder(&packed[..]).unwrap();
                decoder.read_to_end(&mut unpacked).unwrap();
                assert!(unpacked == plain, "{codec:?}");
            }
        }
    }
}
