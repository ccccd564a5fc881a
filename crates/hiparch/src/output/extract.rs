//! Output of `extract`.
