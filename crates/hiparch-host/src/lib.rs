//! What this machine has: its environment, a project's `hiparch.toml`, its GPUs and HIP toolchains.
//!
//! The crate compiles no C, so a `build.rs` can use it.

mod config;
mod env;
mod finding;
pub mod gpu;
pub mod launcher;
mod process;
pub mod toolchain;

pub use config::{CatalogFile, Config};
pub use env::Env;
pub use finding::{Finding, Severity};
