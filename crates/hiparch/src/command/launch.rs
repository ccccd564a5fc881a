//! The compiler launcher.

pub fn intercept() -> Option<std::process::ExitCode> {
    None
}
