//! What clang can do, by its LLVM version.

use schemars::JsonSchema;
use serde::Deserialize;

/// The clangs from one LLVM version until the next row's.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Clang {
    /// The first major version of LLVM.
    pub since: u32,
    /// The code object versions that it writes, up to the newest that may be its default. With
    /// none, its default is left alone.
    #[serde(default)]
    pub code_objects: Vec<u8>,
    /// Whether its default code object version can hold generic targets.
    #[serde(default)]
    pub generic_by_default: bool,
    /// Whether it reads `HIP_PATH`, and takes any `--hip-path`.
    #[serde(default)]
    pub hip_path: bool,
    /// Whether it takes `--offload-arch=native`.
    #[serde(default)]
    pub native: bool,
    /// Whether it builds only the first target of `--offload-arch=A,B`.
    #[serde(default)]
    pub cuts_lists: bool,
    /// Where the facts were read.
    #[serde(default)]
    pub source: String,
}
