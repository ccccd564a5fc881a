//! Output of `inspect`.
