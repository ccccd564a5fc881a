"""What the `hip` package does at configure time."""

import json

import pytest

from tests import provision, rocm
from tests.hip_toolchains import APP, FIND, amd, cmake, definitions, environment, nvidia, old_amd

pytestmark = pytest.mark.usefixtures("current_rocm")


@pytest.fixture
def configure(run, prefix):
    """Configures the test's project, and returns what CMake said with its lines joined."""

    def configure(code=0, env=None, major=3, **variables):
        options = definitions(
            {"CMAKE_PREFIX_PATH": prefix, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"} | variables
        )
        done = run(cmake(major), "-B", "b", "-GNinja", *options, code=code, env=env)
        return " ".join((done.stdout + done.stderr).split())

    return configure


def flags(folder):
    (command,) = json.loads((folder / "b/compile_commands.json").read_text())
    return command["command"].split()


def targets(folder):
    return [flag.split("=")[1] for flag in flags(folder) if flag.startswith("--offload-arch=")]


def test_versions(project, configure):
    met = ["hip 5", "hip 5.2.3", "hip 5.2 EXACT", "hip 4.0...<7", "HIP 4.0"]
    unmet = ["hip 4.2", "hip 5.3", "hip 5.1 EXACT", "hip 5.0...<5.2", "hip 6...7", "HIP 6"]
    report = 'find_package({0} QUIET)\nmessage("[{0}: ${{{1}_FOUND}}]")\n'
    project("".join(report.format(request, request.split()[0]) for request in met + unmet))
    said = configure(**old_amd())
    assert [request for request in met + unmet if f"[{request}: 1]" in said] == met

    project("find_package(hip 6.1 REQUIRED)")
    assert "asks for HIP 6.1 or newer, but /usr holds HIP 5.2.21153" in configure(code=1)


def test_variables(project, configure):
    project(
        FIND
        + "execute_process(COMMAND ${HIP_HIPCONFIG_EXECUTABLE} --platform OUTPUT_VARIABLE asked)\n"
        + 'message("[${hip_VERSION} ${HIP_VERSION_MINOR} ${HIP_PLATFORM} ${asked} ${HIP_COMPILER} ${HIP_RUNTIME}]")'
    )
    assert " 2 amd amd clang rocclr]" in configure()
    assert "[5.2.21153 2 amd amd clang rocclr]" in configure(**old_amd())
    assert " 7 nvidia nvidia nvcc cuda]" in configure(**nvidia())


def test_names_follow_a_reconfigure(project, configure, tmp_path):
    project(FIND + APP)
    configure(GPU_TARGETS="mi210, GFX906")
    assert targets(tmp_path) == ["gfx90a", "gfx906"]
    configure(GPU_TARGETS="gfx908:xnack-")
    assert targets(tmp_path) == ["gfx908:xnack-"]


def test_the_old_name(project, configure, tmp_path):
    project('set(GPU_TARGETS gfx803 CACHE STRING "a default")\n' + FIND + APP)
    assert "AMDGPU_TARGETS is deprecated" in configure(AMDGPU_TARGETS="gfx906")
    assert targets(tmp_path) == ["gfx906"]
    configure(AMDGPU_TARGETS="gfx908")
    assert targets(tmp_path) == ["gfx908"]
    assert "AMDGPU_TARGETS=gfx908 conflicts with GPU_TARGETS=gfx90a" in configure(
        GPU_TARGETS="gfx90a"
    )
    configure()
    assert targets(tmp_path) == ["gfx90a"]


@pytest.mark.parametrize(
    "choice",
    ['set(GPU_TARGETS {} CACHE STRING "" FORCE)', "find_package(hiparch)\nhiparch_select({})"],
)
def test_an_edit_of_the_projects_choice_takes_effect(project, configure, prefix, tmp_path, choice):
    for target, code in ("gfx906", 0), ("gfx940", 1), ("gfx908", 0):
        project(f"{choice.format(target)}\n{FIND}{APP}")
        configure(code=code, CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake")
    assert targets(tmp_path) == ["gfx908"]


def test_hiparch_toml(project, configure, tmp_path):
    project(FIND + APP)
    (tmp_path / "hiparch.toml").write_text('[select]\nnames = ["gfx908"]\n')
    configure()
    assert targets(tmp_path) == ["gfx908"]


@pytest.mark.parametrize(
    "start",
    [
        "project(p CXX)\nfind_package(hiparch)\nhiparch_select(gfx906)\n",
        "find_package(hiparch)\nhiparch_select(gfx906)\nproject(p CXX)\n",
        'project(p CXX)\nset(GPU_TARGETS gfx906 CACHE STRING "")\n',
        'set(CMAKE_HIP_ARCHITECTURES gfx906 CACHE STRING "")\nproject(p CXX HIP)\n',
    ],
)
def test_the_toolchain_file_hides_no_choice(project, configure, prefix, tmp_path, start):
    project("")
    head = "cmake_minimum_required(VERSION 3.21)\n"
    (tmp_path / "CMakeLists.txt").write_text(head + start + FIND + APP)
    (tmp_path / "hiparch.toml").write_text('[select]\nnames = ["gfx908"]\n')
    for given, built in (None, "gfx906"), (None, "gfx906"), ("MI210", "gfx90a"), (None, "gfx90a"):
        choice = {"GPU_TARGETS": given} if given else {}
        configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", **choice)
        assert targets(tmp_path) == [built]


@pytest.mark.parametrize(
    ("choice", "code"),
    [
        ('set(GPU_TARGETS gfx908 CACHE STRING "" FORCE)', 0),
        ("find_package(hiparch)\nhiparch_select(gfx908)", 1),
    ],
)
def test_a_choice_that_comes_too_late_is_reported(project, configure, choice, code):
    project("find_package(hiparch)\nhiparch_select(gfx906)\n" + FIND + APP)
    assert "after HIP was found" not in configure()
    project(f"{FIND}{choice}\n{APP}")
    assert "became 'gfx908' after HIP was found for 'gfx906'" in configure(code=code)


def test_a_second_search_brings_the_missing_targets(project, configure, tmp_path):
    project(FIND + "set(GPU_TARGETS gfx908)\n" + FIND + APP)
    configure()
    assert targets(tmp_path) == ["gfx908"]


def test_missing_targets_are_the_only_complaint(project, configure):
    between = "add_library(mid INTERFACE)\ntarget_link_libraries(mid INTERFACE hip::device)\n"
    project(FIND + between + APP.replace("hip::device", "mid"))
    said = configure(code=1)
    assert "app links hip::device, which needs GPU targets" in said
    assert "was not found" not in said


def test_only_device_code_needs_targets(project, configure, prefix, tmp_path):
    project(FIND + APP.replace("hip::device", "hip::host"))
    configure()
    assert not {"-x", "hip"} & set(flags(tmp_path))
    assert targets(tmp_path) == []
    for body in (APP, APP.replace("executable(app", "library(app STATIC"), "enable_language(HIP)"):
        project(FIND + body)
        assert "needs GPU targets" in configure(code=1)


def test_other_languages_get_no_device_flags(project, configure, run, tmp_path):
    provision.apt("gfortran")
    project(FIND + APP.replace("app.cpp", "app.cpp part.f90"), "CXX Fortran")
    (tmp_path / "part.f90").write_text("subroutine part\nend subroutine\n")
    configure(**amd())
    run("cmake", "--build", "b")


def test_sources_are_not_scanned_for_modules(project, configure, run):
    project("cmake_policy(VERSION 3.28)\nset(CMAKE_CXX_STANDARD 20)\n" + FIND + APP)
    configure(major=4, CMAKE_CXX_COMPILER="clang++-22", **amd())
    run(cmake(4), "--build", "b")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GPU_TARGETS": "gfx90"}, "gfx90"),
        ({"GPU_TARGETS": "gfx940"}, "gfx940"),
        ({"GPU_TARGETS": "sm_90", "HIP_PLATFORM": "amd"}, "cannot build sm_90"),
        ({"HIP_PLATFORM": "intell"}, "not a HIP platform"),
        ({"HIP_PLATFORM": "spirv"}, "no HIP headers for the spirv platform"),
        ({"HIP_PATH": "/nowhere"}, "/nowhere"),
    ],
)
def test_bad_input_stops_the_configure(project, configure, variables, cause):
    project(FIND + APP)
    assert cause in configure(code=1, **variables)


