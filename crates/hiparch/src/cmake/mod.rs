//! The CMake packages, and the CMake code that the binary answers them with.

pub mod hip;
pub mod hiparch;
mod prefix;

use std::path::Path;

use anyhow::Result;

pub use crate::output::script::{Script, quote};
pub use prefix::Prefix;

use crate::context::Context;

/// Writes every package under `folder`.
pub fn write_prefix(folder: &Path, context: &Context) -> Result<Prefix> {
    let prefix = Prefix::create(folder)?;
    hiparch::write(&prefix, context)?;
    hip::write(&prefix, context)?;
    Ok(prefix)
}
