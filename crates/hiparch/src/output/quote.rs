//! Output of `quote`.
