//! Whether a project is written for hipcc as its C++ compiler.
//!
//! ROCm's libraries are, and take GCC to mean NVIDIA. Other projects keep the system's compiler,
//! since hipcc would make device code of their host sources too.

use std::fs;
use std::path::{Path, PathBuf};

use hiparch_scripts::cmake::{self, Call};

/// Enough for `cmake/Modules/`, and short of the scripts of most bundled dependencies.
const DEPTH: usize = 2;

/// The first `file:line` that shows it.
pub fn sign_of_hipcc(source: &Path) -> Option<String> {
    scripts(source, DEPTH).iter().find_map(|script| {
        let text = fs::read_to_string(script).ok()?;
        let line = cmake::parse(&text)
            .ok()?
            .into_iter()
            .find(expects_hipcc)?
            .line;
        Some(format!("{}:{line}", script.display()))
    })
}

fn expects_hipcc(call: &Call) -> bool {
    let mentions = |part| {
        call.arguments
            .iter()
            .any(|argument| argument.text.contains(part))
    };
    match &*call.name {
        "if" | "elseif" => mentions("CMAKE_CXX_COMPILER") && mentions("hipcc"),
        // It tries `-x hip` on the C++ compiler, as a rule before the package is found.
        "rocm_check_target_ids" => true,
        _ => false,
    }
}

/// The CMake files in `folder` and `depth` levels below it, build folders aside.
fn scripts(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let (folders, mut files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    files.retain(|file| {
        file.ends_with("CMakeLists.txt") || file.extension().is_some_and(|end| end == "cmake")
    });
    let is_source = |folder: &&PathBuf| depth > 0 && !folder.join("CMakeCache.txt").exists();
    files.extend(
        folders
            .iter()
            .filter(is_source)
            .flat_map(|folder| scripts(folder, depth - 1)),
    );
    files
}
