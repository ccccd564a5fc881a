//! The rules: their IDs, weights and explanations.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;

/// A kind of mistake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// `AMDGPU_TARGETS` where `GPU_TARGETS` belongs.
    DeprecatedName,
    /// One side uses one name, and the other side the other.
    HalfRenamed,
    /// A CMake setting that has no effect where it stands.
    IneffectiveSetting,
    /// An option that the project never reads.
    IgnoredOption,
    /// A fixed list that replaces the user's.
    OverriddenChoice,
    /// A cached copy that does not follow a reconfigure.
    StaleCache,
    /// A name that is no processor.
    UnknownTarget,
    /// A processor that compilers have dropped.
    RetiredTarget,
    /// A feature suffix that the compiler refuses.
    IllegalFeature,
    /// Target IDs that cannot be built together.
    ClashingTargets,
    /// A list joined in a way that its consumer does not split.
    WrongSeparator,
    /// A list that falls apart before it reaches its consumer.
    UnquotedList,
    /// Targets taken from the machine that builds.
    BuilderGpu,
    /// A compiler flag that has been dropped.
    RetiredFlag,
    /// A compiler recognised by its file name.
    CompilerName,
}

/// How sure a finding is to harm a build.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The build fails, or builds for other targets than were asked for.
    Error,
    /// That happens with some toolchains, machines or options.
    Warning,
}

/// All that is said of a rule.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Description {
    /// The rule.
    pub rule: Rule,
    #[serde(skip)]
    id: &'static str,
    /// The weight of its findings.
    pub severity: Severity,
    /// What it finds, in one line.
    pub summary: &'static str,
    /// Why that matters, and what to do.
    pub explanation: &'static str,
}

