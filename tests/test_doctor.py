"""`hiparch doctor` on real toolchains, and on build folders that CMake wrote."""

import os
import shlex

import pytest

from tests import provision, rocm

KERNEL = """#include <hip/hip_runtime.h>
__global__ void kernel(float *x) { x[threadIdx.x] = 1; }
int main() { int count; return hipGetDeviceCount(&count) == 12345; }
"""
TOY = """cmake_minimum_required(VERSION 3.21)
project(toy CXX)
find_package(hip REQUIRED)
add_subdirectory("sub dir")
"""


@pytest.fixture(scope="module", autouse=True)
def debian():
    provision.apt("hipcc", "libamdhip64-dev", "cmake", "ninja-build", "make", "g++")
    for major in (19, 22):
        provision.apt(f"clang-{major}", f"clang-tools-{major}", f"lld-{major}")


@pytest.fixture(scope="module", autouse=True)
def cold_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIPARCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


def obstacles(report):
    assert all(row["builds"] == (row["obstacle"] is None) for row in report["targets"])
    return {row["target"]: row["obstacle"] for row in report["targets"]}


def headers(suite):
    return provision.debian_unpacked(suite, "libamdhip64-dev") / "usr"


def newer_rocm():
    """HIP 6.4's headers, with conda-forge's runtime and device libraries."""
    runtime = provision.conda(
        "rocm", "--no-deps", "hip-runtime-amd=6.3.3", "rocm-device-libs=6.4.3"
    )
    return {"HIP_PATH": headers("sid"), "ROCM_PATH": runtime}


def build_with(run, report, language, *target_flags):
    """Compile with the reported flags, and link with g++."""
    toolchain = report["toolchain"]
    (run.folder / "kernel.cpp").write_text(KERNEL)
    flags = [*toolchain["compile_flags"], *target_flags, "-x", language]
    run(report["compiler"], *flags, "-c", "kernel.cpp", "-o", "kernel.o")
    run("g++", "kernel.o", *toolchain["link_flags"], "-o", "kernel")
    run("./kernel")


def test_a_current_rocm(hiparch):
    names = ("gfx950", "gfx90a:xnack+", "gfx11-generic", "gfx1201")
    report = hiparch.json("doctor", "--root", rocm.current(), *names)
    assert (set(obstacles(report).values()), rules(report)) == ({None}, [])
    assert report["version"].startswith(report["toolchain"]["release"])


@pytest.mark.parametrize(
    "flags",
    ["-fgpu-rdc", "-flto", "--offload-new-driver", "-Werror", "-include hip/hip_runtime.h"],
)
def test_a_wrappers_flags_do_not_fail_the_probes(hiparch, tmp_path, flags):
    wrapper = tmp_path / "CC"
    wrapper.write_text(f'#!/bin/sh\nexec {rocm.LLVM}/bin/clang++ {flags} "$@"\n')
    wrapper.chmod(0o755)
    report = hiparch.json("doctor", "--root", rocm.current(), "--cxx", wrapper, "gfx942")
    assert (obstacles(report), rules(report)) == ({"gfx942": None}, [])


def test_debians_hipcc(hiparch, run):
    report = hiparch.json("doctor", "--cxx", "hipcc", "gfx906", "gfx90a:xnack+")
    assert (report["platform"], report["version"]) == ("amd", "5.2.21153")
    assert report["compiler"] == "/usr/bin/clang++-15"
    assert rules(report) == []
    build_with(run, report, "hip", "--offload-arch=gfx906")


def test_clang_15_refuses_gfx942_and_lacks_bitcode_for_gfx1100(hiparch):
    report = hiparch.json("doctor", "--cxx", "hipcc", "gfx906", "gfx942", "gfx1100", code=1)
    expected = {"gfx906": None, "gfx942": "compiler", "gfx1100": "device-libraries"}
    assert obstacles(report) == expected
    assert [row["standing"] for row in report["targets"]] == [None, "too-new", None]


def test_clang_19_with_debians_hip(hiparch, run):
    report = hiparch.json("doctor", "--cxx", "clang++-19", "gfx940")
    assert rules(report) == ["runtime-too-old", "target-retired"]
    assert "-mcode-object-version=4" in report["toolchain"]["compile_flags"]
    build_with(run, report, "hip", "--offload-arch=gfx940")


