//! Output of `verify`.
