"""Migrated projects under real CMake, HIP and git."""

import re
import shutil

import pytest

from tests import provision

OLD, NEW = "-DAMDGPU_TARGETS=", "-DGPU_TARGETS="

PROJECT = """\
cmake_minimum_required(VERSION {policies})
project(p NONE)
set(AMDGPU_TARGETS default CACHE STRING "")
find_package(hip REQUIRED PATHS ${{CMAKE_SOURCE_DIR}}/../hip NO_DEFAULT_PATH)
message(STATUS "project=${{AMDGPU_TARGETS}} hip=${{flags}}")
"""

# Stand-ins for the ways in which releases of HIP's package have cached the list.
PACKAGES = {
    "5.6": """
        set(AMDGPU_TARGETS hips_own CACHE STRING "")
        set(GPU_TARGETS "${AMDGPU_TARGETS}" CACHE STRING "")
        set(flags ${GPU_TARGETS})
    """,
    "6.4": """
        if(AMDGPU_TARGETS AND NOT GPU_TARGETS)
          set(GPU_TARGETS ${AMDGPU_TARGETS})
        endif()
        set(GPU_BUILD_TARGETS "${GPU_TARGETS}" CACHE STRING "")
        set(flags ${GPU_BUILD_TARGETS})
    """,
}

# Each history is a list of configure runs in one folder: options, the list in force, the message.
HISTORIES = [
    [([], "default", ""), ([], "default", ""), ([OLD + "a"], "a", "deprecated")],
    [([OLD + "a;b"], "a;b", "deprecated"), ([], "a;b", ""), ([OLD + "c"], "c", "deprecated")],
    [([NEW + "a"], "a", ""), ([], "a", ""), ([NEW + "b"], "b", "")],
    [([OLD + "a"], "a", "deprecated"), ([NEW + "b"], "b", "conflict"), ([], "b", "conflict")],
    [([NEW + "a"], "a", ""), ([OLD + "b"], "a", "conflict"), (["-UAMDGPU_TARGETS"], "a", "")],
    [([OLD + "a", NEW + "b"], "b", "conflict")],
    [([OLD + "a", NEW + "a"], "a", "")],
    [([OLD], "default", ""), ([OLD + "a"], "a", "deprecated"), ([OLD], "a", "")],
    [
        (["-DAMDGPU_TARGETS:STRING=a"], "a", "deprecated"),
        (["-DGPU_TARGETS:STRING=b"], "b", "conflict"),
    ],
]


@pytest.fixture(autouse=True, scope="module")
def tools():
    provision.apt(
        "cmake", "ninja-build", "git", "hipcc", "rocm-cmake", "librocm-smi-dev", "liboam-dev"
    )


@pytest.fixture(params=[("5.6", "3.10"), ("5.6", "3.25"), ("6.4", "3.10")], ids="-".join)
def configure(request, tmp_path, run):
    """Configures a small project, and returns the list in force and what was said of the names."""
    release, policies = request.param
    for name, text in {
        "p/CMakeLists.txt": PROJECT.format(policies=policies),
        "hip/hip-config.cmake": PACKAGES[release],
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)

    def configure(folder, *options):
        done = run("cmake", "-GNinja", "-Sp", f"-B{folder}", *options)
        own, hips = re.search("project=(.*) hip=(.*)", done.stdout).groups()
        assert own == hips
        said = "conflict" if "conflicts" in done.stderr else "deprecated" if done.stderr else ""
        return own, said

    return configure


def test_the_fallback_follows_every_reconfigure(configure, hiparch):
    hiparch("migrate", "--write", "p")
    for folder, history in enumerate(HISTORIES):
        assert [(options, *configure(folder, *options)) for options, *_ in history] == history


def test_a_build_folder_from_before_the_migration_follows_too(configure, hiparch):
    for folder in ("new", "old", "same"):
        assert configure(folder, OLD + "a")[0] == "a"
    hiparch("migrate", "--write", "p")
    assert configure("new", NEW + "b") == ("b", "conflict")
    assert configure("new")[0] == "b"
    assert configure("old", OLD + "b") == ("b", "deprecated")
    assert configure("same")[0] == "a"
    assert configure("same", NEW + "b")[0] == "b"


