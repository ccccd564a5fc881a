//! Streaming decompression. Every codec library is used here and nowhere else in a scan.

use std::io::{self, BufRead};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use crate::inventory::Method;
use crate::limits;

/// The size of the output buffer, which should stay in the processor's cache.
const BUFFER_SIZE: usize = 256 << 10;

/// xz decodes whole blocks in parallel, and uses fewer threads to stay under this much memory.
const XZ_THREAD_MEMORY: u64 = 160 << 20;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Deflate,
    Zlib,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl From<Method> for Codec {
    fn from(method: Method) -> Self {
        match method {
            Method::Zlib => Self::Zlib,
            Method::Zstd => Self::Zstd,
        }
    }
}

impl Codec {
    /// The codec of a compressed file that starts with `head`.
    pub fn detect(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, 0..0x20, ..] => Some(Self::Gzip),
            // The second form is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..0x60, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if block.starts_with(b"1AY&SY") => {
                Some(Self::Bzip2)
            }
            _ => None,
        }
    }

    /// The plain bytes of `input`. Streams that follow one another are joined, as the codec's
    /// own tool would do.
    pub fn decoder<R: BufRead>(self, input: R) -> io::Result<Decoder<R>> {
        Ok(Decoder {
            codec: self,
            input,
            engine: Some(Engine::new(self)?),
            joins: !matches!(self, Self::Deflate | Self::Zlib),
            buffer: Vec::new(),
            buffer_size: BUFFER_SIZE,
            unread: 0..0,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Zlib => "zlib",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }
}

/// One LZ4 block of up to `size` plain bytes.
pub(crate) fn lz4_block(block: &[u8], size: usize) -> io::Result<Vec<u8>> {
    // A byte of LZ4 makes at most 255, whatever `size` claims.
    let size = size.min(block.len().saturating_mul(255));
    lz4_flex::block::decompress(block, size).map_err(io::Error::other)
}

/// A reader of decompressed bytes.
pub(crate) struct Decoder<R> {
    codec: Codec,
    input: R,
    /// `None` between streams and after the last one.
    engine: Option<Engine>,
    joins: bool,
    buffer: Vec<u8>,
    buffer_size: usize,
    unread: Range<usize>,
}

impl<R: BufRead> Decoder<R> {
    /// Stops at the end of the first stream and leaves the input there.
    pub fn single(mut self) -> Self {
        self.joins = false;
        self
    }

    /// Decodes in smaller steps, for a reader that needs only about `size` bytes.
    pub fn expecting(mut self, size: u64) -> Self {
        let least = match self.codec {
            Codec::Deflate | Codec::Zlib | Codec::Gzip => 2 * sirocco::inflate::MIN_BUFFER_LEN,
            _ => 1 << 10,
        };
        self.buffer_size = size.clamp(least as u64, BUFFER_SIZE as u64) as usize;
        self
    }

    /// Passes the zeros that may pad a stream, and tells whether anything follows them.
    fn another_stream(&mut self) -> io::Result<bool> {
        loop {
            let chunk = self.input.fill_buf()?;
            let zeros = chunk.iter().take_while(|byte| **byte == 0).count();
            if zeros == 0 {
                return Ok(!chunk.is_empty());
            }
            self.input.consume(zeros);
        }
    }
}

impl<R: BufRead> BufRead for Decoder<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() {
            let Some(engine) = &mut self.engine else {
                if !(self.joins && self.another_stream()?) {
                    break;
                }
                self.engine = Some(Engine::new(self.codec)?);
                continue;
            };
            if self.buffer.is_empty() {
                self.buffer = vec![0; self.buffer_size];
            }
            let name = self.codec.name();
            let input = self.input.fill_buf()?;
            let step = engine.step(input, &mut self.buffer).map_err(|cause| {
                io::Error::other(format!("the {name} data cannot be decoded: {cause}"))
            })?;
            if step.done {
                self.engine = None;
            } else if input.is_empty() && step.output.is_empty() {
                return Err(io::Error::other(format!("the {name} data is cut short")));
            }
            self.input.consume(step.consumed);
            self.unread = step.output;
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count;
    }
}

read_through_buffer!(impl<R> Read for Decoder<R>);

