#include "included.h"
#include "run_kernel.h"

#if defined(FOR_NVCC) != defined(__NVCC__) || defined(FOR_CLANG) != defined(__clang__)
#error "the options of another compiler were used"
#endif

__global__ void from_options(int* out) {
  *out = FOR_ALL + ALSO_FOR_ALL + OPTION + CONFIGURATION + included;
}

int sum_of_options() { return RUN_KERNEL(from_options); }
