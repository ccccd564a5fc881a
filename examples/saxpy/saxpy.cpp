// Computes y = a * x + y on the device and checks every element.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void saxpy(unsigned n, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "saxpy: HIP error %d: %s\n", int(status), hipGetErrorString(status));
  std::exit(2);
}

int main() {
  const unsigned n = 1 << 16, block = 256;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1.0f);
  for (unsigned i = 0; i < n; ++i) x[i] = float(i);

  float *device_x, *device_y;
  check(hipMalloc(&device_x, bytes));
  check(hipMalloc(&device_y, bytes));
  check(hipMemcpy(device_x, x.data(), bytes, hipMemcpyHostToDevice));
  check(hipMemcpy(device_y, y.data(), bytes, hipMemcpyHostToDevice));
  // HIP-CPU has no <<<...>>>.
  hipLaunchKernelGGL(saxpy, dim3(n / block), dim3(block), 0, nullptr, n, 2.0f, device_x, device_y);
  check(hipGetLastError());
  check(hipMemcpy(y.data(), device_y, bytes, hipMemcpyDeviceToHost));
  check(hipFree(device_x));
  check(hipFree(device_y));

  unsigned wrong = 0;
  for (unsigned i = 0; i < n; ++i) wrong += y[i] != 2.0f * x[i] + 1.0f;
  std::printf("saxpy: %u of %u results are right\n", n - wrong, n);
  return wrong != 0;
}