def test_a_reconfigure_keeps_the_installation(project, configure, monkeypatch, tmp_path):
    monkeypatch.delenv("ROCM_PATH")
    project(FIND + APP)
    paths = nvidia()
    configure(
        GPU_TARGETS="sm_90",
        env={"HIP_PATH": paths["HIP_PATH"], "CUDA_PATH": paths["CUDAToolkit_ROOT"]},
    )
    before = flags(tmp_path)
    configure()
    assert flags(tmp_path) == before


@pytest.mark.outside
def test_hipcc_as_the_compiler_passes_a_test_of_its_name(project, configure, prefix, run):
    project(f'include("{provision.shared("reference/verify-compiler.cmake")}")\n' + APP)
    configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", HIPARCH_HIPCC_AS_CXX="ON", **amd())
    run("cmake", "--build", "b")


def test_the_module_and_prepared_sources(project, configure, prefix, run, hiparch, tmp_path):
    provision.apt("ccache")
    project("""
        find_package(HIP MODULE REQUIRED)
        set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)
        set_source_files_properties(app.cpp PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)
        hip_prepare_target_commands(app OBJ generated sources app.cpp HIPCC_OPTIONS -fgpu-rdc)
        add_executable(app ${generated})
    """)
    configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", **amd())
    env = {"CCACHE_DIR": tmp_path / "ccache"}
    run("cmake", "--build", "b", env=env)
    hiparch("verify", "b/app", "--exact", "--for", "gfx942")
    assert "\ncache_miss\t2\n" in run("ccache", "--print-stats", env=env).stdout


