# Makes enable_language(HIP) and find_package(hip) use hiparch's package on every platform. Name it
# in CMAKE_TOOLCHAIN_FILE, or in CMAKE_PROJECT_TOP_LEVEL_INCLUDES beside a toolchain file of your own.
set(hip_DIR "${CMAKE_CURRENT_LIST_DIR}/lib/cmake/hip")
set(HIP_DIR "${hip_DIR}")
set(hiparch_DIR "${CMAKE_CURRENT_LIST_DIR}/lib/cmake/hiparch")
if(NOT "${CMAKE_MODULE_PATH}" MATCHES "/lib/cmake/hip/modules(;|$)")
  list(INSERT CMAKE_MODULE_PATH 0 "${hip_DIR}/modules")
endif()

# A try_compile inherits the compilers of the project that started it.
get_property(_hiparch_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _hiparch_in_try_compile)
  include("${hip_DIR}/query.cmake")
  include("${hip_DIR}/targets.cmake")
  _hiparch_hip_query(EARLY)
  if(_hiparch_hip_missing)
    message(FATAL_ERROR "${_hiparch_hip_missing}")
  endif()
  _hiparch_hip_prepare_language()
  # Projects look for ROCm's other packages and CMake modules before they look for HIP.
  _hiparch_hip_add_prefixes()
  _hiparch_hip_keep_module(CMAKE_MODULE_PATH MODIFIED_ACCESS)
  variable_watch(CMAKE_MODULE_PATH _hiparch_hip_keep_module)
  if(@HIPARCH_HIPCC_AS_CXX@ AND NOT CMAKE_CXX_COMPILER)
    set(CMAKE_CXX_COMPILER "${_hiparch_hip_hipcc}")
  endif()
endif()
