# What find_package(hip) checks and defines.
include_guard(GLOBAL)
cmake_policy(VERSION 3.21)

# Sets `variable` to the cause if the installed version is not what find_package(`name`) asked for.
function(_hiparch_hip_check_version variable name)
  set(wanted "${${name}_FIND_VERSION}")
  set(have "${_hiparch_hip_version}")
  if(wanted STREQUAL "")
    return()
  elseif(NOT _hiparch_hip_has_version)
    _hiparch_hip_say(STATUS
      "hiparch: ${_hiparch_hip_root} states no HIP version, so ${wanted} is not checked")
    return()
  endif()

  string(REGEX MATCH "^[0-9]+" major "${have}")
  string(FIND "${have}." "${wanted}." position)
  set(rule "")
  if(${name}_FIND_VERSION_RANGE)
    set(most "${${name}_FIND_VERSION_MAX}")
    if(have VERSION_LESS wanted OR have VERSION_GREATER most
        OR (have VERSION_EQUAL most AND ${name}_FIND_VERSION_RANGE_MAX STREQUAL "EXCLUDE"))
      set(rule "${${name}_FIND_VERSION_RANGE}")
    endif()
  elseif(${name}_FIND_VERSION_EXACT)
    if(NOT position EQUAL 0)
      set(rule "exactly ${wanted}")
    endif()
  elseif(have VERSION_LESS wanted)
    set(rule "${wanted} or newer")
  elseif(name STREQUAL "hip" AND NOT major EQUAL hip_FIND_VERSION_MAJOR)
    # AMD's config file keeps to the major version. Its FindHIP module takes any newer one.
    set(rule "${wanted} or a newer ${hip_FIND_VERSION_MAJOR}.x")
  endif()
  if(rule)
    set(${variable} "The project asks for HIP ${rule}, but ${_hiparch_hip_root} holds HIP ${have}. \
Set HIP_PATH to use another installation." PARENT_SCOPE)
  endif()
endfunction()

macro(_hiparch_hip_set_variables)
  string(REPLACE "." ";" _hiparch_hip_numbers "${_hiparch_hip_version}.0.0")
  foreach(_hiparch_hip IN ITEMS hip HIP)
    set(${_hiparch_hip}_FOUND TRUE)
    set(${_hiparch_hip}_VERSION "${_hiparch_hip_version}")
    set(${_hiparch_hip}_VERSION_STRING "${_hiparch_hip_version}")
    set(${_hiparch_hip}_VERSION_COUNT 3)
    list(GET _hiparch_hip_numbers 0 ${_hiparch_hip}_VERSION_MAJOR)
    list(GET _hiparch_hip_numbers 1 ${_hiparch_hip}_VERSION_MINOR)
    list(GET _hiparch_hip_numbers 2 ${_hiparch_hip}_VERSION_PATCH)
    list(GET _hiparch_hip_include_dirs 0 ${_hiparch_hip}_INCLUDE_DIR)
    set(${_hiparch_hip}_INCLUDE_DIRS "${_hiparch_hip_include_dirs}")
    set(${_hiparch_hip}_LIB_INSTALL_DIR "${_hiparch_hip_library_dir}")
    set(${_hiparch_hip}_BIN_INSTALL_DIR "${_hiparch_hip_root}/bin")
    set(${_hiparch_hip}_LIBRARY hip::host hip::device)
    set(${_hiparch_hip}_LIBRARIES hip::host hip::device)
    set(${_hiparch_hip}_HIPCC_EXECUTABLE "${_hiparch_hip_hipcc}")
    set(${_hiparch_hip}_HIPCONFIG_EXECUTABLE "${_hiparch_hip_hipconfig}")
  endforeach()
  set(HIP_PLATFORM "${_hiparch_hip_platform}")
  set(HIP_COMPILER "${_hiparch_hip_compiler}")
  set(HIP_RUNTIME "${_hiparch_hip_runtime}")
  set(HIP_CXX_COMPILER "${HIP_HIPCC_EXECUTABLE}")
  set(HIP_CLANG_ROOT "${_hiparch_hip_clang_root}")
  set(HIP_ROOT_DIR "${_hiparch_hip_root}")
  if(NOT DEFINED ROCM_PATH)
    set(ROCM_PATH "${_hiparch_hip_rocm_root}")
  endif()
  set(HIP_PACKAGE_PREFIX_DIR "${_hiparch_hip_root}")
  if(NOT DEFINED HIP_CLANG_NUM_PARALLEL_JOBS)
    set(HIP_CLANG_NUM_PARALLEL_JOBS 1)
  endif()
  _hiparch_hip_add_prefixes()
