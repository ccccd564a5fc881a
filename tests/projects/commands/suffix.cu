#include "run_kernel.h"

#ifdef FOR_ALL
#error "hip_reset_flags kept a flag"
#endif

__global__ void seven(int* out) { *out = 7; }

int from_suffix() { return RUN_KERNEL(seven); }
