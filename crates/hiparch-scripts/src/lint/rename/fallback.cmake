# AMDGPU_TARGETS is the deprecated name of GPU_TARGETS. It still works, also on a
# reconfigure, unless GPU_TARGETS is given. -D resets an entry's help text, which
# tells the user's values from those that HIP's package or this project cached.
get_property(_new_targets_help CACHE GPU_TARGETS PROPERTY HELPSTRING)
get_property(_old_targets_help CACHE AMDGPU_TARGETS PROPERTY HELPSTRING)
if(NOT GPU_TARGETS)
  set(_NEW_TARGETS_GIVEN OFF CACHE INTERNAL "")
elseif(_new_targets_help MATCHES "^No help"
    OR NOT (DEFINED _NEW_TARGETS_GIVEN OR EXISTS "${CMAKE_BINARY_DIR}/CMakeCache.txt"))
  set(_NEW_TARGETS_GIVEN ON CACHE INTERNAL "")
  unset(GPU_BUILD_TARGETS CACHE) # HIP's own copy, from ROCm 6.4
endif()
if(AMDGPU_TARGETS
    AND (_old_targets_help MATCHES "^No help" OR NOT _OLD_TARGETS_SEEN STREQUAL ""))
  if(NOT GPU_TARGETS OR (NOT _NEW_TARGETS_GIVEN AND NOT AMDGPU_TARGETS STREQUAL _OLD_TARGETS_SEEN
      AND (_OLD_TARGETS_SEEN OR _old_targets_help MATCHES "^No help")))
    message(DEPRECATION "AMDGPU_TARGETS is deprecated. Use GPU_TARGETS.")
    set(GPU_TARGETS "${AMDGPU_TARGETS}" CACHE STRING "GPU targets to compile for" FORCE)
    unset(GPU_BUILD_TARGETS CACHE)
  elseif(NOT AMDGPU_TARGETS STREQUAL GPU_TARGETS
      AND (_NEW_TARGETS_GIVEN OR NOT DEFINED _OLD_TARGETS_SEEN))
    message(WARNING "GPU_TARGETS (${GPU_TARGETS}) conflicts with the deprecated "
      "AMDGPU_TARGETS (${AMDGPU_TARGETS}), which is ignored. -UAMDGPU_TARGETS removes it.")
  endif()
  set(_OLD_TARGETS_SEEN "${AMDGPU_TARGETS}" CACHE INTERNAL "")
else()
  set(_OLD_TARGETS_SEEN "" CACHE INTERNAL "")
endif()
