#include "expect.h"

#if defined(__HIPCC__) || defined(__CUDACC__)
#error "an unflagged source was compiled as device code"
#endif

int sum_of_options(), from_suffix();

int main() {
  expect("options", sum_of_options(), 31);
  expect(".cu source", from_suffix(), 7);
}