def test_clang_19_with_a_newer_hip(hiparch):
    names = ("gfx942", "gfx1201", "gfx11-generic", "gfx950")
    report = hiparch.json("doctor", "--cxx", "clang++-19", *names, env=newer_rocm(), code=1)
    assert report["version"].startswith("6.4.")
    assert list(obstacles(report).values()) == [None, None, None, "compiler"]
    assert rules(report) == ["code-object-version", "compiler-too-old"]


def test_clang_15_cannot_read_newer_bitcode(hiparch):
    env = {"HIP_DEVICE_LIB_PATH": newer_rocm()["ROCM_PATH"] / "lib/amdgcn/bitcode"}
    report = hiparch.json("doctor", "gfx906", env=env, code=1)
    assert obstacles(report) == {"gfx906": "device-libraries"}
    assert set(rules(report)) == {"device-libraries-unfit"}
    assert rules(hiparch.json("doctor", env=env, code=1)) == ["device-libraries-unfit"]


def test_clang_22_refuses_gfx940_and_these_headers(hiparch):
    report = hiparch.json("doctor", "--cxx", "clang++-22", "gfx940", "gfx906", code=1)
    assert obstacles(report) == {"gfx940": "compiler", "gfx906": "toolchain"}
    assert rules(report) == ["headers-unfit", "target-retired"]


def test_gcc_is_told_the_truth(hiparch):
    report = hiparch.json("doctor", "--cxx", "g++", code=1)
    assert (report["platform"], rules(report)) == ("amd", ["cxx-unfit"])


def test_a_header_that_shadows_the_roots(hiparch):
    report = hiparch.json("doctor", "gfx906", env={"CPATH": headers("trixie") / "include"})
    assert rules(report) == ["headers-shadowed"]


def test_nvcc_on_the_path_leaves_an_amd_machine_alone(hiparch, run):
    env = {"PATH": f"{os.environ['PATH']}:{provision.cuda() / 'bin'}"}
    assert run("hipconfig", "--platform", env=env).stdout == "nvidia"
    report = hiparch.json("doctor", env=env)
    assert (report["platform"], rules(report)) == ("amd", [])
    assert rules(hiparch.json("doctor", "--cxx", "hipcc", env=env)) == ["hipcc-platform"]


def test_nvcc(hiparch, run):
    env = {"CUDA_PATH": provision.cuda(), "HIP_PATH": headers("trixie")}
    report = hiparch.json("doctor", "--cxx", "g++", "sm_90", "sm_35", "sm_130", env=env, code=1)
    assert (report["platform"], report["version"]) == ("nvidia", "5.7.31921")
    assert obstacles(report) == {"sm_90": None, "sm_35": "compiler", "sm_130": "compiler"}
    assert [row["standing"] for row in report["targets"]] == [None, "retired", "too-new"]
    build_with(run, report, "cu", "-arch=sm_90")


def test_nvcc_with_hosts_and_headers_that_do_not_suit_it(hiparch):
    cuda = {"CUDA_PATH": provision.cuda()}
    report = hiparch.json("doctor", env=cuda, code=1)
    assert report["platform"] == "nvidia"
    assert {"hip-compiler-corrected", "headers-unfit"} <= set(rules(report))

    env = cuda | {"HIP_PATH": headers("trixie")}
    report = hiparch.json("doctor", "--cxx", "clang++-22", "sm_90", env=env, code=1)
    assert obstacles(report) == {"sm_90": "toolchain"}
    assert "host-compiler" in rules(report)

    report = hiparch.json("doctor", "sm_90", env=cuda | {"HIP_PATH": headers("sid")}, code=1)
    assert rules(report) == ["root-unfit"]


def test_the_hcc_era(hiparch):
    root = provision.conda("hcc", "hip=2.7.2")
    env = {"ROCM_PATH": root, "HCC_HOME": root}
    report = hiparch.json("doctor", "--cxx", root / "bin/hipcc", "--no-probe", env=env)
    assert (report["platform"], report["version"], rules(report)) == ("amd", "1.5.19342", [])
    assert report["toolchain"]["device_compiler"]["kind"] == "hcc"
    assert "-Wno-unused-command-line-argument" in report["toolchain"]["compile_flags"]

    # hcc exits 0 for gfx90a, and its headers break those of GCC 12's library.
    report = hiparch.json("doctor", "gfx906", "gfx90a", env=env, code=1)
    assert obstacles(report) == {"gfx906": "toolchain", "gfx90a": "compiler"}


