//! The kinds of file that can speak of targets.

use std::path::Path;

use hiparch_targets::fixed::scripts::NO_SCRIPTS;

use crate::word::is_among;

/// The syntax of a file, as far as quoting and comments go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    CMake,
    /// The input of `configure_file`.
    Template,
    Shell,
    PowerShell,
    Batch,
    Make,
    Docker,
    Spec,
    Yaml,
    Json,
    Python,
    Meson,
    /// Any other language with strings and `#` comments, such as TOML and Nix.
    Script,
    /// Any other language with strings and `//` comments, such as Groovy.
    Braces,
    /// Settings that no shell reads, such as an environment file.
    Plain,
    Document,
    Patch,
}

impl Language {
    /// Whether a name is that of a program source or of data, so that the file need not be opened.
    pub fn rules_out(name: &str) -> bool {
        let extension = name.rsplit_once('.').unwrap_or_default().1;
        is_among(extension, NO_SCRIPTS)
    }

    /// The language of a file whose name implies none.
    pub fn by_interpreter(bytes: &[u8]) -> Option<Self> {
        let line = bytes
            .strip_prefix(b"#!")?
            .split(|&byte| byte == b'\n')
            .next()?;
        let is_python = memchr::memmem::find(line, b"python").is_some();
        Some(if is_python { Self::Python } else { Self::Shell })
    }

    /// Whether its commands stand in strings, between names and brackets.
    pub fn is_code(self) -> bool {
        use Language::*;
        matches!(self, Json | Python | Meson | Script | Braces)
    }

    /// The language that a file's name implies.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        Some(match (stem, extension) {
            (_, "cmake") if stem.ends_with(".h") || stem.ends_with(".hpp") => Self::Template,
            (_, "cmake") | ("cmakelists", "txt") => Self::CMake,
            ("meson", "build" | "options") | ("meson_options", "txt") => Self::Meson,
            (_, "patch" | "diff") => Self::Patch,
            (_, "md" | "markdown" | "mdx" | "rst" | "txt" | "adoc" | "dox" | "org") => {
                Self::Document
            }
            ("readme" | "changelog" | "changes" | "news", "") => Self::Document,
            (_, "sh" | "bash" | "zsh" | "ksh" | "csh" | "ebuild" | "eclass" | "def") => Self::Shell,
            (_, "sbatch" | "slurm" | "pbs" | "envrc" | "ac" | "m4") => Self::Shell,
            (_, "env" | "cfg" | "ini" | "bazelrc" | "xml" | "props" | "vcxproj") => Self::Plain,
            (_, "service" | "container") => Self::Plain,
            (_, "ps1" | "psm1") => Self::PowerShell,
            (_, "bat" | "cmd") => Self::Batch,
            (_, "spec") => Self::Spec,
            (_, "yml" | "yaml") => Self::Yaml,
            (_, "json") => Self::Json,
            (_, "py" | "eb" | "bzl" | "bazel") => Self::Python,
            (_, "toml" | "nix" | "lua" | "pl" | "rb" | "hcl") => Self::Script,
            (_, "groovy" | "jenkinsfile") | ("jenkinsfile", _) | ("build", "rs") => Self::Braces,
            (_, "dockerfile" | "containerfile" | "docker") => Self::Docker,
            (_, "mk" | "mak" | "make" | "am")
            | ("makefile" | "gnumakefile" | "make" | "make.inc" | "rules", _)
                if !matches!(extension, "c" | "cpp" | "h" | "rs" | "go") =>
            {
                Self::Make
            }
            _ if name.starts_with("dockerfile") || name.starts_with("containerfile") => {
                Self::Docker
            }
            (_, "") if name.starts_with("makefile") => Self::Make,
            (_, "j2" | "jinja" | "tmpl") => Self::of(stem)?,
            (_, "in") => match Self::of(stem) {
                Some(Self::CMake) | None => Self::Template,
                Some(language) => language,
            },
            (_, "") => Self::Shell,
            _ => return None,
        })
    }
}

/// Whether a YAML file is a GitLab pipeline or a part of one, in which each top-level key is a job.
pub(crate) fn is_pipeline(path: &Path) -> bool {
    let mut parts = path.iter().rev().take(3);
    parts.any(|part| part.as_encoded_bytes().starts_with(b".gitlab"))
}
