"""Real consumers and real shells take what `hiparch args` prints."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests import provision, splitting

KERNEL = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
extern "C" __attribute__((global)) void seven(int *out) { *out = 7; }
"""
# Everything that a shell, CMake, a preset or Nix could take for syntax.
AWKWARD = "'a\"b\\c $HOME ${x} $env{y} $(id) `id` ; ‘é’ #*'"
ECHO = [
    sys.executable,
    "-c",
    "import json, os, sys; print(json.dumps([sys.argv[1:], os.getenv('E')]))",
]


@pytest.fixture
def shell(hiparch, run):
    """Runs a command line in bash, with the output of `hiparch args` as the docs hand it on."""

    def call(command, spec):
        return run("bash", "-c", f"{command} {hiparch('args', *shlex.split(spec)).stdout}")

    return call


def bundled(path):
    """The target IDs in a bundle's entry table."""
    ids = re.findall(rb"hip(?:v4)?-amdgcn-amd-amdhsa--(gfx[\w-]+(?::\w+[+-])*)", path.read_bytes())
    return {found.decode() for found in ids}


def flagged(build):
    """The sets of targets that the commands of a Ninja build name."""
    commands = provision.call("ninja", "-C", build, "-t", "commands").splitlines()
    pattern = r"--(?:offload-arch|amdgpu-target|cuda-gpu-arch)=([\w:+-]+)"
    return {" ".join(sorted(set(re.findall(pattern, line)))) for line in commands} - {""}


@pytest.mark.parametrize(
    ("major", "names", "expected"),
    [
        (15, "gfx906 gfx90a:xnack+ --sram-ecc gfx906", "gfx906:sramecc+ gfx90a:xnack+"),
        (19, "gfx110X-all gfx942 --cover --sanitizer", "gfx11-generic gfx942:xnack+"),
        (22, "gfx120X-all gfx950 --cover", "gfx12-generic gfx950"),
    ],
)
def test_clang_builds_exactly_the_selection(shell, tmp_path, major, names, expected):
    provision.apt(f"clang-{major}", f"clang-tools-{major}", f"lld-{major}")
    (tmp_path / "k.hip").write_text(KERNEL)
    compile = f"/usr/lib/llvm-{major}/bin/clang -x hip -nogpulib -nogpuinc -O1 -c k.hip"
    shell(f"PATH=/usr/lib/llvm-{major}/bin:$PATH {compile}", f"clang@{major} {names}")
    assert bundled(tmp_path / "k.o") == set(expected.split())


@pytest.mark.parametrize("major", [20, 21, 22])
def test_a_list_with_commas_is_refused_only_where_the_compiler_cuts_it(
    hiparch, run, tmp_path, major
):
    compiler = splitting.clang(major)
    (tmp_path / "k.hip").write_text(KERNEL)
    run(compiler, "-nogpulib", "-nogpuinc", "-O1", "-c", "k.hip", "--offload-arch=gfx906,gfx1030")
    is_cut = bundled(tmp_path / "k.o") != {"gfx906", "gfx1030"}
    assert is_cut == (major == 21)

    env = {"CXX": compiler}
    for consumer in ("make", "lammps-gpu"):
        done = hiparch("args", consumer, "gfx906", "gfx1030", env=env, code=2 * is_cut)
        assert "only the first target" in done.stderr
        assert "first target" not in hiparch("args", consumer, "gfx906", env=env).stderr
    hiparch("args", "rocblas", "gfx906", "gfx1030", env=env)


def test_openmp_offloads_to_exactly_the_selection(hiparch, shell, tmp_path):
    provision.apt("clang-22", "clang-tools-22")
    (tmp_path / "k.c").write_text(
        "#pragma omp declare target\nint g;\n#pragma omp end declare target\n"
    )
    shell("/usr/lib/llvm-22/bin/clang -nogpulib -c k.c", "openmp MI210 gfx1100")
    (file,) = hiparch.json("inspect", "k.o")["files"]
    assert set(file["targets"]) == {"gfx90a", "gfx1100"}


