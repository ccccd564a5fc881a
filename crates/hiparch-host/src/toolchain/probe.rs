//! Small compiles that show what a toolchain can do. They are judged by their exit status and
//! what they produce, never by a message, whose wording changes from release to release.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::slice;
use std::sync::OnceLock;
use std::time::Duration;

use hiparch_targets::{TargetId, Vendor};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::installation::MAIN_HEADER;
use super::layout::{real, text};
use super::memo::{Memo, stamp};
use super::{CompilerKind, Platform, Toolchain};
use crate::Finding;
use crate::process::{RunError, run};

/// Uses the device libraries and no header, since parsing headers is nine tenths of a compile.
const CLANG_KERNEL: &str = r#"extern "C" __attribute__((device)) float __ocml_sin_f32(float);
extern "C" __attribute__((global)) void probe(float *x) { *x = __ocml_sin_f32(*x); }
"#;
const HCC_KERNEL: &str = "int probe(int x) [[hc]] { return x; }\n";
const NVCC_KERNEL: &str = "__global__ void probe(float *x) { *x += 1; }\n";
const HIP_KERNEL: &str = "#include <hip/hip_runtime.h>
__global__ void probe(float *x) { x[threadIdx.x] += 1; }
";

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

/// Why a target's probe failed, with the compiler's own words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Refusal {
    pub obstacle: Obstacle,
    pub detail: String,
}

/// The answer for one target.
pub(super) type Verdict = Result<(), Refusal>;

/// What one compile came to.
struct Outcome {
    /// The compiler's complaint, if it failed.
    failure: Option<String>,
    product: String,
    dependencies: String,
}

/// Runs the probes of one toolchain.
pub(super) struct Prober<'a> {
    toolchain: &'a Toolchain,
    memo: &'a Memo,
    limit: Duration,
    /// The part of each cache key that stands for the toolchain.
    identity: String,
    /// Set by the first probe that hangs, so that the rest need not hang too.
    stuck: OnceLock<Finding>,
}

impl<'a> Prober<'a> {
    pub fn new(toolchain: &'a Toolchain, memo: &'a Memo, limit: Duration) -> Self {
        let compiler = &toolchain.device_compiler;
        let header = toolchain.root.join(MAIN_HEADER);
        let host = toolchain
            .cxx
            .as_ref()
            .filter(|_| toolchain.platform == Platform::Nvidia);
        let files = [
            Some(&compiler.path),
            Some(&header),
            toolchain.device_libraries.as_ref(),
            host.map(|cxx| &cxx.path),
        ];
        let stamps = files.map(|file| file.map(|file| stamp(file)));
        let identity = format!("{compiler} {stamps:?} {:?}", toolchain.compile_flags);
        Self {
            toolchain,
            memo,
            limit,
            identity,
            stuck: OnceLock::new(),
        }
    }

    /// A verdict for each target, and what is wrong with the toolchain as a whole.
    pub fn probe(&self, targets: &[TargetId]) -> Result<(Vec<Verdict>, Option<Finding>), Finding> {
        let key = |target: &TargetId| format!("target {target} {}", self.identity);
        let known: Vec<Option<Verdict>> = targets.iter().map(|t| self.memo.get(&key(t))).collect();
        // With every answer known, no thread is started.
        let verdicts: Vec<Verdict> = match known.iter().cloned().collect() {
            Some(all) => all,
            None => (targets.par_iter().zip(&known).with_max_len(1))
                .map(|(target, known)| known.clone().map_or_else(|| self.target(target), Ok))
                .collect::<Result<_, _>>()?,
        };
        let buildable = targets
            .iter()
            .zip(&verdicts)
            .find(|(_, verdict)| verdict.is_ok());
        let fault = self.headers(buildable.map(|(target, _)| target))?;
        for ((target, verdict), known) in targets.iter().zip(&verdicts).zip(known) {
            // A broken toolchain is about to be repaired, perhaps in a way that no key shows.
            if known.is_none() && (verdict.is_ok() || fault.is_none()) {
                self.memo.put(&key(target), verdict);
            }
        }
        Ok((verdicts, fault))
    }

    fn target(&self, target: &TargetId) -> Result<Verdict, Finding> {
        let recipe = Recipe::of(self.toolchain.device_compiler.backend(), target);
        let outcome = self.compile(recipe.source, Some(target), recipe.flags)?;
        // hcc takes any name, exits 0, and builds for another processor.
        let holds_target = target.vendor() != Vendor::Amd
            || outcome.product.contains(&format!("-{}", target.processor));
        let (detail, compiled) = match outcome.failure {
            Some(complaint) => (complaint, false),
            None if holds_target && !outcome.product.is_empty() => return Ok(Ok(())),
            None => (
                format!("it exits 0, but its output holds no code for {target}"),
                true,
            ),
        };
        let knows_target = || -> Result<bool, Finding> {
            Ok(self
                .compile(recipe.source, Some(target), recipe.bare_flags)?
                .failure
                .is_none())
        };
        let obstacle = match !compiled && knows_target()? {
            true => recipe.other_obstacle,
            false => Obstacle::Compiler,
        };
        Ok(Err(Refusal { obstacle, detail }))
    }

