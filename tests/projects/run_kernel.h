// Shared by the test projects: runs a kernel that writes one number, and returns the number.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#if !defined(__HIPCC__) && !defined(__CUDACC__)
#error "this source was not compiled as device code"
#endif

inline void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::printf("no device: error %d\n", int(status));
  std::exit(77);
}

// Launch is a callable, since a kernel's pointer type differs between platforms.
template <class Launch>
int result_of(Launch launch) {
  int result = 0, *slot;
  check(hipMalloc(&slot, sizeof result));
  launch(slot);
  check(hipGetLastError());
  check(hipMemcpy(&result, slot, sizeof result, hipMemcpyDeviceToHost));
  check(hipFree(slot));
  return result;
}

#define RUN_KERNEL(kernel) \
  result_of([](int* slot) { hipLaunchKernelGGL(kernel, dim3(1), dim3(1), 0, nullptr, slot); })
