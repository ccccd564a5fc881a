//! `hiparch doctor`, on imitated installations with stand-in compilers. The real ones are in
//! tests/test_doctor.py.
#![cfg(unix)]

mod build_folder;
mod discovery;
mod machine;
mod platform;
mod probes;
#[path = "../support/mod.rs"]
mod support;
