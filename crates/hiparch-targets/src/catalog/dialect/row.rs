//! The data model: one row per consumer and version range.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{TargetId, Version, VersionError};

/// How one range of a consumer's versions takes GPU targets.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Dialect {
    /// The project, tool or packaging system. Letter case is free.
    pub consumer: String,
    /// Other names for the consumer, such as its Spack package.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The first version in the range. Open if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Version>,
    /// The first version after the range. Open if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Version>,
    /// The last version whose source was read. For a later one, a target that `accepts` does not
    /// list gets a note and is passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<Version>,
    /// Whose release numbers the versions are.
    #[serde(default)]
    pub numbering: Numbering,
    /// What to pass. Empty if no option works, and then `note` says why.
    #[serde(default)]
    pub settings: Vec<Setting>,
    /// Words to pass before the settings, whatever the targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// A consumer that is built as part of this one and whose settings are passed too, as
    /// `NAME[@VERSION]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundles: Option<String>,
    /// The targets that the consumer can express.
    #[serde(default)]
    pub accepts: Accepts,
    /// Whether the consumer may put its whole list into one `--offload-arch` flag for clang.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub one_flag: bool,
    /// Further words that generic targets need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub generic_args: Vec<String>,
    /// CMake cache entries of the consumer's own that would beat the settings on a reconfigure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    /// What the user should know whenever this row is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Where the facts were read.
    #[serde(default)]
    pub source: String,
}

/// Whose release numbers a row's versions are, which tells what targets they know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Numbering {
    /// The consumer's own.
    #[default]
    Own,
    /// ROCm releases.
    Rocm,
    /// Upstream LLVM releases.
    Llvm,
}

/// One option or variable that carries a list.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Setting {
    /// How it is passed.
    pub via: Via,
    /// The variable or option, with its dashes.
    pub name: String,
    /// What joins the targets. `;` if absent.
    #[serde(default = "semicolon")]
    pub separator: String,
    /// Other separators that the consumer is known to take.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_separators: Vec<String>,
    /// Text before the list, inside the value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// Text before each target.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub item_prefix: String,
    /// Which part of the selection it carries.
    #[serde(default)]
    pub list: Part,
    /// Whether the name also carries other kinds of value, here or in other projects. Build
    /// scripts that set it are then not judged by this row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ambiguous: bool,
    /// What the user should know whenever it is passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

fn semicolon() -> String {
    ";".to_owned()
}

/// How a setting reaches its consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// A CMake cache entry: `-DNAME=a;b`.
    Cmake,
    /// A CMake switch per target, in upper case: `-DNAMEGFX90A=ON`.
    CmakeSwitch,
    /// An environment variable.
    Env,
    /// One word: `NAME=a,b`.
    Word,
    /// Two words: `NAME a,b`.
    Words,
    /// One word per target: `NAME=a NAME=b`.
    Repeated,
    /// A Nix function argument: `--arg NAME '[ "a" "b" ]'`.
    Nix,
    /// A pip requirement with one extra per target: `NAME[a,b]`.
    Extras,
    /// An RPM macro: `--define 'NAME "a;b"'`.
    Rpm,
}

/// The part of a selection that a setting carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// The targets to build.
    #[default]
    Build,
    /// The targets of the whole distribution.
    Dist,
    /// The targets to build tests for.
    Test,
    /// The bundle's name.
    Bundle,
    /// The targets to build with SRAM ECC, for a consumer that predates `:sramecc+`.
    SramEcc,
}

/// The limits on what a consumer can express. The default is any list of AMD targets.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Accepts {
    /// The feature suffixes that it takes.
    pub features: Features,
    /// Whether it lacks generic targets, whatever the compiler.
    pub no_generic: bool,
    /// Whether it builds for one target at a time.
    pub single: bool,
    /// Whether all targets of one build must have the same default wavefront size.
    pub one_wave_size: bool,
    /// Whether it takes only the targets of the catalog's registry.
    pub registry: bool,
    /// Whether it takes `amdgcnspirv`.
    pub spirv: bool,
    /// Whether it takes NVIDIA targets, as CMake's numbers.
    pub nvidia: bool,
    /// The only target IDs that it takes. No limit if empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<TargetId>,
    /// Processors that it does not take.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    /// Its own names for targets.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub names: IndexMap<String, String>,
    /// Its own names for products, which are used in place of their target's when a selection
    /// names them.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub products: IndexMap<String, String>,
    /// What it would do with a target that it does not take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub otherwise: Option<String>,
}

