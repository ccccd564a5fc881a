//! Compiling HIP with clang.

use std::path::Path;

use super::{Arguments, Flag, Launcher, Step};

/// What clang needs when the flags, and the link, were meant for another compiler.
const WHEN_SWAPPED: &[&str] = &[
    // Distributions' GCC links position-independent programs, and AMD's clang does not compile for
    // them by default. A later -fPIC or -fno-pie still wins.
    "-fPIE",
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-Wno-unused-command-line-argument",
];

/// From this release on, clang takes device code from an archive that is given by its path.
const LLVM_READS_ARCHIVES: u32 = 16;

/// Adds all but the source and the output. `swapped` says that the command named another compiler.
pub(super) fn compile(
    mut step: Step,
    launcher: &Launcher,
    flags: &[Flag],
    targets: &[String],
    swapped: bool,
) -> Step {
    step = step
        .with(&launcher.compile_flags)
        .with(target_flags(targets));
    if swapped {
        step = step.with(WHEN_SWAPPED.iter().copied());
    }
    for flag in flags {
        step = match flag.value_of("-include") {
            // Clang's driver would swap the header for a precompiled one that lies beside it.
            Some(header) if flag.value.is_some() => {
                step.with(["-Xclang", "-include", "-Xclang", header])
            }
            _ if swapped && flag.is_link_time_optimisation() => step,
            _ => step.with(flag.words()),
        };
    }
    step.with(["-x", "hip"])
}

pub(super) fn target_flags(targets: &[String]) -> impl Iterator<Item = String> {
    targets
        .iter()
        .map(|target| format!("--offload-arch={target}"))
}

/// Names each archive once more as `-l`, the only form in which an old clang looks into it.
pub(super) fn archives_by_name(launcher: &Launcher, arguments: &Arguments) -> Vec<String> {
    let by_name = |path: &str| {
        let path = Path::new(".").join(path);
        let name = path
            .file_name()?
            .to_str()?
            .strip_prefix("lib")?
            .strip_suffix(".a")?;
        Some([
            format!("-L{}", path.parent()?.display()),
            format!("-l{name}"),
        ])
    };
    let mut archives = Vec::new();
    if launcher.llvm.is_some_and(|llvm| llvm < LLVM_READS_ARCHIVES) {
        for flags in arguments.inputs().filter_map(|input| by_name(&input.path)) {
            if !archives.contains(&flags) {
                archives.push(flags);
            }
        }
    }
    archives.concat()
}