def test_a_cache_file_or_a_parent_project_may_give_either_name(configure, hiparch, tmp_path):
    hiparch("migrate", "--write", "p")
    (tmp_path / "new.cmake").write_text('set(GPU_TARGETS a CACHE STRING "")')
    assert configure("cached", "-Cnew.cmake", OLD + "b") == ("a", "conflict")
    for targets in "ab":
        (tmp_path / "old.cmake").write_text(f"set(AMDGPU_TARGETS {targets})")
        option = f"-DCMAKE_PROJECT_INCLUDE={tmp_path}/old.cmake"
        assert configure("parent", option) == (targets, "deprecated")


def test_git_applies_the_diff_to_the_same_bytes(hiparch, run, tmp_path):
    files = {
        "CMakeLists.txt": b"\xef\xbb\xbfproject(p)\r\nf(${AMDGPU_TARGETS}) # caf\xe9\r\n",
        "a b/no end.sh": b"true\r# x\ncmake -DAMDGPU_TARGETS=$1",
        'caf\u00e9 "x".md': b"Set AMDGPU_TARGETS.\n",
    }
    for copy in ("patched", "written"):
        for name, data in files.items():
            (tmp_path / copy / "sub" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / copy / "sub" / name).write_bytes(data)
    run("git", "init", "patched")
    run("sh", "-ec", '"$0" migrate | git apply', provision.hiparch(), cwd=tmp_path / "patched/sub")
    hiparch("migrate", "--write", "written")
    for name, data in files.items():
        patched, written = (
            (tmp_path / copy / "sub" / name).read_bytes() for copy in ("patched", "written")
        )
        assert data != patched == written


@pytest.fixture
def flags(run, tmp_path):
    """Configures `src` with hipcc, and returns every flag line of the generated build."""

    def flags(folder, *options):
        common = [
            "-GNinja",
            "-DCMAKE_BUILD_TYPE=Release",
            "-DBUILD_FILE_REORG_BACKWARD_COMPATIBILITY=OFF",
        ]
        run(
            "cmake",
            "-Ssrc",
            f"-B{folder}",
            *common,
            *options,
            env={"CXX": "hipcc", "ROCM_PATH": "/usr"},
        )
        text = (
            (tmp_path / folder / "build.ninja").read_text().replace(str(tmp_path / folder), "BUILD")
        )
        return re.findall(r"^  (?:\w*FLAGS|LINK_LIBRARIES|DEFINES) = .*", text, re.MULTILINE)

    return flags


def targets(flags):
    return set(re.findall(r"--(?:offload-arch|amdgpu-target)=([\w:+-]+)", " ".join(flags)))


def test_rocrand_gives_the_same_flags_under_either_name(flags, hiparch, tmp_path):
    shutil.copytree(provision.debian_source("bookworm", "rocrand"), tmp_path / "src")
    default, chosen = flags("default"), flags("before", OLD + "gfx906;gfx1030")
    assert targets(chosen) == {"gfx906", "gfx1030"} != targets(default)

    hiparch("migrate", "--write", "src")
    hiparch("migrate", "--check", "src")
    assert flags("new") == default
    assert flags("old", OLD + "gfx906;gfx1030") == flags("new", NEW + "gfx906;gfx1030") == chosen
    changed = flags("old", OLD + "gfx90a")
    assert targets(changed) == {"gfx90a"}
    assert flags("before", NEW + "gfx90a") == flags("default", OLD + "gfx90a") == changed


def test_rccl_configures_as_before(flags, hiparch, tmp_path):
    shutil.copytree(provision.debian_source("trixie", "rccl"), tmp_path / "src")
    default = flags("before")
    report = hiparch.json("migrate", "--write", "src")
    assert report["files"] == ["src/CMakeLists.txt", "src/debian/rules"]
    assert flags("after") == default
    assert targets(flags("after", OLD + "gfx906")) == {"gfx906"} != targets(default)
