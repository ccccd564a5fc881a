//! Which values of `HSA_OVERRIDE_GFX_VERSION` are safe.
//!
//! The variable makes AMD's runtime load another processor's code. Nothing is translated, so it
//! works only where the device understands that code. Safe speaks of the instruction set alone:
//! libraries stay tuned for the other chip, and AMD supports no override.
//!
//! ```
//! use hiparch_targets::overrides::{self, GfxVersion, Safety};
//!
//! assert_eq!(overrides::judge("gfx1032", "gfx1030").safety, Safety::Safe);
//! assert_eq!(overrides::judge("gfx1103", "gfx1100").safety, Safety::Unsafe);
//! assert_eq!(GfxVersion::of("gfx90a").unwrap().to_string(), "9.0.10");
//! ```

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The variable. With `_N` after it, it applies to the runtime's node N alone.
pub const VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../data/overrides.toml")).expect("the built-in table is tested")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    identical: Vec<Vec<String>>,
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    devices: Vec<String>,
    code: Vec<String>,
    safety: Safety,
    reason: String,
}

/// How far a device can be trusted with another processor's code, the best first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    /// The device has all that the code uses.
    Safe,
    /// They differ in a way that compute code should not meet.
    Probable,
    /// It is reported to work, but they need different workarounds.
    Doubtful,
    /// Expect wrong results, hangs or crashes.
    Unsafe,
}

/// A judgement and its reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Verdict {
    /// The judgement.
    pub safety: Safety,
    /// Why.
    pub reason: &'static str,
}

/// Judges running the code of the processor `code` on the processor `device`.
pub fn judge(device: &str, code: &str) -> Verdict {
    let has = |list: &[String], name| list.iter().any(|item| item == name);
    let major = |name| GfxVersion::of(name).map(|version| version.major);
    let mut rules = TABLE.rule.iter();
    let (safety, reason) = if device == code
        || TABLE
            .identical
            .iter()
            .any(|group| has(group, device) && has(group, code))
    {
        (Safety::Safe, "the instruction sets are the same")
    } else if let Some(rule) = rules.find(|r| has(&r.devices, device) && has(&r.code, code)) {
        (rule.safety, rule.reason.as_str())
    } else if major(device) != major(code) {
        (Safety::Unsafe, "they are of different generations")
    } else {
        (
            Safety::Unsafe,
            "the device is not known to have all that the code uses",
        )
    };
    Verdict { safety, reason }
}

/// The other processors whose code is safe on `device`, the most useful first.
pub fn safe_for(device: &str) -> Vec<&'static str> {
    let groups = TABLE.identical.iter();
    let named = TABLE
        .rule
        .iter()
        .map(|rule| &rule.code)
        .chain(groups)
        .flatten();
    let safe = named.filter(|code| *code != device && judge(device, code).safety == Safety::Safe);
    let unique: indexmap::IndexSet<_> = safe.map(String::as_str).collect();
    unique.into_iter().collect()
}

/// A processor as three numbers, which is how the variable and the kernel name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GfxVersion {
    major: u32,
    minor: u32,
    stepping: u32,
}

/// A value that the runtime refuses, so that no GPU starts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not three decimal numbers with dots between them, at most 63.255.255")]
pub struct MalformedOverride(String);

impl GfxVersion {
    /// The value that means no override.
    pub const NONE: Self = Self {
        major: 0,
        minor: 0,
        stepping: 0,
    };

    /// The numbers in a name such as `gfx90a`.
    pub fn of(processor: &str) -> Option<Self> {
        let digits = processor.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let mut rest = rest.chars().map(|digit| digit.to_digit(16));
        Some(Self {
            major: major.parse().ok()?,
            minor: rest.next()??,
            stepping: rest.next()??,
        })
    }

    /// The numbers in the kernel's `gfx_target_version`.
    pub fn from_kfd(version: u32) -> Self {
        Self {
            major: version / 10_000,
            minor: version / 100 % 100,
            stepping: version % 100,
        }
    }

    /// The processor's name, in which the last two numbers are hexadecimal digits. Numbers too
    /// large for one digit name no processor.
    pub fn processor(self) -> Option<String> {
        let Self {
            major,
            minor,
            stepping,
        } = self;
        (minor < 16 && stepping < 16).then(|| format!("gfx{major}{minor:x}{stepping:x}"))
    }
}

impl FromStr for GfxVersion {
    type Err = MalformedOverride;

    /// Reads as the runtime's `%u.%u.%u` does: blanks may precede a number, but not follow one.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Vec<_> = text
            .split('.')
            .map(|part| part.trim_start().parse())
            .collect();
        match numbers[..] {
            [Ok(major @ ..=63), Ok(minor @ ..=255), Ok(stepping @ ..=255)] => Ok(Self {
                major,
                minor,
                stepping,
            }),
            _ => Err(MalformedOverride(text.to_owned())),
        }
    }
}

impl fmt::Display for GfxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.stepping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn the_table_names_only_real_processors() {
        let catalog = Catalog::builtin();
        let in_rules = TABLE
            .rule
            .iter()
            .flat_map(|rule| [&rule.devices, &rule.code]);
        for name in TABLE.identical.iter().chain(in_rules).flatten() {
            assert!(catalog.processor(name).is_some(), "{name}");
        }
    }

    #[test]
    fn nothing_safe_crosses_generations_or_loses_registers() {
        let catalog = Catalog::builtin();
        for device in catalog.processors() {
            for code in safe_for(&device.name) {
                let major = |name| GfxVersion::of(name).unwrap().major;
                assert_eq!(major(&device.name), major(code));
                assert!(
                    catalog.processor(code).unwrap().vgprs <= device.vgprs,
                    "{code}"
                );
            }
        }
    }

    #[test]
    fn the_usual_override_comes_first() {
        assert_eq!(safe_for("gfx1035")[0], "gfx1030");
        assert_eq!(safe_for("gfx1103"), ["gfx1102"]);
        assert_eq!(safe_for("gfx90c")[0], "gfx900");
        assert!(safe_for("gfx90a").is_empty());
    }

    #[test]
    fn names_and_numbers_agree_for_every_processor() {
        for processor in Catalog::builtin().processors() {
            if let (Some(kfd), Some(version)) =
                (processor.kfd_version, GfxVersion::of(&processor.name))
            {
                assert_eq!(GfxVersion::from_kfd(kfd), version);
                assert_eq!(version.processor().as_ref(), Some(&processor.name));
                assert_eq!(version.to_string().parse(), Ok(version));
            }
        }
    }

    #[test]
    fn values_that_the_runtime_refuses_are_malformed() {
        for text in [
            "", "gfx1030", "10.3", "9.0.a", "10.3.0.0", "10.3.0 ", "64.0.0", "10.3.256",
        ] {
            assert!(text.parse::<GfxVersion>().is_err(), "{text:?}");
        }
    }
}
