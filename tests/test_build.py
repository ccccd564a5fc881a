"""`hiparch build`."""

import json
import shutil

import pytest

from tests import fixtures, provision, runtime
from tests.hip_toolchains import APP, FIND, environment, old_amd

pytestmark = pytest.mark.usefixtures("current_rocm")

SAXPY = provision.ROOT / "examples/saxpy"
OTHER = "add_library(other SHARED {} app.cpp)\ntarget_link_libraries(other hip::device)\n"
WRONG = "target_compile_options(other PRIVATE --offload-arch=gfx803)\n"


def cached(folder, name):
    lines = (folder / "CMakeCache.txt").read_text().splitlines()
    return next((line.split("=", 1)[1] for line in lines if line.startswith(f"{name}:")), None)


def test_it_follows_the_selection_and_remembers_it(hiparch):
    said = hiparch("build", "gfx950", "-S", SAXPY, "-B", "b").stdout
    assert said == "verified: 1 output holds exactly gfx950\n"
    assert hiparch("build", "-B", "b").stdout == said
    (output,) = hiparch.json("build", "MI210", "gfx1030", "-B", "b")["verified"]["outputs"]
    assert (output["cmake_target"], sorted(output["targets"])) == ("saxpy", ["gfx1030", "gfx90a"])


def test_a_selection_from_hiparch_toml_follows_that_file(project, hiparch, tmp_path):
    project(FIND + APP)
    steps = [("gfx906", [], "gfx906"), ("gfx908", [], "gfx908")]
    steps += [("gfx908", ["gfx942"], "gfx942"), ("gfx906", [], "gfx942")]
    for written, names, chosen in steps:
        (tmp_path / "hiparch.toml").write_text(f'[select]\nnames = "{written}"\n')
        assert hiparch.json("build", *names, "--configure-only")["targets"] == [chosen]


def test_the_check_of_the_build_files_spares_what_would_pass(project, hiparch, tmp_path):
    per_gpu = """set_source_files_properties(app.cpp PROPERTIES LANGUAGE HIP)
        foreach(gpu gfx906 gfx908 gfx803)
          add_library(k_${gpu} SHARED app.cpp)
          set_target_properties(k_${gpu} PROPERTIES HIP_ARCHITECTURES ${gpu})
        endforeach()
    """
    project(per_gpu, "CXX HIP")
    command = ["build", "gfx906", "gfx908", "--configure-only"]
    (wrong,) = hiparch.json(*command, code=1)["verified"]["outputs"]
    assert wrong["cmake_target"] == "k_gfx803"
    (tmp_path / "hiparch.toml").write_text('[verify]\nignore = ["k_gfx803"]\n')
    hiparch(*command)


def test_a_linked_library_of_a_nested_build_must_load(project, hiparch, tmp_path):
    project(FIND + APP + "target_link_libraries(app ${CMAKE_BINARY_DIR}/nested/libk.so)")
    (tmp_path / "build/nested").mkdir(parents=True)
    shutil.copy(fixtures.build() / "plain.so", tmp_path / "build/nested/libk.so")
    assert "nested/libk.so: lacks gfx950" in hiparch("build", "gfx950", code=1).stdout
    assert "verified: 1 output" in hiparch("build", "gfx1100").stdout


def test_the_stock_package(hiparch, tmp_path):
    env = environment(old_amd())
    for target in "gfx906", "gfx908":
        said = hiparch("build", target, "--stock", "-S", SAXPY, env=env).stdout
        assert f"exactly {target}" in said
    assert hiparch("build", env=env).stdout == said
    assert cached(tmp_path / "build", "hip_DIR").startswith("/usr/lib")
    assert "CMAKE_CXX_COMPILER is still" in hiparch("build", code=2).stderr


def test_code_that_the_installation_cannot_load_is_not_verified(project, hiparch):
    env = environment(old_amd()) | {"CXX": "clang++-19"}
    project(FIND + APP)
    hiparch("build", "gfx1030", env=env)
    assert "cov4" in hiparch("inspect", "build/app").stdout
    project(FIND + APP + "target_compile_options(app PRIVATE -mcode-object-version=5)")
    said = hiparch(
        "build", "gfx1030", "--", "-DHIPARCH_DEVICE_FLAGS=-mcode-object-version=5", env=env, code=1
    )
    assert "this HIP installation cannot load 1 of 1 outputs" in said.stdout


def test_a_failed_check_can_be_passed(project, hiparch):
    project(FIND + APP)
    assert "--no-check builds regardless" in hiparch("build", "gfx940", code=1).stdout
    assert "building failed" in hiparch("build", "gfx940", "--no-check", code=2).stderr