@pytest.fixture(scope="module", params=["Ninja", "Unix Makefiles"])
def toy(request, tmp_path_factory):
    """A build folder of a library that links hip::device, with a space in every path."""
    source = tmp_path_factory.mktemp("toy") / "a toy"
    (source / "sub dir").mkdir(parents=True)
    (source / "CMakeLists.txt").write_text(TOY)
    (source / "sub dir/kernel.cpp").write_text(KERNEL)
    (source / "sub dir/CMakeLists.txt").write_text(
        "add_library(toy SHARED kernel.cpp)\ntarget_link_libraries(toy hip::device)\n"
    )
    folder = source / "the build"
    options = ["-DCMAKE_CXX_COMPILER=hipcc", "-DCMAKE_CXX_COMPILER_LAUNCHER=env"]
    provision.call("cmake", "-G", request.param, "-S", source, "-B", folder, *options)
    return folder


def configure(run, folder, *options):
    forget = ["-U*GPU_TARGET*", "-UCMAKE_HIP_ARCHITECTURES", "-DCMAKE_CXX_FLAGS="]
    run("cmake", *forget, *options, folder)


def repair(hiparch, run, folder, rule, *names):
    """Run the command that doctor gives, and return the targets in force before and after."""
    before = hiparch.json("doctor", "-B", folder, *names, "--no-probe", code=1)
    fixes = {finding["rule"]: finding["fix"] for finding in before["findings"]}
    run(*shlex.split(fixes[rule]))
    after = hiparch.json("doctor", "-B", folder, *names, "--no-probe")
    return before["build"]["in_force"], after["build"]["in_force"]


@pytest.mark.parametrize("compiler", ["hipcc", "clang++-19", "clang++-22"])
def test_targets_that_only_the_compiler_knows_of(hiparch, tmp_path, compiler):
    provision.apt("hipcc", "clang-19", "clang-22")
    (tmp_path / "more.cfg").write_text("--offload-arch=gfx90a:xnack+\n")
    (tmp_path / "CMakeCache.txt").write_text(f"CMAKE_CXX_COMPILER:FILEPATH=/usr/bin/{compiler}\n")
    own, both = "--offload-arch=gfx906", ["gfx906", "gfx90a:xnack+"]
    for flags, edits, in_force, rules in [
        (own, "", ["gfx906"], []),
        (own, "+-DX", ["gfx906"], []),
        (own, "s/gfx906/gfx1030/", ["gfx1030"], ["hidden-targets"]),
        (own, "+--offload-arch=gfx90a:xnack+", both, ["hidden-targets"]),
        (f"{own} --config ./more.cfg", "", both, ["hidden-targets"]),
        ("--config ./more.cfg", "", both[1:], ["hidden-targets"]),
        (f"{own} --cuda-host-only", "", ["gfx906"], ["build-host-only"]),
        (own, "+--offload-host-only", ["gfx906"], ["build-host-only"]),
        ("", "", [], ["build-no-targets"]),
    ]:
        rule = f"build a.o: CXX_COMPILER__toy a.cpp\n  FLAGS = -x hip {flags}\n"
        (tmp_path / "build.ninja").write_text(rule)
        env = {"CCC_OVERRIDE_OPTIONS": edits} if edits else {}
        report = hiparch.json("doctor", "-B", tmp_path, "--no-probe", env=env, code=None)
        found = [it["rule"] for it in report["findings"]]
        found = [it for it in found if it.startswith(("build-", "hidden-"))]
        assert (report["build"]["in_force"], found) == (in_force, rules), (flags, edits)


def test_hidden_targets_are_found_without_a_build_directory(hiparch, tmp_path):
    provision.apt("hipcc", "libamdhip64-dev", "clang-15")
    (tmp_path / "site.cfg").write_text("--offload-arch=gfx900\n")
    wrapper = tmp_path / "clang++"
    wrapper.write_text(f'#!/bin/sh\nexec clang++-15 --config {tmp_path}/site.cfg "$@"\n')
    wrapper.chmod(0o755)
    for compiler, edits, is_hidden in [
        ("clang++-15", "+-DX", False),
        ("clang++-15", "+--offload-arch=gfx900", True),
        (wrapper, "+-DX", True),
    ]:
        env = {"CCC_OVERRIDE_OPTIONS": edits}
        findings = hiparch.json("doctor", "gfx906", "--cxx", compiler, env=env)["findings"]
        found = [it["message"] for it in findings if it["rule"] == "hidden-targets"]
        assert ["adds gfx900 " in it for it in found] == [True] * is_hidden