    /// Compiles a kernel with HIP's header, and checks whose header that was.
    fn headers(&self, target: Option<&TargetId>) -> Result<Option<Finding>, Finding> {
        let key = format!("headers {target:?} {}", self.identity);
        if self.memo.get::<()>(&key).is_some() {
            return Ok(None);
        }
        let Toolchain {
            platform,
            device_compiler,
            root,
            ..
        } = self.toolchain;
        let depth: &[&str] = match (platform, device_compiler.backend()) {
            (Platform::Amd, CompilerKind::Clang) => &["--cuda-device-only", "-c"],
            (Platform::Nvidia, _) => &["-ptx"],
            (Platform::Cpu, _) => &["-std=c++17", "-fsyntax-only"],
            _ => &["-c"],
        };
        let flags = [depth, &["-MD", "-MF", "probe.d"]].concat();
        let outcome = self.compile(HIP_KERNEL, target, &flags)?;
        let own = root.join(MAIN_HEADER);
        let cannot_compile = |complaint: &str| {
            Finding::error(
                "headers-unfit",
                format!(
                    "{device_compiler} cannot compile a kernel with {}: {complaint}",
                    own.display()
                ),
                "use a compiler that this HIP release supports, or a HIP release made for this compiler",
            )
        };
        Ok(
            match (included_header(&outcome.dependencies), outcome.failure) {
                (Some(other), _) if real(&other) != real(&own) => Some(Finding::error(
                    "headers-shadowed",
                    format!(
                        "{device_compiler} includes {} in place of {}",
                        other.display(),
                        own.display()
                    ),
                    "take the other folder out of CPATH and the compiler's flags",
                )),
                (_, Some(complaint)) => Some(cannot_compile(&complaint)),
                (None, None) => Some(cannot_compile("it exits 0 without reading the header")),
                (Some(_), None) => {
                    self.memo.put(&key, &());
                    None
                }
            },
        )
    }

    fn compile(
        &self,
        source: &str,
        target: Option<&TargetId>,
        flags: &[&str],
    ) -> Result<Outcome, Finding> {
        if let Some(finding) = self.stuck.get() {
            return Err(finding.clone());
        }
        let toolchain = self.toolchain;
        let attempt = || -> Result<Outcome, RunError> {
            let scratch = tempfile::tempdir()?;
            let dir = scratch.path();
            fs::write(dir.join("probe.cpp"), source)?;
            let mut command = Command::new(&toolchain.device_compiler.path);
            command
                .current_dir(dir)
                // clang leaves folders behind in there.
                .env("TMPDIR", dir)
                .args(&toolchain.compile_flags)
                .args(toolchain.target_flags(target.map_or(&[], slice::from_ref)))
                .args(flags)
                .args(toolchain.language_flags())
                .args(["probe.cpp", "-o", "probe.out"]);
            let reply = run(command, self.limit)?;
            Ok(Outcome {
                failure: (!reply.success).then(|| reply.gist()),
                product: text(&dir.join("probe.out")),
                dependencies: text(&dir.join("probe.d")),
            })
        };
        attempt().map_err(|error| {
            let finding = Finding::error(
                "probe-failed",
                format!("a probe compile with {} {error}", toolchain.device_compiler),
                "check the compiler and the folder for temporary files, raise --timeout, or pass --no-probe",
            );
            self.stuck.get_or_init(|| finding).clone()
        })
    }
}

/// How one compiler is asked about one target.
struct Recipe {
    source: &'static str,
    flags: &'static [&'static str],
    /// Flags under which nothing can fail but the compiler's knowing the target.
    bare_flags: &'static [&'static str],
    /// What is to blame if it does know the target.
    other_obstacle: Obstacle,
}

impl Recipe {
    fn of(compiler: CompilerKind, target: &TargetId) -> Self {
        let clang = Self {
            source: CLANG_KERNEL,
            flags: &["--cuda-device-only", "-nogpuinc", "-S"],
            bare_flags: &[
                "--cuda-device-only",
                "-nogpuinc",
                "-nogpulib",
                "-fsyntax-only",
            ],
            other_obstacle: Obstacle::DeviceLibraries,
        };
        match (compiler, target.vendor()) {
            (CompilerKind::Nvcc, _) => Self {
                source: NVCC_KERNEL,
                flags: &["-fatbin"],
                bare_flags: &["-fatbin", "--dryrun"],
                other_obstacle: Obstacle::Toolchain,
            },
            // hcc generates code only when it links.
            (CompilerKind::Hcc, _) => Self {
                source: HCC_KERNEL,
                flags: &["-shared", "-fPIC"],
                bare_flags: &["-fsyntax-only"],
                other_obstacle: Obstacle::Toolchain,
            },
            // The translator to SPIR-V runs only in a whole compile.
            (_, Vendor::Spirv) => Self {
                flags: &["--cuda-device-only", "-nogpuinc", "-c"],
                other_obstacle: Obstacle::Toolchain,
                ..clang
            },
            _ => clang,
        }
    }
}

/// The `hip/hip_runtime.h` that a rule in Make's syntax lists first.
fn included_header(rule: &str) -> Option<PathBuf> {
    let rule = rule
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let mut paths = rule.split_whitespace().map(|word| word.replace('\0', " "));
    let header = paths.find(|path| Path::new(path).ends_with("hip/hip_runtime.h"))?;
    Some(header.into())
}