@pytest.mark.parametrize(
    ("body", "stage", "complaints"),
    [
        (
            "set(GPU_TARGETS gfx803)\n" + FIND + APP,
            "configured",
            ["lacks gfx906; has unwanted gfx803", "txt:3: set("],
        ),
        (FIND + OTHER.format("") + WRONG, "configured", ["unwanted gfx803", "txt:6"]),
        (
            FIND + "add_custom_command(OUTPUT k.co COMMAND ${HIP_HIPCC_EXECUTABLE} --genco"
            " --offload-arch=gfx803 ${CMAKE_SOURCE_DIR}/app.cpp -o k.co)\n"
            "add_custom_target(kernels ALL DEPENDS k.co)",
            "built",
            ["k.co: lacks gfx906; has unwanted gfx803"],
        ),
    ],
)
def test_it_says_where_the_request_was_ignored(project, hiparch, body, stage, complaints):
    project(body)
    done = hiparch("build", "gfx906", code=1)
    assert [complaint for complaint in complaints if complaint not in done.stdout] == [], done
    assert "Building" not in done.stderr
    assert hiparch.json("build", "gfx906", code=1)["stage"] == stage


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja", "Ninja Multi-Config"])
def test_only_what_will_be_built_can_stop_the_build(project, hiparch, tmp_path, generator):
    (tmp_path / "sub").mkdir()
    project(FIND + APP + "add_subdirectory(sub)")

    def check(exclusion, code, *flags):
        text = OTHER.format(exclusion).replace("app.cpp", "../app.cpp") + WRONG
        (tmp_path / "sub/CMakeLists.txt").write_text(text)
        hiparch("build", "gfx906", "--configure-only", *flags, "--", "-G", generator, code=code)

    check("EXCLUDE_FROM_ALL", 0)
    check("EXCLUDE_FROM_ALL", 1, "--build-target", "other")
    check("", 1)
    check("", 0, "--build-target", "app")


def test_no_device_code_fails_unless_it_is_allowed(project, hiparch, tmp_path):
    project("add_library(app app.cpp)")
    (tmp_path / "app.cpp").write_text("int host;")
    assert "--allow-no-code" in hiparch("build", "gfx906", code=1).stdout
    assert "verified" not in hiparch("build", "--allow-no-code").stdout


def test_a_preset_a_configuration_a_target_and_an_installation(project, hiparch, tmp_path):
    project(FIND + APP + OTHER.format("") + "install(TARGETS app)")
    preset = {"name": "mi", "generator": "Ninja Multi-Config", "binaryDir": "out/${presetName}"}
    preset["cacheVariables"] = {"CMAKE_HIP_ARCHITECTURES": "gfx90a"}
    presets = {"version": 3, "configurePresets": [preset]}
    (tmp_path / "CMakePresets.json").write_text(json.dumps(presets))
    flags = ["--preset", "mi", "--build-type", "Release", "--build-target", "app"]
    done = hiparch("build", "gfx942", *flags, "--build-arg", "-v", "--install", "sw", "--json")
    paths = [output["path"] for output in json.loads(done.stdout)["verified"]["outputs"]]
    assert paths == [f"{tmp_path}/out/mi/Release/app", f"{tmp_path}/sw/bin/app"]
    assert "--offload-arch=gfx942" in done.stderr
    assert "conflicts" not in done.stderr
    assert not list(tmp_path.rglob("libother.so"))
    assert hiparch.json("build", "--preset", "mi", "--configure-only")["targets"] == ["gfx90a"]


def test_an_installed_file_with_other_targets_fails(project, hiparch):
    hiparch("exec", "gfx908", "--", "hipcc", SAXPY / "saxpy.cpp", "-o", "prebuilt")
    project("install(PROGRAMS prebuilt DESTINATION bin)")
    said = hiparch("build", "gfx906", "--install", "sw", "--allow-no-code", code=1).stdout
    assert "sw/bin/prebuilt: lacks gfx906" in said


def test_a_known_project_gets_its_own_option(project, hiparch, tmp_path):
    project(FIND, name="Kokkos")
    hiparch("build", "MI300A", "--configure-only")
    hiparch("build", "--configure-only")
    assert cached(tmp_path / "build", "Kokkos_ARCH_AMD_GFX942_APU") == "ON"
    hiparch("build", "gfx90a", "--configure-only")
    assert cached(tmp_path / "build", "Kokkos_ARCH_AMD_GFX942_APU") is None

    project(FIND)
    hiparch("build", "gfx906", "--as", "amrex", "--configure-only")
    hiparch("build", "gfx908", "--configure-only")
    assert cached(tmp_path / "build", "AMReX_AMD_ARCH") == "gfx908"


