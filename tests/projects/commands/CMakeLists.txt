# A project as it would be written for AMD's FindHIP module.
cmake_minimum_required(VERSION 3.10)
project(commands LANGUAGES CXX)
set(CMAKE_BUILD_TYPE Release)
include_directories(..)

find_package(HIP 4.0 REQUIRED)

set(HIP_HIPCC_FLAGS "-DFOR_ALL=1 -DALSO_FOR_ALL=2")
hip_include_directories(include)
set_source_files_properties(flagged.cpp PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)
hip_add_library(flagged STATIC flagged.cpp
  HIPCC_OPTIONS -DOPTION=4 DEBUG -DCONFIGURATION=0 RELEASE -DCONFIGURATION=8
  CLANG_OPTIONS -DFOR_CLANG
  NVCC_OPTIONS -DFOR_NVCC --use_fast_math)

hip_reset_flags()
hip_add_executable(app main.cpp suffix.cu)
target_link_libraries(app flagged)
set_target_properties(app PROPERTIES LINKER_LANGUAGE HIP)

install(TARGETS flagged EXPORT exported DESTINATION lib)
install(EXPORT exported DESTINATION lib/cmake/exported)
