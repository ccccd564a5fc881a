# The code that runs next still reads AMDGPU_TARGETS.
set(AMDGPU_TARGETS "${GPU_TARGETS}" CACHE STRING "Copy of GPU_TARGETS" FORCE)