def test_only_a_project_that_relies_on_hipcc_gets_it(project, hiparch, tmp_path):
    project(FIND + APP)
    assert "expects hipcc" not in hiparch("build", "gfx942", "--configure-only", "-B", "a").stderr
    project("add_executable(app app.cpp)")
    assert "app.cpp expects hipcc" in hiparch("build", "gfx942", "-B", "b").stderr
    hiparch("build", "gfx942", "--configure-only", "-B", "c", "--", "-DCMAKE_CXX_COMPILER=hipcc")
    assert cached(tmp_path / "c", "CMAKE_CXX_COMPILER").endswith("/c/CMakeFiles/hiparch/bin/hipcc")


def test_kernels_in_a_header_show_that_a_project_relies_on_hipcc(project, hiparch, tmp_path):
    project("add_executable(app main.cpp)\ntarget_include_directories(app PRIVATE include)")
    (tmp_path / "include").mkdir()
    (tmp_path / "main.cpp").write_text("#include <outer.h>\n")
    (tmp_path / "include/outer.h").write_text('#pragma once\n#include "outer.h"\n# include "k.h"\n')
    (tmp_path / "app.cpp").rename(tmp_path / "include/k.h")
    assert "k.h expects hipcc" in hiparch("build", "gfx942", "-B", "a").stderr
    optional = hiparch("build", "gfx942", "-B", "b", "--allow-no-code", "--configure-only")
    assert "expects hipcc" not in optional.stderr

    advice = "--fresh -DCMAKE_CXX_COMPILER=hipcc"
    assert advice in " ".join(hiparch("build", "-B", "b", code=2).stderr.split())
    hiparch("build", "gfx942", "-B", "b", "--", *advice.split())


def test_a_sites_script_named_hipcc_keeps_its_flags(project, hiparch, run, tmp_path):
    project("add_executable(app app.cpp)")
    with open(tmp_path / "app.cpp", "a") as source:
        source.write("static_assert(INDEX_BYTES == 8);\n")
    wrapper = tmp_path / "site/hipcc"
    wrapper.parent.mkdir()
    wrapper.write_text('#!/bin/sh\nexec /usr/bin/hipcc -DINDEX_BYTES=8 "$@" -Wl,-rpath,/site\n')
    wrapper.chmod(0o755)
    hiparch("build", "gfx908", env=environment(old_amd()) | {"CXX": wrapper})
    assert "/site" in run("readelf", "-d", "build/app").stdout


def test_a_wrapper_that_adds_openmp(project, hiparch, run, tmp_path):
    provision.apt("libomp-22-dev")
    project(FIND + APP)
    with open(tmp_path / "app.cpp", "a") as source:
        source.write("void work() {\n#pragma omp barrier\n}\n")
    (tmp_path / "CC").write_text('#!/bin/sh\nexec g++ -fopenmp "$@"\n')
    (tmp_path / "CC").chmod(0o755)
    hiparch("build", "gfx942", env={"CXX": tmp_path / "CC"})
    assert "[libomp.so" in run("readelf", "-d", "build/app").stdout


def test_the_installations_own_hipcc_gets_the_targets(project, hiparch):
    command = "/usr/bin/hipcc ${CMAKE_SOURCE_DIR}/app.cpp -o app"
    project(f"add_custom_target(own ALL COMMAND {command})", "NONE")
    assert "exactly gfx908" in hiparch("build", "gfx908", env=environment(old_amd())).stdout


def test_a_failed_configure_is_explained_and_never_passes_doctor(project, hiparch):
    for generator in "Ninja", "Unix Makefiles":
        flags = ["gfx942", "--configure-only", "-B", generator, "--", "-G", generator]
        for code in 2, 0, 2:
            project(FIND + APP + ("find_package(rocsolver REQUIRED)" if code else ""))
            assert ("fix:" in hiparch("build", *flags, code=code).stderr) == bool(code)
            findings = hiparch.json("doctor", "-B", generator, code=code // 2)["findings"]
            assert ("build-configure-failed" in [it["rule"] for it in findings]) == bool(code)


def test_a_failed_configure_gets_its_own_cause_and_a_fix_that_can_help(project, hiparch):
    project(f"{FIND}find_package(rocsolver)\nfind_package(Elsewhere REQUIRED)")
    assert "fix:" not in hiparch("build", "gfx942", code=2).stderr
    project(f"{FIND}find_package(rocsolver)\nfind_package(rocfft REQUIRED)")
    assert (
        "fix: install the -dev or -devel package of rocfft"
        in hiparch("build", "gfx942", code=2).stderr
    )


def test_a_project_behind_mpicxx(project, hiparch, tmp_path):
    provision.apt("libopenmpi-dev", "openmpi-bin")
    project(FIND + APP.replace("app.cpp", str(provision.ROOT / "tests/projects/any/ranks.cpp")))
    hiparch("build", "gfx942", env={"CXX": "mpicxx"})
    ran = runtime.release("7.2").run("gfx942", tmp_path / "build/app")
    assert ran.launched("touch"), ran.output
