//! CI jobs.
