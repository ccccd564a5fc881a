//! Small compiles that show which targets a toolchain builds. They are judged by their exit
//! status and their output, never by a message, whose wording changes from release to release.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hiparch_targets::{Catalog, Finding, NvidiaArch, TargetId, Vendor, join};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bitcode::lacks_bitcode_for;
use super::cache::{ProbeCache, stamp};
use super::compile::Runner;
use super::installation::MAIN_HEADER;
use super::recipe::{HIP_KERNEL, Recipe, whole_compile};
use super::{Intent, Platform, Toolchain, headers};
use crate::process::run;

/// What keeps a target from being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    /// The compiler does not know the target.
    Compiler,
    /// The compiler knows it, but the device libraries lack it or do not suit the compiler.
    DeviceLibraries,
    /// Something that is not the target's fault.
    Toolchain,
}

/// Why a target and a compiler do not suit each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CompilerSupport {
    /// Compilers have dropped it, though perhaps not yet this one.
    Retired,
    /// It needs a newer compiler.
    TooNew,
}

/// Why a target's probe failed, with the compiler's own words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Refusal {
    pub obstacle: Obstacle,
    pub detail: String,
    /// What the compiler itself shows of that.
    pub standing: Option<CompilerSupport>,
}

/// The answer for one target.
pub(super) type Verdict = Result<(), Refusal>;

/// Runs the probes of one toolchain, or takes their answers from the cache.
pub(super) struct Prober<'a> {
    toolchain: &'a Toolchain,
    catalog: &'a Catalog,
    cache: &'a ProbeCache,
    runner: Runner<'a>,
    /// The part of each cache key that stands for the toolchain.
    identity: String,
}