def test_a_failed_check_can_be_passed(project, configure, tmp_path):
    project(FIND + APP)
    assert "-DHIPARCH_NO_CHECK=ON goes on" in configure(code=1, GPU_TARGETS="gfx940")
    configure(HIPARCH_NO_CHECK="ON")
    assert targets(tmp_path) == ["gfx940"]


@pytest.mark.parametrize("default", ["/nowhere/hip", "/usr"])
def test_a_projects_default_in_the_environment_is_only_a_default(
    project, configure, tmp_path, default
):
    old_amd()
    project(f"if(NOT DEFINED ENV{{HIP_PATH}})\nset(ENV{{HIP_PATH}} {default})\nendif()\n{FIND}")
    # The probe must run: clang reads the variable too.
    cold = {"HIPARCH_CACHE_DIR": tmp_path / "cache"}
    assert f"(amd) in {rocm.current()}," in configure(env=cold)
    assert "/nowhere" in configure(code=1, env={"HIP_PATH": "/nowhere"})


@pytest.mark.parametrize(
    "name",
    ["ENV{HIP_CLANG_PATH}", "ENV{HIP_DEVICE_LIB_PATH}", "ENV{HIPCXX}", "HIP_DEVICE_LIB_PATH"],
)
def test_a_projects_default_for_a_part_of_hip_is_only_a_default(project, configure, name):
    project(f"set({name} /nowhere/part)\n{FIND}", "NONE")
    assert f"(amd) in {rocm.current()}," in configure(GPU_TARGETS="gfx942")


def test_a_projects_defaults_do_not_keep_it_from_nvidia(project, configure):
    defaults = "set(ENV{CUDA_PATH} /nowhere)\nset(CUDA_PATH /usr)\nset(HIP_PLATFORM amd)\n"
    project(defaults + FIND, "NONE")
    env = environment(nvidia()) | {"HIP_PLATFORM": "nvidia"}
    assert "(nvidia)" in configure(env=env, GPU_TARGETS="sm_90")