/// Every rule, in the order of [`Rule`].
pub const RULES: [Description; 15] = [
    Description {
        rule: Rule::DeprecatedName,
        id: "deprecated-name",
        severity: Severity::Warning,
        summary: "AMDGPU_TARGETS stands where GPU_TARGETS belongs",
        explanation: "HIP's CMake package has read GPU_TARGETS since ROCm 3.5, and warns about \
            AMDGPU_TARGETS from 6.4. `hiparch migrate` renames the option throughout a project \
            and keeps the old name working. A call into another project can change only once that \
            project reads the new name.",
    },
    Description {
        rule: Rule::HalfRenamed,
        id: "half-renamed",
        severity: Severity::Error,
        summary: "One side uses the old name and the other side the new",
        explanation: "A caller passes one name while the project reads only the other, or a \
            variable is set under one name and read under the other. Nothing fails, and the build \
            uses a default or empty list. Rename the reader first, then its callers.",
    },
    Description {
        rule: Rule::IneffectiveSetting,
        id: "ineffective-setting",
        severity: Severity::Error,
        summary: "A CMake setting has no effect where it stands",
        explanation: "find_package(hip), and every ROCm package that depends on it, turns \
            GPU_TARGETS into compiler flags once and caches the variable. Enabling the HIP \
            language caches CMAKE_HIP_ARCHITECTURES, and each target copies it when it is \
            created. A value that comes later, or that stays inside a function, is never used. \
            Move it up.",
    },
    Description {
        rule: Rule::IgnoredOption,
        id: "ignored-option",
        severity: Severity::Error,
        summary: "The project never reads the option that is passed",
        explanation: "hip::device reads GPU_TARGETS, the HIP language reads \
            CMAKE_HIP_ARCHITECTURES, and neither reads the environment or a name that is spelt \
            nearly right. CMake goes on with the default targets.",
    },
    Description {
        rule: Rule::OverriddenChoice,
        id: "overridden-choice",
        severity: Severity::Warning,
        summary: "A fixed list replaces the user's choice",
        explanation: "A plain set() hides the cache entry that -D creates, and FORCE overwrites \
            it. Give the list as a cache default, or set it only if the variable is unset. \
            Expanding or filtering the user's own value is not reported.",
    },
    Description {
        rule: Rule::StaleCache,
        id: "stale-cache",
        severity: Severity::Warning,
        summary: "A cached copy of the targets does not follow a reconfigure",
        explanation: "set(... CACHE) writes on the first configure only. A cache entry that is \
            computed from a list of targets keeps its first value when the user changes that list \
            in the same build folder. Make the copy a normal variable.",
    },
    Description {
        rule: Rule::UnknownTarget,
        id: "unknown-target",
        severity: Severity::Error,
        summary: "A name in a list of targets is no processor",
        explanation: "Compilers take exact, lower-case processor names, and no families or \
            products. Projects that filter their list drop such a name without a word. For a \
            processor newer than hiparch, add it with --catalog.",
    },
    Description {
        rule: Rule::RetiredTarget,
        id: "retired-target",
        severity: Severity::Warning,
        summary: "Current compilers no longer know a target",
        explanation: "A list that holds a retired processor fails to build with a newer compiler. \
            Remove it. Lists that only test for or exclude targets are not reported.",
    },
    Description {
        rule: Rule::IllegalFeature,
        id: "illegal-feature",
        severity: Severity::Error,
        summary: "The compiler refuses a feature suffix",
        explanation: "A target ID may end in :sramecc and :xnack, each once and with + or -, and \
            only where the processor has that mode. `hiparch show NAME` lists them.",
    },
    Description {
        rule: Rule::ClashingTargets,
        id: "clashing-targets",
        severity: Severity::Error,
        summary: "Targets or flags cannot be built together",
        explanation: "All IDs of one processor must name the same features: gfx90a beside \
            gfx90a:xnack+ is refused, while gfx90a:xnack- beside it is fine. Generic targets need \
            code object version 6.",
    },
    Description {
        rule: Rule::WrongSeparator,
        id: "wrong-separator",
        severity: Severity::Error,
        summary: "A list is joined in a way that its consumer does not split",
        explanation: "CMake splits at semicolons, --offload-arch at commas, PyTorch at semicolons \
            or spaces. Any other list counts as one name, so the build fails late, or the \
            project's tests on the list go wrong. `hiparch args` spells a list for each \
            consumer.",
    },
    Description {
        rule: Rule::UnquotedList,
        id: "unquoted-list",
        severity: Severity::Error,
        summary: "A list falls apart before it reaches its consumer",
        explanation: "A shell ends a command at an unquoted semicolon and a word at a space, and \
            CMake splits a command's argument at a semicolon, so only the first target arrives. \
            Quote the list. For ExternalProject_Add, use CMAKE_CACHE_ARGS or LIST_SEPARATOR.",
    },
    Description {
        rule: Rule::BuilderGpu,
        id: "builder-gpu",
        severity: Severity::Warning,
        summary: "The targets depend on the GPU of the machine that builds",
        explanation: "`native`, an empty list and the output of rocm_agent_enumerator or \
            amdgpu-arch give different binaries on different machines, and a failure or the \
            compiler's default where there is no GPU. Name the targets, or put detection behind \
            an option.",
    },
    Description {
        rule: Rule::RetiredFlag,
        id: "retired-flag",
        severity: Severity::Warning,
        summary: "A compiler flag has been retired",
        explanation: "clang refuses --amdgpu-target, which hipcc only translates, with a warning \
            from ROCm 5.4. -msram-ecc, -mxnack and their negations became the suffixes :sramecc \
            and :xnack of a target ID in ROCm 4.1.",
    },
    Description {
        rule: Rule::CompilerName,
        id: "compiler-name",
        severity: Severity::Warning,
        summary: "A compiler is recognised by its file name",
        explanation: "The same compiler runs as hipcc, hipcc.bat, amdclang++, clang++-19 or \
            behind a wrapper of MPI, Cray or Spack, so a test of the name takes the wrong branch. \
            Test CMAKE_CXX_COMPILER_ID or HIP_PLATFORM, or try the flag with \
            check_cxx_compiler_flag.",
    },
];

impl Rule {
    /// The rule's ID, weight and explanation.
    pub fn description(self) -> &'static Description {
        &RULES[self as usize]
    }

    /// The ID that output, options and comments use.
    pub fn id(self) -> &'static str {
        self.description().id
    }

    /// Whether its edits are part of the rename, which is applied as a whole.
    pub fn is_rename(self) -> bool {
        matches!(self, Self::DeprecatedName | Self::HalfRenamed)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.id())
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let known = RULES
            .iter()
            .find(|rule| rule.id.eq_ignore_ascii_case(id.trim()));
        known.map(|known| known.rule).ok_or_else(|| {
            let ids = RULES.map(|rule| rule.id).join(", ");
            format!("there is no rule `{id}`; the rules are {ids}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_has_one_id_everywhere() {
        for description in &RULES {
            assert_eq!(description.rule.id(), description.id);
            assert_eq!(description.id.parse(), Ok(description.rule));
            assert_eq!(serde_json::json!(description.rule), description.id);
        }
    }
}