impl<'a> Prober<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        catalog: &'a Catalog,
        cache: &'a ProbeCache,
        limit: Duration,
    ) -> Self {
        let compiler = &toolchain.device_compiler;
        let host = (toolchain.cxx.as_ref()).filter(|_| toolchain.platform == Platform::Nvidia);
        let compilers = [Some(compiler), host].map(|c| c.map(|c| c.fingerprint(limit)));
        let header = stamp(&toolchain.root.join(MAIN_HEADER));
        let libraries = toolchain.device_libraries.as_deref().map(stamp);
        let flags = &toolchain.compile_flags;
        Self {
            toolchain,
            catalog,
            cache,
            runner: Runner::new(toolchain, limit),
            identity: format!("{compilers:?} {header} {libraries:?} {flags:?}"),
        }
    }

    /// A verdict for each target, and what is wrong with the toolchain as a whole.
    pub fn probe(&self, targets: &[TargetId]) -> Result<(Vec<Verdict>, Option<Finding>), Finding> {
        let key = |target: &TargetId| format!("target {target} {}", self.identity);
        let known: Vec<Option<Verdict>> = targets.iter().map(|t| self.cache.get(&key(t))).collect();
        // With every answer known, no thread is started.
        let verdicts: Vec<Verdict> = match known.iter().cloned().collect() {
            Some(all) => all,
            None => {
                hiparch_files::start_threads();
                (targets.par_iter().zip(&known).with_max_len(1))
                    .map(|(target, known)| known.clone().map_or_else(|| self.target(target), Ok))
                    .collect::<Result<_, _>>()?
            }
        };
        let buildable = targets
            .iter()
            .zip(&verdicts)
            .find(|(_, verdict)| verdict.is_ok());
        let fault = self.headers(buildable.map(|(target, _)| target))?;
        for ((target, verdict), known) in targets.iter().zip(&verdicts).zip(known) {
            let lasts = match verdict {
                Ok(()) => true,
                Err(refusal) => {
                    !fault.as_ref().is_some_and(Finding::is_error)
                        && self.is_lasting(target, refusal)
                }
            };
            if known.is_none() && lasts {
                self.cache.put(&key(target), verdict);
            }
        }
        Ok((verdicts, fault))
    }

    /// Targets that the compiler would build although no flag names them.
    pub fn hidden_targets(&self) -> Option<Finding> {
        let (toolchain, key) = (self.toolchain, format!("intent {}", self.identity));
        if !toolchain.is_amd_clang() || self.cache.get::<()>(&key).is_some() {
            return None;
        }
        let compiler = &toolchain.device_compiler.path;
        let intent = Intent::of(compiler, Path::new("."), &toolchain.compile_flags);
        let Some(intent) = intent.filter(|it| !it.targets.is_empty()) else {
            self.cache.put(&key, &());
            return None;
        };
        let (name, targets) = (compiler.display(), join(&intent.targets, " "));
        Some(Finding::warning(
            "hidden-targets",
            format!("{name} adds {targets} to every build, which no build file shows"),
            "take the target flags out of CCC_OVERRIDE_OPTIONS, its configuration files or its wrapper script",
        ))
    }

    /// The user will probably repair any other failure, perhaps in a way that no key shows.
    fn is_lasting(&self, target: &TargetId, refusal: &Refusal) -> bool {
        let libraries = self.toolchain.device_libraries.as_deref();
        refusal.obstacle == Obstacle::Compiler
            || libraries.is_some_and(|dir| lacks_bitcode_for(dir, target))
    }

    fn target(&self, target: &TargetId) -> Result<Verdict, Finding> {
        let (toolchain, runner) = (self.toolchain, &self.runner);
        let recipe = Recipe::of(toolchain.device_compiler.backend(), target);
        let quick = runner.compile(recipe.source, Some(target), recipe.flags)?;
        // clang refuses a target that it does not know, so its output need not show the target.
        // With -flto or -fgpu-rdc it does not.
        let is_clang = toolchain.is_amd_clang();
        if quick.succeeded() && (is_clang || holds_code(&quick.output, target)) {
            return Ok(Ok(()));
        }
        let whole = || runner.compile(HIP_KERNEL, Some(target), &whole_compile(toolchain));
        if is_clang && whole()?.succeeded() {
            return Ok(Ok(()));
        }
        let (obstacle, detail) = match quick.failure {
            Some(reply) => (self.obstacle(target, &recipe)?, reply.first_error_line()),
            None => (
                Obstacle::Compiler,
                format!("it exits 0, but its output holds no code for {target}"),
            ),
        };
        let is_nvidia = obstacle == Obstacle::Compiler && target.vendor() == Vendor::Nvidia;
        Ok(Err(Refusal {
            obstacle,
            detail,
            standing: is_nvidia.then(|| self.nvcc_support(target)).flatten(),
        }))
    }

    /// A part is blamed only if the compile works without it.
    fn obstacle(&self, target: &TargetId, recipe: &Recipe) -> Result<Obstacle, Finding> {
        let works = |target, flags: &[&str]| {
            let compiled = self.runner.compile(recipe.source, target, flags)?;
            Ok::<_, Finding>(compiled.failure.is_none())
        };
        let without_libraries = [recipe.flags, &["-nogpulib"]].concat();
        Ok(
            if !works(Some(target), recipe.bare_flags)? && works(None, recipe.bare_flags)? {
                Obstacle::Compiler
            } else if self.toolchain.is_amd_clang() && works(Some(target), &without_libraries)? {
                Obstacle::DeviceLibraries
            } else {
                Obstacle::Toolchain
            },
        )
    }

    /// Whether `target` lies below or above all that nvcc lists.
    fn nvcc_support(&self, target: &TargetId) -> Option<CompilerSupport> {
        let mut command = Command::new(&self.toolchain.device_compiler.path);
        command.arg("--list-gpu-arch");
        let listed = run(command, self.runner.limit).ok()?.text;
        let listed = listed
            .split_whitespace()
            .filter_map(NvidiaArch::parse)
            .map(|arch| arch.number);
        match target.nvidia()?.number {
            own if own < listed.clone().min()? => Some(CompilerSupport::Retired),
            own => (own > listed.max()?).then_some(CompilerSupport::TooNew),
        }
    }

    fn headers(&self, target: Option<&TargetId>) -> Result<Option<Finding>, Finding> {
        let key = format!("headers {target:?} {}", self.identity);
        if self.cache.get::<()>(&key).is_some() {
            return Ok(None);
        }
        let fault = headers::check(&self.runner, self.toolchain, self.catalog, target)?;
        if fault.is_none() {
            self.cache.put(&key, &());
        }
        Ok(fault)
    }
}

/// hcc takes any name, exits 0, and builds for another processor.
fn holds_code(output: &str, target: &TargetId) -> bool {
    match target.vendor() {
        Vendor::Amd => output.contains(&format!("-{}", target.processor)),
        Vendor::Nvidia | Vendor::Spirv => !output.is_empty(),
    }
}
