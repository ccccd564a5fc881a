"""`hiparch doctor` beside hipconfig and CMake's flag checks, and `gpus` beside LLVM's tool."""

import json
import os
from pathlib import Path

from bench import harness
from tests import provision

# What ROCm's rocm_check_target_ids does.
CHECKS = """cmake_minimum_required(VERSION 3.21)
project(checks CXX)
include(CheckCXXCompilerFlag)
foreach(target IN LISTS TARGETS)
  check_cxx_compiler_flag("-xhip --offload-arch=${target}" HAS_${target})
endforeach()
"""


def flag_checks(scratch: Path, targets: list[str]) -> harness.Timing:
    """The time of the checks alone: the compiler has been identified before."""
    (scratch / "CMakeLists.txt").write_text(CHECKS)
    build = scratch / "build"
    provision.call("cmake", "-GNinja", "-S", scratch, "-B", build, "-DCMAKE_CXX_COMPILER=hipcc")
    command = ["cmake", "-UHAS_*", f"-DTARGETS={';'.join(targets)}", str(build)]
    return harness.measure(command, runs=1, warmup=0)


def main(scratch: Path) -> None:
    provision.apt("hipcc", "libamdhip64-dev", "cmake", "ninja-build", "clang-tools-22")
    hiparch = provision.hiparch()
    cache = scratch / "cache"
    os.environ["HIPARCH_CACHE_DIR"] = str(cache)
    empty_cache = ["rm", "-rf", str(cache)]
    targets = json.loads(provision.call(hiparch, "resolve", "all", "--json"))["build"]
    every = f"{len(targets)} targets"

    hipconfig = harness.measure(["hipconfig", "--full"])
    # Debian's compiler lacks some of the targets, so `all` exits 1.
    for work, names, code in [
        ("doctor --no-probe", ["--no-probe"], 0),
        ("doctor, cached", ["gfx906"], 0),
        (f"doctor, cached, {every}", ["all"], 1),
    ]:
        ours = harness.measure([hiparch, "doctor", *names], runs=50, code=code)
        harness.compare(work, ours, "hipconfig --full", hipconfig, "20x")
    ours = harness.measure([hiparch, "doctor", "--no-probe"], prepare=empty_cache)
    harness.compare("doctor --no-probe, empty cache", ours, "hipconfig --full", hipconfig, "20x")

    ours = harness.measure([hiparch, "doctor", "all"], runs=3, prepare=empty_cache, code=1)
    theirs = flag_checks(scratch, targets)
    harness.compare(f"doctor, empty cache, {every}", ours, "CMake's flag checks", theirs, "4x")
    del os.environ["HIPARCH_CACHE_DIR"]

    theirs = harness.measure(["/usr/lib/llvm-22/bin/offload-arch"])
    harness.compare(
        "gpus, none present", harness.measure([hiparch, "gpus"], runs=50), "offload-arch", theirs
    )
