//! Output of `build`.
