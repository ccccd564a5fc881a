"""The HIP installations that the tests and benchmarks of the `hip` package build with."""

from pathlib import Path

from tests import provision


def amd() -> dict[str, str | Path]:
    """Debian's own HIP. The result is the CMake variables that choose it."""
    provision.apt(
        "hipcc", "clang-19", "lld-19", "clang-tools-19", "cmake", "ninja-build", "make", "g++"
    )
    return {"GPU_TARGETS": "gfx906"}


def nvidia() -> dict[str, str | Path]:
    """nvcc, with the oldest HIP headers that CUDA 12 compiles."""
    amd()
    headers = provision.debian_unpacked("trixie", "libamdhip64-dev") / "usr"
    return {"GPU_TARGETS": "sm_90", "HIP_PATH": headers, "CUDAToolkit_ROOT": provision.cuda()}


def cmake(major: int) -> Path:
    """Debian's CMake 3, or conda-forge's CMake 4."""
    amd()
    return (
        Path("/usr/bin/cmake") if major == 3 else provision.conda("cmake", "cmake=4") / "bin/cmake"
    )


def definitions(variables: dict[str, str | Path]) -> list[str]:
    return [f"-D{name}={value}" for name, value in variables.items()]
