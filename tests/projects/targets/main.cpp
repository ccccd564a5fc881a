#include "expect.h"
#include "run_kernel.h"

extern "C" int from_c();
extern "C" int from_archive();
int device_side(), host_side(), sum_of_flags();
__device__ int twice(int value);

__global__ void across_files(int* out) { *out = twice(21); }

int main() {
  expect("C source", from_c(), 5);
  expect("host member of the archive", from_archive(), 6);
  expect("source in a host target", host_side(), HOST_SIDE);
  expect("source in a device target", device_side(), 1);
  expect("flags", sum_of_flags(), 110);
  expect("relocatable code", RUN_KERNEL(across_files), 42);
}
