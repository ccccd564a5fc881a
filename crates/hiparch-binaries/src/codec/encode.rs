//! Compression. The bytes depend on the input alone, not on the number of threads.

use std::io::{self, BufReader, Read, Write};

use liblzma::stream::{Check, Filters, LzmaOptions, MtStreamBuilder, Stream};
use rayon::prelude::*;
use sirocco::deflate::{Level, Writer};

use super::Codec;
use crate::memory::{self, Reservation};

/// Deflate works on pieces of this size side by side. Each starts with no history, which costs
/// a few tenths of a percent.
const PIECE: u64 = 1 << 20;
const PIECES_AT_ONCE: usize = 16;
/// Deflating is most of a wheel's time, and the usual 6 gains about one percent over this.
const DEFLATE_LEVEL: Level = Level::new(5);
/// zlib's bound leaves out the empty block that ends a piece.
const LONGEST_FLUSH: usize = 6;
const LAST_EMPTY_BLOCK: [u8; 2] = [0x03, 0x00];
/// No name, no time, and an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const XZ_PRESET: u32 = 6;
const XZ_THREAD_MEMORY: u64 = 170 << 20;
/// Level 9, extreme.
const XZ_THOROUGH_PRESET: u32 = 9 | 1 << 31;
/// The encoder takes this many times the size of its dictionary.
const XZ_MEMORY_FACTOR: u64 = 11;
const ZSTD_LEVEL: i32 = 9;
const ZSTD_THOROUGH_LEVEL: i32 = 19;
/// The largest window that `zstd -d` takes without a flag.
const ZSTD_WINDOW_LOG: u32 = 27;
const COPY_BUFFER: usize = 256 << 10;

/// How hard to compress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Of deflate, about 3% more bytes of machine code than zlib writes by default.
    Quick,
    /// Of deflate, about 1% fewer, in four times the time. zstd and xz get their highest usual level.
    Thorough,
}

/// Writes the `size` bytes of `plain` as one stream of `codec`.
pub(crate) fn stream(
    codec: Codec,
    effort: Effort,
    plain: impl Read,
    size: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut plain = BufReader::with_capacity(COPY_BUFFER, plain);
    let mut copy = |encoder: &mut dyn Write| io::copy(&mut plain, encoder).map(drop);
    match codec {
        Codec::Deflate => deflate(effort, plain, size, out).map(drop),
        Codec::Gzip => {
            out.write_all(&GZIP_HEADER)?;
            let crc = deflate(effort, plain, size, out)?;
            out.write_all([crc, size as u32].map(u32::to_le_bytes).as_flattened())
        }
        Codec::Zlib => zlib(out, copy),
        Codec::Zstd => {
            let options = Zstd {
                level: match effort {
                    Effort::Quick => ZSTD_LEVEL,
                    Effort::Thorough => ZSTD_THOROUGH_LEVEL,
                },
                window_log: ZSTD_WINDOW_LOG,
                has_checksum: true,
            };
            options.encode(size, out, copy)
        }
        Codec::Xz => {
            let (stream, _memory) = xz(effort, size)?;
            let mut encoder = liblzma::write::XzEncoder::new_stream(out, stream);
            copy(&mut encoder)?;
            encoder.finish().map(drop)
        }
        Codec::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::best());
            copy(&mut encoder)?;
            encoder.finish().map(drop)
        }
    }
}

/// An xz encoder for `size` bytes, and the memory that it takes.
fn xz(effort: Effort, size: u64) -> io::Result<(Stream, Reservation)> {
    if effort == Effort::Thorough {
        let dictionary = size.min(memory::budget() / XZ_MEMORY_FACTOR).max(1 << 20);
        let memory = memory::reserve(XZ_MEMORY_FACTOR * dictionary);
        let mut options = LzmaOptions::new_preset(XZ_THOROUGH_PRESET)?;
        options.dict_size(dictionary as u32);
        let stream = Stream::new_stream_encoder(Filters::new().lzma2(&options), Check::Crc64)?;
        return Ok((stream, memory));
    }
    let affordable = (memory::budget() / XZ_THREAD_MEMORY) as usize;
    let threads = hiparch_files::spare_threads(affordable.max(1));
    let memory = memory::reserve(threads.max(1) as u64 * XZ_THREAD_MEMORY);
    // Even with one thread, the encoder that writes blocks starts one of its own.
    let stream = match threads {
        0 => Stream::new_easy_encoder(XZ_PRESET, Check::Crc64)?,
        _ => MtStreamBuilder::new()
            .preset(XZ_PRESET)
            .threads(threads as u32)
            .check(Check::Crc64)
            .encoder()?,
    };
    Ok((stream, memory))
}

