//! Output of `html`.
