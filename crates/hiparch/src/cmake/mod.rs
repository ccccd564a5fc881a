//! The CMake packages, and the CMake code that the binary answers them with.

pub mod hip;
mod prefix;
mod script;

use std::path::Path;

use anyhow::Result;

pub use prefix::Prefix;
pub use script::{Script, quote};

use crate::context::Context;

/// Writes every package under `folder`.
pub fn write_prefix(folder: &Path, context: &Context) -> Result<Prefix> {
    let prefix = Prefix::create(folder)?;
    hip::write(&prefix, context)?;
    Ok(prefix)
}
