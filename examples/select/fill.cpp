// These two declarations are all that clang needs of the HIP headers.
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

extern "C" __attribute__((global)) void fill(float *values, float value) {
  values[__builtin_amdgcn_workitem_id_x()] = value;
}
