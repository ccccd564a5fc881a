//! Removes other GPUs' code from binaries and packages.
