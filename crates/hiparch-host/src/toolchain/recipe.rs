//! The smallest compile that shows whether a compiler builds a target.

use hiparch_targets::{TargetId, Vendor};

use super::{CompilerKind, Obstacle};

/// Uses the device libraries and no header, since parsing headers is nine tenths of a compile.
const CLANG_KERNEL: &str = r#"extern "C" __attribute__((device)) float __ocml_sin_f32(float);
extern "C" __attribute__((global)) void probe(float *x) { *x = __ocml_sin_f32(*x); }
"#;
const HCC_KERNEL: &str = "int probe(int x) [[hc]] { return x; }\n";
const NVCC_KERNEL: &str = "__global__ void probe(float *x) { *x += 1; }\n";

/// How one compiler is asked about one target.
pub(super) struct Recipe {
    pub source: &'static str,
    pub flags: &'static [&'static str],
    /// Flags under which nothing can fail but the compiler's knowing the target.
    pub bare_flags: &'static [&'static str],
    /// What is to blame if it does know the target.
    pub other_obstacle: Obstacle,
}

impl Recipe {
    pub fn of(compiler: CompilerKind, target: &TargetId) -> Self {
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
