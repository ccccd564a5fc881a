//! What the package keeps in a build folder: the launcher's settings, and the programs made of it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hiparch_host::launcher::Launcher;
use hiparch_host::toolchain::Toolchain;

use crate::cmake::Prefix;

/// The first argument of a launch.
pub const LAUNCH_FLAG: &str = "--hiparch-launch";
/// Stands between other launchers and the compiler.
pub const COMPILER_FLAG: &str = "--hiparch-compiler";
/// The compiler of CMake's HIP language, which must not be called hipcc.
pub const LANGUAGE_DRIVER: &str = "hiparch-clang++";

const SETTINGS: &str = "launcher.json";

/// The package's folder inside a build folder.
pub struct State<'a> {
    pub folder: &'a Path,
}

impl<'a> State<'a> {
    pub fn at(folder: &'a Path) -> Self {
        Self { folder }
    }

    pub fn scratch(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Headers that clang's CUDA support includes, and that a small CUDA toolkit lacks.
    pub fn stand_in_headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    pub fn launcher(&self) -> Result<Launcher> {
        let path = self.folder.join(SETTINGS);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}; run CMake again", path.display()))
    }

    /// The words that go before a command.
    pub fn launch_words(&self) -> Result<[String; 3]> {
        let binary = std::env::current_exe()?.display().to_string();
        Ok([
            binary,
            LAUNCH_FLAG.into(),
            self.folder.display().to_string(),
        ])
    }

    pub fn save(&self, launcher: &Launcher, toolchain: &Toolchain) -> Result<()> {
        fs::create_dir_all(self.scratch())?;
        let prefix = Prefix {
            root: self.folder.into(),
            binary: std::env::current_exe()?,
        };
        prefix.write(SETTINGS, serde_json::to_vec_pretty(launcher)?)?;
        prefix.write(self.stand_in_headers().join("curand_mtgp32_kernel.h"), "")?;
        let language_package = include_str!("package/hip-lang-config.cmake");
        prefix.write("lib/cmake/hip-lang/hip-lang-config.cmake", language_package)?;

        let launch = shlex::try_join(self.launch_words()?.iter().map(String::as_str))?;
        let driver = |name| {
            (
                name,
                format!("exec {launch} {COMPILER_FLAG} {name} \"$@\"\n"),
            )
        };
        let programs = [
            driver("hipcc"),
            driver(LANGUAGE_DRIVER),
            ("hipconfig", hipconfig(toolchain)?),
        ];
        for (name, script) in programs {
            let path = Path::new("bin").join(name);
            prefix.write(&path, format!("#!/bin/sh\n{script}"))?;
            fs::set_permissions(
                self.folder.join(path),
                prefix.binary.metadata()?.permissions(),
            )?;
        }
        Ok(())
    }
}

/// An installation's own hipconfig may be missing, or describe another platform than the chosen one.
fn hipconfig(toolchain: &Toolchain) -> Result<String> {
    let definitions = toolchain
        .definitions
        .iter()
        .map(|definition| format!("-D{definition}"));
    let includes = toolchain
        .include_dirs
        .iter()
        .map(|folder| format!("-I{}", folder.display()));
    let compiler_folder = toolchain.device_compiler.path.with_file_name("");
    let answers = [
        ("-P|--platform", toolchain.platform.to_string()),
        ("-c|--compiler", toolchain.hip_compiler().to_string()),
        ("-r|--runtime", toolchain.hip_runtime().to_string()),
        ("-v|--version", super::answer::version(toolchain)),
        ("-p|--path", toolchain.root.display().to_string()),
        ("-R|--rocmpath", toolchain.rocm_root.display().to_string()),
        (
            "-l|--hipclangpath",
            compiler_folder.components().as_path().display().to_string(),
        ),
        (
            "-C|--cpp_config",
            hiparch_targets::join(definitions.chain(includes), " "),
        ),
    ];
    let mut script = String::from("for option in \"${@:---help}\"; do case $option in\n");
    for (options, answer) in &answers {
        script += &format!("  {options}) printf %s {} ;;\n", shlex::try_quote(answer)?);
    }
    let known = hiparch_targets::join(answers.iter().map(|(options, _)| options), " ");
    script += &format!("  -n|--newline) ;;\n  *) echo 'usage: hipconfig {known}' >&2; exit 2 ;;\n");
    Ok(script + "esac; done\n")
}

/// A program's file name.
pub fn program_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}

/// Whether a compiler takes every C++ source as device code: AMD's hipcc, or the package's own.
pub fn is_hipcc(compiler: &str) -> bool {
    program_name(compiler).starts_with("hipcc")
}
