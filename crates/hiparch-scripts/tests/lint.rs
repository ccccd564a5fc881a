//! Each rule on the forms that it must fault, and on their sound neighbours.

mod sandbox;

use hiparch_scripts::lint::{RULES, Rule};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sandbox::Sandbox;

/// Reads cases of the form `FILE: text`, with `\n` for a line break and `|>` before the next file.
fn tree(case: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for file in case.split(" |> ") {
        let (name, text) = file.split_once(": ").unwrap();
        let (name, head) = if name == "cmake" {
            ("CMakeLists.txt", "project(p)\n")
        } else {
            (name, "")
        };
        sandbox.write(
            name,
            format!("{head}{}\n", text.replace(r"\n", "\n")).as_bytes(),
        );
    }
    sandbox
}

fn cases(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// Each line of `faulty` gives one finding of the rule, and each line of `sound` none at all.
#[track_caller]
fn judge(rule: Rule, faulty: &str, sound: &str) {
    let expected = cases(faulty)
        .map(|case| (case, vec![rule]))
        .chain(cases(sound).map(|case| (case, vec![])));
    let wrong: Vec<_> = expected
        .filter_map(|(case, rules)| {
            let found: Vec<_> = tree(case)
                .lint()
                .findings
                .iter()
                .map(|finding| finding.rule)
                .collect();
            (found != rules).then(|| format!("{case}\n    gave {found:?}"))
        })
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn half_renamed_variables() {
    judge(
        Rule::HalfRenamed,
        r#"
        a.sh: build_gpu_targets=$2\necho ${build_amdgpu_targets}
        a.sh: AMDGPU_TARGETS=$2\ncmake -DGPU_TARGETS="$GPU_TARGETS"
        Makefile: MY_GPU_TARGETS := a\nall:\n	f $(MY_AMDGPU_TARGETS)
        cmake: set(DEFAULT_GPU_TARGETS a)\nf(${DEFAULT_AMDGPU_TARGETS})
        "#,
        r#"
        a.sh: GPU_TARGETS=${AMDGPU_TARGETS}
        a.sh: gpu_targets=a\namdgpu_targets=b\necho $amdgpu_targets
        cmake: find_package(hip)\nf(${GPU_TARGETS}) # once AMDGPU_TARGETS
        "#,
    );
}

#[test]
fn ineffective_settings() {
    judge(
        Rule::IneffectiveSetting,
        r#"
        cmake: find_package(hip)\nset(GPU_TARGETS gfx803 CACHE STRING "")
        cmake: FIND_PACKAGE(rocBLAS)\nSET(GPU_TARGETS gfx803 CACHE STRING "")
        cmake: include(Deps)\nset(GPU_TARGETS gfx803 CACHE STRING "") |> cmake/Deps.cmake: find_package(HIP)
        cmake: macro(m)\nfind_package(hip)\nendmacro()\nm()\nset(GPU_TARGETS gfx803 CACHE STRING "")
        cmake: find_package(hip)\nset(GPU_TARGETS gfx803)\nadd_library(a a.cpp)
        cmake: find_package(hip)\nlist(APPEND GPU_TARGETS gfx803)
        cmake: find_package(hip)\nif(NOT DEFINED GPU_TARGETS)\nset(GPU_TARGETS gfx803)\nendif()\nf(${GPU_TARGETS})
        cmake: set(GPU_TARGETS gfx803 CACHE STRING "")\nset(GPU_TARGETS gfx900 CACHE STRING "")
        cmake: function(f)\nset(GPU_TARGETS ${A})\nendfunction()\nf()\nfind_package(hip)
        cmake: option(GPU_TARGETS "targets" gfx900)
        cmake: enable_language(HIP)\nset(CMAKE_HIP_ARCHITECTURES gfx900 CACHE STRING "")
        cmake: enable_language(HIP)\nif(NOT CMAKE_HIP_ARCHITECTURES)\nset(CMAKE_HIP_ARCHITECTURES gfx900)\nendif()\nadd_library(a a.hip)
        cmake: enable_language(HIP)\nadd_library(a a.hip)\nset(CMAKE_HIP_ARCHITECTURES ${A})
        "#,
        r#"
        cmake: set(GPU_TARGETS gfx803 CACHE STRING "")\nfind_package(hip)
        cmake: if(A)\nfind_package(hip)\nelse()\nset(GPU_TARGETS gfx803 CACHE STRING "")\nendif()
        cmake: macro(m)\nfind_package(hip)\nendmacro()\nset(GPU_TARGETS gfx803 CACHE STRING "")\nm()
        cmake: find_package(HIP)\nset(GPU_TARGETS gfx803 CACHE STRING "")\nhip_add_library(a a.cpp)
        cmake: find_package(hip)\nset(GPU_TARGETS ${A})\nforeach(t ${GPU_TARGETS})\nendforeach()
        cmake: function(f)\nset(GPU_TARGETS ${A} PARENT_SCOPE)\nendfunction()\nf()\nfind_package(hip)
        cmake: enable_language(HIP)\nset(CMAKE_HIP_ARCHITECTURES ${A})\nadd_library(a a.hip)
        "#,
    );
}

#[test]
fn ignored_options() {
    judge(
        Rule::IgnoredOption,
        r#"
        cmake: find_package(hip) |> a.sh: cmake -DCMAKE_HIP_ARCHITECTURES=gfx900
        cmake: enable_language(HIP) |> a.sh: cmake -DGPU_TARGETS=gfx900
        cmake: find_package(hip) |> a.sh: cmake -DAMDGPU_TARGET=gfx900
        cmake: enable_language(HIP) |> README.md: cmake -DHIP_ARCHITECTURES=gfx900
        cmake: find_package(hip) |> a.sh: GPU_TARGETS=gfx900 cmake ..
        cmake: find_package(hip) |> a.sh: export GPU_TARGETS=gfx900\ncmake ..
        a.sh: cmake -B build GPU_TARGETS=gfx900
        cmake: enable_language(HIP)\nset(GPU_TARGETS gfx90a CACHE STRING "")\nadd_library(a a.hip)
        cmake: set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "")\nfind_package(hip)
        "#,
        r#"
        cmake: find_package(hip) |> a.sh: cmake -DCMAKE_HIP_ARCHITECTURES=gfx900 -DGPU_TARGETS=gfx900
        cmake: find_package(hip)\nf(${GPU_TARGET}) |> a.sh: cmake -DGPU_TARGET=gfx900
        cmake: find_package(hip) |> a.sh: cmake -DNVGPU_TARGETS=50
        a.sh: cmake .. && make GPU_TARGETS=gfx900
        a.sh: cmake -E env GPU_TARGETS=gfx900 make
        a.sh: cmake -D GPU_TARGETS=gfx900
        cmake: enable_language(HIP)\nset(GPU_TARGETS gfx90a CACHE STRING "")\nset(CMAKE_HIP_ARCHITECTURES ${GPU_TARGETS})\nadd_library(a a.hip)
        cmake: f($ENV{GPU_TARGETS}) |> a.sh: GPU_TARGETS=gfx900 cmake ..
        cmake: enable_language(HIP)\nFetchContent_MakeAvailable(x) |> a.sh: cmake -DGPU_TARGETS=gfx900
        "#,
    );
}

#[test]
fn overridden_choices() {
    judge(
        Rule::OverriddenChoice,
        r#"
        cmake: set(GPU_TARGETS "gfx906;gfx908" CACHE STRING "" FORCE)
        cmake: set(GPU_TARGETS gfx906 CACHE INTERNAL "")
        cmake: if(CMAKE_SYSTEM_PROCESSOR MATCHES aarch64 OR TARGET a)\nset(GPU_TARGETS gfx906)\nendif()
        cmake: enable_language(HIP)\nset_target_properties(a PROPERTIES HIP_ARCHITECTURES gfx90a)
        cmake: if(USE_HIP)\nset(CMAKE_HIP_ARCHITECTURES gfx906)\nendif()
        cmake: set(A gfx906)\nrocm_check_target_ids(B TARGETS ${A})\nset(GPU_TARGETS ${B} CACHE STRING "" FORCE)
        "#,
        r#"
        cmake: if(NOT GPU_TARGETS)\nset(GPU_TARGETS gfx906 CACHE STRING "" FORCE)\nendif()
        cmake: if(GPU_TARGETS)\nelse()\nset(GPU_TARGETS gfx906)\nendif()
        cmake: set(A gfx906 CACHE STRING "")\nset(GPU_TARGETS ${A})
        cmake: if(GPU_TARGETS STREQUAL all)\nset(a gfx906)\nelse()\nset(a ${GPU_TARGETS})\nendif()\nset(GPU_TARGETS ${a})
        toolchain.cmake: set(GPU_TARGETS gfx906 CACHE STRING "" FORCE)
        cmake: enable_language(HIP)\nif(gfx90a IN_LIST CMAKE_HIP_ARCHITECTURES)\nset_property(TARGET a PROPERTY HIP_ARCHITECTURES gfx90a)\nendif()
        "#,
    );
}

#[test]
fn stale_cache_entries() {
    judge(
        Rule::StaleCache,
        r#"
        cmake: set(GPU_TARGETS ${AMDGPU_TARGETS} CACHE STRING "")
        cmake: set(CMAKE_HIP_ARCHITECTURES "${GPU_TARGETS}" CACHE STRING "")
        cmake: string(REPLACE ";" "," a "${GPU_TARGETS}")\nset(KERNEL_ARCHS ${a} CACHE STRING "")
        "#,
        r#"
        cmake: set(CMAKE_HIP_ARCHITECTURES ${GPU_TARGETS})
        cmake: set(GPU_TARGETS ${GPU_TARGETS} CACHE STRING "")
        cmake: unset(A CACHE)\nset(A ${GPU_TARGETS} CACHE STRING "")
        cmake: set(A ${GPU_TARGETS} CACHE STRING "" FORCE)
        "#,
    );
}

#[test]
fn unknown_targets() {
    judge(
        Rule::UnknownTarget,
        r#"
        a.sh: cmake -DGPU_TARGETS="gfx906;gfx1O30"
        a.sh: cmake -DGPU_TARGETS="gfx906;gxf90a"
        a.sh: hipcc --offload-arch=GFX90A a.hip
        a.sh: hipcc --offload-arch=gfx000 a.hip
        a.sh: hipcc --offload-arch=gfx90 a.hip
        a.sh: clang++ --cuda-gpu-arch=gfx999 a.hip
        a.sh: clang -Xopenmp-target -march=gfx999 a.c
        a.sh: cmake -DGPU_TARGETS=gfx110X-all
        a.sh: cmake -DGPU_TARGETS=MI300X
        a.sh: cmake -DCMAKE_HIP_ARCHITECTURES=906
        a.sh: export PYTORCH_ROCM_ARCH="gfx90a gfx1104"
        a.sh: spack install hip amdgpu_target=gfx90b
        a.py: ARCHS = ["gfx906", "gfx908", "gfx90b"]
        a.yml: arch:\n  - gfx906\n  - gfx1039
        CMakePresets.json: {"cacheVariables": {"GPU_TARGETS": {"type": "STRING", "value": "gfx1109"}}}
        README.md: Run `cmake -DGPU_TARGETS=gfx1109`.
        Makefile: GPU_ARCH ?= gfx1109
        a.sh: cmake -DGPU_TARGETS="${ARCH:-gfx906;gfx1O30}"
        cmake: set(DEFAULT_GPUS\n gfx906 # old\n gfx1109)
        cmake: set(GPU_TARGETS gfx906 gxf90a CACHE STRING "")
        cmake: set_property(TARGET a PROPERTY HIP_ARCHITECTURES gfx1109)
        cmake: add_compile_options(--offload-arch=gfx11-generc)
        "#,
        r#"
        a.sh: cmake -DGPU_TARGETS=all -DCMAKE_HIP_ARCHITECTURES=OFF
        a.sh: cmake -DCMAKE_HIP_ARCHITECTURES=90
        a.sh: clang++ --offload-arch=sm_90a --offload-arch=amdgcnspirv --offload-arch=gfx11-generic
        a.sh: hipcc --offload-arch=gfx${n} --offload-arch=gfx9$m
        a.sh: cmake -DTHEROCK_AMDGPU_FAMILIES=gfx110X-all
        a.sh: # hipcc --offload-arch=gfx999
        a.py: PREFIXES = ("gfx9", "gfx94", "gfx1100", "gfx110X")
        README.md: Use -DGPU_TARGETS=gfxXXX, -DGPU_TARGETS=<arch> or -DGPU_TARGETS=gfx90a.
        cmake: #[[\nset(GPU_TARGETS gfx999)\nf(--offload-arch=gfx999)\n]]
        a.cpp: // --offload-arch=gfx999
        README.md: ```\nhipcc --offload-arch=gfx000 -c a\nclang: error: invalid target ID\n```
        build.txt: [1/3] /opt/rocm/bin/hipcc --offload-arch=gfx999 -c a.cpp
        notes.rst: [ 3%] Building CXX object a.o\nhipcc --amdgpu-target=gfx940 -c a.cpp
        "#,
    );
}

#[test]
fn retired_targets() {
    judge(
        Rule::RetiredTarget,
        r#"
        a.sh: cmake -DGPU_TARGETS='gfx940;gfx941;gfx942'
        Dockerfile: ENV PYTORCH_ROCM_ARCH gfx940
        cmake: rocm_check_target_ids(DEFAULT_TARGETS TARGETS "gfx940:xnack+")
        cmake: set(ARCHS gfx940 gfx942)\nset(GPU_TARGETS ${ARCHS} CACHE STRING "")
        "#,
        r#"
        cmake: list(REMOVE_ITEM GPU_TARGETS gfx940)\nif(gfx940 IN_LIST GPU_TARGETS)\nendif()
        cmake: set(SUPPORTED_GPU_TARGETS gfx940 gfx942)
        a.py: if arch in ("gfx940", "gfx942"): pass
        package.py: conflicts("amdgpu_target=gfx940")
        "#,
    );
}

#[test]
fn illegal_features() {
    judge(
        Rule::IllegalFeature,
        r#"
        a.sh: hipcc --offload-arch=gfx1100:xnack-
        a.sh: hipcc --offload-arch=gfx900:sramecc+
        a.sh: hipcc --offload-arch=gfx90a:xnack
        a.sh: hipcc --offload-arch=gfx90a:xnack+:xnack-
        a.sh: hipcc --offload-arch=gfx906:sram-ecc+
        a.sh: hipcc --offload-arch=gfx906+xnack
        a.py: LIST = ["gfx90a", "gfx1030:xnack+"]
        "#,
        r#"
        a.sh: hipcc --offload-arch=gfx90a:xnack-:sramecc+
        a.yml: jobs: [gfx90a-xnack, gfx906]
        "#,
    );
}

#[test]
fn clashing_targets() {
    judge(
        Rule::ClashingTargets,
        r#"
        a.sh: cmake -DGPU_TARGETS="gfx900;gfx900:xnack-"
        a.sh: hipcc --offload-arch=gfx90a -O2 \\n --offload-arch=gfx90a:xnack+
        a.sh: hipcc --offload-arch=gfx12-generic -mcode-object-version=5
        cmake: set(DEFAULT_GPUS gfx90a:xnack+ gfx90a:sramecc+)
        cmake: add_compile_options(--offload-arch=gfx90a\n --offload-arch=gfx90a:xnack+)
        "#,
        r#"
        a.sh: cmake -DGPU_TARGETS="gfx90a:xnack+;gfx90a:xnack-"
        a.sh: hipcc --offload-arch=gfx90a && hipcc --offload-arch=gfx90a:xnack+
        a.sh: hipcc --offload-arch=gfx12-generic -mcode-object-version=6
        a.yml: env:\n  GPU_TARGETS: [gfx90a, "gfx90a:xnack+"]
        "#,
    );
}

#[test]
fn wrong_separators() {
    judge(
        Rule::WrongSeparator,
        r#"
        a.sh: hipcc --offload-arch="gfx90a;gfx1030"
        a.sh: hipcc --offload-arch gfx90a a.hip
        a.sh: cmake -DGPU_TARGETS="gfx90a gfx1030"
        a.sh: cmake -DGPU_TARGETS=gfx90a,gfx1030
        a.sh: cmake -DGPU_TARGETS="gfx90a; gfx1030"
        a.sh: archs="gfx90a gfx1030"\ncmake -DGPU_TARGETS="$archs"
        a.sh: export PYTORCH_ROCM_ARCH=gfx90a,gfx1030
        a.sh: archs=(gfx90a gfx1030)\ncmake -DGPU_TARGETS="${archs[*]}"
        a.yml: env:\n  HCC_AMDGPU_TARGET: "gfx90a;gfx1030"
        a.py: os.environ["PYTORCH_ROCM_ARCH"] = ",".join(archs)
        a.py: f("-DGPU_TARGETS={}".format(("gfx942",)))
        a.py: archs = ["gfx90a", "gfx942"]\nf(f"-DGPU_TARGETS={archs}")
        a.py: f("--offload-arch=" + ";".join(archs))
        a.py: f(f"-DGPU_TARGETS={' '.join(archs)}")
        cmake: set(GPU_TARGETS "gfx90a gfx1030" CACHE STRING "")
        cmake: add_compile_options(--offload-arch=${GPU_TARGETS})
        cmake: set(A gfx90a gfx942)\nstring(APPEND CMAKE_CXX_FLAGS " --offload-arch=${A}")
        "#,
        r#"
        a.sh: hipcc --offload-arch=gfx90a,gfx1030
        a.sh: export PYTORCH_ROCM_ARCH="gfx90a gfx1030"
        a.sh: AMDGPU_TARGETS="gfx90a gfx1030" emerge rocm
        a.sh: cmake -DGPU_TARGETS=gfx90a; make
        a.sh: archs=(gfx90a gfx1030)\nIFS=';'\ncmake -DGPU_TARGETS="${archs[*]}"
        a.py: f("-DGPU_TARGETS=" + ";".join(archs))
        a.py: f("-DGPU_TARGETS=gfx90a", "gfx942")
        README.md: Pass -DGPU_TARGETS=gfx90a, gfx942 or the like.
        cmake: foreach(t ${GPU_TARGETS})\nf(--offload-arch=${t})\nendforeach()
        cmake: list(JOIN GPU_TARGETS "," a)\nf(--offload-arch=${a})
        cmake: f("--offload-arch=gfx90a;--offload-arch=gfx942")
        cmake: string(REPLACE "," ";" GPU_TARGETS "${GPU_TARGETS}") |> a.sh: cmake -DGPU_TARGETS=gfx90a,gfx942
        "#,
    );
}

#[test]
fn unquoted_lists() {
    judge(
        Rule::UnquotedList,
        r#"
        a.sh: cmake -DGPU_TARGETS=gfx90a;gfx942 ..
        a.sh: export PYTORCH_ROCM_ARCH=gfx90a;gfx942
        a.ps1: cmake -DGPU_TARGETS=gfx90a;gfx942
        a.sh: ARCHS=gfx90a;gfx942\ncmake -DGPU_TARGETS="$ARCHS"
        a.sh: export GPU_TARGETS=gfx90a;gfx942
        Makefile: ARCHS = gfx90a;gfx942\nall:\n	cmake -DGPU_TARGETS=$(ARCHS) ..
        debian/rules: FLAGS = -DGPU_TARGETS=gfx90a;gfx942
        Dockerfile: RUN cmake \\n -DGPU_TARGETS=gfx90a;gfx942
        a.yml: run: cmake -DGPU_TARGETS=gfx90a;gfx942
        README.md: cmake -DGPU_TARGETS=gfx90a;gfx942
        cmake: ExternalProject_Add(a CMAKE_ARGS "-DGPU_TARGETS=${GPU_TARGETS}")
        cmake: execute_process(COMMAND cmake -DGPU_TARGETS=${GPU_TARGETS})
        cmake: set_target_properties(a PROPERTIES HIP_ARCHITECTURES ${GPU_TARGETS})
        "#,
        r#"
        a.sh: cmake "-DGPU_TARGETS=gfx90a;gfx942" -DGPU_ARCHS=gfx90a\;gfx942
        a.sh: cmake -DGPU_TARGETS=$GPU_TARGETS
        a.bat: cmake -DGPU_TARGETS=gfx90a;gfx942
        a.sh: ARCHS="gfx90a;gfx942"\ncmake -DGPU_TARGETS=$ARCHS
        docker.env: PYTORCH_ROCM_ARCH=gfx90a;gfx942\nARCHS=gfx90a;gfx942
        Makefile: ARCHS = gfx90a;gfx942\nall:\n	cmake -DGPU_TARGETS="$(ARCHS)" ..
        a.py: run(["cmake", "-DGPU_TARGETS=gfx90a;gfx942"])
        Dockerfile: ENV PYTORCH_ROCM_ARCH=gfx90a;gfx942
        cmake: ExternalProject_Add(a CMAKE_CACHE_ARGS -DGPU_TARGETS:STRING=${GPU_TARGETS})
        cmake: execute_process(COMMAND cmake "-DGPU_TARGETS=${GPU_TARGETS}")
        cmake: set_target_properties(a PROPERTIES HIP_ARCHITECTURES "${GPU_TARGETS}")
        "#,
    );
}

#[test]
fn the_builders_gpu() {
    judge(
        Rule::BuilderGpu,
        r#"
        a.sh: hipcc --offload-arch=native
        a.sh: cmake -DGPU_TARGETS="" ..
        a.sh: cmake -DGPU_TARGETS=${ARCH:-native}
        a.sh: ARCH=${ARCH:-$(amdgpu-arch)}\nhipcc --offload-arch=$ARCH
        a.sh: if [ -d /usr/local/rocm ]; then\n  hipcc --offload-arch=native\nfi
        Makefile: ARCH ?= native\nFLAGS = --offload-arch=$(ARCH)
        a.py: arch = check_output(["rocm_agent_enumerator"]).split()[1]\nflags = [f"--offload-arch={arch}"]
        a.sh: cmake -DGPU_TARGETS=$(rocm_agent_enumerator | tail -1)
        a.sh: arch=`amdgpu-arch`\nhipcc --offload-arch=$arch a.hip\nhipcc --offload-arch=$arch b.hip
        Makefile: GPU ?= $(shell rocminfo | grep gfx)\nFLAGS = --offload-arch=$(GPU)
        Makefile: GPUS = gfx906 $(shell amdgpu-arch)\nF = $(addprefix --offload-arch=,$(GPUS))
        build.rocm: #!/bin/sh\nhipcc --offload-arch=native
        cmake: set(GPU_TARGETS native CACHE STRING "")
        cmake: find_program(E rocm_agent_enumerator)\nexecute_process(COMMAND ${E} OUTPUT_VARIABLE a)\nset(GPU_TARGETS ${a})
        cmake: execute_process(COMMAND amdgpu-arch OUTPUT_VARIABLE a)\nadd_compile_options(--offload-arch=${a})
        "#,
        r#"
        README.md: hipcc --offload-arch=native
        build.log: hipcc --offload-arch=native
        a.sh: if [ "$native" = 1 ]; then\n  flags=--offload-arch=native\nfi
        a.sh: cmake -DGPU_TARGETS="""$list"""
        a.sh: echo "try -DGPU_TARGETS=native"
        a.sh: sed -i "s/--offload-arch=native /--offload-arch=gfx90a /" make.def
        a.py: f("-DGPU_TARGETS=" + archs)
        cmake: if(LOCAL_GPU_ONLY)\nrocm_local_targets(a)\nendif()\nset(GPU_TARGETS ${a} CACHE STRING "")
        "#,
    );
}

#[test]
fn retired_flags() {
    judge(
        Rule::RetiredFlag,
        r#"
        Makefile: FLAGS = --amdgpu-target=gfx906
        a.sh: hipcc -msram-ecc
        a.sh: hipcc -mno-xnack
        a.sh: hipcc -mcode-object-v3
        cmake: target_link_libraries(a --amdgpu-target=${t})
        "#,
        r#"
        a.sh: fetch.py --amdgpu-targets=gfx906 --amdgpu-target gfx906
        CHANGELOG.md: Stop using --amdgpu-target=gfx906
        "#,
    );
}

#[test]
fn compiler_names() {
    judge(
        Rule::CompilerName,
        r#"
        cmake: if(CMAKE_CXX_COMPILER MATCHES ".*/hcc$" OR CMAKE_CXX_COMPILER MATCHES ".*/hipcc$")\nendif()
        cmake: if("${CMAKE_CXX_COMPILER}" STREQUAL "/opt/rocm/bin/amdclang++")\nendif()
        cmake: get_filename_component(n ${CMAKE_CXX_COMPILER} NAME)\nif(n STREQUAL hipcc)\nendif()
        cmake: string(REGEX MATCH "hipcc$" is "${CMAKE_CXX_COMPILER}")
        cmake: find_package(hip)\nif(CMAKE_CXX_COMPILER MATCHES "clang")\nendif()
        a.sh: if [[ $CXX == *hipcc ]]; then :; fi
        a.sh: if [ "$(basename $CXX)" = hipcc ]; then :; fi
        a.sh: if echo $CXX | grep -q hipcc; then :; fi
        a.sh: case "$CXX" in\n  *hipcc) echo ;;\nesac
        a.py: if os.path.basename(cxx) == "hipcc": pass
        a.py: if "hipcc" in os.environ["CXX"]: pass
        cmake: cmake_path(GET CMAKE_CXX_COMPILER FILENAME n)\nif("hipcc" STREQUAL n)\nendif()
        cmake: string(TOLOWER "${CMAKE_CXX_COMPILER}" n)\nif(n MATCHES hipcc)\nendif()
        Makefile: ifneq (,$(findstring hipcc,$(CXX)))
        "#,
        r#"
        cmake: if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND HIP_COMPILER STREQUAL hcc)\nendif()
        cmake: if(CMAKE_CXX_COMPILER MATCHES "clang")\nendif()
        a.sh: CXX=hipcc make
        a.sh: case "$($CXX --version)" in\n  *hipcc*) echo ;;\nesac
        a.py: if args.compiler == "hipcc": pass
        cmake: execute_process(COMMAND ${CMAKE_CXX_COMPILER} --version OUTPUT_VARIABLE v)\nif(v MATCHES hipcc)\nendif()
        "#,
    );
}