@pytest.mark.parametrize("major", [15, 19, 22])
@pytest.mark.outside
def test_args_refuses_just_what_clang_refuses(hiparch, run, major):
    provision.apt(f"clang-{major}")
    rows = provision.shared("facts/processors.tsv").read_text().splitlines()
    names = [row.split("\t")[0] for row in rows if row.startswith("gfx")]
    taken = [
        name for name in names if hiparch("args", f"clang@{major}", name, code=None).returncode == 0
    ]
    driver = [f"clang-{major}", "-###", "-x", "hip", "-nogpulib", "-nogpuinc", "-c", "/dev/null"]
    assert (
        "error:" not in run(*driver, *hiparch.json("args", f"clang@{major}", *taken)["args"]).stderr
    )
    refused = set(names) - set(taken)
    assert refused
    for name in refused:
        assert "error:" in run(*driver, f"--offload-arch={name}", code=None).stderr, name


def test_hipcc_and_its_cmake_package(hiparch, shell, run, tmp_path):
    provision.apt("hipcc", "libamdhip64-dev", "cmake", "ninja-build")
    (tmp_path / "k.cpp").write_text(
        "#include <hip/hip_runtime.h>\n__global__ void k(int *p) { *p = 7; }\n"
    )
    shell("hipcc -c k.cpp", "hipcc@5.2.3 gfx90a:xnack- gfx1030")
    assert bundled(tmp_path / "k.o") == {"gfx90a:xnack-", "gfx1030"}
    run("bash", "-c", hiparch("args", "cupy", "gfx900", "gfx906").stdout + "hipcc -c k.cpp")
    assert bundled(tmp_path / "k.o") == {"gfx900", "gfx906"}

    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(k CXX)\nfind_package(hip REQUIRED)\n"
        "add_library(k SHARED k.cpp)\ntarget_link_libraries(k hip::device)\n"
    )
    # With no eval, the quotes reach CMake, which strips them.
    words = hiparch("args", "hip@5.2.3", "gfx906", "gfx1030").stdout.split()
    run("cmake", "-GNinja", "-Bb", "-DCMAKE_CXX_COMPILER=hipcc", *words)
    run("ninja", "-Cb")
    assert bundled(tmp_path / "b/libk.so") == {"gfx906", "gfx1030"}


def library(tmp_path, suite, package, options):
    """The command that configures a Debian source tree."""
    provision.apt(
        "hipcc", "libamdhip64-dev", "rocm-cmake", "libsqlite3-dev", "cmake", "ninja-build"
    )
    # rocRAND writes a header into its own sources.
    shutil.copytree(provision.debian_source(suite, package), tmp_path / "source", symlinks=True)
    common = "-GNinja -DCMAKE_CXX_COMPILER=hipcc -DBUILD_FILE_REORG_BACKWARD_COMPATIBILITY=OFF"
    return f"CXX=hipcc cmake -Ssource -Bb {common} {options}"


def test_rocrand_goes_stale_without_reconfigure(shell, tmp_path):
    configure = library(tmp_path, "bookworm", "rocrand", "-DBUILD_HIPRAND=OFF")
    shell(configure, "rocrand@5.3.3 gfx906 gfx1030")
    assert flagged(tmp_path / "b") == {"gfx1030 gfx906"}
    shell(configure, "rocrand@5.3.3 gfx90a")
    assert "gfx1030 gfx906" in flagged(tmp_path / "b")
    shell(configure, "rocrand@5.3.3 gfx90a --reconfigure")
    assert flagged(tmp_path / "b") == {"gfx90a"}


def test_rocfft(shell, tmp_path):
    configure = library(tmp_path, "sid", "rocfft", "-DSQLITE_USE_SYSTEM_PACKAGE=ON")
    shell(configure, "rocfft@6.4.3 gfx906 gfx1030 --sram-ecc gfx906")
    assert flagged(tmp_path / "b") == {"gfx1030 gfx906:sramecc+"}
    shell(configure, "rocfft@6.4.3 gfx90a --reconfigure")
    assert flagged(tmp_path / "b") == {"gfx90a"}


