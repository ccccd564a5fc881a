//! Output of `lint`.
