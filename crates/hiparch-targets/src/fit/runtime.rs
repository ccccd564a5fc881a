//! What the HIP runtime of each ROCm release can load.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::Version;

/// The loader of a run of ROCm releases.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    /// The first release that behaves this way.
    pub since: Version,
    /// How it finds a device's entry in a plain bundle.
    pub lookup: Lookup,
    /// The newest code object version that it knows, where that is established.
    pub last_code_object: Option<u8>,
    /// The versions of the compressed bundle that it reads.
    #[serde(default)]
    pub compressed: Vec<u16>,
    /// The versions for which that is not established.
    #[serde(default)]
    pub perhaps_compressed: Vec<u16>,
    /// Whether it loads code for generic targets.
    #[serde(default)]
    pub generic: bool,
    /// Where it looks for SPIR-V.
    #[serde(default)]
    pub spirv: Spirv,
    /// Whether it follows references into kpack archives.
    #[serde(default)]
    pub kpack: bool,
}

/// The ways to find an entry in a plain bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lookup {
    /// The ELF header names the target, unless the entry's kind is `hipv4`.
    Header,
    /// comgr compares IDs, in the first [`Runtime::TABLE_WINDOW`] bytes only.
    Comgr,
}

/// Where a runtime takes SPIR-V from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spirv {
    /// From nowhere.
    #[default]
    Never,
    /// From plain bundles that have no generic entry.
    Alone,
    /// From any bundle.
    Anywhere,
}

impl Runtime {
    /// How much of a plain bundle the runtime shows to comgr.
    pub const TABLE_WINDOW: u64 = 4096;

    /// Every known loader, oldest first.
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Table {
            runtime: Vec<Runtime>,
        }
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            toml::from_str(include_str!("../../data/runtimes.toml"))
                .expect("the built-in runtimes are checked by a test")
        });
        &TABLE.runtime
    }

    /// The loader of one ROCm release.
    pub fn of(release: &Version) -> &'static Self {
        let all = Self::all();
        let reached = all.iter().rfind(|runtime| runtime.since <= *release);
        reached.unwrap_or(&all[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_in_release_order() {
        assert!(Runtime::all().is_sorted_by_key(|runtime| &runtime.since));
    }

    #[test]
    fn a_release_takes_the_last_row_that_it_reaches() {
        let of = |release: &str| Runtime::of(&release.parse().unwrap());
        assert_eq!(of("5.7.1").lookup, Lookup::Header);
        assert_eq!(of("6").lookup, Lookup::Comgr);
        assert!(!of("6.3.3").generic && of("6.4.0").generic);
        assert!(!of("7.2").kpack && of("7.14").kpack && of("10.0").kpack);
    }
}
