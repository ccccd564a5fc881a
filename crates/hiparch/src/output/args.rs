//! Output of `args`.
