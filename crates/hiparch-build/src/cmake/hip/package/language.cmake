# CMake's HIP language. Its compiler is hiparch's driver, which takes clang's flags on every
# platform, so CMake is told that it is Clang.

# Comes before enable_language(HIP), which would otherwise ask hipconfig and guess a GPU.
macro(_hiparch_hip_prepare_language)
  if(NOT CMAKE_HIP_COMPILER_LOADED)
    get_filename_component(_hiparch_hip_name "$CACHE{CMAKE_HIP_COMPILER}" NAME)
    if(_hiparch_hip_name AND NOT _hiparch_hip_name STREQUAL "@HIPARCH_LANGUAGE_DRIVER@")
      set(@HIPARCH_DEVICE_COMPILER@ "$CACHE{CMAKE_HIP_COMPILER}" CACHE FILEPATH "Compiles HIP" FORCE)
      unset(CMAKE_HIP_COMPILER CACHE)
    endif()
    # Projects use the path after check_language(HIP). CMake refuses one with "hipcc" anywhere in it.
    set(CMAKE_HIP_COMPILER "${_hiparch_hip_state}/bin/@HIPARCH_LANGUAGE_DRIVER@")
    if(CMAKE_HIP_COMPILER MATCHES hipcc)
      set(CMAKE_HIP_COMPILER @HIPARCH_LANGUAGE_DRIVER@)
      list(PREPEND CMAKE_PROGRAM_PATH "${_hiparch_hip_state}/bin")
    endif()
    set(CMAKE_HIP_COMPILER_ID_RUN 1)
    set(CMAKE_HIP_COMPILER_ID Clang)
    set(CMAKE_HIP_COMPILER_FRONTEND_VARIANT GNU)
    set(CMAKE_HIP_COMPILER_VERSION "${_hiparch_hip_clang_version}")
    set(CMAKE_HIP_STANDARD_COMPUTED_DEFAULT 17)
    set(CMAKE_HIP_EXTENSIONS_COMPUTED_DEFAULT ON)
  endif()
  _hiparch_hip_set_architectures()
endmacro()

# CMake reads these two variables to find hip-lang, which must be our package. Projects read them to
# learn where ROCm is, and some, such as hypre, set them.
function(_hiparch_hip_show_root variable access value reader)
  if(access MATCHES "READ" AND _hiparch_hip_state)
    set(ROOT "${_hiparch_hip_root}")
    set(LIB "${_hiparch_hip_library_dir}")
    cmake_path(IS_PREFIX CMAKE_ROOT "${reader}" NORMALIZE is_cmakes)
    if(is_cmakes)
      set(ROOT "${_hiparch_hip_state}")
      set(LIB "${_hiparch_hip_state}/lib")
    endif()
    string(REGEX MATCH "[A-Z]+$" part "${variable}")
    set(${variable} "${${part}}" PARENT_SCOPE)
  endif()
endfunction()

# Only once: CMake would give a second watch the value that the first has freed.
variable_watch(CMAKE_HIP_COMPILER_ROCM_ROOT _hiparch_hip_show_root)
variable_watch(CMAKE_HIP_COMPILER_ROCM_LIB _hiparch_hip_show_root)

macro(_hiparch_hip_set_architectures)
  # Projects expect CMake's cache entry. A value in it would count as the user's choice.
  set(CMAKE_HIP_PLATFORM "" CACHE STRING "HIP platform")
  set(CMAKE_HIP_PLATFORM "${_hiparch_hip_language_platform}")
  set(_hiparch_hip_architectures "${_hiparch_hip_targets}")
  if(CMAKE_HIP_PLATFORM STREQUAL "nvidia" AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.28)
    # These versions take numbers, and cannot ask Clang for PTX alone: the runtime target does that.
    list(FILTER _hiparch_hip_architectures INCLUDE REGEX "^sm_")
    list(TRANSFORM _hiparch_hip_architectures REPLACE "^sm_(.*)" "\\1-real")
  endif()
  if(NOT _hiparch_hip_architectures)
    set(_hiparch_hip_architectures OFF)
  endif()
  set(CMAKE_HIP_ARCHITECTURES "${_hiparch_hip_architectures}")
  set_property(GLOBAL PROPERTY _hiparch_hip_architectures "${_hiparch_hip_architectures}")
endmacro()

# Comes at the end of enable_language(HIP). The project may have chosen targets in the meantime.
macro(_hiparch_hip_enable_language)
  _hiparch_hip_query()
  if(_hiparch_hip_missing)
    message(FATAL_ERROR "${_hiparch_hip_missing}")
  elseif(_hiparch_hip_no_targets)
    message(FATAL_ERROR "The HIP language ${_hiparch_hip_no_targets}")
  endif()
  _hiparch_hip_set_architectures()
  string(REPLACE "-x hip" "-x ${_hiparch_hip_language}"
    CMAKE_HIP_COMPILE_OBJECT "${CMAKE_HIP_COMPILE_OBJECT}")

  set(_hiparch_hip_ptx "${_hiparch_hip_targets}")
  list(FILTER _hiparch_hip_ptx INCLUDE REGEX "^compute_")
  list(TRANSFORM _hiparch_hip_ptx PREPEND "--offload-arch=")
  _hiparch_hip_options(_hiparch_hip_language_options HIP
    ${_hiparch_hip_toolchain_flags} ${_hiparch_hip_ptx})
  set(_hiparch_hip_language_includes "$<$<COMPILE_LANGUAGE:HIP>:${_hiparch_hip_include_dirs}>")
  set(_hiparch_hip_language_definitions "")
  if(_hiparch_hip_platform STREQUAL "amd")
    set(_hiparch_hip_language_definitions "$<$<COMPILE_LANGUAGE:HIP>:__HIP_ROCclr__=1>")
  endif()
  set(HIP_COMPILER "${_hiparch_hip_compiler}")
  set(HIP_RUNTIME "${_hiparch_hip_runtime}")
  _hiparch_hip_add_runtime(hip-lang
    "${_hiparch_hip_language_includes}" "${_hiparch_hip_language_definitions}")
  set_target_properties(hip-lang::device PROPERTIES
    INTERFACE_COMPILE_OPTIONS "${_hiparch_hip_language_options}"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:${_hiparch_hip_ptx}>"
    INTERFACE_COMPILE_DEFINITIONS "${_hiparch_hip_language_definitions}"
    INTERFACE_INCLUDE_DIRECTORIES "${_hiparch_hip_language_includes}"
    INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${_hiparch_hip_language_includes}"
    INTERFACE_LINK_LIBRARIES hip-lang::host)
endmacro()

# One compile option that holds the other arguments, in order, for sources of one language.
function(_hiparch_hip_options variable language)
  set(text "")
  foreach(word IN LISTS ARGN)
    string(REGEX REPLACE "([\\\"' ])" "\\\\\\1" word "${word}")
    string(REPLACE ">" "$<ANGLE-R>" word "${word}")
    string(APPEND text " ${word}")
  endforeach()
  set(${variable} "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${text}>" PARENT_SCOPE)
endfunction()