/// The state of one stream.
enum Engine {
    /// Its history lives in the output buffer, of which the number tells how much is in use.
    Inflate(Box<sirocco::inflate::Decoder>, usize),
    Zstd(PooledZstd),
    Xz(liblzma::stream::Stream),
    Bzip2(bzip2::Decompress),
}

struct Step {
    consumed: usize,
    output: Range<usize>,
    done: bool,
}

impl Engine {
    fn new(codec: Codec) -> io::Result<Self> {
        let inflate = |format| Self::Inflate(Box::new(sirocco::inflate::Decoder::new(format)), 0);
        Ok(match codec {
            Codec::Deflate => inflate(sirocco::Format::Deflate),
            Codec::Zlib => inflate(sirocco::Format::Zlib),
            Codec::Gzip => inflate(sirocco::Format::Gzip),
            Codec::Zstd => Self::Zstd(PooledZstd::take()?),
            Codec::Xz => Self::Xz(
                liblzma::stream::MtStreamBuilder::new()
                    .threads(rayon::current_num_threads() as u32)
                    .memlimit_threading(XZ_THREAD_MEMORY)
                    .memlimit_stop(1 << limits::WINDOW_LOG)
                    .decoder()?,
            ),
            Codec::Bzip2 => Self::Bzip2(bzip2::Decompress::new(false)),
        })
    }

    /// Decodes some of `input`, which is empty at the end of the file.
    fn step(
        &mut self,
        input: &[u8],
        buffer: &mut [u8],
    ) -> Result<Step, Box<dyn std::error::Error>> {
        let from_start = |consumed: u64, written: u64, done| Step {
            consumed: consumed as usize,
            output: 0..written as usize,
            done,
        };
        Ok(match self {
            Self::Inflate(decoder, used) => {
                if *used == buffer.len() {
                    *used -= decoder.make_room(buffer);
                }
                let progress = decoder.decompress(input, buffer, false)?;
                let start = std::mem::replace(used, *used + progress.output.len());
                Step {
                    consumed: progress.consumed,
                    output: start..*used,
                    done: progress.done,
                }
            }
            Self::Zstd(PooledZstd(context)) => {
                let (mut input, mut output) = (InBuffer::around(input), OutBuffer::around(buffer));
                let context = context.as_mut().expect("it is only taken on drop");
                let left = (context.decompress_stream(&mut output, &mut input))
                    .map_err(zstd_safe::get_error_name)?;
                from_start(input.pos() as u64, output.pos() as u64, left == 0)
            }
            Self::Xz(stream) => {
                use liblzma::stream::{Action, Status};
                let action = if input.is_empty() {
                    Action::Finish
                } else {
                    Action::Run
                };
                let (read, written) = (stream.total_in(), stream.total_out());
                let done = stream.process(input, buffer, action)? == Status::StreamEnd;
                from_start(stream.total_in() - read, stream.total_out() - written, done)
            }
            Self::Bzip2(stream) => {
                let (read, written) = (stream.total_in(), stream.total_out());
                let done = stream.decompress(input, buffer)? == bzip2::Status::StreamEnd;
                from_start(stream.total_in() - read, stream.total_out() - written, done)
            }
        })
    }
}

/// Idle zstd contexts. A bundle's window is as large as the bundle, and paging in a fresh one
/// for each would cost more than decoding.
static ZSTD_POOL: Mutex<Vec<DCtx<'static>>> = Mutex::new(Vec::new());

fn zstd_pool() -> std::sync::MutexGuard<'static, Vec<DCtx<'static>>> {
    ZSTD_POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees the memory that idle decoders keep.
pub(crate) fn release() {
    zstd_pool().clear();
}

struct PooledZstd(Option<DCtx<'static>>);

impl PooledZstd {
    fn take() -> io::Result<Self> {
        let mut context = zstd_pool().pop().unwrap_or_default();
        (context.reset(ResetDirective::SessionOnly))
            .and_then(|_| context.set_parameter(DParameter::WindowLogMax(limits::WINDOW_LOG)))
            .map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))?;
        Ok(Self(Some(context)))
    }
}

impl Drop for PooledZstd {
    fn drop(&mut self) {
        zstd_pool().extend(self.0.take());
    }
}