@pytest.mark.parametrize(
    "names",
    [
        ["gfx120X-all"],
        ["--dist-families", "gfx120X-all"],
        ["gfx942", "--dist-families", "dcgpu-all", "--test-targets", "gfx1100"],
        ["gfx942", "gfx110X-all", "--bundle-name", AWKWARD],
    ],
)
@pytest.mark.outside
def test_therock_selects_the_same(hiparch, run, names):
    names = [*names, "--catalog", provision.shared("reference/therock_amdgpu_targets.cmake")]
    expected = hiparch.json("resolve", *names)
    words = hiparch.json("args", "therock", *names)["args"]
    lines = run("cmake", *words, "-P", provision.shared("reference/select.cmake")).stdout
    found = dict(re.findall(r"-- THEROCK_(\w+)=(.*)", lines))
    for key, name in [("build", ""), ("dist", "DIST_"), ("test", "TEST_")]:
        assert found[f"{name}AMDGPU_TARGETS_SPACES"].split() == expected[key]
    assert found["AMDGPU_DIST_BUNDLE_NAME"] == (expected["bundle"] or "")


def test_debians_helper(hiparch, run):
    tool = provision.debian_unpacked("sid", "pkg-rocm-tools") / "usr/bin/rocm-target-arch"
    package = provision.debian_source("sid", "rocfft")
    exports = hiparch("args", "debian", "gfx120X-all").stdout
    done = run("bash", "-c", f"{exports}{tool} --sep ';'", cwd=package)
    assert done.stdout.strip() == "gfx1200;gfx1201"


def test_the_rpm_macro_is_one_word_in_a_spec(hiparch, run):
    provision.apt("rpm")
    words = hiparch.json("args", "fedora", "gfx120X-all")["args"]
    line = run("rpm", *words, "--eval", "echo -DGPU_TARGETS=%{rocm_gpu_list_default}").stdout
    assert run("sh", "-c", line).stdout == "-DGPU_TARGETS=gfx1200;gfx1201\n"


@pytest.fixture
def awkward(hiparch, tmp_path):
    """Prints the arguments for a consumer that takes an awkward bundle name in the given ways."""

    def spell(ways, *options):
        settings = ", ".join(
            f'{{ via = "{via}", name = "{name}", list = "bundle" }}' for via, name in ways
        )
        (tmp_path / "c.toml").write_text(f'[[dialect]]\nconsumer = "mine"\nsettings = [{settings}]')
        return hiparch(
            "args", "mine", "gfx906", "--catalog=c.toml", "--bundle-name", AWKWARD, *options
        ).stdout

    return spell


@pytest.mark.parametrize("program", ["sh", "bash"])
def test_text_stays_text_in_posix_shells(awkward, run, program):
    exports, words = awkward([("env", "E"), ("word", "--a"), ("words", "--b")]).splitlines()
    done = run(program, "-c", f"{exports}\n{shlex.join(ECHO)} {words}")
    assert json.loads(done.stdout) == [[f"--a={AWKWARD}", "--b", AWKWARD], AWKWARD]


def test_text_stays_text_in_powershell(awkward, run, tmp_path):
    pwsh = provision.conda("powershell", "powershell") / "bin/pwsh"
    ways = [("env", "E"), ("word", "-a.b"), ("words", "--b")]
    exports, words = awkward(ways, "--format=powershell").splitlines()
    (tmp_path / "echo.py").write_text(ECHO[2])
    (tmp_path / "s.ps1").write_text(f"{exports}\n& '{sys.executable}' echo.py {words}\n")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"}
    done = run(pwsh, "-NoProfile", "s.ps1", env=quiet, stdin=subprocess.DEVNULL)
    assert json.loads(done.stdout) == [[f"-a.b={AWKWARD}", "--b", AWKWARD], AWKWARD]


def test_text_stays_text_in_presets(awkward, run, tmp_path):
    (tmp_path / "CMakePresets.json").write_text(
        awkward([("env", "E"), ("cmake", "C")], "--format=presets")
    )
    (tmp_path / "CMakeLists.txt").write_text(
        'cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\nfile(WRITE seen "${C}|$ENV{E}")\n'
    )
    run("cmake", "--preset", "hiparch", "-GNinja")
    assert (tmp_path / "seen").read_text() == f"{AWKWARD}|{AWKWARD}"


def test_text_stays_text_in_nix(hiparch, awkward, run):
    provision.apt("nix-bin")
    nix = "nix-instantiate --store dummy:// --eval --strict --json -E '{ gpuTargets }: gpuTargets'"
    for words, expected in [
        (hiparch("args", "nix", "gfx120X-all").stdout, ["gfx1200", "gfx1201"]),
        (awkward([("nix", "gpuTargets")]), [AWKWARD]),
    ]:
        assert json.loads(run("sh", "-c", f"{nix} {words}").stdout) == expected
