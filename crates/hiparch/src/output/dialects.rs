//! Output of `dialects`.
