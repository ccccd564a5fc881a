"""The same work through CMake, Python and `build.rs`, beside the command line."""

import importlib
import json
import os
import shutil
import statistics
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import harness
from tests import provision


def main(scratch: Path) -> None:
    cmake(scratch)
    python()
    build_script(scratch)


def cmake(scratch: Path) -> None:
    provision.apt("cmake")
    provision.call(provision.hiparch(), "cmake", "--no-config", scratch)
    oracle = provision.shared("reference/select.cmake")
    select = scratch / "select.cmake"
    select.write_text("find_package(hiparch REQUIRED)\nhiparch_select(gfx110X-all)\n")

    def measure(script: Path, *defines: str) -> harness.Timing:
        command = ["cmake", "-DTHEROCK_AMDGPU_FAMILIES=gfx110X-all", *defines, "-P", str(script)]
        return harness.measure(command, runs=100, cwd=scratch)

    theirs = measure(oracle)
    drop_in = measure(
        oracle, f"-DREGISTRY={scratch}/lib/cmake/hiparch/therock_amdgpu_targets.cmake"
    )
    harness.compare("CMake: the drop-in", drop_in, "TheRock's file", theirs)
    ours = measure(select, f"-DCMAKE_PREFIX_PATH={scratch}")
    harness.compare("CMake: `hiparch_select`", ours, "TheRock's file", theirs)


def python() -> None:
    os.environ["HIPARCH_BINARY"] = str(provision.hiparch())
    sys.path.insert(0, str(provision.ROOT / "python"))
    hiparch = importlib.import_module("hiparch")
    warnings.simplefilter("ignore", hiparch.HiparchWarning)
    small, large = provision.artifact("sglang"), provision.artifact("onnxruntime_rocm")
    cases: list[tuple[str, Callable[[], object], list[str | Path]]] = [
        ("`resolve`", partial(hiparch.resolve, "all"), ["resolve", "all"]),
        ("`args`", partial(hiparch.args, "hip", "gfx942"), ["args", "hip", "gfx942"]),
        ("`gpus`", hiparch.gpus, ["gpus"]),
        ("`inspect`, 5 MB wheel", partial(hiparch.inspect, small), ["inspect", small]),
        (
            "`verify`, 57 MB wheel",
            partial(hiparch.verify, large, gpus="gfx942"),
            ["verify", large, "--for=gfx942"],
        ),
    ]
    for work, call, words in cases:
        wall = statistics.median(timeit.repeat(call, number=1, repeat=30))
        command = harness.measure([provision.hiparch(), *words], runs=30)
        harness.compare(f"Python: {work}", harness.Timing(wall, 0), "the command", command)


def build_script(scratch: Path) -> None:
    """The example's whole script as cargo builds it, unoptimised, with `true` for the compiler."""
    provision.apt("clang-22", "clang-tools-22", "lld-22")
    example = provision.ROOT / "examples/build-script"
    folder = f"--target-dir={provision.ROOT}/target/install"
    messages = provision.call("cargo", "check", folder, "--message-format=json", cwd=example)
    artifacts = (json.loads(line) for line in messages.splitlines())
    script = next(
        row["filenames"][0]
        for row in artifacts
        if row.get("target", {}).get("src_path") == str(example / "build.rs")
    )
    (scratch / "clang++-22").symlink_to(shutil.which("true") or "/bin/true")
    variables = [f"PATH={scratch}", f"OUT_DIR={scratch}", f"CARGO_MANIFEST_DIR={example}"]
    timing = harness.measure(["env", *variables, script], runs=100)
    harness.figure("`build.rs`: select and spell", harness.duration(timing.wall))