def test_a_compiler_that_takes_only_the_first_of_a_list(hiparch, tmp_path):
    provision.apt("clang-19")
    compiler = tmp_path / "clang++"
    compiler.write_text('#!/bin/bash\nexec clang++-19 "${@%%,*}"\n')
    compiler.chmod(0o755)
    (tmp_path / "CMakeCache.txt").write_text(f"CMAKE_CXX_COMPILER:FILEPATH={compiler}\n")
    rule = "build a.o: CXX_COMPILER__toy a.cpp\n  FLAGS = --offload-arch=gfx906,gfx1030\n"
    (tmp_path / "build.ninja").write_text(rule)
    report = hiparch.json("doctor", "-B", tmp_path, "gfx906", "gfx1030", "--no-probe", code=1)
    fixes = {finding["rule"]: finding["fix"] for finding in report["findings"]}
    assert "its own --offload-arch" in fixes["build-disagrees"]


def test_a_reconfigure_that_is_silently_ignored(hiparch, run, toy):
    configure(run, toy, "-DAMDGPU_TARGETS=gfx906")
    report = hiparch.json("doctor", "-B", toy)
    assert (report["toolchain"]["cxx"]["path"], obstacles(report)) == (
        "/usr/bin/hipcc",
        {"gfx906": None},
    )
    run("cmake", "-DAMDGPU_TARGETS=gfx1030;gfx90a", toy)
    assert repair(hiparch, run, toy, "build-disagrees") == (["gfx906"], ["gfx1030", "gfx90a"])
    assert repair(hiparch, run, toy, "build-disagrees", "MI100")[1] == ["gfx908"]


@pytest.mark.parametrize(
    ("options", "rule", "repaired"),
    [
        (["-DCMAKE_HIP_ARCHITECTURES=gfx1031"], "build-no-targets", ["gfx1031"]),
        (["-DAMDGPU_TARGET=gfx1031"], "build-no-targets", ["gfx1031"]),
        (["-DGPU_TARGETS=gfx906 gfx1030"], "build-disagrees", ["gfx1030", "gfx906"]),
        (["-DGPU_TARGETS=gfx120X-all;gfx906"], "build-invalid-target", None),
        (["-DGPU_TARGETS=all"], "build-invalid-target", None),
        (["-DGPU_TARGETS=gfx942"], "compiler-too-old", None),
        (["-DGPU_TARGETS=gfx90a;gfx90a:xnack+"], "build-clash", None),
        (
            ["-DGPU_TARGETS=gfx906", "-DCMAKE_CXX_FLAGS=-g --offload-arch=gfx908"],
            "build-disagrees",
            ["gfx906"],
        ),
    ],
)
def test_silent_and_late_failures(hiparch, run, toy, options, rule, repaired):
    configure(run, toy, *options)
    assert rule in rules(hiparch.json("doctor", "-B", toy, "--no-probe", code=1))
    if repaired:
        assert repair(hiparch, run, toy, rule)[1] == repaired


def test_what_is_said_to_be_in_force_is_what_gets_built(hiparch, run, toy):
    configure(run, toy, "-DGPU_TARGETS=gfx906,gfx1030")
    hiparch("doctor", "-B", toy)
    env = {"HIPCC_COMPILE_FLAGS_APPEND": "--offload-arch=gfx1031", "HCC_AMDGPU_TARGET": "gfx908"}
    in_force = hiparch.json("doctor", "-B", toy, env=env, code=1)["build"]["in_force"]
    run("cmake", "--build", toy, env=env)
    (library,) = hiparch.json("inspect", toy / "sub dir/libtoy.so")["files"]
    assert sorted(library["targets"]) == in_force == ["gfx1030", "gfx1031", "gfx906"]


