# Compiles one kernel for a family of GPUs. It needs clang and no ROCm.
cmake_minimum_required(VERSION 3.25)

find_package(hiparch REQUIRED)
hiparch_select() # The selection is in hiparch.toml.

project(select LANGUAGES CXX)

list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE offload_flags)
add_library(fill SHARED fill.cpp)
target_compile_options(fill PRIVATE -x hip -nogpulib -nogpuinc ${offload_flags})
