// One kernel, named by the macro NAME. It needs no HIP headers or device libraries.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

#ifdef FILLER
__attribute__((device, used)) unsigned char filler[] = {FILLER};
#endif

// With NOT_ON_GFX11 set, that generation gets a code object with no kernel.
#if !(defined(NOT_ON_GFX11) && defined(__GFX11__))
extern "C" __attribute__((global)) void NAME(int *out, int value) { *out = value + 1; }
#endif
