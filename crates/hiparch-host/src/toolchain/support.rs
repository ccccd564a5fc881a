//! Three answers for each target, kept apart: it exists, it builds, and it is of this
//! compiler's time.

use std::collections::BTreeMap;
use std::path::Path;

use hiparch_targets::{Catalog, TargetId, Vendor};
use schemars::JsonSchema;
use serde::Serialize;

use super::layout::first;
use super::probe::Verdict;
use super::{Obstacle, Toolchain};
use crate::{Finding, Severity};

const LLVM_DEFAULTING_TO_VERSION_6: u32 = 21;

/// What is known of one target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TargetCheck {
    /// The target.
    pub target: TargetId,
    /// Whether the catalog knows it. Null for NVIDIA's targets, which only nvcc knows.
    pub exists: Option<bool>,
    /// Whether this toolchain builds it. Null if no probe ran.
    pub builds: Option<bool>,
    /// What keeps it from being built.
    pub obstacle: Option<Obstacle>,
    /// The compiler's own words on that.
    pub detail: Option<String>,
    /// The last LLVM release that builds it, if it has been retired.
    pub retired_after_llvm: Option<u32>,
    /// The first LLVM release that builds it, if this compiler is too old.
    pub needs_llvm: Option<u32>,
}

impl TargetCheck {
    /// The answers that need no probe.
    pub(super) fn new(target: &TargetId, catalog: &Catalog, toolchain: Option<&Toolchain>) -> Self {
        let processor = catalog.processor(&target.processor);
        let llvm = toolchain.and_then(|toolchain| toolchain.device_compiler.llvm());
        let since = processor.and_then(|processor| processor.llvm_first);
        let libraries = toolchain.and_then(|toolchain| toolchain.device_libraries.as_deref());
        let is_chip = processor.is_some_and(|processor| !processor.is_generic());
        let lacks_library = is_chip && libraries.is_some_and(|dir| lacks_library(dir, target));
        Self {
            target: target.clone(),
            exists: (target.vendor() != Vendor::Nvidia)
                .then(|| catalog.target(&target.to_string()).is_ok()),
            builds: None,
            obstacle: lacks_library.then_some(Obstacle::DeviceLibraries),
            detail: None,
            retired_after_llvm: processor.and_then(|processor| processor.llvm_last),
            needs_llvm: since.filter(|since| llvm.is_some_and(|llvm| llvm < *since)),
        }
    }

    /// Takes in a probe's verdict, which outranks what release numbers suggest: AMD's compilers
    /// are often ahead of theirs.
    pub(super) fn record(&mut self, verdict: Verdict, toolchain_works: bool) {
        self.builds = Some(verdict.is_ok() && toolchain_works);
        (self.obstacle, self.detail) = match verdict {
            Ok(()) => ((!toolchain_works).then_some(Obstacle::Toolchain), None),
            Err(refusal) => (Some(refusal.obstacle), Some(refusal.detail)),
        };
        self.needs_llvm = self
            .needs_llvm
            .filter(|_| self.obstacle == Some(Obstacle::Compiler));
    }

