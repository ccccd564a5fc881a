#include "offset.h"
#include "run_kernel.h"

constexpr int sum(int a, int b) { return a + b; }
static_assert(sizeof(TEXT) == sizeof("a b,$c`\\\"") && TEXT[4] == '$', "the definition changed");

__global__ void from_flags(int* out) {
  // std::pair comes from the precompiled header, and the binding needs C++17.
  const auto [first, second] = std::pair{FROM_CXX_FLAGS, FROM_LANGUAGE_OPTION};
  *out = first + second + sum(LIST) + offset;
}

int sum_of_flags() { return RUN_KERNEL(from_flags); }