#[test]
fn comments_silence_rules() {
    judge(
        Rule::UnknownTarget,
        r#"
        a.sh: hipcc --offload-arch=gfx999 # hiparch: ignore[retired-flag]
        a.sh: # hiparch: ignore\ntrue\nhipcc --offload-arch=gfx999
        "#,
        r#"
        a.sh: hipcc --offload-arch=gfx999 # hiparch: ignore[retired-flag, unknown-target]
        a.sh: hipcc --offload-arch=gfx999\n# hiparch: ignore-file
        a.md: <!-- hiparch: ignore -->\nhipcc --offload-arch=gfx999
        cmake: # hiparch: ignore[unknown-target]\nset(DEFAULT_GPUS\n gfx906\n gfx999)
        "#,
    );
}

#[test]
fn safe_edits_repair_their_findings() {
    let repairs = [
        (
            "hipcc --amdgpu-target=GFX906",
            "hipcc --offload-arch=gfx906",
        ),
        (
            "hipcc --offload-arch='gfx906;gfx908'",
            "hipcc --offload-arch='gfx906,gfx908'",
        ),
        (
            "cmake -DGPU_TARGETS=gfx906;gfx908 ..",
            "cmake -DGPU_TARGETS=\"gfx906;gfx908\" ..",
        ),
        (
            "cmake -DGPU_TARGETS=gfx906,gfx908 ..",
            "cmake -DGPU_TARGETS=\"gfx906;gfx908\" ..",
        ),
        ("A=gfx906;gfx908", "A=\"gfx906;gfx908\""),
        // These strings reach a shell again, where a new semicolon would end the command.
        (
            "eval \"cmake -DGPU_TARGETS=gfx906,gfx908\"",
            "eval \"cmake -DGPU_TARGETS=gfx906,gfx908\"",
        ),
    ];
    for (before, after) in repairs {
        let sandbox = Sandbox::new(&[("a.sh", before)]);
        sandbox.fix(&RULES.map(|known| known.rule));
        assert_eq!(sandbox.read("a.sh"), after);
    }
}

