//! Traces of device code in an LLVM bitcode file.
//!
//! Constants in bitcode are not aligned to bytes, so an embedded bundle cannot be read.
//! Symbol names are, and tell such a file from plain `-flto` objects and device libraries.

use super::{bundle, code_object};

pub(crate) const MAGIC: &[u8] = b"BC\xc0\xde";

const SYMBOLS: [&str; 6] = [
    "__hipRegister",
    "__hip_fatbin",
    "__hip_cuid",
    "__cudaRegister",
    "__omp_offloading",
    "llvm.embedded.object",
];

/// Byte strings of which one occurs in any bitcode that has to do with device code.
pub(crate) fn traces() -> Vec<Vec<u8>> {
    let mut traces: Vec<Vec<u8>> = SYMBOLS.map(Vec::from).into();
    for magic in [bundle::MAGIC, code_object::MAGIC] {
        for shift in 0..8 {
            let shifted = |pair: &[u8]| (u16::from_le_bytes([pair[0], pair[1]]) >> shift) as u8;
            traces.push(magic.windows(2).map(shifted).collect());
        }
    }
    traces
}