def test_the_installations_module_does_not_hide_ours(project, configure, prefix, tmp_path):
    theirs = rocm.packages() / "lib/x86_64-linux-gnu/cmake/hip"
    body = "find_package(HIP REQUIRED)\nhip_add_executable(app app.cpp)\n"
    mark = "set_source_files_properties(app.cpp PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)\n"
    project(f"set(CMAKE_MODULE_PATH {theirs} ${{CMAKE_MODULE_PATH}})\n{mark}{body}")
    configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", GPU_TARGETS="gfx942")
    assert targets(tmp_path) == ["gfx942"]


def test_libraries_follow_hip_to_another_installation(project, configure, tmp_path):
    provision.apt("pkgconf")
    searches = """
        find_package(rocfft)
        file(REAL_PATH $ENV{ROCM_PATH} real)
        find_library(RAND rocrand PATHS ${real}/lib NO_DEFAULT_PATH)
        find_package(PkgConfig)
        pkg_check_modules(BLAS QUIET rocblas)
        message("[${RAND}] [${BLAS_LIBRARY_DIRS}]")
    """
    for name in "old", "new":
        (tmp_path.parent / f"{tmp_path.name}-{name}/lib/cmake/rocfft").mkdir(parents=True)
        root = tmp_path.parent / f"{tmp_path.name}-{name}"
        for part in "include", "llvm", "amdgcn", "share", "lib/libamdhip64.so":
            (root / part).symlink_to(rocm.current() / part)
        (root / "lib/cmake/rocfft/rocfft-config.cmake").write_text(f'message("[{name} rocfft]")')
        (root / "lib/librocrand.so").touch()
        (root / "lib/pkgconfig").mkdir()
        about = f"Name: b\nDescription: b\nVersion: 1\nLibs: -L{root}/lib\n"
        (root / "lib/pkgconfig/rocblas.pc").write_text(about)
        # As /opt/rocm is.
        link = root.with_name(f"{root.name}-link")
        link.symlink_to(root)
        project(FIND + searches)
        said = configure(env={"ROCM_PATH": link})
        assert f"[{name} rocfft] [{root}/lib/librocrand.so] [{root}/lib]" in said

    configure(env={"ROCM_PATH": root}, CMAKE_EXE_LINKER_FLAGS=f"-L{root}/lib")
    assert "CMAKE_EXE_LINKER_FLAGS is still" in configure(code=1)


