# A project that uses CMake's HIP language, and no package.
cmake_minimum_required(VERSION 3.21)
project(language LANGUAGES CXX HIP)
include_directories(..)

include(CheckSourceCompiles)
check_source_compiles(HIP "#include <hip/hip_runtime.h>
__global__ void kernel() {}
int main() { return 0; }" DEVICE_CODE_COMPILES)
if(NOT DEVICE_CODE_COMPILES)
  message(FATAL_ERROR "try_compile of the HIP language failed")
endif()

add_library(kernels SHARED kernels.hip)
target_compile_features(kernels PRIVATE hip_std_17)
target_compile_options(kernels PRIVATE -Wall -DVALUE=9)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE kernels)