/// The feature suffixes that a consumer takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// `:sramecc` and `:xnack`.
    #[default]
    Any,
    /// Bare names only.
    None,
}

impl Dialect {
    /// Checks a row from a user's catalog.
    pub fn check(&self) -> Result<(), String> {
        let fault = |what: String| Err(format!("dialect `{}`: {what}", self.consumer));
        for name in self.names() {
            if !is_word(name, "-_.+/") {
                return fault(format!(
                    "the name `{name}` may hold only letters, digits and any of `-_.+/`"
                ));
            }
        }
        if let (Some(since), Some(before)) = (&self.since, &self.before)
            && since >= before
        {
            return fault(format!("no version is since {since} and before {before}"));
        }
        if let Some(Err(error)) = self.bundled() {
            return fault(error.to_string());
        }
        if !self.has_option() && self.note.is_none() {
            return fault("give `settings`, or a `note` that says why no option works".into());
        }
        for setting in &self.settings {
            // A shell cannot quote a variable's name, so names are checked and not escaped.
            let name = &setting.name;
            let valid = match setting.via {
                Via::Env => is_word(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit()),
                _ => is_word(name, "-_./"),
            };
            if !valid {
                return fault(format!("`{name}` cannot name an option or variable"));
            }
            let expanded = matches!(setting.via, Via::CmakeSwitch | Via::Extras | Via::Rpm);
            if expanded && setting.list == Part::Bundle {
                return fault(format!("`{name}` cannot carry a bundle name as plain text"));
            }
            if setting.separator.is_empty() {
                return fault(format!("the separator of `{name}` is empty"));
            }
        }
        Ok(())
    }

    /// The name and the version in `bundles`.
    pub(crate) fn bundled(&self) -> Option<Result<(&str, Option<Version>), VersionError>> {
        let text = self.bundles.as_deref()?;
        Some(match text.split_once('@') {
            Some((name, version)) => version.parse().map(|version| (name, Some(version))),
            None => Ok((text, None)),
        })
    }

    /// Whether there is any way to select targets.
    pub fn has_option(&self) -> bool {
        !self.settings.is_empty() || self.bundles.is_some()
    }

    /// The option to tell a user about: the first that takes the targets to build as a list.
    pub fn target_setting(&self) -> Option<&Setting> {
        (self.settings.iter()).find(|it| it.list == Part::Build && it.via != Via::CmakeSwitch)
    }

    /// The consumer's name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.consumer)
            .chain(&self.aliases)
            .map(String::as_str)
    }

    /// The first of some adjoining rows, with the range of them all.
    pub fn spanning(rows: &[Self]) -> Self {
        Self {
            before: rows[rows.len() - 1].before.clone(),
            ..rows[0].clone()
        }
    }

    /// The range in words, such as `from 4.1 before 6.4`.
    pub fn range(&self) -> String {
        match (&self.since, &self.before) {
            (None, None) => "any".into(),
            (Some(since), None) => format!("from {since}"),
            (None, Some(before)) => format!("before {before}"),
            (Some(since), Some(before)) => format!("from {since} before {before}"),
        }
    }

    /// Whether `version` is in this row's range.
    pub fn covers(&self, version: &Version) -> bool {
        self.since.as_ref().is_none_or(|since| since <= version)
            && self.before.as_ref().is_none_or(|before| version < before)
    }
}

fn is_word(text: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    !text.is_empty() && text.chars().all(allowed)
}

impl Setting {
    /// Whether this is an entry of CMake's cache.
    pub fn is_cmake(&self) -> bool {
        matches!(self.via, Via::Cmake | Via::CmakeSwitch)
    }

    /// Whether the value is target IDs and separators, with nothing around them.
    pub(crate) fn is_plain_list(&self) -> bool {
        self.prefix.is_empty()
            && self.item_prefix.is_empty()
            && self.list != Part::Bundle
            && !matches!(self.via, Via::CmakeSwitch | Via::Nix | Via::Extras)
    }
}
