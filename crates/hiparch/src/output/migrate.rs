//! Output of `migrate`.
