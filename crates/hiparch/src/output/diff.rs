//! Output of `diff`.
