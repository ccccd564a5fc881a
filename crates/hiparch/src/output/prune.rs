//! Output of `prune`.