def test_the_hip_language_does_not_read_gpu_targets(hiparch, run, tmp_path):
    cmake = provision.conda("cmake", "cmake=4") / "bin/cmake"
    (tmp_path / "kernel.hip").write_text(KERNEL)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(toy CXX HIP)\nadd_library(toy kernel.hip)\n"
    )
    paths = "--rocm-path=/usr --rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"
    options = {
        "CMAKE_HIP_COMPILER": "clang++-15",
        "CMAKE_HIP_FLAGS": paths,
        "CMAKE_HIP_ARCHITECTURES": "gfx906",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "GPU_TARGETS": "gfx1030",
    }
    definitions = (f"-D{name}={value}" for name, value in options.items())
    run(cmake, "-G", "Ninja Multi-Config", "-B", "build", *definitions)
    report = hiparch.json("doctor", "-B", "build", code=1)
    assert (report["build"]["in_force"], rules(report)) == (["gfx906"], ["build-disagrees"])
    run(cmake, *shlex.split(report["findings"][0]["fix"])[1:])
    assert hiparch.json("doctor", "-B", "build")["build"]["in_force"] == ["gfx1030"]


def test_a_configure_that_found_no_architecture(hiparch, run, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.21)\nproject(p HIP)")
    options = ["-DCMAKE_HIP_COMPILER=clang++-15", f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={tmp_path}"]
    (tmp_path / "lib/cmake/hip-lang").mkdir(parents=True)
    (tmp_path / "lib/cmake/hip-lang/hip-lang-config.cmake").touch()
    assert "default HIP architecture" in run("cmake", "-B", "build", *options, code=1).stderr
    (finding,) = hiparch.json("doctor", "-B", "build", "--no-probe", code=1)["findings"]
    assert "-DCMAKE_HIP_ARCHITECTURES" in finding["fix"]


def test_a_folder_of_hiparchs_own_package(hiparch, run, prefix):
    source = provision.ROOT / "examples/saxpy"
    run(
        "cmake", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", "-DGPU_TARGETS=MI210"
    )
    report = hiparch.json("doctor", "-B", "build")
    assert (report["toolchain"]["cxx"]["kind"], obstacles(report)) == ("gcc", {"gfx90a": None})
    folder = run.folder / "build"
    assert repair(hiparch, run, folder, "build-disagrees", "gfx906") == (["gfx90a"], ["gfx906"])


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_compiler_behind_ccache(hiparch, run, prefix, generator):
    provision.apt("ccache")
    options = ["-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}", "-DGPU_TARGETS=gfx906"]
    run("cmake", provision.ROOT / "examples/saxpy", *options, env={"CXX": "ccache g++"})
    assert hiparch.json("doctor", "-B.")["toolchain"]["cxx"]["kind"] == "gcc"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_each_sources_own_flags_are_read_as_they_are_now(hiparch, run, tmp_path, generator):
    root, script = rocm.current(), tmp_path / "CMakeLists.txt"
    script.write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(two CXX)\n"
        "add_library(two OBJECT a.cpp b.cpp)\ntarget_compile_options(two PRIVATE -xhip)\n"
        "set_source_files_properties(a.cpp PROPERTIES COMPILE_OPTIONS @../targets)\n"
    )
    for name, text in {"a.cpp": "", "b.cpp": "", "targets": "--offload-arch=gfx90a"}.items():
        (tmp_path / name).write_text(text)
    run("cmake", "-Bb", "-G", generator, f"-DCMAKE_CXX_COMPILER={root}/llvm/bin/clang++")

    def rules():
        report = hiparch.json("doctor", "-Bb", "--no-probe", "--root", root, code=1)
        assert report["build"]["in_force"] == ["gfx90a"]
        return [it["rule"] for it in report["findings"] if it["rule"].startswith("build")]

    assert rules() == ["build-no-targets"]
    script.touch()
    assert rules() == ["build-outdated", "build-no-targets"]


def test_a_stray_hip_path_does_not_outrank_the_named_installation(hiparch, tmp_path):
    stray = tmp_path / "old/include/hip"
    stray.mkdir(parents=True)
    (stray / "hip_runtime.h").write_text("#error the stray installation")
    env = {"HIP_PATH": tmp_path / "old", "HIPARCH_CACHE_DIR": tmp_path / "cache"}
    done = hiparch("doctor", "gfx942", "--rocm-path", rocm.current(), env=env)
    assert f"--hip-path={rocm.current()}" in done.stdout