endmacro()

# ROCm's libraries and CMake modules lie beside HIP, which is what users put on this path before.
macro(_hiparch_hip_add_prefixes)
  foreach(_hiparch_hip_prefix IN LISTS _hiparch_hip_prefixes)
    if(NOT _hiparch_hip_prefix IN_LIST CMAKE_PREFIX_PATH)
      list(APPEND CMAKE_PREFIX_PATH "${_hiparch_hip_prefix}")
    endif()
  endforeach()
endmacro()

# Our FindHIP module stands in for AMD's, which knows no targets. A project's own module has other
# results, so it is used wherever it is on this path.
function(_hiparch_hip_keep_module variable access)
  if(NOT access STREQUAL "MODIFIED_ACCESS")
    return()
  endif()
  set(ours "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/modules")
  set(others ${${variable}})
  list(REMOVE_ITEM others "${ours}")
  foreach(directory IN LISTS others)
    cmake_path(ABSOLUTE_PATH directory)
    if(EXISTS "${directory}/FindHIP.cmake")
      cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${directory}" NORMALIZE is_projects)
      if(NOT EXISTS "${directory}/FindHIP")
        set(${variable} ${others} PARENT_SCOPE)
      elseif(NOT is_projects)
        set(${variable} "${ours}" ${others} PARENT_SCOPE)
      endif()
      return()
    endif()
  endforeach()
endfunction()

# AMD's package loads these, and projects use their commands and targets without asking for them.
macro(_hiparch_hip_load_dependencies)
  include(CheckCXXCompilerFlag)
  include(CMakeFindDependencyMacro)
  if(NOT TARGET Threads::Threads AND (CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED))
    find_package(Threads QUIET)
  endif()
  if(_hiparch_hip_platform STREQUAL "amd")
    foreach(_hiparch_hip_package IN ITEMS AMDDeviceLibs amd_comgr hsa-runtime64)
      if(NOT ${_hiparch_hip_package}_FOUND)
        find_package(${_hiparch_hip_package} CONFIG QUIET
          PATHS "${_hiparch_hip_rocm_root}" NO_DEFAULT_PATH)
      endif()
    endforeach()
  endif()
endmacro()

function(hip_add_interface_compile_flags target)
  _hiparch_hip_options(options CXX ${ARGN})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS "${options}")
endfunction()

function(hip_add_interface_link_flags target)
  set_property(TARGET ${target} APPEND PROPERTY
    INTERFACE_LINK_LIBRARIES "$<$<LINK_LANGUAGE:CXX>:${ARGN}>")
endfunction()

# Sets `variable` to clang's library of conversions for _Float16 and __bf16, if it is installed.
# GCC's own has all of them only from version 13.
function(_hiparch_hip_find_builtins variable)
  set(library "")
  if(_hiparch_hip_clang)
    execute_process(COMMAND "${_hiparch_hip_clang}" -print-libgcc-file-name --rtlib=compiler-rt
      OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT EXISTS "${library}")
    set(library "")
  endif()
  set(${variable} "${library}" PARENT_SCOPE)
endfunction()

