//! Output of `matrix`.