/// Compresses what `fill` writes with zlib, and passes on what it returns.
pub(crate) fn zlib<T>(
    out: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let mut encoder = Writer::new(sirocco::Format::Zlib, Level::DEFAULT, out);
    let value = fill(&mut encoder)?;
    encoder.finish().map(|_| value)
}

/// The settings of a zstd encoder.
#[derive(Clone, Copy)]
pub(crate) struct Zstd {
    pub level: i32,
    /// How far it looks back. Targets share most of their bytes, far apart.
    pub window_log: u32,
    pub has_checksum: bool,
}

impl Zstd {
    /// Compresses the `size` bytes that `fill` writes, and passes on what it returns.
    pub fn encode<T>(
        self,
        size: u64,
        out: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        // The window, and tables that are no larger than the input warrants.
        let tables = if self.level > 15 { 96 << 20 } else { 32 << 20 };
        let _memory = memory::reserve(size.min(1 << self.window_log) + tables.min(12 * size));
        let mut encoder = zstd::Encoder::new(out, self.level)?;
        encoder.long_distance_matching(true)?;
        encoder.window_log(self.window_log)?;
        encoder.include_checksum(self.has_checksum)?;
        encoder.set_pledged_src_size(Some(size))?;
        let value = fill(&mut encoder)?;
        encoder.finish().map(|_| value)
    }
}

/// Writes a raw deflate stream on all threads, and returns the CRC-32 of `plain`.
pub(crate) fn deflate(
    effort: Effort,
    mut plain: impl Read,
    size: u64,
    out: &mut dyn Write,
) -> io::Result<u32> {
    let mut crc = crc32fast::Hasher::new();
    let mut left = size;
    let at_once = left.min(PIECE * PIECES_AT_ONCE as u64);
    // The pieces reserve nothing, so they may run on other threads while this is held.
    let _memory = memory::reserve(2 * at_once);
    let mut buffer = vec![0; at_once as usize];
    while left > 0 {
        buffer.truncate(left.min(buffer.len() as u64) as usize);
        plain.read_exact(&mut buffer)?;
        left -= buffer.len() as u64;
        let pieces = buffer.par_chunks(PIECE as usize).with_max_len(1);
        let pieces = pieces.map(|piece| deflate_piece(effort, piece));
        for (packed, piece_crc) in pieces.collect::<io::Result<Vec<_>>>()? {
            out.write_all(&packed)?;
            crc.combine(&piece_crc);
        }
    }
    out.write_all(&LAST_EMPTY_BLOCK)?;
    Ok(crc.finalize())
}

/// Blocks that end on a byte boundary and do not end the stream, so that more can follow.
fn deflate_piece(effort: Effort, piece: &[u8]) -> io::Result<(Vec<u8>, crc32fast::Hasher)> {
    let packed = match effort {
        Effort::Quick => {
            let mut writer = Writer::new(sirocco::Format::Deflate, DEFLATE_LEVEL, Vec::new());
            writer.write_all(piece)?;
            writer.flush()?;
            std::mem::take(writer.get_mut())
        }
        // No level of sirocco is as small as zlib's default for machine code.
        Effort::Thorough => {
            let mut encoder = zlib_rs::Deflate::new(9, false, 15);
            let mut packed = vec![0; zlib_rs::compress_bound(piece.len()) + LONGEST_FLUSH];
            (encoder.compress(piece, &mut packed, zlib_rs::DeflateFlush::SyncFlush))
                .map_err(|error| io::Error::other(error.as_str()))?;
            packed.truncate(encoder.total_out() as usize);
            packed
        }
    };
    let mut crc = crc32fast::Hasher::new();
    crc.update(piece);
    Ok((packed, crc))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_codec_reads_back() {
        let long: Vec<u8> = (0..PIECE as u32 / 3)
            .flat_map(|n| (n / 7).to_le_bytes())
            .collect();
        let random = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005) + 1);
        let noise = std::iter::successors(Some(1), random).map(|state| (state >> 56) as u8);
        let noise = Vec::from_iter(noise.take(long.len()));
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
            let cases = [
                (Effort::Quick, &long[..size]),
                (Effort::Quick, &[]),
                (Effort::Thorough, &long[..size]),
                (Effort::Thorough, &noise[..size]),
            ];
            for (effort, plain) in cases {
                let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
                stream(codec, effort, plain, plain.len() as u64, &mut packed).unwrap();
                let mut decoder = codec.decoder(&packed[..]).unwrap();
                decoder.read_to_end(&mut unpacked).unwrap();
                assert!(unpacked == plain, "{codec:?}");
            }
        }
    }
}