#[test]
fn definitions_nested_past_the_limit_are_still_checked() {
    let (open, close) = ("function(f)\n".repeat(5000), "endfunction()\n".repeat(5000));
    let text = format!("{open}set(A ${{GPU_TARGETS}} CACHE STRING \"\")\n{close}");
    let findings = Sandbox::new(&[("CMakeLists.txt", &text)]).lint().findings;
    let found: Vec<_> = findings.iter().map(|it| (it.rule, it.line)).collect();
    assert_eq!(found, [(Rule::StaleCache, 5001)]);
}

const PIECES: &str = "AMDGPU_TARGETS|GPU_TARGETS|-D|=|${|}|$(|(|)|\n|\r\n| |\"|'|\\|;|,|:|#|é|\u{feff}|{|[[|]]|\
    gfx90a|gfx9|xnack+|--offload-arch|--amdgpu-target|PYTORCH_ROCM_ARCH|\nset(|\nif(|)\n|\nendif()\n|CACHE|\
    \nfind_package(hip)\n|\nfunction(f)\n|\nf(|hipcc|cmake |cd |a://b|hiparch: ignore|.join(|@";

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_stops_a_check(texts in prop::collection::vec(
        prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..40),
        40,
    )) {
        let names = ["CMakeLists.txt", "a.sh", "a.py", "a.json", "a.md", "a.yml", "Dockerfile", "a.toml"];
        let sandbox = Sandbox::new(&[]);
        for (index, text) in texts.iter().enumerate() {
            sandbox.write(&format!("{}/{}", index / 8, names[index % 8]), text.concat().as_bytes());
        }
        let outcome = sandbox.lint();
        prop_assert!(outcome.problems.is_empty() && outcome.changes().is_ok());
        for finding in outcome.findings {
            prop_assert!(finding.excerpt.get(finding.highlight).is_some());
        }
    }
}
