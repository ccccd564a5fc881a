//! Output of `progress`.