def test_installed_files_hold_no_path_into_the_build(project, configure, prefix, run, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/CMakeLists.txt").write_text("""
        file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/p.pc
          "${CMAKE_CXX_COMPILER}\\n${CMAKE_HIP_COMPILER}\\n${HIP_HIPCONFIG_EXECUTABLE}")
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/p.pc DESTINATION lib COMPONENT dev)
    """)
    project(f"cmake_policy(SET CMP0082 OLD)\n{FIND}add_subdirectory(sub)", "CXX HIP")
    configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", HIPARCH_HIPCC_AS_CXX="ON", **amd())
    run("cmake", "--install", "b", "--prefix", "/p", env={"DESTDIR": tmp_path / "stage"})
    clang = str(rocm.current() / "llvm/bin/clang++")
    assert (tmp_path / "stage/p/lib/p.pc").read_text().split() == [clang, clang, "hipconfig"]


@pytest.mark.parametrize(
    "app",
    [
        APP,
        "set_property(SOURCE app.cpp PROPERTY HIP_SOURCE_PROPERTY_FORMAT 1)\n"
        "hip_add_executable(app app.cpp)\n",
        "cmake_policy(SET CMP0099 OLD)\nadd_library(part app.cpp)\n"
        "target_link_libraries(part PRIVATE hip::device OpenMP::OpenMP_CXX)\n"
        'file(WRITE none.cpp "")\nadd_executable(app none.cpp)\ntarget_link_libraries(app part)\n',
    ],
    ids=["target", "command", "static library"],
)
def test_openmp_in_device_code_links_with_gcc(project, configure, run, tmp_path, app):
    provision.apt("libomp-22-dev")
    project(f"{FIND}find_package(OpenMP)\n{app}target_link_libraries(app OpenMP::OpenMP_CXX)")
    (tmp_path / "app.cpp").write_text("""
        #include <hip/hip_runtime.h>
        #include <omp.h>
        __global__ void kernel() {}
        int main() {
          int sum = 0;
        #pragma omp parallel num_threads(4) reduction(+ : sum)
          sum += omp_get_thread_num();
          return sum;
        }
    """)
    configure(CMAKE_CXX_COMPILER="g++", **amd())
    run("cmake", "--build", "b")
    run("b/app", code=0 + 1 + 2 + 3)


def test_the_driver_library_is_linked_on_nvidia_where_needed(project, configure, run, tmp_path):
    project(FIND + APP + APP.replace("(app", "(init").replace("app.cpp", "init.cpp"))
    source = "#include <hip/hip_runtime.h>\nint main() { return hipInit(0); }\n"
    (tmp_path / "init.cpp").write_text(source)
    configure(**nvidia())
    run("cmake", "--build", "b")
    init, app = (run("readelf", "-d", f"b/{name}").stdout for name in ("init", "app"))
    assert ("libcuda.so" in init, "libcuda.so" in app, "stubs" in init) == (True, False, False)


def test_both_packages_read_the_variables_alike(project, configure, tmp_path):
    for body in "find_package(hiparch)\nhiparch_select(gfx1100)\n", "":
        project(body + FIND + APP)
        (tmp_path / "b/CMakeCache.txt").unlink(missing_ok=True)
        said = configure(GPU_TARGETS="gfx906;MI210", AMDGPU_TARGETS="gfx90a,gfx906")
        said += configure(GPU_TARGETS="gfx906;MI210", CMAKE_HIP_ARCHITECTURES="off")
        assert "is ignored" not in said
        assert targets(tmp_path) == ["gfx906", "gfx90a"]


@pytest.mark.parametrize("major", [3, 4])
def test_the_language_shows_projects_what_cmake_shows(project, configure, prefix, run, major):
    body = """
        if(NOT CMAKE_HIP_PLATFORM)
          set(CMAKE_HIP_PLATFORM amd CACHE STRING "")
        endif()
        set_property(CACHE CMAKE_HIP_PLATFORM PROPERTY STRINGS amd nvidia)
        include(CheckLanguage)
        check_language(HIP)
        execute_process(COMMAND ${CMAKE_HIP_COMPILER} --version COMMAND_ERROR_IS_FATAL ANY)
        enable_language(HIP)
        message("[${CMAKE_HIP_PLATFORM} ${CMAKE_HIP_COMPILER_ROCM_ROOT}]")
        include(CheckSourceCompiles)
        unset(works CACHE)
        check_source_compiles(HIP "int main() {}" works)
        set_source_files_properties(app.cpp PROPERTIES LANGUAGE HIP)
        add_executable(app app.cpp)
    """
    project(body)
    for _ in range(2):
        said = configure(major=major, CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", **amd())
        assert f"[amd {amd()['ROCM_PATH']}]" in said
        assert "works - Success" in said
    run(cmake(major), "--build", "b")


@pytest.mark.parametrize("is_early", [False, True])
def test_a_projects_own_module_is_not_hidden_by_ours(
    project, configure, prefix, tmp_path, is_early
):
    (tmp_path / "cmake").mkdir()
    (tmp_path / "cmake/FindHIP.cmake").write_text("add_library(own::hip INTERFACE IMPORTED)\n")
    late = "" if is_early else "list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)\n"
    early = {"CMAKE_MODULE_PATH": tmp_path / "cmake"} if is_early else {}
    app = "add_executable(app app.cpp)\ntarget_link_libraries(app own::hip)\n"
    project(f"{late}find_package(HIP)\n{app}")
    configure(CMAKE_TOOLCHAIN_FILE=prefix / "toolchain.cmake", **early, **amd())


def test_a_projects_own_root_for_the_language(project, configure):
    project(f"{FIND}set(CMAKE_HIP_COMPILER_ROCM_ROOT ${{ROCM_PATH}})\nenable_language(HIP)")
    configure(**amd())
