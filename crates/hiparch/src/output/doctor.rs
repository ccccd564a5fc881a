//! Output of `doctor`.