    /// The finding for this target alone, with `{}` where its name goes.
    fn problem(&self, toolchain: &Toolchain) -> Option<Finding> {
        let compiler = &toolchain.device_compiler;
        let detail = self.detail.as_deref().unwrap_or_default();
        let unprobed = self.builds.is_none();
        let refused = self.obstacle == Some(Obstacle::Compiler);
        // A compiler can be ahead of its number, but not behind it.
        let is_gone =
            (self.retired_after_llvm.zip(compiler.llvm())).is_some_and(|(last, own)| own > last);
        let is_certain = self.obstacle.is_some() || unprobed && is_gone;
        let severity = if is_certain {
            Severity::Error
        } else {
            Severity::Warning
        };
        let finding = |rule, message: String, fix: &str| Finding::new(severity, rule, message, fix);

        Some(
            match (self.retired_after_llvm, self.needs_llvm, self.obstacle) {
                _ if self.exists == Some(false) && self.builds != Some(true) => Finding::error(
                    "target-unknown",
                    "there is no target {}",
                    "correct the name; `hiparch list targets` has them all",
                ),
                (Some(last), _, None | Some(Obstacle::Compiler)) if self.needs_llvm.is_none() => {
                    finding(
                        "target-retired",
                        format!("{{}}: retired; LLVM {last} is the last release to build it"),
                        "take it out of the target list",
                    )
                }
                (_, Some(first), _) if refused || unprobed => finding(
                    "compiler-too-old",
                    format!("{{}}: needs LLVM {first} or later, and the compiler is {compiler}"),
                    "use a newer ROCm or clang, or take it out of the target list",
                ),
                (.., Some(Obstacle::Compiler)) => finding(
                    "target-refused",
                    format!("{{}}: unknown to {compiler}"),
                    match self.target.vendor() {
                        Vendor::Nvidia => {
                            "`nvcc --list-gpu-code` shows what this CUDA release builds"
                        }
                        _ => "use a compiler that has it, or take it out of the target list",
                    },
                ),
                (.., Some(Obstacle::DeviceLibraries)) => {
                    let dir = toolchain.device_libraries.as_deref()?;
                    let fault = match lacks_library(dir, &self.target) {
                        true => "lack it".to_owned(),
                        false => format!("do not work with {compiler}: {detail}"),
                    };
                    finding(
                        "device-libraries-unfit",
                        format!("{{}}: the device libraries in {} {fault}", dir.display()),
                        "name in HIP_DEVICE_LIB_PATH device libraries that have it, from an LLVM no newer than the compiler",
                    )
                }
                (.., Some(Obstacle::Toolchain)) if self.detail.is_some() => finding(
                    "target-fails",
                    format!("{{}}: known to {compiler}, but the compile fails: {detail}"),
                    "install or replace the tool that the message names",
                ),
                _ => return None,
            },
        )
    }
}

/// One finding for each cause, naming all the targets that share it.
pub(super) fn findings(
    checks: &[TargetCheck],
    catalog: &Catalog,
    toolchain: &Toolchain,
) -> Vec<Finding> {
    let mut causes: BTreeMap<(&str, String), (Finding, Vec<String>)> = BTreeMap::new();
    for check in checks {
        let problems = [
            check.problem(toolchain),
            generic_needs(check, catalog, toolchain),
        ];
        for problem in problems.into_iter().flatten() {
            let cause = causes.entry((problem.rule, problem.message.clone()));
            let (finding, names) = cause.or_insert((problem.clone(), vec![]));
            finding.severity = finding.severity.max(problem.severity);
            names.push(check.target.to_string());
        }
    }
    let named = |(mut finding, names): (Finding, Vec<String>)| {
        finding.message = finding.message.replacen("{}", &names.join(", "), 1);
        finding
    };
    causes.into_values().map(named).collect()
}

fn generic_needs(check: &TargetCheck, catalog: &Catalog, toolchain: &Toolchain) -> Option<Finding> {
    catalog
        .processor(&check.target.processor)
        .filter(|processor| processor.is_generic())?;
    if toolchain.is_older_than("6.4") {
        return Some(Finding::warning(
            "runtime-too-old",
            "{}: this HIP's runtime cannot load generic code",
            "run the result on ROCm 6.4 or later",
        ));
    }
    (check.builds == Some(true) && toolchain.device_compiler.llvm()? < LLVM_DEFAULTING_TO_VERSION_6)
        .then(|| {
            Finding::note(
                "code-object-version",
                "{}: needs code object version 6, which may not be this compiler's default",
                "pass -mcode-object-version=6, as `hiparch build` does",
            )
        })
}

/// Whether `dir` has a library for each processor, and none for this one.
fn lacks_library(dir: &Path, target: &TargetId) -> bool {
    let Some(isa) = target.processor.strip_prefix("gfx") else {
        return false;
    };
    let has = |pattern: &str| first(dir, &[pattern]).is_some();
    !has(&format!("oclc_isa_version_{isa}.bc"))
        && !has(&format!("oclc_isa_version_{isa}.amdgcn.bc"))
        && has("oclc_isa_version_*")
}