# Adds the targets `space`::amdhip64 and `space`::host.
function(_hiparch_hip_add_runtime space includes definitions)
  if(_hiparch_hip_library MATCHES "\\.so")
    add_library(${space}::amdhip64 SHARED IMPORTED)
  elseif(_hiparch_hip_library)
    add_library(${space}::amdhip64 UNKNOWN IMPORTED)
  else()
    add_library(${space}::amdhip64 INTERFACE IMPORTED)
  endif()
  set_target_properties(${space}::amdhip64 PROPERTIES
    IMPORTED_LOCATION "${_hiparch_hip_library}"
    INTERFACE_INCLUDE_DIRECTORIES "${includes}"
    INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${includes}"
    INTERFACE_COMPILE_DEFINITIONS "${definitions}"
    INTERFACE_LINK_LIBRARIES "${_hiparch_hip_link_flags}")

  _hiparch_hip_find_builtins(builtins)
  set(libraries ${space}::amdhip64 ${builtins})
  add_library(${space}::host INTERFACE IMPORTED)
  set_property(TARGET ${space}::host PROPERTY INTERFACE_LINK_LIBRARIES "${libraries}")
endfunction()

function(_hiparch_hip_add_targets)
  if(TARGET hip::device)
    _hiparch_hip_revisit_device()
    return()
  endif()

  _hiparch_hip_add_runtime(hip "${_hiparch_hip_include_dirs}" "${_hiparch_hip_definitions}")
  set_property(TARGET hip::host PROPERTY
    INTERFACE_COMPILE_DEFINITIONS "${_hiparch_hip_definitions}")
  if(_hiparch_hip_platform STREQUAL "amd")
    set_property(TARGET hip::amdhip64 APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS USE_PROF_API=1)
  elseif(_hiparch_hip_platform STREQUAL "cpu")
    set_property(TARGET hip::amdhip64 PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
  endif()

  add_library(hip::device INTERFACE IMPORTED)
  _hiparch_hip_describe_device()

  add_library(hip::deviceRDC INTERFACE IMPORTED)
  set_target_properties(hip::deviceRDC PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-fgpu-rdc>"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:-fgpu-rdc>"
    INTERFACE_LINK_LIBRARIES hip::device)

  if(_hiparch_hip_hipcl)
    add_library(hip::hipcl INTERFACE IMPORTED)
    set_property(TARGET hip::hipcl PROPERTY INTERFACE_LINK_LIBRARIES hip::device)
  endif()
endfunction()

function(_hiparch_hip_describe_device)
  _hiparch_hip_options(options CXX ${_hiparch_hip_device_flags})
  set_target_properties(hip::device PROPERTIES
    HIPARCH_TARGETS "${_hiparch_hip_targets}"
    INTERFACE_COMPILE_OPTIONS "${options}"
    INTERFACE_INCLUDE_DIRECTORIES "${_hiparch_hip_include_dirs}"
    INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${_hiparch_hip_include_dirs}"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:${_hiparch_hip_targets_flag}>"
    INTERFACE_LINK_LIBRARIES hip::host)
  if(_hiparch_hip_no_targets)
    # Host code needs no targets, and only CMake can tell whether anything is built with
    # hip::device. Where _hiparch_hip_require_targets cannot see that, CMake stops on this item, as
    # a target that does not exist, and quotes it.
    set_property(TARGET hip::device APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES "hip::device ${_hiparch_hip_no_targets}")
  endif()
endfunction()

# A later find_package(hip) gives hip::device the targets that it lacks, and changes none.
function(_hiparch_hip_revisit_device)
  get_property(ours TARGET hip::device PROPERTY HIPARCH_TARGETS SET)
  get_property(earlier TARGET hip::device PROPERTY HIPARCH_TARGETS)
  if(ours AND NOT earlier)
    _hiparch_hip_describe_device()
  elseif(ours AND NOT earlier STREQUAL _hiparch_hip_targets)
    _hiparch_hip_say(WARNING "hip::device stays at the targets '${earlier}' of an earlier \
find_package(hip), though GPU_TARGETS is now '${_hiparch_hip_targets}'.")
  endif()
endfunction()
