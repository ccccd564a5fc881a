#include "run_kernel.h"

__global__ void value(int* out) {
  if constexpr (VALUE > 0) *out = VALUE;
}

int from_language() { return RUN_KERNEL(value); }
