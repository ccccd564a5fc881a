"""`args` beside `resolve`, and the compile time that `--cover` saves."""

import json
import os
from pathlib import Path

from bench import harness
from tests import provision

LLVM = Path("/usr/lib/llvm-22/bin")
# Tiled matrix products in many shapes, as a math library instantiates them.
KERNELS = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
template <class T, int M, int N>
__attribute__((global)) void product(const T *a, const T *b, T *c, int depth, int width) {
  int row = __builtin_amdgcn_workgroup_id_x() * M, column = __builtin_amdgcn_workitem_id_x() * N;
  T sum[M][N] = {};
  for (int k = 0; k < depth; ++k)
    for (int i = 0; i < M; ++i)
      for (int j = 0; j < N; ++j) sum[i][j] += a[(row + i) * depth + k] * b[k * width + column + j];
  for (int i = 0; i < M; ++i)
    for (int j = 0; j < N; ++j) c[(row + i) * width + column + j] = sum[i][j];
}
"""


def main(scratch: Path) -> None:
    start_up(scratch)
    cover(scratch)


def start_up(scratch: Path) -> None:
    def measure(*words: str) -> harness.Timing:
        return harness.measure([provision.hiparch(), *words], runs=500, warmup=50, cwd=scratch)

    for consumer, name in [
        ("rocfft@6.2", "gfx110X-all"),
        ("vllm", "gfx110X-all"),
        ("torch", "all"),
    ]:
        ours, theirs = measure("args", consumer, name), measure("resolve", name)
        harness.compare(f"`args {consumer} {name}`", ours, "`resolve`", theirs, "1x")


def cover(scratch: Path) -> None:
    provision.apt("clang-22", "clang-tools-22", "lld-22")
    os.environ["PATH"] = f"{LLVM}{os.pathsep}{os.environ['PATH']}"
    shapes = [
        (kind, m, n) for kind in ("float", "double", "int") for m in (2, 4, 8) for n in (2, 4, 8)
    ]
    instances = (
        f"template __attribute__((global)) void product<{kind}, {m}, {n}>"
        f"(const {kind} *, const {kind} *, {kind} *, int, int);\n"
        for kind, m, n in shapes
    )
    (scratch / "k.hip").write_text(KERNELS + "".join(instances))

    def compile_for(*names: str) -> tuple[harness.Timing, int]:
        spelled = provision.call(
            provision.hiparch(), "args", "clang@22", *names, "--json", cwd=scratch
        )
        command = [str(LLVM / "clang"), "-x", "hip", "-nogpulib", "-nogpuinc", "-O3", "-c", "k.hip"]
        timing = harness.measure(
            [*command, *json.loads(spelled)["args"]], runs=3, warmup=0, cwd=scratch
        )
        return timing, (scratch / "k.o").stat().st_size

    (ours, small), (theirs, large) = compile_for("dgpu-all", "--cover"), compile_for("dgpu-all")
    work = f"Compile {len(shapes)} kernels for `dgpu-all --cover`"
    harness.compare(work, ours, "`dgpu-all`", theirs, "2.5x")
    harness.figure("The same, in CPU time", f"{theirs.cpu / ours.cpu:.1f}x less")
    harness.figure("The object's size", f"{large / small:.1f}x smaller")
